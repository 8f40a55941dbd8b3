"""Runs a recipe: the search, then the fit, and what the user must be told about either."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from modeldsl import phrasing
from modeldsl.columns import Floats, Mask
from modeldsl.formula.design import INTERCEPT
from modeldsl.formula.terms import Formula
from modeldsl.models import searches
from modeldsl.models.model import Model, Recipe
from modeldsl.models.sample import Sample
from modeldsl.results import Notes
from modeldsl.search.board import OutOfTime
from modeldsl.search.held_out import HeldOut
from modeldsl.search.penalized import Penalty
from modeldsl.search.selection import Fixed
from modeldsl.search.stepwise import Path
from modeldsl.search.subsets import Ranking
from modeldsl.stats.families import BINOMIAL, POISSON
from modeldsl.stats.fitting import Fit, fit
from modeldsl.stats.folds import predictable
from modeldsl.stats.problem import Problem
from modeldsl.stats.yardsticks import spans_constant, yardstick_of

_MOST_DISPERSION = 1.5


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


def _search(recipe: Recipe, notes: Notes) -> tuple[Formula, searches.Account]:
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
        account = searches.account_of_path(outcome, scope)
        if account.tables["candidates"].deviance.isna().any():
            notes.warn(
                "Some candidates did not converge. They have no score, and were passed over."
            )
    else:
        account = searches.account_of_ranking(outcome, scope)
    if not outcome.model.any():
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
    account = searches.account_of_penalty(shrunk, curve, recipe.scope.formula)
    return replace(_model(name, recipe, recipe.scope, problem, found), account=account)


def warn_unscored(sample: Sample, scored: Mask, notes: Notes) -> None:
    """Name the rows that cross-validation cannot predict, and the levels that are the cause."""
    if scored.all():
        return
    design, causes = sample.design, {}
    values = design.values(sample.rows)
    for term, cells in design.cells(values).items():
        for row in np.flatnonzero(~scored & ~np.isin(cells, cells[scored])):
            causes.setdefault(row, design.describe_cell(term, values, row))
    because = (
        f"only its own fold has its level: {phrasing.listing(dict.fromkeys(causes.values()), 5)}"
    )
    notes.warn(
        f"Cross-validation leaves out {phrasing.rows(sample.rows.rows[~scored])}. No such row can "
        f"be predicted when it is held out, as {because if causes else 'no other row is like it'}."
    )


def remark_on(model: Model, notes: Notes) -> None:
    found, names, response = model.fit, np.array(model.sample.design.names, object), model.response
    if model.family is BINOMIAL:
        notes.say(
            f"This is logistic regression: it models the chance that {response.event}, "
            f"rather than {response.labels[0]}."
        )
    if found.root is not None and not found.estimated.all():
        notes.warn(
            f"No estimate for {phrasing.listing(names[~found.estimated])}: the columns before "
            f"{'it' if (~found.estimated).sum() == 1 else 'them'} already hold the same information."
        )
    if found.root is not None and found.df_residual == 0:
        notes.warn(
            f"The model has a coefficient for each of its {len(model.sample):,} rows, so it would fit "
            "anything and nothing can be tested. Use fewer terms, or `lasso`."
        )
    elif found.is_perfect:
        notes.warn(
            f"The fit is perfect: `{response.name}` is determined by {model.formula.right_side}. "
            "If it was calculated from them, leave them out. Tests and AIC have no meaning here."
        )
    if found.diverging is not None:
        culprits = phrasing.listing(name for name in names[found.diverging] if name != INTERCEPT)
        outcome = "the outcome" if model.family is BINOMIAL else "a count of zero"
        notes.warn(
            f"Separation: for some rows, {outcome} follows without fail from "
            f"{culprits or 'the model'}. Those estimates grow without limit, so their sizes, errors "
            "and p-values mean nothing. Merge rare levels, or leave the term out."
        )
    elif not found.converged:
        notes.warn(
            "The fit did not converge, so its estimates cannot be trusted. Look for extreme "
            "values, or try fewer terms."
        )
    if model.family is POISSON and (ratio := dispersion(model)) > _MOST_DISPERSION:
        notes.warn(
            f"Overdispersion: the counts vary {phrasing.number(ratio, 3)} times as much as a "
            "Poisson model allows, so its p-values are too small and AIC favours too many terms. "
            "`summary robust` gives standard errors that allow for it."
        )
    if model.family.is_linear and not model.is_centred:
        notes.say("With no intercept, R² is uncentred: do not compare it with an ordinary R².")


def dispersion(model: Model) -> float:
    residuals = model.pearson_residuals
    return residuals @ residuals / model.fit.df_residual if model.fit.df_residual else np.nan
