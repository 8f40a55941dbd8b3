"""What a penalized fit minimises besides its penalty: half the mean deviance.

Rows are scaled by the roots of the weights' shares, so that a plain product of
two columns is a weighted mean. `fitted` is a combination of those columns, or a row for each fit.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack

from modeldsl.core.columns import Floats, Positions
from modeldsl.estimators.penalized.design_rows import DesignRows, SharedTable
from modeldsl.estimators.problem import Problem
from modeldsl.linalg.arrays import row_squares
from modeldsl.linalg.r_factor import r_factor

_MANY_COLUMNS = 200
_LEAST_LEFT = 1e-6  # of a column's sum of squares, which leaves ten digits
_LEAST_GAIN = 1e-5  # in the share of deviance explained, for which glmnet's path goes on


class Loss(ABC):
    is_quadratic: bool
    design: DesignRows
    constant: Floats  # a column of ones, scaled
    response: Floats  # scaled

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

    def __init__(self, design: DesignRows, constant: Floats, response: Floats) -> None:
        self.design, self.constant, self.response = design, constant, response

    @classmethod
    def of(cls, problem: Problem, design: DesignRows) -> Squares:
        return cls(design, design.scale, problem.target * design.scale)

    @classmethod
    def reduced(cls, problem: Problem, triangle: Floats | None = None) -> Squares:
        """`triangle` is the problem's `r_factor`, where that is already known."""
        if problem.scope.intercept:
            triangle = rows = problem.r_factor if triangle is None else triangle
        else:
            with_ones = np.column_stack([np.ones(len(problem)), problem.matrix])
            triangle = r_factor(with_ones, problem.weights)
            rows = triangle[:, 1:]
        scale = np.full(len(rows), problem.total_weight**-0.5)
        design = DesignRows(SharedTable(rows[:, :-1].T), scale)
        return cls(design, triangle[:, 0] * scale, rows[:, -1] * scale)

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

    def __init__(self, problem: Problem, design: DesignRows) -> None:
        self.design, self.y, self.family = design, problem.y, problem.family
        self.scale = self.constant = design.scale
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


def loss_of(
    problem: Problem, table: SharedTable | None = None, rows: Positions | None = None
) -> Loss:
    """If the problem is some `rows` of a `table`, its columns are not copied."""
    is_linear = problem.family.is_linear
    if is_linear and len(problem) > 2 * problem.scope.width:
        return Squares.reduced(problem)
    weights = np.ones(len(problem)) if problem.weights is None else problem.weights
    scale = np.sqrt(weights / problem.total_weight)
    design = DesignRows(table or SharedTable(problem.x.T), scale, rows)
    return Squares.of(problem, design) if is_linear else Deviance(problem, design)


@dataclass(frozen=True)
class Objective:
    loss: Loss
    mix: float
    pull_size: float  # the most that any column could pull at the start of the path
    deviance: float  # there
    rounding: float  # a pull no larger than this is only rounding


class Losses:
    """The losses on a problem, and on the folds of its rows.

    With many columns, reducing a training set anew is most of a fold's work. Taking the other rows'
    cross-products from the whole's is far cheaper, and is used wherever it loses few digits.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem, self.whole = problem, loss_of(problem)
        is_reduced = len(self.whole.response) < len(problem)
        self._table = None if is_reduced or problem.relearn else self.whole.design.table
        is_possible = is_reduced and problem.scope.intercept and not problem.relearn
        self._subtracts = is_possible and problem.scope.width > _MANY_COLUMNS

    @cached_property
    def _gram(self) -> Floats:
        return self._problem.r_factor.T @ self._problem.r_factor

    def on(self, rows: Positions, part: Problem) -> Loss:
        """`part` is the problem on just those rows."""
        if self._subtracts and 2 * len(rows) > len(self._problem):
            others = np.delete(np.arange(len(self._problem)), rows)
            values, weights = self._problem.matrix[others], self._problem.weights
            if weights is not None:
                values *= np.sqrt(weights[others, None])
            gram = values.T @ values
            np.subtract(self._gram, gram, out=gram)
            triangle, failed = lapack.dpotrf(gram.T, overwrite_a=True)
            left = triangle.diagonal() ** 2
            if not failed and (left > _LEAST_LEFT * self._gram.diagonal()).all():
                return Squares.reduced(part, triangle)
        return loss_of(part, self._table, rows if self._table else None)
