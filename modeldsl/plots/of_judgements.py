"""Pictures of how models were judged."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from modeldsl.core.columns import Floats
from modeldsl.core.errors import ScriptError
from modeldsl.core.figures import Axis, Figure, Guide, Line, Mark, Panel, Points, Ranges
from modeldsl.data.dataset import Dataset
from modeldsl.estimators.risk_sets import RiskSets
from modeldsl.models.metrics import METRICS, Scored
from modeldsl.plots.variables import MAX_NAMES, Variable
from modeldsl.syntax.expression_nodes import Name

_MOST_CURVES = 12


def accuracy_plot(scored: Scored, response: str, title: str) -> Figure:
    if scored.family.labels:
        return _roc_plot(scored, title)
    if scored.y.ndim > 1:
        return _survival_plot(scored, title)
    both = np.concatenate([scored.y, scored.predicted])
    limits = both[np.isfinite(both)].min(), both[np.isfinite(both)].max()
    across, up = (Axis(f"{what} {response}", limits=limits) for what in ("Observed", "Predicted"))
    return Figure(
        title, [Panel([Points(scored.y, scored.predicted), Guide("diagonal")], across, up)]
    )


def _roc_plot(scored: Scored, title: str) -> Figure:
    """With several levels, a curve for each against the rest."""
    labels, lines = scored.family.labels, []
    outcomes = [1] if len(labels) == 2 else range(min(len(labels), _MOST_CURVES))
    for place, outcome in enumerate(outcomes):
        false, true = scored.roc(outcome)
        lines += [Line(false / false[-1], true / true[-1], place)] if false[-1] * true[-1] else []
    if not lines:
        raise ScriptError("A ROC curve needs rows with both outcomes.", "Evaluate on more rows.")
    across, up = Axis("1 - specificity", limits=(0, 1)), Axis("Sensitivity", limits=(0, 1))
    panel = Panel([Guide("diagonal"), *lines], across, up)
    if len(labels) > 2:
        return Figure(f"{title}: ROC of each level", [panel], legend=labels[:_MOST_CURVES])
    auc = METRICS["auc"].measure(scored)
    return Figure(f"{title}: ROC" + (f", AUC {auc:.3f}" if np.isfinite(auc) else ""), [panel])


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


def predictions_plot(
    data: Dataset, typed: bool, values: Mapping[str, Floats], levels: Sequence[str], title: str
) -> Figure:
    """Against the row, or the first column that has several values after `at`."""
    varied = [name for name, column in data.columns.items() if not column.is_constant]
    if not typed or not (varied or data.columns):
        across, axis = data.rows.astype(float), Axis("Row", whole=True)
    else:
        name = (varied or list(data.columns))[0]
        variable = Variable(Name(name), data.columns[name])
        across, axis = variable.positions, variable.axis
    tables = {name: each.reshape(len(across), -1) for name, each in values.items()}
    series, legend = (
        [(np.ones(len(across), bool), place) for place in range(len(levels))],
        list(levels),
    )
    if values["prediction"].ndim == 1:
        series, legend = [(np.ones(len(across), bool), 0)], []
        if typed and len(varied) > 1:
            others = [
                ", ".join(f"{n} = {data.columns[n].text_at(i)}" for n in varied[1:])
                for i in range(len(across))
            ]
            legend = list(dict.fromkeys(others))
            series = [(np.array(others) == label, 0) for label in legend]
    marks: list[Mark] = []
    for color, (rows, place) in enumerate(series[:_MOST_CURVES]):
        if "low" in tables:
            marks.append(
                Ranges(
                    across[rows],
                    tables["low"][rows, place],
                    tables["high"][rows, place],
                    color=color,
                )
            )
        marks.append(Points(across[rows], tables["prediction"][rows, place], color))
    panel = Panel(marks, axis, Axis("Prediction"))
    return Figure(title, [panel], legend=legend[:_MOST_CURVES])
