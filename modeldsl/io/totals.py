"""Finds the rows that summarise the others.

A label alone proves nothing, since Total is also a company and Max a person. Nor do the figures
alone in a small table, where 5 + 10 + 15 is often the next dose. It takes both, or figures that
chance would not give.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Floats, Mask
from modeldsl.core.numerals import Numerals

_SUMS = r"totals?|total[et]|totaal|sum|summe|(ins)?gesamt\w*|somme|suma|razem|итого|合计|合計"
_MEANS = r"mean|average|avg|mittelwert|moyenne"
_TOTAL = rf"((grand|overall) )?({_SUMS})\W*"
_SUMMARY = rf"{_TOTAL}|({_MEANS}|median)\b.*"
_SPREAD = r"sd|sem?|std\b.*|iqr|cv|range"  # only beside a summary: SD is also a state
_STATISTICS: dict[str, Callable[[Floats], Any]] = {
    rf"(sub-?)?({_SUMS})|all|overall": np.sum,
    rf"{_MEANS}|media|all|overall": np.mean,
    r"median|50%": np.median,
    r"q1|lower quartile|25%": partial(np.quantile, q=0.25),
    r"q3|upper quartile|75%": partial(np.quantile, q=0.75),
    r"sd|std|stdev|deviation": partial(np.std, ddof=1),
    r"var|variance": partial(np.var, ddof=1),
    r"min(?! (?-i:[A-Z]))|minimum": np.min,  # but not Min Lee
    r"max(?! (?-i:[A-Z]))|maximum": np.max,
    r"count|n": len,
}
_FOOT = 16  # how many of the last rows may be summaries
_EXACT, _ROUNDED, _ROUGH = 1e-6, 1e-4, 0.05  # relative differences from the true figure


class Totals:
    def __init__(self, columns: Sequence[Column], is_data: Mask) -> None:
        """`is_data` is kept up to date as totals are found."""
        self.measures = {c: values for c in columns if (values := _numbers_in(c)) is not None}
        self.texts, self.is_data = [c for c in columns if c.levels is not None], is_data
        self.doubted: list[str] = []  # the labels of rows with only one sign

    def found(self) -> Iterator[int]:
        for find in (self._subtotals, self._foot, self._ends) if self.measures else ():
            rows = list(find()) if np.count_nonzero(self.is_data) > 2 else []
            self.is_data[rows] = False
            yield from rows

    def summarises(self, row: int, others: Mask, is_alone: bool = False) -> bool:
        labels, words, numbers = self._labels(row), self._words(row), self._numbers(row)
        # Some row holds the least value, and some the greatest.
        named = [f for f in self._named(row) if not (is_alone and f in (np.min, np.max))]
        sums = self._sums(row, others) if labels else 0
        if self._share(row, others, named, _ROUNDED) > 0.5 or sums + (np.sum in named) > 1:
            return True
        # With no such label it takes every figure, and more rows the less the row stands out.
        lacks_words = len(words) < len({*self.texts} - {*self.measures})
        enough = 8 if len(numbers) == 1 else 3 if lacks_words else 4 if labels else 5
        if len(labels) < len(words) or np.count_nonzero(others) < enough:
            return False
        is_odd = lacks_words or labels or any(v[row] != round(v[row], 5) for v in numbers)
        are_means = any(v[row] % 1 for v in numbers) and len(numbers) > (1 if is_odd else 2)
        return self._share(row, others, [np.sum, np.mean][: 1 + are_means], _EXACT, least=1) == 1

    def _subtotals(self) -> Iterator[int]:
        """Rows anywhere that mention a total, and hold the sums of their group or of the table."""
        labelled, mention = np.zeros_like(self.is_data), rf"(?i)(^|[ (_/-])(sub)?({_SUMS})($|\W)"
        for column in self.texts:
            levels = pa.array(column.levels, pa.string())
            found = pc.match_substring_regex(levels, mention)
            labelled |= np.append(found, False)[column.values] & self.is_data
        ordinary, start, proved = self.is_data & ~labelled, 0, {}
        for row in np.flatnonzero(labelled)[:1000].tolist():
            group, start = start + np.flatnonzero(ordinary[start:row]), row + 1
            slack = _ROUGH if (is_plain := self._is_called(row, _TOTAL)) else _ROUNDED
            share = max(self._share(row, each, [np.sum], slack) for each in (group, ordinary))
            is_likely = is_plain and (share == 0.5 or self._stands_out(row, ordinary))
            proved[row] = share > 0.5 or is_likely
        yield from filter(proved.get, proved)
        labels = [
            {
                column.text_at(row)
                for row in proved
                if proved[row] == it
                for column in self._words(row)
            }
            for it in (True, False)
        ]
        self.doubted += sorted(
            label for label in labels[0] & labels[1] if re.search(mention, label)
        )

    def _foot(self) -> list[int]:
        """The last rows that are named for statistics, or have no name, if some prove to be so."""

        def could_be(row: int) -> bool:
            is_nameless = bool(self.texts) and not self._words(row)
            return is_nameless or bool(self._named(row)) or self._is_called(row, _SPREAD)

        last = np.flatnonzero(self.is_data)[:1:-1][:_FOOT].tolist()
        rows = sorted(itertools.takewhile(could_be, last))
        for place, first in enumerate(rows):
            above = self.is_data & (np.arange(len(self.is_data)) < first)
            proved = [r for r in rows[place:] if self.summarises(r, above, first == rows[-1])]
            # A Max is a person, unless what follows was worked out without that row.
            is_called = self._is_called(first, f"{_SUMMARY}|{_SPREAD}")
            if (proved and is_called) or (first in proved and len(proved) > 1):
                return [row for row in rows[place:] if row in proved or self._words(row)]
        self.doubted += [self._labels(r)[0] for r in rows[:-1] if self._is_called(r, _SUMMARY)]
        return []

    def _ends(self) -> Iterator[int]:
        first, last = np.flatnonzero(self.is_data)[[0, -1]].tolist()
        for row in (first, last):
            others = self.is_data & (np.arange(len(self.is_data)) != row)
            labels = self._labels(row)
            has_sign = self._is_called(row, _SUMMARY) or (labels and self._sums(row, others))
            if (has_sign or row == last) and self.summarises(row, others, is_alone=True):
                yield row
            elif has_sign:
                self.doubted.append(labels[0])

    def _words(self, row: int) -> list[Column]:
        worded = (c for c in self.texts if c.values[row] >= 0)
        return [c for c in worded if c not in self.measures or np.isnan(self.measures[c][row])]

    def _labels(self, row: int) -> list[str]:
        """The row's words that no other row has in that column."""
        own = (c for c in self._words(row) if np.count_nonzero(c.values == c.values[row]) == 1)
        return [column.text_at(row) for column in own]

    def _is_called(self, row: int, pattern: str) -> bool:
        return any(re.fullmatch(pattern, label, re.IGNORECASE) for label in self._labels(row))

    def _named(self, row: int) -> list[Callable[[Floats], Any]]:
        text = " ".join(self._labels(row))
        return [f for name, f in _STATISTICS.items() if re.search(rf"(?i)\b({name})(?!\w)", text)]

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
            others = (others := values[rows])[~np.isnan(others)]
            is_telling = np.count_nonzero(others) > 1 or len(statistics) == len(self._labels(row))
            figures = (statistic(others) for statistic in statistics if len(others) > 1)
            agreeing += is_telling and any(_rounds_to(f, values[row], slack) for f in figures)
        return agreeing / max(len(numbers), 1)

    def _sums(self, row: int, rows: Mask) -> int:
        """How many of the row's numbers are exactly the sum of several others, all positive."""
        largest = (v for v in self._numbers(row) if not (v[:100][rows[:100]] >= v[row]).any())
        parts = ((values[rows], values[row]) for values in largest)
        telling = ((v, total) for v, total in parts if (v > 0).sum() >= 4 and not (v < 0).any())
        return sum(abs(np.nansum(values) - total) < _EXACT * total for values, total in telling)

    def _stands_out(self, row: int, others: Mask) -> bool:
        """Whether a last row's label is among numbers, or its figures tower over the others."""
        towers = (
            abs(v[row]) / 2 > np.nanmax(abs(v[others]), initial=0) for v in self._numbers(row)
        )
        is_odd = any(column in self.measures for column in self._words(row)) or any(towers)
        return is_odd and int(others[row:].sum()) < _FOOT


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
