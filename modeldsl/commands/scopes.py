"""Turns the formula and clauses of a statement into the rows, terms and folds to work on."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from modeldsl.binding import model_requests as requests
from modeldsl.binding.judging_requests import Compare
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.data.dataset import Dataset
from modeldsl.data.names import find_column
from modeldsl.estimators.marks import Marks
from modeldsl.explain.fold_advice import fold_advice
from modeldsl.families import FAMILIES
from modeldsl.families.links import LINKS
from modeldsl.inference.covariance import Covariance
from modeldsl.linalg.arrays import positions_in
from modeldsl.models import conditions, validation_set
from modeldsl.models.fitted_model import FittedModel
from modeldsl.models.model import Model
from modeldsl.models.model_frame import ModelFrame
from modeldsl.models.recipe import Recipe, Written
from modeldsl.search.criteria import CRITERIA
from modeldsl.search.folds import Folding, Holdout
from modeldsl.syntax import expression_nodes as ex

FOLDS_USAGE = (
    "[folds N|COLUMN|loo] [seed N] [repeats N]\n"
    "      [stratify COLUMN] [group COLUMN] [after COLUMN]"
)


def recipe_of(
    request: requests.MakesModel,
    workspace: Workspace,
    folding: Folding | None = None,
    **clauses: ex.Node | None,
) -> Recipe:
    """Without its selection. `clauses` are those that name terms, by the selection's fields."""
    data, notes, response = workspace.data, workspace.notes, request.formula.response
    terms = {name: node for name, node in clauses.items() if node}
    in_formula = _named_models(workspace, request.formula.terms)
    if response is None:
        in_formula = {request.base: workspace.all_models[request.base], **in_formula}
    inherited = [model.recipe for model in in_formula.values() if isinstance(model, Model)]
    filters, trims = conditions.parted(request.where, data, workspace.current_model)
    carried = (conditions.carried(c, m.name, data) for m in in_formula.values() for c in m.filters)
    filters = list(dict.fromkeys([*carried, *filters]))
    data = conditions.filtered(data, filters, notes)
    family = FAMILIES[request.family] if request.family else None
    link = LINKS[request.link] if request.link else None
    weights = data.resolve(request.weights) if request.weights else None
    covariance = covariance_of(request, data)
    if base := next(iter(in_formula.values()), None):
        response = response or base.formula.response
        if not weights and base.predictor.weights_column:
            weights = data.resolve(ex.Word(base.predictor.weights_column))
        if covariance.is_classical and request.has_errors:
            cluster = base.covariance.cluster
            covariance = replace(
                base.covariance, cluster=cluster and data.resolve(ex.Word(cluster))
            )
        is_same = not request.formula.response or data.resolved(response) == base.formula.response
        if is_same and not family:
            family, link = FAMILIES[base.family.name], link or base.family.link
        elif not family and not base.family.is_default:
            notes.say(f"The response is not {base.name}'s, so its family is not taken.")
    assert response
    folding = folding or Folding()
    jobs = {
        weights: "the weights",
        folding.column: "the folds",
        folding.group: "the groups",
        covariance.cluster: "the clusters",
    }
    written = Written(
        response,
        request.formula.terms,
        {n: j for n, j in jobs.items() if n},
        terms,
        request.most_terms,
    )
    named = in_formula | _named_models(workspace, *terms.values())
    formulas = {name: model.stands_for for name, model in named.items()}
    for name, model in named.items():
        if (left := len(formulas[name].terms)) < (count := len(model.formula.terms)):
            notes.say(f"`{name}` stands for the {left:,} of its {count:,} terms that survived.")
    formula = written.formula(data, formulas, notes)
    frame = ModelFrame.of(formula, data, family, link, weights, covariance, folding.columns, notes)
    parents = {n: m.recipe for n, m in named.items() if isinstance(m, Model) and m.has_chosen_terms}
    for model in named.values():
        if not isinstance(model, Model) and (model.is_searched or not model.surviving_terms.all()):
            notes.say(
                f"{model.name} was loaded, so its name stands for the terms that it chose, and not "
                "for its search. On the rows that chose them, they look better than they are."
            )
    recipe = Recipe(frame, written=written, models=formulas, parents=parents, filters=(*filters,))
    earlier = list(dict.fromkeys(each for r in inherited for each in r.trims))
    return conditions.trimmed(recipe, earlier, trims, notes)


def covariance_of(request: requests.TakesErrors, data: Dataset) -> Covariance:
    return Covariance(request.robust, data.resolve(request.cluster) if request.cluster else None)


