"""A picture of a model's coefficients."""

from __future__ import annotations

import numpy as np
import pandas as pd

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.core.figures import Axis, Figure, Guide, Mark, Panel, Points, Ranges
from modeldsl.formula.design import INTERCEPT
from modeldsl.models.fitted_model import FittedModel
from modeldsl.plots.variables import MAX_NAMES


def coefficient_plot(model: FittedModel, table: pd.DataFrame, level: float) -> Figure:
    table = table[model.estimates.estimated] if model.is_shrunk else table.dropna(subset="estimate")
    table = slopes if len(slopes := table[table.term != INTERCEPT]) else table
    if table.empty:
        raise ScriptError(f"{model.name} has no coefficients to draw.", "Fit a model with terms.")
    ratio = model.family.ratio(model.response.name, bool(model.formula.offsets))
    title, label = f"{model.name}: {model.headline}", f"Log {ratio.label}" if ratio else "Estimate"
    if len(table) > MAX_NAMES:
        sizes = (table.standardized if model.is_shrunk else table.statistic).abs().fillna(0)
        table = table.loc[sizes.nlargest(MAX_NAMES).index.sort_values()]
        title = f"{model.name}: the {MAX_NAMES} strongest coefficients"
    values = table.estimate
    if model.is_shrunk and table.standardized.notna().all():  # the scale that it was shrunk on
        values, label = table.standardized, "Standardized coefficient"
    places, marks = np.arange(len(table)), list[Mark]([Guide("vertical")])
    if table.low.notna().all():
        marks.append(Ranges(places, table.low.to_numpy(), table.high.to_numpy(), horizontal=True))
        label += f", with {phrasing.percent(level)} interval"
    marks.append(Points(values.to_numpy(), places))
    names = table.outcome + ": " + table.term if "outcome" in table else table.term
    return Figure(title, [Panel(marks, Axis(label), Axis("Term", list(names)))])
