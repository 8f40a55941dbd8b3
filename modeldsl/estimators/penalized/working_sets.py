"""Follows a path one stretch of λ at a time, each on the few columns that are likely to matter.

Few of a wide table's columns ever enter. So a stretch is solved on a working set, those that are in
or are coming to pull hardest, and then one product shows whether any other should have entered.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from modeldsl.core.columns import Floats, Positions
from modeldsl.estimators.penalized.active_set import ActiveSet
from modeldsl.estimators.penalized.basis import Basis
from modeldsl.estimators.penalized.loss import Objective
from modeldsl.estimators.penalized.norms import norm_of
from modeldsl.estimators.penalized.products import Products

_STRETCH = 12  # values of λ between products with the whole table
_CANDIDATES = 120  # the fewest columns in a working set, besides those that are in
_NEAR = 0.9  # of the pull that lets a column in
_SLACK, _ROUGH_SLACK = 1e-9, 5e-3  # of that pull, by which a column that was left out may pass it
_STILL = 1e-5  # of a fit: a shorter step may be only rounding


@dataclass(frozen=True, eq=False)
class Stretch:
    """The fits at some neighbouring λ."""

    places: Positions  # in the basis, of the columns whose slopes may not be zero
    slopes: Floats  # (fits, places)

    def fitted(self, basis: Basis) -> Floats:
        return self.slopes @ basis.at(self.places)

    def part(self, fits: slice) -> Stretch:
        return Stretch(self.places, self.slopes[fits])


@dataclass(frozen=True)
class Precision:
    """When one more of Newton's steps is the last: no column pulls by more than either of the first
    two shares, and the step is no longer than the third.
    """

    of_residuals: float  # of their size at the start of the path
    of_penalty: float = 0.0
    of_change: float = 0.0  # from one fit to the next; 0 for a fine fit, whose pulls say enough

    @property
    def is_rough(self) -> bool:
        """Whether single precision will do, and a check of one fit in each stretch."""
        return self.of_change > 0

    def tolerances(self, objective: Objective, strengths: Floats) -> Floats:
        held = self.of_penalty * objective.mix * strengths
        return np.clip(held, self.of_residuals * objective.pull_size, strengths / 10)

    def reach(self, last: Floats, guess: Floats) -> float:
        """The longest correction of an extrapolated fit that needs no check.

        Among correlated columns a small pull can hide a large error, which extrapolation would
        magnify from one λ to the next.
        """
        if not self.is_rough:
            return np.inf
        change = guess - last
        return math.sqrt(self.of_change**2 * (change @ change) + _STILL**2 * (guess @ guess))


EXACT, FINE = Precision(1e-12), Precision(1e-7)
# The pulls at an extrapolated fit are mostly within one step of the grid. For least squares one of
# Newton's steps then mends nearly all; for another loss the curvature may have moved on.
ROUGH, ROUGH_CURVED = Precision(2e-4, 0.08, 0.1), Precision(1e-5, 0.005, 0.02)


def stretches(
    basis: Basis, objective: Objective, strengths: Floats, start: Stretch, precision: Precision
) -> Iterator[Stretch]:
    """The fits at these λ, going on from the last of `start`."""
    solver, tolerances = ActiveSet(objective, basis), precision.tolerances(objective, strengths)
    screen = _Screen(basis, objective, precision, start.part(slice(-1, None)), strengths[0])
    past = np.zeros((3, len(basis.costs)))  # the last three fits
    past[:, start.places] = start.slopes[-1]
    done = 0
    while done < len(strengths):
        stop = done + _STRETCH if len(strengths) - done > 1.5 * _STRETCH else len(strengths)
        places = screen.working_set(past[-1], strengths[stop - 1])
        solver.work_on(places, tolerances[stop - 1] * precision.is_rough)
        fits = [*past[:, places]]
        for at in range(done, stop):
            guess = solver.extrapolated(fits, strengths[: at + 1])
            reach = precision.reach(fits[-1], guess)
            fits.append(solver.minimum(strengths[at], guess, tolerances[at], reach))
        found = Stretch(places, np.array(fits[3:]))
        right = screen.count_right(found, solver.products, strengths[done:stop])
        past[:] = 0
        past[:, places] = fits[right : right + 3]
        if (done := done + right) < stop:
            solver.forget()
        if right:
            yield found.part(slice(right))


class _Screen:
    """Watches every column's pull. Pulls are in units of the first residuals' size."""

    def __init__(
        self,
        basis: Basis,
        objective: Objective,
        precision: Precision,
        start: Stretch,
        strength: float,
    ) -> None:
        self._basis, self._objective, self._precision = basis, objective, precision
        self._unit, self._norm = objective.pull_size or 1, norm_of(basis.groups)
        self._costs, self._is_free = np.maximum(basis.costs, 1), basis.costs == 0
        self._slack = _ROUGH_SLACK if precision.is_rough else _SLACK
        self._needed = self._is_free
        self._seen: list[tuple[float, Floats]] = []  # the last two λ that were checked, and pulls
        if objective.mix and len(basis.costs) > 2 * _CANDIDATES:
            self._seen.append((strength, self._pulls(start.fitted(basis))[0]))

    def _pulls(self, fitted: Floats) -> Floats:
        residuals = self._objective.loss.residuals(fitted) / self._unit
        return self._basis.pulls(residuals, self._precision.is_rough)

    def working_set(self, slopes: Floats, strength: float) -> Positions:
        """From the fit with these slopes down to this λ. Pulls run nearly straight in λ."""
        if not self._seen:
            return self._basis.everything
        (before, earlier), (last, pulls) = self._seen[0], self._seen[-1]
        claims = self._norm.lengths(pulls)
        if before > last > strength > 0:
            ahead = pulls + (last - strength) / (before - last) * (pulls - earlier)
            claims = np.maximum(claims, self._norm.lengths(ahead) * (last / strength))
        claims /= self._costs
        is_in = self._norm.lengths(slopes) > 0
        count = min(_CANDIDATES + int(is_in.sum()), len(claims))
        near = _NEAR * self._objective.mix * last / self._unit
        least = max(min(np.partition(claims, -count)[-count], near), 1e-300)
        places = np.flatnonzero(is_in | self._needed | (claims >= least))
        return places if 2 * len(places) < len(claims) else self._basis.everything

    def count_right(self, fits: Stretch, products: Products, strengths: Floats) -> int:
        """How many of the first of these fits no other column should have entered."""
        if len(fits.places) == len(self._costs):
            return len(strengths)
        each = np.arange(len(strengths))
        # A column seldom comes and goes within a stretch, and one product is far cheaper than many.
        for checked in (each[-1:], each) if self._precision.is_rough else (each,):
            pulls = self._pulls(products.fitted(fits.slopes[checked]))
            claims = self._norm.lengths(pulls) / self._costs
            claims[:, fits.places] = 0
            limits = self._objective.mix * strengths[checked] / self._unit
            is_wrong = claims.max(axis=1) > limits * (1 + self._slack)
            if not is_wrong.any():
                self._seen = [self._seen[-1], (strengths[-1], pulls[-1])]
                self._needed = self._is_free
                return len(strengths)
        if right := int(is_wrong.argmax()):
            self._seen = [self._seen[-1], (strengths[right - 1], pulls[right - 1])]
        self._needed = (claims > _NEAR * limits[:, None]).any(axis=0)
        self._needed[fits.places] = True  # so that each try has more columns than the last
        return right
