"""Decides what a column of text holds, and doubts it where the cells could mean two things."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from modeldsl.core import phrasing
from modeldsl.core.columns import TRUTH_LEVELS, Column, Doubt, Mask
from modeldsl.core.levels import beyond_ascii
from modeldsl.core.numerals import STATE_THE_DECIMAL, Numerals, replaced
from modeldsl.data.lookalikes import lookalike_doubt
from modeldsl.data.names import typeable
from modeldsl.io import dates
from modeldsl.io.grid import GUARD, Options, Style
from modeldsl.syntax.printing import written_text

# As 57.3K and 12M are, but not the class 3B.
_ABBREVIATED = r"^[-+]?\d[\d,]*[.,]\d+ ?([kKMBT]|[mb]n)$|^[-+]?[1-9]\d+ ?([kKM]|[mb]n)$"
_MEASURED = r"^[-+]?\d+([.,]\d+ ?| )[a-zµ°][a-zA-Z/²³]{0,4}$"  # as 39.1 mm is
_MOST_DOSES = 12  # so few values with a unit are the levels of a category


class TextColumn:
    """A column of text, judged by its distinct cells."""

    def __init__(self, name: str, cells: Any, options: Options) -> None:
        self.name, self.options = name, options
        if isinstance(cells, pa.ChunkedArray):
            cells = cells.combine_chunks()
        encoded = cells.dictionary_encode()
        self.codes = encoded.indices.to_numpy().astype(np.int32)
        self.distinct = pc.utf8_trim(encoded.dictionary, " \t\r\n\u00a0\u200b\ufeff")
        self.counts = np.bincount(self.codes, minlength=len(self.distinct))
        lowered = options.missing is None
        marks = pa.array([gap.lower() if lowered else gap for gap in options.number_gaps])
        gap = pc.is_in(pc.utf8_lower(self.distinct) if lowered else self.distinct, marks)
        self.present: Mask = ~gap.to_numpy(zero_copy_only=False)
        self.numerals = Numerals.of(self.distinct)
        self.numeric = self.numerals.numeric & self.present
        self.worded = _ABBREVIATED + f"|{_MEASURED}" * (len(self.distinct) > _MOST_DOSES)
        self.is_numeric = self._is_mostly(self.numeric | self.numerals.matching(self.worded))

    def _is_mostly(self, cells: Mask) -> bool:
        """By rows; or by distinct values, as where an unknown mark for a gap fills most rows."""
        if not cells.any():
            return False
        others = self.present & ~cells & ~self.numerals.matching("^[-.:_…]+$")  # as `..` for a gap
        return self._count(cells) > self._count(others) or cells.sum() > 4 * others.sum()

    def _count(self, cells: Mask) -> int:
        return int(self.counts[cells].sum())

    @property
    def own_decimal(self) -> str | None:
        votes = {mark: self._count(self.numerals.only(mark) & self.present) for mark in ".,"}
        return max(votes, key=votes.__getitem__) if any(votes.values()) else None

    @cached_property
    def _dated(self) -> Mask:
        if self.is_numeric:
            return np.zeros_like(self.present)
        found = self.present & dates.look_like_dates(self.distinct)
        return found & self._is_mostly(found)

    @cached_property
    def _readings(self) -> dict[str, Any]:
        texts = self.distinct.filter(pa.array(self._dated))
        return dates.readings(texts, self.options.dates) if len(texts) else {}

    @property
    def own_order(self) -> str | None:
        """Whether the day or the month comes first, if these are dates that show it."""
        is_shown = len(self._readings) == 1 and self._has_dates(dates.is_day_month_date)
        return next(iter(self._readings)) if is_shown else None

    def _has_dates(self, such: Callable[[str], bool]) -> bool:
        return such(self.distinct[int(self._dated.argmax())].as_py())

    def _texts(self, cells: Mask) -> list[str]:
        return self.distinct.filter(pa.array(cells)).to_pylist()

    def typed(self, style: Style, assumed: list[str]) -> Column:
        if not self.present.any() and len(self.distinct) <= 2:
            return Column(np.full(len(self.codes), np.nan))
        if self._readings:
            return self._dates(style, assumed)
        decimal = self.options.decimal or self.own_decimal or style.decimal
        # A point is a decimal point, except where semicolons suggest a continental spreadsheet.
        unsure = self.numeric & self.numerals.matching("[,.]" if style.separator == ";" else ",")
        if not decimal and (style.separator == "," or not unsure.any()):
            decimal = "."
        if not self.is_numeric:
            return replace(self._category(), decimal=decimal)
        if not decimal:
            message = (
                f"`{self.name}` has {self._example(unsure)}, and nothing in the file shows "
                "whether that marks thousands or decimals."
            )
            return self._doubted(Doubt("comma", message, STATE_THE_DECIMAL), None)
        if doubt := self._number_doubt(decimal):
            return self._doubted(doubt, decimal)
        sign = "%" if self.numerals.percent[self.present].any() else "".join(self._currencies)
        if sign == "%":
            assumed.append(f"percentages in `{self.name}` (15% is 0.15)")
        values = np.where(self.present, self.numerals.values(decimal), np.nan)
        return Column(values[self.codes], sign=sign)

    def _doubted(self, doubt: Doubt, decimal: str | None = ".") -> Column:
        return replace(self._levels(self.options.number_gaps), doubt=doubt, decimal=decimal)

    @cached_property
    def _currencies(self) -> list[str]:
        return self.numerals.currencies()

    def _mixture(self, kind: str, words: Mask) -> str:
        others = self._count(words) - 1
        share = "is mostly" if 2 * self._count(words) < self._count(self.present) else "holds"
        more = f", and {phrasing.count(others, 'more such cell')}" if others else ""
        return f"`{self.name}` {share} {kind}, but has {self._example(words)}{more}."

    def _number_doubt(self, decimal: str) -> Doubt | None:
        name, numerals = typeable(self.name), self.numerals
        either = f"`let {name} = number({name})`"
        as_category = f"`factor {name}` makes it a category"
        if (words := self.present & ~numerals.fits[decimal]).any():
            hint = f"{either} makes such cells missing; {as_category}."
            if numerals.matching(self.worded).any():
                hint = f"Write them as plain numbers in the file. Or {hint}"
            first = self.distinct[self.codes[0]].as_py()
            if words[self.codes[0]] and self._count(words) == 1 and first[:1].isalpha():
                hint += " If that row is the real header, `load` with `skip`."
            return Doubt("words", self._mixture("numbers", words), hint)
        if len(self._currencies) > 1:
            return Doubt(
                "percent",
                f"`{self.name}` mixes the currencies {phrasing.listing(self._currencies)}.",
                f"Convert them to one. {either} takes the amounts as they stand.",
            )
        percent = numerals.percent & self.present
        if percent.any() and (plain := self.present & ~percent & ~numerals.matching("^0$")).any():
            return Doubt(
                "percent",
                f"`{self.name}` has {self._example(percent)} beside {self._example(plain)}.",
                f"Write them all one way. {either} reads 15% as 0.15 and 15 as 15.",
            )
        padded = self.present & numerals.matching(r"^0\d+$")
        if padded.any() and not (self.present & numerals.matching("[.,]")).any():
            return Doubt(
                "zeros",
                f"`{self.name}` has leading zeros, as codes do: {self._example(padded)}.",
                f"{either} makes it a number; {as_category}.",
            )
        if (long := self._long_codes()).any():
            return Doubt(
                "zeros",
                f"`{self.name}` has more digits than a number holds: {self._example(long)}.",
                f"{either} makes it a number, rounded; {as_category}.",
            )
        return None

    def _long_codes(self) -> Mask:
        """In a column of whole numbers, those that a float would change."""
        found = self.present & self.numerals.matching(r"^[-+]?\d{16,300}$")
        found &= self.numerals.matching(r"^[-+]?\d+$")[self.present].all()
        bare = self.numerals.bare.filter(pa.array(found)).to_pylist()
        found[found] = [int(text) != Decimal(repr(float(text))) for text in bare]
        return found

    def _example(self, cells: Mask) -> str:
        row = int(np.argmax(cells[self.codes]))
        return f"{phrasing.quoted(self.distinct[self.codes[row]].as_py())} in row {row + 1}"

    def _dates(self, style: Style, assumed: list[str]) -> Column:
        readings = self._readings
        if (words := self.present & ~self._dated).any():
            marks = ", ".join(map(written_text, ["NA", *self._texts(words)[:3]]))
            hint = f"If such cells are gaps, add `missing {marks}` to `load`."
            return self._doubted(Doubt("date", self._mixture("dates", words), hint))
        order = next(iter(readings)) if len(readings) == 1 else style.dates
        if order is None:
            swappable = self.present.copy()
            swappable[self.present] = readings["dmy"] != readings["mdy"]
            message = (
                f"`{self.name}` has {self._example(swappable)}, and no date shows whether the "
                "day or the month comes first."
            )
            return self._doubted(
                Doubt("date", message, "Add `dates dmy` or `dates mdy` to `load`.")
            )
        if not self.options.dates and self._has_dates(dates.is_day_month_date):
            assumed.append(f"the {'day' if order == 'dmy' else 'month'} first in `{self.name}`")
        if self._has_dates(dates.lacks_century):
            assumed.append(f"years from 1969 to 2068 in `{self.name}`")
        values = np.full(len(self.distinct), "NaT", "M8[s]")
        values[self.present] = readings[order]
        return Column(values[self.codes])

    def _levels(self, gaps: Sequence[str]) -> Column:
        labels = beyond_ascii(self.distinct, lambda t: normalize("NFC", t).replace("\xa0", " "))
        labels = replaced(labels, GUARD, r"\1")
        is_gap = pc.is_in(self.distinct, pa.array(gaps))
        return Column.of_text(self.codes, pc.if_else(is_gap, None, labels))

    def _category(self) -> Column:
        column = self._levels(self.options.text_gaps)
        levels, gaps = column.levels or (), set(self.options.number_gaps)
        is_truth = all(level.lower() in TRUTH_LEVELS or level in gaps for level in levels)
        if is_truth and not gaps.issuperset(levels):
            lowered = tuple(level.lower() for level in levels)
            return replace(column, levels=lowered).with_levels(TRUTH_LEVELS)
        rows = np.arange(1, len(column) + 1)
        return replace(column, doubt=lookalike_doubt(self.name, column, rows))
