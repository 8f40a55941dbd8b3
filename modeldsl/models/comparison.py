"""Puts models side by side, on the same rows and the same scale, or says why that cannot be."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from modeldsl.core import phrasing
from modeldsl.core.columns import Floats
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset
from modeldsl.families.family import BINOMIAL
from modeldsl.models import scoring, summaries
from modeldsl.models.building import build, fitted
from modeldsl.models.metrics import Scored
from modeldsl.models.model import Model
from modeldsl.models.resampling import crossvalidate
from modeldsl.search.folds import Folding


def obstacle(one: Model, other: Model, across_scales: bool = True) -> ScriptError | None:
    """Why two models cannot be compared, if they cannot."""
    pair, a, b = f"{one.name} and {other.name}", one.data, other.data
    same_rows = a.selection is b.selection or np.array_equal(a.rows, b.rows)
    _, here, there = np.intersect1d(one.frame.rows.rows, other.frame.rows.rows, True, True)
    if a.origin != b.origin or not same_rows or len(here) < 2:
        return ScriptError(
            f"{pair} were fitted on different data: {a.name} ({len(one.frame):,} rows) and "
            f"{b.name} ({len(other.frame):,} rows).",
            f"Fit both on the same data: `fit {one.name}` does that for the current data.",
        )
    responses = [
        m.response.original(m.frame.y) if across_scales else m.frame.y for m in (one, other)
    ]
    if not np.allclose(
        responses[0][here], responses[1][there], 1e-9, 1e-12 * np.abs(responses[0]).max()
    ):
        names = one.response.name, other.response.name
        what = (
            " and ".join(f"`{n}`" for n in names)
            if len(set(names)) > 1
            else f"`{names[0]}` was changed"
        )
        rescaled = not across_scales and not obstacle(one, other)
        hint = (
            "`compare` can put them on one scale."
            if rescaled
            else "Judge each alone with `evaluate`."
        )
        return ScriptError(f"{pair} have different responses: {what}.", hint)
    if one.family is not other.family:
        return ScriptError(
            f"{pair} are of different families, {one.family.name} and {other.family.name}, whose "
            "likelihoods are not on one scale.",
            "Judge each with `crossvalidate` or `evaluate`.",
        )
    if not np.array_equal(one.prior_weights[here], other.prior_weights[there]):
        return ScriptError(f"{pair} have different weights.", "Fit both with the same `weights`.")
    return None


def on_shared_rows(models: Sequence[Model], notes: Notes, across_scales: bool) -> list[Model]:
    for other in models[1:]:
        if problem := obstacle(models[0], other, across_scales):
            raise problem
    shared = models[0].frame.rows.rows
    for other in models[1:]:
        shared = np.intersect1d(shared, other.frame.rows.rows, assume_unique=True)
    if all(len(model.frame) == len(shared) for model in models):
        return list(models)
    if len(shared) < 2:
        raise ScriptError("These models have no rows in common.", "`fill` the gaps, and fit again.")
    refitted = [model.name for model in models if len(model.frame) > len(shared)]
    notes.warn(
        f"The models lost different rows to gaps. To be fair, {phrasing.listing(refitted)} "
        f"{'is' if len(refitted) == 1 else 'are'} refitted here on the {len(shared):,} rows that "
        "all share."
    )
    return [_refitted(model, shared) if model.name in refitted else model for model in models]


def _refitted(model: Model, rows: np.ndarray) -> Model:
    used = np.isin(model.data.rows, rows)
    recipe = replace(model.recipe, scope=replace(model.recipe.scope, used=used))
    if recipe.is_penalized:
        return build(model.name, recipe, Notes())
    refit = fitted(model.name, recipe, replace(model.frame, used=used))
    return replace(refit, report=model.report)


def comparison(
    models: Sequence[Model], tests: Sequence[Dataset], folding: Folding | None, notes: Notes
) -> pd.DataFrame:
    """`tests` has the test data for each model, or is empty."""
    models = on_shared_rows(models, notes, across_scales=True)
    scales = {model.response.call and model.response.call.function for model in models}
    is_mixed = len(scales) > 1
    table = pd.DataFrame([_row(model, is_mixed) for model in models])
    if is_mixed:
        notes.say(
            f"The responses are on different scales. AIC, BIC and the errors are converted to that "
            f"of {models[0].response.original_name}; R² cannot be, and is left out."
        )
    if is_mixed or len({(model.is_centred, model.formula.offsets) for model in models}) > 1:
        table[["r2", "adjr2"]] = np.nan
        if not is_mixed and models[0].family.is_linear:
            notes.say("R² is left out: an uncentred one, or one after an offset, does not compare.")
    table["delta"] = table.aic - (
        table.aic.min() if table.aic.count() > 1 or len(table) == 1 else np.nan
    )
    table["weight"] = np.exp(-table.delta / 2) / np.exp(-table.delta / 2).sum()
    is_binomial = models[0].family is BINOMIAL
    if tests:
        pairs = [scoring.against(model, test, notes) for model, test in zip(models, tests)]
        metrics = ["rmse", "r2", *(["logloss", "auc"] if is_binomial else [])]
        table = table.join(_pooled(models, pairs, metrics, is_mixed).add_prefix("test_"))
    if folding:
        held_out = [crossvalidate(model, folding, notes) for model in models]
        pairs = [(each.y, each.honest) for each in held_out]
        metrics = ["rmse", *(["logloss"] if is_binomial else [])]
        table = table.join(_pooled(models, pairs, metrics, is_mixed).add_prefix("cv_"))
    if (tests or folding) and models[0].frame.weights is not None:
        notes.say("The models are weighted, but the test and CV errors count every row equally.")
    return table


def _row(model: Model, is_mixed: bool) -> dict[str, Any]:
    full = summaries.model_row(model) | {"aicc": summaries.score(model, "aicc")}
    kept = ("name", "formula", "n", "n_coefficients", "r2", "adjr2", "rmse", "aic", "aicc", "bic")
    row = {name: full[name] for name in kept}
    if is_mixed and (transform := model.response.transform):
        original = transform.undo(model.frame.y)
        jacobian = transform.log_slope(original).sum()
        if not np.isfinite(jacobian):
            raise ScriptError(
                f"`{model.response.name}` cannot be put on one likelihood scale with the others, "
                f"because {model.response.original_name} is sometimes 0.",
                "Judge each model with `evaluate`, which also scores on the original scale.",
            )
        row |= {name: row[name] - 2 * jacobian for name in ("aic", "aicc", "bic")}
        row["rmse"] = np.sqrt(np.mean((original - transform.undo(model.fitted)) ** 2))
    return row


def _pooled(
    models: Sequence[Model],
    pairs: Sequence[tuple[Floats, Floats]],
    metrics: list[str],
    is_mixed: bool,
) -> pd.DataFrame:
    """Each model's metrics, on the rows that all of them predict."""
    common = ~np.isnan(np.array(pairs)).any(axis=(0, 1))
    if not common.any():
        raise ScriptError("No row is predicted by all the models.", "Compare fewer of them.")
    rows = []
    for model, (y, predictor) in zip(models, pairs):
        scored = Scored(y[common], predictor[common], model.family)
        rows.append(
            scoring.measured(
                scoring.on_original_scale(model, scored) if is_mixed else scored, metrics
            )
        )
    return pd.DataFrame(rows)
