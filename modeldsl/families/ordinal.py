"""Levels in order: the chance of level k or lower is F(threshold k - η), as in R's polr.

The first threshold is carried by the intercept. The ancillary parameters are the distances of the
others from it, so a row's predictor is each threshold less η.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from modeldsl.core.columns import Floats
from modeldsl.families.categorical import Categorical
from modeldsl.families.family import Ratio
from modeldsl.families.links import CLOGLOG, LOGIT, PROBIT, Link

if TYPE_CHECKING:
    from modeldsl.estimators.likelihood import Likelihood


@dataclass(frozen=True)
class Ordinal(Categorical):
    name = "ordinal"
    summary = "Proportional odds, for levels in order. It is the default for `ordered` ones."
    example = "factor party ordered\nfit party ~ bill"
    links = (LOGIT, PROBIT, CLOGLOG)
    tests = ("parallel_slopes",)
    reports_intercept = False

    link: Link = LOGIT

    @property
    def likelihood(self) -> type[Likelihood]:
        from modeldsl.estimators.ordinal import OrdinalLikelihood

        return OrdinalLikelihood

    @property
    def ancillaries(self) -> int:
        return len(self.levels) - 2

    @property
    def thresholds(self) -> list[str]:
        return [f"{low}|{high}" for low, high in zip(self.levels, self.levels[1:])]

    def predictor(self, eta: Floats, ancillary: Floats) -> Floats:
        return np.insert(ancillary, 0, 0, axis=-1)[..., None, :] - eta[..., None]

    def log_chances(self, predictor: Floats) -> Floats:
        ends = np.full_like(predictor[..., :1], np.inf)
        cuts = np.concatenate([-ends, predictor, ends], axis=-1)
        return self.log_between(cuts[..., :-1], cuts[..., 1:])

    def log_between(self, low: Floats, high: Floats) -> Floats:
        """log(F(high) - F(low)), from whichever tail keeps the digits."""
        (above_low, below_low), (above_high, below_high) = map(self.link.log_tails, (low, high))
        larger = np.where(low > 0, above_low, below_high)
        return larger + np.log(-np.expm1(np.where(low > 0, above_high, below_low) - larger))

    def direction(self, y: Floats, predictor: Floats) -> Floats:
        sides = np.sign(y[:, None] - np.arange(len(self.levels)))
        return np.sign((self.mean(predictor) * sides).sum(axis=1))

    @property
    def kind(self) -> str:
        return "proportional-odds" if self.link is LOGIT else f"cumulative {self.link.name}"

    def introduction(self, name: str) -> str:
        order = " < ".join(
            self.levels if len(self.levels) < 9 else (self.levels[0], "…", self.levels[-1])
        )
        return (
            f"This is ordinal regression on {order}: a positive coefficient goes with higher "
            f"levels of {name}, by the same amount at every threshold."
        )

    def ratio(self, name: str, has_offset: bool) -> Ratio | None:
        cumulative = f"odds that {name} is above any given level"
        return Ratio("odds_ratio", (cumulative,)) if self.link is LOGIT else None

    def scale(self, name: str) -> str:
        return f"latent {self.link.name} score for {name}"
