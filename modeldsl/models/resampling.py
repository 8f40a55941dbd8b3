"""Runs a model's whole recipe again on other rows. It knows nothing of any one search."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from modeldsl.core import phrasing, progress
from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.duplicates import warn_of_copies
from modeldsl.estimators import kernels
from modeldsl.estimators.problem import Problem
from modeldsl.formula.terms import Formula
from modeldsl.inference.influence import influence
from modeldsl.models.metrics import Scored
from modeldsl.models.model import Model
from modeldsl.models.model_frame import ModelFrame
from modeldsl.models.recipe import Recipe
from modeldsl.models.scoring import Scoring
from modeldsl.models.unscored import warn_unscored
from modeldsl.search.folds import Fold, Folding, check_some, each_fold, predictable, scorable
from modeldsl.search.selection import Choice, Fixed

SUBSAMPLE = 0.632  # the share of distinct rows in a bootstrap sample, without its copies


@dataclass
class HeldOutPredictions:
    """Predictors for every row of the frame, by what made them. Only the `scored` rows have one."""

    frame: ModelFrame
    folds: Positions
    y: Floats  # a response with constants of its own differs from fold to fold
    # "honest"; "fixed", from the final choice held the same in every fold; or a number of terms.
    predictors: dict[Hashable, Floats] = field(default_factory=dict)
    formulas: dict[int, Formula] = field(default_factory=dict)  # chosen, by fold
    separated: list[int] = field(default_factory=list)  # folds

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


@contextmanager
def _round(noun: str, number: int, count: int, rows: int) -> Iterator[None]:
    try:
        with progress.stage(f"{noun} {number:,} of {count:,}"):
            yield
    except ScriptError as error:
        where = f"In {noun} {number:,}, which trains on {phrasing.count(rows, 'row')}"
        raise ScriptError(f"{where}: {error.message}", error.hint) from None


def crossvalidate(
    model: Model,
    folding: Folding,
    groups: Positions | None,
    notes: Notes,
    among: Mask | None = None,
) -> HeldOutPredictions:
    """`groups` gives the fold of each row of the model's data, and `among` the rows to use."""
    recipe = model.recipe.for_resampling(among)
    frame, problem = recipe.scope, recipe.problem()
    folds = folding.numbers(problem, None if groups is None else groups[frame.used])
    scored = scorable(problem, folds)
    for parent in itertools.islice(recipe.lineage(), 1, None):
        cells = parent.scope.design.cells(parent.scope.design.values(parent.scope.rows))
        scored &= predictable(list(cells.values()), folds)
    found = HeldOutPredictions(frame, folds, problem.y.copy())
    if folds.max() + 1 == len(problem) and _has_leave_one_out_formula(recipe, problem):
        _leave_one_out(problem, check_some(scored), found)
    else:
        _refit_in_folds(model, recipe, problem, check_some(scored), found)
    warn_unscored(frame, problem, folds, check_some(found.has()), notes)
    warn_of_copies(frame.data.take(frame.used), notes)
    if found.separated:
        notes.warn(
            f"Separation in {phrasing.count(len(found.separated), 'fold')} of {model.name}: some "
            "held-out chances there are 0 or 1 without warrant, so the log loss or deviance is "
            "overstated by no fixed amount. Merge rare levels, or use fewer terms."
        )
    return found


def _has_leave_one_out_formula(recipe: Recipe, problem: Problem) -> bool:
    is_one_fit = not recipe.searches and not recipe.changes_with_rows and not problem.relearn
    return is_one_fit and problem.family.is_linear and kernels.are_on()


def _leave_one_out(problem: Problem, scored: Mask, found: HeldOutPredictions) -> None:
    fit = problem.family.estimator.fit(problem)
    left = 1 - influence(problem, fit).leverage
    rows = np.flatnonzero(scored & (left > 1e-8))
    found.add("honest", rows, (problem.y - (problem.y - fit.predictor) / left)[rows])


