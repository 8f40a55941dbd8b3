"""The design's columns on some of its rows, without a copy of them.

Copying and standardising a wide table for each fold would cost as much as fitting it. So the folds
share one `SharedTable`, and take from it only products, and the few columns that they work on.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas

from modeldsl.core.columns import Floats, Positions
from modeldsl.linalg.arrays import lengths_of, row_squares

_LEAST_LEFT = 1e-2  # of a sum of squares, for a subtraction to lose no more than two digits
_RANGE = 1e30  # of a column's length, within which single precision holds its values


class SharedTable:
    def __init__(self, values: Floats) -> None:
        self.values = values  # (columns, rows)

    @cached_property
    def squares(self) -> Floats:
        return self.values**2

    @cached_property
    def rough(self) -> Floats:
        """In single precision, which is twice as quick, if that can hold the values."""
        squares = self.squares.sum(axis=1)
        is_extreme = (squares > _RANGE**2) | (squares < _RANGE**-2)
        return self.values if self.values[is_extreme].any() else self.values.astype(np.float32)


@dataclass(frozen=True, eq=False)
class DesignRows:
    table: SharedTable
    scale: Floats  # for each row
    rows: Positions | None = None  # in the table, if they are not all of its rows

    def at(self, places: Positions, out: Floats | None = None) -> Floats:
        """Some columns, scaled: (places, rows). The places must be in order."""
        values = self.table.values
        out = np.empty((len(places), len(self.scale))) if out is None else out
        if len(places) < len(values):
            values = values[places]
        if self.rows is not None:
            values = values.take(self.rows, axis=1, out=out, mode="clip")
        return np.multiply(values, self.scale, out=out)

    def products(self, vectors: Floats, roughly: bool = False) -> Floats:
        """Of each vector with each column: (vectors, columns)."""
        values = self.table.rough if roughly else self.table.values
        return self._spread(vectors * self.scale).astype(values.dtype, copy=False) @ values.T

    def lengths_outside(self, axes: Floats, products: Floats) -> Floats:
        """What is left of each column, given its `products` with these orthonormal axes."""
        whole = self.table.squares @ self._spread(self.scale**2)
        left = whole - row_squares(products.T)
        unsure = np.flatnonzero(~((left > _LEAST_LEFT * whole) & (left > 1e-280)))
        lengths, columns = np.sqrt(np.abs(left)), self.at(unsure)
        subtract(columns, products.T[unsure], axes)
        lengths[unsure] = lengths_of(columns.T)
        return lengths

    def _spread(self, vectors: Floats) -> Floats:
        """Over all the table's rows."""
        if self.rows is None:
            return vectors
        whole = np.zeros((*vectors.shape[:-1], self.table.values.shape[1]))
        whole[..., self.rows] = vectors
        return whole


def subtract(matrix: Floats, left: Floats, right: Floats) -> None:
    """`matrix -= left @ right`, in place. The matrix's rows must be contiguous."""
    if left.size:
        blas.dgemm(-1.0, right.T, left.T, 1.0, matrix.T, overwrite_c=True)
