"""The estimates of a weighted average of models that share one design."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from modeldsl.core.columns import Floats
from modeldsl.estimators.fit import Estimates
from modeldsl.estimators.problem import predictor_of

if TYPE_CHECKING:
    from modeldsl.families.family import Family

_AT_ONCE = 1 << 18  # predictions


@dataclass(frozen=True, eq=False, kw_only=True)
class AveragedEstimates(Estimates):
    """`parameters` are the average, but it predicts the average of the models' own means.

    The two differ unless the link is the identity.
    """

    weights: Floats  # (models,): they add up to 1
    # (models, parameters): each one's less the average, so the delta method moves them all.
    departures: Floats

    def members(self) -> Iterator[tuple[float, Estimates]]:
        for weight, departure in zip(self.weights.tolist(), self.departures):
            parameters = self.parameters + departure
            yield weight, Estimates(self.family, self.shift, parameters, self.estimated)

    def predict(self, design: Floats, offset: Floats | None) -> Floats:
        x, base = design - self.shift[:-1], self.shift[-1] + (0 if offset is None else offset)
        return averaged_predictor(
            self.family, self.parameters + self.departures, self.weights, x, base
        )


def averaged_predictor(
    family: Family, parameters: Floats, weights: Floats, x: Floats, offset: Floats | float | None
) -> Floats:
    """The predictor whose mean is the weighted average of the models' means."""
    mean, lowest, highest = np.zeros(()), np.full((), np.inf), np.full((), -np.inf)
    step = max(1, _AT_ONCE // max(len(x), 1))
    for start in range(0, len(weights), step):
        each = predictor_of(family, parameters[start : start + step], x, offset)
        mean = mean + np.tensordot(weights[start : start + step], family.mean(each), 1)
        lowest, highest = np.minimum(lowest, each.min(0)), np.maximum(highest, each.max(0))
    # It lies among the models' own, which keeps it finite where a chance has rounded to 0 or 1.
    return np.fmax(np.fmin(_predictor_at(family, mean), highest), lowest)


def _predictor_at(family: Family, mean: Floats) -> Floats:
    if family.equation_names:
        return np.log(mean[:, 1:] / mean[:, :1])
    return family.link(mean.cumsum(axis=1)[:, :-1] if family.thresholds else mean)
