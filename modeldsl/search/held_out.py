"""Scorers that also measure each candidate on rows it was not fitted to."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.estimators.problem import Problem, applied
from modeldsl.linalg.arrays import row_squares
from modeldsl.search.criteria import Fits
from modeldsl.search.scorers import InSample, LinearScorer, OutOfSample, in_sample_scorer
from modeldsl.search.splits import Folds, Splits, check_some
from modeldsl.search.tuning import mean_and_error

_LEAST_GAP = 1e-8  # a leverage this near 1 means that nothing else predicts the row
_BATCH_VALUES = 1 << 20


class HeldOut(OutOfSample):
    def __init__(
        self, whole: InSample, passes: list[Splits], scored: Mask, trained: Iterable[InSample] = ()
    ) -> None:
        super().__init__(whole, trained)
        self.passes, self.scored = passes, check_some(scored)
        weights = np.ones(len(scored)) if self.problem.weights is None else self.problem.weights
        self.weights: Floats = weights[scored]
        self.total_weight = float(self.weights.sum())

    @cached_property
    def errs_as_much_as_its_fit(self) -> bool:
        """A model errs at least as much on rows held out as when they are in its fit.

        That says nothing about a sum over only some rows, which is all that ordered folds give, or
        about a design that changes between folds.
        """
        holds = self.scored.all() and not self.problem.relearn
        return bool(holds and self.problem.family.rows_are_independent_terms)

    @property
    def partition(self) -> Positions | None:
        """Each row's fold, if the error is that of predicting each fold from all the others."""
        is_plain = self.errs_as_much_as_its_fit and len(self.passes) == 1
        return self.passes[0].folds if is_plain else None

    def floor(self, deviance: Floats, rank: Positions) -> Fits:
        return Fits(deviance, rank, deviance / self.total_weight * self.errs_as_much_as_its_fit)

    def fold_errors(self, model: Mask) -> Floats:
        """This model's mean held-out deviance, and its standard error between the folds."""
        self.reset(model)
        each = []
        for splits, losses in zip(self.passes, self.row_losses()):
            folds = np.unique(splits.folds[self.scored], return_inverse=True)[1]
            weights = np.bincount(folds, self.weights).astype(float)
            each.append(
                mean_and_error(np.bincount(folds, self.weights * losses) / weights, weights)
            )
        return np.mean(each, axis=0)


class LeaveOneOut(HeldOut):
    """A linear model's residual over one less its leverage is its error on that row held out.

    Copies of a row are held out together, and their leverages add up.
    """

    whole: LinearScorer

    def __init__(self, problem: Problem, model: Mask, splits: Splits) -> None:
        scored, copies = splits.scorable(problem), np.bincount(splits.folds)[splits.folds]
        rooted = problem.matrix / np.append(problem.norms[:-1], 1)
        if problem.weights is not None:
            rooted *= np.sqrt(problem.weights)[:, None]
        if problem.scope.width < len(problem):
            full = problem.qr(problem.scope.everything())
            scored &= copies * row_squares(rooted[:, full.kept] @ full.inverse) < 1 - _LEAST_GAP
        super().__init__(LinearScorer(problem, model, with_coefficients=True), [splits], scored)
        self._copies = None if problem.originals is None else copies[scored]
        self._x, self._y = rooted[scored, :-1], rooted[scored, -1]

    def _leverage(self) -> Floats:
        return row_squares(self._x[:, self.whole.qr.kept] @ self.whole.qr.inverse)

    def _held_out_errors(self, fitted: Floats, leverage: Floats) -> Floats:
        leverage = leverage if self._copies is None else leverage * self._copies
        return (self._y - fitted) / np.where(leverage < 1 - _LEAST_GAP, 1 - leverage, np.nan)

    def _error(self, fitted: Floats, leverage: Floats) -> Floats:
        press = row_squares(self._held_out_errors(fitted, leverage))
        return np.maximum(press, self.whole.perfect) / self.total_weight

    def current(self) -> Fits:
        fitted = self._x @ self.whole.qr.coefficients()
        return self.whole.current()._replace(held_out=self._error(fitted, self._leverage()))

    def row_losses(self) -> Floats:
        fitted = self._x @ self.whole.qr.coefficients()
        return (self._held_out_errors(fitted, self._leverage()) ** 2 / self.weights)[None]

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
        for which, columns in by_width(self.problem, models, len(self._y)):
            roots = np.linalg.inv(
                np.linalg.cholesky(self._gram[columns[:, :, None], columns[:, None]])
            )
            unit = roots @ self._x.T[columns]
            fitted = (roots @ self._gram[columns, -1][:, :, None]).transpose(0, 2, 1) @ unit
            errors[which] = self._error(fitted[:, 0], np.einsum("mkn,mkn->mn", unit, unit))
        return floors._replace(held_out=errors * (1 - 1e-7))


