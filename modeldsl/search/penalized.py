"""Lasso, ridge and elastic net: a cross-validated path of fits, and a penalty chosen from it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from modeldsl.core.columns import Floats, Positions
from modeldsl.estimators.penalized.loss import Loss, Losses, loss_of
from modeldsl.estimators.penalized.path import GRID_SIZE, PenaltyPath
from modeldsl.estimators.penalized.working_sets import Stretch
from modeldsl.estimators.problem import Problem
from modeldsl.search.folds import Folding
from modeldsl.search.selection import Choice
from modeldsl.search.splits import Fold
from modeldsl.search.tuning import ErrorCurve, cross_validated, suits_threads

_FURTHER = 20  # values of λ by which the grid goes on at a time
_FURTHEST = 3 * GRID_SIZE  # and in all, at either end
_STILL = 1e-5  # a fit whose held-out error changes by less than this share has stopped moving
_PERFECT = 1e-14  # and so has one with this share of the largest error left
_HEAVY = 0.01  # of the root of the error: a penalty that can keep a real column out
_FEW_ROWS = 500  # with no more, Newton's steps are too short to gain from a second thread


@dataclass(frozen=True, eq=False)
class Curve(ErrorCurve):
    """The cross-validated path."""

    strengths: Floats
    entered: Positions  # the columns that are ever in, counted from the one after the intercept
    slopes: Floats  # theirs, standardized: (strengths, entered)


@dataclass(frozen=True, eq=False)
class PenalizedResult(Choice):
    search: Penalty
    strength: float
    estimates: Floats
    curve: Curve | None

    def coefficients(self, problem: Problem) -> Floats:
        return self.estimates

    def held_fixed(self) -> Penalty:
        return replace(self.search, strength=self.strength)


@dataclass(frozen=True)
class Penalty:
    mix: float
    strength: float | str  # λ, or the rule that picks it
    folding: Folding
    keep: tuple[int, ...] = ()  # the places of the terms that are not penalized
    grouped: bool = False  # whether a term's columns enter together
    by = "cv"

    def path(self, problem: Problem, loss: Loss | None = None) -> PenaltyPath:
        return PenaltyPath(problem, loss or loss_of(problem), self.mix, self.keep, self.grouped)

    def choose(self, problem: Problem) -> PenalizedResult:
        losses = Losses(problem)
        path, curve = self.path(problem, losses.whole), None
        if isinstance(self.strength, str):
            curve, fits = self._validated(problem, path, losses)
            best = curve.best(self.strength)
            strength = float(curve.strengths[best])
            each = [(s, row) for s in fits for row in range(len(s.slopes))]
            stretch, row = each[best]
            estimates = path.exact(strength, stretch.part(slice(row + 1)))
        else:
            strength, estimates = self.strength, path.exact(self.strength)
        owners = problem.scope.owners[estimates != 0]
        model = problem.scope.mask([*owners[owners >= 0], *self.keep])
        return PenalizedResult(model, self, strength, estimates, curve)

    def curve(self, problem: Problem) -> Curve:
        losses = Losses(problem)
        return self._validated(problem, self.path(problem, losses.whole), losses)[0]

    def _validated(
        self, problem: Problem, path: PenaltyPath, losses: Losses
    ) -> tuple[Curve, list[Stretch]]:
        """The grid goes on past an end that is best, until it is not or the fit stops moving."""
        fits = list(path.useful())
        first, stop = 0, sum(len(fit.slopes) for fit in fits)
        folds = _Folds(self, problem, path, losses)
        scores = folds.scores(first, stop)
        while stop < GRID_SIZE + _FURTHEST and (
            _is_falling_at_end(scores[0])
            or _is_waiting(scores[0], self.mix * path.grid(stop - 1, stop)[0])
        ):
            scores = np.hstack([scores, folds.scores(stop, stop + _FURTHER)])
            fits += path.fits(path.grid(stop, stop + _FURTHER), fits[-1])
            stop += _FURTHER
        while not path.starts_empty and -first < _FURTHEST and _is_falling_at_end(scores[0, ::-1]):
            scores = np.hstack([folds.scores(first - _FURTHER, first), scores])
            fits[:0] = path.fits(path.grid(first - _FURTHER, first))
            first -= _FURTHER
        intercept = int(problem.scope.intercept)
        entered, slopes = _standardized(path, fits, intercept)
        return Curve(scores[0], scores[1], path.grid(first, stop), entered, slopes), fits


class _Folds:
    """Cross-validates one run of the grid after another."""

    def __init__(
        self, penalty: Penalty, problem: Problem, path: PenaltyPath, losses: Losses
    ) -> None:
        self.penalty, self.problem, self.path = penalty, problem, path
        self.losses = losses
        self.ends: dict[tuple[int, int], Stretch] = {}  # by fold and place on the grid
        self.all_scores: Floats | None = None

    def scores(self, first: int, stop: int) -> Floats:
        if not self.path.is_closed_form:
            return self._scores(first, stop)
        if self.all_scores is None:  # more λ cost far less than another pass over the folds
            self.all_scores = self._scores(-_FURTHEST, GRID_SIZE + _FURTHEST + _FURTHER)
        return self.all_scores[:, first + _FURTHEST : stop + _FURTHEST]

    def _scores(self, first: int, stop: int) -> Floats:
        def errors_on(number: int, fold: Fold) -> Floats:
            loss = self.losses.on(fold.training_positions, fold.training)
            path = self.penalty.path(fold.training, loss)
            start = self.ends.pop((number, first), None)
            fits = list(path.fits(self.path.grid(first, stop), start))
            self.ends[number, stop] = Stretch(fits[-1].places, fits[-1].slopes[-1:].copy())
            return path.errors(self.losses.on(fold.positions, fold.test), fits)

        has_large_products = self.path.is_closed_form or len(self.problem) > _FEW_ROWS
        is_paired = has_large_products and suits_threads(self.problem)
        return cross_validated(self.problem, self.penalty.folding, errors_on, is_paired)


def _is_falling_at_end(errors: Floats) -> bool:
    is_moving = errors[-2] > errors[-1] * (1 + _STILL) and errors[-1] > _PERFECT * errors[0]
    return bool(is_moving and errors[-1] == errors.min())


def _is_waiting(errors: Floats, penalty: float) -> bool:
    """Whether the fit has stopped moving only because the penalty still keeps real columns out.

    With no intercept, a column that hardly varies enters at a far larger λ than the others.
    """
    return bool(abs(errors[-2] / errors[-1] - 1) < _STILL and penalty > _HEAVY * errors[-1] ** 0.5)


def _standardized(path: PenaltyPath, fits: list[Stretch], first: int) -> tuple[Positions, Floats]:
    """The columns that are ever in, counted from `first`, and their standardized slopes."""
    parts = []
    for fit in fits:
        slopes = path.basis.coefficients(fit.places, fit.slopes)[:, first:]
        places = np.flatnonzero(slopes.any(axis=0))
        parts.append((places, slopes.take(places, axis=1) * path.basis.sds[first + places]))
    if len(parts) == 1:
        return parts[0]
    entered = np.unique(np.concatenate([places for places, _ in parts]))
    trace, row = np.zeros((sum(len(slopes) for _, slopes in parts), len(entered))), 0
    for places, slopes in parts:
        trace[row : row + len(slopes), entered.searchsorted(places)] = slopes
        row += len(slopes)
    return entered, trace
