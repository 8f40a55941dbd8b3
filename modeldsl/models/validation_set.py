"""Reads a validation set as a search's scope would read any new data."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Floats, Mask
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset
from modeldsl.estimators.problem import Problem
from modeldsl.inference.covariance import Covariance
from modeldsl.models import prediction
from modeldsl.models.building import fitted
from modeldsl.models.metrics import METRICS, Scored
from modeldsl.models.model import Model
from modeldsl.models.model_frame import ModelFrame
from modeldsl.models.recipe import Recipe
from modeldsl.models.search_report import ScoredReport
from modeldsl.search.selection import Choice
from modeldsl.search.validated import Validation


def reader_for(scope: ModelFrame) -> Model:
    """It cannot predict, but reads new rows into the scope's columns, however many they are."""
    formula = replace(scope.formula, terms=(), intercept=True)
    empty = replace(scope, formula=formula, covariance=Covariance())
    return replace(fitted("the search", Recipe(scope), empty), frame=scope)


def validation_on(
    data: Dataset, metric: str, reader: Model, notes: Notes
) -> tuple[Validation, Dataset]:
    """Every candidate is scored on the same rows: those that the whole scope can predict."""
    beside, rows = _read(data, reader, notes)
    if seen := int((reader.recipe.has_seen(data) & rows).sum()):
        notes.warn(
            f"{seen:,} of the {int(rows.sum()):,} rows of {data.name} are training rows too, so "
            "the score favours large models. `split` makes two parts that share none."
        )
    about = METRICS[metric]
    label, measure = f"Validation {about.label}", partial(_measured, metric)
    return Validation(label, about.highest_wins, about.undefined, measure, beside), data.take(rows)


def _read(data: Dataset, reader: Model, notes: Notes) -> tuple[Callable[[Problem], Problem], Mask]:
    """What gives its rows as a problem to go with a training one, and which rows those are."""
    model = reader.predictor
    found = prediction.predict_prepared(model, model.inputs.apply(data, notes), notes)
    y, rows = prediction.observed(model, data, found.known, notes)
    weights = None
    if model.weights and model.family.weights_are_trials:
        weights = prediction.weights_in(model, data, notes, "This metric needs")
        if (gaps := rows & np.isnan(weights)).any():
            notes.warn(f"Not scored: {phrasing.rows(data.rows[gaps])}, which have no weight.")
        y, rows = y[weights[rows] > 0], rows & (weights > 0)
        weights = weights[rows]
    if not rows.any():
        raise ScriptError(
            f"No row of {data.name} has both the scope's columns and `{model.response.name}`.",
            "`fill` the gaps, or search fewer terms.",
        )
    x = found.design[rows[found.known]]
    offset = None if found.offset is None else found.offset[rows[found.known]]

    def beside(training: Problem) -> Problem:
        target = replace(training, y=y, offset=offset).target
        matrix = np.column_stack([x - training.shift[:-1], target])
        return Problem(
            matrix.__getitem__, training.shift, training.scope, training.family, y, weights, offset
        )

    return beside, rows


def scored_by_size(model: Model, data: Dataset) -> dict[int, Scored]:
    """After `each size`, every size's model on these rows, if they have the scope's columns."""
    if not isinstance(report := model.report, ScoredReport) or not report.by_size:
        return {}
    recipe = model.recipe.trimmed()
    try:
        beside = _read(data, reader_for(recipe.scope), Notes())[0]
    except ScriptError:
        return {}
    test = beside(training := recipe.problem())
    return {
        size: Scored(test.y, Choice(terms).predictor(training, test), test.family, test.weights)
        for size, terms in sorted(report.by_size.items())
        if size
    }


def _measured(metric: str, test: Problem, parameters: Floats) -> Floats:
    """As `evaluate` would score each model."""
    family = test.family
    if family.is_linear and metric in ("rmse", "mse") and test.weights is None:
        squares = test.deviance(parameters) / len(test)  # from the R factor, whatever the rows
        return np.sqrt(squares) if metric == "rmse" else squares
    weights = test.weights if family.weights_are_trials else None
    return np.array(
        [
            np.nan
            if np.isnan(each).any()
            else METRICS[metric].measure(Scored(test.y, test.predictor(each), family, weights))
            for each in parameters
        ]
    )
