"""Gives each column of a table its type, with the help of what the others show."""

from __future__ import annotations

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from modeldsl.core.columns import Column
from modeldsl.core.numerals import as_float, fraction
from modeldsl.io.grid import Cells, Grid, Options, Style, agreed
from modeldsl.io.text_columns import TextColumn

_SAMPLE = 50
_WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,14})")
_FRACTIONS = {mark: re.compile(fraction(mark)) for mark in ".,"}
_NO_TEXT = pa.scalar(None, pa.string())


def typed_columns(grid: Grid, options: Options) -> tuple[list[Column], Style, list[str]]:
    """The columns, the style that they were read in, and what was assumed to read them."""
    gaps = pa.array(options.number_gaps)

    def first_look(name: str, cells: Cells) -> tuple[Column | TextColumn, str | None]:
        if isinstance(cells, Column):
            return cells, None
        plain = _plain_numbers(cells, options, gaps)
        if plain is not None:
            return plain
        text = TextColumn(name, cells, options)
        return text, text.own_decimal if text.is_numeric else None

    is_large = len(grid) > 50_000 and not all(isinstance(cells, Column) for cells in grid.cells)
    names = [name or f"column_{place}" for place, name in enumerate(grid.names, 1)]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:  # Arrow releases the interpreter's lock
        looks = list((pool.map if is_large else map)(first_look, names, grid.cells))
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


def plain_mark(cells: Sequence[str], options: Options) -> str | None:
    """The decimal mark that these cells show, "" if they are all whole numbers, or else None."""
    if cells and all(map(_WHOLE.fullmatch, cells)):
        return ""
    return next(
        (mark for mark in options.decimal or ".," if any(map(_FRACTIONS[mark].fullmatch, cells))),
        None,
    )


def _plain_numbers(cells: Any, options: Options, gaps: Any) -> tuple[Column, str | None] | None:
    """The usual column of numbers, which needs no look at each distinct cell."""
    sample = [cell for cell in cells[:_SAMPLE].to_pylist() if cell not in options.number_gaps]
    if (mark := plain_mark(sample, options)) not in ("", "."):
        return None
    try:  # Arrow refuses a whole number that is too long for a float, but takes 007 and `nan`
        present = pc.if_else(pc.is_in(cells, gaps), _NO_TEXT, cells)
        numbers = present.cast(pa.float64() if mark else pa.int64()).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    values = numbers.to_numpy(zero_copy_only=False)
    is_padded = not mark and pc.any(pc.match_substring_regex(cells, "^0.")).as_py()
    is_plain = not is_padded and np.isnan(values).sum() == numbers.null_count
    return (Column(values), mark or None) if is_plain else None
