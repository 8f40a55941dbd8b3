"""Weighted sums of predictions on the response's scale, with delta-method errors.

An average prediction, a difference of two, and an average slope are all such sums.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from modeldsl.core.columns import Floats
from modeldsl.estimators.fit import Estimates
from modeldsl.families.links import IDENTITY

_NUDGE = 1e-5  # of a parameter's scale


@dataclass(frozen=True)
class Margin:
    value: Floats  # (outcomes,)
    gradient: Floats  # (outcomes, parameters)
    columns: Floats  # the same sum of the shifted design's rows

    @classmethod
    def of(
        cls, estimates: Estimates, design: Floats, offset: Floats | None, weights: Floats
    ) -> Margin:
        shifted = design - estimates.shift[:-1]
        columns = weights @ shifted
        if estimates.family.link is IDENTITY:  # without `shift`, which would swamp a difference
            gradient = np.pad(columns, (0, estimates.family.ancillaries))[None]
            value = gradient @ estimates.parameters + (0 if offset is None else weights @ offset)
            return cls(value, gradient, columns)
        predictor = estimates.predict(design, offset)
        value = np.atleast_1d(weights @ estimates.family.mean(predictor))
        gradient = np.zeros((len(value), len(estimates.parameters)))
        if estimates.covariance_factor is None:
            return cls(value, gradient, columns)

        def slopes(place: int, scale: float) -> Floats:
            """(outcomes, rows): of each row's weighted mean in one parameter."""
            nudge = _NUDGE * scale * np.eye(1, len(estimates.parameters), place)[0]
            up, down = (
                replace(estimates, parameters=estimates.parameters + s) for s in (nudge, -nudge)
            )
            rise = up.family.mean(up.predict(design, offset)) - up.family.mean(
                down.predict(design, offset)
            )
            return np.atleast_2d(rise.T) * weights / (2 * _NUDGE * scale)

        done, equations = 0, estimates.family.equations
        if design.shape[1] and (shifted[:, 0] == 1).all():  # then the chain rule gives the others
            done, scale = design.shape[1] * equations, float(np.abs(predictor).mean()) or 1.0
            for equation in range(equations):
                gradient[:, equation:done:equations] = slopes(equation, scale) @ shifted
        errors = np.hypot.reduce(estimates.covariance_factor, axis=1, initial=0.0)
        for place in (done + np.flatnonzero(errors[done:] > 0)).tolist():
            gradient[:, place] = slopes(place, 100 * errors[place]).sum(axis=1)
        return cls(value, gradient, columns)

    def __sub__(self, other: Margin) -> Margin:
        return Margin(
            self.value - other.value, self.gradient - other.gradient, self.columns - other.columns
        )

    def prediction(self, estimates: Estimates) -> Floats:
        """The value, where the weights add up to 1."""
        return self.value + estimates.shift[-1]

    def standard_errors(self, estimates: Estimates) -> Floats:
        if estimates.covariance_factor is None:
            return np.full(len(self.value), np.nan)
        return np.hypot.reduce(self.gradient @ estimates.covariance_factor, axis=1, initial=0.0)

    def is_estimable(self, estimates: Estimates, unit: float = 1.0) -> bool:
        """Whether it is the same whichever redundant columns were left out."""
        return not (
            estimates.aliasing and estimates.aliasing.broken(unit * self.columns[None]).any()
        )
