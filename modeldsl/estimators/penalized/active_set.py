"""The penalized minimum on a few columns, by Newton's steps on those whose slopes are not zero.

With the signs held, the objective is smooth. A column joins the active ones when its pull is more
than the penalty holds back, and leaves when its slope reaches zero on the way. Along a path little
changes from one λ to the next, so the curvature is kept for as long as it brings quick convergence.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from modeldsl.core.columns import Floats, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.estimators.penalized.curvature import LEAST_KERNEL_RIDGE, Curvature, KernelCurvature
from modeldsl.estimators.penalized.loss import Loss
from modeldsl.estimators.penalized.products import products_of

_MOST_STEPS = 2000
_NEAR_ROUNDING = 1e6  # a pull within this many roundings is one, if a fresh step does not lessen it
_HALVINGS = 12  # of Newton's step, before it is given up
_SLOW = 0.2  # the share of the pull that a step may leave, before the curvature is renewed
_CHEAP = 1e5  # multiplications, for which renewing it costs less than another step
_SAFE_GAIN = 1e-3  # of the first deviance: a step that promises less does not overshoot


@dataclass(frozen=True)
class Objective:
    loss: Loss
    mix: float
    pull_size: float  # the most that any column could pull at the start of the path
    deviance: float  # there
    rounding: float  # a pull no larger than this is only rounding


class Singles:
    """Each column is penalized by itself."""

    def lengths(self, values: Floats) -> Floats:
        """For each column, the length of its group's part of `values`."""
        return np.abs(values)

    def sums(self, values: Floats, places: Positions | slice) -> Floats:
        """For each of some columns, the sum of its group's `values`."""
        return values

    def directions(self, slopes: Floats, pull: Floats) -> Floats:
        """The unit direction in which each group lies, or would set off from zero."""
        return np.sign(np.where(slopes, slopes, pull))


class Groups(Singles):
    """Columns with the same number are penalized by the length of their slopes together."""

    def __init__(self, numbers: Positions) -> None:
        self.numbers = np.unique(numbers, return_inverse=True)[1]

    def lengths(self, values: Floats) -> Floats:
        return np.sqrt(self.sums(values**2, slice(None)))

    def sums(self, values: Floats, places: Positions | slice) -> Floats:
        numbers = self.numbers[places]
        return np.asarray(np.bincount(numbers, values)[numbers], float)

    def directions(self, slopes: Floats, pull: Floats) -> Floats:
        way = np.where(self.lengths(slopes), slopes, pull)
        return way / np.maximum(self.lengths(way), 1e-300)

    def bend(self, places: Positions, directions: Floats, stiffness: Floats) -> Floats:
        """A length is straight along its direction, and curved across it."""
        together = self.numbers[places, None] == self.numbers[places]
        return (np.eye(len(places)) - together * np.outer(directions, directions)) * stiffness


def norm_of(groups: Positions | None) -> Singles:
    return Singles() if groups is None else Groups(groups)


