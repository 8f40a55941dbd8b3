"""Scores candidates by a metric of their predictions for rows that were set aside."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.estimators.problem import Problem
from modeldsl.search.criteria import Criterion, Fits
from modeldsl.search.folds import Folding
from modeldsl.search.held_out import GramSolver, by_width
from modeldsl.search.scorers import LinearScorer, OutOfSample, in_sample_scorer
from modeldsl.search.splits import Folds, check_some

_ROUNDING = 1e-7  # by which a quick score may miss the exact one, as a share


@dataclass(frozen=True, eq=False)
class Validation:
    """A metric that is never below 0, or if highest wins never above 1, and the rows for it."""

    label: str
    highest_wins: bool
    undefined: str  # when it has no value
    measure: Callable[[Problem, Floats], Floats]  # on these rows, for each row of parameters
    # The validation set, to go with a training problem. Without it, the search's folding sets
    # aside some of the training rows.
    rows: Callable[[Problem], Problem] | None

    @cached_property
    def criterion(self) -> Criterion:
        return Criterion(self.label, "", lambda fits, of: fits.held_out, self.highest_wins, True)


class Validated(OutOfSample):
    def __init__(
        self, problem: Problem, model: Mask, validation: Validation, folding: Folding
    ) -> None:
        self.validation = validation
        whole = self.trained = in_sample_scorer(problem, model, True)
        if validation.rows:
            self.test = validation.rows(problem)
        else:
            (splits,) = folding.splits(problem)
            fold = Folds(problem, splits, check_some(splits.scorable(problem)))[0]
            self.trained, self.test = in_sample_scorer(fold.training, model, True), fold.test
        super().__init__(whole, [self.trained])
        self.weights = self.test.weights
        fits = self.current()
        if np.isnan(fits.held_out) and validation.undefined and not np.isnan(fits.deviance):
            raise ScriptError(
                f"{validation.label} has no value: {validation.undefined}.",
                "Use another metric, or more rows to validate on.",
            )

    def current(self) -> Fits:
        score = self.validation.measure(self.test, self.trained.current().coefficients[None])
        return self.whole.current()._replace(held_out=score[0])

    def trials(self, terms: Positions) -> Fits:
        fits = self.trained.trials(terms)
        scores = self.validation.measure(self.test, fits.coefficients)
        fits = fits if self.trained is self.whole else self.whole.trials(terms)
        return fits._replace(held_out=scores)

    def row_losses(self) -> Floats:
        return self.test.row_losses(self.trained.coefficients())[None]

    def floor(self, deviance: Floats, rank: Positions) -> Fits:
        """The fit to the training rows sets no bound on the score of others."""
        shape = np.broadcast(deviance, rank).shape
        return Fits(deviance, rank, np.full(shape, float(self.validation.highest_wins)))

    @cached_property
    def _solver(self) -> GramSolver | None:
        is_linear = isinstance(self.trained, LinearScorer)
        return GramSolver.of(self.trained.problem) if is_linear else None

    def sharpened(self, models: Mask, floors: Fits) -> Fits:
        if not self._solver:
            return floors
        scores = np.empty(len(models))
        for which, columns in by_width(self.problem, models, self.problem.scope.width):
            scores[which] = self.validation.measure(self.test, self._solver.coefficients(columns))
        slack = _ROUNDING * (1 + np.abs(scores) if self.validation.highest_wins else -scores)
        return floors._replace(held_out=scores + slack)
