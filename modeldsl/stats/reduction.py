"""Reduces many rows to a few that pose the same least-squares problems.

Any R with R'R = M'M can stand in for M. Cross-products and a Cholesky factor give one fastest,
but square the condition number. When that would cost digits, a QR factor is taken instead.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.linalg import lapack

from modeldsl.columns import Floats
from modeldsl.errors import ScriptError

_LEAST_RCOND = 1e-6  # leaves about eleven digits, and scores tie at ten
_BLOCK_VALUES = 1 << 18


def reduced(matrix: Floats, weights: Floats | None = None) -> Floats:
    """An upper triangle, or trapezoid if there are fewer rows than columns."""
    if len(matrix) > matrix.shape[1]:
        blocks = [matrix] if weights is None else _blocks(matrix, weights)
        triangle = _cholesky(sum(block.T @ block for block in blocks))  # type: ignore[arg-type]
        if triangle is not None:
            return triangle
    triangle = np.empty((0, matrix.shape[1]))
    for block in _blocks(matrix, weights):
        stack = np.empty((len(triangle) + len(block), matrix.shape[1]), order="F")
        np.concatenate([triangle, block], out=stack)
        factored = lapack.dgeqrt(min(32, *stack.shape), stack, overwrite_a=True)[0]
        triangle = np.triu(factored[: matrix.shape[1]])
    if not np.isfinite(triangle).all():
        raise ScriptError(
            "The model's columns hold numbers too large to work with.",
            "Rescale them with `let`, or use a logarithm.",
        )
    return triangle


def _blocks(matrix: Floats, weights: Floats | None) -> Iterator[Floats]:
    size = max(_BLOCK_VALUES // matrix.shape[1], 8 * matrix.shape[1])
    for start in range(0, len(matrix), size):
        rows = slice(start, start + size)
        yield matrix[rows] if weights is None else matrix[rows] * np.sqrt(weights[rows, None])


def _cholesky(gram: Floats) -> Floats | None:
    squares = gram.diagonal()
    if not 1e-250 < squares.min() <= squares.max() < 1e250:
        return None
    lengths = np.sqrt(squares)
    cosines = gram / lengths / lengths[:, None]
    triangle, failed = lapack.dpotrf(cosines)
    # With a norm of 1, this estimates the smallest eigenvalue.
    if failed or lapack.dpocon(triangle, 1.0)[0] < _LEAST_RCOND:
        return None
    return triangle * lengths


def inverse_of(triangle: Floats) -> Floats:
    return lapack.dtrtri(triangle)[0] if len(triangle) else triangle


def lengths_of(matrix: Floats) -> Floats:
    """The columns' norms, without overflow."""
    return np.hypot.reduce(matrix, axis=0, initial=0.0)
