"""Finds the rows of a table that are not observations: units, totals, footnotes, headers again."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import numpy as np

from modeldsl import phrasing
from modeldsl.columns import Column, Floats
from modeldsl.numerals import Numerals

_TOTAL = re.compile(r"\b(sub-?)?totals?\b|^(sum|summe|gesamt|totale|somme|suma)\b", re.IGNORECASE)
_SUMMARY = re.compile(
    r"((grand|overall) )?(totals?|sum|summe|gesamt|totale|somme|suma|mean|average|avg|median)\W*",
    re.IGNORECASE,
)
_UNIT = re.compile(r"[(\[].*[)\]]|[^\d\s]{1,6}[23]?")
_FOOT = 12  # how many of the last rows may be totals and notes


def stray_rows(names: Sequence[str], columns: Sequence[Column]) -> dict[int, str]:
    """The position of each such row, and what it is."""
    table = _Table(names, columns)
    if table.length < 3:
        return {}
    found = dict(table.repeated_headers())
    if 0 not in found and table.starts_with_units():
        found[0] = "the units row"
    for row in range(table.length - 1, max(table.length - 1 - _FOOT, 1), -1):
        if not (kind := table.foot_kind(row)):
            break
        found[row] = kind
    return found | dict(table.subtotals(found))


class _Table:
    def __init__(self, names: Sequence[str], columns: Sequence[Column]) -> None:
        self.names, self.columns = names, columns
        self.length = len(columns[0])
        self.texts = [column for column in columns if column.levels is not None]
        measures = [(column, _measure(column)) for column in columns]
        self.measures = [(column, values) for column, values in measures if values is not None]

    def words_in(self, row: int) -> list[str]:
        numeric = [column for column, values in self.measures if not np.isnan(values[row])]
        return [c.text_at(row) for c in self.texts if c.values[row] >= 0 and c not in numeric]

    def repeated_headers(self) -> Iterator[tuple[int, str]]:
        same = np.full(self.length, bool(self.measures) and len(self.names) > 1)
        for name, column in zip(self.names, self.columns):
            if name and name not in (column.levels or ()):
                return
            if name:
                same &= column.values == (column.levels or ()).index(name)
        yield from ((int(row), "a repeated header") for row in np.flatnonzero(same))

    def starts_with_units(self) -> bool:
        if not self.measures or any(not np.isnan(values[0]) for _, values in self.measures):
            return False
        units = [c.text_at(0) for c, _ in self.measures if c.levels and c.values[0] >= 0]
        # A lone word could be a slip in a real row, which the column's doubt will name.
        is_alone = len(units) == 1 and len(self.words_in(0)) == 1 and len(self.columns) > 1
        return len(units) > 1 or (is_alone and bool(_UNIT.fullmatch(units[0])))

    def foot_kind(self, row: int) -> str | None:
        words = self.words_in(row)
        numbers = [values for _, values in self.measures if not np.isnan(values[row])]
        if not numbers:
            first = self.columns[0]
            is_note = len(words) == 1 and first.levels and first.text_at(row) == words[0]
            if is_note and len(self.columns) > 1 and self._is_rare(words[0]) and self.measures:
                return f"the note {phrasing.quoted(words[0])}" if _is_prose(words[0]) else None
            return None
        if (
            any(_SUMMARY.fullmatch(word) and self._is_rare(word) for word in words)
            and len(words) < 2
        ):
            return f"the totals row {phrasing.quoted(words[0])}"
        # Without such a label it takes the sums themselves, and more than chance would give.
        if row < 3 or not all(self._is_rare(word) for word in words):
            return None
        summing = [values for values in numbers if _is_sum(values[row], values[:row])]
        needed = 1 if len(numbers) < len(self.columns) and not words else 2
        return "the totals row" if len(summing) >= max(needed, len(numbers) / 2) else None

    def _is_rare(self, word: str) -> bool:
        return all(
            np.count_nonzero(column.values == column.levels.index(word)) == 1
            for column in self.texts
            if column.levels and word in column.levels
        )

    def subtotals(self, known: dict[int, str]) -> Iterator[tuple[int, str]]:
        """Rows elsewhere that say total, and hold the sum of their group or of the whole table."""
        labelled = np.zeros(self.length, bool)
        for column in self.texts:
            if _TOTAL.search("\n".join(column.levels or ())):
                labelled |= column.per_level(
                    [bool(_TOTAL.search(t)) for t in column.levels or ()], False
                )
        ordinary = ~labelled
        ordinary[list(known)] = False
        start = 0
        for row in np.flatnonzero(labelled)[:1000]:
            group = start + np.flatnonzero(ordinary[start:row])
            start = row + 1
            if row not in known and any(
                _is_sum(values[row], values[rows])
                for _, values in self.measures
                for rows in (group, ordinary)
            ):
                yield int(row), "the totals row"


def _measure(column: Column) -> Floats | None:
    """A column's numbers, if it has more of those than of words."""
    if column.levels is None:
        return column.values if column.kind == "number" else None
    if not column.doubt and len(column) > 2 * _FOOT:
        return None
    values = column.per_level(Numerals.of(column.levels).values(column.decimal), np.nan)
    return values if np.count_nonzero(~np.isnan(values)) >= max(2, len(column) / 4) else None


def _is_sum(total: float, parts: Floats) -> bool:
    if not total or not np.isfinite(total):
        return False
    whole = np.nansum(parts) if np.isnan(plain := parts.sum()) else plain
    return bool(abs(whole - total) <= 1e-4 * abs(total)) and np.count_nonzero(parts) > 1


def _is_prose(text: str) -> bool:
    return " " in text or text.endswith(":") or text.startswith(("#", "*"))