class ActiveSet:
    def __init__(self, objective: Objective, columns: Floats, costs: Floats, norm: Singles) -> None:
        self.objective, self.loss, self.norm = objective, objective.loss, norm
        self.columns = columns  # (columns, rows)
        self.unit_holds, self.unit_ridges = objective.mix * costs, (1 - objective.mix) * (costs > 0)
        self.is_constant = self.loss.is_quadratic and objective.mix == 1  # the curvature is
        self.active = np.zeros(0, np.intp)
        self.curvature: Curvature | KernelCurvature | None = None
        self.products = products_of(self.loss, columns)

    def minimum(self, strength: float, slopes: Floats, tolerance: float) -> Floats:
        """From `slopes`, until no column pulls by more than `tolerance`, and one step more."""
        norm, rows, rounding = self.norm, self.columns.shape[1], self.objective.rounding
        holds, ridges = strength * self.unit_holds, strength * self.unit_ridges
        slopes, before, was_fresh = slopes.copy(), np.inf, False
        for _ in range(_MOST_STEPS):
            pull = self.products.pull(slopes) - ridges * slopes
            directions = norm.directions(slopes, pull)
            tilt = pull - holds * directions
            is_in = norm.lengths(slopes) > 0
            excess = np.where(is_in, norm.lengths(tilt), norm.lengths(pull) - holds)
            worst = excess.max(initial=0)
            if worst <= rounding:
                return slopes
            if self.curvature is None:
                self.active = np.flatnonzero(is_in | (self.unit_holds == 0))
            excess[self.active] = 0
            joining = self._strongest(excess, rounding)
            is_slow = worst > _SLOW * before and excess.max() < worst
            if is_slow and was_fresh and before <= worst < _NEAR_ROUNDING * rounding:
                return slopes
            active = self.active = np.concatenate([self.active, joining])
            is_cheap = not self.is_constant and len(active) ** 2 * rows < _CHEAP
            was_fresh = is_slow or is_cheap or isinstance(norm, Groups)
            has_outgrown = isinstance(self.curvature, Curvature) and self._suits_kernel(ridges)
            if was_fresh or self.curvature is None or has_outgrown:
                self._renew(slopes, directions, holds, ridges)
            elif len(joining):
                self.curvature.join(active, ridges[joining])
            step = self._step(slopes, tilt, directions * (holds > 0))
            if isinstance(norm, Groups) or self._may_overshoot(step, tilt, worst > before):
                step = self._shortened(slopes, step, pull, holds, ridges)
            slopes += step
            if worst <= tolerance:
                return slopes
            before = worst
        raise ScriptError(
            f"The penalized fit did not converge at λ = {strength:.3g}.",
            "Give a larger `lambda`, or rescale columns and counts that hold extreme values.",
        )

    def _strongest(self, excess: Floats, least: float) -> Positions:
        """The columns that pull hardest. Of a crowd, most would only leave again."""
        joining, most = (excess > least).nonzero()[0], 10 + len(self.active) // 3
        if len(joining) <= most:
            return joining
        return (excess >= np.partition(excess[joining], -most)[-most]).nonzero()[0]

    def _suits_kernel(self, ridges: Floats) -> bool:
        is_crowded = len(self.active) > 2 * self.columns.shape[1]
        return is_crowded and ridges.max() > LEAST_KERNEL_RIDGE * self.products.variance

    def _renew(self, slopes: Floats, directions: Floats, holds: Floats, ridges: Floats) -> None:
        active, products = self.active, self.products
        products.reweigh()
        if isinstance(self.norm, Groups):
            lengths = self.norm.lengths(slopes)[active]
            # A group at zero can only set off straight ahead.
            usual = products.variance + ridges.max()
            stiffest = usual * np.where(lengths, 1e12, 1e6)
            stiffness = holds[active] / np.maximum(lengths, holds[active] / stiffest + 1e-300)
            bend = self.norm.bend(active, directions[active], stiffness)
            self.curvature = Curvature(products, active, bend + np.diag(ridges[active]))
        elif self._suits_kernel(ridges):
            self.curvature = KernelCurvature(products, active, ridges[active])
        else:
            self.curvature = Curvature(products, active, ridges[active])

    def _step(self, slopes: Floats, tilt: Floats, directions: Floats) -> Floats:
        """Newton's step with the signs held. A slope that reaches zero on the way leaves."""
        assert self.curvature
        active, sums = self.active, self.norm.sums
        here, way = slopes[active], directions[active]
        goal = here + self.curvature.solve(tilt[active])
        while len(crossing := ((ends := sums(goal * way, active)) < 0).nonzero()[0]):
            starts = np.maximum(sums(here * way, active)[crossing], 0)
            shares = starts / (starts - ends[crossing])
            first = shares.argmin()
            here += shares[first] * (goal - here)
            leaving = [crossing[first]]
            if isinstance(self.norm, Groups):
                numbers = self.norm.numbers[active]
                leaving = list(np.flatnonzero(numbers == numbers[leaving])[::-1])
            for place in leaving:
                column = self.curvature.leave(place)
                goal -= goal[place] / column[place] * column
                active[place], here[place] = active[-1], here[-1]
                way[place], goal[place] = way[-1], goal[-1]
                active, here, way, goal = active[:-1], here[:-1], way[:-1], goal[:-1]
        self.active, step = active, -slopes
        step[active] += goal
        return step

    def _may_overshoot(self, step: Floats, tilt: Floats, last_did: bool) -> bool:
        if self.is_constant:
            return False
        is_long = not self.loss.is_quadratic and not step @ step < 1
        return last_did or is_long or float(step @ tilt) > _SAFE_GAIN * self.objective.deviance

    def _shortened(
        self, slopes: Floats, step: Floats, pull: Floats, holds: Floats, ridges: Floats
    ) -> Floats:
        """The step, halved until it does not raise the objective; failing that, a proximal one."""

        def objective(at: Floats) -> float:
            penalty = holds @ (at * self.norm.directions(at, at)) + ridges @ at**2 / 2
            return self.loss.deviance(at @ self.columns) / 2 + penalty

        ceiling = objective(slopes)
        slack = 1e-13 * self.objective.deviance + self.objective.rounding * np.abs(slopes).sum()
        if objective(slopes + step) <= ceiling + slack:
            return step
        self.curvature = None
        for _ in range(_HALVINGS):
            if objective(slopes + (step := step / 2)) < ceiling - slack:
                return step
        # Slower, but along the gradient there is always a way down.
        for rate in np.geomspace(1, 1e-12, 40) / max(self.products.variance + ridges.max(), 1e-3):
            goal = slopes + rate * pull
            goal *= np.maximum(1 - rate * holds / np.maximum(self.norm.lengths(goal), 1e-300), 0)
            if objective(goal) <= ceiling + slack:
                return goal - slopes
        return np.zeros_like(step)
