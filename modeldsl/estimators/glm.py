"""The likelihood of a generalised linear model, with any link."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from modeldsl.core.columns import Floats, Mask
from modeldsl.core.errors import ScriptError
from modeldsl.estimators.likelihood import Likelihood
from modeldsl.estimators.newton import Solution
from modeldsl.linalg.r_factor import cross_products, inverse_of, r_factor, times

if TYPE_CHECKING:
    from modeldsl.families.glm import Glm

_CACHED_VALUES = 1 << 15
_MOST_WEIGHT = 1e14  # times the typical one
_EDGE = 1e-7  # a mean this near the end of its range, for the size of the others, is at it
_LEAST_VARIANCE = 1e-12  # statsmodels divides by each row's, which rounds to 0 for a sure thing


@dataclass(frozen=True, eq=False)
class GlmLikelihood(Likelihood):
    takes_sparse = True

    family: Glm

    @property
    def _is_sparse(self) -> bool:
        return not isinstance(self.x, np.ndarray)

    def _blocks(self, parameters: Floats) -> list[GlmLikelihood]:
        """Runs of rows whose predictions, for all these models, stay in the processor's cache."""
        size = max(256, _CACHED_VALUES // max(len(np.atleast_2d(parameters)), 1))
        if size >= len(self.y) or self._is_sparse:
            return [self]
        parts = self.x, self.y, self.weights, self.offset
        return [
            GlmLikelihood(*(p if p is None else p[at : at + size] for p in parts), self.family)  # type: ignore[arg-type, call-arg]
            for at in range(0, len(self.y), size)
        ]

    def predictor(self, parameters: Floats) -> Floats:
        eta = parameters @ self.x.T
        return eta if self.offset is None else eta + self.offset

    def deviance(self, parameters: Floats) -> Any:
        return sum(Likelihood.deviance(block, parameters) for block in self._blocks(parameters))

    def _scores(self, parameters: Floats) -> Floats:
        return self.weighted(self.family.score(self.y, self.predictor(parameters)))

    def gradient(self, parameters: Floats) -> Floats:
        return sum(block._scores(parameters) @ block.x for block in self._blocks(parameters))  # type: ignore[return-value]

    def row_scores(self, parameters: Floats) -> Floats:
        return times(self.x, self._scores(parameters)[:, None])

    def _column_weights(self, parameters: Floats) -> Floats:
        """The working weights."""
        weights = self.family.information(self.predictor(parameters))
        if not self.family.is_canonical:  # at the edge of the means' range they have no bound
            weights = np.fmin(weights, _MOST_WEIGHT * self._typical_weight)
        # Under complete separation every weight vanishes, and a fixed floor would stall Newton.
        return self.weighted(np.maximum(weights, 1e-16 * np.clip(weights.max(), 1e-280, 1)))

    @cached_property
    def _typical_weight(self) -> float:
        return self.family.information(self.family.link(np.array([self.y.mean()])))[0]

    def information(self, parameters: Floats) -> Floats:
        return cross_products(self.x, self._column_weights(parameters))

    def inverse_factor(self, parameters: Floats) -> Floats:
        if not self.size:
            return np.zeros((0, 0))
        return inverse_of(r_factor(self.x, self._column_weights(parameters)))

    @property
    def is_information_exact(self) -> bool:
        return self.family.is_canonical

    @cached_property
    def _total_deviance(self) -> float:
        mean = np.full(len(self.y), np.average(self.y, weights=self.weights))
        return float(self.family.deviance(self.y, self.family.link(mean), self.weights))

    @property
    def least_deviance(self) -> float:
        is_scaled = self.family.estimates_dispersion and self._total_deviance > 0
        return 1e-9 * self._total_deviance if is_scaled else super().least_deviance

    @property
    def perfect(self) -> float:
        return 1e-9 * self.least_deviance if self.family.estimates_dispersion else -1.0

    def start(self) -> Floats:
        """Least squares on the link's scale, or a constant where that leaves the family's range."""
        average = np.average(self.y, weights=self.weights)
        if not np.isfinite(self.family.link(average)):  # every row has the same outcome
            average = np.float64(0.5)
        for mean in ((self.y + average) / 2, np.full(len(self.y), average)):
            target = self.family.link(mean) - (0 if self.offset is None else self.offset)
            weights = self.weighted(self.family.information(self.family.link(mean)))
            if np.isfinite(target + weights).all():
                factor = inverse_of(r_factor(self.x, weights))
                start = factor @ (factor.T @ ((weights * target) @ self.x))
                if np.isfinite(self.deviance(start)):
                    return start
        raise ScriptError(
            f"No coefficients were found at which the {self.family.link.name} link gives every row "
            "a possible mean.",
            "Leave out `link`.",
        )

    def solve(self, start: Floats | None = None, ceiling: float = np.inf) -> Solution:
        solution = super().solve(start, ceiling)
        is_at_edge = self.needs_own_solve(solution.parameters[None])[0]
        return solution._replace(converged=False) if is_at_edge else solution

    def needs_own_solve(self, parameters: Floats) -> Mask:
        """With some links a finite η reaches the end of the means' range, and no errors hold."""
        found = np.zeros(len(parameters), bool)
        for end in self.family.range:
            if np.isfinite(end) and np.isfinite(eta := self.family.link(np.float64(end))):
                gaps = np.abs(self.predictor(parameters) - eta)
                found |= ~(gaps.min(axis=-1) > _EDGE * gaps.mean(axis=-1))
        return found

    def drift(self, parameters: Floats, step: Floats) -> Floats:
        return (self.x @ step) * self.family.link.tail_rate(self.predictor(parameters))

    def suits_statsmodels(self, solution: Solution) -> bool:
        if self._is_sparse or not self.size:
            return False
        if not solution.converged or self.separated_rows(solution).any():
            return False
        eta = self.predictor(solution.parameters)
        return min(self.family.variance_at(eta).min(), np.abs(self.family.mean(eta)).min()) > (
            _LEAST_VARIANCE
        )

    def backend(self, design: Any, y: Any) -> Any:
        from statsmodels.genmod.generalized_linear_model import GLM

        family = self.family.backend()
        return GLM(y, design, family, offset=self.offset, var_weights=self.weights)

    def _fit_backend(self, start: Floats, is_warm: bool) -> tuple[Floats, Floats]:
        model = self.backend(self.x, self.y)
        if is_warm:
            results = model.fit(start, 1, "newton", scale=1.0, cov_type="eim", max_start_irls=0)
        else:
            results = model.fit(start, scale=1.0, tol=1e-11, tol_criterion="params")
        return results.params, results.normalized_cov_params
