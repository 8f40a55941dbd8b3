"""lasso, ridge, elasticnet, pcr and pls."""

from __future__ import annotations

from dataclasses import replace

from modeldsl.binding import shrink_requests as requests
from modeldsl.commands.fit import made
from modeldsl.commands.registry import Help, command
from modeldsl.commands.scopes import FOLDS_USAGE, folding_of, recipe_of
from modeldsl.commands.workspace import Workspace
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes, Result
from modeldsl.explain.fit_warnings import NO_ONE_FIT, warn_of_kept_terms, warn_of_no_penalty
from modeldsl.models.building import fitted
from modeldsl.models.recipe import Recipe
from modeldsl.search.components import Components
from modeldsl.search.folds import Folding
from modeldsl.search.penalized import Penalty
from modeldsl.syntax.expression_nodes import Node

_FOLDS = f"{FOLDS_USAGE}\n      [as NAME] [weights COLUMN] [where CONDITION]"


def _recipe(
    request: requests.Shrinks, workspace: Workspace, keep: Node | None = None
) -> tuple[Recipe, Folding]:
    folding = folding_of(request, workspace.data)
    recipe = recipe_of(request, workspace, folding, keep=keep)
    request.check_family(recipe.scope.family)
    if not recipe.scope.formula.terms:
        message = f"`{request.keyword}` has no terms to shrink."
        raise ScriptError(message, "Put predictors after the `~`.")
    return replace(recipe, exact_columns=True), folding


def _penalty_help(name: str, summary: str, clause: str = "") -> Help:
    return Help(
        name,
        summary,
        f"{name} FORMULA {clause}[lambda NUMBER|min|1se] [keep TERMS] [grouped]\n"
        f"      {_FOLDS}\n      [family gaussian|binomial|poisson]",
        "λ is the strength of the penalty. By default it is the one with the lowest "
        "cross-validated error; `1se` takes the simplest model that does about as well. `keep` "
        "terms have no penalty, and with `grouped` a category or curve enters whole. There may be "
        "more columns than rows. Shrunken coefficients have no standard errors. A linear "
        "ridge's λ is glmnet's divided by the response's standard deviation.",
        f"{name} tip ~ bill + party + meal + alcohol + payment lambda 1se",
    )


@command(
    requests.Penalize,
    _penalty_help("lasso", "Shrink the coefficients, some of them to zero."),
    _penalty_help("ridge", "Shrink all the coefficients, and keep them all."),
    _penalty_help("elasticnet", "Shrink by a blend of lasso and ridge.", "[mix SHARE] "),
)
def penalize(request: requests.Penalize, workspace: Workspace) -> Result:
    recipe, folding = _recipe(request, workspace, request.keep)
    assert recipe.written
    keep = recipe.written.places(recipe.scope, recipe.models, workspace.notes).get("keep", ())
    if len(keep) == len(recipe.scope.formula.terms):
        request.refuse("keep", "`keep` leaves no term to shrink.", "Keep fewer, or use `fit`.")
    _check_unpenalized(recipe, keep, request.strength, workspace.notes)
    penalty = Penalty(request.mix, request.strength, folding, keep, request.grouped)
    return made(request, workspace, replace(recipe, selection=penalty))


def _check_unpenalized(
    recipe: Recipe, keep: tuple[int, ...], strength: float | str, notes: Notes
) -> None:
    scope = recipe.trimmed().scope
    if strength == 0 and scope.design.width > len(scope):
        notes.warn(NO_ONE_FIT)
    elif strength == 0:
        warn_of_no_penalty(fitted("the fit", Recipe(scope), scope), notes)
    elif keep:
        kept = replace(scope, formula=scope.formula.with_terms(scope.scope.mask(keep)))
        warn_of_kept_terms(fitted("the kept terms", Recipe(kept), kept), notes)


def _components_help(name: str, summary: str) -> Help:
    return Help(
        name,
        summary,
        f"{name} FORMULA [components N|min|1se]\n    {_FOLDS}",
        "The columns are standardised, and the components found anew in each fold. By default "
        "their number is the one with the lowest cross-validated error. The coefficients are "
        "those of the original columns, and have no standard errors.",
        f"{name} tip ~ bill + party + meal + alcohol + payment",
    )


@command(
    requests.Reduce,
    _components_help("pcr", "Regress on the predictors' first principal components."),
    _components_help("pls", "Regress on the directions that vary most with the response."),
)
def reduce(request: requests.Reduce, workspace: Workspace) -> Result:
    recipe, folding = _recipe(request, workspace)
    selection = Components(request.method, request.components, folding)
    return made(request, workspace, replace(recipe, selection=selection))
