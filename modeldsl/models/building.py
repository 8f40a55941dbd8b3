"""Runs a recipe: the search, and then the fit."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from modeldsl.core.columns import Floats, Mask
from modeldsl.core.results import Notes
from modeldsl.estimators.fitting import Fit, fit
from modeldsl.estimators.problem import Problem
from modeldsl.explain.fit_warnings import remark_on, warn_unscored
from modeldsl.formula.terms import Formula
from modeldsl.models import search_report
from modeldsl.models.model import Model, Recipe
from modeldsl.models.model_frame import ModelFrame
from modeldsl.search.criterion_context import criterion_context, spans_constant
from modeldsl.search.folds import predictable
from modeldsl.search.held_out import HeldOut
from modeldsl.search.penalized import Penalty
from modeldsl.search.selection import Fixed
from modeldsl.search.stepwise import StepwiseResult
from modeldsl.search.subsets.branch_and_bound import SubsetsResult
from modeldsl.search.subsets.incumbents import OutOfTime


def build(name: str, recipe: Recipe, notes: Notes) -> Model:
    if isinstance(recipe.selection, Fixed):
        model = fitted(name, recipe, recipe.scope)
    elif isinstance(recipe.selection, Penalty):
        model = _penalized(name, recipe, recipe.selection, notes)
    else:
        chosen, report = _search(recipe, notes)  # the scope's design is freed before the fit
        frame = replace(recipe.scope, formula=chosen, for_search=False)
        model = replace(fitted(name, recipe, frame), report=report)
    remark_on(model, notes)
    return model


def fitted(name: str, recipe: Recipe, frame: ModelFrame) -> Model:
    problem = frame.problem()
    return _model(name, recipe, frame, problem, fit(problem))


def _model(name: str, recipe: Recipe, frame: ModelFrame, problem: Problem, found: Fit) -> Model:
    context = criterion_context(problem, spans_constant(problem, problem.scope.everything()))
    # Dropping the closure lets the design's matrix be freed.
    context = replace(context, full_variance=lambda: np.nan)
    return Model(name, recipe, frame, found, context, problem.column_sds)


def _search(recipe: Recipe, notes: Notes) -> tuple[Formula, search_report.SearchReport]:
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
    assert isinstance(outcome, StepwiseResult | SubsetsResult)
    if isinstance(outcome.scorer, HeldOut):
        warn_unscored(recipe.scope, outcome.scorer.scored, notes)
    if isinstance(outcome, StepwiseResult):
        report = search_report.stepwise_report(outcome, scope)
        if report.tables["candidates"].deviance.isna().any():
            notes.warn(
                "Some candidates did not converge. They have no score, and were passed over."
            )
    else:
        report = search_report.subsets_report(outcome, scope)
    if outcome.search.by == "adjr2" and outcome.context.total_df == outcome.context.n:
        notes.say("With no intercept, the search's R² are all uncentred, so that they compare.")
    if not outcome.model.any() and outcome.search.most != 0:
        left = "the intercept-only model, which predicts the same for every row"
        notes.say(
            f"No term earns its place. That leaves {left if scope.intercept else 'no model'}."
        )
    return scope.with_terms(outcome.model), report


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
    report = search_report.penalized_report(shrunk, curve, recipe.scope.formula)
    return replace(_model(name, recipe, recipe.scope, problem, found), report=report)
