"""How the scores of predictions are laid out."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from modeldsl.core import phrasing
from modeldsl.core.results import Table
from modeldsl.models.metrics import METRICS, Scored


def metric_label(name: str, is_weighted: bool) -> str:
    return f"Weighted {METRICS[name].label}" if is_weighted else METRICS[name].label


def _labelled(table: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    headings = {name: metric_label(name, "weighted" in table) for name in METRICS}
    return table.drop(columns="weighted", errors="ignore"), headings


def metrics_view(rows: Mapping[str, pd.DataFrame], title: str, two_scales: bool) -> Table:
    table, headings = _labelled(pd.concat(rows.values(), ignore_index=True))
    table.insert(0, "", list(rows))
    return Table(table, title, headings, by_row=two_scales)


def intervals_view(table: pd.DataFrame, is_weighted: bool, level: float, resamples: int) -> Table:
    labels = [metric_label(name, is_weighted) for name in table.metric]
    title = f"{phrasing.percent(level)} intervals, from {phrasing.count(resamples, 'resample')}"
    return Table(table.assign(metric=labels), title, by_row=True)


def sizes_view(sizes: pd.DataFrame, metric: str) -> Table:
    costs = METRICS[metric].costs(sizes[metric])
    best = int(costs.argmin()) if costs.notna().any() else None
    table, headings = _labelled(sizes.drop(columns="n"))
    return Table(table, "By number of terms", headings, best)


def confusion_table(scored: Scored) -> pd.DataFrame:
    labels = scored.family.labels
    rows = [(labels[i], labels[j], n) for (i, j), n in np.ndenumerate(_counts(scored))]
    return pd.DataFrame(rows, columns=["observed", "predicted", "count"])


def _counts(scored: Scored) -> np.ndarray:
    counts = scored.confusion()
    is_whole = np.allclose(counts, counts.round(), 1e-12, 1e-9)
    return counts.round().astype(int) if is_whole else counts


def confusion_view(scored: Scored, response: str) -> Table:
    labels, title = scored.family.labels, "Predicting the likeliest level"
    counts = {f"Predicted {label}": column for label, column in zip(labels, _counts(scored).T)}
    if scored.predictor.ndim == 1:
        threshold = phrasing.percent(scored.threshold)
        title = f"Predicting {response} = {labels[1]} when its chance is over {threshold}"
    return Table(pd.DataFrame({"Observed": labels, **counts}), title, is_data=True)
