"""What every estimator gives: estimates that predict, and how they fitted the training rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

import numpy as np

from modeldsl.core.columns import Floats, Mask
from modeldsl.estimators.problem import Problem, predictor_of
from modeldsl.estimators.separation import Separation
from modeldsl.linalg.aliasing import Aliasing

if TYPE_CHECKING:
    from modeldsl.families.family import Family

_NUDGE = 1e-4  # of a standard error, for the delta method


@dataclass(frozen=True, eq=False)
class Estimates:
    """Plain data, with nothing of the training rows."""

    family: Family  # with what it has learnt, such as θ
    shift: Floats  # (columns + 1,): the problem's
    parameters: Floats  # for the shifted columns; 0 for one that is left out
    estimated: Mask  # (columns,)
    # (parameters, any): their covariance is this times its transpose. A shrunken fit has none.
    covariance_factor: Floats | None = None
    df: float = math.inf  # of the t distribution for its intervals and tests
    dispersion: float = 1.0
    aliasing: Aliasing | None = None  # if some columns are redundant
    separation: Separation | None = None

    @property
    def rank(self) -> int:
        return int(self.estimated.sum())

    def by_column(self, values: Floats) -> Floats:
        """Parameters, or a covariance factor, as (columns, equations, ...) without ancillaries."""
        shape = len(self.estimated), self.family.equations
        return values[: math.prod(shape)].reshape(*shape, *values.shape[1:])

    @property
    def ancillary(self) -> Floats:
        return self.parameters[len(self.parameters) - self.family.ancillaries :]

    def unshifted(self, values: Floats) -> Floats:
        """As `by_column`, for the columns as they were."""
        moved = self.by_column(values).copy()
        moved[:1] -= np.tensordot(self.shift[:-1], moved, 1)
        return moved

    @property
    def coefficients(self) -> Floats:
        """(columns, equations)."""
        coefficients = self.unshifted(self.parameters)
        coefficients[:1] += self.shift[-1]
        return coefficients

    def predict(self, design: Floats, offset: Floats | None) -> Floats:
        """Each row's predictor."""
        offset = self.shift[-1] + (0 if offset is None else offset)
        return predictor_of(self.family, self.parameters, design - self.shift[:-1], offset)

    def standard_errors(self, shifted: Floats) -> Floats:
        """(rows, equations): of η at rows of shifted columns, or at differences of rows."""
        if self.covariance_factor is None:
            return np.full((len(shifted), self.family.equations), np.nan)
        along = np.tensordot(shifted, self.by_column(self.covariance_factor), 1)
        return np.hypot.reduce(along, axis=-1, initial=0.0)

    def delta_method(self, figure: Callable[[Estimates], Floats]) -> Floats:
        """The standard errors of any smooth function of the estimates."""
        assert self.covariance_factor is not None
        variance = np.zeros_like(figure(self))
        for nudge in _NUDGE * self.covariance_factor.T:
            up, down = (replace(self, parameters=self.parameters + s * nudge) for s in (1, -1))
            variance += ((figure(up) - figure(down)) / (2 * _NUDGE)) ** 2
        return np.sqrt(variance)

    def on_columns(self, columns: Mask) -> Estimates:
        """Without other columns, whose coefficients are all 0."""
        slopes = self.by_column(self.parameters)[columns].ravel()
        return replace(
            self,
            shift=self.shift[np.append(columns, True)],
            parameters=np.append(slopes, self.ancillary),
            estimated=self.estimated[columns],
        )


@dataclass(frozen=True, eq=False)
class Fit:
    estimates: Estimates
    predictor: Floats  # of the training rows
    deviance: float  # on the scale that all models of these rows share
    # A factor of the inverse information: the covariance factor before dispersion or sandwich.
    unscaled_factor: Floats | None = None
    is_perfect: bool = False
    converged: bool = True
    separated_rows: Mask | None = None

    @classmethod
    def at(cls, problem: Problem, parameters: Floats) -> Fit:
        """For coefficients that were shrunk, and so have no covariance."""
        estimated = parameters != 0
        estimated[: problem.scope.intercept] = True
        predictor = problem.predictor(parameters)
        deviance = float(problem.family.deviance(problem.y, predictor, problem.weights))
        return cls(
            Estimates(problem.family, problem.shift, parameters, estimated), predictor, deviance
        )

    @property
    def rank(self) -> int:
        return self.estimates.rank

    @property
    def df_residual(self) -> int:
        return len(self.predictor) - self.estimates.family.coefficient_count(self.rank)

    def with_dispersion(self, pearson: float) -> Fit:
        """With the classical covariance, for a family that estimates its dispersion."""
        assert self.unscaled_factor is not None
        dispersion = pearson / self.df_residual if self.df_residual > 0 else np.nan
        estimates = replace(
            self.estimates,
            covariance_factor=self.unscaled_factor * math.sqrt(dispersion),
            df=self.df_residual,
            dispersion=dispersion,
        )
        return replace(self, estimates=estimates)


class Estimator(Protocol):
    def fit(self, problem: Problem) -> Fit:
        """The model with all the problem's columns, and its classical covariance."""
