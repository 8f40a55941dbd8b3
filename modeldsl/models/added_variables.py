"""What a column adds to a model: it and the response, each less what the other columns explain.

For a GLM the regression is its last step of weighted least squares, as for leverage.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from modeldsl.core.columns import Floats
from modeldsl.core.errors import ScriptError
from modeldsl.formula.coding import numbers_of
from modeldsl.inference.influence import working_regression
from modeldsl.linalg.updatable_qr import TOLERANCE
from modeldsl.models.model import Model
from modeldsl.syntax.printing import written_name


class Added(NamedTuple):
    name: str
    x: Floats
    y: Floats
    is_weighted: bool  # if so both are times the root of the weight


def added_variables(model: Model, columns: Sequence[str], most: int) -> tuple[list[Added], int]:
    """The first few design columns that these columns make, and how many they make in all.

    A column that the model lacks is shown as it would enter. None at all means the model's own.
    """
    fit, problem = model.fit, model.frame.problem()
    if fit.unscaled_factor is None or not model.family.has_leverage:
        raise ScriptError(
            f"{model.name} has no added-variable plot. That is for a linear model or a GLM, "
            "neither shrunken nor averaged.",
            "`plot effects` shows what each column does to its predictions.",
        )
    regression = working_regression(problem, fit)
    basis, residuals = regression.model.exog, regression.model.endog  # the basis is orthonormal
    roots = np.sqrt(model.family.information(fit.predictor) * model.prior_weights)
    factor = fit.estimates.by_column(fit.unscaled_factor)[:, 0]
    is_weighted = not np.allclose(roots, 1)
    places = _design_columns(model, columns)
    found = []
    for place in places[:most]:
        x = basis @ factor[place] / (factor[place] @ factor[place])
        y = residuals + fit.estimates.coefficients[place, 0] * x
        found.append(Added(model.frame.design.names[place], x, y, is_weighted))
    total = len(places)
    for column in (name for name in columns if name not in model.formula.predictors):
        for name, values in _as_it_would_enter(model, column):
            total += 1
            if len(found) < most:
                x = roots * (values - values.mean() * model.formula.intercept)
                left = x - basis @ (basis.T @ x)
                if not np.linalg.norm(left) > TOLERANCE * np.linalg.norm(x):
                    message = f"`{name}` adds nothing: {model.name}'s columns determine it."
                    raise ScriptError(message, "Name another column.")
                found.append(Added(name, left, residuals, is_weighted))
    if not found:
        message = f"{model.name} has no coefficient to draw{' for that' * bool(columns)}."
        raise ScriptError(message, "Name a column that varies, as in `plot added x`.")
    return found, total


def _design_columns(model: Model, columns: Sequence[str]) -> list[int]:
    return [
        place
        for term, block in zip(model.formula.terms, model.frame.design.blocks)
        if not columns or set(term.inputs) & set(columns)
        for place in block
        if model.estimates.estimated[place]
    ]


def _as_it_would_enter(model: Model, name: str) -> Iterator[tuple[str, Floats]]:
    column, written = model.frame.column(name), written_name(name)
    if name in model.formula.columns:
        raise ScriptError(f"`{name}` is in {model.name}'s response.", "Name another column.")
    if not column.is_full:
        raise ScriptError(
            f"`{name}` has gaps in rows that {model.name} was fitted to.",
            f"Use `fit {model.name} + {written}`, and then `plot added {written}`.",
        )
    if column.levels is None:
        yield name, numbers_of(column)
        return
    for code in np.unique(column.values)[1:]:
        yield f"{name}[{column.levels[code]}]", np.equal(column.values, code).astype(float)
