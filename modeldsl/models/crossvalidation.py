"""Predicts each fold by running a model's whole recipe on that fold's training rows."""

from __future__ import annotations

import itertools
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.duplicates import warn_of_copies
from modeldsl.estimators import kernels
from modeldsl.estimators.marks import Marks
from modeldsl.estimators.problem import Problem
from modeldsl.inference.influence import influence
from modeldsl.models.metrics import Scored
from modeldsl.models.model import Model
from modeldsl.models.model_frame import ModelFrame
from modeldsl.models.parallel import mapped
from modeldsl.models.recipe import Recipe
from modeldsl.models.resampling import failed_in
from modeldsl.models.scoring import Scoring
from modeldsl.models.unscored import note_folds, note_one_outcome, warn_unscored
from modeldsl.search.folds import Folding
from modeldsl.search.selection import Choice, Selection
from modeldsl.search.splits import Fold, Folds, Splits, check_some


@dataclass
class HeldOutPredictions:
    """One pass's predictors for every row of the frame, by what made them. NaN is not scored."""

    frame: ModelFrame
    folds: Positions
    y: Floats  # a response with constants of its own differs from fold to fold
    # "honest"; "fixed", from the final choice held the same in every fold; or a number of terms.
    predictors: dict[Hashable, Floats] = field(default_factory=dict)
    formulas: dict[int, str] = field(default_factory=dict)  # chosen, by fold

    def add(self, key: Hashable, positions: Positions, predictor: Floats) -> None:
        if key not in self.predictors:
            self.predictors[key] = np.full((len(self.folds), *predictor.shape[1:]), np.nan)
        self.predictors[key][positions] = predictor

    def has(self, key: Hashable = "honest") -> Mask:
        predictor = self.predictors.get(key, np.full(len(self.folds), np.nan))
        return np.isnan(predictor.reshape(len(predictor), -1)).sum(axis=1) == 0

    @property
    def sizes(self) -> list[int]:
        """The numbers of terms that every fold reached."""
        sizes = sorted(key for key in self.predictors if isinstance(key, int) and key)
        return [size for size in sizes if (self.has(size) == self.has()).all()]

    def scored(self, how: Scoring, key: Hashable = "honest", rows: Mask | None = None) -> Scored:
        whole = how.of_own_rows(self.frame, self.predictors[key], self.y)
        return replace(whole, folds=self.folds).take(self.has() if rows is None else rows)


def crossvalidate(
    model: Model, folding: Folding, marks: Marks, notes: Notes, among: Mask | None = None
) -> list[HeldOutPredictions]:
    """A pass for each repeat. `marks` and `among`, the rows to use, cover all the model's data."""
    recipe = model.recipe.for_resampling(among, marks, trims=True)
    frame, problem = recipe.scope, recipe.problem()
    marks = marks.take(frame.used)
    passes = folding.splits(replace(problem, outer=Marks()), marks)
    cells = [
        cell
        for parent in itertools.islice(recipe.lineage(with_judges=False), 1, None)
        for cell in parent.scope.design.cells(
            parent.scope.design.values(parent.scope.rows)
        ).values()
    ]
    scored = [check_some(s.scorable(problem) & s.predictable(cells)) for s in passes]
    found = [HeldOutPredictions(frame, splits.folds, problem.y.copy()) for splits in passes]
    if all(s.is_one_by_one for s in passes) and _has_leave_one_out_formula(recipe, problem):
        for rows, each in zip(scored, found):
            _leave_one_out(problem, rows, each)
    else:
        _refit_in_folds(model, _Refitter(recipe, problem, passes, scored), found, notes)
    in_all = np.logical_and.reduce([check_some(each.has()) for each in found])
    note_folds(folding, marks, passes, notes)
    note_one_outcome(frame, folding, passes, notes)
    warn_unscored(frame, problem, passes, in_all, notes)
    if not folding.group:
        warn_of_copies(frame.data.take(frame.used), notes)
    return found


def _has_leave_one_out_formula(recipe: Recipe, problem: Problem) -> bool:
    is_one_fit = not recipe.searches and not recipe.changes_with_rows and not problem.relearn
    return is_one_fit and problem.family.is_linear and kernels.are_on()


