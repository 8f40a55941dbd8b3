"""Where a table starts in rows of text, and how those rows become columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.io import header
from modeldsl.io.header import Row


@dataclass(frozen=True)
class Layout:
    names: list[str]
    start: int  # the position of the first row of data
    assumed: list[str]
    has_header: bool

    @classmethod
    def of(cls, rows: Sequence[Row], source: str, header_is_first: bool) -> Layout:
        """`rows` has no blank rows."""
        if not rows:
            raise ScriptError(f"{source} is empty.", "It needs a header row, and data below it.")
        position = 0 if header_is_first else header.header_position(rows)
        first, below = rows[position], rows[position + 1 : position + 21]
        assumed = [f"{phrasing.count(position, 'title row')} above the header"] if position else []
        if not header_is_first and header.is_data(first, below):
            names = [f"column_{place + 1}" for place in range(len(first))]
            return cls(names, position, assumed, has_header=False)
        return cls(list(first), position + 1, assumed, has_header=True)

    def report(self, source: str, notes: Notes) -> None:
        if not self.has_header:
            notes.warn(
                f"{source} starts with numbers, not a header, so its columns are called column_1, "
                "column_2 and so on. `rename` them, or add `skip 0` if that row is the header."
            )
