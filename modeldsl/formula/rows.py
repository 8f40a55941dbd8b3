"""Which rows a formula can use, and what to say about the others."""

from __future__ import annotations

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Floats, Mask
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset
from modeldsl.expressions import coercion
from modeldsl.expressions.evaluator import inputs_of
from modeldsl.formula.coding import numbers_of
from modeldsl.formula.terms import Factor, Formula
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.printing import written, written_name


def usable_rows(formula: Formula, data: Dataset, also: list[str], notes: Notes) -> Mask:
    """The rows that have a value for every part of the formula, and in the columns `also`."""
    parts = [*formula.outcomes, *(factor.values for factor in formula.factors), *formula.offsets]
    parts += map(ex.Name, also)
    usable = data.complete(required_columns(parts))
    evaluator = data.evaluator(notes)
    values = [evaluator.evaluate(part, usable) for part in parts]
    gaps: dict[str, int] = {}
    for part, column in zip(parts, values):
        if column.doubt:
            raise column.doubt.error(part.span)
        if not column.is_full and column.missing.any():
            usable = usable & ~column.missing
            counts = {written_name(n): data.columns[n].missing.sum() for n in inputs_of(part)}
            # A function such as `number` can make gaps that no column has.
            gaps |= {n: c for n, c in counts.items() if c} or {written(part): column.missing.sum()}
    for part, column in zip(parts, values):
        check_finite(part, column, usable, data)
    if not usable.all():
        _report_gaps(data, gaps, int(usable.sum()), notes)
    for factor, column in zip(formula.factors, values[len(formula.outcomes) :]):
        if factor.basis and column.kind != "category":
            _check_distinct(factor.expression, factor.basis[1], column.take(usable))
            _check_knots(factor, numbers_of(column)[usable])
    return usable


def required_columns(parts: list[ex.Node]) -> list[str]:
    """The columns whose gaps are gaps in these parts: `if` and `is missing` can cope with one."""

    def copes(node: ex.Node) -> bool:
        is_logic = getattr(node, "operators", "-")[0] in ("and", "or")
        return is_logic or isinstance(node, ex.IsMissing) or getattr(node, "function", "") == "if"

    return [
        name
        for part in parts
        if isinstance(part, ex.Name) or not any(map(copes, ex.walk(part)))
        for name in inputs_of(part)
    ]


def check_finite(part: ex.Node, column: Column, used: Mask, data: Dataset) -> None:
    if (
        column.kind == "number"
        and not column.is_full
        and (bad := np.isinf(column.values) & used).any()
    ):
        raise ScriptError(
            f"`{written(part)}` is infinite in {phrasing.rows(data.rows[bad])}.",
            "Use `filter` to leave them out, or `load ... missing Inf, -Inf` to make them gaps.",
            part.span,
        )


def _report_gaps(data: Dataset, gaps: dict[str, int], left: int, notes: Notes) -> None:
    worst = sorted(gaps, key=gaps.__getitem__, reverse=True)
    counts = phrasing.listing((f"{name} ({gaps[name]:,})" for name in worst), 30)
    if 2 * left < len(data):
        raise ScriptError(
            f"Only {left:,} of {len(data):,} rows are complete, because of the gaps in {counts}.",
            "Leave those columns out or `fill` them"
            + (", or accept the loss with `drop missing` and their names" if left else "")
            + '. If NA is a level in this file, add `missing ""` to `load`.',
        )
    notes.warn(f"Left out {len(data) - left:,} of {len(data):,} rows, for the gaps in {counts}.")


def _check_distinct(call: ex.Node, size: int, column: Column) -> None:
    if (distinct := len(np.unique(numbers_of(column)))) <= size:
        raise ScriptError(
            f"`{written(call)}` needs more than {phrasing.count(size, 'distinct value')}, "
            f"and has {distinct}.",
            "Ask for a smaller size, or use `factor`.",
            call.span,
        )


def _check_knots(factor: Factor, values: Floats) -> None:
    low, high = values.min(), values.max()
    knots = factor.settings if factor.basis and factor.basis[0] == "bspline" else []
    if outside := [knot for knot in knots if not low < knot < high]:
        raise ScriptError(
            f"The knot {phrasing.exact(outside[0])} is not inside the range of "
            f"`{written(factor.values)}`, {phrasing.number(low)} to {phrasing.number(high)}.",
            "The numbers after the column are knots. For a number of pieces, use `spline`.",
            factor.expression.span,
        )


def weighted_rows(weights: str, data: Dataset, usable: Mask, notes: Notes) -> Mask:
    """The usable rows whose weight counts."""
    values = coercion.as_numbers(data.columns[weights], ex.Name(weights))
    if (negative := usable & (values < 0)).any():
        raise ScriptError(
            f"The weights in `{weights}` are negative in {phrasing.rows(data.rows[negative])}.",
            "Weights must be 0 or more: correct them, or `filter` those rows out.",
        )
    counted = usable & (values > 0)
    if not counted.any():
        raise ScriptError(f"Every weight in `{weights}` is 0.", "Some rows must have weight.")
    if zeros := int((usable & ~counted).sum()):
        notes.say(f"Left out {phrasing.count(zeros, 'row')} of weight 0.")
    return counted
