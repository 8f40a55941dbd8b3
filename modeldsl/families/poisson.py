"""Counts whose variance is their mean."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from modeldsl.core.columns import Floats
from modeldsl.families.family import Fault, Ratio
from modeldsl.families.glm import Glm, total, x_log_x
from modeldsl.families.links import IDENTITY, LOG, Link


@dataclass(frozen=True)
class Poisson(Glm):
    name: ClassVar[str] = "poisson"
    summary = "For counts whose variance is about their mean."
    example = "fit party ~ meal family poisson"
    in_statsmodels = "Poisson"
    links = (LOG, IDENTITY)
    canonical_link: ClassVar[Link | None] = LOG
    measure: ClassVar[str] = "counts"
    tests: ClassVar[tuple[str, ...]] = ("reset", "dispersion")

    link: Link = LOG

    def fault(self, name: str, y: Floats, weights: Floats | None) -> Fault:
        return Fault(
            (y < 0) | (y % 1 > 0) | (y > 2**53),
            "is not a count: 0, 1, 2, ...",
            "For a rate, model the count and add `offset(log(exposure))`. For an amount, leave "
            "out `family`.",
        )

    def lacking(self, y: Floats) -> str | None:
        return None if y.any() else "a count above 0"

    def variance(self, mean: Floats) -> Floats:
        return mean

    def unit_deviance(self, y: Floats, predictor: Floats) -> Floats:
        mean = self.mean(predictor)
        return 2 * (x_log_x(y) - y - y * (predictor if self.link is LOG else np.log(mean)) + mean)

    def loglik_constant(self, y: Floats, weights: Floats | None) -> float:
        from scipy.special import gammaln

        return total(x_log_x(y) - y - gammaln(y + 1), weights)

    @property
    def kind(self) -> str:
        return self._with_link_named("Poisson")

    def ratio(self, name: str, has_offset: bool) -> Ratio | None:
        what = f"expected {'rate' if has_offset else 'count'} of {name}"
        return Ratio("rate_ratio", (what,)) if self.link is LOG else None

    @property
    def certainty(self) -> str:
        return "a count of zero"

    def overdispersed(self, y: Floats) -> str:
        return "`family negbin` or `family quasipoisson`"
