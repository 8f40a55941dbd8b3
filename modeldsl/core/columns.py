"""A column of numbers, categories or dates. Columns are never changed, so they can be shared."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError, Span
from modeldsl.core.numerals import as_float

Kind = Literal["number", "category", "date"]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]
Positions = NDArray[np.intp]

TRUTH_LEVELS = ("false", "true")


@dataclass(frozen=True)
class Doubt:
    """Why a column cannot be trusted as it was read, and the statement that settles it."""

    about: Literal["words", "zeros", "case", "comma", "percent", "date", "name"]
    message: str
    hint: str

    def within(self, source: str) -> Doubt:
        return replace(self, message=f"In {source}: {self.message}")

    def error(self, span: Span | None = None) -> ScriptError:
        return ScriptError(self.message, self.hint, span)


@dataclass(frozen=True, eq=False)
class Column:
    values: NDArray[Any]  # floats, datetimes, or places in `levels` with -1 for a gap
    levels: tuple[str, ...] | None = None
    ordered: bool = False
    doubt: Doubt | None = None
    sign: str = ""  # the percent or currency sign that the file wrote
    # For levels that may yet be read as numbers: the file's decimal mark, or None if it is unknown.
    decimal: str | None = "."
    unranked: frozenset[str] = frozenset()  # levels that training's order has no place for

    @classmethod
    def of_text(cls, codes: NDArray[Any], labels: Sequence[str | None] | Any) -> Column:
        """A category with its levels in the usual order. Labels may repeat; None is a gap."""
        from modeldsl.core.levels import sorted_levels  # `--check` does without Arrow

        levels, places = sorted_levels(labels)
        return cls(np.append(places, np.int32(-1))[codes], levels)

    @classmethod
    def of_truth(cls, truth: Mask, missing: Mask) -> Column:
        return cls(np.where(missing, -1, truth).astype(np.int32), TRUTH_LEVELS)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def kind(self) -> Kind:
        if self.levels is not None:
            return "category"
        return "date" if self.values.dtype.kind == "M" else "number"

    @property
    def percent(self) -> bool:
        return self.sign == "%"

    @property
    def is_truth(self) -> bool:
        return bool(self.levels) and set(self.levels or ()) <= set(TRUTH_LEVELS)

    @property
    def missing(self) -> Mask:
        return self.values < 0 if self.levels is not None else np.isnan(self.values)

    @property
    def out_of_order(self) -> Mask:
        """The rows of an ordered category that are neither above nor below any level."""
        if not (self.ordered and self.unranked):
            return np.zeros(len(self), bool)
        return self.per_level([level in self.unranked for level in self.levels or ()], False)

    @cached_property
    def is_full(self) -> bool:
        """Whether every value is present and finite."""
        is_usable = self.values >= 0 if self.levels is not None else np.isfinite(self.values)
        return np.count_nonzero(is_usable) == len(is_usable)

    @property
    def is_constant(self) -> bool:
        first, last = (self.values[0], self.values[-1]) if self.values.size else (0, 0)
        if self.levels is None and (first < last or last < first):
            return False
        early = self.values[:64][~self.take(slice(64)).missing]
        if len(early) and (early != early[0]).any():  # the usual case, without a full pass
            return False
        present = self.values[~self.missing]
        return not (present != present[:1]).any()

    @cached_property
    def typical(self) -> Column:
        """One row: the commonest level, or the middle value. Either really occurs."""
        present = self.values[~self.missing]
        if not len(present):
            return self.take(slice(1))
        if self.levels is not None:
            return replace(self, values=np.array([self.level_counts().argmax()]))
        middle = (len(present) - 1) // 2
        return replace(self, values=np.partition(present, middle)[middle : middle + 1].copy())

    def take(self, positions: Positions | Mask | slice) -> Column:
        traits = self.levels, self.ordered, self.doubt, self.sign, self.decimal, self.unranked
        return Column(self.values[positions], *traits)

    def with_gaps(self, rows: Mask) -> Column:
        gap = {"category": -1, "number": np.nan, "date": np.datetime64("NaT")}[self.kind]
        return replace(self, values=np.where(rows, gap, self.values))  # type: ignore[call-overload]

    def per_level(self, values: Sequence[Any] | NDArray[Any], gap: Any) -> NDArray[Any]:
        """Give each row its level's entry in `values`."""
        return np.array([*values, gap])[self.values]

    def with_levels(self, levels: Sequence[str]) -> Column:
        """The same values over other levels. One that is not among them becomes a gap."""
        places = {level: place for place, level in enumerate(levels)}
        codes = self.per_level([places.get(level, -1) for level in self.levels or ()], -1)
        return replace(self, values=codes.astype(np.int32), levels=tuple(levels))

    def level_counts(self) -> NDArray[np.intp]:
        return np.bincount(self.values + 1, minlength=len(self.levels or ()) + 1)[1:]

    def used_levels(self) -> tuple[str, ...]:
        return tuple(itertools.compress(self.levels or (), self.level_counts().tolist()))

    def find_level(self, text: str) -> str | None:
        """The level that a user's word means: itself, or the one with the same number or truth."""
        levels = self.levels or ()
        if text in levels:
            return text
        if text.lower() in TRUTH_LEVELS:
            return next((level for level in levels if level.lower() == text.lower()), None)
        number = as_float(text)
        same = [] if math.isnan(number) else [lv for lv in levels if as_float(lv) == number]
        return same[0] if len(same) == 1 else None

    def as_category(self) -> Column:
        if self.levels is not None:
            return self
        present = ~self.missing
        distinct, places = np.unique(self.values[present], return_inverse=True)
        codes = np.full(len(self), -1, np.int32)
        codes[present] = places
        labels = Column(distinct)
        return Column(codes, tuple(labels.text_at(place) for place in range(len(distinct))))

    def text_at(self, position: int) -> str:
        value = self.values[position]
        if self.levels is not None:
            return self.levels[value] if value >= 0 else "missing"
        if np.isnan(value):
            return "missing"
        if self.kind == "date":
            return str(np.datetime_as_string(value, unit="auto")).replace("T", " ")
        return phrasing.exact(value)

    def shown_at(self, position: int) -> str:
        """As `text_at`, with a number rounded for a sentence."""
        is_number = self.kind == "number" and not np.isnan(self.values[position])
        return phrasing.number(self.values[position]) if is_number else self.text_at(position)

    def as_ones(self) -> Floats:
        """A column of true and false as 1 and 0."""
        return self.per_level([float(level == "true") for level in self.levels or ()], np.nan)

    def as_days(self) -> Floats:
        return (self.values - np.datetime64(0, "s")) / np.timedelta64(1, "D")
