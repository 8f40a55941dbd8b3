"""What evaluate and crossvalidate share: their clauses, and the layout of their tables."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from modeldsl.binding import judging_requests as requests
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.results import Table
from modeldsl.families.family import BINOMIAL
from modeldsl.models import scoring
from modeldsl.models.metrics import METRICS, Scored
from modeldsl.models.model import Model

_HEADINGS = {name: metric.label for name, metric in METRICS.items()}


def model_and_metrics(
    request: requests.ScoresModel, workspace: Workspace
) -> tuple[Model, list[str], float]:
    """With the threshold."""
    model, asked = workspace.model(request.model), request.metrics
    if model.family is not BINOMIAL:
        message = f"`threshold` does not apply to a {model.family.kind} model."
        request.refuse("threshold", message, "It is for yes-or-no outcomes.")
    return model, scoring.metrics_for(model, asked), request.threshold


def metrics_view(rows: Mapping[str, pd.DataFrame], title: str) -> Table:
    table = pd.concat(rows.values(), ignore_index=True)
    table.insert(0, "", list(rows))
    has_two_scales = any(" median " in name for name in rows)
    return Table(table, title, _HEADINGS, by_row=has_two_scales)


def sizes_view(sizes: pd.DataFrame, metric: str) -> Table:
    costs = -sizes[metric] if METRICS[metric].highest_wins else sizes[metric]
    best = int(costs.argmin()) if costs.notna().any() else None
    return Table(sizes.drop(columns="n"), "By number of terms", _HEADINGS, best)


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
    title = (
        f"Predicting {model.response.event} when its chance is over "
        f"{phrasing.percent(scored.threshold)}"
    )
    return Table(pd.DataFrame({"Observed": model.response.labels, **counts}), title, is_data=True)
