"""Reads delimited text, a piece at a time, so that memory holds the columns and little else.

The first lines show the layout, and which columns can be parsed straight into numbers. If a later
cell proves that wrong, the file is parsed again as text.
"""

from __future__ import annotations

import contextlib
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from modeldsl.core.columns import Column, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.core.memory import require_memory
from modeldsl.core.numerals import fraction
from modeldsl.core.results import Notes
from modeldsl.io import separators
from modeldsl.io.arrow_csv import Misparsed, Parser, Rows, has_padded_number
from modeldsl.io.decoding import decoded
from modeldsl.io.grid import EXACT_WHOLES, TOO_LARGE, Grid, Options, require_room
from modeldsl.io.layout import SEARCHED_ROWS, Layout
from modeldsl.io.shapes import NUMBER, WORD, Row, filled, shape

_PIECE_BYTES = 1 << 22
_LONGEST_LINE = 10**8
_SAMPLE_CELLS = 1 << 16
_WHOLE = r"-?(0|[1-9][0-9]{0,14})"


def read_delimited(path: Path, source: str, options: Options, notes: Notes) -> Grid:
    encodings: set[str] = set()
    first = next(_pieces(path, source, options, encodings), b"")
    if re.match(rb"\s*<(!doctype|html|\?xml)", first[:1000], re.IGNORECASE):
        raise ScriptError(
            f"{source} is a web page, not a table.", 'Use the "raw" or "download" link to the data.'
        )
    if options.skip and not first.strip():
        raise ScriptError(f"`skip {options.skip}` leaves nothing of {source}.", "Skip fewer lines.")
    declared = re.match(rb'"?sep=(.)"?(?=[\r\n])', first)  # Excel writes this
    head = _first_lines(first[declared.end() if declared else 0 :], source)
    separator = options.separator or (declared[1].decode() if declared else None)
    separator = separator or separators.likeliest(head.decode())
    sample = Parser(separators.delimiter(separator), 1).rows(separators.plain(head, separator))
    lines = sample.lines(options.skip or 0)[~sample.is_blank].tolist()
    cells = sample.table.column(0).to_pylist()
    rows = [sample.ragged.get(i, [cells[i]]) for i in np.flatnonzero(~sample.is_blank).tolist()]
    if _lacks_a_corner(rows, separator, head) and not options.no_header:
        rows[0] = ["", *rows[0]]
    layout = Layout.of(rows, lines, source, replace(options, separator=separator[0]), notes)
    body, names = rows[layout.start :], layout.names
    if not body:
        return Grid(names, [])
    if not any(filled(row[len(names) :]) for row in body):  # as when a separator ends each row
        names = names + [""] * (len(body[0]) - len(names))

    likely_rows = int(1.2 * path.stat().st_size * len(sample.spans) / len(head)) + 1
    require_room(likely_rows, len(names), source)
    as_text = Parser(separators.delimiter(separator), len(names))
    typed = _typed(as_text, body, options)
    skipped = lines[layout.start] - 1

    def parsed(parser: Parser, is_whole: bool = False) -> Grid:
        pieces: Iterable[bytes] = _pieces(path, source, replace(options, skip=skipped), encodings)
        pieces = (
            separators.plain(p, separator) for p in ([b"".join(pieces)] if is_whole else pieces)
        )
        return _gathered(parser, pieces, skipped, likely_rows, source)

    for parser in [typed, as_text] if typed.numeric else [as_text]:
        with contextlib.suppress(pa.ArrowInvalid, Misparsed):
            grid = parsed(parser)
            break
    else:  # a piece ended inside quotes
        try:
            grid = parsed(as_text, is_whole=True)
        except Misparsed as open_quote:
            raise ScriptError(
                f"A quote opened on line {open_quote} of {source} is never closed.",
                'Close it, or double it ("") if it is part of the text.',
            ) from None
    assumed = [f"{name} text" for name in sorted(encodings - {"utf-8"}) if not options.encoding]
    if separator != "," and not options.separator and len(names) > 1:
        assumed.append(f"cells separated by {separators.NAMES.get(separator, separator)}")
    return replace(grid, names=names, separator=separator[0], usual=layout.usual, assumed=assumed)


