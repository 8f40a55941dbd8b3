"""Scorers that also measure each candidate on rows it was not fitted to."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.estimators.problem import Problem, applied
from modeldsl.linalg.arrays import (
    row_squares,
)
from modeldsl.search.criteria import Fits
from modeldsl.search.folds import check_some, each_fold, scorable
from modeldsl.search.scorers import InSample, LinearScorer, Scorer, in_sample_scorer

_LEAST_GAP = 1e-8  # a leverage this near 1 means that nothing else predicts the row
_BATCH_VALUES = 1 << 20


class HeldOut(Scorer):
    def __init__(self, whole: InSample, folds: Positions, scored: Mask) -> None:
        self.folds = folds
        self.whole, self.problem, self.scored = whole, whole.problem, check_some(scored)
        weights = np.ones(len(scored)) if self.problem.weights is None else self.problem.weights
        self.weights = weights[scored]
        self.total_weight = float(self.weights.sum())

    @property
    def model(self) -> Mask:  # type: ignore[override]
        return self.whole.model

    @property
    def in_sample(self) -> InSample:
        return self.whole

    def floor(self, deviance: Floats, rank: Positions) -> Fits:
        # A model errs at least as much on rows held out as when they are in its fit. That says
        # nothing about a sum over only some rows, or about a design that changes between folds.
        holds = self.scored.all() and not self.problem.relearn
        holds &= self.problem.family.rows_are_independent_terms
        return Fits(deviance, rank, deviance / self.total_weight * holds)

    @abstractmethod
    def row_losses(self) -> Floats:
        """The current model's deviance, before weights, on each scored row when it is held out."""


class LeaveOneOut(HeldOut):
    """A linear model's residual over one less its leverage is its error on that row held out."""

    whole: LinearScorer

    def __init__(self, problem: Problem, model: Mask) -> None:
        folds = np.arange(len(problem))
        scored = scorable(problem, folds)
        rooted = problem.matrix / np.append(problem.norms[:-1], 1)
        if problem.weights is not None:
            rooted *= np.sqrt(problem.weights)[:, None]
        if problem.scope.width < len(problem):
            full = problem.qr(problem.scope.everything())
            scored &= row_squares(rooted[:, full.kept] @ full.inverse) < 1 - _LEAST_GAP
        super().__init__(LinearScorer(problem, model, with_coefficients=True), folds, scored)
        self._x, self._y = rooted[scored, :-1], rooted[scored, -1]

    def reset(self, model: Mask) -> None:
        self.whole.reset(model)

    def move(self, term: int) -> None:
        self.whole.move(term)

    def _leverage(self) -> Floats:
        return row_squares(self._x[:, self.whole.qr.kept] @ self.whole.qr.inverse)

    def _error(self, fitted: Floats, leverage: Floats) -> Floats:
        one_less_leverage = np.where(leverage < 1 - _LEAST_GAP, 1 - leverage, np.nan)
        press = row_squares((self._y - fitted) / one_less_leverage)
        return np.maximum(press, self.whole.perfect) / self.total_weight

    def current(self) -> Fits:
        fitted = self._x @ self.whole.qr.coefficients()
        return self.whole.current()._replace(held_out=self._error(fitted, self._leverage()))

    def row_losses(self) -> Floats:
        errors = (self._y - self._x @ self.whole.qr.coefficients()) / (1 - self._leverage())
        return errors**2 / self.weights

    def trials(self, terms: Positions) -> Fits:
        edits = self.whole.edits(terms)
        fits = self.whole.fits_after(edits, len(terms))
        signs = np.sign(fits.rank - self.whole.qr.rank)[:, None]
        changes = np.empty((len(terms), len(self._y)))
        for places, edit in edits:
            assert edit.directions is not None
            if isinstance(places, int):
                changes[places] = row_squares(self._x @ edit.directions[:, : abs(edit.df)])
            else:
                changes[places] = np.square(applied(edit.directions.T, self._x))
        fitted = applied(fits.coefficients * self.problem.norms[:-1], self._x)
        return fits._replace(held_out=self._error(fitted, self._leverage() + signs * changes))

    @cached_property
    def _gram(self) -> Floats | None:
        return _sound_gram(self.problem)

    def sharpened(self, models: Mask, floors: Fits) -> Fits:
        if self._gram is None:
            return floors
        errors = np.empty(len(models))
        for which, columns in _by_width(self.problem, models, len(self._y)):
            roots = np.linalg.inv(
                np.linalg.cholesky(self._gram[columns[:, :, None], columns[:, None]])
            )
            unit = roots @ self._x.T[columns]
            fitted = (roots @ self._gram[columns, -1][:, :, None]).transpose(0, 2, 1) @ unit
            errors[which] = self._error(fitted[:, 0], np.einsum("mkn,mkn->mn", unit, unit))
        return floors._replace(held_out=errors * (1 - 1e-7))


