"""Reads delimited text. The first lines show its layout, and which columns hold plain numbers."""

from __future__ import annotations

import io
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.io import separators
from modeldsl.io.arrow_csv import Irregular, Rectangle, Rows, has_padded_number
from modeldsl.io.column_types import plain_mark
from modeldsl.io.decoding import decoded
from modeldsl.io.grid import Grid, Options, Page, require_room
from modeldsl.io.layout import SEARCHED_ROWS, table_start
from modeldsl.io.roles import WORD, filled, has_figures, shape

_PIECE_BYTES = 1 << 20
_LONGEST_LINE = 10**8
_SAMPLE_CELLS = 1 << 16


def read_delimited(path: Path, source: str, options: Options, notes: Notes) -> Grid:
    encodings: set[str] = set()
    head = _first_lines(_pieces(path, source, options, encodings, _SAMPLE_CELLS), source)
    if re.match(rb"\s*<(!doctype|html|\?xml)", head, re.IGNORECASE):
        hint = 'Use the "raw" or "download" link to the data.'
        raise ScriptError(f"{source} is a web page, not a table.", hint)
    if options.skip and not head.strip():
        raise ScriptError(f"`skip {options.skip}` leaves nothing of {source}.", "Skip fewer lines.")
    declared = re.match(rb'"?sep=(.)"?(?=[\r\n])', head)  # Excel writes this
    head = head[declared.end() if declared else 0 :]
    separator = options.separator or (declared[1].decode() if declared else None)
    separator = separator or separators.likeliest(head.decode())
    mark = separators.delimiter(separator)
    sample = Rows(separators.plain(head, separator), mark, options.skip or 0)
    rows = sample.lists()
    if not options.no_header and _lacks_a_corner(rows, separator, head, notes):
        rows[0] = ["", *rows[0]]
    if separator == " ":  # the mark of a comment is no cell
        rows = [[" ".join(row[:2]), *row[2:]] if row[0] == "#" else row for row in rows]
    page, told = Page(sample.lines, sample.places), replace(options, separator=separator[0])
    names, start, kinds = table_start(rows, page, source, told, notes)
    body = rows[start:]
    if not body:
        _check_quotes(sample, len(names), mark, source)
        return Grid(names, [])
    if not any(filled(row[len(names) :]) for row in body):  # as when a separator ends each row
        names = names + [""] * (len(body[0]) - len(names))
    skipped = int(sample.lines[start]) - 1

    def pieces() -> Iterator[bytes]:
        size = max(_PIECE_BYTES, 256 * len(head) // len(rows))  # enough rows, however wide
        for piece in _pieces(path, source, replace(options, skip=skipped), encodings, size):
            yield separators.plain(piece, separator)

    likely_rows = int(1.2 * path.stat().st_size * len(rows) / len(head)) + 1
    require_room(source, likely_rows, len(names))
    try:
        rectangle, decimal = _rectangle(body, len(names), mark, options)
        cells = rectangle.columns(pieces(), likely_rows, source)
        at = skipped + 1 + np.arange(len(cells[0]))
        grid = Grid(names, cells, decimal=decimal, page=Page(at, at))
    except (Irregular, pa.ArrowInvalid):
        require_room(source, 3 * likely_rows, len(names), 5 * path.stat().st_size)
        whole = Rows(b"".join(pieces()), mark, skipped)
        _check_quotes(whole, len(names), mark, source)
        cells = [whole.column(place) for place in range(len(names))]
        is_ragged = whole.lengths != len(names)
        ragged = dict(zip(whole.lines[is_ragged].tolist(), whole.lists(is_ragged)))
        grid = Grid(names, cells, page=Page(whole.lines, whole.places, ragged))
    assumed = [f"{name} text" for name in sorted(encodings - {"utf-8"}) if not options.encoding]
    if separator != "," and not options.separator and len(names) > 1:
        assumed.append(f"cells separated by {separators.NAMES.get(separator, separator)}")
    return replace(
        grid,
        separator=separator[0],
        page=replace(grid.page, kinds=kinds),
        assumed=assumed,
    )


def _pieces(
    path: Path, source: str, options: Options, encodings: set[str], size: int
) -> Iterator[bytes]:
    """The lines between `skip` and `through`, as UTF-8, about `size` bytes at a time."""
    skip, line = options.skip or 0, 0
    with path.open("rb") as opened:
        file = opened
        if is_whole := bool(options.encoding) or b"\0" in file.peek():  # it cannot be cut as bytes
            require_room(source, text=4 * path.stat().st_size)
            text, name = decoded(file.read(), source, options.encoding)
            file = io.BufferedReader(io.BytesIO(text.encode()))
            encodings.add(name)
        while line < (options.through or np.inf):
            if not (piece := file.read(min(size, _SAMPLE_CELLS) if line < skip else size)):
                break
            piece += (rest := file.readline(_LONGEST_LINE))
            if len(rest) == _LONGEST_LINE and b"\r" not in rest:
                hint = "It is probably not a table. Check how it was saved."
                raise ScriptError(f"A line of {source} runs on for over 100 MB.", hint)
            piece += file.readline() if len(rest) == _LONGEST_LINE else b""  # an old Mac's lines
            if not file.peek():  # DOS ended files with ^Z
                piece = piece.rstrip(b"\r\n\x1a") + b"\n"
            if not is_whole and (not piece.isascii() or b"\0" in piece):
                text, name = decoded(piece, source)
                piece = text.encode()
                encodings.add(name)
            if line < skip or options.through:
                lines = piece.splitlines(keepends=True)
                last = options.through and options.through - line
                piece, line = b"".join(lines[max(skip - line, 0) : last]), line + len(lines)
            if piece:
                yield piece


def _first_lines(pieces: Iterator[bytes], source: str) -> bytes:
    """Enough lines to show the layout, not counting blank ones and comments."""
    rows, cells, head = 0, 0, []
    lines = (line for piece in pieces for line in piece.splitlines(keepends=True))
    for line in itertools.islice(lines, 50 * SEARCHED_ROWS):
        width = max(map(line.count, b",;|\t "))
        require_room(source, 1, width)
        head.append(line)
        rows, cells = rows + (line[0] not in b"#\r\n"), cells + width
        if rows >= SEARCHED_ROWS or (rows >= 12 and cells > _SAMPLE_CELLS):
            break
    return b"".join(head)


def _lacks_a_corner(rows: Sequence[list[str]], separator: str, head: bytes, notes: Notes) -> bool:
    """R's `write.table` writes row names, and no header cell above them."""
    if {len(row) - len(rows[0]) for row in rows[1:]} != {1} or not any(row[-1] for row in rows[1:]):
        return False
    firsts, kinds = [row[0] for row in rows[1:]], [shape(row) for row in rows[1:3]]
    is_titled = set(kinds[0]) == {WORD} and (len(rows[0]) == 1 or has_figures(kinds[-1]))
    if is_titled or len(set(firsts)) < len(firsts):
        return False
    is_quoted = head[:1] == b'"' and f'\n"{firsts[0]}"{separator}'.encode() in head
    if is_quoted or (len(firsts) > 3 and firsts == [str(n + 1) for n in range(len(firsts))]):
        return True
    # A comma in every name or number would give each row one more cell, too.
    if separator == "," and re.fullmatch(r"[^,]*, .*|\d+,\d[^.]*", ",".join(rows[1])):
        return False
    if are_numbered := all(map(str.isdecimal, firsts)):
        notes.warn(
            f"The header is one cell short. As in R, the first column is taken for row names, so "
            f"`{rows[0][0]}` starts with {rows[1][1]}. If that is wrong, mend the header, or add "
            "`skip 1 header none`."
        )
    return are_numbered or not has_figures(shape(firsts))


def _rectangle(
    rows: Sequence[list[str]], width: int, separator: str, options: Options
) -> tuple[Rectangle, str | None]:
    """The parser for more rows like these, and the decimal mark, if they show it."""
    if {len(row) for row in rows} != {width}:
        raise Irregular
    seen = {"", "NA", *itertools.chain(*rows)}
    gaps = seen.intersection(options.number_gaps)  # each further mark slows the parser
    marks = [plain_mark([c for c in cells if c not in gaps], options) for cells in zip(*rows)]
    decimal = next((mark for mark in ".," if mark in marks), None)
    # Once a point is known to mark decimals, it is no surprise among whole numbers.
    types = {"": pa.float64() if decimal == "." else pa.int64(), decimal or ".": pa.float64()}
    if has_padded_number(separator.join(seen).encode(), separator):
        del types[""]
    numeric = {place: types[mark] for place, mark in enumerate(marks) if mark in types}
    has_wholes = "" in types and "" in marks
    return Rectangle(separator, width, numeric, has_wholes, decimal or ".", tuple(gaps)), decimal


def _check_quotes(rows: Rows, width: int, separator: str, source: str) -> None:
    """One stray quote makes a cell of the rest of the file, and two of the rows between them."""
    if not rows.is_closed:
        raise ScriptError(
            f"A quote opened on line {rows.lines[-1]} of {source} is never closed.",
            'Close it, or double it ("") if it is part of the text.',
        )
    is_long = rows.spans > 1
    for row, line, span in zip(rows.lists(is_long), rows.lines[is_long], rows.spans[is_long]):
        kinds = [shape(part.split(separator)) for part in separator.join(row).splitlines()]
        if sum(len(k) == width > 1 and has_figures(k) for k in kinds) > 1:  # words could be prose
            raise ScriptError(
                f"A quote on line {line} of {source} is closed only on line {line + span - 1}, "
                "which would make one cell of those rows.",
                'Remove it. If it is part of the text, double it ("") and quote the whole cell.',
            )
