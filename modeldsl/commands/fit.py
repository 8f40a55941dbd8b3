"""The statements that make a model: fit, step, subsets, lasso, ridge and elasticnet."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import pandas as pd

from modeldsl.binding import model_requests as requests
from modeldsl.commands.registry import Help, command
from modeldsl.commands.scopes import folding_of, frame_of, places_of, scope_of
from modeldsl.commands.workspace import Workspace
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Block, Result
from modeldsl.families.family import POISSON
from modeldsl.models import summaries
from modeldsl.models.building import build
from modeldsl.models.model import Model, Recipe
from modeldsl.models.search_report import SearchReport
from modeldsl.plots import of_models
from modeldsl.search.penalized import Penalty
from modeldsl.search.stepwise import Stepwise
from modeldsl.search.subsets.branch_and_bound import Subsets
from modeldsl.syntax import expression_nodes as ex
from modeldsl.views import model_views

_COMMON = "[as NAME] [weights COLUMN] [family gaussian|binomial|poisson]"


def _made(
    request: requests.MakesModel,
    workspace: Workspace,
    recipe: Recipe,
    search_view: Callable[[Model, SearchReport], Iterator[Block]] | None = None,
) -> Result:
    model = build(request.name(workspace.names), recipe, workspace.notes)
    workspace.adopt(model)
    tables = {
        "coefficients": summaries.coefficients(model),
        "model": pd.DataFrame([summaries.model_row(model)]),
    }
    if not (report := model.report) or not search_view:
        return Result(
            tables,
            lambda: model_views.model_view(model, tables),
            lambda: of_models.residual_plots(model),
        )
    for remark in report.remarks.values():
        workspace.notes.say(remark)
    if model.formula.terms and model.is_searched:
        workspace.notes.say(
            "After a search, p-values are too small and the fit looks better than it is. "
            "`crossvalidate` and `stability` repeat the search to show by how much."
        )
    main = {"subsets": report.tables["subsets"]} if "subsets" in report.tables else {}
    return Result(
        main | tables | report.tables,
        lambda: [*search_view(model, report), *model_views.model_view(model, tables)],
        lambda: of_models.search_plot(model, report),
    )


@command(
    requests.Fit,
    Help(
        "fit",
        "Fit one model.",
        f"fit FORMULA {_COMMON}",
        "A response with two categories gets logistic regression. A model's name stands for its "
        "formula, as in `fit big - meal`. See `help formulas`.",
        "fit tip ~ bill + meal as big\nfit big - meal",
    ),
)
def fit(request: requests.Fit, workspace: Workspace) -> Result:
    return _made(request, workspace, Recipe(frame_of(request, workspace)))


@command(
    requests.Step,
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
def step(request: requests.Step, workspace: Workspace) -> Result:
    scope, settings = scope_of(request, workspace)
    direction, start_from = request.direction, request.start_from
    is_full = isinstance(start_from, ex.Name) and start_from.means("full")
    if is_full or (direction == "backward" and not start_from):
        start = tuple(range(len(scope.formula.terms)))
    else:
        start = places_of(start_from, scope, workspace)
    enter, remove = request.enter, request.remove
    search = Stepwise(**settings, direction=direction, start=start, enter=enter, remove=remove)
    return _made(
        request,
        workspace,
        Recipe(scope, search),
        lambda model, report: model_views.steps_view(model, report, request.brief),
    )


@command(
    requests.Subsets,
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
def subsets(request: requests.Subsets, workspace: Workspace) -> Result:
    scope, settings = scope_of(request, workspace)
    top, seconds = request.top, request.within
    recipe = Recipe(scope, Subsets(**settings, top=top, seconds=seconds))
    return _made(request, workspace, recipe, model_views.subsets_view)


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
    requests.Penalize,
    _penalty_help("lasso", "Shrink the coefficients, some of them to zero."),
    _penalty_help("ridge", "Shrink all the coefficients, and keep them all."),
    _penalty_help("elasticnet", "Shrink by a blend of lasso and ridge.", "[mix SHARE] "),
)
def penalize(request: requests.Penalize, workspace: Workspace) -> Result:
    kind, strength = request.penalty, request.strength
    folding = folding_of(request, workspace.data)
    frame = frame_of(request, workspace, folding)
    if frame.response.family is POISSON or frame.formula.offsets:
        what = "an offset" if frame.formula.offsets else "a Poisson model"
        hint = "It takes gaussian and binomial models without offsets. Use `step` or `subsets`."
        raise ScriptError(f"`{kind}` does not take {what}.", hint)
    if not frame.formula.terms:
        raise ScriptError(f"`{kind}` has no terms to shrink.", "Put predictors after the `~`.")
    recipe = Recipe(frame, Penalty(request.mix, strength, folding))
    return _made(request, workspace, recipe, model_views.penalty_view)
