"""Counts with variance mean + mean²/θ. An infinite θ gives the Poisson model."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from modeldsl.core.columns import Floats
from modeldsl.families.family import ErrorNames
from modeldsl.families.glm import x_log_x
from modeldsl.families.poisson import Poisson

if TYPE_CHECKING:
    from modeldsl.estimators.likelihood import Likelihood


@dataclass(frozen=True)
class NegativeBinomial(Poisson):
    name = "negbin"
    summary = "Negative binomial regression, for counts that vary more than Poisson's."
    example = "let coins = round(4 * tip)\nfit coins ~ party family negbin"
    in_statsmodels = "NegativeBinomial"
    canonical_link = None
    tests = ("reset",)
    # Each model has its own θ, so only likelihoods compare. c is the same for all of them.
    error_names = ErrorNames("-2 log L + c")

    theta: float = math.inf  # until it is fitted

    @property
    def poisson(self) -> Poisson:
        return Poisson(self.link)

    @property
    def likelihood(self) -> type[Likelihood]:
        from modeldsl.estimators.negbin import NegativeBinomialLikelihood

        return NegativeBinomialLikelihood

    @property
    def ancillaries(self) -> int:
        return 1  # log θ

    def coefficient_count(self, rank: Any) -> Any:
        return rank

    def parameter_count(self, rank: Any) -> Any:
        return rank + 1

    def backend(self, **settings: Any) -> Any:
        if self.theta == math.inf:
            return self.poisson.backend()
        return super().backend(alpha=1 / self.theta)

    def variance(self, mean: Floats) -> Floats:
        return mean + mean**2 / self.theta

    def unit_deviance(self, y: Floats, predictor: Floats) -> Floats:
        if self.theta == math.inf:
            return super().unit_deviance(y, predictor)
        mean = self.mean(predictor)
        spread = (y + self.theta) * np.log1p((y - mean) / (mean + self.theta))
        return 2 * (x_log_x(y) - y * np.log(np.maximum(mean, 1e-300)) - spread)

    @property
    def kind(self) -> str:
        return self._with_link_named("negative binomial")

    @property
    def figures(self) -> dict[str, float]:
        return {"theta": self.theta}

    def introduction(self, name: str) -> str:
        if self.theta < math.inf:
            return ""
        return (
            "These counts show no overdispersion, so theta is infinite and this is the Poisson "
            "fit. `family poisson` gives it with one parameter fewer."
        )

    def overdispersed(self, y: Floats) -> str:
        return ""
