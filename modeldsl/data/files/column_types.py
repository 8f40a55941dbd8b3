"""Decides each column's type as a whole, and doubts it where the cells could mean two things."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from modeldsl import phrasing
from modeldsl.columns import TRUTH_LEVELS, Column, Doubt, Mask, as_float
from modeldsl.data.files import dates
from modeldsl.data.files.grid import Cells, Grid, Options
from modeldsl.data.files.header import unguarded
from modeldsl.data.lookalikes import lookalike_doubt
from modeldsl.data.names import typeable
from modeldsl.numerals import Numerals

_SAMPLE = 500


def typed_columns(grid: Grid, options: Options) -> tuple[list[Column], str | None, list[str]]:
    """The columns, the decimal mark if it is known, and what was assumed to read them."""

    def first_look(name: str, cells: Cells) -> tuple[Column | _Text, str | None]:
        if isinstance(cells, Column):
            return cells, None
        plain = _plain_numbers(cells, options)
        if plain is not None:
            return plain
        text = _Text(name, cells, options)
        return text, text.own_decimal

    is_large = len(grid) > 50_000 and not all(isinstance(cells, Column) for cells in grid.cells)
    with ThreadPoolExecutor(pa.cpu_count()) as pool:  # Arrow releases the interpreter's lock
        looks = list((pool.map if is_large else map)(first_look, grid.names, grid.cells))
    shown = {mark for _, mark in looks if mark} | ({grid.decimal} if grid.decimal else set())
    decimal = shown.pop() if len(shown) == 1 else None
    if decimal is None and options.precedent and options.precedent[0] == grid.separator:
        decimal = options.precedent[1]
    assumed = ["decimal commas"] if decimal == "," and not options.decimal else []
    columns = [
        look.typed(decimal, grid.separator, assumed) if isinstance(look, _Text) else look
        for look, _ in looks
    ]
    return (
        [_without_marks(column, options) for column in columns],
        options.decimal or decimal,
        assumed,
    )


def _without_marks(column: Column, options: Options) -> Column:
    """`missing -999` holds for stored numbers and labels too."""
    if not options.missing or column.kind == "date":
        return column
    if column.levels is not None:
        return column.with_levels([lv for lv in column.levels if lv not in options.missing])
    marked = np.isin(column.values, [as_float(mark) for mark in options.missing])
    return replace(column, values=np.where(marked, np.nan, column.values))


def _plain_numbers(cells: Any, options: Options) -> tuple[Column, str | None] | None:
    """The usual column of numbers, which needs no look at each distinct cell."""
    if len(cells) <= _SAMPLE:
        return None
    gaps = pa.array(options.number_gaps)
    sample = cells.slice(0, _SAMPLE)
    numerals = Numerals.of(sample.filter(pc.invert(pc.is_in(sample, gaps))).unique())
    if not numerals.fits["."].all():
        return None
    decimal = "." if numerals.only(".").any() and options.decimal != "," else None
    if pc.any(pc.match_substring_regex(cells.filter(pc.starts_with(cells, "0")), "^0[^.]")).as_py():
        return None
    for has_gaps in (False, True):
        try:
            present = pc.if_else(pc.is_in(cells, gaps), None, cells) if has_gaps else cells
            numbers = present.cast(pa.float64() if decimal else pa.int64())
            return Column(np.asarray(numbers.to_numpy(zero_copy_only=False), float)), decimal
        except pa.ArrowInvalid:
            continue
    return None


class _Text:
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
        self.is_numeric = 2 * self._count(self.numeric) > self._count(self.present)

    def _count(self, cells: Mask) -> int:
        return int(self.counts[cells].sum())

    @property
    def own_decimal(self) -> str | None:
        votes = {mark: self._count(self.numerals.only(mark) & self.present) for mark in ".,"}
        return (
            max(votes, key=votes.__getitem__) if self.is_numeric and any(votes.values()) else None
        )

    def typed(self, file_decimal: str | None, separator: str | None, assumed: list[str]) -> Column:
        if not self.present.any() and len(self.distinct) <= 2:
            return Column(np.full(len(self.codes), np.nan))
        if not self.is_numeric:
            return self._dates(assumed) or self._category()
        known = self.options.decimal or self.own_decimal or file_decimal
        decimal = known or "."
        if doubt := self._number_doubt(decimal, bool(known) or separator == ",", separator):
            return replace(self._levels(self.options.number_gaps), doubt=doubt, decimal=decimal)
        percent = bool(self.numerals.percent[self.present].any())
        if percent:
            assumed.append(f"percentages in `{self.name}` (15% is 0.15)")
        values = np.where(self.present, self.numerals.values(decimal), np.nan)
        return Column(values[self.codes], percent=percent)

    def _number_doubt(self, decimal: str, is_known: bool, separator: str | None) -> Doubt | None:
        name, numerals = typeable(self.name), self.numerals
        either = f"`let {name} = number({name})`"
        as_category = f"`factor {name}` makes it a category"
        # A point is a decimal point, except where semicolons suggest a continental spreadsheet.
        marked = self.numeric & numerals.matching("[,.]" if separator == ";" else ",")
        if not is_known and marked.any():
            return Doubt(
                "comma",
                f"`{self.name}` has {self._example(marked)}, and nothing in the file shows "
                "whether that marks thousands or decimals.",
                'Add `decimal ","` or `decimal "."` to `load`, whichever marks decimals.',
            )
        if (words := self.present & ~numerals.fits[decimal]).any():
            others = self._count(words) - 1
            return Doubt(
                "words",
                f"`{self.name}` is mostly numbers, but has {self._example(words)}"
                + (f", and {phrasing.count(others, 'more such cell')}" if others else "")
                + ".",
                f"{either} makes such cells missing; {as_category}.",
            )
        if len(currencies := numerals.currencies()) > 1:
            return Doubt(
                "percent",
                f"`{self.name}` mixes the currencies {phrasing.listing(currencies)}.",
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
        return None

    def _example(self, cells: Mask) -> str:
        row = int(np.argmax(cells[self.codes]))
        return f"{phrasing.quoted(self.distinct[self.codes[row]].as_py())} in row {row + 1}"

    def _dates(self, assumed: list[str]) -> Column | None:
        texts = self.distinct.filter(pa.array(self.present)).to_pylist()
        readings = dates.readings(texts, self.options.dates) if texts else {}
        if not readings:
            return None
        if len(readings) > 1:
            swappable = self.present.copy()
            swappable[self.present] = readings["dmy"] != readings["mdy"]
            doubt = Doubt(
                "date",
                f"`{self.name}` has {self._example(swappable)}, and no date shows whether the "
                "day or the month comes first.",
                "Add `dates dmy` or `dates mdy` to `load`.",
            )
            return replace(self._levels(self.options.number_gaps), doubt=doubt)
        ((order, found),) = readings.items()
        if not self.options.dates and dates.is_day_month_date(texts[0]):
            assumed.append(f"the {'day' if order == 'dmy' else 'month'} first in `{self.name}`")
        values = np.full(len(self.distinct), "NaT", "M8[s]")
        values[self.present] = found
        return Column(values[self.codes])

    def _levels(self, gaps: Sequence[str]) -> Column:
        labels = [
            None
            if text in gaps
            else unguarded(unicodedata.normalize("NFC", text).replace("\xa0", " "))
            for text in self.distinct.to_pylist()
        ]
        return Column.of_text(self.codes, labels)

    def _category(self) -> Column:
        column = self._levels(self.options.text_gaps)
        lowered = [level.lower() for level in column.levels or ()]
        others = {level for level in column.levels or () if level.lower() not in TRUTH_LEVELS}
        if len(others) < len(lowered) and others <= set(self.options.number_gaps):
            return replace(column, levels=tuple(lowered)).with_levels(TRUTH_LEVELS)
        return replace(
            column, doubt=lookalike_doubt(self.name, column, np.arange(1, len(column) + 1))
        )
