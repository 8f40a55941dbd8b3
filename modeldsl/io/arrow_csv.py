"""Parses UTF-8 text whose rows are all of one length, with Arrow, on all cores."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from modeldsl.core.columns import Column
from modeldsl.io.grid import Cells

# A piece at a time, so that memory holds the finished columns and little else.
_PIECE_BYTES = 1 << 22
_BLOCK_BYTES = 1 << 18  # what stays in the processor's cache
_LEAST_COLUMN_BYTES = 1 << 12  # each column of a block has a fixed cost, which wide files feel


class Irregular(Exception):
    """Arrow would misread this file."""


@dataclass(frozen=True)
class Rectangle:
    separator: str
    width: int
    skipped_lines: int
    likely_rows: int

    def parse(
        self, file: IO[bytes], numeric: Mapping[int, type], decimal: str, gaps: Sequence[str]
    ) -> list[Cells]:
        """The `numeric` columns must hold ints or floats throughout. The others stay text."""
        names = [str(place) for place in range(self.width)]
        types = dict.fromkeys(names, pa.string())
        types |= {str(place): pa.from_numpy_dtype(kind) for place, kind in numeric.items()}
        parsing = pyarrow.csv.ParseOptions(delimiter=self.separator)
        converting = pyarrow.csv.ConvertOptions(
            column_types=types, null_values=gaps, decimal_point=decimal
        )

        block = max(_BLOCK_BYTES, _LEAST_COLUMN_BYTES * self.width)

        def table_of(piece: bytes, is_first: bool) -> Any:
            if np.int64 in numeric.values() and has_padded_number(piece, self.separator):
                raise Irregular
            skipped = self.skipped_lines * is_first
            reading = pyarrow.csv.ReadOptions(
                use_threads=False, block_size=block, skip_rows=skipped, column_names=names
            )
            table = pyarrow.csv.read_csv(pa.py_buffer(piece), reading, parsing, converting)
            if (blank := _blank_rows(table)) is not None:
                if numeric:  # as numbers, a row of NA looks the same as a blank one
                    raise Irregular
                table = table.filter(pc.invert(blank))
            return table.combine_chunks()

        numbers = {place: np.empty(self.likely_rows) for place in numeric}
        texts: dict[int, list[Any]] = {p: [] for p in range(self.width) if p not in numbers}
        length = 0
        for table in _in_pieces(file, max(_PIECE_BYTES, block), table_of):
            start, length = length, length + len(table)
            for place, values in numbers.items():
                if length > len(values):
                    values = numbers[place] = np.concatenate([values, np.empty(length)])
                values[start:length] = table.column(place).to_numpy()
            for place, chunks in texts.items():
                chunks += table.column(place).chunks
        if any(_has_line_break(chunk) for chunks in texts.values() for chunk in chunks):
            raise Irregular  # perhaps a quote that is never closed
        return [
            Column(numbers[place][:length])
            if place in numbers
            else pa.chunked_array(texts[place], pa.string())
            for place in range(self.width)
        ]


def _in_pieces(file: IO[bytes], size: int, parse: Callable[[bytes, bool], Any]) -> Iterator[Any]:
    """Parse runs of whole lines side by side, and yield the outcomes in order."""
    with ThreadPoolExecutor(cores := pa.cpu_count()) as pool:
        running: deque[Future[Any]] = deque()
        while piece := file.read(size):
            running.append(pool.submit(parse, piece + file.readline(), not running))
            if len(running) > cores + 1:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def has_padded_number(text: bytes, separator: str) -> bool:
    """Whether a cell starts like 007 or 0x7, which Arrow would take for a plain integer."""
    codes = np.frombuffer(text, np.uint8)
    for start in range(0, len(codes), 1 << 18):
        part = codes[start : start + (1 << 18) + 2]
        before, after = part[:-2], part[2:]
        opens = (before == ord(separator)) | (before <= ord('"'))
        continues = (after >= ord("0")) & (after != ord(separator))
        if (opens & (part[1:-1] == ord("0")) & continues).any():
            return True
    return codes[:1].tobytes() == b"0" and codes[1:2].tobytes().isalnum()


def _blank_rows(table: Any) -> Any:
    blank = None
    for cells in table.columns:
        is_text = pa.types.is_string(cells.type)
        empty = pc.equal(pc.ascii_trim_whitespace(cells), "") if is_text else cells.is_null()
        blank = empty if blank is None else pc.and_(blank, empty)
        if not pc.any(blank).as_py():
            return None
    return blank


def _has_line_break(chunk: Any) -> bool:
    text = np.frombuffer(chunk.buffers()[2] or b"", np.uint8)
    return bool(len(text) and text.min() <= 13 and ((text == 10) | (text == 13)).any())
