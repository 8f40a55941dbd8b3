"""Thins a cloud of points to those that can be told apart."""

from __future__ import annotations

import numpy as np

from modeldsl.core.columns import Floats, Mask, Positions


def _cells(x: Floats, y: Floats, across: int, up: int) -> tuple[Positions, Positions]:
    """The finite points, and the cell of each in a grid over the cloud."""
    finite = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if not len(finite):
        return finite, finite
    column, row = (
        ((values - values.min()) / (np.ptp(values) or 1) * (cells - 1)).astype(np.intp)
        for values, cells in ((x[finite], across), (y[finite], up))
    )
    return finite, column * up + row


def one_per_cell(x: Floats, y: Floats, across: int, up: int) -> Positions:
    finite, cells = _cells(x, y, across, up)
    occupant = np.full(across * up, -1)
    occupant[cells] = finite
    return occupant[occupant >= 0]


def loners(x: Floats, y: Floats) -> Mask:
    """The points with few neighbours, which a faint cloud would otherwise lose."""
    finite, cells = _cells(x, y, 50, 35)
    found = np.zeros(len(x), bool)
    found[finite] = np.bincount(cells)[cells] <= 2
    return found
