"""Finds the rows that summarise the others.

A label alone proves nothing, since Total is also a company and Max a person. Nor does one figure,
since 5 + 10 + 15 is often the next dose. So it takes two signs to leave a row out: a label and
the figures that it names, or several figures. A row with one sign is kept, and doubted.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Floats, Mask, Positions
from modeldsl.core.numerals import Numerals
from modeldsl.io.grid import rows_matching

Statistic = Callable[[Floats], Any]
_SUMS = (
    r"(sub-?)?(totals?|total[et]|totaal|sum|summe|(ins)?gesamt\w*|somme|suma|razem|итого|合[计計])"
)
_MEANS = r"mean|average|avg|mittelwert|moyenne"
_MENTION = rf"(?i)(^|[ (_/-]){_SUMS}($|\W)"
_TOTAL = rf"(?i)((grand|overall) )?{_SUMS}\W*"
_SUMMARY = rf"{_TOTAL}|({_MEANS}|median)\b.*"
_STATISTICS: dict[str, Statistic] = {
    rf"{_SUMS}|all|overall": np.sum,
    rf"{_MEANS}|media|all|overall": np.mean,
    r"median|50%": np.median,
    r"q1|lower quartile|25%": partial(np.quantile, q=0.25),
    r"q3|upper quartile|75%": partial(np.quantile, q=0.75),
    r"sd|s\.d|std?\W*dev|std|deviation": partial(np.std, ddof=1),
    r"sem?": lambda values: values.std(ddof=1) / len(values) ** 0.5,
    r"range": np.ptp,
    r"iqr": lambda values: np.ptp(np.quantile(values, [0.25, 0.75])),
    r"cv": lambda values: values.std(ddof=1) / (values.mean() or np.nan),
    r"var|variance": partial(np.var, ddof=1),
    r"min(?! (?-i:[A-Z]))|minimum": np.min,  # but not Min Lee
    r"max(?! (?-i:[A-Z]))|maximum": np.max,
    r"count|n": len,
}
_EXTREMES: set[Statistic] = {np.min, np.max}
_SPREADS = {f for name, f in _STATISTICS.items() if name.startswith(("sd", "sem", "var"))}
_OTHER_STATISTICS = r"(?i).*\b(skew\w*|kurtosis|mode|ci|confidence)\b.*"
_FOOT = 16  # how many of the last rows may be summaries
_MOST_TOTALS = 1000
_EXACT, _ROUNDED, _ROUGH = 1e-6, 1e-4, 0.05  # relative differences from the true figure


class Summaries:
    def __init__(self, columns: Sequence[Column], is_data: Mask) -> None:
        self.measures = {c: values for c in columns if (values := _numbers_in(c)) is not None}
        self.texts, self.is_data = [c for c in columns if c.levels is not None], is_data
        self.first = columns[0]

    def take_out(self) -> tuple[Positions, list[int]]:
        """Clear the summaries from `is_data`. Gives them, and the rows with only one sign."""
        is_data, rows = self.is_data, np.flatnonzero(self.is_data)
        if not self.measures or len(rows) < 3:
            return rows[:0], []
        # A total may stand anywhere; other summaries come first, or among the last.
        totals = sum((rows_matching(c, _MENTION) for c in self.texts), ~is_data) & is_data
        last = rows[2:][-_FOOT:]
        foot = sorted(itertools.takewhile(self._could_be_one, last[::-1]))
        ends = {rows[0], rows[-1], *foot, *(row for row in last if self._is_called(row, _SUMMARY))}
        plain, start = is_data & ~totals, 0
        plain[foot] = False
        wordless = (row for row in rows[-2:] if not self._words(row))  # as a mean over an SD
        judged = sorted({*ends, *wordless, *np.flatnonzero(totals)[:_MOST_TOTALS]})
        for row in judged:
            sets = [start + np.flatnonzero(is_data[start:row])]  # its group
            if row in ends or row in last:  # the whole table, without the foot or with it
                sets += [_without(plain, row), _without(is_data & ~totals, slice(row, None))]
            is_in_block = row in foot[1:] and not is_data[row - 1] and self._named(row)
            is_data[row] = not (is_in_block or any(self.is_summary(row, each) for each in sets))
            start = row + 1 if totals[row] or not is_data[row] else start
        self._take_out_extremes(foot, np.flatnonzero(plain))
        below = self._take_out_block(rows)
        found = rows[~is_data[rows]]
        called = {word for row in found for word in self._words(row) if re.search(_MENTION, word)}

        def has_sign(row: int) -> bool:
            if row not in ends:
                return not called.isdisjoint(self._words(row))
            return self._is_called(row, _SUMMARY) or self._sums(row, _without(plain, row)) > 0

        return found, sorted({*below, *(row for row in judged if is_data[row] and has_sign(row))})

    def _take_out_block(self, rows: Positions) -> list[int]:
        """To stand under the table's summary is one sign. Gives the rows that show no other."""
        first = int(self.is_data[rows].argmin())
        block = rows[first:]
        if self.is_data[rows[first]] or len(block) > min(_FOOT // 2, first + 1):
            return []
        odd = [r for r in block if self.is_data[r] and self._words(r) == self._words(r, rare=True)]
        for row in odd:
            is_named = self._named(row) - _EXTREMES or self._is_called(row, _OTHER_STATISTICS)
            is_spread = self._agrees(row, rows[:first], _SPREADS)
            self.is_data[row] = not (is_named or is_spread or self._is_nameless(row))
        return [row for row in odd if self.is_data[row]]

    def _take_out_extremes(self, foot: Sequence[int], plain: Positions) -> None:
        """Some row holds the greatest value. So it takes a Min too, or a summary that omits it."""
        shown = [row for row in foot if self._agrees(row, plain, self._named(row) & _EXTREMES)]
        for row in shown:
            is_above = row + 1 in foot and not self.is_data[row + 1]
            if shown[1:] or (is_above and not self.is_summary(row + 1, np.append(plain, row))):
                self.is_data[row] = False

    def is_summary(self, row: int, others: Positions) -> bool:
        """Whether the row shows two signs that it summarises the others."""
        named, is_nameless = self._named(row) - _EXTREMES, self._is_nameless(row)
        if self._agrees(row, others, named):
            return True
        if self._is_called(row, _TOTAL) and 2 * len(others) >= self.is_data.sum():
            # The table's total may be rounded, or be of more than is shown.
            parts = np.array([it / abs(rest).sum() for it, rest in self._against(row, others)])
            return bool(2 * (abs(parts - 1) < _ROUGH).sum() >= len(parts) > 0 or any(parts > 2))
        if len(others) < (3 if is_nameless or self._words(row, rare=True) else 5):
            return False
        if self._sums(row, others) + (np.sum in named or is_nameless) > 1:
            return True
        # With nothing else to show it, every figure must be a sum or a mean, and no other row's.
        # The midpoint of a column is its mean too, in an experiment that ends on a centre point.
        count = int(is_nameless)
        for it, rest in self._against(row, others):
            if it in rest or not (_rounds_to(rest.sum(), it) or _rounds_to(rest.mean(), it)):
                return False
            count += is_nameless or 2 * it != rest.min() + rest.max()
        return count > 2

    def _words(self, row: int, rare: bool = False) -> list[str]:
        """The row's words, or only those that no other row has in that column."""
        own = (c for c in self.texts if c.values[row] >= 0)
        own = (c for c in own if c not in self.measures or np.isnan(self.measures[c][row]))
        return [c.text_at(row) for c in own if not rare or (c.values == c.values[row]).sum() == 1]

    def _is_nameless(self, row: int) -> bool:
        """Whether it has no words, in a table where most rows have a label, or a number first."""
        labels = (c for c in self.texts if c not in self.measures)
        if self.first in self.measures and self.first.take(slice(row, row + 1)).missing[0]:
            return not self._words(row) and not self.first.missing[: -_FOOT // 4].any()
        return not self._words(row) and any(3 * c.missing.sum() < len(c) for c in labels)

    def _could_be_one(self, row: int) -> bool:
        return bool(self._named(row)) or self._is_nameless(row)

    def _is_called(self, row: int, pattern: str) -> bool:
        called = (word for word in self._words(row) if re.fullmatch(pattern, word))
        return any(word in self._words(row, rare=True) for word in called)

    def _named(self, row: int) -> set[Statistic]:
        text = " ".join(self._words(row, rare=True))
        named = {f for name, f in _STATISTICS.items() if re.search(rf"(?i)\b({name})(?!\w)", text)}
        return named | {np.sum for word in self._words(row) if re.search(_MENTION, word)}

    def _figures(self, row: int) -> list[Floats]:
        return [values for values in self.measures.values() if not np.isnan(values[row])]

    def _against(self, row: int, others: Positions) -> Iterator[tuple[float, Floats]]:
        """Each of the row's figures, with those of the other rows in its column."""
        for values in self._figures(row):
            rest = values[others]
            if len(rest := rest[~np.isnan(rest)]) > 1 and rest.any():
                yield values[row], rest

    def _agrees(self, row: int, others: Positions, named: set[Statistic]) -> bool:
        """Whether most of the row's figures are one of these statistics of the other rows."""
        pairs = self._against(row, others) if named else ()
        # A column with one value, such as the year, is its own mean.
        telling = ((it, rest) for it, rest in pairs if named == {np.sum} or (rest != it).any())
        agree = [any(_rounds_to(f(rest), it) for f in named) for it, rest in telling]
        return 2 * sum(agree) > len(agree)

    def _sums(self, row: int, others: Positions) -> int:
        """How many of the row's figures are exactly the sum of several others, none negative."""
        largest = (v for v in self._figures(row) if not (v[others[:2000]] >= v[row]).any())
        parts = ((values[others], values[row]) for values in largest)
        telling = ((v, total) for v, total in parts if (v > 0).sum() >= 4 and not (v < 0).any())
        return sum(abs(np.nansum(values) - total) < _EXACT * total for values, total in telling)


def _without(rows: Mask, some: int | slice) -> Positions:
    rows = rows.copy()
    rows[some] = False
    return np.flatnonzero(rows)


def _numbers_in(column: Column) -> Floats | None:
    """A column's numbers, if it has enough to be a column of numbers."""
    if column.levels is None:
        return column.values if column.kind == "number" else None
    if not column.doubt and len(column) > 2 * _FOOT:
        return None
    values = column.per_level(Numerals.of(column.levels).values(column.decimal or "."), np.nan)
    return values if np.count_nonzero(~np.isnan(values)) >= max(2, len(column) / 4) else None


def _rounds_to(figure: float, shown: float) -> bool:
    """Whether a sheet could show this figure so: to the digits written, if there are a few."""
    digits = phrasing.exact(shown).partition("e")[0]
    rounding = 0.51 * 10.0 ** -len(digits.partition(".")[2])
    return bool(abs(figure - shown) <= max(_ROUNDED * abs(shown), min(rounding, 0.02 * abs(shown))))
