"""Small operations on arrays that NumPy has no name for."""

from __future__ import annotations

from typing import Any

import numpy as np

from modeldsl.core.columns import Floats, Mask, Positions


def apply_each(matrices: Floats, vectors: Floats) -> Floats:
    """Each matrix of a stack times its own vector."""
    return (matrices @ vectors[:, :, None])[:, :, 0]


def diagonals_of(matrices: Floats) -> Floats:
    """A view of each diagonal in a stack."""
    return np.einsum("mii->mi", matrices)


def row_squares(values: Floats) -> Any:
    """Each row's sum of squares."""
    return np.einsum("...i,...i->...", values, values)


def lengths_of(matrix: Floats) -> Floats:
    """The columns' norms, without overflow."""
    lengths = np.sqrt(row_squares(matrix.T))
    extreme = ~((lengths > 1e-140) & (lengths < 1e140))  # their squares are out of range
    lengths[extreme] = np.hypot.reduce(matrix[:, extreme], axis=0, initial=0.0)
    return lengths


def scattered(values: Floats, places: Mask | list[int], length: int) -> Floats:
    """These rows at their places, among rows of zeros."""
    whole = np.zeros((length, *values.shape[1:]))
    whole[places] = values
    return whole


def grouped(codes: Positions) -> list[Positions]:
    """The positions that hold each code, from the lowest code up."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def positions_in(distinct: Positions, wanted: Positions) -> Positions:
    """Where each wanted value stands."""
    order = np.argsort(distinct)
    return order[np.searchsorted(distinct, wanted, sorter=order)]
