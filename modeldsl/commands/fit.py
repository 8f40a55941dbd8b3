"""The statements that make a model: fit, step, subsets, lasso, ridge and elasticnet."""

from __future__ import annotations

from dataclasses import replace

from modeldsl.binding import model_requests as requests
from modeldsl.commands.registry import Help, command
from modeldsl.commands.scopes import recipe_of, search_of
from modeldsl.commands.workspace import Workspace
from modeldsl.core.results import Notes, Result
from modeldsl.explain.fit_warnings import remark_on
from modeldsl.explain.search_notes import search_notes
from modeldsl.models import summaries
from modeldsl.models.building import build
from modeldsl.models.model import Model
from modeldsl.models.recipe import Recipe
from modeldsl.plots.of_residuals import residual_plots
from modeldsl.plots.of_searches import search_plot
from modeldsl.search.stepwise import Stepwise
from modeldsl.search.subsets.branch_and_bound import Subsets
from modeldsl.syntax import expression_nodes as ex
from modeldsl.views.model_views import model_view
from modeldsl.views.search_views import search_view

_COMMON = (
    "[as NAME] [where CONDITION] [weights COLUMN]\n"
    "     [family FAMILY] [link LINK] [robust | cluster COLUMN]"
)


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
        if model.recipe.selection.by == "adjr2" and not model.formula.intercept:
            notes.say(
                "With no intercept, the search's R² are all of one kind, so that they compare."
            )
        for text in search_notes(report, model.recipe.scope.formula):
            notes.say(text)
    if model.formula.terms and model.is_searched:
        notes.say(
            "After a search, p-values are too small and the fit looks better than it is. "
            "`confirm` gives p-values that allow for it, and `crossvalidate` an honest error."
        )


@command(
    requests.Fit,
    Help(
        "fit",
        "Fit one model.",
        f"fit FORMULA {_COMMON}",
        "The response decides the family unless you name one: see `help families`. A model's name "
        "stands for its formula, as in `fit big - meal`. See `help formulas`. `where` picks the "
        "rows, and can use the current model's figures: `fit big where cooks < 4 / count()`.",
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
        "step forward|backward|both FORMULA [by CRITERION | by METRIC on DATA]\n"
        f"     [keep TERMS] [from full|TERMS] [max N] [each size [1se]] [brief]\n     {_COMMON}",
        "The formula holds every term to consider. `keep` terms are always in, `from` sets the "
        "start, and `max` bounds the number of terms. `each size` goes on to the end and takes "
        "the best model on the way, or with `by cv 1se` the smallest that is about as good. The "
        "default criterion is aic; see `help criteria`. `by cv` takes the folds of "
        "`crossvalidate`, and `by rmse on DATA` scores on a validation set.",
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
        "subsets FORMULA [by CRITERION | by METRIC on DATA] [keep TERMS] [max N]\n"
        "        [top N] [each size [1se]] [within SECONDS]\n"
        f"        {_COMMON}",
        "It lists the 10 best, or the best (with `top`, the N best) of each size. Their weights "
        "are shares among those listed. A search that has not proved its answer "
        "within 60 seconds fails rather than guess.",
        "subsets tip ~ bill + party + meal + alcohol + payment by bic top 5",
    ),
)
def subsets(request: requests.Subsets, workspace: Workspace) -> Result:
    recipe, settings = search_of(request, workspace)
    per_size = request.top if "top" in request.given else 1
    search = Subsets(**settings, top=request.top, seconds=request.within, per_size=per_size)
    return made(request, workspace, replace(recipe, selection=search))