class CrossValidated(HeldOut):
    """Runs an in-sample scorer on each fold's training rows, and pools the held-out deviance."""

    def __init__(self, problem: Problem, model: Mask, folds: Positions) -> None:
        if folds.max() + 1 == len(problem) and not problem.family.rows_are_independent_terms:
            raise ScriptError(
                f"A {problem.family.kind} model is scored by comparing the rows of a fold, and "
                "these folds have one row each.",
                "Use fewer folds.",
            )
        scored, self._folds = scorable(problem, folds), []
        for fold in each_fold(problem, folds, scored.copy()):
            test = fold.test
            if problem.scope.width < len(fold.training):
                # Otherwise a row's prediction would hang on which redundant column gave way.
                unknown = fold.training.aliasing().broken(test.x).any(axis=1)
                scored[fold.positions[unknown]] = False
                test = test.take(np.flatnonzero(~unknown)) if unknown.any() else test
            if len(test):
                self._folds.append((in_sample_scorer(fold.training, model, True), test))
        super().__init__(in_sample_scorer(problem, model), folds, scored)

    def reset(self, model: Mask) -> None:
        for scorer in (self.whole, *(scorer for scorer, _ in self._folds)):
            scorer.reset(model)

    def move(self, term: int) -> None:
        for scorer in (self.whole, *(scorer for scorer, _ in self._folds)):
            scorer.move(term)

    def _pooled(self, deviances: Iterator[Floats]) -> Floats:
        return np.maximum(sum(deviances), self.whole.perfect) / self.total_weight

    def current(self) -> Fits:
        each = (test.deviance(scorer.current().coefficients) for scorer, test in self._folds)
        return self.whole.current()._replace(held_out=self._pooled(each))

    def row_losses(self) -> Floats:
        losses = np.empty(self.scored.sum())
        losses[np.argsort(self.folds[self.scored], kind="stable")] = np.concatenate(
            [test.row_losses(scorer.coefficients()) for scorer, test in self._folds]
        )
        return losses

    def trials(self, terms: Positions) -> Fits:
        each = (test.deviance(scorer.trials(terms).coefficients) for scorer, test in self._folds)
        return self.whole.trials(terms)._replace(held_out=self._pooled(each))

    @cached_property
    def _grams(self) -> list[Floats | None]:
        is_plain = isinstance(self.whole, LinearScorer) and not self.problem.relearn
        return [_sound_gram(scorer.problem) if is_plain else None for scorer, _ in self._folds]

    def sharpened(self, models: Mask, floors: Fits) -> Fits:
        """The error over the well-conditioned folds, which is usually all of them."""
        total = np.zeros(len(models))
        for which, columns in _by_width(self.problem, models, self.problem.scope.width):
            for gram, (scorer, test) in zip(self._grams, self._folds):
                if gram is not None:
                    own = gram[columns[:, :, None], columns[:, None]]
                    solved = np.linalg.solve(own, gram[columns, -1][:, :, None])[:, :, 0]
                    coefficients = np.zeros((len(which), self.problem.scope.width))
                    np.put_along_axis(coefficients, columns, solved, axis=1)
                    total[which] += test.deviance(coefficients / scorer.problem.norms[:-1])
        errors = total / self.total_weight * (1 - 1e-7)
        return floors._replace(held_out=np.maximum(errors, floors.held_out))


def _sound_gram(problem: Problem) -> Floats | None:
    """The scaled cross-products, if solving them directly is accurate for every model."""
    rows = problem.r_factor / np.append(problem.norms[:-1], 1)
    gram = rows.T @ rows
    # A level that the training rows lack has an empty column, which can just be given a slope of 0.
    empty = np.flatnonzero(gram.diagonal()[:-1] == 0)
    gram[empty, empty] = 1
    lengths = np.sqrt(gram.diagonal()[:-1])
    smallest = np.linalg.eigvalsh(gram[:-1, :-1] / lengths / lengths[:, None])[0]
    return gram if smallest > 1e-7 and lengths.min() > 1e-6 else None


def _by_width(problem: Problem, models: Mask, depth: int) -> Iterator[tuple[Positions, Positions]]:
    """Batches of models with equally many columns: their places, and their columns."""
    masks = problem.scope.column_masks(models)
    widths = masks.sum(axis=1)
    for width in np.unique(widths):
        alike = np.flatnonzero(widths == width)
        size = max(1, _BATCH_VALUES // (depth * max(width, 1)))
        for start in range(0, len(alike), size):
            which = alike[start : start + size]
            yield which, masks[which].nonzero()[1].reshape(len(which), width)
