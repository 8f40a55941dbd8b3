"""The statements that make a model: fit, step, subsets, lasso, ridge and elasticnet."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from modeldsl import phrasing
from modeldsl.checks.scripts import model_name
from modeldsl.checks.searches import check_criterion_applies, criterion_of, thresholds_of
from modeldsl.commands import clauses, model_views
from modeldsl.commands.clauses import span_of
from modeldsl.commands.registry import Help, command
from modeldsl.commands.workspace import Workspace
from modeldsl.data.names import find_column
from modeldsl.errors import ScriptError
from modeldsl.formula.expansion import Algebra, expand
from modeldsl.formula.terms import Formula
from modeldsl.models import summaries
from modeldsl.models.accounts import Account
from modeldsl.models.building import build
from modeldsl.models.model import Model, Recipe
from modeldsl.models.sample import Sample
from modeldsl.plots import of_models
from modeldsl.results import Block, Result
from modeldsl.search.penalized import Penalty
from modeldsl.search.stepwise import Stepwise
from modeldsl.search.subsets import Subsets
from modeldsl.stats.criteria import CRITERIA
from modeldsl.stats.families import FAMILIES, POISSON
from modeldsl.stats.folds import Folding
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax import nodes

_COMMON = "[as NAME] [weights COLUMN] [family gaussian|binomial|poisson]"


def _sample(
    statement: nodes.MakesModel, workspace: Workspace, folding: Folding | None = None
) -> Sample:
    data, written = workspace.data, statement.formula
    response = written.response
    family = FAMILIES[statement.family.text] if statement.family else None
    weights = data.resolve(statement.weights) if statement.weights else None
    right, formulas = written.terms, _named_formulas(written.terms, workspace)
    if response is None:
        base = _base_model(right, workspace)
        response, family = base.formula.response, family or base.family
        if not weights and base.sample.weights_column:
            weights = data.resolve(ex.Word(base.sample.weights_column))
        formulas[base.name] = base.formula
    reserved = {weights: "the weights", folding and folding.column: "the folds"}
    jobs = {name: job for name, job in reserved.items() if isinstance(name, str)}
    formula = expand(response, right, data, formulas, jobs, workspace.notes)
    also = [folding.column] if folding and folding.column else []
    return Sample.of(formula, data, family, weights, also, workspace.notes)


def _named_formulas(terms: ex.Node, workspace: Workspace) -> dict[str, Formula]:
    """The models named among these terms. Where a name could be a column too, it is the column."""
    models, columns = workspace.models, workspace.data.columns
    named = (name for name in ex.names_in(terms) if name in models)
    return {name: models[name].formula for name in named if not find_column(name, columns)}


def _base_model(right: ex.Node, workspace: Workspace) -> Model:
    """The model whose name stands in place of a response."""
    first = next((node for node in ex.walk(right) if isinstance(node, ex.Name)), None)
    if first and first.text in workspace.models:
        return workspace.models[first.text]
    nearest = (
        first
        and first.text not in workspace.data.columns
        and phrasing.closest(first.text, workspace.models)
    )
    raise ScriptError(
        "A formula needs a response and a `~`, or must start with a model's name.",
        f"Did you mean `{nearest}`?"
        if nearest
        else "Write `y ~ a + b`, or `y ~ .` for every column.",
        right.span,
    )


def _made(
    statement: nodes.MakesModel,
    workspace: Workspace,
    recipe: Recipe,
    search_view: Callable[[Model, Account], Iterator[Block]] | None = None,
) -> Result:
    model = build(model_name(statement, workspace.named), recipe, workspace.notes)
    workspace.adopt(model)
    tables = {
        "coefficients": summaries.coefficients(model),
        "model": pd.DataFrame([summaries.model_row(model)]),
    }
    if not (account := model.account) or not search_view:
        return Result(
            tables,
            lambda: model_views.model_view(model, tables),
            lambda: of_models.residual_plots(model),
        )
    for remark in account.remarks.values():
        workspace.notes.say(remark)
    if model.formula.terms and not recipe.is_penalized:
        workspace.notes.say(
            "After a search, p-values are too small and the fit looks better than it is. "
            "`crossvalidate` and `stability` repeat the search to show by how much."
        )
    main = {"subsets": account.tables["subsets"]} if "subsets" in account.tables else {}
    return Result(
        main | tables | account.tables,
        lambda: [*search_view(model, account), *model_views.model_view(model, tables)],
        lambda: of_models.search_plot(model, account),
    )


@command(
    nodes.Fit,
    Help(
        "fit",
        "Fit one model.",
        f"fit FORMULA {_COMMON}",
        "A response with two categories gets logistic regression. A model's name stands for its "
        "formula, as in `fit big - meal`. See `help formulas`.",
        "fit tip ~ bill + meal as big\nfit big - meal",
    ),
)
def fit(statement: nodes.Fit, workspace: Workspace) -> Result:
    return _made(statement, workspace, Recipe(_sample(statement, workspace)))


def _search(statement: nodes.Searches, workspace: Workspace) -> tuple[Sample, dict[str, Any]]:
    """The scope, and the settings that every search has."""
    by = criterion_of(statement)
    folding = (
        clauses.folding(statement.folds, statement.seed, workspace.data) if by == "cv" else None
    )
    sample = _sample(statement, workspace, folding)
    scope = replace(sample, for_search=True)
    if not scope.response.family.is_linear:
        check_criterion_applies(statement, scope.response.family.kind)
    keep, most = _terms(statement.keep, scope, workspace), clauses.whole(statement.max, None)
    if most is not None and most < len(keep):
        message = f"`max {most}` leaves no room for the {phrasing.count(len(keep), 'kept term')}."
        raise ScriptError(message, "`max` counts kept terms too.", span_of(statement.max))
    if scope.design.width >= len(scope):
        needs_all = CRITERIA[by].needs_full_fit or getattr(statement, "direction", None) == ex.Word(
            "backward"
        )
        if needs_all or most is None:
            raise ScriptError(
                f"The scope has {scope.design.width:,} coefficients and only {len(scope):,} rows, "
                "so its largest models would fit anything.",
                "Use `step forward` with `max`, by aic or bic; or use `lasso`."
                if needs_all
                else "Bound the search with `max`, such as `max 3`; or use `lasso`.",
            )
    return scope, {
        "by": by,
        "keep": keep,
        "most": most,
        "each_size": statement.each_size,
        "folding": folding,
    }


def _terms(written: ex.Node | None, scope: Sample, workspace: Workspace) -> tuple[int, ...]:
    """The places in the scope of these terms, and of those that hierarchy brings with them."""
    if written is None:
        return ()
    formula = scope.formula
    places = {term.key: place for place, term in enumerate(formula.terms)}
    models = _named_formulas(written, workspace)
    named = []
    for term in Algebra(scope.data, models, lambda: formula.predictors, workspace.notes).terms(
        written
    ):
        if term.key not in places:
            hint = f"Add it to the formula, whose terms are {phrasing.listing(formula.terms, 12)}."
            raise ScriptError(f"`{term}` is not in the scope of the search.", hint, written.span)
        named.append(places[term.key])
    whole = np.flatnonzero(scope.scope.with_margins(scope.scope.mask(named))).tolist()
    if added := [formula.terms[place] for place in whole if place not in named]:
        workspace.notes.say(f"Hierarchy brings in {phrasing.listing(added)} as well.")
    return tuple(whole)


@command(
    nodes.Step,
    Help(
        "step",
        "Choose terms by adding or dropping one at a time.",
        "step forward|backward|both FORMULA [by CRITERION] [keep TERMS]\n"
        f"     [from full|TERMS] [max N] [each size] [brief]\n     {_COMMON}",
        "The formula holds every term to consider. `keep` terms are always in, `from` sets the "
        "start, and `max` bounds the number of terms. `each size` goes on to the end and takes "
        "the best model on the way. The default criterion is aic; see `help criteria`.",
        "step forward tip_percentage ~ meal + party + alcohol + bill by adjr2",
    ),
)
def step(statement: nodes.Step, workspace: Workspace) -> Result:
    scope, settings = _search(statement, workspace)
    direction, start_from = statement.direction.text, statement.start_from
    is_full = isinstance(start_from, ex.Name) and start_from.means("full")
    if is_full or (direction == "backward" and not start_from):
        start = tuple(range(len(scope.formula.terms)))
    else:
        start = _terms(start_from, scope, workspace)
    enter, remove = thresholds_of(statement)
    search = Stepwise(**settings, direction=direction, start=start, enter=enter, remove=remove)
    return _made(
        statement,
        workspace,
        Recipe(scope, search),
        lambda model, account: model_views.steps_view(model, account, statement.brief),
    )


@command(
    nodes.Subsets,
    Help(
        "subsets",
        "Find the provably best models among all subsets of the terms.",
        "subsets FORMULA [by CRITERION] [keep TERMS] [max N] [top N | each size]\n"
        f"        [within SECONDS] {_COMMON}",
        "It lists the 10 best, or the best of each size. A search that has not proved its answer "
        "within 60 seconds fails rather than guess.",
        "subsets tip ~ bill + party + meal + alcohol + payment by bic top 5",
    ),
)
def subsets(statement: nodes.Subsets, workspace: Workspace) -> Result:
    scope, settings = _search(statement, workspace)
    top, seconds = clauses.whole(statement.top, 10), clauses.real(statement.within, 60)
    recipe = Recipe(scope, Subsets(**settings, top=top, seconds=seconds))
    return _made(statement, workspace, recipe, model_views.subsets_view)


def _penalty_help(name: str, summary: str, clause: str = "") -> Help:
    return Help(
        name,
        summary,
        f"{name} FORMULA {clause}[lambda NUMBER|min|1se] [folds N|COLUMN|loo] [seed N]\n"
        "      [as NAME] [weights COLUMN] [family gaussian|binomial]",
        "λ is the strength of the penalty. By default it is the one with the lowest "
        "cross-validated error; `1se` takes the simplest model that does about as well. There "
        "may be more columns than rows. Shrunken coefficients have no standard errors.",
        f"{name} tip ~ bill + party + meal + alcohol + payment lambda 1se",
    )


@command(
    nodes.Penalize,
    _penalty_help("lasso", "Shrink the coefficients, some of them to zero."),
    _penalty_help("ridge", "Shrink all the coefficients, and keep them all."),
    _penalty_help("elasticnet", "Shrink by a blend of lasso and ridge.", "[mix SHARE] "),
)
def penalize(statement: nodes.Penalize, workspace: Workspace) -> Result:
    kind, strength = statement.penalty.text, statement.strength
    folding = clauses.folding(statement.folds, statement.seed, workspace.data)
    sample = _sample(statement, workspace, folding)
    if sample.response.family is POISSON or sample.formula.offsets:
        what = "an offset" if sample.formula.offsets else "a Poisson model"
        hint = "It takes gaussian and binomial models without offsets. Use `step` or `subsets`."
        raise ScriptError(f"`{kind}` does not take {what}.", hint)
    if not sample.formula.terms:
        raise ScriptError(f"`{kind}` has no terms to shrink.", "Put predictors after the `~`.")
    mix = {"lasso": 1.0, "ridge": 0.0}.get(kind, clauses.real(statement.mix, 0.5))
    rule = strength.value if isinstance(strength, ex.Number) else clauses.text(strength) or "min"
    recipe = Recipe(sample, Penalty(mix, rule, folding))
    return _made(statement, workspace, recipe, model_views.penalty_view)
