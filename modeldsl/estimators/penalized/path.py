"""The penalized fit at each of a falling run of strengths λ, on glmnet's grid and scaling.

Few of a wide table's columns ever enter. So a stretch of λ is solved on a working set, those that
are in or pull hardest, and then one product shows whether any other column should have entered.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from modeldsl.core.columns import Floats, Positions
from modeldsl.estimators.penalized import kinks
from modeldsl.estimators.penalized.active_set import ActiveSet, Objective, Singles, norm_of
from modeldsl.estimators.penalized.basis import Basis, Principal, Standardized
from modeldsl.estimators.penalized.loss import Loss
from modeldsl.estimators.problem import Problem

GRID_SIZE = 100
_LEAST_MIX = 1e-3  # no λ keeps ridge's columns out, so glmnet starts where this mix would
_STRETCH = 16  # values of λ between checks of the whole table
_CANDIDATES = 100  # columns in a working set, besides some for each active one
# The pull that may be left on a column, as a share of the residuals' first size.
_LARGE_PRECISION, _SMALL_PRECISION, _KINK_PRECISION, _FINAL_PRECISION = 2e-4, 1e-7, 1e-10, 1e-12
_ROUNDING = 1e-14
_SMALL = 100_000  # values in a table, below which more digits cost next to nothing


@dataclass(frozen=True, eq=False)
class Stretch:
    """The fits at some neighbouring λ."""

    places: Positions  # in the basis, of the columns whose slopes may not be zero
    slopes: Floats  # (fits, places)

    def fitted(self, columns: Floats) -> Floats:
        return self.slopes @ (columns if len(columns) == len(self.places) else columns[self.places])

    def part(self, fits: slice) -> Stretch:
        return Stretch(self.places, self.slopes[fits])


class PenaltyPath:
    def __init__(
        self, problem: Problem, loss: Loss, mix: float, keep: Sequence[int], grouped: bool
    ) -> None:
        self.mix, self.loss = mix, loss
        standardized = Standardized(problem, self.loss, keep, grouped)
        self._start, self._objective = _unpenalized(self.loss, standardized, mix)
        free = standardized.free
        residuals = self.loss.residuals(self._start.fitted(standardized.columns))
        self._first_claims = _claims(standardized, residuals)[0]
        # From the λ that lets nothing in, the grid falls by equal ratios.
        self.top = max(self._first_claims[free:].max(), 1e-100) * (1 + 1e-12) / max(mix, _LEAST_MIX)
        if mix == 0:
            self.top /= self.loss.ridge_unit()
        is_wide = len(problem) < problem.scope.width - problem.scope.intercept
        self.ratio = (0.01 if is_wide else 1e-4) ** (1 / (GRID_SIZE - 1))
        self.starts_empty = mix >= _LEAST_MIX
        self.is_closed_form = mix == 0 and self.loss.is_quadratic
        turns = self.is_closed_form or (mix == 0 and is_wide)
        self.basis: Basis = Principal(standardized) if turns else standardized
        is_small = len(problem) * problem.scope.width < _SMALL
        self._precision = _SMALL_PRECISION if is_small else _LARGE_PRECISION

    def grid(self, first: int = 0, stop: int = GRID_SIZE) -> Floats:
        return self.top * self.ratio ** np.arange(first, stop)

    def useful(self) -> Iterator[Stretch]:
        """The grid's fits, cut off as glmnet does when they stop improving."""
        explained = np.zeros(0)
        for stretch in self.fits(self.grid()):
            deviances = self.loss.deviance(stretch.fitted(self.basis.columns))
            done = len(explained)
            explained = np.append(explained, 1 - deviances / (self._objective.deviance or 1))
            gains = np.diff(explained, prepend=0)
            is_last = (explained > 0.999) | (gains < self.loss.least_gain(explained))
            is_last[:4] = False
            if is_last.any():
                yield stretch.part(slice(is_last.argmax() + 1 - done))
                return
            yield stretch

    def exact(self, strength: float, start: Stretch | None = None) -> Floats:
        """The coefficients at one λ, to the last digit, for `Problem.predictor`."""
        if start is None and not self.is_closed_form:
            approach = self.grid(0, 3 * GRID_SIZE)[::4]
            if len(approach := approach[approach > strength]):
                *_, start = self.fits(approach)
        (fit,) = self.fits(np.array([strength]), start, _FINAL_PRECISION)
        return self.basis.coefficients(fit.places, fit.slopes)[0]

    def errors(self, test: Loss, fits: Sequence[Stretch]) -> Floats:
        """Each fit's mean deviance on other rows."""
        columns = self.basis.of(test)
        return np.concatenate([test.held_out_deviance(fit.fitted(columns)) for fit in fits])

    def fits(
        self, strengths: Floats, start: Stretch | None = None, precision: float | None = None
    ) -> Iterator[Stretch]:
        """The fits at these λ, going on from the last fit of `start`."""
        basis, everything = self.basis, np.arange(len(self.basis.columns))
        if isinstance(basis, Principal) and self.is_closed_form:
            shrinkage = np.ones((len(strengths), len(everything)))
            shrinkage[:, basis.free :] = basis.variances + strengths[:, None]
            yield Stretch(everything, basis.columns @ self.loss.target / shrinkage)
            return
        tolerance = (precision or self._precision) * self._objective.pull_size
        is_plain = self.mix == 1 and self.loss.is_quadratic and basis.groups is None
        if is_plain and len(everything) <= kinks.MOST_COLUMNS and len(strengths) > 1:
            free, columns = np.split(basis.columns, [basis.free])
            pull, least = columns @ self.loss.target, _KINK_PRECISION * self._objective.pull_size
            if (
                slopes := kinks.lasso_fits(columns @ columns.T, pull, strengths, least)
            ) is not None:
                kept = np.broadcast_to(self._start.slopes, (len(slopes), len(free)))
                yield Stretch(everything, np.hstack([kept, slopes]))
                return
        yield from self._by_working_sets(strengths, start, np.minimum(tolerance, strengths / 10))

    def _by_working_sets(
        self, strengths: Floats, start: Stretch | None, tolerances: Floats
    ) -> Iterator[Stretch]:
        basis, everything = self.basis, np.arange(len(self.basis.columns))
        past = np.zeros((2, len(everything)))  # the last two fits
        begun = start or self._start
        past[:, begun.places] = begun.slopes[-1]
        claims, done, places = self._first_claims, 0, everything[:0]
        if start and self.mix:
            claims = _claims(basis, self.loss.residuals(past[1:] @ basis.columns))[0]
        wanted, solver = _CANDIDATES, None
        while done < len(strengths):
            if solver is None or len(places) < len(everything):
                places = self._working_set(past[1], claims, wanted)
                columns = basis.columns[places] if len(places) < len(everything) else basis.columns
                norm = norm_of(None if basis.groups is None else basis.groups[places])
                solver = ActiveSet(self._objective, columns, basis.costs[places], norm)
            fits = [*past[:, places]]
            for at in range(done, min(done + _STRETCH, len(strengths))):
                guess = _extrapolated(fits, strengths[: at + 1], norm, solver.unit_holds)
                fits.append(solver.minimum(strengths[at], guess, tolerances[at]))
            slopes, good = np.array(fits), len(fits) - 2
            if len(places) < len(everything):
                each = _claims(basis, self.loss.residuals(slopes[2:] @ columns))
                inside, each[:, places] = each[:, places], 0
                worst, each[:, places] = each.max(axis=1), inside
                is_wrong = worst > self.mix * strengths[done : done + good] * (1 + 1e-9)
                if is_wrong.any():
                    good = int(is_wrong.argmax())
                claims = each[good:].max(axis=0) if is_wrong.any() else each[-1]
                wanted = wanted if good else 2 * wanted
            past[:] = 0
            past[:, places] = slopes[good : good + 2]
            done += good
            if good:
                yield Stretch(places, slopes[2 : good + 2])

    def _working_set(self, slopes: Floats, claims: Floats, wanted: int) -> Positions:
        count = wanted + 2 * np.count_nonzero(slopes)
        if not self.mix or 2 * count > len(slopes):
            return np.arange(len(slopes))
        is_in = norm_of(self.basis.groups).lengths(slopes) > 0
        is_in[: self.basis.free] = True
        return np.flatnonzero(is_in | (claims >= max(np.partition(claims, -count)[-count], 1e-300)))


