"""Reads a sheet of an Excel or OpenDocument workbook."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.io.frames import cell_text, mixed_cells
from modeldsl.io.grid import Grid, Options, Page, require_room
from modeldsl.io.layout import SEARCHED_ROWS, table_start

_UNCOMPUTED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)
_MOST_EMPTY_CELLS = 1 << 21


def read_spreadsheet(path: Path, source: str, options: Options, notes: Notes) -> Grid:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    sheets = [s for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
    visible = [s.name for s in sheets if s.visible == SheetVisibleEnum.Visible] or book.sheet_names
    read = []
    for name in [_named(options.sheet, book.sheet_names, source)] if options.sheet else visible:
        xml = _sheet_xml(path, name, source)
        read.append((name, xml, *_cells(book, path, name, xml)))
        if sum(len(row) - row.count("") > 1 for row in read[-1][2][:SEARCHED_ROWS]) > 1:
            del read[:-1]  # the first that holds a table, past any cover sheet
            break
    name, xml, everything, merges = max(read, key=lambda each: len(each[2]))
    numbered = list(enumerate(everything, 1))[options.skip : options.through]
    lines = [line for line, row in numbered if any(map(cell_text, row))]
    first = (list(map(cell_text, everything[line - 1])) for line in lines[:SEARCHED_ROWS])
    if uncomputed := [cell.decode() for cell in _UNCOMPUTED.findall(xml if b"<f" in xml else b"")]:
        notes.warn(
            f"{source} has formulas with no stored value, which are read as gaps: "
            f"{phrasing.listing(uncomputed, 4)}. Open it in a spreadsheet, and save it again."
        )
    page = Page(np.array(lines), np.array(lines))
    names, start, kinds = table_start(first, page, source, options, notes)
    others = [other for other in book.sheet_names if other != name and options.sheet is None]
    assumed = [f"sheet {phrasing.quoted(name)} (not {phrasing.listing(others, 3, 'or')})"]
    assumed *= bool(others)
    lines = lines[start:]
    for (top, left), (bottom, _) in merges:  # only the top cell of a merge holds its value
        if lines and lines[0] <= top + 1 <= min(bottom, lines[-1]) and left < len(everything[top]):
            assumed[bool(others) :] = ["a merged cell's value in each of its rows"]
            for row in filter(None, everything[top + 1 : bottom + 1]):
                row[left] = everything[top][left]
    cells = list(map(mixed_cells, zip(*(everything[line - 1] for line in lines))))
    page = replace(page.take(slice(start, None)), kinds=kinds)
    return Grid(names, cells, assumed=assumed, page=page if lines else None)


def _named(wanted: str, names: Sequence[str], source: str) -> str:
    by_word = {str(place): name for place, name in enumerate(names, 1)}
    by_word |= {name.strip().casefold(): name for name in names}
    if wanted.strip().casefold() not in by_word:
        raise ScriptError(
            f"{source} has no sheet {phrasing.quoted(wanted)}.",
            f"It has {phrasing.listing(map(phrasing.quoted, names), 20)}.",
        )
    return by_word[wanted.strip().casefold()]


def _sheet_xml(path: Path, name: str, source: str) -> bytes:
    """An .xlsx sheet as stored, for what calamine does not show: its extent and formulas."""
    if not zipfile.is_zipfile(path):
        return b""
    with zipfile.ZipFile(path) as archive:
        require_room(source, text=4 * sum(part.file_size for part in archive.filelist))
        if "xl/workbook.xml" not in archive.namelist():
            return b""
        book, links = (
            ElementTree.fromstring(archive.read(f"xl/{part}"))
            for part in ("workbook.xml", "_rels/workbook.xml.rels")
        )
        sheet = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == name)
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
        return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")


def _cells(book: Any, path: Path, name: str, xml: bytes) -> tuple[list[list[Any]], list[Any]]:
    """The sheet's rows, and its merged ranges."""
    corners = re.findall(
        rb'(?:<c r="|<dimension ref="\w+:)([A-Z]+)(\d+)"', xml[:50_000] + xml[-50_000:]
    )
    width = max((26 ** (len(letters) - 1) * (letters[0] - 64) for letters, _ in corners), default=0)
    if width * max((int(row) for _, row in corners), default=0) < len(xml) + _MOST_EMPTY_CELLS:
        knows_merges = path.suffix.lower() != ".ods"
        sheet = book.get_sheet_by_name(name, load_merged_cells=knows_merges)
        return sheet.to_python(
            skip_empty_area=False
        ), sheet.merged_cell_ranges if knows_merges else []
    import openpyxl  # calamine would set aside room for every empty cell out to a stray one

    with path.open("rb") as file:
        sheet = openpyxl.load_workbook(file, data_only=True)[name]
    values = {at: cell.value for at, cell in sheet._cells.items() if cell.value is not None}
    used = sorted(
        {column - step for _, column in values for step in (0, 1)}
    )  # and one empty before
    places = {column: place for place, column in enumerate(used)}
    rows: list[list[Any]] = [[]] * max((row for row, _ in values), default=0)
    for (row, column), value in values.items():
        rows[row - 1] = rows[row - 1] or [""] * len(used)
        rows[row - 1][places[column]] = value
    merges = [m for m in sheet.merged_cells.ranges if m.min_col in places]
    return rows, [((m.min_row - 1, places[m.min_col]), (m.max_row - 1, 0)) for m in merges]
