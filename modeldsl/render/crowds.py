"""Thins a cloud of points to those that can be told apart."""

from __future__ import annotations

import numpy as np

from modeldsl.columns import Floats, Positions


def one_per_cell(x: Floats, y: Floats, across: int, up: int) -> Positions:
    """The position of one finite point in each occupied cell of a grid over the cloud."""
    finite = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if not len(finite):
        return finite
    column, row = (
        ((values - values.min()) / (np.ptp(values) or 1) * (cells - 1)).astype(np.intp)
        for values, cells in ((x[finite], across), (y[finite], up))
    )
    occupant = np.full(across * up, -1)
    occupant[column * up + row] = finite
    return occupant[occupant >= 0]
