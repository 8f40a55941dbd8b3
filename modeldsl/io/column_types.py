"""Gives each column of a table its type, with the help of what the others show."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from modeldsl.core.columns import Column
from modeldsl.core.numerals import Numerals, as_float
from modeldsl.io.grid import Cells, Grid, Options, Style, agreed
from modeldsl.io.text_columns import TextColumn

_SAMPLE = 500


def typed_columns(grid: Grid, options: Options) -> tuple[list[Column], Style, list[str]]:
    """The columns, the style that they were read in, and what was assumed to read them."""

    def first_look(name: str, cells: Cells) -> tuple[Column | TextColumn, str | None]:
        if isinstance(cells, Column):
            return cells, None
        plain = _plain_numbers(cells, options)
        if plain is not None:
            return plain
        text = TextColumn(name, cells, options)
        return text, text.own_decimal if text.is_numeric else None

    is_large = len(grid) > 50_000 and not all(isinstance(cells, Column) for cells in grid.cells)
    with ThreadPoolExecutor(pa.cpu_count()) as pool:  # Arrow releases the interpreter's lock
        looks = list((pool.map if is_large else map)(first_look, grid.names, grid.cells))
    texts = [look for look, _ in looks if isinstance(look, TextColumn)]
    precedent = options.precedent if options.precedent.separator == grid.separator else Style()
    style = Style(
        grid.separator,
        options.decimal or agreed([grid.decimal, *(m for _, m in looks)], precedent.decimal),
        options.dates or agreed((text.own_order for text in texts), precedent.dates),
    )
    assumed = ["decimal commas"] if style.decimal == "," and not options.decimal else []
    columns = [
        look.typed(style, assumed) if isinstance(look, TextColumn) else look for look, _ in looks
    ]
    return [_without_marks(column, options) for column in columns], style, assumed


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
            return Column(numbers.cast(pa.float64()).to_numpy(zero_copy_only=False)), decimal
        except pa.ArrowInvalid:  # a word, or a whole number too long for a float
            continue
    return None
