"""Amounts with normal errors."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from modeldsl.core.columns import Floats
from modeldsl.families.family import ErrorNames, Family
from modeldsl.families.glm import Glm
from modeldsl.families.links import IDENTITY, INVERSE, LOG, Link

if TYPE_CHECKING:
    from modeldsl.estimators.fit import Estimator


@dataclass(frozen=True)
class Gaussian(Glm):
    name = "gaussian"
    summary = "Linear regression, for amounts. It is the default for a number."
    example = "fit tip ~ bill + party + meal"
    in_statsmodels = "Gaussian"
    links = (IDENTITY, LOG, INVERSE)
    canonical_link = IDENTITY
    range = (-np.inf, np.inf)
    metrics = ("rmse", "mae", "r2")
    tests = ("breusch_pagan", "shapiro_wilk", "reset")
    measure = "amounts"
    estimates_dispersion = True

    link: Link = IDENTITY

    def with_link(self, link: Link) -> Family:
        return Linear() if link is IDENTITY else Family.with_link(Gaussian(), link)

    @property
    def kind(self) -> str:
        return self._with_link_named("normal")

    def variance(self, mean: Floats) -> Floats:
        return np.ones_like(mean)

    def unit_deviance(self, y: Floats, predictor: Floats) -> Floats:
        return (y - self.mean(predictor)) ** 2

    def loglik_constant(self, y: Floats, weights: Floats | None) -> float:
        return 0.0 if weights is None else float(np.log(weights).sum() / 2)

    def loglik(self, deviance: Any, rows: int, total_weight: float) -> Any:
        return -rows / 2 * (np.log(deviance) + (math.log(2 * math.pi / rows) + 1))


@dataclass(frozen=True)
class Linear(Gaussian):
    """With the identity link, least squares does it all."""

    criteria: ClassVar[tuple[str, ...]] = (*Family.criteria, "adjr2", "cp", "loocv")
    error_names = ErrorNames("RSS", "Sum of squares", "MSE", "RMSE")
    intervals = ("prediction", "confidence")
    is_default = is_linear = response_has_free_scale = True

    @property
    def kind(self) -> str:
        return "linear"

    @property
    def estimator(self) -> Estimator:
        from modeldsl.estimators.least_squares import LeastSquares

        return LeastSquares()

    def extract_aic(self, deviance: Any, rank: Any, rows: int) -> Any:
        return rows * np.log(deviance / rows) + 2 * rank

    def held_out_score(self, mean_deviance: Floats) -> Floats:
        return np.sqrt(mean_deviance)

    def sandwich_df(self, df: int) -> float:
        return df

    def cluster_correction(self, rows: int, df_residual: int) -> float:
        return (rows - 1) / df_residual

    def residuals(self, y: Floats, predictor: Floats, weights: Floats) -> Floats:
        return y - predictor  # unweighted, as in R
