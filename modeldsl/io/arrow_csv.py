"""Splits UTF-8 text into cells with Arrow, which is the only parser of delimited text.

Most files are a rectangle, which is parsed on all cores, straight into numbers. Any other text is
parsed as one long column of cells, so that its rows may have any lengths.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from modeldsl.core.columns import Column
from modeldsl.io.grid import EXACT_WHOLES, Cells, require_room

_BLOCK_BYTES = 1 << 18  # what stays in the processor's cache
_LEAST_COLUMN_BYTES = 1 << 12  # each column of a block has a fixed cost, which wide files feel


class Irregular(Exception):
    """The text has a blank row, a cell of several lines, or a number that is not plain."""


class Rows:
    """The rows that are not blank. Each cell is put on a line, and a NUL line ends each row."""

    def __init__(self, text: bytes, separator: str, skipped: int) -> None:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") + b"\n"
        text = b"\n" + text.replace(b"\n", b"\n\0\n").replace(separator.encode(), b"\n")
        cells = csv.read_csv(
            pa.py_buffer(text),
            csv.ReadOptions(column_names=["cell"], block_size=min(len(text), 1 << 30)),
            csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            csv.ConvertOptions(column_types={"cell": pa.large_string()}, check_utf8=False),
        )["cell"].combine_chunks()
        is_end = np.array(pc.equal(cells, "\0"))
        self.is_closed, is_end[-1] = bool(is_end[-1]), True  # an open quote takes in the last NUL
        ends = np.flatnonzero(is_end)
        starts, spans = np.append(1, ends[:-1] + 1), np.ones(len(ends), int)
        if b'"' in text and _has_line_break(cells):  # inside quotes, the changes must be undone
            spans = np.add.reduceat(np.asarray(pc.count_substring(cells, "\0")), starts)
            for changed, written in (("\n\0\n", "\0"), ("\n", separator), ("\0", "\n")):
                cells = pc.replace_substring(cells, changed, written)
        is_filled = np.asarray(pc.not_equal(pc.ascii_trim(cells, " \t\n\0"), ""))
        kept = np.logical_or.reduceat(is_filled, starts)
        kept[-1] |= not self.is_closed
        self.cells, self.starts, self.lengths = cells, starts[kept], (ends - starts)[kept]
        self.places = np.flatnonzero(kept)
        self.lines, self.spans = (skipped + 1 + np.cumsum(spans) - spans)[kept], spans[kept]

    def lists(self, rows: Any = slice(None)) -> list[list[str]]:
        starts, lengths = self.starts[rows], np.maximum(self.lengths[rows], 1)
        return pa.LargeListViewArray.from_arrays(starts, lengths, self.cells).to_pylist()

    def column(self, place: int) -> Any:
        """A row that is too short gets the very first cell, which is empty."""
        return self.cells.take((self.starts + place) * (place < self.lengths)).cast(pa.string())


@dataclass(frozen=True)
class Rectangle:
    separator: str
    width: int
    numeric: Mapping[int, Any]  # Arrow's types, by place; the other columns stay text
    has_wholes: bool  # whether some may yet turn out to hold codes
    decimal: str
    gaps: tuple[str, ...]

    def columns(self, pieces: Iterable[bytes], likely_rows: int, source: str) -> list[Cells]:
        """A piece at a time, so that memory holds the finished columns and little else."""
        numbers, length, texts = np.empty((len(self.numeric), likely_rows)), 0, []
        for block, text in self._blocks(pieces):
            start, length = length, length + len(block)
            if length > numbers.shape[1]:
                require_room(source, 2 * length, self.width)
                numbers = np.hstack([numbers[:, :start], np.empty((len(numbers), length))])
            numbers[:, start:length] = block.T
            texts.append(text)
        typed = dict(zip(self.numeric, map(Column, numbers[:, :length])))
        others = iter(pa.Table.from_batches(texts).columns)
        return [typed[place] if place in typed else next(others) for place in range(self.width)]

    def _blocks(self, pieces: Iterable[bytes]) -> Iterator[tuple[Any, Any]]:
        """Parse the pieces side by side, and yield their blocks in order."""
        with ThreadPoolExecutor(cores := pa.cpu_count()) as pool:
            running: deque[Future[Any]] = deque()
            for piece in pieces:
                running.append(pool.submit(self._parsed, piece))
                if len(running) > cores + 1:
                    yield from running.popleft().result()
            for future in running:
                yield from future.result()

    def _parsed(self, piece: bytes) -> list[tuple[Any, Any]]:
        """Blocks of rows: their numbers, of shape (rows, numeric), and their text."""
        if self.has_wholes and has_padded_number(piece, self.separator):
            raise Irregular
        types = {str(place): self.numeric.get(place, pa.string()) for place in range(self.width)}
        size = min(max(_BLOCK_BYTES, _LEAST_COLUMN_BYTES * self.width), 1 << 30)
        table = csv.read_csv(
            pa.py_buffer(piece),
            csv.ReadOptions(column_names=list(types), block_size=size, use_threads=False),
            csv.ParseOptions(delimiter=self.separator, ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types=types, null_values=self.gaps, decimal_point=self.decimal
            ),
        )
        numeric, others = list(self.numeric), sorted({*range(self.width)} - {*self.numeric})
        blocks = [(batch.select(numeric), batch.select(others)) for batch in table.to_batches()]
        return [(self._checked(typed, text, b'"' in piece), text) for typed, text in blocks]

    def _checked(self, typed: Any, text: Any, has_quotes: bool) -> Any:
        numbers = np.empty((len(text), 0))
        if self.numeric:
            numbers = typed.to_tensor(null_to_nan=True, row_major=False).to_numpy()
        is_gap = np.isnan(numbers)
        is_blank = is_gap.all(axis=1)  # as numbers, a row of NA looks like a blank one too
        for place in range(text.num_columns):
            if is_blank.any():
                is_blank &= np.asarray(pc.equal(pc.ascii_trim_whitespace(text.column(place)), ""))
        has_nan = is_gap.any() and is_gap.sum() > sum(cells.null_count for cells in typed.columns)
        is_long = self.has_wholes and (np.abs(numbers) >= EXACT_WHOLES).any()
        is_broken = has_quotes and any(map(_has_line_break, text.columns))
        if is_blank.any() or has_nan or is_long or is_broken:
            raise Irregular
        return numbers


def _has_line_break(cells: Any) -> bool:
    text = (cells.buffers()[2] or pa.py_buffer(b"")).to_pybytes()
    return b"\n" in text or b"\r" in text


def has_padded_number(text: bytes, separator: str) -> bool:
    """Whether a cell starts like 007 or 0x7, which Arrow would take for a plain integer."""
    codes, mark = np.frombuffer(text, np.uint8), ord(separator)
    for start in range(0, len(codes), _BLOCK_BYTES):
        part = codes[start : start + _BLOCK_BYTES + 2]
        before, after = part[:-2], part[2:]
        opens = (before == mark) | (before <= ord('"'))
        if (opens & (part[1:-1] == ord("0")) & (after >= ord("0")) & (after != mark)).any():
            return True
    return text[:1] == b"0" and text[1:2].isalnum()
