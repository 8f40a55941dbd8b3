"""Positive amounts whose spread grows with their mean."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Floats
from modeldsl.families.family import Fault
from modeldsl.families.glm import Glm, total
from modeldsl.families.links import IDENTITY, INVERSE, LOG, Link


@dataclass(frozen=True)
class Gamma(Glm):
    name = "gamma"
    summary = "For positive amounts whose spread grows with their mean, such as costs."
    example = "fit tip ~ log(bill) family gamma"
    in_statsmodels = "Gamma"
    links = (LOG, INVERSE, IDENTITY)
    measure = "amounts"
    estimates_dispersion = True

    link: Link = LOG

    def fault(self, name: str, y: Floats, weights: Floats | None) -> Fault:
        return Fault(
            (y <= 0) | (y > 1e150),
            "is not a positive amount",
            "A gamma model needs values above 0. `family quasipoisson` also takes zeros.",
        )

    def variance(self, mean: Floats) -> Floats:
        return mean**2

    def unit_deviance(self, y: Floats, predictor: Floats) -> Floats:
        ratio = y / self.mean(predictor)
        return 2 * ((ratio - 1) - np.log(ratio))

    def loglik_constant(self, y: Floats, weights: Floats | None) -> float:
        return -total(np.log(y), weights)

    def loglik(self, deviance: Any, rows: int, total_weight: float) -> Any:
        """As in R, at the shape that the mean deviance gives."""
        from scipy.special import gammaln

        shape = np.divide(total_weight, deviance)
        stirling = np.log(shape / (2 * np.pi)) / 2 - 1 / (12 * shape)  # where the other cancels
        exact = shape * (np.log(shape) - 1) - gammaln(shape)
        return total_weight * (np.where(shape > 1e4, stirling, exact) - 0.5)

    def doubt_about_weights(self, y: Floats, weights: Floats) -> str:
        if 0.9 < weights.mean() < 1.1:
            return ""
        return (
            f"As in R, its AIC and BIC count the weights as {phrasing.number(weights.sum(), 3)} "
            f"cases, though there are {len(y):,} rows, so their unit decides which model wins. "
            "If they are only relative, divide them by their mean."
        )

    @property
    def kind(self) -> str:
        return self._with_link_named("gamma")
