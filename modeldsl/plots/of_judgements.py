"""Pictures of how models were judged."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from modeldsl.core.errors import ScriptError
from modeldsl.core.figures import Axis, Figure, Guide, Line, Mark, Panel, Points, Ranges
from modeldsl.estimators.risk_sets import RiskSets
from modeldsl.models.calibration import calibration_table
from modeldsl.models.metrics import METRICS, Scored
from modeldsl.plots.variables import MAX_COLORS, MAX_NAMES


def accuracy_plot(scored: Scored, response: str, title: str) -> Figure:
    if scored.family.labels:
        return roc_plot(scored, title)
    if scored.y.ndim > 1:
        return _survival_plot(scored, title)
    both = np.concatenate([scored.y, scored.predicted])
    limits = both[np.isfinite(both)].min(), both[np.isfinite(both)].max()
    across, up = (Axis(f"{what} {response}", limits=limits) for what in ("Observed", "Predicted"))
    return Figure(
        title, [Panel([Points(scored.y, scored.predicted), Guide("diagonal")], across, up)]
    )


def roc_plot(scored: Scored, title: str) -> Figure:
    """With several levels, a curve for each against the rest."""
    labels, lines, legend = scored.family.labels, list[Line](), []
    outcomes = [1] if len(labels) == 2 else range(min(len(labels), MAX_COLORS))
    for outcome in outcomes:
        false, true = scored.roc(outcome)
        if false[-1] * true[-1]:
            false, true = false / false[-1], true / true[-1]
            lines.append(Line(false, true, len(lines)))
            area = np.diff(false) @ (true[1:] + true[:-1]) / 2
            legend.append(f"{labels[outcome]} (AUC {area:.3f})")
    if not lines:
        raise ScriptError("A ROC curve needs rows with both outcomes.", "Evaluate on more rows.")
    across, up = Axis("1 - specificity", limits=(0, 1)), Axis("Sensitivity", limits=(0, 1))
    panel = Panel([Guide("diagonal"), *lines], across, up)
    if len(labels) > 2:
        return Figure(f"{title}: ROC of each level against the rest", [panel], legend=legend)
    auc = METRICS["auc"].measure(scored)
    return Figure(f"{title}: ROC" + (f", AUC {auc:.3f}" if np.isfinite(auc) else ""), [panel])


def calibration_plot(scored: Scored, response: str, title: str) -> Figure:
    """Rows of like prediction, with 95% intervals. A calibrated model follows the diagonal."""
    table, labels = calibration_table(scored), scored.family.labels
    if "outcome" in table:
        parts = [
            (f"{response} = {name}", rows) for name, rows in table.groupby("outcome", sort=False)
        ]
    else:
        parts = [("", table)]
    across, up = f"Mean predicted {response}", f"Mean observed {response}"
    if labels:
        event = "" if "outcome" in table else f" of {labels[-1]}"
        across, up = f"Predicted chance{event}", f"Observed share{event}"
    elif scored.y.ndim > 1:
        across, up = "Expected events to a row", "Observed events to a row"
    panels = []
    for heading, rows in parts[:MAX_COLORS]:
        x, y, low, high = rows[["predicted", "observed", "low", "high"]].to_numpy(float).T
        everything = np.concatenate([x, y, low, high])
        limits = np.nanmin(everything), np.nanmax(everything)
        marks: list[Mark] = [Guide("diagonal"), Ranges(x, low, high), Points(x, y)]
        panels.append(Panel(marks, Axis(across, limits=limits), Axis(up, limits=limits), heading))
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    return Figure(f"{title}: calibration, with 95% intervals", panels, columns)


def _survival_plot(scored: Scored, title: str) -> Figure:
    """Kaplan-Meier curves of the rows with low, middling and high predicted hazards."""
    thirds, lines = (
        np.searchsorted(np.quantile(scored.predictor, [1 / 3, 2 / 3]), scored.predictor),
        [],
    )
    for third in np.unique(thirds):
        y = scored.y[thirds == third]
        times, shares = RiskSets(y).kaplan_meier()
        steps = np.repeat([0, *times, y[:, 0].max()], 2)[1:-1], np.repeat([1, *shares], 2)
        lines.append(Line(*steps, int(third)))
    panel = Panel(lines, Axis("Time"), Axis("Share without the event", limits=(0, 1)))
    return Figure(
        title, [panel], legend=["lowest", "middle", "highest"], legend_title="Predicted hazard"
    )


def comparison_plot(table: pd.DataFrame, measures: Mapping[str, tuple[str, bool]]) -> Figure:
    firsts = {name.partition("_")[0]: name for name in reversed(list(measures))}
    shown = [name for name in measures if name in firsts.values() and name not in ("aicc", "qaicc")]
    if not shown:
        raise ScriptError("These models have no measure to draw.", "Add `folds 10` to `compare`.")
    places, panels = np.arange(len(table)), []
    for name in shown:
        values, (label, highest) = table[name].to_numpy(), measures[name]
        best = values == (np.nanmax if highest else np.nanmin)(values)
        across = Axis(f"{label} ({'higher' if highest else 'lower'} is better)")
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


def size_plot(sizes: pd.DataFrame, metric: str, label: str, title: str) -> Figure:
    across, up = sizes["size"].to_numpy(), sizes[metric].to_numpy()
    return Figure(
        title,
        [
            Panel(
                [Line(across, up), Points(across, up)],
                Axis("Terms", whole=True),
                Axis(f"Held-out {label}"),
            )
        ],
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
