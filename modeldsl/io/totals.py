"""Finds the rows that summarise the others.

A label alone proves nothing, since Total is also a company and Max a person. Nor do the figures
alone in a small table, where 5 + 10 + 15 is often the next dose. It takes both, or figures that
chance would not give.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Floats, Mask
from modeldsl.core.numerals import Numerals

_SUMS = r"totals?|total[et]|totaal|sum|summe|(ins)?gesamt\w*|somme|suma|razem|итого|合计|合計"
_MENTIONS_TOTAL = re.compile(rf"\b(sub-?)?({_SUMS})\b", re.IGNORECASE)
_IS_TOTAL = re.compile(rf"((grand|overall) )?({_SUMS})\W*", re.IGNORECASE)
_STATISTICS: dict[str, Callable[[Floats], Any]] = {
    rf"(sub-?)?({_SUMS})|all|overall": np.sum,
    r"mean|average|avg|mittelwert|moyenne|media|all|overall": np.mean,
    r"median": np.median,
    r"q1|lower quartile": lambda values: np.quantile(values, 0.25),
    r"q3|upper quartile": lambda values: np.quantile(values, 0.75),
    r"sd|std|stdev|deviation": lambda values: np.std(values, ddof=1),
    r"var|variance": lambda values: np.var(values, ddof=1),
    r"min|minimum": np.min,
    r"max|maximum": np.max,
    r"count|n": len,
}
_FOOT = 12  # how many of the last rows may be summaries
_EXACT, _ROUNDED, _ROUGH = 1e-9, 1e-4, 0.05  # relative differences from the true figure


class Totals:
    def __init__(self, columns: Sequence[Column], is_data: Mask) -> None:
        """`is_data` is kept up to date as totals are found."""
        numbers = {column: _numbers_in(column) for column in columns}
        self.measures = {c: values for c, values in numbers.items() if values is not None}
        self.texts, self.is_data = [c for c in columns if c.levels is not None], is_data

    def found(self) -> Iterator[int]:
        for find in (self._labelled, self._foot, self._ends) if self.measures else ():
            rows = list(find()) if np.count_nonzero(self.is_data) > 2 else []
            self.is_data[rows] = False
            yield from rows

    def doubted(self) -> Iterator[str]:
        """The labels of first and last rows that show only one sign of a total."""
        for row, labels in self._labelled_ends():
            if any(map(_IS_TOTAL.fullmatch, labels)) or self._exact_sums(row):
                yield labels[0]

    def _words(self, row: int) -> list[Column]:
        worded = (c for c in self.texts if c.values[row] >= 0)
        return [c for c in worded if c not in self.measures or np.isnan(self.measures[c][row])]

    def _labels(self, row: int) -> list[str]:
        """The row's words that no other row has in that column."""
        own = (c for c in self._words(row) if np.count_nonzero(c.values == c.values[row]) == 1)
        return [column.text_at(row) for column in own]

    def _numbers(self, row: int) -> list[Floats]:
        return [values for values in self.measures.values() if not np.isnan(values[row])]

    def _share(
        self, row: int, rows: Any, statistics: Sequence[Any], slack: float, least: float = 0.5
    ) -> float:
        """Of the row's numbers, those that are one of these statistics of the other rows."""
        numbers, agreeing = self._numbers(row), 0
        for place, values in enumerate(numbers):
            if not statistics or place - agreeing > len(numbers) * (1 - least):  # out of reach
                break
            others = values[rows][~np.isnan(values[rows])]
            is_telling = np.count_nonzero(others) > 1 or len(statistics) == len(self._labels(row))
            figures = (statistic(others) for statistic in statistics if len(others) > 1)
            agreeing += is_telling and any(_rounds_to(f, values[row], slack) for f in figures)
        return agreeing / max(len(numbers), 1)

    def _labelled(self) -> Iterator[int]:
        """Rows anywhere that mention a total, and hold the sums of their group or of the table."""
        labelled = np.zeros_like(self.is_data)
        for column in self.texts:
            levels = column.levels or ()
            found, places = np.zeros(len(levels) + 1, bool), np.arange(len(levels))
            if (
                len(levels) > 100
            ):  # Arrow sifts them quickly, but finds a word's edges only in ASCII
                places = np.flatnonzero(pc.match_substring_regex(pa.array(levels), f"(?i){_SUMS}"))
            found[places] = [bool(_MENTIONS_TOTAL.search(levels[place])) for place in places]
            labelled |= found[column.values] & self.is_data
        ordinary, start = self.is_data & ~labelled, 0
        for row in np.flatnonzero(labelled)[:1000].tolist():
            group, start = start + np.flatnonzero(ordinary[start:row]), row + 1
            is_plain = any(map(_IS_TOTAL.fullmatch, self._labels(row)))
            slack = _ROUGH if is_plain else _ROUNDED
            share = max(self._share(row, rows, [np.sum], slack) for rows in (group, ordinary))
            if share > 0.5 or (is_plain and (share == 0.5 or self._stands_out(row, ordinary))):
                yield row

    def _stands_out(self, row: int, others: Mask) -> bool:
        """Whether a last row's label is among numbers, or its figures tower over the others."""
        towers = (
            abs(v[row]) > 2 * np.nanmax(np.abs(v[others]), initial=0) for v in self._numbers(row)
        )
        is_odd = any(column in self.measures for column in self._words(row)) or any(towers)
        return is_odd and int(others[row:].sum()) < _FOOT

    def _foot(self) -> list[int]:
        """The longest run of last rows that starts with a summary, and holds little else."""
        last = np.flatnonzero(self.is_data)[2:][-_FOOT:].tolist()
        for place, start in enumerate(last):
            rows, above = last[place:], self.is_data & (np.arange(len(self.is_data)) < start)
            if self.summarises(start, above, is_alone=len(rows) == 1):
                summaries = [row for row in rows if self.summarises(row, above)]
                if 2 * len(summaries) > len(rows) and all(
                    map(self._labels, {*rows} - {*summaries})
                ):
                    return rows
        return []

    def summarises(self, row: int, above: Mask, is_alone: bool = False) -> bool:
        labels, numbers = self._labels(row), self._numbers(row)
        named = [
            f for w, f in _STATISTICS.items() if re.search(rf"(?i)\b({w})\b", " ".join(labels))
        ]
        named = [f for f in named if not (is_alone and f in (np.min, np.max))]  # some row holds it
        if self._share(row, above, named, _ROUNDED) > 0.5:
            return True
        # With no such label it takes every figure, and more rows the less the row stands out.
        words = len(self._words(row))
        lacks_words = words < sum(column not in self.measures for column in self.texts)
        enough = 8 if len(numbers) == 1 else 3 if lacks_words else 4 if labels else 5
        if len(labels) < words or np.count_nonzero(above) < enough or self.is_data[row:].sum() > 3:
            return False
        is_odd = lacks_words or labels or any(v[row] != round(v[row], 5) for v in numbers)
        are_means = any(v[row] % 1 for v in numbers) and len(numbers) > (1 if is_odd else 2)
        statistics = [np.sum, np.mean] if are_means else [np.sum]
        return self._share(row, above, statistics, _ROUNDED / 100, least=1) == 1

    def _labelled_ends(self) -> list[tuple[int, list[str]]]:
        rows = np.flatnonzero(self.is_data)
        ends = rows[[0, -1]].tolist() if len(rows) > 2 and self.measures else []
        return [(row, labels) for row in ends if (labels := self._labels(row))]

    def _ends(self) -> Iterator[int]:
        """A first or last row with two exact sums, or with one and a label such as All."""
        for row, labels in self._labelled_ends():
            is_named = re.search(rf"(?i)\b({_SUMS}|all|overall)\b", " ".join(labels))
            if self._exact_sums(row) >= 2 - bool(is_named):
                yield row

    def _exact_sums(self, row: int) -> int:
        """How many of the row's numbers are the sum of several others, all positive."""
        found = 0
        for values in self._numbers(row):
            if not (values[:100][self.is_data[:100]] > values[row]).any():  # without a full pass
                others = np.delete(np.where(self.is_data, values, 0), row)
                is_telling = np.count_nonzero(others > 0) >= 4 and not (others < 0).any()
                found += bool(is_telling and abs(np.nansum(others) / values[row] - 1) < _EXACT)
        return found


def _numbers_in(column: Column) -> Floats | None:
    """A column's numbers, if it has enough to be a column of numbers."""
    if column.levels is None:
        return column.values if column.kind == "number" else None
    if not column.doubt and len(column) > 2 * _FOOT:
        return None
    values = column.per_level(Numerals.of(column.levels).values(column.decimal or "."), np.nan)
    return values if np.count_nonzero(~np.isnan(values)) >= max(2, len(column) / 4) else None


def _rounds_to(figure: float, shown: float, slack: float) -> bool:
    """Whether a sheet could show this figure so: to the digits written, if there are a few."""
    digits = phrasing.exact(shown).partition("e")[0]
    rounding = 0.51 * 10.0 ** -len(digits.partition(".")[2])
    return bool(abs(figure - shown) <= max(slack * abs(shown), min(rounding, 0.02 * abs(shown))))
