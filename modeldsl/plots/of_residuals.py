"""Pictures of a model's residuals, in the form that suits its family."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Floats
from modeldsl.core.figures import (
    ACCENT,
    MUTED,
    Axis,
    Band,
    Contour,
    Figure,
    Guide,
    Line,
    Mark,
    Panel,
    Points,
)
from modeldsl.models import diagnostics
from modeldsl.models.added_variables import added_variables
from modeldsl.models.model import Model
from modeldsl.plots.curves import trend
from modeldsl.plots.point_labels import largest, outliers, row_names
from modeldsl.plots.variables import quantile_bins

_MOST_OUTCOMES = 8
_MOST_BINS = 100
_MOST_DRIFTS = 4
_MOST_ADDED = 12


def residual_plots(model: Model) -> Figure:
    rows, names = diagnostics.per_row(model), row_names(model.frame.rows)
    panels = list(_binned(model) if model.family.labels else _scattered(model, rows, names))
    if np.isfinite(rows["leverage"] + rows["cooks"]).any():
        panels.append(_leverage(model, rows, names))
    elif np.isfinite(cooks := rows["cooks"]).any():
        numbers = model.frame.rows.rows.astype(float)
        marks: list[Mark] = [Points(numbers, cooks), outliers(numbers, cooks, names, cooks)]
        panels.append(Panel(marks, Axis("Row", whole=True), Axis("Cook's distance"), "Influence"))
    if "proportional_hazards" in model.family.tests and model.fit.unscaled_factor is not None:
        panels += _drifts(model)
    return _sheet(f"{model.name}: {model.headline}", panels)


def added_variable_plots(model: Model, columns: Sequence[str]) -> Figure:
    """The slope of each is that column's coefficient. With no columns, the model's first ones."""
    found, total = added_variables(model, columns, _MOST_ADDED)
    names, panels = row_names(model.frame.rows), []
    for name, x, y, is_weighted in found:
        slope, ends = float(x @ y / (x @ x)), np.array([x.min(), x.max()])
        pull = (y - slope * x) * x  # on the slope
        marks: list[Mark] = [
            Points(x, y),
            Line(ends, slope * ends, ACCENT),
            outliers(x, y, names, pull),
        ]
        rest = " | others" + ", weighted" * is_weighted
        title = f"{name}: slope {phrasing.number(slope, 3)}"
        panels.append(Panel(marks, Axis(name + rest), Axis(model.response.name + rest), title))
    some = f" (the first {len(panels)} of {total:,})" * (total > len(panels))
    return _sheet(f"Added-variable plot{'s' * (total > 1)} of {model.name}{some}", panels)


def _sheet(title: str, panels: Sequence[Panel]) -> Figure:
    return Figure(title, panels, len(panels) if len(panels) <= 3 else 2 if len(panels) == 4 else 3)


def _scattered(model: Model, rows: dict[str, Floats], names: Column) -> Iterator[Panel]:
    fitted, residual, standard = rows["fitted"], rows["residual"], rows["std_residual"]
    across = Axis("Fitted value")
    if model.response.predicted != model.response.name:
        fitted, across = model.fit.predictor, Axis(f"Log {model.response.predicted}")
    is_plain = np.allclose(residual, rows["observed"] - rows["fitted"])
    marks: list[Mark] = [Points(fitted, residual), Guide("horizontal")]
    marks += [*trend(fitted, residual).marks(ACCENT), outliers(fitted, residual, names, residual)]
    up = Axis("Residual" if is_plain else "Deviance residual")
    yield Panel(marks, across, up, "Residuals against fitted")
    if not len(known := np.flatnonzero(np.isfinite(standard))):
        return
    normal, root = np.full(len(standard), np.nan), np.sqrt(np.abs(standard))
    shares = (np.arange(len(known)) + 0.5) / len(known)
    normal[known[np.argsort(standard[known])]] = special.ndtri(shares)
    marks = [Points(normal, standard), Guide("diagonal"), outliers(normal, standard, names, root)]
    yield Panel(marks, Axis("Normal quantile"), Axis("Standardized residual"), "Normal Q-Q")
    marks = [Points(fitted, root), *trend(fitted, root).marks(ACCENT)]
    marks.append(outliers(fitted, root, names, root))
    yield Panel(marks, across, Axis("√|standardized residual|"), "Scale and location")


def _leverage(model: Model, rows: dict[str, Floats], names: Column) -> Panel:
    """Cook's distance is a function of leverage and the standardized Pearson residual."""
    leverage, cooks, standard = rows["leverage"], rows["cooks"], rows["std_residual"]
    count = model.family.coefficient_count(model.fit.rank)

    def residual_at(distance: Floats | float, leverage: Floats) -> Floats:
        return np.sqrt(distance * count * (1 - leverage) / leverage)

    pearson = np.sign(standard) * residual_at(cooks, leverage)
    marks: list[Mark] = [Points(leverage, pearson), Guide("horizontal")]
    marks.append(outliers(leverage, pearson, names, cooks))
    most = leverage[np.isfinite(cooks)].max()
    along = np.linspace(0, most, 200)[1:]
    distances: dict[str, float] = {"D = 0.5": 0.5}
    if (cooks > 0.5).any() or len(cooks) <= 16:
        distances["D = 1"] = 1
    else:  # those may both be out of sight; `diagnose` lists the rows past this one
        distances["D = 4/n"] = 4 / len(cooks)
    for label, distance in distances.items():
        marks += [Contour(along, side * residual_at(distance, along), label) for side in (1, -1)]
    is_plain = np.allclose(pearson, standard, equal_nan=True)
    up = Axis("Standardized residual" if is_plain else "Standardized Pearson residual")
    return Panel(marks, Axis("Leverage"), up, "Leverage, with Cook's distance")


def _binned(model: Model) -> Iterator[Panel]:
    """One outcome's residual is only ever 1 - p or -p, so rows of like chance are averaged."""
    family, weights = model.family, model.prior_weights
    chances, shares = np.exp(family.log_chances(model.fit.predictor)), family.shares(model.frame.y)
    outcomes = [1] if len(family.labels) == 2 else range(min(len(family.labels), _MOST_OUTCOMES))
    for outcome in outcomes:
        p = chances[:, outcome]
        bins = quantile_bins(p, min(int(math.sqrt(max(weights.sum(), len(p)))), _MOST_BINS))
        trials = np.bincount(bins, weights)
        mean, share, variance = (
            np.bincount(bins, weights * each) / trials
            for each in (p, shares[:, outcome], p * (1 - p))
        )
        reach = 2 * np.sqrt(variance * model.estimates.dispersion / trials)
        yield Panel(
            [Band(mean, -reach, reach, MUTED), Guide("horizontal"), Points(mean, share - mean)],
            Axis(f"Fitted chance of {family.labels[outcome]}"),
            Axis("Observed less fitted"),
            "Binned residuals, ± 2 SE",
        )


def _drifts(model: Model) -> Iterator[Panel]:
    """For the coefficients that drift most. If hazards are proportional, the trend is level."""
    names, times, slopes = diagnostics.scaled_schoenfeld(model)
    ranks = np.searchsorted(np.sort(times), times)
    drift = np.abs((ranks - ranks.mean()) @ slopes) / slopes.std(axis=0)
    for column in np.sort(largest(drift, _MOST_DRIFTS)):
        slope = slopes[:, column]
        marks: list[Mark] = [Points(times, slope), Guide("horizontal", slope.mean())]
        marks += trend(times, slope, band=True).marks(ACCENT)
        yield Panel(marks, Axis("Time"), Axis("Scaled Schoenfeld residual"), names[column])
