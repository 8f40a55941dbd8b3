"""Parses UTF-8 text whose rows are all of one length, with Arrow, on all cores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from modeldsl.columns import Column
from modeldsl.data.files.grid import Cells

# A piece at a time, so that memory holds the finished columns and little else.
_PIECE_BYTES = 1 << 24


class Irregular(Exception):
    """Arrow would misread this file."""


@dataclass(frozen=True)
class Rectangle:
    separator: str
    width: int
    skipped_lines: int
    likely_rows: int

    def parse(
        self, file: IO[bytes], numeric: Sequence[int], decimal: str, gaps: Sequence[str]
    ) -> list[Cells]:
        """The `numeric` columns become numbers, and the others stay text."""
        names = [str(place) for place in range(self.width)]
        types = dict.fromkeys(names, pa.string()) | {str(place): pa.float64() for place in numeric}
        reading = pyarrow.csv.ReadOptions(
            column_names=names, skip_rows=self.skipped_lines, block_size=_PIECE_BYTES // 8
        )
        parsing = pyarrow.csv.ParseOptions(delimiter=self.separator)
        converting = pyarrow.csv.ConvertOptions(
            column_types=types, null_values=gaps, decimal_point=decimal
        )
        numbers = {place: np.empty(self.likely_rows) for place in numeric}
        texts: dict[int, list[Any]] = {p: [] for p in range(self.width) if p not in numbers}
        length = 0
        while piece := file.read(_PIECE_BYTES):
            table = pyarrow.csv.read_csv(
                pa.py_buffer(piece + file.readline()), reading, parsing, converting
            )
            reading.skip_rows = 0
            if (blank := _blank_rows(table)) is not None:
                if numeric:  # as numbers, a row of NA looks the same as a blank one
                    raise Irregular
                table = table.filter(pc.invert(blank))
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
