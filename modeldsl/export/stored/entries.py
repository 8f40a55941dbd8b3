"""Values in JSON. Each is read as the type and shape that it must have, or else named as faulty."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Floats, Mask, Positions

T = TypeVar("T")

_NOT_FINITE = ("nan", "inf", "-inf")  # JSON has no such numbers, so they go as text
_LARGEST_WHOLE = 2**53
_DATE = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(\.\d{1,9})?)?")


class Malformed(Exception):
    """Its text says which entry is wrong, and how."""


def plain(value: Any) -> Any:
    """With lists for arrays, and text for dates and for numbers that are not finite."""
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind == "M":
            return value.astype(str).tolist()
        return value.tolist() if np.isfinite(value).all() else plain(value.tolist())
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


@dataclass(frozen=True)
class Entry:
    value: Any
    place: str = ""

    def require(self, holds: Any, wanted: str) -> None:
        if not holds:
            raise Malformed(f"`{self.place}` should be {wanted}")

    def _as(self, kind: type[T], wanted: str) -> T:
        self.require(type(self.value) is kind, wanted)
        return self.value

    def __contains__(self, key: str) -> bool:
        return key in self._as(dict, "an object")

    def __getitem__(self, key: str) -> Entry:
        place = f"{self.place}.{key}" if self.place else key
        if key not in self:
            raise Malformed(f"it has no `{place}`")
        return Entry(self.value[key], place)

    def items(self) -> list[tuple[str, Entry]]:
        return [(key, self[key]) for key in self._as(dict, "an object")]

    def each(self, length: int | None = None) -> list[Entry]:
        values = self._as(list, "a list")
        self.require(length in (None, len(values)), f"a list of {length}")
        return [Entry(value, f"{self.place}[{n}]") for n, value in enumerate(values)]

    def maybe(self, read: Callable[[Entry], T]) -> T | None:
        return None if self.value is None else read(self)

    def text(self) -> str:
        return self._as(str, "text")

    def texts(self) -> tuple[str, ...]:
        return tuple(each.text() for each in self.each())

    def levels(self, fewest: int = 0) -> tuple[str, ...]:
        levels = self.texts()
        self.require(len(set(levels)) == len(levels) >= fewest, f"{fewest} or more distinct levels")
        return levels

    def among(self, choices: Collection[str]) -> Any:
        self.require(self.text() in choices, phrasing.listing(choices, 12, "or") or "absent")
        return self.value

    def flag(self) -> bool:
        return self._as(bool, "true or false")

    def flags(self, length: int) -> Mask:
        return np.array([each.flag() for each in self.each(length)], bool)

    def number(self, finite: bool = False) -> float:
        return float(self.numbers(finite=finite))

    def whole(self, low: int = 0, high: int = _LARGEST_WHOLE) -> int:
        number = self.number(finite=True)
        self.require(low <= number <= high and not number % 1, f"a whole number, {low} to {high}")
        return int(number)

    def numbers(self, *shape: int | None, finite: bool = False) -> Floats:
        """None in the shape is any length."""
        sizes = " by ".join("some" if size is None else f"{size:,}" for size in shape)
        wanted = f"{sizes or 'a'} {'finite ' * finite}number{'s' * bool(shape)}"
        cells, found = [self.value], []
        for size in shape:
            self.require(all(type(cell) is list for cell in cells), wanted)
            found.append(len(cells[0]) if size is None and cells else size or 0)
            self.require(all(len(cell) == found[-1] for cell in cells), wanted)
            cells = [value for cell in cells for value in cell]
        self.require(all(type(cell) is float or cell in _NOT_FINITE for cell in cells), wanted)
        values = np.array(cells, float).reshape(found)
        self.require(not finite or np.isfinite(values).all(), wanted)
        return values

    def positions(self, limit: int = _LARGEST_WHOLE) -> Positions:
        values = self.numbers(None, finite=True)
        fits = (values >= 0) & (values < min(limit, _LARGEST_WHOLE)) & (values % 1 == 0)
        self.require(fits.all(), f"whole numbers from 0 to {limit - 1:,}")
        return values.astype(np.intp)

    def date(self) -> np.datetime64:
        self.require(_DATE.fullmatch(self.text()), "a date")
        try:
            return np.datetime64(self.value)
        except ValueError:
            raise Malformed(f"`{self.place}` should be a date") from None
