"""compare and anova."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from modeldsl.binding import judging_requests as requests
from modeldsl.commands.registry import Help, command
from modeldsl.commands.scopes import folding_of
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.results import Block, Facts, Notes, Result, Table
from modeldsl.models import anova as analysis
from modeldsl.models import comparison, scoring
from modeldsl.models.model import Model
from modeldsl.plots import of_judgements
from modeldsl.views.model_views import deviance_heading


@command(
    requests.Compare,
    Help(
        "compare",
        "Put models side by side, and say which wins.",
        "compare [MODEL, ...] [on DATA] [folds N|COLUMN|loo] [seed N]",
        "Without names, it takes every model that compares with the current one. `on` adds their "
        "errors on other data, and `folds` their cross-validated errors.",
        "fit tip ~ bill as small\nfit tip ~ bill + meal + party as big\ncompare small, big folds 5",
    ),
)
def compare(request: requests.Compare, workspace: Workspace) -> Result:
    models, notes = _named_models(request, workspace), workspace.notes
    if not models:
        current = workspace.model()
        models = [m for m in workspace.models.values() if not comparison.obstacle(current, m)]
        models = models or [current]
        if others := [name for name, model in workspace.models.items() if model not in models]:
            notes.say(
                f"Left out {phrasing.listing(others)}: another response, data, family or weights."
            )
    test = workspace.data_for(models[0], request.on) if request.on else None
    is_resampled = request.given.keys() & {"folds", "seed"}
    folding = folding_of(request, models[0].data) if is_resampled else None
    relatives = workspace.datasets.values()
    tests = [scoring.before_recoding(model, test, relatives, notes) for model in models if test]
    table = comparison.comparison(models, tests, folding, notes)
    measures = {
        name: label
        for name, label in _MEASURES.items()
        if name in table and table[name].notna().any()
    }
    _say_who_wins(table, measures, notes)

    def view() -> Iterator[Block]:
        yield from (Facts({f"{model.name}:": model.headline}) for model in models)
        hidden = ["formula", "n", "aicc", "test_n", "cv_n"]
        if test or folding:
            hidden += ["rmse", "delta", "weight"]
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
            who = f"{phrasing.listing(best)} {'wins' if len(best) == 1 else 'tie'}"
            wins.setdefault(who, []).append(label)
    if wins:
        notes.say(
            "; ".join(f"{who} by {phrasing.listing(labels)}" for who, labels in wins.items()) + "."
        )
    if (close := table[table.delta < 2]).delta.round(8).any():  # exact ties are named above
        notes.say(f"{phrasing.listing(close.name)} are within 2 of the best AIC: a near tie.")
    if table.aic.isna().any() and "cv_rmse" not in table and "test_rmse" not in table:
        notes.say("Penalized and perfect fits have no AIC. Add `folds 10` to compare predictions.")


def _named_models(request: requests.ReadsModels, workspace: Workspace) -> list[Model]:
    return list(dict.fromkeys(map(workspace.model, request.models)))


@command(
    requests.Anova,
    Help(
        "anova",
        "Test nested models against each other, or one model's terms.",
        "anova MODEL, MODEL, ...\nanova [MODEL] [type 1|2]",
        "Type 1 tests each term after those written before it; type 2, after all the terms that "
        "do not contain it. Linear models get F tests, and the others likelihood-ratio tests.",
        "fit tip ~ bill as small\nfit tip ~ bill + meal as big\nanova small, big",
    ),
)
def anova(request: requests.Anova, workspace: Workspace) -> Result:
    models = _named_models(request, workspace) or [workspace.model()]
    is_linear, kind = models[0].family.is_linear, request.type
    headings: dict[str, Any] = {
        "name": "Model",
        "deviance": deviance_heading(models[0]),
        "change": "Sum of squares" if is_linear else "Change",
        "statistic": "F" if is_linear else "Chi²",
    }
    if searched := [model.name for model in models if model.is_searched]:
        workspace.notes.say(
            f"These p-values are too small, as {phrasing.listing(searched)} came from a search."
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