class _Trained(NamedTuple):
    """A scorer of one split's training rows, and the rows that test it."""

    repeat: int
    scorer: InSample
    test: Problem
    positions: Positions


class CrossValidated(HeldOut):
    """Runs an in-sample scorer on each fold's training rows, and pools the held-out deviance."""

    def __init__(self, problem: Problem, model: Mask, passes: list[Splits]) -> None:
        is_one_by_one = all(len(rows) == 1 for rows in passes[0].members)
        if is_one_by_one and not problem.family.rows_are_independent_terms:
            raise ScriptError(
                f"A {problem.family.kind} model is scored by comparing the rows of a fold, and "
                "these folds have one row each.",
                "Use fewer folds.",
            )
        scored = np.logical_and.reduce([splits.scorable(problem) for splits in passes])
        each = [(r, f) for r, s in enumerate(passes) for f in Folds(problem, s, scored.copy())]
        for _, fold in each:
            if problem.scope.width < len(fold.training):
                # Otherwise a row's prediction would hang on which redundant column gave way.
                unknown = fold.training.aliasing().broken(fold.test.x).any(axis=1)
                scored[fold.positions[unknown]] = False
        self._folds = []
        for repeat, fold in each:
            if (known := scored[fold.positions]).any():
                test = fold.test if known.all() else fold.test.take(np.flatnonzero(known))
                scorer = in_sample_scorer(fold.training, model, True)
                self._folds.append(_Trained(repeat, scorer, test, fold.positions[known]))
        trained = [fold.scorer for fold in self._folds]
        super().__init__(in_sample_scorer(problem, model), passes, scored, trained)

    def _pooled(self, deviances: Iterable[Floats]) -> Floats:
        """With repeats, the criterion is the mean of theirs: for a linear model, of the RMSEs."""
        totals: list[Any] = [0.0] * len(self.passes)
        for fold, deviance in zip(self._folds, deviances):
            totals[fold.repeat] = totals[fold.repeat] + deviance
        errors = np.maximum(totals, self.whole.perfect) / self.total_weight
        if len(errors) > 1 and self.problem.family.is_linear:
            return np.sqrt(errors).mean(axis=0) ** 2
        return errors.mean(axis=0)

    def current(self) -> Fits:
        each = (f.test.deviance(f.scorer.current().coefficients) for f in self._folds)
        return self.whole.current()._replace(held_out=self._pooled(each))

    def row_losses(self) -> Floats:
        losses = np.empty((len(self.passes), len(self.scored)))
        for repeat, scorer, test, positions in self._folds:
            losses[repeat, positions] = test.row_losses(scorer.coefficients())
        return losses[:, self.scored]

    def trials(self, terms: Positions) -> Fits:
        each = (f.test.deviance(f.scorer.trials(terms).coefficients) for f in self._folds)
        return self.whole.trials(terms)._replace(held_out=self._pooled(each))

    @cached_property
    def _solvers(self) -> list[GramSolver | None]:
        is_plain = isinstance(self.whole, LinearScorer) and not self.problem.relearn
        return [GramSolver.of(f.scorer.problem) if is_plain else None for f in self._folds]

    def sharpened(self, models: Mask, floors: Fits) -> Fits:
        """The error over the well-conditioned folds, which is usually all of them."""
        deviances = np.zeros((len(self._folds), len(models)))
        for which, columns in by_width(self.problem, models, self.problem.scope.width):
            for row, solver, fold in zip(deviances, self._solvers, self._folds):
                if solver:
                    row[which] = fold.test.deviance(solver.coefficients(columns))
        errors = self._pooled(deviances) * (1 - 1e-7)
        return floors._replace(held_out=np.maximum(errors, floors.held_out))


class GramSolver(NamedTuple):
    """Fits many linear models of one width at once."""

    gram: Floats
    norms: Floats

    @classmethod
    def of(cls, problem: Problem) -> GramSolver | None:
        gram = _sound_gram(problem)
        return None if gram is None else cls(gram, problem.norms[:-1])

    def coefficients(self, columns: Positions) -> Floats:
        """From each model's columns, (models, width), to (models, all the columns)."""
        own = self.gram[columns[:, :, None], columns[:, None]]
        solved = np.linalg.solve(own, self.gram[columns, -1][:, :, None])[:, :, 0]
        coefficients = np.zeros((len(columns), len(self.norms)))
        np.put_along_axis(coefficients, columns, solved, axis=1)
        return coefficients / self.norms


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


def by_width(problem: Problem, models: Mask, depth: int) -> Iterator[tuple[Positions, Positions]]:
    """Batches of models with equally many columns: their places, and their columns."""
    masks = problem.scope.column_masks(models)
    widths = masks.sum(axis=1)
    for width in np.unique(widths):
        alike = np.flatnonzero(widths == width)
        size = max(1, _BATCH_VALUES // (depth * max(width, 1)))
        for start in range(0, len(alike), size):
            which = alike[start : start + size]
            yield which, masks[which].nonzero()[1].reshape(len(which), width)
