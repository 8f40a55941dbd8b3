"""Yes or no, or with weights the share of so many trials."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Floats
from modeldsl.core.errors import ScriptError
from modeldsl.families.family import Fault, Ratio
from modeldsl.families.glm import Glm, total, x_log_x
from modeldsl.families.links import CLOGLOG, IDENTITY, LOG, LOGIT, PROBIT, Link


@dataclass(frozen=True)
class Binomial(Glm):
    name: ClassVar[str] = "binomial"
    summary = "Logistic regression, for yes or no. It is the default for two levels."
    example = "fit alcohol ~ bill"
    in_statsmodels = "Binomial"
    links = (LOGIT, PROBIT, CLOGLOG, LOG, IDENTITY)
    canonical_link = LOGIT
    range = (0, 1)
    metrics = ("accuracy", "auc", "logloss")
    other_metrics = (
        "brier",
        "sensitivity",
        "specificity",
        "calibration_slope",
        "calibration_intercept",
    )
    tests: ClassVar[tuple[str, ...]] = ("reset", "dispersion")
    compared_by = ("rmse", "r2", "logloss", "auc")
    measure: ClassVar[str] = "successes"
    weights_are_trials = has_threshold = True

    link: Link = LOGIT

    def for_levels(self, name: str, levels: tuple[str, ...]) -> Self:
        if len(levels) > 2:
            raise ScriptError(
                f"The response `{name}` has {len(levels):,} levels; {self.a_model} takes two.",
                f'Leave out `family`, or make it two: `let chosen = {name} == "{levels[-1]}"`.',
            )
        return replace(self, levels=levels)

    def fault(self, name: str, y: Floats, weights: Floats | None) -> Fault:
        hits = y if weights is None else y * weights
        is_share = (y > 0) & (y < 1) & (np.abs(hits - np.round(hits)) <= 0.01) & (hits > 0.5)
        return Fault(
            (y != 0) & (y != 1) & ~is_share,
            "is not 0 or 1",
            f"A condition such as `{name} == ...` makes a response. A share needs `weights` for "
            "its trials, or `family quasibinomial`.",
        )

    def lacking(self, y: Floats) -> str | None:
        has_both = y.max() > 0 and y.min() < 1
        return None if has_both else f"the outcome {self.labels[int(y.max() == 0)]}"

    def short_of_certain(self, predictor: Floats) -> Floats:
        return predictor.clip(*self.link(np.array([1e-5, 1 - 1e-5])))  # as in glmnet

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def variance_at(self, eta: Floats) -> Floats:
        if self.is_canonical:
            return super().variance_at(eta)
        return np.exp(np.add(*self.link.log_tails(eta)))

    def unit_deviance(self, y: Floats, predictor: Floats) -> Floats:
        if self.is_canonical:  # the same, in fewer passes
            surprise = np.log1p(np.exp(-np.abs(predictor)))
            surprise += np.maximum(predictor, 0) - y * predictor
        else:
            against, towards = self.link.log_tails(predictor)
            surprise = -y * towards - (1 - y) * against
        if ((y > 0) & (y < 1)).any():
            surprise += x_log_x(y) + x_log_x(1 - y)
        return 2 * surprise

    def loglik_constant(self, y: Floats, weights: Floats | None) -> float:
        from scipy.special import gammaln

        if weights is None and not (y % 1).any():
            return 0.0
        trials = np.ones(len(y)) if weights is None else weights
        ways = gammaln(trials + 1) - gammaln(trials * y + 1) - gammaln(trials * (1 - y) + 1)
        return float(ways.sum()) + total(x_log_x(y) + x_log_x(1 - y), weights)

    @property
    def kind(self) -> str:
        return {LOGIT: "logistic", PROBIT: "probit"}.get(self.link) or self._with_link_named(
            "binomial"
        )

    @property
    def labels(self) -> tuple[str, ...]:
        return self.levels or ("0", "1")

    def shares(self, y: Floats) -> Floats:
        return np.column_stack([1 - y, y])

    def log_chances(self, predictor: Floats) -> Floats:
        return np.column_stack(self.link.log_tails(predictor))

    def classes(self, predictor: Floats, threshold: float) -> Any:
        return (self.mean(predictor) > threshold).astype(int)

    def _event(self, name: str) -> str:
        return f"{name} = {self.labels[1]}"

    def predicted(self, name: str) -> str:
        return f"chance that {self._event(name)}"

    def introduction(self, name: str) -> str:
        return (
            f"This is {self.kind} regression: it models the {self.predicted(name)}, rather than "
            f"{self.labels[0]}."
        )

    def ratio(self, name: str, has_offset: bool) -> Ratio | None:
        return {
            LOGIT: Ratio("odds_ratio", (f"odds that {self._event(name)}",)),
            LOG: Ratio("risk_ratio", (self.predicted(name),)),
            CLOGLOG: Ratio("hazard_ratio", (f"hazard of {self._event(name)}",)),
        }.get(self.link)

    def scale(self, name: str) -> str:
        return ("" if self.link is IDENTITY else f"{self.link.name} of the ") + self.predicted(name)

    def level(self, name: str, mean: float) -> str:
        return phrasing.with_article(f"{phrasing.percent(mean)} {self.predicted(name)}")

    def overdispersed(self, y: Floats) -> str:
        return "`family quasibinomial`" if ((y > 0) & (y < 1)).any() else ""
