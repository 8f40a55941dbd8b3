"""A picture of an average: each term's importance, and each model's weight."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from modeldsl.core.figures import Axis, Figure, Panel, Ranges
from modeldsl.models.averaging import AverageReport
from modeldsl.models.model import Model
from modeldsl.plots.of_searches import search_plot
from modeldsl.plots.variables import MAX_NAMES


@search_plot.register
def _of_average(report: AverageReport, model: Model) -> Figure:
    models, terms = (report.tables[name].head(MAX_NAMES) for name in ("models", "importance"))
    weights = Axis("Weight")
    panels = [_bars(models.weight, weights, "Model", model.right_sides(models.formula))]
    if len(terms):
        importance = Axis("Importance", limits=(0, 1))
        panels.insert(0, _bars(terms.weight, importance, "Term", list(terms.term)))
    return Figure(f"{model.name}: {report.title}", panels)


def _bars(values: pd.Series, across: Axis, label: str, names: Sequence[str]) -> Panel:
    bars = Ranges(np.arange(len(values)), np.zeros(len(values)), values.to_numpy(), True, 0.7)
    return Panel([bars], across, Axis(label, names))
