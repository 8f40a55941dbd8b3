"""Reduces many rows to a few that pose the same least-squares problems.

Any R with R'R = M'M can stand in for M. Cross-products and a Cholesky factor give one fastest,
but square the condition number. When that would cost digits, a QR factor is taken instead.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.linalg import lapack

from modeldsl.core.columns import Floats
from modeldsl.core.errors import ScriptError
from modeldsl.linalg.threads import threads_for

_LEAST_RCOND = 1e-6  # leaves about eleven digits, and scores tie at ten
BLOCK_VALUES = 1 << 20


def r_factor(matrix: Any, weights: Floats | None = None) -> Floats:
    """An upper triangle, or trapezoid if there are fewer rows than columns."""
    if isinstance(matrix, np.ndarray):
        return r_factor_in_blocks(matrix.__getitem__, matrix.shape, weights)
    if (triangle := _cholesky(cross_products(matrix, weights))) is not None:
        return triangle
    return r_factor_in_blocks(lambda rows: matrix[rows].toarray(), matrix.shape, weights)


def cross_products(matrix: Any, weights: Floats | None) -> Floats:
    """For a dense matrix or a sparse one."""
    rooted = matrix if weights is None else times(matrix, np.sqrt(weights)[:, None])
    products = rooted.T @ rooted
    return products if isinstance(products, np.ndarray) else products.toarray()


def times(matrix: Any, factors: Floats) -> Any:
    """Its rows or its columns times these, dense or sparse as it was."""
    return matrix * factors if isinstance(matrix, np.ndarray) else matrix.multiply(factors).tocsr()


def r_factor_in_blocks(
    read: Callable[[slice], Floats], shape: tuple[int, ...], weights: Floats | None
) -> Floats:
    """The same, for a matrix that is never whole in memory."""
    length, width = shape
    size = max(BLOCK_VALUES // width, 8 * width)

    def blocks() -> Iterator[Floats]:
        for start in range(0, length, size):
            rows = slice(start, start + size)
            yield read(rows) if weights is None else read(rows) * np.sqrt(weights[rows, None])

    if length > width:
        with threads_for(length * width**2):
            gram = functools.reduce(np.add, (block.T @ block for block in blocks()))
        if (triangle := _cholesky(gram)) is not None:
            return triangle
    triangle = np.empty((0, width))
    for block in blocks():
        stack = np.empty((len(triangle) + len(block), width), order="F")
        np.concatenate([triangle, block], out=stack)
        with threads_for(length * width**2):
            factored = lapack.dgeqrt(min(32, *stack.shape), stack, overwrite_a=True)[0]
        triangle = np.triu(factored[:width])
    if not np.isfinite(triangle).all():
        raise ScriptError(
            "The model's columns hold numbers too large to work with.",
            "Rescale them with `let`, or use a logarithm.",
        )
    return triangle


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


def triangle_of(matrix: Floats) -> Floats:
    """R of a QR factorisation."""
    return np.triu(lapack.dgeqrf(matrix)[0][: matrix.shape[1]]) if matrix.size else matrix[:0]


def inverse_of(triangle: Floats) -> Floats:
    return lapack.dtrtri(triangle)[0] if len(triangle) else triangle
