"""A model's figures for each row, such as `residual`, for use like columns of its data."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

from modeldsl.core import phrasing
from modeldsl.core.columns import Positions
from modeldsl.core.errors import ScriptError
from modeldsl.data.dataset import Dataset
from modeldsl.data.names import find_column
from modeldsl.models import diagnostics
from modeldsl.models.model import Model
from modeldsl.syntax.expression_nodes import names_in

ROW_FIGURES = (
    *("observed", "fitted", "se_fit", "residual", "std_residual"),
    *("leverage", "sigma_without", "cooks"),
)


def row_figures_in(names: Iterable[str], data: Dataset) -> list[str]:
    """The figures that these names mean. A column of the data wins."""
    known = (*ROW_FIGURES, "residuals")
    found = (find_column(name, known) for name in names if not _is_column(name, data))
    return list(dict.fromkeys(filter(None, found)))


def with_row_figures(data: Dataset, model: Model | None, names: Iterable[str]) -> Dataset:
    """With the named figures that the data lacks. A row that the model did not use has gaps."""
    if model is None or not (wanted := row_figures_in(names, data)):
        return data
    places = _places(data, model)
    if (places < 0).all():
        raise ScriptError(
            f"`{wanted[0]}` is a figure of the rows that {model.name} was fitted to, and "
            f"{data.name} has none of them.",
            f"Fit a model to these rows, or go back with `use {model.data.name}`.",
        )
    figures = diagnostics.as_columns(model, diagnostics.per_row(model))
    if "residuals" in wanted:
        figures["residuals"] = figures["residual"]
    for name in wanted:
        if figures[name].missing.all():
            has = [each for each in ROW_FIGURES if not figures[each].missing.all()]
            message = f"{model.name} has no `{name}`: it is not defined for such a fit."
            raise ScriptError(message, f"It has {phrasing.listing(has)}.")
    added = {name: figures[name].take(places).with_gaps(places < 0) for name in wanted}
    return data.with_columns(added, names_in(model.formula.response))


def _is_column(name: str, data: Dataset) -> bool:
    return any(find_column(name, [column]) for column in data.columns)


def _places(data: Dataset, model: Model) -> Positions:
    """Each row's place among those that the model used, or -1."""
    frame = model.frame
    if data.origin != frame.data.origin:
        return np.full(len(data), -1)
    if np.array_equal(data.rows, frame.data.rows):
        return np.where(frame.used, np.cumsum(frame.used) - 1, -1)
    rows, firsts = np.unique(frame.rows.rows, return_index=True)  # a resample repeats rows
    return np.append(firsts, -1)[pd.Index(rows).get_indexer(pd.Index(data.rows))]