def _folds(
    recipe: Recipe, problem: Problem, folds: Positions, scored: Mask
) -> Iterator[tuple[int, Recipe, Fold]]:
    """Each fold that has rows to score, with the recipe as its training rows make it."""
    count = int(folds.max()) + 1
    plain = None if recipe.changes_with_rows else each_fold(problem, folds, scored)
    for number in range(count):
        training, test = np.flatnonzero(folds != number), np.flatnonzero((folds == number) & scored)
        fold = next(plain) if plain else None
        if len(test):
            with _round("fold", number + 1, count, len(training)):
                own, fold = (recipe, fold) if fold else _relearnt_fold(recipe, training, test)
            yield number, own, fold


def _relearnt_fold(recipe: Recipe, training: Positions, test: Positions) -> tuple[Recipe, Fold]:
    recipe = recipe.learnt_from(training)
    whole = recipe.problem()
    for cells in whole.cells:  # a relearnt step can give a held-out row a new level, or none
        test = test[np.isin(cells[test], cells[training])]
    return recipe, Fold(whole.take(training), whole.take(test), test)


def _refit_in_folds(
    model: Model, recipe: Recipe, problem: Problem, scored: Mask, found: HeldOutPredictions
) -> None:
    fixed = model.report.held_fixed if model.report and not recipe.parents else None
    for number, own, fold in _folds(recipe, problem, found.folds, scored):
        with _round("fold", number + 1, found.folds.max() + 1, len(fold.training)):
            choice = own.selection.choose(fold.training)
            tried: dict[Hashable, Choice] = {n: Choice(t) for n, t in choice.by_size.items()}
            tried["honest"] = choice
            if fixed and fixed != own.selection:
                tried["fixed"] = fixed.choose(fold.training)
            for key, each in tried.items():
                found.add(
                    key, fold.positions, fold.test.predictor(each.coefficients(fold.training))
                )
            if not model.is_shrunk and choice.is_separated(fold.training):
                found.separated.append(number)
        found.y[fold.positions] = fold.test.y
        found.formulas[number] = own.scope.formula.with_terms(choice.model)
    if recipe.parents and not model.is_shrunk:
        alone = Recipe(replace(recipe.scope, formula=model.formula, for_search=False), Fixed())
        for _, _, fold in _folds(alone, alone.problem(), found.folds, scored):
            coefficients = Fixed().choose(fold.training).coefficients(fold.training)
            found.add("fixed", fold.positions, fold.test.predictor(coefficients))


def rerun(recipe: Recipe, problem: Problem, rows: Positions) -> tuple[Recipe, Problem, Choice]:
    """The recipe as these rows make it, its problem on all the rows, and its choice on these."""
    if lacking := problem.family.lacking(problem.y[rows]):
        raise LacksOutcome(f"None of them has {lacking}.", "Merge rare levels, or use more rows.")
    if recipe.changes_with_rows:
        recipe = recipe.learnt_from(rows)
        problem = recipe.problem()
    else:
        problem = problem.learnt_from(rows)
    return recipe, problem, recipe.selection.choose(problem.take(rows))


class LacksOutcome(ScriptError):
    pass


def stability(model: Model, resamples: int, seed: int, notes: Notes) -> Counter[tuple[str, ...]]:
    """How many times each set of terms was chosen."""
    recipe = model.recipe.for_resampling()
    problem = recipe.problem()
    random, size = np.random.default_rng(seed), round(SUBSAMPLE * len(problem))
    counts: Counter[tuple[str, ...]] = Counter()
    for number in range(1, resamples + 1):
        rows = np.sort(random.permutation(len(problem))[:size])
        with _round("resample", number, resamples, size):
            try:
                own, _, choice = rerun(recipe, problem, rows)
            except LacksOutcome:
                if number < resamples or counts:
                    continue
                raise
            counts[tuple(itertools.compress(own.scope.formula.term_names, choice.model))] += 1
    if lost := resamples - counts.total():
        notes.warn(f"Left out {phrasing.count(lost, 'resample')} in which an outcome had no rows.")
    return counts
