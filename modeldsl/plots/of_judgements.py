"""Pictures of how models were judged."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from modeldsl.core.columns import Floats, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.core.figures import Axis, Figure, Guide, Line, Mark, Panel, Points, Ranges
from modeldsl.families.family import BINOMIAL
from modeldsl.models.metrics import METRICS, Scored
from modeldsl.models.model import Model
from modeldsl.plots.variables import MAX_NAMES


def accuracy_plot(model: Model, scored: Scored, title: str) -> Figure:
    if model.family is BINOMIAL:
        if not np.isfinite(auc := METRICS["auc"].measure(scored)):
            raise ScriptError(
                "A ROC curve needs rows with both outcomes.", "Evaluate on more rows."
            )
        across, up = Axis("1 - specificity", limits=(0, 1)), Axis("Sensitivity", limits=(0, 1))
        return Figure(
            f"{title}: ROC, AUC {auc:.3f}",
            [Panel([Guide("diagonal"), Line(*scored.roc())], across, up)],
        )
    both = np.concatenate([scored.y, scored.predicted])
    limits = both[np.isfinite(both)].min(), both[np.isfinite(both)].max()
    across, up = (
        Axis(f"{what} {model.response.name}", limits=limits) for what in ("Observed", "Predicted")
    )
    return Figure(
        title, [Panel([Points(scored.y, scored.predicted), Guide("diagonal")], across, up)]
    )


def comparison_plot(table: pd.DataFrame, measures: Mapping[str, str]) -> Figure:
    shown = [name for name in ("adjr2", "aic", "bic", "test_rmse", "cv_rmse") if name in measures]
    if not shown:
        raise ScriptError("These models have no measure to draw.", "Add `folds 10` to `compare`.")
    places, panels = np.arange(len(table)), []
    for name in shown:
        values, highest = table[name].to_numpy(), name == "adjr2"
        best = values == (np.nanmax if highest else np.nanmin)(values)
        across = Axis(f"{measures[name]} ({'higher' if highest else 'lower'} is better)")
        panels.append(
            Panel(
                [Points(values, places), Points(values[best], places[best], 1)],
                across,
                Axis("Model", list(table.name)),
            )
        )
    return Figure(
        "Comparison",
        panels,
        columns=2 if len(panels) == 4 else min(len(panels), 3),
        legend=["other", "best"],
    )


def size_plot(sizes: pd.DataFrame, metric: str, title: str) -> Figure:
    across, up = sizes["size"].to_numpy(), sizes[metric].to_numpy()
    label = f"Held-out {METRICS[metric].label}"
    return Figure(
        title,
        [Panel([Line(across, up), Points(across, up)], Axis("Terms", whole=True), Axis(label))],
    )


def inclusion_plot(inclusion: pd.DataFrame, name: str) -> Figure:
    table = inclusion.head(MAX_NAMES)
    places, shares, chosen = np.arange(len(table)), table.share.to_numpy(), table.chosen.to_numpy()
    bars = [
        Ranges(places[rows], 0 * shares[rows], shares[rows], True, 0.7, code)
        for code, rows in enumerate((chosen, ~chosen))
    ]
    panel = Panel(bars, Axis("Share of resamples", limits=(0, 1)), Axis("Term", list(table.term)))
    return Figure(
        f"How often the search of {name} picks each term",
        [panel],
        legend=[f"in {name}", f"not in {name}"],
    )


def predictions_plot(rows: Positions, values: Mapping[str, Floats], title: str) -> Figure:
    marks: list[Mark] = [Ranges(rows, values["low"], values["high"])] if "low" in values else []
    marks.append(Points(rows, values["prediction"]))
    return Figure(title, [Panel(marks, Axis("Row", whole=True), Axis("Prediction"))])