def _named_models(workspace: Workspace, *terms: ex.Node) -> dict[str, FittedModel]:
    """Where a name could be a column too, it is the column."""
    models, columns = workspace.all_models, workspace.data.columns
    named = (name for name in ex.names_in(*terms) if name in models)
    return {name: models[name] for name in named if not find_column(name, columns)}


def search_of(
    request: requests.Searches, workspace: Workspace, **clauses: ex.Node | None
) -> tuple[Recipe, dict[str, Any]]:
    """The recipe without its selection, and the settings that every search has."""
    folding = folding_of(request, workspace.data) if request.criterion == "cv" else None
    recipe = recipe_of(request, workspace, folding, keep=request.keep, **clauses)
    scope, most = replace(recipe.scope, for_search=True), request.max
    by = request.criterion_for(scope.family)
    assert recipe.written
    places = recipe.written.places(scope, recipe.models, workspace.notes)
    if most is not None and most < (kept := len(places.get("keep", ()))):
        message = f"`max {most}` leaves no room for the {phrasing.count(kept, 'kept term')}."
        request.refuse("max", message, "`max` counts kept terms too.")
    is_backward = isinstance(request, requests.Step) and request.direction == "backward"
    needs_all = is_backward or (by in CRITERIA and CRITERIA[by].needs_full_fit)
    count = scope.family.coefficient_count(scope.design.width)
    if count >= len(scope) and (needs_all or most is None):
        raise ScriptError(
            f"The scope has {count:,} coefficients and only {len(scope):,} rows, so its largest "
            "models would fit anything.",
            "Use `step forward` with `max`, by aic or bic; or use `lasso`."
            if needs_all
            else "Bound the search with `max`, such as `max 3`; or use `lasso`.",
        )
    settings: dict[str, Any] = {
        "by": by,
        "most": most,
        "each_size": request.each_size,
        "folding": folding,
    }
    recipe = replace(recipe, scope=scope)
    if request.on:
        reader = validation_set.reader_for(recipe.trimmed().scope)
        data = workspace.data_for(reader, request.on)
        validation, rows = validation_set.validation_on(data, by, reader, workspace.notes)
        stand_in = Holdout(share=len(rows) / (len(rows) + len(scope)))
        settings |= {"validation": validation, "folding": stand_in}
        recipe = replace(recipe, validation=rows)
        workspace.notes.say(
            f"The {len(rows):,} rows of {data.name} help to choose this model, so they cannot test "
            "it. For that, keep other rows aside, or use `crossvalidate`."
        )
    return recipe, settings | places | {"one_se": request.one_se}


def folding_of(request: requests.TakesFolds, data: Dataset) -> Folding:
    if isinstance(folds := request.folds, ex.Word) and not folds.means("loo"):
        return Folding("column", column=data.resolve(folds))
    words = request.stratify, request.grouping, request.after
    stratify, group, after = (data.resolve(word) if word else None for word in words)
    how: int | Literal["loo"] | None = "loo" if isinstance(folds, ex.Word) else folds
    return Folding(how, request.seed, None, stratify, group, after, request.repeats)


def with_later_columns(model: Model, workspace: Workspace, *words: object) -> Model:
    """The model, with those of the named columns that were made after its fit added to its data."""
    data = model.data
    for word in words:
        if not isinstance(word, ex.Word) or find_column(word.text, data.columns, word.span):
            continue
        for later in (workspace.current_data, *workspace.datasets.values()):
            if later is None or later.origin != data.origin:
                continue
            name = find_column(word.text, later.columns, word.span)
            is_there = np.isin(data.rows, later.rows)
            if name and is_there[model.frame.used].all():
                places = positions_in(later.rows, np.where(is_there, data.rows, later.rows[0]))
                column = later.columns[name].take(places).with_gaps(~is_there)
                data = data.with_columns({name: column}, ())
                break
    return model if data is model.data else replace(model, frame=replace(model.frame, data=data))


def folds_for(
    request: requests.TakesFolds, model: Model, workspace: Workspace
) -> tuple[Folding, Marks]:
    """The folding, and its marks for each row of the model's data."""
    words = request.folds, request.stratify, request.grouping, request.after
    frame = replace(model.recipe.scope, data=with_later_columns(model, workspace, *words).data)
    folding = folding_of(request, frame.data)
    if not (folding.column or folding.group or folding.after or _was_advised(workspace)):
        for text in fold_advice(model):
            workspace.notes.say(text)
    return folding, frame.marks(folding).spread(frame.used)


def _was_advised(workspace: Workspace) -> bool:
    """Whether any model has been cross-validated since the last data came in."""
    for request in (done.request for done in reversed(workspace.history)):
        if request.keyword in ("load", "simulate"):
            break
        if request.keyword == "crossvalidate" or (
            isinstance(request, Compare) and request.asks_for_folds
        ):
            return True
    return False
