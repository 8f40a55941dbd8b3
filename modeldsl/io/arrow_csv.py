"""Splits UTF-8 text into rows of cells with Arrow, which is the only parser of delimited text."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from modeldsl.core.columns import Mask, Positions

_BLOCK_BYTES = 1 << 18  # what stays in the processor's cache
_LEAST_COLUMN_BYTES = 1 << 12  # each column of a block has a fixed cost, which wide files feel


class Misparsed(Exception):
    """The numbers are not all plain, or the text ends inside quotes."""


@dataclass(frozen=True)
class Rows:
    table: Any
    spans: Positions  # (rows,) how many lines each takes
    is_blank: Mask
    ragged: dict[int, list[str]]  # the rows of another length, which the table cuts or pads
    is_closed: bool  # whether the text ended outside quotes

    def lines(self, before: int) -> Positions:
        """The line on which each row starts."""
        return before + 1 + np.cumsum(self.spans) - self.spans


@dataclass(frozen=True)
class Parser:
    separator: str
    width: int
    numeric: Mapping[int, Any] = field(default_factory=dict)  # types; other columns stay text
    whole: Sequence[int] = ()  # the numeric columns that may yet turn out to hold codes
    decimal: str = "."
    gaps: tuple[str, ...] = ()

    def each(self, pieces: Iterable[bytes]) -> Iterator[Rows]:
        """Parse runs of whole lines side by side, and yield the outcomes in order."""
        with ThreadPoolExecutor(cores := pa.cpu_count()) as pool:
            running: deque[Future[Rows]] = deque()
            for piece in pieces:
                running.append(pool.submit(self.rows, piece))
                if len(running) > cores + 1:
                    yield running.popleft().result()
            yield from (future.result() for future in running)

    def rows(self, text: bytes) -> Rows:
        odd: list[Any] = []
        text += b"\n" * (not text.endswith(b"\n"))
        spare = int(not self.numeric)  # a blank row at the end, which an open quote would swallow
        table = self._table(text + b"\n" * spare, odd)
        ragged = self._cells(odd)
        if ragged:
            padded = [[*row, *[""] * (self.width - len(row))] for row in ragged.values()]
            more = pa.table(
                [pa.array(cells) for cells in zip(*padded)][: self.width], table.schema.names
            )
            places = np.delete(np.arange(len(table) + len(more)), list(ragged))
            table = pa.concat_tables([table, more]).take(np.argsort([*places, *ragged]))
        table = table.combine_chunks()
        columns, spans = table.columns, np.ones(len(table), np.intp)
        if self.whole and has_padded_number(text, self.separator):
            raise Misparsed
        for place, cells in enumerate(columns):
            if place not in self.numeric and _has_line_break(cells):
                spans += pc.count_substring_regex(cells, r"\r\n?|\n").to_numpy()
        is_blank = np.ones(len(table), bool)
        for place, cells in enumerate(columns):
            is_text = place not in self.numeric
            is_blank &= np.asarray(
                pc.equal(pc.ascii_trim_whitespace(cells), "") if is_text else cells.is_null()
            )
            if not is_blank[: len(table) - spare].any():
                break
        for place, row in ragged.items():
            is_blank[place], spans[place] = (
                not "".join(row).strip(),
                len(f"{''.join(row)}.".encode().splitlines()),
            )
        if self.numeric and is_blank.any():  # as numbers, a row of NA looks like a blank one
            is_blank = replace(self, numeric={}).rows(text).is_blank
            after = table.take(np.flatnonzero(is_blank[:-1] & ~is_blank[1:]) + 1)
            if any(cells.null_count for cells in after.columns):
                raise Misparsed  # there, an empty cell may end the table, and NA does not
        is_closed = bool(spans[-1] == 1)
        end = len(table) - spare * is_closed
        return Rows(table.slice(0, end), spans[:end], is_blank[:end], ragged, is_closed)

    def _table(self, text: bytes, odd: list[Any]) -> Any:
        def set_aside(row: Any) -> str:
            odd.append(row)
            return "error" if self.numeric else "skip"

        names = list(map(str, range(self.width)))
        types = {name: self.numeric.get(place, pa.string()) for place, name in enumerate(names)}
        block = max(_BLOCK_BYTES, _LEAST_COLUMN_BYTES * self.width) if self.numeric else len(text)
        return pyarrow.csv.read_csv(
            pa.py_buffer(text),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=min(block, 1 << 30), column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=not self.numeric,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                null_values=self.gaps,
                decimal_point=self.decimal,
                check_utf8=False,
            ),
        )

    def _cells(self, odd: list[Any]) -> dict[int, list[str]]:
        """Arrow takes rows of one length, so each other length is parsed on its own."""
        by_length, found = defaultdict(list), dict[int, list[str]]()
        for row in odd:
            by_length[row.actual_columns].append(row)
        for width, rows in by_length.items():
            text = "".join(f"{row.text}\n" for row in rows).encode()
            columns = Parser(self.separator, width)._table(text, []).to_pydict().values()
            found |= {row.number - 1: list(cells) for row, cells in zip(rows, zip(*columns))}
        return found


def _has_line_break(cells: Any) -> bool:
    text = np.frombuffer(cells.chunk(0).buffers()[2] or b"", np.uint8)
    return bool(len(text) and text.min() <= 13 and ((text == 10) | (text == 13)).any())


def has_padded_number(text: bytes, separator: str) -> bool:
    """Whether a cell starts like 007 or 0x7, which Arrow would take for a plain integer."""
    codes = np.frombuffer(text, np.uint8)
    for start in range(0, len(codes), _BLOCK_BYTES):
        part = codes[start : start + _BLOCK_BYTES + 2]
        before, after = part[:-2], part[2:]
        opens = (before == ord(separator)) | (before <= ord('"'))
        if (
            opens & (part[1:-1] == ord("0")) & (after >= ord("0")) & (after != ord(separator))
        ).any():
            return True
    return text[:1] == b"0" and text[1:2].isalnum()
