"""Gives new data the steps that a model's columns came from.

The new data may have had steps of its own, some of them the same as the training data's. So
both histories are merged into one, in which a shared step stands once, with its training
constants, and that history is run from the new data's columns as they were loaded:

    training   let z = x - mean(x);  let w = z * 2
    new data   rename X1 to x;  let z = x - mean(x)
    merged     rename X1 to x;  let z = x - (the training mean);  let w = z * 2
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset
from modeldsl.data.names import find_column, folded
from modeldsl.data.steps import Fill, Let, Rename, Step
from modeldsl.expressions.functions import FUNCTIONS


class MissingColumn(ScriptError):
    def __init__(self, name: str, data: Dataset) -> None:
        nearest = phrasing.closest(name, data.columns)
        super().__init__(
            f"The model needs a column `{name}`, and {data.name} has none.",
            f"If it is `{nearest}` there, `rename` it."
            if nearest
            else f"It has {phrasing.listing(data.columns, 12)}.",
        )
        self.name = name


@dataclass(frozen=True, eq=False)
class Preparation:
    """All that new data needs to get a model's columns. It holds none of the training rows.

    A pattern is a column cut down to its type and levels, and its lowest and highest values.
    """

    name: str  # of the training data
    patterns: Mapping[str, Column]  # of the columns to make
    raw: Mapping[str, Column]  # patterns of the loaded columns that they come from
    steps: tuple[Step, ...]
    column_names: frozenset[str]  # all that training had, which stay apart however alike
    conventions: Mapping[str, Any]  # the clauses of `load` that hold for new files
    is_response: bool = False

    @classmethod
    def of(cls, training: Dataset, names: Iterable[str], is_response: bool = False) -> Preparation:
        """For a response no gap is filled: a score against an invented value means nothing."""
        names = list(names)
        steps = training.steps_behind(names)
        needed = dict.fromkeys([*names, *(name for step in steps for name in step.inputs)])
        return cls(
            training.name,
            {name: _pattern(training.columns[name]) for name in names},
            {name: _pattern(training.loaded[name]) for name in needed if name in training.loaded},
            tuple(step for step in steps if not (is_response and isinstance(step, Fill))),
            frozenset({*training.columns, *training.loaded}),
            training.conventions,
            is_response,
        )

    def apply(self, new: Dataset, notes: Notes, typed: bool = False) -> Dataset:
        """The new rows with the training columns. `typed` values are taken at their word."""
        if self.is_response:
            new = replace(new, steps=tuple(step for step in new.steps if not step.invents))
        run = _Replay(self, new, list(self.steps), typed)
        columns = {
            name: _like(pattern, run.column(name, len(run.history)), name, new)
            for name, pattern in self.patterns.items()
        }
        _report(run, new, notes)
        return replace(new, columns=columns, loaded={}, steps=())


def _pattern(column: Column) -> Column:
    present = column.values[:0] if column.levels is not None else column.values[~column.missing]
    ends = np.array([present.min(), present.max()]) if len(present) else present.copy()
    return replace(column, values=ends, doubt=None)


def replay(
    training: Dataset, names: Sequence[str], new: Dataset, notes: Notes, typed: bool = False
) -> Dataset:
    return Preparation.of(training, names).apply(new, notes, typed)


def _report(run: _Replay, new: Dataset, notes: Notes) -> None:
    had = {step.identity for step in new.steps}
    done = (step for step in run.steps if step in run.made and step not in run.idle)
    if given := [f"`{step}`" for step in done if step.identity not in had]:
        notes.say(f"Applied first, as in training: {phrasing.listing(given, 4)}.")
    for own in (step for step in run.made if step.recodes and step not in run.steps):
        again = [s for s in run.steps if s in run.made and folded(s.target) == folded(own.target)]
        if any(s.recodes and s.identity not in had for s in again):
            notes.warn(
                f"`{own.target}` is changed twice: by `{own}` in {new.name}, and then as in "
                "training. If those are one step, leave it out: the model applies its own."
            )
        else:
            notes.say(f"The model sees `{own.target}` as `{own}` left it, unlike in training.")


def _merged(training: Sequence[Step], own: Sequence[Step]) -> list[Step]:
    merged: list[Step] = []
    unmatched, placed = list(training), 0
    for step in own:
        twin = next((other for other in unmatched if other.identity == step.identity), None)
        if twin is None:
            merged.append(step)
            continue
        unmatched.remove(twin)
        through = training.index(twin) + 1
        merged += training[placed:through]
        placed = max(placed, through)
    return [*merged, *training[placed:]]


class _Replay:
    """Runs a merged history on demand, from each wanted column back to the loaded ones."""

    def __init__(self, training: Preparation, new: Dataset, steps: list[Step], typed: bool) -> None:
        self.training, self.new, self.steps, self.typed = training, new, steps, typed
        self.history = _merged(steps, new.steps)
        self.idle: set[Step] = set()  # fills that found no gap
        self.made: dict[Step, Column] = {}

    def column(self, name: str, before: int, for_training: bool = True) -> Column:
        """The column as it stood before that place in the history."""
        makers = [place for place in range(before) if self._makes(self.history[place], name)]
        if not makers:
            return self._as_loaded(name, for_training)
        step = self.history[makers[-1]]
        birth = next((place for place in makers if self._introduces(self.history[place])), None)
        if birth is None or not isinstance(step, Let | Rename) or step not in self.steps:
            return self._make(makers[-1])
        # A column that training introduced may be given in place of its sources.
        if isinstance(step, Let) and isinstance(self.history[birth], Rename):
            return self._make(makers[-1])
        # What is given is its last version, so it cannot stand for an earlier one.
        is_redone = any(
            s.recodes and s.target == name for s in self.history[before:] if s in self.steps
        )
        if is_redone and isinstance(self.history[birth], Let):
            return self._make(makers[-1])
        own = [self.history[place] for place in makers if place < birth]
        is_set_by_hand = any(isinstance(s, Let) and not s.learnt_from_rows for s in own[-1:])
        if is_set_by_hand or (self.typed and find_column(name, self.new.loaded)):
            return self.column(name, birth, for_training=False)
        try:
            return self._make(makers[-1])
        except MissingColumn as lack:
            try:
                return self.column(name, birth, for_training=False)
            except MissingColumn:
                raise lack from None

    def _makes(self, step: Step, name: str) -> bool:
        if step.target == name:
            return True
        distinct = step.target in self.training.column_names
        return not distinct and folded(step.target) == folded(name)

    def _introduces(self, step: Step) -> bool:
        is_new = isinstance(step, Rename) or (isinstance(step, Let) and step.is_new)
        return is_new and step in self.steps

    def _make(self, place: int) -> Column:
        step = self.history[place]
        if step not in self.made:
            inputs = {name: self.column(name, place, step in self.steps) for name in step.inputs}
            self.made[step] = step.make(inputs, self.new.rows, Notes())
            if isinstance(step, Fill) and self.made[step] is inputs[step.target]:
                self.idle.add(step)
        return self.made[step]

    def _as_loaded(self, name: str, for_training: bool) -> Column:
        if (found := find_column(name, self.new.loaded)) is None:
            raise MissingColumn(name, self.new)
        column, pattern = self.new.loaded[found], self.training.raw.get(name)
        if pattern is None or not for_training:
            return column
        differs = pattern.percent != column.percent and pattern.kind == column.kind == "number"
        if differs and not self.typed and not column.missing.all():
            having = self.new.name if column.percent else self.training.name
            raise ScriptError(
                f"`{name}` has percent signs only in {having}, so its scale is in doubt.",
                "15% is read as 0.15. Write the column the same way in both files.",
            )
        return _like(pattern, column, name, self.new)


def _like(pattern: Column, column: Column, name: str, data: Dataset) -> Column:
    """Read a column of new data with the type that it had in training."""
    if column.doubt and column.doubt.about == "name":
        raise column.doubt.error()
    if pattern.levels is not None:
        return _spelt_like(pattern, column)
    if column.kind == pattern.kind:
        return column
    if column.missing.all():
        gap = "NaT" if pattern.kind == "date" else np.nan
        return Column(np.full(len(column), gap, pattern.values.dtype))
    is_padded = column.doubt and column.doubt.about == "zeros"
    if pattern.kind == "number" and (is_padded or column.is_truth):
        return FUNCTIONS["number"].apply(column)  # type: ignore[misc]
    if column.doubt:
        raise column.doubt.within(data.name).error()
    first = int(np.argmin(column.missing))
    raise ScriptError(
        f"`{name}` was a {pattern.kind} in training, but in {data.name} it is "
        f"{phrasing.quoted(column.text_at(first))} (row {data.rows[first]}).",
        f"Give it as a {pattern.kind}.",
    )


def _spelt_like(pattern: Column, column: Column) -> Column:
    """As a category in which `4` is training's `04`, and `TRUE` its `true`."""
    column = column.as_category()
    known = set(pattern.levels or ())
    labels = [
        level if level in known or len(known) > 1000 else pattern.find_level(level) or level
        for level in column.levels or ()
    ]
    levels = list(dict.fromkeys([*(pattern.levels or ()), *labels]))
    spelt = replace(column, levels=tuple(labels), ordered=pattern.ordered, doubt=None)
    return spelt.with_levels(levels)
