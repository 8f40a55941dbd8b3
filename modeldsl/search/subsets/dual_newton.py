"""Newton's method on many GLMs at once, with a floor under each deviance at every step.

With a canonical link, any means that meet a model's score equations bound its deviance from below,
by duality. The means of the linearised Newton step meet them. If they are all within the family's
range, the deviance can fall by at most twice the Newton decrement, since a Kullback-Leibler
divergence is at most the chi-squared. So a fit need not converge to rule a model out.
"""

from __future__ import annotations

import numpy as np

from modeldsl.core.columns import Floats, Mask
from modeldsl.estimators.problem import Problem
from modeldsl.linalg.arrays import apply_each, diagonals_of
from modeldsl.search.subsets.stacks import solve_each

_CONVERGED = 1e-11  # the share of the deviance that a further step could still remove
_RIDGE = 1e-13  # keeps a separated fit's Hessian invertible
_LEAST_VARIANCE = -1e-15  # a mean with this variance is out of range only by rounding
_MOST_HALVINGS = 30


class DualNewton:
    """Fits m models of w columns each, to the problem's response."""

    def __init__(self, problem: Problem, x: Floats, start: Floats) -> None:
        self._problem, self._x = problem, x  # x is (m, w, rows)
        self.coefficients = np.nan_to_num(start)  # (m, w)
        self._linear = self._along(self.coefficients)  # (m, rows): the predictor less the offset
        self.deviance = self._deviance(self._linear)  # (m,)
        self._temper()

    def _along(self, coefficients: Floats) -> Floats:
        return (coefficients[:, None] @ self._x)[:, 0]

    def _predictor(self, linear: Floats) -> Floats:
        return linear if self._problem.offset is None else linear + self._problem.offset

    def _deviance(self, linear: Floats) -> Floats:
        problem = self._problem
        return problem.family.deviance(problem.y, self._predictor(linear), problem.weights)

    def _temper(self) -> None:
        """Halve the start while that helps: one from a nearly separated fit is far too sure."""
        which = np.arange(len(self.deviance))
        for _ in range(_MOST_HALVINGS):
            halved, before = self._deviance(self._linear[which] / 2), self.deviance[which]
            is_better = (halved < before) | ~np.isfinite(before)
            if not len(which := which[is_better]):
                return
            self.deviance[which] = halved[is_better]
            self._linear[which] /= 2
            self.coefficients[which] /= 2
        self.coefficients[which] = self._linear[which] = 0
        self.deviance[which] = self._deviance(self._linear[which])

    def approximate(self) -> tuple[Floats, Floats]:
        """Find the next steps. Returns the Hessians, and the floors: 0 where none is proved."""
        family, weights = self._problem.family, self._problem.weights
        mean = family.mean(self._predictor(self._linear))
        variance, errors = family.variance(mean), self._problem.y - mean
        rooted = self._x * np.sqrt(variance if weights is None else variance * weights)[:, None]
        hessians = rooted @ rooted.transpose(0, 2, 1)
        diagonals = diagonals_of(hessians)
        diagonals += _RIDGE * diagonals + 1e-100
        scores = apply_each(self._x, errors if weights is None else errors * weights)
        self._steps = solve_each(hessians, scores)
        self._changes = self._along(self._steps)
        decrement = np.abs(np.einsum("mi,mi->m", self._steps, scores))
        is_proved = family.variance(mean + variance * self._changes).min(axis=1) >= _LEAST_VARIANCE
        is_proved |= decrement <= _CONVERGED * (self.deviance + 0.1)
        return hessians, np.where(is_proved, self.deviance - 2 * decrement, 0)

    def step(self, chosen: Mask) -> Mask:
        """Take as much of the chosen steps as helps. Returns which models moved: the rest go."""
        which, moved = np.flatnonzero(chosen), np.zeros_like(chosen)
        for halvings in range(_MOST_HALVINGS):
            linear = self._linear[which] + self._changes[which] / 2**halvings
            deviance = self._deviance(linear)
            is_better = deviance < self.deviance[which]
            better, which = which[is_better], which[~is_better]
            self._linear[better], self.deviance[better] = linear[is_better], deviance[is_better]
            self.coefficients[better] += self._steps[better] / 2**halvings
            moved[better] = True
            if not len(which):
                break
        if not moved.all():
            self._x, self._linear = self._x[moved], self._linear[moved]
            self.coefficients, self.deviance = self.coefficients[moved], self.deviance[moved]
        return moved
