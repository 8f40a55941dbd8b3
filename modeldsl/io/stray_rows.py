"""Finds the rows of a table that are not observations: units, totals, footnotes, headers again.

A label alone proves nothing, since Total is also a company and Average a rating. Nor do the
figures alone in a small table, where 5 + 10 + 15 is often the next dose. It takes both, or figures
that chance would not give.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Floats, Mask
from modeldsl.core.numerals import Numerals
from modeldsl.data.names import folded
from modeldsl.io.header import is_unit

Found = Iterator[tuple[int, str]]  # rows, and what each is
_Statistic = Callable[[Floats], Any]

_SUMS = r"totals?|total[et]|totaal|sum|summe|(ins)?gesamt\w*|somme|suma|razem|итого|合计|合計"
_MENTIONS_TOTAL = re.compile(rf"\b(sub-?)?({_SUMS})\b", re.IGNORECASE)
_MENTIONS_ALL = re.compile(rf"\b({_SUMS}|all|overall)\b", re.IGNORECASE)
_IS_TOTAL = re.compile(rf"((grand|overall) )?({_SUMS})\W*", re.IGNORECASE)
_STATISTICS: dict[str, _Statistic] = {
    rf"(sub-?)?({_SUMS})|all|overall": np.sum,
    r"mean|average|avg|mittelwert|moyenne|media|all|overall": np.mean,
    r"median": np.median,
    r"sd|std|stdev|deviation": lambda values: np.std(values, ddof=1),
    r"var|variance": lambda values: np.var(values, ddof=1),
    r"min|minimum": np.min,
    r"max|maximum": np.max,
    r"count|n": len,
}
_NOTE = re.compile(r"[#*(©†]|[-_=]{3}|(source|note|confidential)s?\b|.*:|(\S+ +){3}", re.IGNORECASE)
_DESCRIPTION = re.compile(r'^\{"|\w!!\w|\w \w+\?$')  # as surveys and censuses are exported
_HEAD = 3  # how many of the first rows may be units and descriptions
_FOOT = 12  # how many of the last rows may be summaries and notes


@dataclass
class Strays:
    sure: dict[int, str] = field(default_factory=dict)  # what each is, by position
    doubted: list[str] = field(default_factory=list)  # the labels of rows that look like totals


def stray_rows(names: Sequence[str], columns: Sequence[Column]) -> Strays:
    table, found = _Table(names, columns), Strays()
    if table.length < 3 or not table.measures:
        return found
    for find in (table.repeated_headers, table.head, table.labelled_totals, table.foot, table.ends):
        found.sure |= find()
        table.is_data[list(found.sure)] = False
    found.doubted = list(table.partial_totals())
    return found


class _Table:
    def __init__(self, names: Sequence[str], columns: Sequence[Column]) -> None:
        self.names, self.columns, self.length = names, columns, len(columns[0])
        self.texts = [column for column in columns if column.levels is not None]
        measures = [(column, _numbers_in(column)) for column in columns]
        self.measures = {column: values for column, values in measures if values is not None}
        self.is_data = np.ones(self.length, bool)

    def _words(self, row: int) -> dict[Column, str]:
        numeric = {column for column, values in self.measures.items() if not np.isnan(values[row])}
        return {c: c.text_at(row) for c in self.texts if c.values[row] >= 0 and c not in numeric}

    def _numbers(self, row: int) -> list[Floats]:
        return [values for values in self.measures.values() if not np.isnan(values[row])]

    def _own_words(self, row: int) -> list[str]:
        """The row's words that no other row has in that column."""
        words = self._words(row).items()
        return [word for c, word in words if np.count_nonzero(c.values == c.values[row]) == 1]

    def _total_label(self, row: int) -> str | None:
        return next(filter(_IS_TOTAL.fullmatch, self._own_words(row)), None)

    def repeated_headers(self) -> Found:
        same = np.full(self.length, len(self.names) > 1)
        for name, column in zip(self.names, self.columns):
            if name and name not in (column.levels or ()):
                return
            if name:
                same &= column.values == (column.levels or ()).index(name)
        yield from ((row, "a repeated header") for row in np.flatnonzero(same).tolist())

    def head(self) -> Found:
        """Rows of words under the header. Where unsure they stay, and a doubt names them."""
        for row in np.flatnonzero(self.is_data[: min(_HEAD, self.length - 2)]).tolist():
            words = self._words(row)
            units = [word for column, word in words.items() if column in self.measures]
            if self._numbers(row) or not units or len(self.columns) < 2:
                return
            named = ((n, words[c]) for n, c in zip(self.names, self.columns) if c in words)
            is_echo = any(folded(name) == folded(word) for name, word in named)
            are_units = 2 * sum(map(is_unit, units)) >= len(set(units)) > 1
            if is_echo or any(map(_DESCRIPTION.search, units)):
                yield row, "a further header row"
            elif are_units or all(map(is_unit, words.values())):
                yield row, f"the units row ({phrasing.listing(dict.fromkeys(units), 3)})"
            else:
                return

    def _labelled_ends(self) -> dict[int, list[str]]:
        ends = int(self.is_data.argmax()), self.length - 1 - int(self.is_data[::-1].argmax())
        return {row: own for row in ends if self.is_data[row] and (own := self._own_words(row))}

    def ends(self) -> Found:
        """A first or last row with two exact sums, or with one and a label such as All."""
        for row, labels in self._labelled_ends().items():
            if self._exact_sums(row) >= 2 - any(map(_MENTIONS_ALL.search, labels)):
                yield row, self._called(row)

    def partial_totals(self) -> Iterator[str]:
        for row, labels in self._labelled_ends().items():
            if (label := self._total_label(row)) or self._exact_sums(row):
                yield label or labels[0]

    def _exact_sums(self, row: int) -> int:
        """How many of the row's numbers are the sum of several others, all positive."""
        found = 0
        for values in self._numbers(row):
            if not (values[:100] > values[row]).any():  # the usual way out, without a full pass
                others = np.delete(np.where(self.is_data, values, 0), row)
                is_telling = np.count_nonzero(others > 0) >= 4 and not (others < 0).any()
                found += bool(is_telling and abs(np.nansum(others) / values[row] - 1) < 1e-9)
        return found

    def _share_agreeing(
        self,
        row: int,
        rows: Mask | slice,
        statistics: Sequence[_Statistic],
        slack: float,
    ) -> float:
        """Of the row's numbers, those that are one of these statistics of the other rows."""
        numbers, agreeing = self._numbers(row), 0
        for place, values in enumerate(numbers):
            if place - agreeing > len(numbers) / 2:  # no caller takes less than half
                break
            agreeing += _summarises(values[row], values[rows], statistics, slack)
        return agreeing / max(len(numbers), 1)

    def labelled_totals(self) -> Found:
        """Rows anywhere that mention a total, and hold the sums of their group or of the table."""
        labelled = np.zeros(self.length, bool)
        for column in self.texts:
            # Arrow sifts the levels quickly, but finds a word's edges only in ASCII.
            levels = pa.array(column.levels, pa.string())
            found = np.array(pc.match_substring_regex(levels, _SUMS, ignore_case=True), bool)
            sifted = levels.filter(pa.array(found)).to_pylist()
            found[found] = [bool(_MENTIONS_TOTAL.search(level)) for level in sifted]
            labelled |= column.per_level(found, False)
        ordinary, start = self.is_data & ~labelled, 0
        for row in np.flatnonzero(labelled)[:1000].tolist():
            group, start = slice(start, row), row + 1
            is_plain = bool(self._total_label(row))
            shares = [
                self._share_agreeing(row, rows, [np.sum], 0.05 if is_plain else 1e-4)
                for rows in (group, ordinary)
            ]
            if max(shares) > 0.5 or (is_plain and max(shares) == 0.5):
                yield row, self._called(row)

    def _called(self, row: int) -> str:
        words = list(self._words(row).values())
        return (
            f"the totals row {phrasing.quoted(words[0])}"
            if words
            else "a last totals row with no label"
        )

    def foot(self) -> Found:
        """The longest run of last rows that all summarise, or comment on, the rows above."""
        for start in range(max(self.length - _FOOT, 2), self.length):
            above = self.is_data.copy()
            above[start:] = False
            found: dict[int, str] = {}
            for row in range(start, self.length):
                is_after_summary = bool(found) or not self.is_data[start:row].all()
                if self.is_data[row]:
                    if not (kind := self._foot_kind(row, above, is_after_summary)):
                        break
                    found[row] = kind
            else:
                yield from found.items()
                return

    def _foot_kind(self, row: int, above: Mask, is_after_summary: bool) -> str | None:
        words, own, numbers = self._words(row), self._own_words(row), self._numbers(row)
        among_numbers = any(column in self.measures for column in words)
        if not numbers:
            is_alone = len(words) == len(own) == 1 and len(self.columns) > 1
            is_note = is_alone and (is_after_summary or _NOTE.match(own[0]))
            return f"the note {phrasing.quoted(own[0])}" if is_note else None
        named = [
            f
            for words_for, f in _STATISTICS.items()
            if re.search(rf"(?i)\b({words_for})\b", " ".join(own))
        ]
        is_total = self._total_label(row) and (among_numbers or self._towers(row, above))
        if is_total or (named and self._share_agreeing(row, above, named, 1e-4) > 0.5):
            return self._called(row)
        # With no such label: a row of the shape of no other, or many rows, and every figure right.
        lacks_words = len(words) < sum(column not in self.measures for column in self.texts)
        stands_out = lacks_words or own
        enough = 8 if len(numbers) == 1 else 3 if lacks_words else 4 if own else 5
        if len(own) < len(words) or above.sum() < enough or row < self.length - 3:
            return None
        is_fractional = any(values[row] % 1 for values in numbers)
        is_precise = any(values[row] != round(values[row], 5) for values in numbers)
        could_be_means = is_fractional and len(numbers) > (1 if stands_out or is_precise else 2)
        statistics: list[_Statistic] = [np.sum, np.mean] if could_be_means else [np.sum]
        if not all(_summarises(values[row], values[above], statistics, 1e-6) for values in numbers):
            return None
        is_trivial = any(np.count_nonzero(values[above]) < 2 for values in numbers)
        return None if is_trivial else self._called(row)

    def _towers(self, row: int, above: Mask) -> bool:
        return any(
            abs(v[row]) > 2 * np.nanmax(np.abs(v[above]), initial=0) for v in self._numbers(row)
        )


def _numbers_in(column: Column) -> Floats | None:
    """A column's numbers, if it has enough to be a column of numbers."""
    if column.levels is None:
        return column.values if column.kind == "number" else None
    if not column.doubt and len(column) > 2 * _FOOT:
        return None
    values = column.per_level(Numerals.of(column.levels).values(column.decimal or "."), np.nan)
    return values if np.count_nonzero(~np.isnan(values)) >= max(2, len(column) / 4) else None


def _summarises(
    shown: float, others: Floats, statistics: Sequence[_Statistic], slack: float
) -> bool:
    others = others[~np.isnan(others)]
    return len(others) > 1 and any(_rounds_to(f(others), shown, slack) for f in statistics)


def _rounds_to(figure: float, shown: float, slack: float) -> bool:
    """Whether a sheet could show this figure so: to the digits written, if there are a few."""
    digits = phrasing.exact(shown).partition("e")[0]
    rounding = 0.51 * 10.0 ** -len(digits.partition(".")[2])
    return bool(abs(figure - shown) <= max(slack * abs(shown), min(rounding, 0.02 * abs(shown))))
