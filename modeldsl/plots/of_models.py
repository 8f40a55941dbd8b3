"""Pictures of one model: its residuals, its coefficients, and the search that chose it."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import special

from modeldsl.core import phrasing
from modeldsl.core.columns import Floats
from modeldsl.core.errors import ScriptError
from modeldsl.core.figures import (
    ACCENT,
    MUTED,
    Axis,
    Figure,
    Guide,
    Line,
    Mark,
    Panel,
    Points,
    Ranges,
)
from modeldsl.families.family import BINOMIAL
from modeldsl.models import diagnostics
from modeldsl.models.model import Model
from modeldsl.models.search_report import SearchReport
from modeldsl.plots.variables import MAX_NAMES

_NAMED_TRACES = 7


def _title(model: Model) -> str:
    return f"{model.name}: {model.headline}"


def _trend(x: Floats, y: Floats) -> Line:
    """Means over windows of equally many points, which show a pattern under a cloud of any size."""
    order = np.argsort(x)
    order = order[np.isfinite(x[order] + y[order])]
    window = max(min(len(order), 10), len(order) // (4 if len(order) < 1000 else 20), 1)
    starts = (
        np.unique(np.linspace(0, len(order) - window, 40).astype(int))
        if len(order)
        else np.zeros(0, int)
    )
    sums = (np.append(0, values[order].cumsum()) for values in (x, y))
    across, up = ((total[starts + window] - total[starts]) / window for total in sums)
    return Line(across, up, ACCENT)


def residual_plots(model: Model) -> Figure:
    rows = diagnostics.per_row(model)
    fitted, residual, standard = rows["fitted"], rows["residual"], rows["std_residual"]
    across, level = Axis("Fitted value"), Guide("horizontal")
    first = Panel(
        [Points(fitted, residual), level, _trend(fitted, residual)],
        across,
        Axis("Residual"),
        "Residuals against fitted",
    )
    if not np.isfinite(standard).any():
        return Figure(_title(model), [first])
    ordered, root = np.sort(standard[np.isfinite(standard)]), np.sqrt(np.abs(standard))
    normal = special.ndtri((np.arange(len(ordered)) + 0.5) / len(ordered))
    up = Axis("Standardized residual")
    panels = [
        first,
        Panel(
            [Points(normal, ordered), Guide("diagonal")], Axis("Normal quantile"), up, "Normal Q-Q"
        ),
        Panel(
            [Points(fitted, root), _trend(fitted, root)],
            across,
            Axis("√|standardized residual|"),
            "Scale and location",
        ),
        Panel(
            [Points(rows["leverage"], standard), level],
            Axis("Leverage"),
            up,
            "Residuals against leverage",
        ),
    ]
    return Figure(_title(model), panels, columns=2)


def coefficient_plot(model: Model, table: pd.DataFrame, level: float) -> Figure:
    table = table[model.fit.estimated]
    table = table.iloc[int(model.formula.intercept) :] if len(table) > 1 else table
    title = _title(model)
    if table.empty:
        raise ScriptError(f"{model.name} has no coefficients to draw.", "Fit a model with terms.")
    if len(table) > MAX_NAMES:
        table = table.loc[table.standardized.abs().nlargest(MAX_NAMES).index.sort_values()]
        title = f"{model.name}: the {MAX_NAMES} largest standardized coefficients"
    places, marks = np.arange(len(table)), list[Mark]([Guide("vertical")])
    label = (
        "Estimate"
        if model.family.is_linear
        else f"Log {'odds' if model.family is BINOMIAL else 'rate'} ratio"
    )
    if table.low.notna().all():
        marks.append(Ranges(places, table.low.to_numpy(), table.high.to_numpy(), horizontal=True))
        label += f", with {phrasing.percent(level)} interval"
    marks.append(Points(table.estimate.to_numpy(), places))
    return Figure(title, [Panel(marks, Axis(label), Axis("Term", list(table.term)))])


def search_plot(model: Model, report: SearchReport) -> Figure:
    table = next(iter(report.tables.values()))
    if model.recipe.is_penalized:
        return _penalty_plot(model, report, table)
    if "step" in table:
        names = list((table.action + " " + table.term.fillna("")).str.strip())
    else:
        names = model.right_sides(table.formula)
    scores, places = table.score.to_numpy(), np.arange(len(table))
    chosen = places == report.chosen
    is_by_size = getattr(model.recipe.selection, "each_size", False)
    marks: list[Mark]
    if is_by_size or len(table) > 30:
        sizes = table["size"].to_numpy() if is_by_size else places
        across = Axis("Terms" if is_by_size else "Step" if "step" in table else "Rank", whole=True)
        marks = [
            Line(sizes, scores),
            Points(sizes, scores),
            Points(sizes[chosen], scores[chosen], ACCENT),
        ]
        panel = Panel(marks, across, Axis(report.label))
    else:
        marks = [Line(scores, places)] if "step" in table else []
        marks += [Points(scores, places), Points(scores[chosen], places[chosen], ACCENT)]
        panel = Panel(
            marks, Axis(report.label), Axis("Move" if "step" in table else "Model", names)
        )
    return Figure(report.title, [panel], legend=["other models", f"chosen ({model.name})"])


def _penalty_plot(model: Model, report: SearchReport, path: pd.DataFrame) -> Figure:
    strength = getattr(report.held_fixed, "strength", 0)
    across, logs = Axis("log₁₀ λ"), np.log10(path["lambda"].to_numpy())
    error, reach = path.cv_error.to_numpy(), path.cv_se.to_numpy()
    chosen = [Guide("vertical", np.log10(strength), "chosen")] if strength else []
    measure = "CV mean squared error" if model.family.is_linear else "CV deviance"
    errors = Panel(
        [Ranges(logs, error - reach, error + reach, color=MUTED), Line(logs, error, None), *chosen],
        across,
        Axis(f"{measure} ± 1 SE"),
    )
    assert report.trace is not None
    largest = np.argsort(-np.abs(report.trace).max(axis=0))[:100]
    traces = [
        Line(logs, report.trace[:, column], place if place < _NAMED_TRACES else MUTED)
        for place, column in enumerate(largest)
    ]
    names = model.frame.design.names[model.formula.intercept :]
    sizes = Panel([*traces[::-1], *chosen], across, Axis("Standardized coefficient"))
    legend = [names[column] for column in largest[:_NAMED_TRACES]]
    return Figure(f"{report.title} path of {model.name}", [errors, sizes], 2, legend)
