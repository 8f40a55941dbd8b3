"""The columns that a penalty sees, and the way back from them to the design's."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.linalg import blas

from modeldsl.core.columns import Floats, Positions
from modeldsl.estimators.penalized.loss import Loss
from modeldsl.estimators.problem import Problem
from modeldsl.linalg.arrays import lengths_of, row_squares
from modeldsl.linalg.updatable_qr import TOLERANCE

_ROUNDING = 1e-14  # of a column's uncentred size
_LEAST_EIGENVALUE = 1e-13  # as a share of the largest; smaller ones are rounding


class Standardized:
    """First the `free` columns, orthonormal: the intercept and the kept terms. Then one for each of
    the design's, standardised with divisor n, less what the free ones explain, which changes no
    fit. Constant and kept columns are zeros there, so that they never enter.
    """

    def __init__(
        self, problem: Problem, loss: Loss, keep: Sequence[int] = (), grouped: bool = False
    ) -> None:
        scope, constant = problem.scope, loss.constant
        kept = [column for term in sorted(set(keep)) for column in scope.blocks[term]]
        terms = np.setdiff1d(np.flatnonzero(scope.widths > 1), keep) if grouped else ()
        blocks = [slice(scope.blocks[term].start, scope.blocks[term].stop) for term in terms]
        room = 1 + len(kept) + len(blocks)  # for the free columns, so that the rest are not copied
        store = np.empty((room + scope.width, len(constant)))
        z = loss.columns(out=store[room:])
        means = z @ constant
        _subtract(z, means[:, None], constant[None])
        self.sds = _lengths(z)
        rounding = TOLERANCE * np.abs(means) + _ROUNDING * np.abs(means + problem.shift[:-1])
        self.sds[self.sds <= rounding] = 0
        self._factors = np.divide(1, self.sds, out=np.zeros(len(z)), where=self.sds > 0)
        self._factors[kept] = 0
        z *= self._factors[:, None]

        # Each free column as a combination of the design's.
        recipes = [np.eye(1, len(z), column)[0] for column in [*range(scope.intercept), *kept]]
        costs, groups = np.ones(len(z)), np.arange(len(z))
        self._whitenings: list[tuple[slice, Floats]] = []
        for block in blocks:
            whitening, rank, unvarying = _whitening(z[block])
            z[block] = whitening @ z[block]
            self._whitenings.append((block, whitening))
            costs[block], groups[block] = max(rank, 1) ** 0.25, block.start
            if not scope.intercept:
                recipes.append(self._constant_in(block, unvarying, means))

        # What was taken from each column, in units of each free one: (width, free).
        self._loadings = self._scaled(means[:, None])
        if scope.intercept and not kept:  # centring has done it
            self._recipes, free = np.array(recipes), constant[None]
        else:
            _subtract(z, -self._loadings, constant[None])
            self._recipes, free = _orthonormal(np.reshape(recipes, (-1, len(z))), loss)
            self._loadings = z @ free.T
            _subtract(z, self._loadings, free)
            z[row_squares(z) < TOLERANCE**2] = 0
        self.free = len(free)
        self.columns = store[room - self.free :]  # (free + width, rows)
        self.columns[: self.free] = free
        self.costs = np.append(np.zeros(self.free), costs)  # of a unit of each one's group's length
        self.groups = np.append(np.arange(-self.free, 0), groups) if blocks else None

    def _constant_in(self, block: slice, unvarying: Floats, means: Floats) -> Floats:
        """The recipe for any constant that a term can make. Having no spread, it is free."""
        recipes, recipe = unvarying * self._factors[block], np.zeros(len(means))
        levels = recipes @ means[block]
        recipe[block] = np.where(np.abs(levels) > TOLERANCE**0.5, levels, 0) @ recipes
        return recipe

    def _scaled(self, columns: Floats) -> Floats:
        scaled = columns * self._factors[:, None]
        for block, whitening in self._whitenings:
            scaled[block] = whitening @ scaled[block]
        return scaled

    def of(self, loss: Loss) -> Floats:
        """The same columns on other rows."""
        design = loss.columns()
        free = self._recipes @ design
        return np.vstack([free, self._scaled(design) - self._loadings @ free])

    def coefficients(self, places: Positions, slopes: Floats) -> Floats:
        """On the design's columns, from slopes on some of these: a row for each fit."""
        whole = np.zeros((len(slopes), len(self.columns)))
        whole[:, places] = slopes
        penalized = whole[:, self.free :]
        free = whole[:, : self.free] - penalized @ self._loadings
        for block, whitening in self._whitenings:
            penalized[:, block] = penalized[:, block] @ whitening
        return penalized * self._factors + free @ self._recipes


