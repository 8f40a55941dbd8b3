"""evaluate, predict, compare and anova."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from modeldsl import checks, phrasing
from modeldsl.commands import clauses
from modeldsl.commands.explaining import keep_rows
from modeldsl.commands.model_views import deviance_heading
from modeldsl.commands.registry import Help, command
from modeldsl.commands.workspace import Workspace
from modeldsl.data.dataset import Dataset
from modeldsl.data.frames import row_table, to_frame
from modeldsl.data.names import folded
from modeldsl.data.replay import MissingColumn
from modeldsl.errors import ScriptError, pointing_at
from modeldsl.models import anova as analysis
from modeldsl.models import comparison, prediction, scoring, summaries
from modeldsl.models.model import Model
from modeldsl.models.settings import typed_rows
from modeldsl.plots import of_judgements
from modeldsl.results import Block, Facts, Notes, Result, Table
from modeldsl.stats.families import BINOMIAL
from modeldsl.stats.metrics import METRICS, Scored
from modeldsl.syntax import nodes
from modeldsl.syntax.printing import written_name

METRIC_HEADINGS = {name: metric.label for name, metric in METRICS.items()}


def model_and_metrics(
    statement: nodes.ScoresModel, workspace: Workspace
) -> tuple[Model, list[str], float]:
    """With the threshold."""
    word, asked = checks.split_names(statement)
    model = workspace.model(word, or_metric=True)
    if statement.threshold and model.family is not BINOMIAL:
        message = f"`threshold` does not apply to a {model.family.kind} model."
        raise ScriptError(message, "It is for yes-or-no outcomes.", statement.threshold.span)
    return model, scoring.metrics_for(model, asked), clauses.real(statement.threshold, 0.5)


def metrics_view(rows: Mapping[str, pd.DataFrame], title: str) -> Table:
    table = pd.concat(rows.values(), ignore_index=True)
    table.insert(0, "", list(rows))
    has_two_scales = any(" median " in name for name in rows)
    return Table(table, title, METRIC_HEADINGS, by_row=has_two_scales)


def confusion_table(model: Model, scored: Scored) -> pd.DataFrame:
    labels = model.response.labels
    rows = [(labels[i], labels[j], n) for (i, j), n in np.ndenumerate(scored.confusion())]
    table = pd.DataFrame(rows, columns=["observed", "predicted", "count"])
    return table if (table["count"] % 1).any() else table.astype({"count": int})


def confusion_view(model: Model, scored: Scored) -> Table:
    counts = {
        f"Predicted {label}": column
        for label, column in zip(model.response.labels, scored.confusion().T)
    }
    title = f"Predicting {model.response.event} when its chance is over {phrasing.percent(scored.threshold)}"
    return Table(pd.DataFrame({"Observed": model.response.labels, **counts}), title, is_data=True)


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
    nodes.Evaluate,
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
def evaluate(statement: nodes.Evaluate, workspace: Workspace) -> Result:
    model, metrics, threshold = model_and_metrics(statement, workspace)
    notes, null = workspace.notes, summaries.null_model(model)
    data = workspace.data_for(model, statement.on) if statement.on else _test_part(model, workspace)
    if data is None:
        y, predictor, baseline = model.sample.y, model.fit.predictor, null.fit.predictor
        notes.say(
            "Scored on the training rows, which flatters the model. For an honest figure, use "
            "`crossvalidate`, `split` before fitting, or `evaluate on` other data."
        )
    else:
        y, predictor = scoring.against(model, data, notes)
        rows = ~np.isnan(y)
        baseline = prediction.predict(null, data.take(rows), Notes()).predictor
        y, predictor = y[rows], predictor[rows]
        if not statement.on:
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
    nodes.Predict,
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
def predict(statement: nodes.Predict, workspace: Workspace) -> Result:
    model, notes = workspace.model(statement.model), workspace.notes
    data = (
        workspace.data_for(model, statement.on) if statement.on else typed_rows(model, statement.at)
    )
    try:
        found = prediction.predict(model, data, notes, typed=not statement.on)
    except MissingColumn as lack:
        if statement.on:
            raise
        hint = f"Add `{written_name(lack.name)} = ...` after `at`."
        raise ScriptError(f"The model needs a value for `{lack.name}`.", hint) from None
    prediction.warn_of_extrapolation(found, notes)
    values, level = {"prediction": found.values}, clauses.real(statement.level, 0.95)
    title = f"Predicted {f'chance that {model.response.event}' if model.family is BINOMIAL else model.response.name}"
    if statement.interval or statement.level:
        kind = clauses.text(statement.interval) or (
            "prediction" if model.family.is_linear else "confidence"
        )
        with pointing_at(statement.interval and statement.interval.span):
            values["low"], values["high"] = found.interval(kind, level)
        title += f", with {phrasing.percent(level)} {kind} intervals"
        if kind == "prediction" and model.sample.weights is not None:
            notes.say("The intervals are for a new row of weight 1.")
    if model.response.transform:
        names = ("original", "original_low", "original_high")
        values |= dict(zip(names, [model.response.original(column) for column in values.values()]))
        notes.say(
            f"`original` is transformed back: a median of {model.response.original_name}, not a mean."
        )
    keep_rows(statement.alias, data, values, workspace)
    table = row_table(data, values) if statement.on else to_frame(data, values)

    def view() -> Iterator[Block]:
        used = {folded(name) for name in model.formula.columns}
        given = [name for name in table if name not in ("row", *values)]
        given = [name for name in given if folded(name) in used][:4] if statement.on else given
        yield Table(
            table[["row"] * bool(statement.on) + given + list(values)],
            title,
            most=10 if statement.on else 60,
            is_data=True,
        )

    return Result({"predictions": table}, view, lambda: of_judgements.predictions_plot(data.rows, values, title))


@command(
    nodes.Compare,
    Help(
        "compare",
        "Put models side by side, and say which wins.",
        "compare [MODEL, ...] [on DATA] [folds N|COLUMN|loo] [seed N]",
        "Without names, it takes every model that compares with the current one. `on` adds their "
        "errors on other data, and `folds` their cross-validated errors.",
        "fit tip ~ bill as small\nfit tip ~ bill + meal + party as big\ncompare small, big folds 5",
    ),
)
def compare(statement: nodes.Compare, workspace: Workspace) -> Result:
    models, notes = _named_models(statement, workspace), workspace.notes
    if not models:
        current = workspace.model()
        models = [m for m in workspace.models.values() if not comparison.obstacle(current, m)] or [
            current
        ]
        if others := [name for name, model in workspace.models.items() if model not in models]:
            notes.say(
                f"Left out {phrasing.listing(others)}: another response, data, family or weights."
            )
    test = workspace.data_for(models[0], statement.on) if statement.on else None
    is_resampled = statement.folds or statement.seed
    folding = (
        clauses.folding(statement.folds, statement.seed, models[0].data) if is_resampled else None
    )
    table = comparison.comparison(models, test, folding, notes)
    measures = {
        name: label
        for name, label in _MEASURES.items()
        if name in table and table[name].notna().any()
    }
    _say_who_wins(table, measures, notes)

    def view() -> Iterator[Block]:
        yield from (
            Facts({f"{name}:": formula}) for name, formula in zip(table.name, table.formula)
        )
        hidden = ["formula", "n", "aicc", "test_n", "cv_n"]
        shown = table.drop(columns=hidden, errors="ignore").dropna(axis=1, how="all")
        headings = _MEASURES | {"n_coefficients": "Coefs", "delta": "ΔAIC", "name": "Model"}
        yield Table(
            shown.round({"weight": 3}), f"On {phrasing.count(table.n.iloc[0], 'row')}", headings
        )

    return Result(
        {"comparison": table}, view, lambda: of_judgements.comparison_plot(table, measures)
    )


_MEASURES = {
    "adjr2": "Adj. R²",
    "aic": "AIC",
    "aicc": "AICc",
    "bic": "BIC",
    "test_rmse": "Test RMSE",
    "test_r2": "Test R²",
    "test_logloss": "Test log loss",
    "test_auc": "Test AUC",
    "cv_rmse": "CV RMSE",
    "cv_logloss": "CV log loss",
}


def _say_who_wins(table: pd.DataFrame, measures: Mapping[str, str], notes: Notes) -> None:
    if len(table) < 2:
        notes.say("There is only this model to compare. Fit another to the same data.")
        return
    wins: dict[str, list[str]] = {}
    for name, label in measures.items():
        costs = -table[name] if name.endswith(("r2", "auc")) else table[name]
        if costs.count() > 1:
            best = table.name[np.isclose(costs, costs.min(), rtol=1e-10, atol=0)]
            wins.setdefault(
                f"{phrasing.listing(best)} {'wins' if len(best) == 1 else 'tie'}", []
            ).append(label)
    if wins:
        notes.say(
            "; ".join(f"{who} by {phrasing.listing(labels)}" for who, labels in wins.items()) + "."
        )
    if len(close := table.name[table.delta < 2]) > 1:
        notes.say(f"{phrasing.listing(close)} are within 2 of the best AIC: a near tie.")
    if table.aic.isna().any() and "cv_rmse" not in table and "test_rmse" not in table:
        notes.say("Penalized and perfect fits have no AIC. Add `folds 10` to compare predictions.")


def _named_models(statement: nodes.ReadsModels, workspace: Workspace) -> list[Model]:
    return list(dict.fromkeys(map(workspace.model, statement.models)))


@command(
    nodes.Anova,
    Help(
        "anova",
        "Test nested models against each other, or one model's terms.",
        "anova MODEL, MODEL, ...\nanova [MODEL] [type 1|2]",
        "Type 1 tests each term after those written before it; type 2, after all the terms that "
        "do not contain it. Linear models get F tests, and the others likelihood-ratio tests.",
        "fit tip ~ bill as small\nfit tip ~ bill + meal as big\nanova small, big",
    ),
)
def anova(statement: nodes.Anova, workspace: Workspace) -> Result:
    models = _named_models(statement, workspace) or [workspace.model()]
    is_linear, kind = models[0].family.is_linear, clauses.whole(statement.type, 1)
    headings: dict[str, Any] = {
        "name": "Model",
        "deviance": deviance_heading(models[0]),
        "change": "Sum of squares" if is_linear else "Change",
        "statistic": "F" if is_linear else "Chi²",
    }
    if searched := [
        model.name for model in models if model.account and not model.recipe.is_penalized
    ]:
        workspace.notes.say(
            f"A search chose {phrasing.listing(searched)}, so these p-values are too small."
        )
    if len(models) == 1:
        table = analysis.of_terms(models[0], kind)
        order = "those above it" if kind == 1 else "all that do not contain it"
        title = f"{models[0].name}, type {kind}: each term after {order}"
        return Result({"anova": table}, lambda: [Table(table, title, headings, most=300)])
    table = analysis.of_models(models, workspace.notes)

    def view() -> Iterator[Block]:
        yield from (
            Facts({f"{name}:": formula}) for name, formula in zip(table.name, table.formula)
        )
        yield Table(table.drop(columns="formula"), "Each model against the one above it", headings)

    return Result({"anova": table}, view)
