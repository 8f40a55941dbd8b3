"""What a penalized fit minimises besides its penalty: half the mean deviance.

Rows are scaled by the roots of the weights' shares, so that a plain product of
two columns is a weighted mean. `fitted` is a combination of those columns, or a row for each fit.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.linalg import lapack

from modeldsl.core.columns import Floats, Positions
from modeldsl.estimators.problem import Problem
from modeldsl.linalg.arrays import row_squares
from modeldsl.linalg.r_factor import r_factor

_MANY_COLUMNS = 200
_LEAST_LEFT = 1e-6  # of a column's sum of squares, which leaves ten digits
_LEAST_GAIN = 1e-5  # in the share of deviance explained, for which glmnet's path goes on


class Loss(ABC):
    is_quadratic: bool
    rows: Floats  # of the design's columns and the response, not yet scaled
    scale: Floats  # for each row
    constant: Floats  # a column of ones, scaled
    response: Floats  # scaled

    def columns(self, out: Floats | None = None) -> Floats:
        """The design's columns, scaled: (columns, rows)."""
        return np.multiply(self.rows[:, :-1].T, self.scale, out=out)

    @property
    @abstractmethod
    def target(self) -> Floats:
        """Its least-squares fit is the loss's minimum or, if that is not quadratic, a start."""

    @abstractmethod
    def residuals(self, fitted: Floats) -> Floats: ...

    @abstractmethod
    def deviance(self, fitted: Floats) -> Any: ...

    def held_out_deviance(self, fitted: Floats) -> Any:
        return self.deviance(fitted)

    def root_variances(self, fitted: Floats) -> Floats | float:
        return 1.0

    def least_gain(self, explained: Floats) -> Floats | float:
        return _LEAST_GAIN

    def ridge_unit(self) -> float:
        return 1.0


class Squares(Loss):
    """Least squares. Many rows are reduced to a few that pose the same problem."""

    is_quadratic = True

    def __init__(self, problem: Problem, reduced: Floats | None = None) -> None:
        """`reduced` is the problem's `r_factor`, where that is already known."""
        if reduced is None and len(problem) <= 2 * problem.scope.width:
            self.rows, self.scale = problem.matrix, _root_shares(problem)
            self.constant = self.scale
        else:
            if problem.scope.intercept:
                reduced = self.rows = problem.r_factor if reduced is None else reduced
            else:
                with_ones = np.column_stack([np.ones(len(problem)), problem.matrix])
                reduced = r_factor(with_ones, problem.weights)
                self.rows = reduced[:, 1:]
            self.scale = np.full(len(reduced), problem.total_weight**-0.5)
            self.constant = reduced[:, 0] * self.scale
        self.response = self.rows[:, -1] * self.scale

    @property
    def target(self) -> Floats:
        return self.response

    def residuals(self, fitted: Floats) -> Floats:
        return self.response - fitted

    def deviance(self, fitted: Floats) -> Any:
        return row_squares(self.response - fitted)

    def least_gain(self, explained: Floats) -> Floats:
        return _LEAST_GAIN * explained

    def ridge_unit(self) -> float:
        """glmnet scales the response first, so that its ridge penalty is in units of its spread."""
        return float(self.deviance(self.constant * (self.constant @ self.target))) ** 0.5 or 1.0


class Deviance(Loss):
    """Any other family, with its canonical link."""

    is_quadratic = False

    def __init__(self, problem: Problem) -> None:
        self.rows, self.y, self.family = problem.matrix, problem.y, problem.family
        self.scale = self.constant = _root_shares(problem)
        self.offset, self.shares = problem.offset, self.scale**2
        self.response = self.y * self.scale

    def _predictor(self, fitted: Floats) -> Floats:
        eta = fitted / self.scale
        return eta if self.offset is None else eta + self.offset

    def residuals(self, fitted: Floats) -> Floats:
        return (self.y - self.family.mean(self._predictor(fitted))) * self.scale

    def root_variances(self, fitted: Floats) -> Floats:
        return np.sqrt(self.family.variance(self.family.mean(self._predictor(fitted))) + 1e-30)

    def deviance(self, fitted: Floats) -> Any:
        return self.family.deviance(self.y, self._predictor(fitted), self.shares)

    def held_out_deviance(self, fitted: Floats) -> Any:
        eta = self.family.short_of_certain(self._predictor(fitted))
        return self.family.deviance(self.y, eta, self.shares)

    @property
    def target(self) -> Floats:
        level = self.family.link(self.shares @ self.y * (1 - 1e-9) + 1e-12)  # kept off 0 and 1
        return self.constant * (level if self.offset is None else level - self.shares @ self.offset)


def loss_of(problem: Problem) -> Loss:
    return Squares(problem) if problem.family.is_linear else Deviance(problem)


class TrainingLosses:
    """The loss on all but some rows.

    With many columns, reducing the other rows anew is most of a fold's work. Taking the few rows'
    cross-products from the whole's is far cheaper, and is used wherever it loses few digits.
    """

    def __init__(self, problem: Problem) -> None:
        is_worthwhile = _MANY_COLUMNS < problem.scope.width < len(problem) / 2
        is_possible = problem.family.is_linear and problem.scope.intercept and not problem.relearn
        self._problem, self._gram = problem, None
        if is_worthwhile and is_possible:
            self._gram = problem.r_factor.T @ problem.r_factor

    def without(self, held_out: Positions, training: Problem) -> Loss:
        """The two must make up the whole problem."""
        if self._gram is not None:
            rows, weights = self._problem.matrix[held_out], self._problem.weights
            if weights is not None:
                rows *= np.sqrt(weights[held_out, None])
            gram = rows.T @ rows
            np.subtract(self._gram, gram, out=gram)
            triangle, failed = lapack.dpotrf(gram.T, overwrite_a=True)
            if (
                not failed
                and (triangle.diagonal() ** 2 > _LEAST_LEFT * self._gram.diagonal()).all()
            ):
                return Squares(training, triangle)
        return loss_of(training)


def _root_shares(problem: Problem) -> Floats:
    weights = np.ones(len(problem)) if problem.weights is None else problem.weights
    return np.sqrt(weights / problem.total_weight)
