"""What every reader gives: named columns of cells, not yet typed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Mask, Positions
from modeldsl.core.memory import require_memory

# Arrow text, or a column whose type the file itself states.
Cells = Column | Any

NUMBER_GAPS = (
    *("", "NA", "N/A", "n/a", "na", "NaN", "nan", "NAN", "null", "NULL", "Null"),
    *("NaT", "<NA>", ".", "?", "-", "–", "—"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"),
    *("#NV", "#WERT!", "#ZAHL!", "#BEZUG!"),
)
TEXT_GAPS = ("", "NA")
GUARD = r"^'('*[-=+@\t\r])"  # the apostrophe that `save` puts before what a spreadsheet would run
EXACT_WHOLES = 2**53  # past this, a float cannot hold every whole number
TOO_LARGE = "Load a part of it, or use a machine with more memory."


@dataclass(frozen=True)
class Style:
    """What a file shows of how it is written."""

    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None


@dataclass(frozen=True)
class Options:
    """The clauses of `load`."""

    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    skip: int | None = None
    through: int | None = None
    no_header: bool = False
    missing: tuple[str, ...] | None = None
    dates: str | None = None
    every_row: bool = False
    precedent: Style = field(default_factory=Style)  # a kindred file's, for what this does not show

    @property
    def number_gaps(self) -> tuple[str, ...]:
        # An empty cell can be nothing but a gap.
        return NUMBER_GAPS if self.missing is None else ("", *self.missing)

    @property
    def text_gaps(self) -> tuple[str, ...]:
        return TEXT_GAPS if self.missing is None else ("", *self.missing)


@dataclass(frozen=True)
class Page:
    """Where rows stand in text or a sheet, to which people add notes, totals and other tables."""

    lines: Positions  # (rows,) where each starts
    places: Positions  # (rows,) the same, if a cell of several lines took only one
    ragged: dict[int, list[str]] = field(default_factory=dict)  # rows of another length, by line
    kinds: str = ""  # of the table's columns

    @cached_property
    def blanks(self) -> Positions:
        """How many blank rows are above each row. Some files have one after every row."""
        steps = np.diff(self.places)
        return np.append(0, steps - (steps.min(initial=2) if len(steps) > 2 else 1))

    def take(self, rows: Mask | slice) -> Page:
        return replace(self, lines=self.lines[rows], places=self.places[rows])


@dataclass(frozen=True)
class Grid:
    names: list[str]
    cells: list[Cells]
    separator: str | None = None
    decimal: str | None = None  # the mark in the columns that the reader has already typed
    assumed: list[str] = field(default_factory=list)
    page: Any = None

    def __len__(self) -> int:
        return len(self.cells[0]) if self.cells else 0

    def keep_rows(self, kept: Mask) -> Grid:
        mask = pa.array(kept)
        cells = [c.take(kept) if isinstance(c, Column) else c.filter(mask) for c in self.cells]
        return replace(self, cells=cells, page=self.page.take(kept))


def text_cells(texts: Any) -> Any:
    return pa.array(texts, pa.string())


def rows_matching(category: Column, pattern: str) -> Mask:
    found = pc.match_substring_regex(text_cells(category.levels), pattern)
    return np.append(found, False)[category.values]


def agreed(signs: Iterable[str | None], otherwise: str | None = None) -> str | None:
    """What all the signs point to, if they agree. With no sign at all, `otherwise`."""
    shown = set(signs) - {None} or {otherwise}
    return shown.pop() if len(shown) == 1 else None


def require_room(source: str, rows: float = 0, columns: int = 0, text: int = 0) -> None:
    """A cell takes 8 bytes, and some more while it is typed. Rows and columns cost too."""
    needed = rows * (10 * columns + 32) + 2000 * columns + text
    require_memory(needed, f"Reading {source}", TOO_LARGE)


def line_numbers(lines: Sequence[int] | Positions) -> str:
    if len(lines) > 2 and lines[-1] - lines[0] < 2 * len(lines):
        return f"lines {lines[0]} to {lines[-1]}"
    return f"line{'s' * (len(lines) > 1)} {phrasing.listing(lines, 5)}"
