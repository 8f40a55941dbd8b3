"""Reads an operand as the type that an operation needs, and compares values of any type."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Floats, Mask
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.printing import written

_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def as_numbers(column: Column, node: ex.Node) -> Floats:
    if column.kind == "number":
        return column.values
    if column.is_truth:
        return column.as_ones()
    hint = f"If it holds numbers, write `number({written(node)})`."
    if isinstance(node, ex.Text):
        hint = "Numbers take no quotes, and a column's name goes in backticks."
    elif column.kind == "date":
        hint = "Use `year`, `month` or `weekday`, or `number` for its days since 1970."
    raise _wrong_type(column, node, "number", hint)


def as_dates(column: Column, node: ex.Node) -> Any:
    if column.kind == "date":
        return column.values
    if isinstance(node, ex.Text) and (date := parse_date(node.value)) is not None:
        return np.array([date])
    raise _wrong_type(column, node, "date", 'Write a date in quotes, year first: "2024-03-01".')


def parse_date(text: str) -> np.datetime64 | None:
    try:
        return np.datetime64(text, "s") if re.fullmatch(r"\d{4}-[-\d :T]+", text) else None
    except ValueError:
        return None


def _as_text(column: Column, node: ex.Node) -> Column:
    if column.kind != "category":
        raise _wrong_type(column, node, "category", f"`factor({written(node)})` makes it one.")
    return column


READERS: dict[str, Callable[[Column, ex.Node], Any]] = {
    "number": as_numbers,
    "date": as_dates,
    "category": _as_text,
    "any": lambda column, node: column,
}


def _wrong_type(column: Column, node: ex.Node, wanted: str, hint: str) -> ScriptError:
    if column.doubt:
        return column.doubt.error(node.span)
    kind = "text" if isinstance(node, ex.Text) else f"a {column.kind}"
    return ScriptError(f"`{written(node)}` is {kind}, not a {wanted}.", hint, node.span)


def compare(
    symbol: str, left: Column, right: Column, nodes: Sequence[ex.Node], notes: Notes
) -> Mask:
    """Where the comparison holds. Rows with a gap get an arbitrary answer."""
    test = _COMPARISONS[symbol]
    kinds = {left.kind, right.kind}
    if "date" in kinds:
        return test(as_dates(left, nodes[0]), as_dates(right, nodes[1]))
    if is_literal(nodes[0]) and not is_literal(nodes[1]):
        mirrored = symbol.translate(str.maketrans("<>", "><"))
        return compare(mirrored, right, left, nodes[::-1], notes)
    is_equality = symbol in ("==", "!=")
    if left.kind == "category" and not (left.is_truth and right.kind == "number"):
        if is_literal(nodes[1]) and (is_equality or left.ordered):
            return test(left.values, _place_of(right.text_at(0), left, nodes, is_equality, notes))
        if right.kind == "category" and is_equality:
            return test(left.values, right.with_levels(left.levels or ()).values)
    return test(as_numbers(left, nodes[0]), as_numbers(right, nodes[1]))


def is_literal(node: ex.Node) -> bool:
    if isinstance(node, ex.Prefix) and node.operator == "-":
        return is_literal(node.operands[0])
    return isinstance(node, ex.Text | ex.Number | ex.Boolean)


def _place_of(
    text: str, category: Column, nodes: Sequence[ex.Node], is_equality: bool, notes: Notes
) -> int:
    levels = category.levels or ()
    if (level := category.find_level(text)) is not None:
        return levels.index(level)
    message = f"`{written(nodes[0])}` has no level {phrasing.quoted(text)}."
    hint = phrasing.suggestion(text, levels, "levels")
    if not is_equality:
        raise ScriptError(message, hint, nodes[1].span)
    notes.warn(f"{message} {hint}")
    return -2
