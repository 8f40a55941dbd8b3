"""Reads delimited text.

The first rows show the layout. Arrow then parses the file on all cores, straight into numbers
where those rows held decimals. Arrow takes only UTF-8 with rows of one length; any other file is
parsed by Python's csv module, which can also name the line at fault.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from modeldsl import phrasing
from modeldsl.columns import Column
from modeldsl.data.files import separators
from modeldsl.data.files.decoding import decoded
from modeldsl.data.files.grid import Grid, Options, text_cells
from modeldsl.data.files.header import filled, is_number_like
from modeldsl.data.files.layout import Layout
from modeldsl.errors import ScriptError
from modeldsl.results import Notes

_HEAD_BYTES = 1 << 20
_END = "\x00end"
_DECIMAL = {
    mark: re.compile(rf"-?(?![1-9]\d{{0,2}}[{mark}]\d{{3}}$)\d*[{mark}]\d+(?:[eE][-+]?\d+)?")
    for mark in ".,"
}


class _Irregular(Exception):
    """Arrow would misread this file."""


def read_delimited(path: Path, source: str, options: Options, notes: Notes) -> Grid:
    try:
        return _read_regular(path, source, options, notes)
    except (_Irregular, UnicodeDecodeError, pa.ArrowInvalid, csv.Error):
        with _opened(path) as stream:
            text, encoding = decoded(stream.read(), source, options.encoding)
    try:
        grid = _read_irregular(text, source, options, notes)
    except csv.Error:
        raise ScriptError(
            f"A cell of {source} runs on for pages, so a quote is probably never closed.",
            'Look for a cell that starts with " and does not end with one.',
        ) from None
    return replace(grid, assumed=[f"{encoding} text"] * (encoding != "UTF-8") + grid.assumed)


def _opened(path: Path) -> Any:
    with path.open("rb") as file:
        is_gzip = file.read(2) == b"\x1f\x8b"
    return pa.input_stream(str(path), compression="gzip" if is_gzip else None)


def _prepared(text: str, source: str, options: Options) -> tuple[str, str]:
    """The text with skipped lines blanked, so that the rest keep their numbers, and its separator."""
    if re.match(r"\s*<(!doctype|html|\?xml)", text, re.IGNORECASE):
        raise ScriptError(
            f"{source} is a web page, not a table.", 'Use the "raw" or "download" link to the data.'
        )
    declared = re.match(r'"?sep=(.)"?[\r\n]', text)  # Excel writes this
    if skip := max(options.skip or 0, bool(declared)):
        lines = re.split(r"\r\n|\r|\n", text, maxsplit=min(skip, len(text)))
        text = "\n" * (len(lines) - 1) + (lines[-1] if len(lines) > skip else "")
    stated = options.separator or (declared and declared[1])
    return text, stated or separators.likeliest(text[:_HEAD_BYTES])


def _assumed(separator: str, layout: Layout, options: Options) -> list[str]:
    if separator == "," or options.separator:
        return layout.assumed
    return [f"cells separated by {separators.NAMES.get(separator, separator)}", *layout.assumed]


def _read_regular(path: Path, source: str, options: Options, notes: Notes) -> Grid:
    with _opened(path) as stream:
        head = stream.read(_HEAD_BYTES)
    if len(head) == _HEAD_BYTES:
        head = head.rpartition(b"\n")[0]
    if options.encoding or b"\0" in head or not head:
        raise _Irregular
    text, separator = _prepared(head.decode("utf-8-sig"), source, options)
    first = separators.first_rows(text, separator)
    if len(first) < 2 or f'{separator} "' in text or not separator.isascii():
        raise _Irregular
    layout = Layout.of([row for *_, row in first], source, options.skip is not None)
    body = [row for *_, row in first[layout.start :]]
    if not body or {len(row) for row in body} != {len(layout.names)} or separator == " ":
        raise _Irregular

    def parse(numeric: Sequence[int], decimal: str) -> list[Any]:
        names = [str(place) for place in range(len(layout.names))]
        types = dict.fromkeys(names, pa.string()) | {str(place): pa.float64() for place in numeric}
        with _opened(path) as stream:
            return pyarrow.csv.read_csv(
                stream,
                pyarrow.csv.ReadOptions(column_names=names, skip_rows=first[layout.start][0] - 1),
                pyarrow.csv.ParseOptions(delimiter=separator),
                pyarrow.csv.ConvertOptions(
                    column_types=types, null_values=options.number_gaps, decimal_point=decimal
                ),
            ).columns

    decimal, numeric = _decimal_columns(body, options)
    try:
        cells = _as_cells(parse(numeric, decimal))
    except (pa.ArrowInvalid, _Irregular):  # further down, a word or a blank row among the decimals
        numeric, cells = [], _as_cells(_without_blank_rows(parse([], decimal)))
    layout.report(source, notes)
    assumed = _assumed(separator, layout, options)
    return Grid(layout.names, cells, separator, decimal if numeric else None, assumed=assumed)


def _decimal_columns(rows: Sequence[Sequence[str]], options: Options) -> tuple[str, list[int]]:
    """The decimal mark, and the columns that leave no doubt of it."""
    columns = list(zip(*rows))
    for mark in options.decimal or ".,":
        pattern = _DECIMAL[mark]
        if found := [i for i, cells in enumerate(columns) if any(map(pattern.fullmatch, cells))]:
            return mark, found
    return ".", []


def _blank_rows(columns: Sequence[Any]) -> Any:
    blank = None
    for cells in columns:
        is_text = pa.types.is_string(cells.type)
        empty = pc.equal(pc.ascii_trim_whitespace(cells), "") if is_text else cells.is_null()
        blank = empty if blank is None else pc.and_(blank, empty)
        if not pc.any(blank).as_py():
            return None
    return blank


def _without_blank_rows(columns: list[Any]) -> list[Any]:
    blank = _blank_rows(columns)
    return columns if blank is None else [cells.filter(pc.invert(blank)) for cells in columns]


def _as_cells(columns: list[Any]) -> list[Any]:
    if _blank_rows(columns) is not None:
        raise _Irregular
    for place, cells in enumerate(columns):
        if not pa.types.is_string(cells.type):
            columns[place] = Column(
                np.concatenate([chunk.to_numpy(False) for chunk in cells.chunks])
            )
        elif any(_has_line_break(chunk) for chunk in cells.chunks):  # perhaps an unclosed quote
            raise _Irregular
    return columns


def _has_line_break(chunk: Any) -> bool:
    text = np.frombuffer(chunk.buffers()[2] or b"", np.uint8)
    return bool(((text == 10) | (text == 13)).any())


def _read_irregular(text: str, source: str, options: Options, notes: Notes) -> Grid:
    text, separator = _prepared(text, source, options)
    *found, (last_line, _, last) = separators.records(f"{text}\n{_END}", separator)
    if last != [_END]:
        raise ScriptError(
            f"A quote opened on line {last_line} of {source} is never closed.",
            'Close it, or double it ("") if it is part of the text.',
        )
    layout = Layout.of([row for *_, row in found], source, options.skip is not None)
    layout.report(source, notes)
    names, body = layout.names, found[layout.start :]
    if body and _lacks_a_corner(names, [row for *_, row in body], separator, text):
        names = ["", *names]
    width = len(names)
    short = []
    for line, _, row in body:
        if filled(row[width:]) or (separator == " " and len(row) < width and filled(row) > 1):
            raise ScriptError(
                f"Line {line} of {source} has {phrasing.count(len(row), 'cell')}, but the header "
                f"has {width}.",
                f"Put quotes around any cell that holds {separators.NAMES.get(separator, separator)}"
                ". If the layout was misread, say how it is with `separator` or `skip`.",
            )
        if len(row) < width:
            short += [line] * (len(row) > 1 and filled(names[len(row) :]) > 0)
            row += [""] * (width - len(row))
    if short:
        notes.warn(
            f"In {source}, {'lines' if short[1:] else 'line'} {phrasing.listing(short, 5)} "
            "ended early. The last cells are taken to be missing."
        )
    cells = [text_cells([row[place] for *_, row in body]) for place in range(width)]
    return Grid(names, cells, separator, assumed=_assumed(separator, layout, options))


def _lacks_a_corner(
    names: Sequence[str], rows: Sequence[Sequence[str]], separator: str, text: str
) -> bool:
    """R's `write.table` writes row names, and no header cell above them."""
    if any(len(row) != len(names) + 1 for row in rows) or not any(filled(row[-1:]) for row in rows):
        return False
    firsts = [row[0] for row in rows]
    is_quoted = f'\n"{firsts[0]}"{separator}' in text
    are_names = not any(map(is_number_like, firsts))
    are_counted = firsts == [str(place + 1) for place in range(len(rows))]
    could_be = is_quoted or (separator in "\t " and (are_names or are_counted))
    return could_be and len(set(firsts)) == len(firsts)
