"""What every reader gives: named columns of cells, not yet typed."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa

from modeldsl.core.columns import Column, Mask

# Arrow text, or a column whose type the file itself states.
Cells = Column | Any

NUMBER_GAPS = (
    *("", "NA", "N/A", "n/a", "na", "NaN", "nan", "NAN", "null", "NULL", "Null"),
    *("NaT", "<NA>", ".", "?", "-", "–", "—"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"),
    *("#NV", "#WERT!", "#ZAHL!", "#BEZUG!"),
)
TEXT_GAPS = ("", "NA")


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
class Grid:
    names: list[str]
    cells: list[Cells]
    separator: str | None = None
    decimal: str | None = None  # the mark in the columns that the reader has already typed
    by_hand: bool = True  # whether people could have added titles, totals or units
    assumed: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.cells[0]) if self.cells else 0

    def keep_rows(self, kept: Mask) -> Grid:
        mask = pa.array(kept)
        cells = [c.take(kept) if isinstance(c, Column) else c.filter(mask) for c in self.cells]
        return replace(self, cells=cells)


def text_cells(texts: Any) -> Any:
    return pa.array(texts, pa.string())


def agreed(signs: Iterable[str | None], otherwise: str | None = None) -> str | None:
    """What all the signs point to, if they agree. With no sign at all, `otherwise`."""
    shown = set(signs) - {None} or {otherwise}
    return shown.pop() if len(shown) == 1 else None
