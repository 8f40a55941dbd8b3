"""Runs a recipe: the search, and then the fit."""

from __future__ import annotations

from dataclasses import replace
from functools import singledispatch

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.estimators.fit import Fit
from modeldsl.estimators.problem import Problem
from modeldsl.inference.covariance import Covariance, ExactlyFittedRow
from modeldsl.models import search_report
from modeldsl.models.model import Model
from modeldsl.models.model_frame import ModelFrame
from modeldsl.models.parallel import stopwatch
from modeldsl.models.recipe import Recipe
from modeldsl.models.unscored import note_folds, warn_unscored
from modeldsl.search.components import ComponentsResult
from modeldsl.search.criterion_context import criterion_context
from modeldsl.search.held_out import HeldOut
from modeldsl.search.penalized import PenalizedResult
from modeldsl.search.selection import Choice
from modeldsl.search.stepwise import StepwiseResult
from modeldsl.search.subsets.branch_and_bound import SubsetsResult
from modeldsl.search.subsets.incumbents import OutOfTime
from modeldsl.syntax.printing import written, written_name


def build(name: str, recipe: Recipe, notes: Notes) -> Model:
    own = recipe.trimmed()
    problem, seconds = own.problem(), stopwatch()
    try:
        choice = own.selection.choose(problem)
    except OutOfTime as late:
        raise _unproved(late, recipe) from None
    recipe = replace(recipe, seconds=seconds())
    return replace(finished(choice, name, own, problem, notes), recipe=recipe)


@singledispatch
def finished(choice: Choice, name: str, recipe: Recipe, problem: Problem, notes: Notes) -> Model:
    """The model of a selection's choice. Without a search, that is the whole scope."""
    return _model(name, recipe, recipe.scope, problem, _fit(recipe.scope, problem))


@finished.register
def _searched(
    choice: StepwiseResult | SubsetsResult,
    name: str,
    recipe: Recipe,
    problem: Problem,
    notes: Notes,
) -> Model:
    scope = recipe.scope.formula
    if isinstance(choice.scorer, HeldOut):
        if folding := choice.search.folding:
            note_folds(folding, problem.marks, choice.scorer.passes, notes)
        warn_unscored(recipe.scope, problem, choice.scorer.passes, choice.scorer.scored, notes)
    report = (
        search_report.stepwise_report(choice, scope)
        if isinstance(choice, StepwiseResult)
        else search_report.subsets_report(choice, scope)
    )
    frame = replace(recipe.scope, formula=scope.with_terms(choice.model), for_search=False)
    model = fitted(name, recipe, frame)
    context = replace(model.context, scope_dispersion=choice.context.scope_dispersion)
    return replace(model, report=report, context=context)


@finished.register
def _shrunk(
    choice: PenalizedResult | ComponentsResult,
    name: str,
    recipe: Recipe,
    problem: Problem,
    notes: Notes,
) -> Model:
    report = (
        search_report.penalized_report(choice, choice.curve or choice.search.curve(problem))
        if isinstance(choice, PenalizedResult)
        else search_report.components_report(choice, problem)
    )
    passes = choice.search.folding.splits(problem)
    scored = np.logical_and.reduce([splits.scorable(problem) for splits in passes])
    note_folds(choice.search.folding, problem.marks, passes, notes)
    warn_unscored(recipe.scope, problem, passes, scored, notes)
    model = _model(name, recipe, recipe.scope, problem, Fit.at(problem, choice.estimates))
    return replace(model, report=report)


def fitted(name: str, recipe: Recipe, frame: ModelFrame) -> Model:
    problem = frame.problem()
    return _model(name, recipe, frame, problem, _fit(frame, problem))


def with_covariance(model: Model, covariance: Covariance) -> Model:
    frame = replace(model.frame, covariance=covariance)
    return replace(model, frame=frame, fit=_fit(frame, frame.problem()))


def null_model(model: Model) -> Model:
    """The intercept-only model of the same rows, with the same weights and offset."""
    formula = replace(model.formula, terms=(), intercept=True)
    frame = replace(model.frame, formula=formula, covariance=Covariance())
    return fitted("baseline", Recipe(frame), frame)


def _fit(frame: ModelFrame, problem: Problem) -> Fit:
    try:
        return frame.covariance.fit(problem)
    except ExactlyFittedRow as alone:
        raise ExactlyFittedRow(alone.position, f"row {frame.rows.rows[alone.position]}") from None


def _model(name: str, recipe: Recipe, frame: ModelFrame, problem: Problem, fit: Fit) -> Model:
    context = criterion_context(problem, problem.spans_constant(problem.scope.everything()))
    return Model(name, recipe, frame, fit, context, problem.column_sds)


def _unproved(late: OutOfTime, recipe: Recipe) -> ScriptError:
    best = recipe.scope.formula.with_terms(late.best.model)
    standing = "not proved"
    if late.gap == 0:
        standing = "proved best, though its runners-up are not"
    elif late.gap < float("inf"):
        standing = f"not proved, but at most {phrasing.number(late.gap, 3)} from the best score"
    return ScriptError(
        f"{late.message} The best so far is {standing}: `fit {best}{_clauses(recipe)}`.",
        "Narrow it with `keep`, `top 1`, fewer terms or a small `max` (bic is proved soonest), "
        "allow longer with `within`, or use `step both`.",
    )


def _clauses(recipe: Recipe) -> str:
    frame, family = recipe.scope, recipe.scope.family
    conditions = [f"({written(each)})" for each in recipe.conditions]
    clauses = {
        "family": None if family.is_default else family.name,
        "link": None if family.link is family.links[0] else family.link.name,
        "weights": frame.weights_column and written_name(frame.weights_column),
        "where": conditions[0][1:-1] if len(conditions) == 1 else " and ".join(conditions),
    }
    return "".join(f" {clause} {value}" for clause, value in clauses.items() if value)
