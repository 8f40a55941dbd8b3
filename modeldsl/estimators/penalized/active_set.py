"""The penalized minimum on a few columns, by Newton's steps on those whose slopes are not zero.

With the signs held, the objective is smooth. A column joins the active ones when its pull is more
than the penalty holds back, and leaves when its slope reaches zero on the way. Along a path little
changes from one λ to the next, so the curvature is kept for as long as it brings quick convergence.
"""

from __future__ import annotations

import numpy as np

from modeldsl.core.columns import Floats, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.estimators.penalized.basis import Basis
from modeldsl.estimators.penalized.curvature import LEAST_KERNEL_RIDGE, Curvature, KernelCurvature
from modeldsl.estimators.penalized.loss import Objective
from modeldsl.estimators.penalized.norms import Groups, norm_of
from modeldsl.estimators.penalized.products import Products, products_of

_MOST_STEPS, _SINGLE_STEPS = 2000, 20  # in all, and in single precision
_SINGLE = 1e8  # times the rounding of double precision
_NEAR_ROUNDING = 1e6  # a pull within this many roundings is one, if a fresh step does not lessen it
_NEGLIGIBLE = 1e-3  # of the tolerance
_FAR = 0.2  # of the penalty: active columns that pull by more are far from their minimum
_HALVINGS = 12  # of Newton's step, before it is given up
_SLOW = 0.2  # the share of the pull that a step may leave, before the curvature is renewed
_CHEAP = 1e5  # multiplications, for which renewing it costs less than another step
_SAFE_GAIN = 1e-3  # of the first deviance: a step that promises less does not overshoot


class ActiveSet:
    def __init__(self, objective: Objective, basis: Basis) -> None:
        self.objective, self.loss, self._basis = objective, objective.loss, basis
        self.is_constant = self.loss.is_quadratic and objective.mix == 1  # the curvature is
        self._may_be_single = basis.groups is None and 1e-12 < objective.pull_size < 1e12
        self.products: Products
        self.places = self.active = np.zeros(0, np.intp)
        self.curvature: Curvature | KernelCurvature | None = None

    def work_on(self, places: Positions, rounding: float = 0.0) -> None:
        """From now on, see only these columns. They must include all whose slopes are not zero.

        If a pull may be wrong by as much as `rounding`, the products are taken in single precision.
        """
        is_single = self._may_be_single and rounding > _SINGLE * self.objective.rounding
        floats = np.float32 if is_single else np.float64
        has_same_floats = bool(len(self.places)) and self.products.floats == floats
        if places is self.places and has_same_floats:
            return
        costs, mix = self._basis.costs[places], self.objective.mix
        self.norm = norm_of(self._basis.groups, places)
        self.products = products_of(self.loss, self._basis.at(places).astype(floats, copy=False))
        active, self.places = self.places[self.active], places
        self.active = places.searchsorted(active)
        has_active = (places.take(self.active, mode="clip") == active).all()
        if self.curvature and self.loss.is_quadratic and has_active and has_same_floats:
            self.curvature.products = self.products
        else:
            self.forget()
        self.unit_holds, self.unit_ridges = mix * costs, (1 - mix) * (costs > 0)
        self._is_held = self.unit_holds > 0

    def forget(self) -> None:
        """The next slopes may be far from the last, so the curvature starts afresh."""
        self.curvature, self.active = None, self.active[:0]

    def extrapolated(self, past: list[Floats], strengths: Floats) -> Floats:
        """The next fit from the last three, if the path runs on straight.

        For least squares it is straight in λ. Classes that can be told apart make it so in log λ.
        """
        if len(strengths) < 3:
            return past[-1]
        change = past[-1] - past[-2]
        ratio = (strengths[-1] - strengths[-2]) / (strengths[-2] - strengths[-3])
        if not self.loss.is_quadratic and (size := (earlier := past[-2] - past[-3]) @ earlier):
            ratio = min(max(ratio, change @ earlier / size), 1)
        ahead = past[-1] + ratio * change
        ahead[(self.norm.sums(ahead * past[-1], slice(None)) <= 0) & self._is_held] = 0
        if not self.loss.is_quadratic and change @ change > 1:
            # A long leap can land where predictions are certain and wrong, and steps are no guide.
            before, after = self.loss.deviance(self.products.fitted(np.array([past[-1], ahead])))
            return ahead if after <= before else past[-1]
        return ahead

    def minimum(
        self, strength: float, slopes: Floats, tolerance: float, reach: float = np.inf
    ) -> Floats:
        """From `slopes`. A step is the last if it is no longer than `reach`, and starts where no
        column pulls by more than `tolerance`.
        """
        norm, rows = self.norm, len(self.loss.response)
        rounding = max(self.objective.rounding, _NEGLIGIBLE * tolerance)
        holds, ridges = strength * self.unit_holds, strength * self.unit_ridges
        far = max(tolerance, _FAR * strength * self.objective.mix)
        before, was_fresh, has_overshot = np.inf, False, False
        for count in range(_MOST_STEPS):
            if count == _SINGLE_STEPS:  # its rounding may be what holds the steps back
                self._may_be_single = False
                self.work_on(self.places)
            pull = self.products.pull(slopes)
            if self.objective.mix < 1:
                pull -= ridges * slopes
            is_in = norm.lengths(slopes) > 0
            directions = norm.directions(np.where(is_in, slopes, pull))
            tilt = pull - holds * directions
            excess = np.where(is_in, norm.lengths(tilt), norm.lengths(pull) - holds)
            worst = excess.max(initial=0)
            if worst <= rounding:
                return slopes
            if self.curvature is None:
                self.active = np.flatnonzero(is_in | ~self._is_held)
            # While the active columns are far from their minimum, the others' pulls mislead.
            off = excess[self.active].max(initial=rounding) if worst > far else rounding
            excess[self.active] = 0
            joining = self._strongest(excess, off if off > far else rounding)
            is_slow = worst > _SLOW * before and excess.max() < worst
            if is_slow and was_fresh and before <= worst < _NEAR_ROUNDING * self.objective.rounding:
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
            has_overshot |= worst > before  # from then on every step is checked, so none can cycle
            if isinstance(norm, Groups) or self._may_overshoot(step, tilt, has_overshot):
                step = self._shortened(slopes, step, pull, holds, ridges)
            slopes = slopes + step
            if worst <= tolerance and step @ step <= reach**2:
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
        is_crowded = len(self.active) > 2 * len(self.loss.response)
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

    def _may_overshoot(self, step: Floats, tilt: Floats, has_overshot: bool) -> bool:
        if self.is_constant:
            return False
        is_long = not self.loss.is_quadratic and not step @ step < 1
        return has_overshot or is_long or float(step @ tilt) > _SAFE_GAIN * self.objective.deviance

    def _shortened(
        self, slopes: Floats, step: Floats, pull: Floats, holds: Floats, ridges: Floats
    ) -> Floats:
        """The step, halved until it does not raise the objective; failing that, a proximal one."""

        def objective(at: Floats) -> float:
            penalty = holds @ (at * self.norm.directions(at)) + ridges @ at**2 / 2
            return self.loss.deviance(self.products.fitted(at)) / 2 + penalty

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
            goal -= self.norm.clipped(goal, rate * holds)
            if objective(goal) <= ceiling + slack:
                return goal - slopes
        return np.zeros_like(step)
