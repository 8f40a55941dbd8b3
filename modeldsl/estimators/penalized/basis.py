"""The columns that a penalty sees, and the way back from them to the design's."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from modeldsl.core.columns import Floats, Positions
from modeldsl.estimators.penalized.design_rows import DesignRows, subtract
from modeldsl.estimators.penalized.loss import Loss
from modeldsl.estimators.problem import Problem
from modeldsl.linalg.arrays import lengths_of
from modeldsl.linalg.updatable_qr import TOLERANCE

_ROUNDING = 1e-14  # of a column's uncentred size
_LEAST_EIGENVALUE = 1e-13  # as a share of the largest; smaller ones are rounding


class Basis(ABC):
    """First the `free` columns, which are orthonormal and not penalized, and then the others."""

    free: int
    sds: Floats  # of the design's columns
    costs: Floats  # for each column, of a unit of its group's length
    groups: Positions | None = None

    @cached_property
    def everything(self) -> Positions:
        return np.arange(len(self.costs))

    @abstractmethod
    def at(self, places: Positions, design: DesignRows | None = None) -> Floats:
        """Some columns, in order and with whole groups: (places, rows). `design` is other rows'."""

    def pulls(self, residuals: Floats, roughly: bool = False) -> Floats:
        """The products of each fit's residuals with each column."""
        return residuals @ self.at(self.everything).T

    @abstractmethod
    def coefficients(self, places: Positions, slopes: Floats) -> Floats:
        """On the design's columns, from slopes on some of these: a row for each fit."""

    def _on_every_column(self, places: Positions, slopes: Floats) -> Floats:
        whole = np.zeros((len(slopes), len(self.costs)))
        whole[:, places] = slopes
        return whole


class Standardized(Basis):
    """The intercept and the kept terms are free. Then comes a column for each of the design's,
    standardised with divisor n, less what the free ones explain, which changes no fit. Constant
    and kept columns are zeros there, so that they never enter.
    """

    def __init__(
        self, problem: Problem, loss: Loss, keep: Sequence[int] = (), grouped: bool = False
    ) -> None:
        scope, design, constant = problem.scope, loss.design, loss.constant[None]
        kept = [column for term in sorted(set(keep)) for column in scope.blocks[term]]
        terms = np.setdiff1d(np.flatnonzero(scope.widths > 1), keep) if grouped else ()
        (means,) = products = design.products(constant)
        self.sds = design.lengths_outside(constant, products)
        rounding = TOLERANCE * np.abs(means) + _ROUNDING * np.abs(means + problem.shift[:-1])
        self.sds[self.sds <= rounding] = 0
        self._design, width = design, len(means)
        self._factors = np.divide(1, self.sds, out=np.zeros(width), where=self.sds > 0)
        self._factors[kept] = 0

        # Each free column as a combination of the design's.
        recipes = [np.eye(1, width, column)[0] for column in [*range(scope.intercept), *kept]]
        costs, groups = np.ones(width), np.arange(width)
        self._whitenings: dict[int, Floats] = {}  # by each group's first column
        for block in (np.array(scope.blocks[term]) for term in terms):
            centred = design.at(block) - means[block, None] * constant
            whitening, rank, unvarying = _whitening(centred * self._factors[block, None])
            self._whitenings[int(block[0])] = whitening
            costs[block], groups[block] = max(rank, 1) ** 0.25, block[0]
            if not scope.intercept:
                recipes.append(self._constant_in(block, unvarying, means))

        if scope.intercept and not kept:  # the constant is all that is free
            self._recipes, self._free = np.array(recipes), constant
        else:
            self._recipes, self._free = _orthonormal(np.reshape(recipes, (-1, width)), design)
            products = design.products(self._free)
            is_explained = design.lengths_outside(self._free, products) < TOLERANCE * self.sds
            self._factors[is_explained & (np.bincount(groups, minlength=width)[groups] == 1)] = 0
        self.free = len(self._free)
        # What is taken from each column, in units of each free one: (width, free).
        self._loadings = self._scaled(products.T.copy(), np.arange(width))
        self.costs = np.append(np.zeros(self.free), costs)
        self.groups = np.append(np.arange(-self.free, 0), groups) if len(terms) else None

    def _constant_in(self, block: Positions, unvarying: Floats, means: Floats) -> Floats:
        """The recipe for any constant that a term can make. Having no spread, it is free."""
        recipes, recipe = unvarying * self._factors[block], np.zeros(len(means))
        levels = recipes @ means[block]
        recipe[block] = np.where(np.abs(levels) > TOLERANCE**0.5, levels, 0) @ recipes
        return recipe

    def _scaled(self, columns: Floats, own: Positions) -> Floats:
        """Scales these of the design's columns, in place."""
        columns *= self._factors[own, None]
        if self._whitenings:
            for start in np.flatnonzero(np.isin(own, list(self._whitenings))):
                whitening = self._whitenings[own[start]]
                block = columns[start : start + len(whitening)]
                block[:] = whitening @ block
        return columns

    def at(self, places: Positions, design: DesignRows | None = None) -> Floats:
        free = self._free
        if design:
            used = np.flatnonzero(self._recipes.any(axis=0))
            free = self._recipes[:, used] @ design.at(used)
        columns, own = np.empty((len(places), free.shape[1])), places[self.free :] - self.free
        columns[: self.free] = free
        penalized = (design or self._design).at(own, out=columns[self.free :])
        subtract(self._scaled(penalized, own), self._loadings[own], free)
        return columns

    def pulls(self, residuals: Floats, roughly: bool = False) -> Floats:
        pulls = np.empty((len(residuals), len(self.costs)))
        free = pulls[:, : self.free] = residuals @ self._free.T
        pulls[:, self.free :] = self._design.products(residuals - free @ self._free, roughly)
        self._scaled(pulls[:, self.free :].T, self.everything[: -self.free or None])
        return pulls

    def coefficients(self, places: Positions, slopes: Floats) -> Floats:
        whole = self._on_every_column(places, slopes)
        penalized = whole[:, self.free :]
        free = whole[:, : self.free] - penalized @ self._loadings
        for start, whitening in self._whitenings.items():
            block = penalized[:, start : start + len(whitening)]
            block[:] = block @ whitening
        return penalized * self._factors + free @ self._recipes


