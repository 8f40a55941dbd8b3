"""evaluate and predict."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from modeldsl.binding import judging_requests as requests
from modeldsl.commands.metric_views import (
    confusion_table,
    confusion_view,
    metrics_view,
    model_and_metrics,
)
from modeldsl.commands.registry import Help, command
from modeldsl.commands.summary import keep_rows
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError, pointing_at
from modeldsl.core.results import Block, Notes, Result, Table
from modeldsl.data.dataset import Dataset
from modeldsl.data.frames import row_table, to_frame
from modeldsl.data.names import folded, typeable
from modeldsl.data.replay import MissingColumn
from modeldsl.families.family import BINOMIAL
from modeldsl.models import prediction, scoring, summaries
from modeldsl.models.metrics import Scored
from modeldsl.models.model import Model
from modeldsl.models.reference_grid import typed_rows
from modeldsl.plots import of_judgements


def _test_part(model: Model, workspace: Workspace) -> Dataset | None:
    """The held-out part of the model's split, with any changes that it has had since."""
    part = model.data.part
    if not part or not part.test:
        return None
    now = workspace.datasets.get(part.test.name)
    return (
        now
        if now and now.part and now.part.split is part.split and not now.part.test
        else part.test
    )


@command(
    requests.Evaluate,
    Help(
        "evaluate",
        "Score a model's predictions.",
        "evaluate [MODEL] [on DATA] [METRIC, ...] [threshold SHARE]",
        "DATA is a data set or a file. Without `on`, it uses the test part of a split, or else the "
        "training rows. The intercept-only model is scored too, as the mark to beat. See "
        "`help metrics`.",
        "split test 25%\nfit tip ~ bill\nevaluate rmse, mae",
    ),
)
def evaluate(request: requests.Evaluate, workspace: Workspace) -> Result:
    model, metrics, threshold = model_and_metrics(request, workspace)
    notes, null = workspace.notes, summaries.null_model(model)
    data = workspace.data_for(model, request.on) if request.on else _test_part(model, workspace)
    if data is None:
        y, predictor, baseline = model.frame.y, model.fit.predictor, null.fit.predictor
        notes.say(
            "Scored on the training rows, which flatters the model. For an honest figure, use "
            "`crossvalidate`, `split` before fitting, or `evaluate on` other data."
        )
    else:
        data = scoring.before_recoding(model, data, workspace.datasets.values(), notes)
        y, predictor = scoring.against(model, data, notes)
        rows = ~np.isnan(y)
        baseline = prediction.predict(null, data.take(rows), Notes()).predictor
        y, predictor = y[rows], predictor[rows]
        if not request.on:
            notes.say(f"Scored on `{data.name}`, the part that the split held out.")
    scored = Scored(y, predictor, model.family, threshold)
    tables = {
        "metrics": pd.DataFrame([scoring.measured(scored, metrics, notes)]),
        "baseline": pd.DataFrame([scoring.measured(replace(scored, predictor=baseline), metrics)]),
    }
    shown = {model.name: tables["metrics"], "intercept only": tables["baseline"]}
    if model.response.transform:
        tables["original"] = pd.DataFrame(
            [scoring.measured(scoring.on_original_scale(model, scored), metrics)]
        )
        shown[f"{model.name} as median {model.response.original_name}"] = tables["original"]
    if model.family is BINOMIAL:
        tables["confusion"] = confusion_table(model, scored)
    scoring.note_scales(model, notes)
    title = f"{model.name} on {data.name if data else 'its training rows'}"

    def view() -> Iterator[Block]:
        yield metrics_view(shown, title)
        if model.family is BINOMIAL:
            yield confusion_view(model, scored)

    return Result(tables, view, lambda: of_judgements.accuracy_plot(model, scored, title))


@command(
    requests.Predict,
    Help(
        "predict",
        "Predict for new rows, or at values that you type.",
        "predict [MODEL] on DATA | at COLUMN = VALUE, ...\n"
        "        [interval confidence|prediction] [level SHARE] [as NAME]",
        "`at x = (5, 10)` gives every combination. A confidence interval is for the average at "
        "those values, and a prediction interval for one new row. `save` writes the table.",
        "fit tip ~ bill + meal\npredict at bill = (20, 40), meal = Dinner interval prediction",
    ),
)
def predict(request: requests.Predict, workspace: Workspace) -> Result:
    model, notes = workspace.model(request.model), workspace.notes
    data = workspace.data_for(model, request.on) if request.on else typed_rows(model, request.at)
    try:
        found = prediction.predict(model, data, notes, typed=not request.on)
    except MissingColumn as lack:
        if request.on:
            raise
        raise _value_needed(lack.name, model, data) from None
    prediction.warn_of_extrapolation(found, notes)
    values, level = {"prediction": found.values}, request.level
    title = f"Predicted {model.response.target}"
    if request.interval or "level" in request.given:
        kind = request.interval or ("prediction" if model.family.is_linear else "confidence")
        with pointing_at(request.given.get("interval")):
            values["low"], values["high"] = found.interval(kind, level)
        title += f", with {phrasing.percent(level)} {kind} intervals"
        if kind == "prediction" and model.frame.weights is not None:
            notes.say("The intervals are for a new row of weight 1.")
    if model.response.transform:
        names = ("original", "original_low", "original_high")
        values |= dict(zip(names, [model.response.original(column) for column in values.values()]))
        notes.say(
            f"`original` is transformed back: a median of {model.response.original_name}, not a "
            "mean."
        )
    keep_rows(request.alias, model, data, values, workspace)
    table = row_table(data, values) if request.on else to_frame(data, values)

    def view() -> Iterator[Block]:
        used = {folded(name) for name in model.formula.columns}
        given = [name for name in table if name not in ("row", *values)]
        given = [name for name in given if folded(name) in used][:4] if request.on else given
        yield Table(
            table[(["row"] if request.on else []) + given + list(values)],
            title,
            most=10 if request.on else 60,
            is_data=True,
        )

    return Result(
        {"predictions": table},
        view,
        lambda: of_judgements.predictions_plot(data.rows, values, title),
    )


def _value_needed(first: str, model: Model, given: Dataset) -> ScriptError:
    unset = [name for name in model.formula.predictors if name not in given.columns]
    needed = [first, *(source for name in unset for source in model.data.sources(name))]
    lacking = [typeable(name) for name in dict.fromkeys(needed) if name not in given.columns]
    hint = f"Add `{', '.join(f'{name} = ...' for name in lacking)}` after `at`."
    return ScriptError(f"The model needs a value for `{first}`.", hint)
