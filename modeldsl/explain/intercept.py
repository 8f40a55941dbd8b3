"""Words for the intercept: the prediction where every other column of the design is 0."""

from __future__ import annotations

import numpy as np

from modeldsl.core import phrasing
from modeldsl.explain.differences import level_at
from modeldsl.formula.coding import CategoryCoding, numbers_of
from modeldsl.models.model import Model
from modeldsl.syntax.printing import written


def intercept_meaning(model: Model, has_predictors: bool) -> str:
    fit, zeros = model.estimates, np.eye(1, model.frame.design.width)
    origin = zeros - fit.shift[:-1]
    if fit.separation and fit.separation.leaves_unknown(origin)[0]:
        return "Separation leaves the intercept unknown."
    if fit.aliasing and fit.aliasing.broken(origin).any():
        return (
            "The intercept is only the point that the other coefficients are measured from: no "
            "row could have all of their columns at 0."
        )
    value = level_at(model, zeros[0])
    subject = "The thresholds give" if model.family.thresholds else "The intercept gives"
    if not has_predictors:
        return f"{subject} {value}, the same for every row."
    conditions, outside = _conditions(model)
    text = f"{subject} {value} where {conditions}."
    if outside:
        text += (
            f" A value of 0 for {phrasing.listing(outside, 3)} is outside the data, so it only "
            "anchors the line and means nothing by itself."
        )
    return text


def _conditions(model: Model) -> tuple[str, list[str]]:
    """Where the intercept applies, and the numbers that are never near 0."""
    design, rows = model.frame.design, model.frame.rows
    usual: dict[str, str] = {}
    special: dict[str, str] = {}
    outside: dict[str, None] = {}
    for factor, coding in design.codings.items():
        if isinstance(coding, CategoryCoding) and coding.ordered:
            special[str(factor)] = "averaged over its levels"
        elif isinstance(coding, CategoryCoding):
            usual[str(factor)] = coding.levels[0]
        elif factor.basis:
            at = "averaged over the data" if factor.basis[0] == "poly" else "at its lowest"
            special[written(factor.values)] = at
        else:
            usual[factor.base] = "0"
            values = numbers_of(design.evaluate(factor.expression, rows))
            if not values.min() <= 0 <= values.max():
                outside[factor.base] = None
    is_brief = len(usual) < 5
    named = [f"{name} is {at}" for name, at in (usual | special if is_brief else special).items()]
    other = "other " * bool(special)
    rest = (
        [] if is_brief else [f"every {other}number is 0", f"every {other}category at its baseline"]
    )
    return phrasing.listing([*named, *rest]), list(outside)
