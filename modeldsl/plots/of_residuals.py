"""Pictures of a model's residuals, in the form that suits its family."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import special

from modeldsl.core.columns import Floats
from modeldsl.core.figures import ACCENT, MUTED, Axis, Figure, Guide, Line, Mark, Panel, Points
from modeldsl.models import diagnostics
from modeldsl.models.model import Model

_MOST_OUTCOMES = 8
_MOST_BINS = 100


def smooth(x: Floats, y: Floats) -> Line:
    """A local linear trend, from one end of the points to the other."""
    from statsmodels.nonparametric.smoothers_lowess import lowess

    finite = np.isfinite(x + y)
    x, y = x[finite], y[finite]
    if len(np.unique(x)) < 4:
        across = np.unique(x)
        return Line(across, [y[x == value].mean() for value in across], ACCENT)
    share = float(np.clip(8 / np.sqrt(len(x)), 0.03, 2 / 3))
    across, up = lowess(y, x, share, it=0, delta=np.ptp(x) / 100).T
    drawn = np.unique(
        np.searchsorted(across, np.linspace(across[0], across[-1], 100)).clip(max=len(x) - 1)
    )
    return Line(across[drawn], up[drawn], ACCENT)


def residual_plots(model: Model) -> Figure:
    rows = diagnostics.per_row(model)
    panels = list(_binned(model) if model.family.labels else _scattered(model, rows))
    standard, level = rows["std_residual"], Guide("horizontal")
    if np.isfinite(standard).any():
        marks: list[Mark] = [Points(rows["leverage"], standard), level]
        up = Axis("Standardized residual")
        panels.append(Panel(marks, Axis("Leverage"), up, "Residuals against leverage"))
    elif np.isfinite(rows["cooks"]).any():
        marks = [Points(model.frame.rows.rows, rows["cooks"])]
        panels.append(Panel(marks, Axis("Row", whole=True), Axis("Cook's distance"), "Influence"))
    columns = min(len(panels), 2 if len(panels) <= 4 else 3)
    return Figure(f"{model.name}: {model.headline}", panels, columns)


def _scattered(model: Model, rows: dict[str, Floats]) -> Iterator[Panel]:
    fitted, residual, standard = rows["fitted"], rows["residual"], rows["std_residual"]
    across, up = Axis("Fitted value"), Axis("Residual")
    if model.response.predicted != model.response.name:
        fitted, across = model.fit.predictor, Axis(f"Log {model.response.predicted}")
        up = Axis("Deviance residual")
    marks: list[Mark] = [Points(fitted, residual), Guide("horizontal"), smooth(fitted, residual)]
    yield Panel(marks, across, up, "Residuals against fitted")
    if not np.isfinite(standard).any():
        return
    ordered, root = np.sort(standard[np.isfinite(standard)]), np.sqrt(np.abs(standard))
    normal = special.ndtri((np.arange(len(ordered)) + 0.5) / len(ordered))
    marks = [Points(normal, ordered), Guide("diagonal")]
    yield Panel(marks, Axis("Normal quantile"), Axis("Standardized residual"), "Normal Q-Q")
    marks = [Points(fitted, root), smooth(fitted, root)]
    yield Panel(marks, across, Axis("√|standardized residual|"), "Scale and location")


def _binned(model: Model) -> Iterator[Panel]:
    """One outcome's residual is only ever 1 - p or -p, so rows of like chance are averaged."""
    family, weights = model.family, model.prior_weights
    chances, shares = np.exp(family.log_chances(model.fit.predictor)), family.shares(model.frame.y)
    outcomes = [1] if len(family.labels) == 2 else range(min(len(family.labels), _MOST_OUTCOMES))
    for outcome in outcomes:
        p = chances[:, outcome]
        edges = np.quantile(p, np.linspace(0, 1, min(int(np.sqrt(len(p))), _MOST_BINS) + 1))
        bins = np.unique(np.searchsorted(edges[1:-1], p), return_inverse=True)[1]
        trials = np.bincount(bins, weights)
        mean, share, variance = (
            np.bincount(bins, weights * each) / trials
            for each in (p, shares[:, outcome], p * (1 - p))
        )
        reach = 2 * np.sqrt(variance * model.estimates.dispersion / trials)
        limits = [Line(mean, side * reach, MUTED, dashed=True) for side in (-1, 1)]
        yield Panel(
            [Guide("horizontal"), *limits, Points(mean, share - mean)],
            Axis(f"Fitted chance of {family.labels[outcome]}"),
            Axis("Observed less fitted"),
            "Binned residuals, ± 2 SE",
        )