class Principal:
    """The penalized columns turned to their principal axes, which ridge does not notice.

    There are no more of these than rows, so wide data needs only its rows' cross-products.
    """

    groups = None

    def __init__(self, standardized: Standardized) -> None:
        self._standardized, self.free = standardized, standardized.free
        self.sds = standardized.sds
        z = self._z = standardized.columns[self.free :]
        self._is_wide = len(z) > z.shape[1]
        values, vectors = np.linalg.eigh(z.T @ z if self._is_wide else z @ z.T)
        real = np.flatnonzero(values > _LEAST_EIGENVALUE * values[-1])[::-1]
        self.variances, vectors = values[real], vectors.T[real]
        if self._is_wide:
            roots = np.sqrt(self.variances)[:, None]
            self._turn, scores = vectors / roots, vectors * roots
        else:
            self._turn = vectors * z.any(axis=1)  # so that a column of zeros gets exactly zero
            scores = self._turn @ z
        self.columns = np.vstack([standardized.columns[: self.free], scores])
        self.costs = np.repeat([0.0, 1.0], [self.free, len(scores)])

    def of(self, loss: Loss) -> Floats:
        free, z = np.split(self._standardized.of(loss), [self.free])
        return np.vstack([free, self._turn @ (self._z.T @ z if self._is_wide else z)])

    def coefficients(self, places: Positions, slopes: Floats) -> Floats:
        whole = np.zeros((len(slopes), len(self.columns)))
        whole[:, places] = slopes
        turned = whole[:, self.free :] @ self._turn
        whole = np.hstack([whole[:, : self.free], turned @ self._z.T if self._is_wide else turned])
        return self._standardized.coefficients(np.arange(whole.shape[1]), whole)


Basis = Standardized | Principal


def _subtract(matrix: Floats, left: Floats, right: Floats) -> None:
    """`matrix -= left @ right`, without a second matrix of that size."""
    if left.size:
        blas.dgemm(-1.0, right.T, left.T, 1.0, matrix.T, overwrite_c=True)


def _lengths(columns: Floats) -> Floats:
    lengths = np.sqrt(row_squares(columns))
    extreme = ~((lengths > 1e-140) & (lengths < 1e140))  # their squares are out of range
    lengths[extreme] = lengths_of(columns[extreme].T)
    return lengths


def _whitening(columns: Floats) -> tuple[Floats, int, Floats]:
    """What makes a term's columns uncorrelated, their rank, and the combinations that are zero.

    Each gets the variance 1/sqrt(rank), so that a plain sum of squared slopes is sqrt(rank) times
    the variance of the term's contribution.
    """
    axes, spreads, _ = np.linalg.svd(columns, full_matrices=len(columns) > columns.shape[1])
    rank = int((spreads > TOLERANCE).sum())
    whitening = np.zeros_like(axes)
    whitening[:rank] = (axes[:, :rank] / spreads[:rank]).T / max(rank, 1) ** 0.25
    return whitening, rank, axes.T[rank:]


def _orthonormal(recipes: Floats, loss: Loss) -> tuple[Floats, Floats]:
    """Recipes for orthonormal columns of the same span, and the columns. As in an ordinary fit, one
    that adds nothing to those before it is left out."""
    used = np.flatnonzero(recipes.any(axis=0))
    columns, count = recipes[:, used] @ loss.rows[:, used].T * loss.scale, 0
    for recipe, column, size in zip(recipes, columns, _lengths(columns)):
        for _ in range(2):  # the second pass takes out the first one's rounding
            shared = columns[:count] @ column
            recipe, column = recipe - shared @ recipes[:count], column - shared @ columns[:count]
        if (left := _lengths(column[None])[0]) > TOLERANCE * size:
            recipes[count], columns[count] = recipe / left, column / left
            count += 1
    return recipes[:count], columns[:count]
