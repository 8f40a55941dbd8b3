"""Reads delimited text.

The first rows show the layout. Arrow then parses the file on all cores, straight into numbers
where those rows held them. Arrow takes only UTF-8 with rows of one length; any other file is
parsed by Python's csv module, which can also name the line at fault.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.io import separators
from modeldsl.io.arrow_csv import Irregular, Rectangle, has_padded_number
from modeldsl.io.decoding import decoded, opened
from modeldsl.io.grid import Grid, Options, text_cells
from modeldsl.io.header import SEARCHED_ROWS, filled, is_number_like
from modeldsl.io.layout import Layout
from modeldsl.io.separators import Record

_HEAD_BYTES = 1 << 20
_END = "\x00end"
_WHOLE = re.compile(r"-?[0-9]{1,15}|NA|")
_DECIMAL = {
    mark: re.compile(rf"-?(?![1-9]\d{{0,2}}[{mark}]\d{{3}}$)\d*[{mark}]\d+(?:[eE][-+]?\d+)?")
    for mark in ".,"
}


def read_delimited(path: Path, source: str, options: Options, notes: Notes) -> Grid:
    try:
        return _read_regular(path, source, options, notes)
    except (Irregular, UnicodeDecodeError, pa.ArrowInvalid, csv.Error):
        with opened(path) as stream:
            text, encoding = decoded(stream.read(), source, options.encoding)
    try:
        grid = _read_irregular(text, source, options, notes)
    except csv.Error:
        raise ScriptError(
            f"A cell of {source} runs on for pages, so a quote is probably never closed.",
            'Look for a cell that starts with " and does not end with one.',
        ) from None
    return replace(
        grid,
        assumed=([f"{encoding} text"] if encoding not in ("utf-8", options.encoding) else [])
        + grid.assumed,
    )


def _prepared(text: str, source: str, options: Options) -> tuple[str, str]:
    """The text and its separator. Skipped lines are blanked, so the rest keep their numbers."""
    if re.match(r"\s*<(!doctype|html|\?xml)", text, re.IGNORECASE):
        raise ScriptError(
            f"{source} is a web page, not a table.", 'Use the "raw" or "download" link to the data.'
        )
    declared = re.match(r'"?sep=(.)"?[\r\n]', text)  # Excel writes this
    if skip := max(options.skip or 0, bool(declared)):
        lines = re.split(r"\r\n|\r|\n", text, maxsplit=min(skip, len(text)))
        text = "\n" * (len(lines) - 1) + (lines[-1] if len(lines) > skip else "")
        if not text.strip():
            raise ScriptError(f"`skip {skip}` leaves nothing of {source}.", "Skip fewer lines.")
    stated = options.separator or (declared and declared[1])
    return text, stated or separators.likeliest(text[:_HEAD_BYTES])


def _assumed(separator: str, layout: Layout, options: Options) -> list[str]:
    if separator == "," or options.separator or len(layout.names) == 1:
        return layout.assumed
    return [f"cells separated by {separators.NAMES.get(separator, separator)}", *layout.assumed]


def _read_regular(path: Path, source: str, options: Options, notes: Notes) -> Grid:
    with opened(path) as stream:
        head = stream.read(_HEAD_BYTES)
    if len(head) == _HEAD_BYTES:
        head = head.rpartition(b"\n")[0]
    if options.encoding or b"\0" in head or not head:
        raise Irregular
    text, separator = _prepared(head.decode("utf-8-sig"), source, options)
    first = separators.first_rows(text, separator)
    needs_care = any(quirk in text for quirk in (f'{separator} "', '\\"', "\x1a"))
    if len(first) < 2 or needs_care or not separator.isascii():
        raise Irregular
    layout = Layout.of([row for *_, row in first], source, options.skip is not None)
    body = [row for *_, row in first[layout.start :]]
    if not body or {len(row) for row in body} != {len(layout.names)} or separator == " ":
        raise Irregular

    likely_rows = 1.2 * path.stat().st_size * (head.count(b"\n") + 1) / len(head)
    rectangle = Rectangle(
        separator, len(layout.names), first[layout.start][0] - 1, int(likely_rows)
    )
    decimal, fractional = _decimal_columns(body, options)
    whole = [] if has_padded_number(head, separator) else _whole_columns(body)
    numeric: dict[int, type] = dict.fromkeys(whole, np.int64)
    numeric |= dict.fromkeys(fractional, np.float64)
    seen = {"", "NA", *(cell for row in body for cell in row)}  # each further mark slows parsing
    gaps = [gap for gap in options.number_gaps if gap in seen]
    try:
        with opened(path) as file:
            cells = rectangle.parse(file, numeric, decimal, gaps)
    except (pa.ArrowInvalid, Irregular):  # further down, the numbers are not all plain
        with opened(path) as file:
            cells, fractional = rectangle.parse(file, {}, decimal, ()), []
    layout.report(source, notes)
    assumed = _assumed(separator, layout, options)
    return Grid(layout.names, cells, separator, decimal if fractional else None, assumed=assumed)


def _decimal_columns(rows: Sequence[Sequence[str]], options: Options) -> tuple[str, list[int]]:
    """The decimal mark, and the columns that leave no doubt of it."""
    columns = list(zip(*rows))
    for mark in options.decimal or ".,":
        pattern = _DECIMAL[mark]
        if found := [i for i, cells in enumerate(columns) if any(map(pattern.fullmatch, cells))]:
            return mark, found
    return ".", []


def _whole_columns(rows: Sequence[Sequence[str]]) -> list[int]:
    columns = enumerate(zip(*rows))
    return [i for i, cells in columns if any(cells) and all(map(_WHOLE.fullmatch, cells))]


def _read_irregular(text: str, source: str, options: Options, notes: Notes) -> Grid:
    text, separator = _prepared(text.rstrip("\x1a"), source, options)  # DOS ended files so
    if separator in "\t ":  # R's write.table writes a quote inside quotes as \"
        text = re.sub(r'\\"(?=[^\t\r\n]*")', '""', text)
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
    _check_quotes(body, text, separator, source)
    short = []
    for line, _, row in body:
        if filled(row[width:]) or (separator == " " and len(row) < width and filled(row) > 1):
            raise ScriptError(
                f"Line {line} of {source} has {phrasing.count(len(row), 'cell')}, but the header "
                f"has {width}.",
                "Put quotes around any cell that holds "
                f"{separators.NAMES.get(separator, separator)}. If the layout was misread, say "
                "how it is with `separator` or `skip`.",
            )
        if len(row) < width:
            if len(row) > 1 and filled(names[len(row) :]) > 0:
                short.append(line)
            row += [""] * (width - len(row))
    if short:
        notes.warn(
            f"In {source}, {'lines' if short[1:] else 'line'} {phrasing.listing(short, 5)} "
            "ended early. The last cells are taken to be missing."
        )
    cells = [text_cells([row[place] for *_, row in body]) for place in range(width)]
    return Grid(names, cells, separator, assumed=_assumed(separator, layout, options))


def _check_quotes(body: Sequence[Record], text: str, separator: str, source: str) -> None:
    """Two stray quotes make one cell of the rows between them."""
    if not (long := [(first, last) for first, last, _ in body if last > first]):
        return
    lines = re.split(r"\r\n|\r|\n", text)

    def shape(cells: Sequence[str]) -> tuple[bool, ...]:
        return tuple(is_number_like(cell.strip(' "')) for cell in cells)

    usual = {shape(row) for first, last, row in body[:SEARCHED_ROWS] if first == last}
    for first, last in long:
        shapes = [shape(line.split(separator)) for line in lines[first - 1 : last]]
        rows = [each for each in shapes if each in (usual or shapes[:1])]
        if sum(len(each) > 1 and any(each) for each in rows) > 1:  # words alone could be prose
            raise ScriptError(
                f"A quote on line {first} of {source} is closed only on line {last}, which would "
                "make one cell of those rows.",
                'Remove it. If it is part of the text, double it ("") and quote the whole cell.',
            )


def _lacks_a_corner(
    names: Sequence[str], rows: Sequence[Sequence[str]], separator: str, text: str
) -> bool:
    """R's `write.table` writes row names, and no header cell above them."""
    if any(len(row) != len(names) + 1 for row in rows) or not any(filled(row[-1:]) for row in rows):
        return False
    firsts = [row[0] for row in rows]
    is_quoted = f'\n"{firsts[0]}"{separator}' in text and f'"{names[0]}"' in text
    are_names = not any(map(is_number_like, firsts)) or all(map(str.isdecimal, firsts))
    could_be = is_quoted or (separator in "\t " and are_names)
    return could_be and len(set(firsts)) == len(firsts)
