"""A model's predictions along one column, as curves on a scatter plot."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from modeldsl.core.columns import Column, Floats
from modeldsl.core.errors import ScriptError
from modeldsl.data.dataset import Dataset
from modeldsl.data.steps import Let
from modeldsl.expressions.evaluator import Evaluator
from modeldsl.formula.coding import numbers_of
from modeldsl.models.model import Model
from modeldsl.models.reference_grid import predict_typical
from modeldsl.plots.curves import LEVEL, Curve
from modeldsl.plots.variables import Variable
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.printing import written

_POINTS = 100


def model_curves(
    model: Model, data: Dataset, y: Variable, x: Variable, held: Sequence[str], band: bool
) -> list[Curve]:
    """One curve, or with several levels one for the chance of each.

    The columns `held` take their values in `data`; the others, the model's typical values.
    """
    if len(model.response.parts) > 1:
        raise ScriptError(
            f"{model.name} predicts the {model.response.predicted}, which makes no line here.",
            "`plot effects` draws it.",
        )
    _check_same_scale(model, data, [*ex.names_in(y.expression, x.expression), *held])
    along = _along(model, data, x)
    rows = np.arange(max(map(len, along.values())))
    across = numbers_of(Evaluator(along, rows).evaluate(x.expression))
    known = {name: data.columns[name].typical for name in held if name in data.columns}
    found = predict_typical(model, known | along)
    figures = [found.values, *(found.interval(LEVEL) if band else ())]
    tables = np.array([_on_scale(model, y, each).reshape(len(rows), -1) for each in figures])
    drawn = np.flatnonzero(np.isfinite(across + tables[0].sum(axis=1)))
    drawn = drawn[np.argsort(across[drawn])]
    curves = [Curve(across[drawn], *table) for table in tables[:, drawn].transpose(2, 0, 1)]
    return curves[-1:] if len(curves) == 2 else curves


def held_typical(model: Model, shown: Sequence[str]) -> list[str]:
    """Each column that the line holds still, with its value."""
    return [
        f"{name} at {model.frame.column(name).typical.shown_at(0)}"
        for name in model.predictor.formula.predictors
        if not model.data.depends_on(name, shown)
    ]


def _check_same_scale(model: Model, data: Dataset, names: Sequence[str]) -> None:
    """After `fit y ~ x; let x = log(x)`, the x that is drawn is not the model's."""
    used = {each for name in model.formula.columns for each in model.data.lineage(name)}
    ours, theirs = (
        {
            step.identity: step
            for step in each.steps_behind(used.intersection(names))
            if isinstance(step, Let) and step.recodes
        }
        for each in (data, model.data)
    )
    for identity, step in (ours | theirs).items():
        if identity not in ours or identity not in theirs:
            had, lacked = (data, model) if identity in ours else (model, data)
            raise ScriptError(
                f"{had.name} has had `{step}` and {lacked.name} has not, so the line would be on "
                "another scale than the points.",
                f"`fit {model.name}` fits it again to this data.",
            )


def _along(model: Model, data: Dataset, x: Variable) -> dict[str, Column]:
    names, predictors = ex.names_in(x.expression), model.formula.predictors
    if len(names) != 1:
        raise ScriptError(
            "`line` needs one column across.", "Make it a column with `let`.", x.expression.span
        )
    if predictors and not any(model.data.depends_on(name, names) for name in predictors):
        raise ScriptError(
            f"{model.name} does not use `{names[0]}`, so its line would say nothing.",
            f"Plot against one of its columns, such as `{predictors[0]}`, or use `smooth`.",
        )
    column = data.columns[names[0]]
    distinct = np.unique(column.values)
    if column.levels or (len(distinct) <= 12 and model.predictor.seen_cells):
        return {names[0]: Column(distinct, column.levels)}  # the model may take them as levels
    # Even steps, and steps that crowd where the rows do, as they must on a logarithmic axis.
    values, shares = numbers_of(Column(distinct)), np.linspace(0, 1, _POINTS)
    grid = np.union1d(values[0] + shares * np.ptp(values), np.quantile(values, shares[1:-1]))
    return {names[0]: Column((grid * 86400).astype("M8[s]") if column.kind == "date" else grid)}


def _on_scale(model: Model, y: Variable, predicted: Floats) -> Floats:
    response = model.response
    if y.expression == response.expression:
        return predicted
    if ex.names_in(y.expression) == [response.original_name.strip("`")] and not (
        model.family.levels or y.levels
    ):
        values = {ex.names_in(y.expression)[0]: Column(response.original(predicted))}
        rows = np.arange(len(predicted))
        return Evaluator(values, rows).evaluate(y.expression, rows < 0).values
    raise ScriptError(
        f"{model.name} predicts `{response.name}`, not `{written(y.expression)}`.",
        "Plot its response, or name another model after `line`.",
        y.expression.span,
    )
