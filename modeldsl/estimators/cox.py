"""Cox's partial likelihood.

It does not depend on the intercept. Adding the square of the mean η to the deviance pins that down
and changes nothing else, so the intercept needs no special case in a search.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from modeldsl.core.columns import Floats
from modeldsl.estimators.likelihood import Likelihood
from modeldsl.estimators.risk_sets import RiskSets

if TYPE_CHECKING:
    from modeldsl.families.cox import Cox


@dataclass(frozen=True, eq=False)
class PartialLikelihood(Likelihood):
    family: Cox
    sets: RiskSets = field(default=None)  # type: ignore[assignment]

    def __post_init__(self) -> None:
        if self.sets is None:  # they are handed on when only the columns change
            object.__setattr__(self, "sets", RiskSets(self.y))

    def deviance(self, parameters: Floats) -> Any:
        eta = self.predictor(parameters)
        return self.sets.unit_deviance(eta).sum(axis=-1) + eta.mean(axis=-1) ** 2

    def gradient(self, parameters: Floats) -> Floats:
        eta = self.predictor(parameters)
        centring = eta.mean(axis=-1, keepdims=True) / len(self.y)
        return (self.y[:, 1] - self.sets.expected_events(eta) - centring) @ self.x

    def _at_risk(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's risk; and each event's total risk, and (columns, events) the means at risk."""
        risks = self.sets.risks(self.predictor(parameters))
        totals = self.sets.totals(risks)
        return risks, totals, self.sets.totals(self.x.T * risks) / totals

    def variances(self, parameters: Floats, by_event: Floats | float = 1.0) -> Floats:
        """A weighted sum, over the events, of the columns' covariance among the rows at risk."""
        risks, totals, means = self._at_risk(parameters)
        squares = (self.x.T * (risks * self.sets.spread(by_event / totals))) @ self.x
        return squares - (means * by_event) @ means.T

    def information(self, parameters: Floats) -> Floats:
        means = self.x.mean(axis=0)
        return self.variances(parameters) + np.outer(means, means)

    def schoenfeld_residuals(self, parameters: Floats) -> Floats:
        """(events, columns)."""
        means = self.sets.averaged_over_ties(self._at_risk(parameters)[2])
        return self.x[self.sets.events] - means.T

    def row_scores(self, parameters: Floats) -> Floats:
        risks, totals, means = self._at_risk(parameters)
        scores = risks * (
            self.sets.spread(means / totals) - self.x.T * self.sets.spread(1 / totals)
        )
        scores[:, self.sets.events] += self.schoenfeld_residuals(parameters).T
        return scores.T

    def start(self) -> Floats:
        return np.zeros(self.size)

    def drift(self, parameters: Floats, step: Floats) -> Floats:
        moves = self.x @ step
        return moves - np.sort(moves)[len(moves) // 2]

    def covariance_factor(self, parameters: Floats) -> Floats:
        """The intercept varies only as it must to keep the mean η at 0."""
        factor, means = self.inverse_factor(parameters), self.x.mean(axis=0)
        factor[0] = -means[1:] @ factor[1:] / means[0]
        return factor

    def fitted_family(self, parameters: Floats) -> Cox:
        hazards = (1 / self.sets.totals(np.exp(self.predictor(parameters))))[::-1].cumsum()
        times = self.sets.times[::-1]
        is_last = np.diff(times, append=np.inf) > 0
        return replace(
            self.family,
            times=(*times[is_last].tolist(), float(self.y[:, 0].max())),
            hazards=(*hazards[is_last].tolist(), float(hazards[-1])),
        )

    def backend(self, design: Any, y: Any) -> Any:
        """`design` has no intercept."""
        from statsmodels.duration.hazard_regression import PHReg

        return PHReg(y, design, self.y[:, 1], offset=self.offset, ties="efron")

    def results(self, design: Any, y: Any, coefficients: Floats, ancillary: Floats) -> Any:
        return self.backend(design.iloc[:, 1:], y).fit(start_params=coefficients[1:, 0])

    def _fit_backend(self, start: Floats, is_warm: bool) -> tuple[Floats, Floats]:
        """Its columns are centred already."""
        intercept = 0 if self.offset is None else -self.offset.mean() / self.x[0, 0]
        if self.size == 1:
            return np.array([intercept]), np.zeros((1, 1))
        results = self.backend(self.x[:, 1:], self.y[:, 0]).fit(start_params=start[1:], maxiter=50)
        return np.append(intercept, results.params), np.pad(results.cov_params(), (1, 0))
