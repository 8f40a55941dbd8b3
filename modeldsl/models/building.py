"""Runs a recipe: the search, and then the fit."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from modeldsl.columns import Floats, Mask
from modeldsl.formula.terms import Formula
from modeldsl.models import accounts
from modeldsl.models.cautions import remark_on, warn_unscored
from modeldsl.models.model import Model, Recipe
from modeldsl.models.sample import Sample
from modeldsl.results import Notes
from modeldsl.search.board import OutOfTime
from modeldsl.search.held_out import HeldOut
from modeldsl.search.penalized import Penalty
from modeldsl.search.selection import Fixed
from modeldsl.search.stepwise import Path
from modeldsl.search.subsets import Ranking
from modeldsl.stats.fitting import Fit, fit
from modeldsl.stats.folds import predictable
from modeldsl.stats.problem import Problem
from modeldsl.stats.yardsticks import spans_constant, yardstick_of


def build(name: str, recipe: Recipe, notes: Notes) -> Model:
    if isinstance(recipe.selection, Fixed):
        model = fitted(name, recipe, recipe.scope)
    elif isinstance(recipe.selection, Penalty):
        model = _penalized(name, recipe, recipe.selection, notes)
    else:
        chosen, account = _search(recipe, notes)  # the scope's design is freed before the fit
        sample = replace(recipe.scope, formula=chosen, for_search=False)
        model = replace(fitted(name, recipe, sample), account=account)
    remark_on(model, notes)
    return model


def fitted(name: str, recipe: Recipe, sample: Sample) -> Model:
    problem = sample.problem()
    return _model(name, recipe, sample, problem, fit(problem))


def _model(name: str, recipe: Recipe, sample: Sample, problem: Problem, found: Fit) -> Model:
    yardstick = yardstick_of(problem, spans_constant(problem, problem.scope.everything()))
    # Dropping the closure lets the design's matrix be freed.
    yardstick = replace(yardstick, full_variance=lambda: np.nan)
    return Model(name, recipe, sample, found, yardstick, problem.spreads)


def _search(recipe: Recipe, notes: Notes) -> tuple[Formula, accounts.Account]:
    scope = recipe.scope.formula
    try:
        outcome = recipe.selection.choose(recipe.problem())
    except OutOfTime as late:
        late.message += f" The best so far, not proved, is {scope.with_terms(late.best.model)}."
        late.hint = (
            "Narrow it with `max`, `keep`, `top 1` or fewer terms (bic is proved soonest), allow "
            "longer with `within`, or use `step both`."
        )
        raise
    assert isinstance(outcome, Path | Ranking)
    if isinstance(outcome.scorer, HeldOut):
        warn_unscored(recipe.scope, outcome.scorer.scored, notes)
    if isinstance(outcome, Path):
        account = accounts.account_of_path(outcome, scope)
        if account.tables["candidates"].deviance.isna().any():
            notes.warn(
                "Some candidates did not converge. They have no score, and were passed over."
            )
    else:
        account = accounts.account_of_ranking(outcome, scope)
    if outcome.search.by == "adjr2" and outcome.yardstick.total_df == outcome.yardstick.n:
        notes.say("With no intercept, the search's R² are all uncentred, so that they compare.")
    if not outcome.model.any() and outcome.search.most != 0:
        left = "the intercept-only model, which predicts the same for every row"
        notes.say(
            f"No term earns its place. That leaves {left if scope.intercept else 'no model'}."
        )
    return scope.with_terms(outcome.model), account


def _penalized(name: str, recipe: Recipe, penalty: Penalty, notes: Notes) -> Model:
    problem = recipe.problem()
    shrunk = penalty.choose(problem)
    curve = shrunk.curve or penalty.curve(problem)
    warn_unscored(recipe.scope, predictable(problem.cells, penalty.folding.numbers(problem)), notes)
    estimated: Mask = shrunk.estimates != 0
    estimated[: problem.scope.intercept] = True
    predictor: Floats = problem.predictor(shrunk.estimates)
    deviance = float(problem.family.deviance(problem.y, predictor, problem.weights))
    found = Fit(
        problem.family, problem.shift, shrunk.estimates, estimated, None, predictor, deviance
    )
    account = accounts.account_of_penalty(shrunk, curve, recipe.scope.formula)
    return replace(_model(name, recipe, recipe.scope, problem, found), account=account)
