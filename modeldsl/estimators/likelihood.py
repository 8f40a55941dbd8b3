"""A family's likelihood on some rows and columns: what Newton's method and statsmodels work on.

`parameters` may be one vector, or a row for each of many models.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from scipy.linalg import lapack

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.estimators import newton
from modeldsl.estimators.newton import Solution
from modeldsl.estimators.problem import predictor_of
from modeldsl.estimators.separation import LEAST_DRIFT
from modeldsl.linalg.r_factor import inverse_of, r_factor

if TYPE_CHECKING:
    from modeldsl.families.family import Family


@dataclass(frozen=True, eq=False)
class Likelihood(ABC):
    takes_sparse: ClassVar[bool] = False

    x: Floats  # (rows, columns), each of norm about 1
    y: Floats
    weights: Floats | None
    offset: Floats | None
    family: Family

    # ---- What each family's likelihood defines ----

    @abstractmethod
    def start(self) -> Floats: ...

    @abstractmethod
    def gradient(self, parameters: Floats) -> Floats:
        """Of the log-likelihood."""

    @abstractmethod
    def information(self, parameters: Floats) -> Floats:
        """(parameters, parameters), for one model."""

    @abstractmethod
    def row_scores(self, parameters: Floats) -> Floats:
        """(rows, parameters): each row's part of the gradient, for one model."""

    @abstractmethod
    def drift(self, parameters: Floats, step: Floats) -> Floats:
        """How far a step moves each row's log odds."""

    @abstractmethod
    def backend(self, design: Any, y: Any) -> Any:
        """The statsmodels model of this design."""

    @abstractmethod
    def _fit_backend(self, start: Floats, is_warm: bool) -> tuple[Floats, Floats]:
        """statsmodels' estimates and their covariance, as our parameters."""

    # ---- What it may change ----

    @property
    def is_information_exact(self) -> bool:
        """False if `information` is only the expected one, so that Newton converges slowly."""
        return True

    @property
    def least_deviance(self) -> float:
        """Precision is relative to the deviance, or to this if that is larger."""
        return 0.1

    @property
    def perfect(self) -> float:
        """At or below this, a deviance is rounding error, and gives no dispersion."""
        return -1.0

    def deviance(self, parameters: Floats) -> Any:
        return self.family.deviance(self.y, self.predictor(parameters), self.weights)

    def row_losses(self, parameters: Floats) -> Floats:
        """Each row's deviance, before weights, when the rows are held out."""
        return self.family.unit_deviance(self.y, self.predictor(parameters))

    def solve(self, start: Floats | None = None, ceiling: float = np.inf) -> Solution:
        return newton.solve(self, start, ceiling)

    def results(self, design: Any, y: Any, coefficients: Floats, ancillary: Floats) -> Any:
        """statsmodels' results for the whole design, started from our estimates."""
        return self.backend(design, y).fit(coefficients.ravel("F"), disp=False)

    def least(self) -> float:
        """The residual deviance at the maximum, with whatever the family has learnt held fixed."""
        return self.solve().deviance

    def needs_own_solve(self, parameters: Floats) -> Mask:
        """The models whose gradient can vanish short of the maximum."""
        return np.zeros(len(parameters), bool)

    def inverse_factor(self, parameters: Floats) -> Floats:
        """A triangle whose product with its transpose is the inverse information."""
        information = self.information(parameters)
        lengths = np.sqrt(np.maximum(information.diagonal(), 1e-300))
        cosines = information / lengths / lengths[:, None]
        for ridge in (0, 1e-13, 1e-9, 1e-5, len(cosines)):  # separation can leave it singular
            triangle, failed = lapack.dpotrf(cosines + ridge * np.eye(len(cosines)))
            if not failed:
                break
        return inverse_of(triangle * lengths)

    def covariance_factor(self, parameters: Floats) -> Floats:
        return self.inverse_factor(parameters)

    def suits_statsmodels(self, solution: Solution) -> bool:
        """Whether statsmodels can finish from there, quickly and with all its digits."""
        return False

    def fitted_family(self, parameters: Floats) -> Family:
        return self.family

    def _column_weights(self, parameters: Floats) -> Floats | None:
        """The weights under which statsmodels' columns should be orthonormal."""
        return self.prior_weights / self.prior_weights.sum()

    # ---- What they share ----

    @property
    def size(self) -> int:
        return self.x.shape[1] * self.family.equations + self.family.ancillaries

    @property
    def prior_weights(self) -> Floats:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def on(self, columns: Sequence[int] | Positions) -> Self:
        return replace(self, x=self.x[:, columns])

    def places(self, columns: Sequence[int] | Positions) -> list[int]:
        """Where the parameters of a model with just these columns stand."""
        equations, ancillary = self.family.equations, self.size - self.family.ancillaries
        own = [column * equations + each for column in columns for each in range(equations)]
        return own + list(range(ancillary, self.size))

    def predictor(self, parameters: Floats) -> Floats:
        return predictor_of(self.family, parameters, self.x, self.offset)

    def weighted(self, values: Floats) -> Floats:
        return values if self.weights is None else values * self.weights

    def separated_rows(self, solution: Solution) -> Mask:
        return np.abs(self.drift(solution.parameters, solution.last_step)) > LEAST_DRIFT

    def by_statsmodels(self, start: Floats, is_warm: bool) -> tuple[Floats, Floats]:
        """The estimates, and a factor of their covariance. A warm start needs only one step."""
        triangle = r_factor(self.x, self._column_weights(start))
        mixing = inverse_of(triangle)
        back, width = np.eye(self.size), self.size - self.family.ancillaries
        back[:width, :width] = np.kron(mixing, np.eye(self.family.equations))
        there: Floats = np.linalg.solve(back, start).astype(float)
        recombined = replace(self, x=self.x @ mixing)
        parameters, covariance = recombined._fit_backend(there, is_warm)
        return back @ parameters, back @ factor_of(covariance)


def factor_of(covariance: Floats) -> Floats:
    """A matrix whose product with its transpose is this one, which may be singular."""
    if not np.isfinite(covariance).all():
        return np.full_like(covariance, np.nan)
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.sqrt(np.maximum(values, 0))


def fit_weighted(model: Any, weights: Floats, start: Floats) -> tuple[Floats, Floats]:
    """Estimates and their covariance for a statsmodels model that takes no weights itself."""
    from statsmodels.base.model import GenericLikelihoodModel

    def loglike(parameters: Floats) -> float:
        return float(weights @ model.loglikeobs(parameters).reshape(len(weights), -1).sum(axis=1))

    weighted = GenericLikelihoodModel(weights, np.ones((len(weights), 1)), loglike=loglike)
    weighted.exog_names[:] = map(str, range(len(start)))
    weighted.df_model, weighted.df_resid = len(start) - 1, len(weights) - len(start)
    near = weighted.fit(start, "bfgs", 1000, disp=False, gtol=1e-8, skip_hessian=True).params
    results = weighted.fit(near, "newton", 3, disp=False)
    return results.params, results.normalized_cov_params
