"""The penalized fit at each of a falling run of strengths λ, on glmnet's grid and scaling."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from modeldsl.core.columns import Floats
from modeldsl.estimators.penalized import kinks
from modeldsl.estimators.penalized.active_set import ActiveSet
from modeldsl.estimators.penalized.basis import Basis, Principal, Standardized
from modeldsl.estimators.penalized.loss import Loss, Objective
from modeldsl.estimators.penalized.norms import norm_of
from modeldsl.estimators.penalized.working_sets import (
    EXACT,
    FINE,
    ROUGH,
    ROUGH_CURVED,
    Precision,
    Stretch,
    stretches,
)
from modeldsl.estimators.problem import Problem

GRID_SIZE = 100
_LEAST_MIX = 1e-3  # no λ keeps ridge's columns out, so glmnet starts where this mix would
_KINK_PRECISION = 1e-10  # the pull that may be left on a column, as a share of the residuals
_ROUNDING = 1e-14
_SMALL = 100_000  # values in a table, below which more digits cost next to nothing


class PenaltyPath:
    def __init__(
        self, problem: Problem, loss: Loss, mix: float, keep: Sequence[int], grouped: bool
    ) -> None:
        self.mix, self.loss = mix, loss
        standardized = Standardized(problem, self.loss, keep, grouped)
        self._start, self._objective = _unpenalized(self.loss, standardized, mix)
        self._standardized = standardized
        is_wide = len(problem) < problem.scope.width - problem.scope.intercept
        self.ratio = (0.01 if is_wide else 1e-4) ** (1 / (GRID_SIZE - 1))
        self.starts_empty = mix >= _LEAST_MIX
        self.is_closed_form = mix == 0 and self.loss.is_quadratic
        turns = self.is_closed_form or (mix == 0 and is_wide)
        self.basis: Basis = Principal(standardized) if turns else standardized
        is_small = len(problem) * problem.scope.width < _SMALL
        self._precision = FINE if is_small else ROUGH if loss.is_quadratic else ROUGH_CURVED

    @cached_property
    def top(self) -> float:
        """The λ that lets nothing in, from which the grid falls by equal ratios."""
        basis = self._standardized
        pulls = basis.pulls(self.loss.residuals(self._start.fitted(basis)))[0]
        claims = (norm_of(basis.groups).lengths(pulls) / np.maximum(basis.costs, 1))[basis.free :]
        top = max(claims.max(), 1e-100) * (1 + 1e-12) / max(self.mix, _LEAST_MIX)
        return top if self.mix else top / self.loss.ridge_unit()

    def grid(self, first: int = 0, stop: int = GRID_SIZE) -> Floats:
        return self.top * self.ratio ** np.arange(first, stop)

    def useful(self) -> Iterator[Stretch]:
        """The grid's fits, cut off as glmnet does when they stop improving."""
        explained = np.zeros(0)
        for stretch in self.fits(self.grid()):
            deviances = self.loss.deviance(stretch.fitted(self.basis))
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
        (fit,) = self.fits(np.array([strength]), start, EXACT)
        return self.basis.coefficients(fit.places, fit.slopes)[0]

    def errors(self, test: Loss, fits: Sequence[Stretch]) -> Floats:
        """Each fit's mean deviance on other rows."""
        places = np.unique(np.concatenate([fit.places for fit in fits]))
        columns = self.basis.at(places, test.design)
        each = (fit.slopes @ columns[places.searchsorted(fit.places)] for fit in fits)
        return np.concatenate([test.held_out_deviance(fitted) for fitted in each])

    def fits(
        self, strengths: Floats, start: Stretch | None = None, precision: Precision | None = None
    ) -> Iterator[Stretch]:
        """The fits at these λ, going on from the last fit of `start`."""
        basis, everything = self.basis, self.basis.everything
        if isinstance(basis, Principal) and self.is_closed_form:
            shrinkage = np.ones((len(strengths), len(everything)))
            shrinkage[:, basis.free :] = basis.variances + strengths[:, None]
            yield Stretch(everything, basis.columns @ self.loss.target / shrinkage)
            return
        is_plain = self.mix == 1 and self.loss.is_quadratic and basis.groups is None
        if is_plain and len(everything) <= kinks.MOST_COLUMNS and len(strengths) > 1:
            free, columns = np.split(basis.at(everything), [basis.free])
            pull, least = columns @ self.loss.target, _KINK_PRECISION * self._objective.pull_size
            if (
                slopes := kinks.lasso_fits(columns @ columns.T, pull, strengths, least)
            ) is not None:
                kept = np.broadcast_to(self._start.slopes, (len(slopes), len(free)))
                yield Stretch(everything, np.hstack([kept, slopes]))
                return
        start, precision = start or self._start, precision or self._precision
        yield from stretches(basis, self._objective, strengths, start, precision)


def _unpenalized(loss: Loss, basis: Standardized, mix: float) -> tuple[Stretch, Objective]:
    """The fit of the free columns alone, and the objective with the sizes that it gives."""
    free = basis.at(places := np.arange(basis.free))
    slopes = free @ loss.target
    sizes = np.linalg.norm([loss.residuals(slopes @ free), loss.response], axis=1)
    rounding = _ROUNDING * float(10 * sizes[0] + sizes[1])

    def objective(fitted: Floats) -> Objective:
        size = float(np.linalg.norm(loss.residuals(fitted)))
        return Objective(loss, mix, size, float(loss.deviance(fitted)), rounding)

    if not loss.is_quadratic:
        solver = ActiveSet(objective(slopes @ free), basis)
        solver.work_on(places)
        slopes = solver.minimum(0, slopes, 0)
    return Stretch(places, slopes[None]), objective(slopes @ free)
