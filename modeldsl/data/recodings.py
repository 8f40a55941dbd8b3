"""Guards against giving a column a step that it has had already.

After `let bill = log(bill)`, a file with a column `bill` may hold either scale, and its name does
not say which. Its values often do.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from modeldsl.core.columns import Column
from modeldsl.core.errors import ScriptError
from modeldsl.core.numerals import as_float
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset, differ
from modeldsl.data.names import find_column
from modeldsl.data.steps import Let, Rename

_MARGIN = 0.1  # of the training range, by which new values may pass its ends and still fit
_MOST = 0.9  # of the values
_LUCK = 0.7
_ENOUGH_VALUES = 10


def pattern_of(column: Column) -> Column:
    """A column cut down to its type and levels, and its lowest and highest values."""
    present = column.values[:0] if column.levels is not None else column.values[~column.missing]
    ends = np.array([present.min(), present.max()]) if len(present) else present.copy()
    return replace(column, values=ends, doubt=None)


@dataclass(frozen=True, eq=False)
class Recoding:
    """A `let` that gave new values to a column that was loaded."""

    step: Let
    source: str  # the column's name as loaded
    raw: Column  # patterns
    recoded: Column
    overlap: float  # the share of the raw training values that fit the recoded range

    def check(self, new: Dataset, notes: Notes) -> None:
        """Refuse data that has had the step, and warn of data that may have."""
        columns = new.columns if new.steps else new.loaded
        name = find_column(self.step.target, columns)
        is_renamed = self.source != self.step.target
        if name is None or (is_renamed and find_column(self.source, columns)):
            return
        column = _present(columns[name])
        if _share_within(column, self.recoded, _MARGIN) < _MOST:
            return
        if self._leaves_alone(column):
            return
        seems = f"In {new.name}, `{name}` seems to have had `{self.step}` already"
        gain = _share_within(column, self.recoded) - _share_within(column, self.raw)
        # Among few values, some fall outside the raw range by chance.
        if gain > 1 - _MOST + _LUCK / np.sqrt(len(column)):
            raise ScriptError(
                f"{seems}: its values fit those after that step{_range(self.recoded)}, not those "
                f"before{_range(self.raw)}.",
                "The model applies the step itself, so give it the raw values. If these are raw, "
                "`load` the data and run that step on it.",
            )
        if self.overlap < 1 - _MOST and len(column) >= _ENOUGH_VALUES:
            notes.warn(
                f"{seems}: its values fit those after that step{_range(self.recoded)}, as few raw "
                "ones did. The model applies the step itself, so it needs the raw values."
            )

    def _leaves_alone(self, column: Column) -> bool:
        """As `lower` does with what is in lower case."""
        if self.step.inputs != [self.step.target]:
            return False
        given = column.as_category() if self.raw.levels is not None else column
        try:
            again = self.step.remake({self.step.target: given}, np.arange(len(column)))
        except ScriptError:
            return False
        return not differ(again, column).any()


def recodings(training: Dataset, loaded: set[str]) -> Iterator[Recoding]:
    """Those of these loaded columns, under whatever name they have come to have."""
    sources = {name: name for name in loaded}
    found = {}
    for step in training.steps:
        if isinstance(step, Rename) and step.old in sources:
            sources[step.target] = sources[step.old]
        elif isinstance(step, Let) and step.target in sources:
            found[step] = sources[step.target]
    raw = {source: pattern_of(training.loaded[source]) for source in set(found.values())}
    for step, made in training.remade(training.steps if found else ()):
        if isinstance(step, Let) and step in found:
            source, recoded = found[step], pattern_of(made)
            overlap = _share_within(_present(training.loaded[source]), recoded, _MARGIN)
            yield Recoding(step, source, raw[source], recoded, overlap)


def _present(column: Column) -> Column:
    return column if column.is_full else column.take(~column.missing)


def _share_within(column: Column, pattern: Column, margin: float = 0) -> float:
    if not len(column):
        return 0
    if pattern.levels is not None:
        if column.levels is None and np.isnan([*map(as_float, pattern.levels)]).all():
            return 0
        column = column.as_category()
        known = set(pattern.levels)
        is_known = [
            level in known or (len(known) < 1000 and pattern.find_level(level) is not None)
            for level in column.levels or ()
        ]
        return float(column.per_level(is_known, False).mean())
    if column.kind != pattern.kind or not len(pattern):
        return 0
    low, high = pattern.values
    slack = margin * (high - low)
    return float(((column.values >= low - slack) & (column.values <= high + slack)).mean())


def _range(pattern: Column) -> str:
    return f" ({pattern.shown_at(0)} to {pattern.shown_at(1)})" if len(pattern) else ""
