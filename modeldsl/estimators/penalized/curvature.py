"""The inverse of the objective's curvature, kept up as columns join the active ones and leave.

It only steers Newton's steps, so rounding in it costs time and never accuracy.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from modeldsl.core.columns import Floats, Positions
from modeldsl.estimators.penalized.products import Products

LEAST_KERNEL_RIDGE = 1e-5  # of the loss's curvature; Woodbury's identity loses as many digits
_SPARE = 24  # rows of room to grow


class _Routines(NamedTuple):
    """For one size of float."""

    add_outer: Any
    cholesky: Any
    invert: Any
    jitter: float  # of the diagonal, since duplicate columns can both be active
    least_jitter: float


_ROUTINES = {
    np.dtype(np.float64): _Routines(blas.dger, lapack.dpotrf, lapack.dtrtri, 1e-12, 1e-200),
    np.dtype(np.float32): _Routines(blas.sger, lapack.spotrf, lapack.strtri, 1e-5, 1e-20),
}


class Curvature:
    """Holds a square T whose T'T is the inverse. Joining adds rows to T; leaving reflects it."""

    def __init__(self, products: Products, active: Positions, bend: Floats) -> None:
        """`bend` is the penalty's own curvature: a diagonal, or a whole matrix."""
        self.size, self.products = len(active), products
        gram = products.among(active)
        sizes = gram.diagonal().copy()
        if bend.ndim == 2:
            gram, bend = gram + bend.astype(gram.dtype), np.zeros(len(bend))
        self._root = _inverse_root(gram, bend, sizes)

    def solve(self, vector: Floats) -> Floats:
        root = self._root[: self.size, : self.size]
        return root @ vector.astype(root.dtype) @ root

    def join(self, active: Positions, ridges: Floats) -> None:
        """The last of `active` join, one for each of `ridges`."""
        old, new = self.size, len(active)
        if new > len(self._root):
            root = np.zeros((new + _SPARE + new // 4,) * 2, self._root.dtype)
            root[:old, :old] = self._root[:old, :old]
            self._root = root
        self.size = new
        root, crossed = self._root[:old, :old], self.products.with_last(active, new - old)
        shared, own = root @ crossed[:old], crossed[old:]
        corner = _inverse_root(own - shared.T @ shared, ridges, own.diagonal())
        np.matmul(-corner @ shared.T, root, out=self._root[old:new, :old])
        self._root[:old, old:new] = 0
        self._root[old:new, old:new] = corner

    def leave(self, place: int) -> Floats:
        """The last takes this one's place. Returns the inverse's column for it, as it was."""
        last = self.size = self.size - 1
        root = self._root[: last + 1]
        mirror = root[:, place].copy()
        column = mirror @ root
        length = math.copysign(math.sqrt(column[place]), mirror[last])
        mirror[last] += length
        image = column + length * root[last]
        _ROUTINES[root.dtype].add_outer(
            -1 / (length * float(mirror[last])), image, mirror, a=root.T, overwrite_a=True
        )
        root[:, place] = root[:, last]
        return column[: last + 1]


class KernelCurvature:
    """The same by Woodbury's identity, for an elastic net with far more columns in than rows."""

    def __init__(self, products: Products, active: Positions, ridges: Floats) -> None:
        self.size, self.products, rows = (
            len(active),
            products,
            products.weighted(active).astype(float),
        )
        # The identity needs some ridge on the free columns too.
        self._rows, self._ridges = rows, np.maximum(ridges, LEAST_KERNEL_RIDGE * products.variance)
        scaled = rows / np.sqrt(self._ridges)[:, None]
        self._kernel = scaled.T @ scaled
        self._invert()

    def _invert(self) -> None:
        kernel = self._kernel
        root = _inverse_root(kernel.copy(), np.ones(len(kernel)), kernel.diagonal())
        self._inverse = root.T @ root

    def solve(self, vector: Floats) -> Floats:
        rows, ridges = self._rows[: self.size], self._ridges[: self.size]
        return (vector - rows @ (self._inverse @ (vector / ridges @ rows))) / ridges

    def join(self, active: Positions, ridges: Floats) -> None:
        rows = self.products.weighted(active[self.size :])
        self._rows = np.vstack([self._rows[: self.size], rows])
        self._ridges = np.append(self._ridges[: self.size], ridges)
        self.size += len(rows)
        self._kernel += rows.T / ridges @ rows
        self._invert()

    def leave(self, place: int) -> Floats:
        column = self.solve(np.eye(1, self.size, place)[0])
        row, ridge = self._rows[place], self._ridges[place]
        image = self._inverse @ row
        self._inverse += np.outer(image, image / (ridge - row @ image))
        self._kernel -= np.outer(row, row / ridge)
        self.size -= 1
        self._rows[place], self._ridges[place] = self._rows[self.size], self._ridges[self.size]
        return column


def _inverse_root(matrix: Floats, ridges: Floats, sizes: Floats) -> Floats:
    """The inverse of the lower Cholesky factor, after `ridges` are added to the diagonal."""
    if not len(matrix):
        return matrix
    routines = _ROUTINES[matrix.dtype]
    jitter = routines.jitter * sizes + routines.least_jitter
    diagonal = matrix.reshape(-1)[:: len(matrix) + 1]
    diagonal += ridges + jitter
    for _ in range(16):
        factor, failed = routines.cholesky(matrix.T)
        if not failed:
            return routines.invert(factor, overwrite_c=True)[0].T
        jitter *= 100
        diagonal += jitter
    raise np.linalg.LinAlgError("The curvature is not finite.")