def _pieces(path: Path, source: str, options: Options, encodings: set[str]) -> Iterator[bytes]:
    """The lines between `skip` and `through`, as UTF-8, some megabytes at a time."""
    skip, line = options.skip or 0, 0
    with path.open("rb") as opened:
        file: IO[bytes] = opened
        start = file.read(_PIECE_BYTES)
        size = _PIECE_BYTES * max(1, 256 // (start.count(b"\n") + 1))  # enough rows, however wide
        size = min(size, path.stat().st_size)
        if is_whole := bool(options.encoding) or b"\0" in start:  # its lines cannot be cut as bytes
            require_memory(4 * path.stat().st_size, f"Reading {source}", TOO_LARGE)
            text, name = decoded(start + file.read(), source, options.encoding)
            file = io.BytesIO(text.encode())
            encodings.add(name)
        file.seek(0)
        while line < (options.through or np.inf) and (piece := file.read(size)):
            piece += (rest := file.readline(_LONGEST_LINE))
            if len(rest) == _LONGEST_LINE and b"\r" not in rest:
                hint = "It is probably not a table. Check how it was saved."
                raise ScriptError(f"A line of {source} runs on for over 100 MB.", hint)
            piece += file.readline() if len(rest) == _LONGEST_LINE else b""  # an old Mac's lines
            if not is_whole and (not piece.isascii() or b"\0" in piece):
                text, name = decoded(piece, source)
                piece = text.encode()
                encodings.add(name)
            if line < skip or options.through:
                lines = piece.splitlines(keepends=True)
                last = options.through and options.through - line
                piece = b"".join(lines[max(skip - line, 0) : last])
                line += len(lines)
            if piece:
                yield piece.rstrip(b"\x1a")  # DOS ended files so


def _first_lines(text: bytes, source: str) -> bytes:
    """Enough lines to show the layout, not counting blank ones and comments."""
    rows, cells, end = 0, 0, 0
    for line in itertools.islice(re.finditer(rb"[^\r\n]+[\r\n]?", text), 20 * SEARCHED_ROWS):
        width = max(line[0].count(mark) for mark in (b",", b";", b"|", b"\t", b" "))
        require_room(1, width, source)
        rows, cells, end = rows + (line[0][:1] != b"#"), cells + width, line.end()
        if rows >= SEARCHED_ROWS or (rows >= 12 and cells > _SAMPLE_CELLS):
            break
    return text[:end]


def _lacks_a_corner(rows: Sequence[Row], separator: str, head: bytes) -> bool:
    """R's `write.table` writes row names, and no header cell above them."""
    if {len(row) - len(rows[0]) for row in rows[1:]} != {1} or not any(row[-1] for row in rows[1:]):
        return False
    firsts, kinds = [row[0] for row in rows[1:]], [shape(row) for row in rows[1:3]]
    is_quoted = head[:1] == b'"' and f'\n"{firsts[0]}"{separator}'.encode() in head
    is_titled = set(kinds[0]) == {WORD} and (len(rows[0]) == 1 or NUMBER in kinds[-1])
    is_counted = len(firsts) > 3 and firsts == [str(n + 1) for n in range(len(firsts))]
    # A comma in every name or number would give each row one more cell, too.
    is_split = separator == "," and re.fullmatch(r"[^,]*, .*|\d+,\d[^.]*", ",".join(rows[1]))
    are_names = NUMBER not in shape(firsts) or all(map(str.isdecimal, firsts))
    could_be = is_quoted or is_counted or (are_names and not is_split)
    return could_be and len(set(firsts)) == len(firsts) and not is_titled


def _typed(parser: Parser, rows: Sequence[Row], options: Options) -> Parser:
    """The parser, told which columns hold plain numbers in these rows."""
    if {len(row) for row in rows} != {parser.width}:
        return parser
    seen = {cell for row in rows for cell in row}
    gaps = {gap for gap in options.number_gaps if gap in seen or gap in ("", "NA")}  # each is slow
    columns = [[cell for cell in cells if cell not in gaps] for cells in zip(*rows)]
    for mark in options.decimal or ".,":
        is_fraction = re.compile(fraction(mark)).fullmatch
        if numeric := {i: pa.float64() for i, c in enumerate(columns) if any(map(is_fraction, c))}:
            break
    mark, is_whole = mark if numeric else ".", re.compile(_WHOLE).fullmatch
    whole = [i for i, cells in enumerate(columns) if cells and all(map(is_whole, cells))]
    whole *= not has_padded_number(parser.separator.join(seen).encode(), parser.separator)
    # Once a point is known to mark decimals, it is no surprise among whole numbers.
    numeric |= dict.fromkeys(whole, pa.float64() if numeric and mark == "." else pa.int64())
    return replace(parser, numeric=numeric, whole=whole, decimal=mark, gaps=tuple(gaps))


def _gathered(parser: Parser, pieces: Iterable[bytes], line: int, room: int, source: str) -> Grid:
    """The rows that are not blank. `line` is the one before them, and `room` their likely count."""
    numbers = {place: np.empty(room) for place in parser.numeric}
    texts: dict[int, list[Any]] = {p: [] for p in range(parser.width) if p not in numbers}
    length, numbering, ragged = 0, [], dict[int, list[str]]()
    for rows in parser.each(pieces):
        lines, line = rows.lines(line), line + rows.spans.sum()
        if not rows.is_closed or (numbers and (rows.spans > 1).any()):
            raise Misparsed(lines[-1])
        _check_quotes(rows, lines, parser.separator, source)
        table = rows.table.filter(pa.array(~rows.is_blank)) if rows.is_blank.any() else rows.table
        ragged |= {int(lines[i]): row for i, row in rows.ragged.items() if not rows.is_blank[i]}
        numbering.append(lines[~rows.is_blank])
        start, length = length, length + len(table)
        require_room(length - room, parser.width, source)
        for place, cells in enumerate(table.columns):
            if place in texts:
                texts[place] += cells.chunks
                continue
            if length > len(numbers[place]):
                numbers[place] = np.concatenate([numbers[place], np.empty(length)])
            numbers[place][start:length] = values = cells.to_numpy()
            if np.count_nonzero(np.isnan(values)) > cells.null_count:
                raise Misparsed  # Arrow takes `nan` for a number, whatever `missing` says
    if any((np.abs(numbers[place][:length]) >= EXACT_WHOLES).any() for place in parser.whole):
        raise Misparsed
    columns = [
        Column(numbers[p][:length]) if p in numbers else pa.chunked_array(texts[p], pa.string())
        for p in range(parser.width)
    ]
    decimal = parser.decimal if len(parser.numeric) > len(parser.whole) else None
    return Grid([], columns, decimal=decimal, lines=np.concatenate(numbering), ragged=ragged)


def _check_quotes(rows: Rows, lines: Positions, separator: str, source: str) -> None:
    """Two stray quotes make one cell of the rows between them."""
    places = np.flatnonzero(rows.spans > 1)
    for place, row in zip(places, rows.table.take(places).to_pylist() if len(places) else ()):
        parts = separator.join(rows.ragged.get(int(place)) or row.values()).splitlines()
        kinds = [shape(part.split(separator)) for part in parts]
        if sum(len(k) == len(row) > 1 and NUMBER in k for k in kinds) > 1:  # words could be prose
            raise ScriptError(
                f"A quote on line {lines[place]} of {source} is closed only on line "
                f"{lines[place] + rows.spans[place] - 1}, which would make one cell of those rows.",
                'Remove it. If it is part of the text, double it ("") and quote the whole cell.',
            )
