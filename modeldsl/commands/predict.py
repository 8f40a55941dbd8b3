"""evaluate and predict."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from modeldsl.binding import judging_requests as requests
from modeldsl.commands.registry import Help, command
from modeldsl.commands.scoring import held_out_part, scored_on, scoring_of
from modeldsl.commands.summary import keep_rows
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Floats, Positions
from modeldsl.core.errors import ScriptError, pointing_at
from modeldsl.core.results import Block, Notes, Result, Table
from modeldsl.data.dataset import Dataset
from modeldsl.data.frames import row_table, to_array, to_frame
from modeldsl.data.names import find_column, folded, typeable
from modeldsl.data.replay import MissingColumn
from modeldsl.explain.fit_warnings import repeat_caveats
from modeldsl.explain.replicates import note_clusters
from modeldsl.models import prediction, scoring
from modeldsl.models.building import null_model
from modeldsl.models.calibration import calibration_table
from modeldsl.models.metric_intervals import metric_intervals
from modeldsl.models.metrics import METRICS, Scored
from modeldsl.models.model import Model
from modeldsl.models.prediction import Prediction
from modeldsl.models.predictor import Predictor
from modeldsl.models.reference_grid import typed_rows
from modeldsl.models.unscored import note_imputed
from modeldsl.models.validation_set import scored_by_size
from modeldsl.plots import of_judgements, of_predictions
from modeldsl.views.metric_views import (
    confusion_table,
    confusion_view,
    intervals_view,
    metrics_view,
    sizes_view,
)


@command(
    requests.Evaluate,
    Help(
        "evaluate",
        "Score a model's predictions.",
        "evaluate [MODEL] [on DATA] [METRIC, ...] [threshold SHARE] [weighted]\n"
        "         [unseen commonest] [interval [level SHARE] [resamples N] [seed N]]",
        "DATA is a data set or a file. Without `on`, it uses the test part of a split, or else the "
        "training rows. The intercept-only model is scored too, as the mark to beat. "
        "`interval` adds bootstrap intervals. See `help metrics`.",
        "split test 25%\nfit tip ~ bill\nevaluate rmse, mae",
    ),
)
def evaluate(request: requests.Evaluate, workspace: Workspace) -> Result:
    model, notes = workspace.any_model(request.model), workspace.notes
    how, metrics = (
        scoring_of(request, model.predictor),
        scoring.metrics_for(model.family, request.metrics),
    )
    response, on, word = model.response, request.on, request.model
    data = workspace.data_for(model, on) if on else held_out_part(workspace.model(word), workspace)
    if data is None:
        scored, baseline = _on_own_rows(own := workspace.model(word), how, notes)
        source, rows = own.frame.data, np.flatnonzero(own.frame.used)[~own.frame.imputed]
    else:
        scored, data, is_scored = scored_on(model, data, how, workspace)
        source, rows = data, np.flatnonzero(is_scored)
        baseline = replace(scored, predictor=scoring.baseline_predictor(model, data.take(rows)))
        if not on:
            notes.say(f"Scored on the rows that the split of {model.name}'s data held out.")
    tables = {
        "metrics": pd.DataFrame([scoring.measured(scored, metrics, notes)]),
        "baseline": pd.DataFrame([scoring.measured(baseline, metrics)]),
    }
    shown = {model.name: tables["metrics"], "intercept only": tables["baseline"]}
    if response.transform:
        original = scoring.measured(scoring.on_original_scale(response, scored), metrics)
        tables["original"] = pd.DataFrame([original])
        shown[f"{model.name} as median {response.original_name}"] = tables["original"]
    if model.family.labels:
        tables["confusion"] = confusion_table(scored)
    tables["calibration"] = calibration_table(scored, request.level)
    if request.intervals:
        settings = request.resamples, request.seed, request.level
        clusters = _clusters(model.covariance.cluster, source.take(rows), notes)
        tables["intervals"] = metric_intervals(scored, metrics, *settings, notes, clusters)
    is_fitted_here = isinstance(model, Model) and not how.weighted
    if data and is_fitted_here and (sizes := scored_by_size(workspace.model(word), data)):
        each = {size: replace(rows, threshold=how.threshold) for size, rows in sizes.items()}
        tables["sizes"] = pd.DataFrame(
            {"size": size, **scoring.measured(rows, metrics)} for size, rows in each.items()
        )
    scoring.note_scales(model.predictor, how, notes)
    title = f"{model.name} on {data.name if data else 'its training rows'}"

    def view() -> Iterator[Block]:
        yield metrics_view(shown, title, "original" in tables)
        if "sizes" in tables:
            yield sizes_view(tables["sizes"], metrics[0])
        if request.intervals:
            is_weighted = "weighted" in tables["metrics"]
            yield intervals_view(tables["intervals"], is_weighted, request.level, request.resamples)
        if any(METRICS[name].ideal is not None for name in metrics):
            yield Table(tables["calibration"], "Calibration, from the lowest predictions up")
        if "confusion" in tables:
            yield confusion_view(scored, response.name)

    return Result(tables, view, lambda: of_judgements.accuracy_plot(scored, response.name, title))


def _clusters(name: str | None, data: Dataset, notes: Notes) -> Positions | None:
    """A code for each scored row, if the model has clusters and these rows show theirs."""
    if not name:
        return None
    column = data.columns.get(find_column(name, data.columns) or name)
    if column is None or column.missing.any() or column.is_constant:
        fault = "no" if column is None else "gaps in" if column.missing.any() else "one value of"
        notes.warn(
            f"The intervals resample single rows, not clusters, as {data.name} has {fault} "
            f"`{name}`. They are too narrow if rows of one cluster are alike."
        )
        return None
    codes = np.unique(column.values, return_inverse=True)[1]
    note_clusters(name, int(codes.max()) + 1, notes)
    return codes


def _on_own_rows(model: Model, how: scoring.Scoring, notes: Notes) -> list[Scored]:
    """The model's predictions, and the intercept-only model's."""
    note_imputed(model.frame, notes)
    notes.say(
        "Scored on the training rows, which flatters the model. For an honest figure, use "
        "`crossvalidate`, `split` before fitting, or `evaluate on` other data."
    )
    return [
        how.of_own_rows(model.frame, each.fit.predictor).take(~model.frame.imputed)
        for each in (model, null_model(model))
    ]


@command(
    requests.Predict,
    Help(
        "predict",
        "Predict for new rows, or at values that you type.",
        "predict [MODEL] on DATA | at COLUMN = VALUE, ...\n"
        "        [interval confidence|prediction] [level SHARE] [time T]\n"
        "        [unseen commonest] [as NAME]",
        "`at x = (5, 10)` gives every combination. A confidence interval is for the average at "
        "those values, and a prediction interval for one new row. A Cox model predicts "
        "the relative hazard, or with `time` the chance of surviving past it. `save` writes the "
        "table.",
        "fit tip ~ bill + meal\npredict at bill = (20, 40), meal = Dinner interval prediction",
    ),
)
def predict(request: requests.Predict, workspace: Workspace) -> Result:
    model, notes = workspace.any_model(request.model), workspace.notes
    predictor, typed = model.predictor, not request.on
    data = (
        workspace.data_for(model, request.on) if request.on else typed_rows(predictor, request.at)
    )
    try:
        found = prediction.predict(predictor, data, notes, typed, request.unseen)
    except MissingColumn as lack:
        raise (_value_needed(lack.name, predictor, data) if typed else lack) from None
    prediction.warn_of_extrapolation(found, notes)
    repeat_caveats([model], notes)
    values, title = _predicted(request, found, data, notes)
    if (response := predictor.response).transform:
        names = ("original", "original_low", "original_high")
        values |= dict(zip(names, [response.original(column) for column in values.values()]))
        notes.say(
            f"`original` is transformed back: a median of {response.original_name}, not a mean."
        )
    columns = prediction_columns(values, predictor.family.labels)
    keep_rows(request.alias, predictor.formula, data, columns, workspace)
    arrays = {name: to_array(column) for name, column in columns.items()}
    table = to_frame(data, arrays) if typed else row_table(data, arrays)

    def view() -> Iterator[Block]:
        used = {folded(name) for name in predictor.formula.columns}
        given = [name for name in table if name not in ("row", *columns)]
        given = given if typed else ["row", *[name for name in given if folded(name) in used][:4]]
        yield Table(table[given + list(columns)], title, most=60 if typed else 10, is_data=True)

    return Result(
        {"predictions": table},
        view,
        lambda: of_predictions.predictions_plot(
            data, typed, values, predictor.family.labels, title
        ),
        rows_of=None if typed else data,
    )


def _predicted(
    request: requests.Predict, found: Prediction, data: Dataset, notes: Notes
) -> tuple[dict[str, Floats], str]:
    """The predictions and any intervals, and what they are of."""
    model = found.model
    if request.time is not None:
        with pointing_at(request.given["time"]):
            chances = model.family.survival(found.predictor, request.time)
        return {"prediction": chances}, f"Chance of surviving past {phrasing.exact(request.time)}"
    values, title = {"prediction": found.values}, f"Predicted {model.response.predicted}"
    if not request.interval and "level" not in request.given:
        return values, title
    kind = request.interval or model.family.intervals[0]
    scatter: Floats | float = 0.0
    with pointing_at(request.given.get("interval")):
        if kind == "prediction":
            scatter = prediction.scatter(model, data, notes, typed=not request.on)
        values["low"], values["high"] = found.interval(request.level, scatter)
    return values, f"{title}, with {phrasing.percent(request.level)} {kind} intervals"


def prediction_columns(values: Mapping[str, Floats], levels: tuple[str, ...]) -> dict[str, Column]:
    """A model of several levels gives the likeliest, and then each figure for each level."""
    if (chances := values["prediction"]).ndim == 1:
        return {name: Column(column) for name, column in values.items()}
    likeliest = np.where(np.isnan(chances[:, 0]), -1, chances.argmax(axis=1)).astype(np.int32)
    return {"prediction": Column(likeliest, levels)} | {
        f"{'p' if name == 'prediction' else name}[{level}]": Column(table[:, place])
        for name, table in values.items()
        for place, level in enumerate(levels)
    }


def _value_needed(first: str, model: Predictor, given: Dataset) -> ScriptError:
    made = {step.target for step in model.inputs.steps}
    unset = [name for name in model.formula.predictors if name not in made]
    lacking = [typeable(n) for n in dict.fromkeys([first, *unset]) if n not in given.columns]
    hint = f"Add `{', '.join(f'{name} = ...' for name in lacking)}` after `at`."
    return ScriptError(f"The model needs a value for `{first}`.", hint)
