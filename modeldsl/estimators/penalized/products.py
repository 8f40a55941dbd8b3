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
        self.floats = columns.dtype
        self.root_variances: Floats | float = 1.0

    def fitted(self, slopes: Floats) -> Floats:
        return slopes.astype(self.floats) @ self.columns

    def pull(self, slopes: Floats) -> Floats:
        """How steeply the loss falls along each column."""
        self._fitted = self.fitted(slopes)
        return self.columns @ self.loss.residuals(self._fitted).astype(self.floats)

    def reweigh(self) -> None:
        """From now on, weigh rows by their variances at the fit whose pull was last taken."""
        self.root_variances = np.asarray(self.loss.root_variances(self._fitted), self.floats)

    @property
    def variance(self) -> float:
        """The largest row's, which no column's curvature exceeds."""
        return float(np.max(self.root_variances)) ** 2

    def weighted(self, places: Positions) -> Floats:
        columns = self.columns.take(places, axis=0)
        if not self.loss.is_quadratic:
            columns *= self.root_variances
        return columns

    def among(self, places: Positions) -> Floats:
        columns = self.weighted(places)
        return columns @ columns.T

    def with_last(self, places: Positions, count: int) -> Floats:
        """Those of some columns with the last few of them: (places, count)."""
        columns = self.columns.take(places, axis=0)
        last = columns[-count:]
        return columns @ (last if self.loss.is_quadratic else last * self.root_variances**2).T


class Gram(Products):
    """For least squares on no more columns than rows, looks them up in the cross-products."""

    def __init__(self, loss: Loss, columns: Floats) -> None:
        super().__init__(loss, columns)
        self.gram, self.first_pull = columns @ columns.T, columns @ loss.target.astype(self.floats)
        self._symv = blas.get_blas_funcs("symv", dtype=self.floats)

    def pull(self, slopes: Floats) -> Floats:
        return self._symv(-1.0, self.gram.T, slopes, 1.0, self.first_pull)

    def reweigh(self) -> None:
        pass

    def among(self, places: Positions) -> Floats:
        return self.gram[places].take(places, axis=1)

    def with_last(self, places: Positions, count: int) -> Floats:
        return self.gram.take(places[-count:], axis=0).take(places, axis=1).T


def products_of(loss: Loss, columns: Floats) -> Products:
    is_tall = 0 < len(columns) <= columns.shape[1] + 1
    return (Gram if loss.is_quadratic and is_tall else Products)(loss, columns)
