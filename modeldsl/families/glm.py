"""What the generalised linear models share: a link, and a variance that follows the mean."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from modeldsl.core.columns import Floats, Mask
from modeldsl.families.family import Family, Ratio
from modeldsl.families.links import IDENTITY, LOG, Link

if TYPE_CHECKING:
    from modeldsl.estimators.likelihood import Likelihood


@dataclass(frozen=True)
class Glm(Family):
    in_statsmodels: ClassVar[str]
    range: ClassVar[tuple[float, float]] = (0, np.inf)  # of a mean
    canonical_link: ClassVar[Link | None] = None

    metrics: ClassVar[tuple[str, ...]] = ("rmse", "mae", "r2", "deviance")
    other_metrics: ClassVar[tuple[str, ...]] = (
        "mse",
        "mape",
        "calibration_slope",
        "calibration_intercept",
    )
    tests: ClassVar[tuple[str, ...]] = ("reset",)
    has_leverage = True

    def variance_at(self, eta: Floats) -> Floats:
        return self.variance(self.mean(eta))

    @property
    def likelihood(self) -> type[Likelihood]:
        from modeldsl.estimators.glm import GlmLikelihood

        return GlmLikelihood

    @property
    def is_canonical(self) -> bool:
        return self.link is self.canonical_link

    def backend(self, **settings: Any) -> Any:
        """The same family in statsmodels."""
        from statsmodels.genmod import families

        link = getattr(families.links, self.link.in_statsmodels)()
        return getattr(families, self.in_statsmodels)(link, check_link=False, **settings)

    def impossible(self, means: Floats) -> Mask:
        low, high = self.range
        return (means < low) | (means > high)

    def score(self, y: Floats, eta: Floats) -> Floats:
        """The slope of each row's log-likelihood in η."""
        errors = y - self.mean(eta)
        if self.is_canonical:
            return errors
        return errors * self.link.slope(eta) / np.maximum(self.variance_at(eta), 1e-300)

    def information(self, eta: Floats) -> Floats:
        """Its expected curvature: the working weight."""
        variance = self.variance_at(eta)
        if self.is_canonical:
            return variance
        return self.link.slope(eta) ** 2 / np.maximum(variance, 1e-300)

    def pearson_residuals(self, y: Floats, eta: Floats, weights: Floats | None) -> Floats:
        variance = np.maximum(self.variance_at(eta), 1e-300)
        return (y - self.mean(eta)) * np.sqrt((1 if weights is None else weights) / variance)

    def ratio(self, name: str, has_offset: bool) -> Ratio | None:
        return Ratio("mean_ratio", (f"mean {name}",)) if self.link is LOG else None

    def scale(self, name: str) -> str:
        return name if self.link is IDENTITY else super().scale(name)

    def _with_link_named(self, kind: str) -> str:
        return kind if self.link is self.links[0] else f"{self.link.name}-link {kind}"


def x_log_x(x: Floats) -> Floats:
    return x * np.log(np.maximum(x, 1e-300))


def total(values: Floats, weights: Floats | None) -> float:
    return float(values.sum() if weights is None else values @ weights)
