"""Several levels in no order: an equation for the log odds of each against the first."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from modeldsl.core.columns import Floats
from modeldsl.families.categorical import Categorical
from modeldsl.families.family import Ratio
from modeldsl.families.links import LOGIT, Link

if TYPE_CHECKING:
    from modeldsl.estimators.likelihood import Likelihood


@dataclass(frozen=True)
class Multinomial(Categorical):
    name = "multinomial"
    summary = "For levels in no order. It is the default for three or more."
    example = "fit meal ~ bill + party"
    links = (LOGIT,)
    no_offset = "it has an equation for each level"

    link: Link = LOGIT

    @property
    def likelihood(self) -> type[Likelihood]:
        from modeldsl.estimators.multinomial import MultinomialLikelihood

        return MultinomialLikelihood

    @property
    def equations(self) -> int:
        return len(self.levels) - 1

    @property
    def equation_names(self) -> tuple[str, ...]:
        return self.levels[1:]

    def predictor(self, eta: Floats, ancillary: Floats) -> Floats:
        return eta[..., None] if self.equations == 1 else eta

    def log_chances(self, predictor: Floats) -> Floats:
        odds = np.concatenate([np.zeros_like(predictor[..., :1]), predictor], axis=-1)
        return odds - np.logaddexp.reduce(odds, axis=-1, keepdims=True)

    def direction(self, y: Floats, predictor: Floats) -> Floats:
        return np.ones(len(y))  # its levels have no order

    @property
    def kind(self) -> str:
        return "multinomial"

    def introduction(self, name: str) -> str:
        return (
            f"This is multinomial regression: it models the odds of each level of {name} against "
            f"the baseline, {self.levels[0]}."
        )

    def ratio(self, name: str, has_offset: bool) -> Ratio:
        baseline, *others = self.levels
        return Ratio("odds_ratio", tuple(f"odds of {each} against {baseline}" for each in others))
