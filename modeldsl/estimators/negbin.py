"""The negative binomial likelihood, in the coefficients and log θ together.

Its deviance is measured from the saturated Poisson model, so models with different θ compare.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from modeldsl.core.columns import Floats, Mask
from modeldsl.estimators import newton
from modeldsl.estimators.glm import GlmLikelihood
from modeldsl.estimators.likelihood import Likelihood
from modeldsl.estimators.newton import Solution

if TYPE_CHECKING:
    from modeldsl.families.negbin import NegativeBinomial

_POISSON = 100.0  # the log θ that stands for infinity
_LARGE = 1e7  # past this θ, a series takes over from the gamma functions
_FLAT = 8.0  # past this log θ, the likelihood is too flat for a shared Hessian


@dataclass(frozen=True, eq=False)
class NegativeBinomialLikelihood(Likelihood):
    family: NegativeBinomial

    def _at(self, log_theta: float) -> GlmLikelihood:
        """With θ held fixed it is a GLM."""
        theta = math.inf if log_theta >= _POISSON else math.exp(log_theta)
        family = replace(self.family, theta=theta)
        return _AtTheta(self.x, self.y, self.weights, self.offset, family)

    @cached_property
    def _counts(self) -> tuple[Floats, Any]:
        """The distinct counts, which are all that gamma functions need, and each row's."""
        return np.unique(self.y, return_inverse=True)

    def _parts(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        eta = self.predictor(parameters)
        return eta, self.family.mean(eta), np.exp(np.minimum(parameters[..., -1:], _POISSON))

    def row_losses(self, parameters: Floats) -> Floats:
        (eta, mean, theta), (counts, places) = self._parts(parameters), self._counts
        exact = special.gammaln(counts + theta) - special.gammaln(theta) - counts * np.log(theta)
        rising = np.where(theta > _LARGE * counts[-1], counts * (counts - 1) / (2 * theta), exact)
        gain = rising[..., places] + mean - (self.y + theta) * np.log1p(mean / theta)
        return self.family.poisson.unit_deviance(self.y, eta) - 2 * gain

    def deviance(self, parameters: Floats) -> Any:
        return self.weighted(self.row_losses(parameters)).sum(axis=-1)

    def _scores(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Each row's slope in η and in log θ."""
        (eta, mean, theta), (counts, places) = self._parts(parameters), self._counts
        errors = (self.y - mean) / (mean + theta)
        rising = special.digamma(counts + theta) - special.digamma(theta)
        in_theta = theta * (rising[..., places] - np.log1p(mean / theta) - errors)
        in_eta = theta * errors * self.family.link.slope(eta) / np.maximum(mean, 1e-300)
        return self.weighted(in_eta), self.weighted(in_theta * (theta < _LARGE * counts[-1]))

    def gradient(self, parameters: Floats) -> Floats:
        in_eta, in_theta = self._scores(parameters)
        return np.concatenate([in_eta @ self.x, in_theta.sum(axis=-1, keepdims=True)], axis=-1)

    def row_scores(self, parameters: Floats) -> Floats:
        """As in R, errors treat θ as known."""
        return np.pad(self.x * self._scores(parameters)[0][:, None], [(0, 0), (0, 1)])

    def information(self, parameters: Floats) -> Floats:
        information = np.pad(self._at(parameters[-1]).information(parameters[:-1]), (0, 1))
        nudged = np.array([parameters, parameters])
        nudged[:, -1] += (-1e-3, 1e-3)
        below, above = self._scores(nudged)[1]
        # Far from the maximum it is not concave in log θ. A step of 1 is then enough.
        information[-1, -1] = max((below - above).sum() / 2e-3, abs(above.sum()), 1e-12)
        return information

    @property
    def is_information_exact(self) -> bool:
        return False

    def start(self) -> Floats:
        """The Poisson fit, with θ by the method of moments."""
        slopes = self._at(_POISSON).solve().parameters
        mean = self.family.mean(self._at(_POISSON).predictor(slopes))
        excess = self.weighted((self.y - mean) ** 2 - self.y).sum()  # the score for 1/θ, at 0
        log_theta = np.log(self.weighted(mean**2).sum() / excess) if excess > 0 else _POISSON
        return np.append(slopes, log_theta)

    def solve(self, start: Floats | None = None, ceiling: float = np.inf) -> Solution:
        if start is not None and start[-1] < _FLAT:
            solution = newton.solve(self, start, ceiling)
            if solution.parameters[-1] < _FLAT:
                return solution
        return newton.solve(self, None, ceiling)

    def least(self) -> float:
        return self._at(min(math.log(self.family.theta), _POISSON)).least()

    def needs_own_solve(self, parameters: Floats) -> Mask:
        return parameters[:, -1] >= _FLAT

    def drift(self, parameters: Floats, step: Floats) -> Floats:
        return self._at(parameters[-1]).drift(parameters[:-1], step[:-1])

    def fitted_family(self, parameters: Floats) -> NegativeBinomial:
        return self._at(parameters[-1]).family  # type: ignore[return-value]

    def covariance_factor(self, parameters: Floats) -> Floats:
        return np.pad(self._at(parameters[-1]).inverse_factor(parameters[:-1]), [(0, 1), (0, 0)])

    def suits_statsmodels(self, solution: Solution) -> bool:
        slopes = solution._replace(
            parameters=solution.parameters[:-1], last_step=solution.last_step[:-1]
        )
        return self._at(solution.parameters[-1]).suits_statsmodels(slopes)

    def backend(self, design: Any, y: Any) -> Any:
        return _AtTheta(self.x, self.y, self.weights, self.offset, self.family).backend(design, y)

    def _fit_backend(self, start: Floats, is_warm: bool) -> tuple[Floats, Floats]:
        """A GLM at the θ that maximises statsmodels' own likelihood, as R's glm.nb has it."""
        from scipy.optimize import minimize_scalar

        def loss(log_theta: float) -> float:
            return -self._at(log_theta).backend(self.x, self.y).fit(start[:-1], tol=1e-12).llf

        log_theta = start[-1]
        if not is_warm and log_theta < _POISSON:
            log_theta = minimize_scalar(loss, bounds=(-12, 15), options={"xatol": 1e-8}).x
        slopes, covariance = self._at(log_theta)._fit_backend(start[:-1], is_warm)
        return np.append(slopes, log_theta), np.pad(covariance, (0, 1))


class _AtTheta(GlmLikelihood):
    @property
    def size(self) -> int:
        return self.x.shape[1]
