"""Runs a model's whole recipe again on other rows. It knows nothing of any one search."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from modeldsl.core import phrasing, progress
from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.steps import what_saw_every_row
from modeldsl.estimators.problem import Problem
from modeldsl.explain.fit_warnings import warn_unscored
from modeldsl.models.model import Model
from modeldsl.search.folds import Folding, check_some, each_fold, predictable
from modeldsl.search.selection import Choice, Fixed, Selection
from modeldsl.search.subsets.branch_and_bound import Subsets

SUBSAMPLE = 0.632  # the share of distinct rows in a bootstrap sample, without its copies


@dataclass(frozen=True)
class HeldOutPredictions:
    """Linear predictors for every row of the model, with NaN for those that get none."""

    y: Floats
    folds: Positions
    honest: Floats
    fixed: Floats | None  # from the final choice, held the same in every fold
    by_size: dict[int, Floats]
    choices: dict[int, Mask]  # by fold


def _repeatable(model: Model) -> Selection:
    selection = model.recipe.selection
    return replace(selection, top=1) if isinstance(selection, Subsets) else selection


@contextmanager
def _round(noun: str, number: int, count: int, rows: int) -> Iterator[None]:
    try:
        with progress.stage(f"{noun} {number:,} of {count:,}"):
            yield
    except ScriptError as error:
        where = f"In {noun} {number:,}, which trains on {phrasing.count(rows, 'row')}"
        raise ScriptError(f"{where}: {error.message}", error.hint) from None


def crossvalidate(model: Model, folding: Folding, notes: Notes) -> HeldOutPredictions:
    scope, selection, problem = model.recipe.scope, _repeatable(model), model.recipe.problem()
    folds = folding.numbers(problem, scope.groups(folding))
    scored = check_some(predictable(problem.cells, folds))
    is_one_fit = isinstance(selection, Fixed) and problem.family.is_linear and not problem.relearn
    if is_one_fit and folds.max() + 1 == len(problem):
        found = HeldOutPredictions(problem.y, folds, _leave_one_out(model, scored), None, {}, {})
    else:
        fixed = model.report.held_fixed if model.report else selection
        found = _refit_in_folds(
            problem, selection, None if fixed == selection else fixed, folds, scored
        )
    warn_unscored(scope, check_some(~np.isnan(found.honest)), notes)
    if leak := what_saw_every_row(model.data.steps_behind(scope.formula.columns)):
        notes.say(f"{leak} Transforms written inside the formula are learnt anew in each fold.")
    return found


def _leave_one_out(model: Model, scored: Mask) -> Floats:
    one_less_leverage = 1 - model.prior_weights * model.fit.spread(model.frame.matrix())
    errors = (model.frame.y - model.fitted) / one_less_leverage
    return np.where(scored & (one_less_leverage > 1e-8), model.frame.y - errors, np.nan)


def _refit_in_folds(
    problem: Problem, selection: Selection, fixed: Selection | None, folds: Positions, scored: Mask
) -> HeldOutPredictions:
    y, choices = problem.y.copy(), {}
    predictors: dict[Hashable, Floats] = defaultdict(lambda: np.full(len(problem), np.nan))
    for number, fold in enumerate(each_fold(problem, folds, scored), 1):
        if not len(fold.test):
            continue
        with _round("fold", number, folds.max() + 1, len(fold.training)):
            choice = selection.choose(fold.training)
            tried: dict[Hashable, Choice] = {
                n: Choice(terms) for n, terms in choice.by_size.items()
            }
            tried["honest"] = choice
            if fixed:
                tried["fixed"] = fixed.choose(fold.training)
            for key, each in tried.items():
                predictors[key][fold.positions] = fold.test.predictor(
                    each.coefficients(fold.training)
                )
        y[fold.positions], choices[number - 1] = fold.test.y, choice.model
    honest = predictors["honest"]
    by_size = {
        size: predictors[size]
        for size in sorted(key for key in predictors if isinstance(key, int) and key)
        if (np.isnan(predictors[size]) == np.isnan(honest)).all()  # every fold reached that size
    }
    return HeldOutPredictions(y, folds, honest, predictors.get("fixed"), by_size, choices)


def stability(model: Model, resamples: int, seed: int) -> tuple[Mask, Positions]:
    """Each model that was chosen and how many times, commonest first."""
    selection, problem = _repeatable(model), model.recipe.problem()
    random, size = np.random.default_rng(seed), round(SUBSAMPLE * len(problem))
    counts: Counter[bytes] = Counter()
    for number in range(1, resamples + 1):
        rows = np.sort(random.permutation(len(problem))[:size])
        with _round("resample", number, resamples, size):
            counts[selection.choose(problem.learnt_from(rows).take(rows)).model.tobytes()] += 1
    models, times = zip(*counts.most_common())
    return np.array([np.frombuffer(terms, bool) for terms in models]), np.array(times)
