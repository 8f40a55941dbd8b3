"""Maximises the likelihood of logistic and Poisson models: one alone, or many together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from modeldsl.core.columns import Floats, Positions
from modeldsl.estimators.problem import Problem
from modeldsl.families.family import Family
from modeldsl.linalg.arrays import (
    apply_each,
    diagonals_of,
)
from modeldsl.linalg.r_factor import inverse_of, r_factor

_PRECISION = 1e-11  # the share of the deviance that a further step could still remove
_MOST_STEPS = 100
_MOST_SHARED_STEPS = 20
_CACHED_VALUES = 1 << 15


class Solution(NamedTuple):
    coefficients: Floats
    deviance: float
    converged: bool
    last_step: Floats


@dataclass(frozen=True)
class Likelihood:
    x: Floats
    y: Floats
    weights: Floats | None
    offset: Floats | None
    family: Family

    @classmethod
    def of(cls, problem: Problem) -> Likelihood:
        """On columns scaled to norm 1, as in the problem's bases."""
        x = problem.x / problem.norms[:-1]
        return cls(x, problem.y, problem.weights, problem.offset, problem.family)

    def on(self, columns: Sequence[int] | Positions) -> Likelihood:
        return replace(self, x=self.x[:, columns])

    def predictor(self, coefficients: Floats, rows: slice = slice(None)) -> Floats:
        eta = coefficients @ self.x[rows].T
        return eta if self.offset is None else eta + self.offset[rows]

    def weighted(self, values: Floats, rows: slice = slice(None)) -> Floats:
        return values if self.weights is None else values * self.weights[rows]

    def _row_blocks(self, coefficients: Floats) -> list[slice]:
        size = max(256, _CACHED_VALUES // max(len(np.atleast_2d(coefficients)), 1))
        return [slice(start, start + size) for start in range(0, len(self.y), size)]

    def deviance(self, coefficients: Floats) -> Any:
        total = 0.0
        for rows in self._row_blocks(coefficients):
            each = self.family.unit_deviance(self.y[rows], self.predictor(coefficients, rows))
            total += self.weighted(each, rows).sum(axis=-1)
        return total

    def gradient(self, coefficients: Floats) -> Floats:
        total = np.zeros_like(coefficients)
        for rows in self._row_blocks(coefficients):
            errors = self.family.mean(self.predictor(coefficients, rows))
            total += (
                self.weighted(np.subtract(self.y[rows], errors, out=errors), rows) @ self.x[rows]
            )
        return total

    def curvature(self, coefficients: Floats) -> Floats:
        """Each row's weight in the Hessian."""
        variance = self.family.variance(self.family.mean(self.predictor(coefficients)))
        # Under complete separation every variance vanishes, and a fixed floor would stall Newton.
        floor = 1e-16 * np.clip(variance.max(), 1e-16, 1)
        return self.weighted(np.maximum(variance, floor))

    def hessian(self, coefficients: Floats) -> Floats:
        rooted = self.x * np.sqrt(self.curvature(coefficients))[:, None]
        return rooted.T @ rooted

    def _cold_start(self) -> Floats:
        mean = (self.y + np.average(self.y, weights=self.weights) + 0.01) / 2.02
        target = self.family.link(mean) - (0 if self.offset is None else self.offset)
        weights = self.weighted(self.family.variance(mean))
        rows = r_factor(np.column_stack([self.x, target]), weights)
        return inverse_of(rows[: self.x.shape[1], :-1]) @ rows[: self.x.shape[1], -1]

    def solve(self, start: Floats | None = None, ceiling: float = np.inf) -> Solution:
        """Newton's method. A `start` whose deviance is not under `ceiling` is no help."""
        if not self.x.shape[1]:
            return Solution(np.zeros(0), float(self.deviance(np.zeros(0))), True, np.zeros(0))
        if start is not None and self.deviance(start) < ceiling:
            solution = self._descend(start)
            if solution.converged:  # a separated fit can be too far out to come back from
                return solution
        return self._descend(self._cold_start())

    def _descend(self, coefficients: Floats) -> Solution:
        deviance = self.deviance(coefficients)
        for _ in range(_MOST_STEPS):
            root = inverse_of(r_factor(self.x, self.curvature(coefficients)))
            half = self.gradient(coefficients) @ root
            step = root @ half
            if half @ half <= _PRECISION * (deviance + 0.1):
                return Solution(coefficients + step, max(deviance - half @ half, 0.0), True, step)
            for _ in range(60):
                if (after := self.deviance(coefficients + step)) < deviance:
                    break
                step = step / 2
            else:  # rounding hides any further gain
                return Solution(coefficients, deviance, half @ half < 1e-6 * (deviance + 1), step)
            coefficients, deviance = coefficients + step, after
        return Solution(coefficients, deviance, False, step)

    def solve_together(
        self, models: Sequence[Sequence[int]], near: Floats, ceiling: float
    ) -> tuple[Floats, Floats]:
        """The coefficients and deviances of models that each have some of the columns.

        All start from the fit `near` and share its Hessian, so a round for all of them is two
        matrix products. BFGS updates bend each model's copy towards its own curvature. One that
        is ill-conditioned or still moving at the end gets Newton steps of its own.
        """
        count, width = len(models), self.x.shape[1]
        places = np.full((count, max(1, *map(len, models))), width)  # `width` is a padding column
        for row, model in zip(places, models):
            row[: len(model)] = model
        hessian = np.pad(self.hessian(near), (0, 1))
        own = hessian[places[:, :, None], places[:, None, :]]
        diagonals = diagonals_of(own)
        diagonals += 1e-13 * diagonals + (diagonals == 0)
        inverses = np.linalg.inv(own)
        sound = (np.abs(diagonals_of(inverses)) * diagonals).max(axis=1) < 1e8

        def spread(values: Floats, which: Positions) -> Floats:
            full = np.zeros((len(which), width + 1))
            np.put_along_axis(full, places[which], values, axis=1)
            return full[:, :width]

        def gradients(values: Floats, which: Positions) -> Floats:
            full = np.pad(self.gradient(spread(values, which)), [(0, 0), (0, 1)])
            return np.take_along_axis(full, places[which], axis=1)

        target = np.append(hessian[:width, :width] @ near + self.gradient(near), 0)
        starts = apply_each(inverses, target[places])
        values, solved = starts.copy(), np.zeros(count, bool)
        active = np.flatnonzero(sound)
        inverses, slopes = inverses[active], gradients(values[active], active)
        tolerance = _PRECISION * (self.deviance(near) + 0.1)
        for _ in range(_MOST_SHARED_STEPS):
            steps = apply_each(inverses, slopes)
            gains = np.einsum("mi,mi->m", steps, slopes)
            values[active] += steps
            solved[active[np.abs(gains) <= tolerance]] = True
            going = (gains > tolerance) & (gains < 10 * ceiling)
            if not going.any():
                break
            active, steps, before = active[going], steps[going], slopes[going]
            slopes = gradients(values[active], active)
            inverses = _bfgs(inverses[going], steps, before - slopes)

        coefficients = spread(np.where(solved[:, None], values, 0), np.arange(count))
        deviances = self.deviance(coefficients)
        for place in np.flatnonzero(~solved).tolist():
            model = list(models[place])
            solution = self.on(model).solve(starts[place, : len(model)], ceiling)
            coefficients[place, model] = solution.coefficients
            deviances[place] = solution.deviance if solution.converged else np.nan
        return coefficients, deviances


def _bfgs(inverses: Floats, steps: Floats, changes: Floats) -> Floats:
    turned = apply_each(inverses, changes)
    overlap = np.einsum("mi,mi->m", steps, changes)[:, None]
    stretch = 1 + np.einsum("mi,mi->m", changes, turned)[:, None] / overlap
    half = steps[:, :, None] * ((stretch * steps / 2 - turned) / overlap)[:, None, :]
    return inverses + half + half.transpose(0, 2, 1)
