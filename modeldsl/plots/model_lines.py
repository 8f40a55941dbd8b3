"""A model's predictions along one column, as a line on a scatter plot."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from modeldsl.core.columns import Column, Floats
from modeldsl.core.errors import ScriptError
from modeldsl.core.figures import Line
from modeldsl.data.dataset import Dataset
from modeldsl.expressions.evaluator import Evaluator
from modeldsl.formula.coding import numbers_of
from modeldsl.models.model import Model
from modeldsl.models.reference_grid import predict_typical
from modeldsl.plots.variables import Variable
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.printing import written

_POINTS = 100


def model_line(model: Model, data: Dataset, y: Variable, x: Variable, held: Sequence[str]) -> Line:
    """The columns `held` take their values in `data`; the others, the model's typical values."""
    names = ex.names_in(x.expression)
    if len(names) != 1:
        raise ScriptError(
            "`line` needs one column across.", "Make it a column with `let`.", x.expression.span
        )
    column = data.columns[names[0]]
    grid = np.linspace(numbers_of(column).min(), numbers_of(column).max(), _POINTS)
    along = {names[0]: Column((grid * 86400).astype("M8[s]") if column.kind == "date" else grid)}
    if len(distinct := np.unique(column.values)) <= 12 and model.predictor.seen_cells:
        along = {names[0]: Column(distinct)}  # the model may take them as levels
    rows = np.arange(len(along[names[0]]))
    across = numbers_of(Evaluator(along, rows).evaluate(x.expression))
    predictors = model.formula.predictors
    if predictors and not any(model.data.depends_on(name, along) for name in predictors):
        raise ScriptError(
            f"{model.name} does not use `{names[0]}`, so its line would say nothing.",
            f"Plot against one of its columns, such as `{model.formula.predictors[0]}`.",
        )
    known = {name: data.columns[name].typical for name in held if name in data.columns}
    heights = _on_scale(model, y, predict_typical(model, known | along).values)
    drawn = np.isfinite(heights)
    return Line(across[drawn], heights[drawn])


def _on_scale(model: Model, y: Variable, predicted: Floats) -> Floats:
    response = model.response
    if predicted.ndim > 1 or len(response.parts) > 1:
        raise ScriptError(
            f"{model.name} predicts the {response.predicted}, which makes no line here.",
            "Use `predict at` with several values, and then `plot`.",
        )
    if y.expression == response.expression:
        return predicted
    if ex.names_in(y.expression) == [response.original_name.strip("`")]:
        values = {ex.names_in(y.expression)[0]: Column(response.original(predicted))}
        rows = np.arange(len(predicted))
        return Evaluator(values, rows).evaluate(y.expression, rows < 0).values
    raise ScriptError(
        f"{model.name} predicts `{response.name}`, not `{written(y.expression)}`.",
        "Plot its response, or name another model after `line`.",
        y.expression.span,
    )