def _unpenalized(loss: Loss, basis: Standardized, mix: float) -> tuple[Stretch, Objective]:
    """The fit of the free columns alone, and the objective with the sizes that it gives."""
    free = basis.columns[: basis.free]
    slopes = free @ loss.target
    sizes = np.linalg.norm([loss.residuals(slopes @ free), loss.response], axis=1)
    rounding = _ROUNDING * float(10 * sizes[0] + sizes[1])

    def objective(fitted: Floats) -> Objective:
        size = float(np.linalg.norm(loss.residuals(fitted)))
        return Objective(loss, mix, size, float(loss.deviance(fitted)), rounding)

    if not loss.is_quadratic:
        solver = ActiveSet(objective(slopes @ free), free, np.zeros(len(free)), Singles())
        slopes = solver.minimum(0, slopes, 0)
    return Stretch(np.arange(len(free)), slopes[None]), objective(slopes @ free)


def _claims(basis: Basis, residuals: Floats) -> Floats:
    """For each fit's residuals, the λ·mix below which each column would enter."""
    pulls = residuals @ basis.columns.T
    if basis.groups is None:
        return np.abs(pulls, out=pulls)
    norm = norm_of(basis.groups)
    return np.array([norm.lengths(pull) for pull in pulls]) / np.maximum(basis.costs, 1)


def _extrapolated(past: list[Floats], strengths: Floats, norm: Singles, holds: Floats) -> Floats:
    """The next fit, if the path runs on straight; as a lasso's does between its kinks."""
    if len(strengths) < 3:
        return past[-1]
    ratio = (strengths[-1] - strengths[-2]) / (strengths[-2] - strengths[-3])
    ahead = past[-1] + ratio * (past[-1] - past[-2])
    return ahead * ((norm.sums(ahead * past[-1], slice(None)) > 0) | (holds == 0))
