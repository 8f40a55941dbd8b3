"""Reads a sheet of an Excel or OpenDocument workbook."""

from __future__ import annotations

import datetime
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.io.grid import Cells, Grid, Options, text_cells
from modeldsl.io.header import SEARCHED_ROWS
from modeldsl.io.layout import Layout


def read_spreadsheet(path: Path, source: str, options: Options, notes: Notes) -> Grid:
    from python_calamine import CalamineWorkbook

    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    sheet = _chosen_sheet(book, source, options.sheet)
    knows_merges = path.suffix.lower() != ".ods"
    content = book.get_sheet_by_name(sheet, load_merged_cells=knows_merges)
    everything = content.to_python(skip_empty_area=False)
    rows = [row for row in everything[options.skip :] if any(map(cell_text, row))]
    first = [list(map(cell_text, row)) for row in rows[:SEARCHED_ROWS]]
    layout = Layout.of(first, source, options.skip is not None)
    layout.report(source, notes)
    others = [name for name in book.sheet_names if name != sheet and options.sheet is None]
    assumed = [f"sheet {phrasing.quoted(sheet)} (not {phrasing.listing(others, 3, 'or')})"]
    assumed *= bool(others)
    body = rows[layout.start :]
    if knows_merges and _fill_merged(content.merged_cell_ranges, everything, body):
        assumed.append("a merged cell's value in each of its rows")
    cells = [mixed_cells([row[place] for row in body]) for place in range(len(layout.names))]
    return Grid(layout.names, cells, assumed=assumed + layout.assumed)


def _fill_merged(merges: Sequence[Any], rows: list[list[Any]], body: list[list[Any]]) -> bool:
    """Only the top cell of a merge holds its value. Says whether any was copied down."""
    in_body, is_filled = set(map(id, body)), False
    for (top, left), (bottom, _) in merges:
        if bottom > top and top < len(rows) and id(rows[top]) in in_body and left < len(rows[top]):
            is_filled = True
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return is_filled


def _chosen_sheet(book: Any, source: str, wanted: str | None) -> str:
    from python_calamine import SheetVisibleEnum

    names = book.sheet_names
    if wanted is None:  # the first that holds a table, past any cover sheet
        visible = [
            about.name
            for about in book.sheets_metadata
            if about.visible == SheetVisibleEnum.Visible
        ]
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in visible)
        return next((s.name for s in sheets if s.height > 1 and s.width > 1), names[0])
    by_word = {str(place): name for place, name in enumerate(names, 1)}
    by_word |= {name.strip().casefold(): name for name in names}
    if wanted.strip().casefold() not in by_word:
        raise ScriptError(
            f"{source} has no sheet {phrasing.quoted(wanted)}.",
            f"It has {phrasing.listing(map(phrasing.quoted, names), 20)}.",
        )
    return by_word[wanted.strip().casefold()]


def mixed_cells(values: Sequence[Any]) -> Cells:
    """Python values as numbers if they all are, or else as text to be typed like any other."""
    present = [value for value in values if value is not None and value != ""]
    if present and all(type(value) in (int, float) for value in present):
        return Column(np.array([None if value == "" else value for value in values], float))
    return text_cells([cell_text(value) for value in values])


def cell_text(value: Any) -> str:
    if isinstance(value, float):
        # A stored 1.234 must not be taken for a thousands mark, so it gets one more digit.
        return re.sub(r"^-?[1-9]\d{0,2}\.\d{3}$", r"\g<0>0", phrasing.exact(value))
    if isinstance(value, datetime.date):
        return value.isoformat()
    return "" if value is None else str(value).strip()