class Principal(Basis):
    """The penalized columns turned to their principal axes, which ridge does not notice.

    There are no more of these than rows, so wide data needs only its rows' cross-products.
    """

    def __init__(self, standardized: Standardized) -> None:
        self._standardized, self.free = standardized, standardized.free
        self.sds = standardized.sds
        free, z = np.split(standardized.at(standardized.everything), [self.free])
        self._z = z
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
        self.columns = np.vstack([free, scores])
        self.costs = np.repeat([0.0, 1.0], [self.free, len(scores)])

    def at(self, places: Positions, design: DesignRows | None = None) -> Floats:
        if not design:
            return self.columns[places]
        standardized = self._standardized
        free, z = np.split(standardized.at(standardized.everything, design), [self.free])
        return np.vstack([free, self._turn @ (self._z.T @ z if self._is_wide else z)])[places]

    def coefficients(self, places: Positions, slopes: Floats) -> Floats:
        whole = self._on_every_column(places, slopes)
        turned = whole[:, self.free :] @ self._turn
        whole = np.hstack([whole[:, : self.free], turned @ self._z.T if self._is_wide else turned])
        return self._standardized.coefficients(np.arange(whole.shape[1]), whole)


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


def _orthonormal(recipes: Floats, design: DesignRows) -> tuple[Floats, Floats]:
    """Recipes for orthonormal columns of the same span, and the columns. As in an ordinary fit, one
    that adds nothing to those before it is left out."""
    used = np.flatnonzero(recipes.any(axis=0))
    columns, count = recipes[:, used] @ design.at(used), 0
    for recipe, column, size in zip(recipes, columns, lengths_of(columns.T)):
        for _ in range(2):  # the second pass takes out the first one's rounding
            shared = columns[:count] @ column
            recipe, column = recipe - shared @ recipes[:count], column - shared @ columns[:count]
        if (left := lengths_of(column[:, None])[0]) > TOLERANCE * size:
            recipes[count], columns[count] = recipe / left, column / left
            count += 1
    return recipes[:count], columns[:count]
