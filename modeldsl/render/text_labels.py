"""Finds room for labels among the characters of a plot, where they hide no point."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from rich.cells import cell_len

from modeldsl.core.columns import Mask

Limits = tuple[float, float]


@dataclass(frozen=True)
class Room:
    across: Limits
    up: Limits
    columns: int
    lines: int

    @cached_property
    def taken(self) -> Mask:
        """(columns, lines)."""
        return np.zeros((self.columns, self.lines), bool)

    def _cells(self, x: Any, y: Any) -> tuple[Any, Any]:
        """Of the points that are in the plot."""
        column, line = (
            np.rint((np.asarray(values, float) - low) / (high - low) * (count - 1))
            for values, (low, high), count in (
                (x, self.across, self.columns),
                (y, self.up, self.lines),
            )
        )
        inside = (column >= 0) & (column < self.columns) & (line >= 0) & (line < self.lines)
        return column[inside].astype(int), line[inside].astype(int)

    def occupy(self, x: Any, y: Any) -> None:
        self.taken[self._cells(x, y)] = True

    def claim(self, x: float, y: float, text: str) -> tuple[float, float] | None:
        """Where the text can start: beside its point, or else just over or under it."""
        size = cell_len(text)
        for column, line in zip(*self._cells([x], [y])):
            centred = int(np.clip(column - size // 2, 0, max(self.columns - size, 0)))
            beside = [(column + 1, line), (column - size, line)]
            for start, at in (*beside, (centred, line + 1), (centred, line - 1)):
                fits = 0 <= start <= self.columns - size and 0 <= at < self.lines
                if fits and not self.taken[start : start + size, at].any():
                    self.taken[max(start - 1, 0) : start + size + 1, at] = True
                    left = np.linspace(*self.across, self.columns)[start]
                    return float(left), float(np.linspace(*self.up, self.lines)[at])
        return None
