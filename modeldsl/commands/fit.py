"""The statements that make a model: fit, step, subsets, lasso, ridge and elasticnet."""

from __future__ import annotations

from dataclasses import replace

from modeldsl.binding import model_requests as requests
from modeldsl.commands.registry import Help, command
from modeldsl.commands.scopes import folding_of, recipe_of, search_of
from modeldsl.commands.workspace import Workspace
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes, Result
from modeldsl.explain.fit_warnings import remark_on
from modeldsl.explain.search_notes import search_notes
from modeldsl.models import summaries
from modeldsl.models.building import build
from modeldsl.models.model import Model
from modeldsl.models.recipe import Recipe
from modeldsl.plots.of_residuals import residual_plots
from modeldsl.plots.of_searches import search_plot
from modeldsl.search.penalized import Penalty
from modeldsl.search.stepwise import Stepwise
from modeldsl.search.subsets.branch_and_bound import Subsets
from modeldsl.syntax import expression_nodes as ex
from modeldsl.views.model_views import model_view
from modeldsl.views.search_views import search_view

_COMMON = "[as NAME] [weights COLUMN] [family FAMILY] [link LINK]\n     [robust | cluster COLUMN]"


def made(request: requests.MakesModel, workspace: Workspace, recipe: Recipe) -> Result:
    """Run the recipe, and make its model the current one."""
    model = build(request.name(workspace.names), recipe, workspace.notes)
    workspace.adopt(model)
    remark_on(model, workspace.notes)
    _remark_on_search(model, workspace.notes)
    tables, is_brief = summaries.tables(model), "brief" in request.given
    if not (report := model.report):
        return Result(tables, lambda: model_view(model, tables), lambda: residual_plots(model))
    main = {"subsets": report.tables["subsets"]} if "subsets" in report.tables else {}
    return Result(
        main | tables | report.tables,
        lambda: [*search_view(report, model, is_brief), *model_view(model, tables)],
        lambda: search_plot(report, model),
    )


def _remark_on_search(model: Model, notes: Notes) -> None:
    if report := model.report:
        if "candidates" in report.tables and report.tables["candidates"].deviance.isna().any():
            notes.warn(
                "Some candidates did not converge. They have no score, and were passed over."
            )
        if getattr(model.recipe.selection, "by", "") == "adjr2" and not model.formula.intercept:
            notes.say(
                "With no intercept, the search's R² are all of one kind, so that they compare."
            )
        for text in search_notes(report, model.recipe.scope.formula):
            notes.say(text)
    if model.formula.terms and model.is_searched:
        notes.say(
            "After a search, p-values are too small and the fit looks better than it is. "
            "`crossvalidate` and `stability` repeat the search to show by how much."
        )


@command(
    requests.Fit,
    Help(
        "fit",
        "Fit one model.",
        f"fit FORMULA {_COMMON}",
        "The response decides the family unless you name one: see `help families`. A model's name "
        "stands for its formula, as in `fit big - meal`. See `help formulas`.",
        "fit tip ~ bill + meal as big\nfit big - meal",
    ),
)
def fit(request: requests.Fit, workspace: Workspace) -> Result:
    return made(request, workspace, recipe_of(request, workspace))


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
    start = request.start_from
    is_full = isinstance(start, ex.Name) and start.means("full")
    recipe, settings = search_of(request, workspace, start=None if is_full else start)
    settings.setdefault("start", None if is_full or request.direction == "backward" else ())
    search = Stepwise(
        **settings,
        direction=request.direction,
        enter=request.enter,
        remove=request.remove,
        covariance=recipe.scope.covariance,
    )
    return made(request, workspace, replace(recipe, selection=search))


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
    recipe, settings = search_of(request, workspace)
    search = Subsets(**settings, top=request.top, seconds=request.within)
    return made(request, workspace, replace(recipe, selection=search))


def _penalty_help(name: str, summary: str, clause: str = "") -> Help:
    return Help(
        name,
        summary,
        f"{name} FORMULA {clause}[lambda NUMBER|min|1se] [folds N|COLUMN|loo] [seed N]\n"
        "      [as NAME] [weights COLUMN] [family gaussian|binomial|poisson]",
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
    folding = folding_of(request, workspace.data)
    recipe = recipe_of(request, workspace, folding)
    family = recipe.scope.family
    if not family.is_canonical or "aic" not in family.criteria:
        hint = "It takes linear, logistic and Poisson models. Use `step` or `subsets`."
        raise ScriptError(f"`{request.penalty}` does not take a {family.kind} model.", hint)
    if not recipe.scope.formula.terms:
        message = f"`{request.penalty}` has no terms to shrink."
        raise ScriptError(message, "Put predictors after the `~`.")
    penalty = Penalty(request.mix, request.strength, folding)
    return made(request, workspace, replace(recipe, selection=penalty, exact_columns=True))
