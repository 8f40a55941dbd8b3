"""Times until an event, some of them censored: Cox's proportional hazards, with Efron's ties.

The response has two columns, the time and whether it ended in the event. The intercept is no
parameter: it only centres η, so that a prediction is the hazard relative to the average row.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Floats
from modeldsl.core.errors import ScriptError
from modeldsl.estimators.risk_sets import RiskSets
from modeldsl.families.family import Family, Fault, Ratio
from modeldsl.families.links import LOG, Link

if TYPE_CHECKING:
    from modeldsl.estimators.likelihood import Likelihood


@dataclass(frozen=True)
class Cox(Family):
    name = "cox"
    summary = "Proportional hazards, for a response written `survival(time, event)`."
    example = 'fit survival(bill, payment == "Cash") ~ party'
    links = (LOG,)
    metrics = compared_by = ("concordance",)
    other_metrics = ("calibration_slope",)
    measure = "the order of events"
    tests = ("proportional_hazards",)
    reports_intercept = False
    rows_are_independent_terms = False
    no_weights = "each row is one subject in the risk sets"

    link: Link = LOG
    # Once fitted: the times of the events and then the last time of all, and the average row's
    # cumulative hazard at each.
    times: tuple[float, ...] = field(default=(), compare=False, repr=False)
    hazards: tuple[float, ...] = field(default=(), compare=False, repr=False)

    def for_numbers(self, name: str, values: Floats) -> Self:
        if values.ndim == 1:
            hint = f"Write the response as `survival({name}, event)`."
            raise ScriptError("A Cox model needs a time and an event.", hint)
        return self

    def for_levels(self, name: str, levels: tuple[str, ...]) -> Self:
        hint = f'Write the response as `survival(time, {name} == "{levels[-1]}")`.'
        raise ScriptError("A Cox model needs a time and an event.", hint)

    def fault(self, name: str, y: Floats, weights: Floats | None) -> Fault:
        hint = "A time counts from the start of follow-up. Correct it, or `filter` such rows out."
        return Fault(y[:, 0] < 0, "is a negative time", hint)

    def lacking(self, y: Floats) -> str | None:
        return None if y[:, 1].any() else "an event"

    @property
    def likelihood(self) -> type[Likelihood]:
        from modeldsl.estimators.cox import PartialLikelihood

        return PartialLikelihood

    def coefficient_count(self, rank: Any) -> Any:
        return rank - 1

    def sample_size(self, y: Floats, weights: Floats | None) -> float:
        return float(y[:, 1].sum())

    def target(self, y: Floats) -> Floats:
        return y[:, 0]

    def unit_deviance(self, y: Floats, predictor: Floats) -> Floats:
        """Each event's part of the partial likelihood among these very rows."""
        return RiskSets(y).unit_deviance(predictor)

    def residuals(self, y: Floats, predictor: Floats, weights: Floats) -> Floats:
        events, expected = y[:, 1], RiskSets(y).expected_events(predictor)
        martingale = events - expected
        squares = -2 * (martingale + np.log(np.where(events, expected, 1)))
        return np.sign(martingale) * np.sqrt(np.maximum(squares, 0))

    def survival(self, predictor: Floats, time: float) -> Floats:
        if time > self.times[-1]:
            raise ScriptError(
                f"No training row was followed past {phrasing.number(self.times[-1])}, so the "
                f"model says nothing of time {phrasing.number(time)}.",
                "Ask for an earlier time.",
            )
        hazard = (0.0, *self.hazards)[np.searchsorted(self.times, time, "right")]
        return np.exp(-hazard * np.exp(predictor))

    @property
    def kind(self) -> str:
        return "Cox"

    def predicted(self, name: str) -> str:
        return "hazard relative to the average row"

    def introduction(self, name: str) -> str:
        return "This is Cox regression: a hazard ratio above 1 goes with earlier events."

    def ratio(self, name: str, has_offset: bool) -> Ratio:
        return Ratio("hazard_ratio", ("hazard",))

    @property
    def certainty(self) -> str:
        return "the order of the events"