def _leave_one_out(problem: Problem, scored: Mask, found: HeldOutPredictions) -> None:
    fit = problem.family.estimator.fit(problem)
    left = 1 - influence(problem, fit).leverage
    rows = np.flatnonzero(scored & (left > 1e-8))
    found.add("honest", rows, (problem.y - (problem.y - fit.predictor) / left)[rows])


class _Predicted(NamedTuple):
    """What one split gives."""

    positions: Positions
    y: Floats
    predictors: dict[Hashable, Floats]
    formula: str
    is_separated: bool


@dataclass
class _Refitter:
    recipe: Recipe
    problem: Problem
    passes: list[Splits]
    scored: list[Mask]
    fixed: Selection | None = None  # to be tried as well
    may_separate: bool = False
    _latest: dict[int, Folds] = field(default_factory=dict)  # one pass's, since each is large

    @property
    def places(self) -> list[tuple[int, int]]:
        """The repeat and fold of each split that has rows to score."""
        return [
            (repeat, fold)
            for repeat, (splits, scored) in enumerate(zip(self.passes, self.scored))
            for fold in np.unique(splits.folds[scored]).tolist()
        ]

    def __call__(self, place: tuple[int, int]) -> _Predicted:
        repeat, number = place
        try:
            return self._predicted(*self._fold(repeat, number))
        except ScriptError as error:
            where = f"fold {number + 1:,}" + f" of repeat {repeat + 1}" * (len(self.passes) > 1)
            rows = len(self.passes[repeat].training(number))
            raise failed_in(where, rows, error.message, error.hint) from None

    def _fold(self, repeat: int, number: int) -> tuple[Recipe, Fold]:
        """The recipe as the training rows make it, and their problem."""
        splits, scored = self.passes[repeat], self.scored[repeat]
        if not self.recipe.changes_with_rows:
            if (folds := self._latest.get(repeat)) is None:
                self._latest = {repeat: (folds := Folds(self.problem, splits, scored))}
            return self.recipe, folds[number]
        training, test = splits.training(number), splits.members[number]
        recipe, kept = self.recipe.trained_on(training)
        whole, training, test = recipe.problem(), training[kept], test[scored[test]]
        for cells in whole.cells:  # a relearnt step can give a held-out row a new level, or none
            test = test[np.isin(cells[test], cells[training])]
        return recipe, Fold(whole.take(training), whole.take(test), test, training)

    def _predicted(self, recipe: Recipe, fold: Fold) -> _Predicted:
        choice = recipe.selection.choose(fold.training)
        tried: dict[Hashable, Choice] = {n: Choice(terms) for n, terms in choice.by_size.items()}
        tried["honest"] = choice
        if self.fixed and self.fixed != recipe.selection:
            tried["fixed"] = self.fixed.choose(fold.training)
        return _Predicted(
            fold.positions,
            fold.test.y,
            {key: each.predictor(fold.training, fold.test) for key, each in tried.items()},
            str(recipe.scope.formula.with_terms(choice.model)) if self.recipe.searches else "",
            self.may_separate and choice.is_separated(fold.training),
        )


def _refit_in_folds(
    model: Model, refitter: _Refitter, found: list[HeldOutPredictions], notes: Notes
) -> None:
    recipe, places, separated = refitter.recipe, refitter.places, 0
    fixed = model.report.held_fixed if model.report and not recipe.parents else None
    honest = replace(refitter, fixed=fixed, may_separate=not model.is_shrunk)
    for (repeat, fold), each in zip(places, mapped(honest, places, "fold", pace=recipe.seconds)):
        for key, predictor in each.predictors.items():
            found[repeat].add(key, each.positions, predictor)
        found[repeat].y[each.positions] = each.y
        found[repeat].formulas[fold] = each.formula
        separated += each.is_separated
    if recipe.parents and not model.is_shrunk:
        scope = replace(recipe.scope, formula=model.formula, for_search=False)
        alone = Recipe(scope, trims=recipe.trims)
        plain = _Refitter(alone, alone.problem(), refitter.passes, refitter.scored)
        for (repeat, _), each in zip(places, mapped(plain, places, "fold")):
            found[repeat].add("fixed", each.positions, each.predictors["honest"])
    if separated:
        notes.warn(
            f"Separation in {phrasing.count(separated, 'fold')} of {model.name}: some held-out "
            "chances there are 0 or 1 without warrant, so the log loss or deviance is overstated "
            "by no fixed amount. Merge rare levels, or use fewer terms."
        )
