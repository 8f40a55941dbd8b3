"""Turns the formula and clauses of a statement into the rows and terms to work on."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from modeldsl.binding import model_requests as requests
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.data.dataset import Dataset
from modeldsl.data.names import find_column
from modeldsl.families.family import FAMILIES
from modeldsl.formula.expansion import Algebra, expand
from modeldsl.formula.terms import Formula
from modeldsl.models.model_frame import ModelFrame
from modeldsl.search.criteria import CRITERIA
from modeldsl.search.folds import Folding
from modeldsl.syntax import expression_nodes as ex


def frame_of(
    request: requests.MakesModel, workspace: Workspace, folding: Folding | None = None
) -> ModelFrame:
    data, written = workspace.data, request.formula
    response = written.response
    family = FAMILIES[request.family] if request.family else None
    weights = data.resolve(request.weights) if request.weights else None
    right, formulas = written.terms, _named_formulas(written.terms, workspace)
    base = next((workspace.models[name] for name in formulas), None)
    if response is None:
        base = workspace.models[request.base]
        response, formulas[base.name] = base.formula.response, base.formula
    if base:
        if not weights and base.frame.weights_column:
            weights = data.resolve(ex.Word(base.frame.weights_column))
        if data.resolved(response) == base.formula.response or not written.response:
            family = family or base.family
        elif not family and not base.family.is_linear:
            workspace.notes.say(f"The response is not {base.name}'s, so its family is not taken.")
    reserved = {weights: "the weights", folding and folding.column: "the folds"}
    jobs = {name: job for name, job in reserved.items() if isinstance(name, str)}
    formula = expand(response, right, data, formulas, jobs, workspace.notes)
    also = [folding.column] if folding and folding.column else []
    return ModelFrame.of(formula, data, family, weights, also, workspace.notes)


def _named_formulas(terms: ex.Node, workspace: Workspace) -> dict[str, Formula]:
    """The models named among these terms. Where a name could be a column too, it is the column."""
    models, columns = workspace.models, workspace.data.columns
    named = (name for name in ex.names_in(terms) if name in models)
    return {name: models[name].formula for name in named if not find_column(name, columns)}


def folding_of(request: requests.TakesFolds, data: Dataset) -> Folding:
    if not isinstance(folds := request.folds, ex.Word):
        return Folding(folds, request.seed)
    return Folding("loo") if folds.means("loo") else Folding("column", column=data.resolve(folds))


def scope_of(request: requests.Searches, workspace: Workspace) -> tuple[ModelFrame, dict[str, Any]]:
    """The scope, and the settings that every search has."""
    by = request.criterion
    folding = folding_of(request, workspace.data) if by == "cv" else None
    frame = frame_of(request, workspace, folding)
    scope = replace(frame, for_search=True)
    request.check_criterion(scope.response.family)
    keep, most = places_of(request.keep, scope, workspace), request.max
    if most is not None and most < len(keep):
        message = f"`max {most}` leaves no room for the {phrasing.count(len(keep), 'kept term')}."
        raise ScriptError(message, "`max` counts kept terms too.", request.given.get("max"))
    is_backward = isinstance(request, requests.Step) and request.direction == "backward"
    needs_all = is_backward or CRITERIA[by].needs_full_fit
    if scope.design.width >= len(scope) and (needs_all or most is None):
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
        "each_size": request.each_size,
        "folding": folding,
    }


def places_of(written: ex.Node | None, scope: ModelFrame, workspace: Workspace) -> tuple[int, ...]:
    """The places in the scope of these terms, and of those that hierarchy brings with them."""
    if written is None:
        return ()
    formula = scope.formula
    places = {term.key: place for place, term in enumerate(formula.terms)}
    models = _named_formulas(written, workspace)
    algebra = Algebra(scope.data, models, lambda: formula.predictors, workspace.notes)
    named = []
    for term in algebra.terms(written):
        if term.key not in places:
            hint = f"Add it to the formula, whose terms are {phrasing.listing(formula.terms, 12)}."
            raise ScriptError(f"`{term}` is not in the scope of the search.", hint, written.span)
        named.append(places[term.key])
    whole = np.flatnonzero(scope.scope.with_margins(scope.scope.mask(named))).tolist()
    if added := [formula.terms[place] for place in whole if place not in named]:
        workspace.notes.say(f"Hierarchy brings in {phrasing.listing(added)} as well.")
    return tuple(whole)
