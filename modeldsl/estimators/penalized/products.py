"""The products that a solver needs of its columns: with the residuals, and with each other."""

from __future__ import annotations

import numpy as np
from scipy.linalg import blas

from modeldsl.core.columns import Floats, Positions
from modeldsl.estimators.penalized.loss import Loss


class Products:
    """Works them out from the rows, as they are asked for."""

    def __init__(self, loss: Loss, columns: Floats) -> None:
        self.loss, self.columns = loss, columns  # (columns, rows)
        self.root_variances: Floats | float = 1.0

    def pull(self, slopes: Floats) -> Floats:
        """How steeply the loss falls along each column."""
        self._fitted = slopes @ self.columns
        return self.columns @ self.loss.residuals(self._fitted)

    def reweigh(self) -> None:
        """From now on, weigh rows by their variances at the fit whose pull was last taken."""
        self.root_variances = self.loss.root_variances(self._fitted)

    @property
    def variance(self) -> float:
        """The largest row's, which no column's curvature exceeds."""
        return float(np.max(self.root_variances)) ** 2

    def weighted(self, places: Positions) -> Floats:
        columns = self.columns[places]
        if not self.loss.is_quadratic:
            columns *= self.root_variances
        return columns

    def among(self, places: Positions) -> Floats:
        columns = self.weighted(places)
        return columns @ columns.T

    def between(self, few: Positions, many: Positions) -> Floats:
        weighted = (self.weighted(few) * self.root_variances).T
        if 3 * len(many) < len(self.columns):
            return (self.columns[many] @ weighted).T
        return (self.columns @ weighted)[many].T


class Gram(Products):
    """For least squares on no more columns than rows, looks them up in the cross-products."""

    def __init__(self, loss: Loss, columns: Floats) -> None:
        super().__init__(loss, columns)
        self.gram, self.first_pull = columns @ columns.T, columns @ loss.target

    def pull(self, slopes: Floats) -> Floats:
        return blas.dsymv(-1.0, self.gram.T, slopes, 1.0, self.first_pull)

    def reweigh(self) -> None:
        pass

    def among(self, places: Positions) -> Floats:
        return self.between(places, places)

    def between(self, few: Positions, many: Positions) -> Floats:
        return self.gram[few].take(many, axis=1)


def products_of(loss: Loss, columns: Floats) -> Products:
    is_tall = 0 < len(columns) <= columns.shape[1] + 1
    return (Gram if loss.is_quadratic and is_tall else Products)(loss, columns)
