"""Expressions in a .model file: trees of the language's own operators and functions."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from modeldsl.core.errors import ScriptError
from modeldsl.export.stored.entries import Entry
from modeldsl.expressions.evaluator import Constants
from modeldsl.expressions.functions import FUNCTIONS
from modeldsl.expressions.validation import check_expression
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.printing import written

_CHAINS = ({"+", "-"}, {"*", "/"}, {"and"}, {"or"})
_BETWEEN_TWO = ("^", "=", "==", "!=", "<", "<=", ">", ">=")


def write_expression(node: ex.Node) -> dict[str, Any]:
    match node:
        case ex.Word(name):
            return {"column": name}
        case ex.Number(number):
            return {"number": number}
        case ex.Text(text):
            return {"text": text}
        case ex.Boolean(truth):
            return {"truth": truth}
    assert isinstance(node, ex.Compound)
    parts = {"of": list(map(write_expression, node.operands))}
    match node:
        case ex.Call(_, function):
            return {"function": function, **parts}
        case ex.Operation(_, operators):
            return {"operators": operators, **parts}
        case ex.Prefix(_, operator):
            return {"prefix": operator, **parts}
        case ex.Member(_, negated):
            return {"in": not negated, **parts}
        case ex.IsMissing(_, negated):
            return {"missing": not negated, **parts}
    return parts


def read_expression(entry: Entry, check: Callable[[ex.Node], None] = check_expression) -> ex.Node:
    node = _node(entry)
    try:
        check(node)
    except ScriptError as fault:
        entry.require(False, f"a valid expression ({fault.message.removesuffix('.')})")
    return node


def _node(entry: Entry) -> ex.Node:
    if "column" in entry:
        return ex.Name(entry["column"].text())
    if "number" in entry:
        return ex.Number(entry["number"].number(finite=True))
    if "text" in entry:
        return ex.Text(entry["text"].text())
    if "truth" in entry:
        return ex.Boolean(entry["truth"].flag())
    operands = tuple(map(_node, entry["of"].each()))
    if "function" in entry:
        return ex.Call(operands, entry["function"].text())
    if "operators" in entry:
        operators = entry["operators"].texts()
        is_pair = len(operators) == 1 and operators[0] in _BETWEEN_TWO
        is_chain = operators and any(set(operators) <= chain for chain in _CHAINS)
        entry["operators"].require(is_pair or is_chain, "operators of one precedence")
        entry["of"].each(len(operators) + 1)
        return ex.Operation(operands, operators)
    if "in" in entry:
        entry["of"].require(len(operands) > 1, "a list of 2 or more")
        return ex.Member(operands, not entry["in"].flag())
    entry["of"].each(1)
    if "prefix" in entry:
        return ex.Prefix(operands, entry["prefix"].among(("+", "-", "not")))
    if "missing" in entry:
        return ex.IsMissing(operands, not entry["missing"].flag())
    return ex.Parenthesized(operands)


def write_constants(constants: Constants) -> list[dict[str, Any]]:
    return [
        {"for": write_expression(call), "date" if isinstance(v, np.datetime64) else "value": v}
        for call, v in constants.items()
    ]


def read_constants(entry: Entry, expressions: Iterable[ex.Node]) -> Constants:
    """All that the expressions need. One that was lacking would be learnt from the new data."""
    given = {read_expression(each["for"]): each for each in entry.each()}
    constants: Constants = {}
    for call in (node for expression in expressions for node in ex.walk(expression)):
        function = FUNCTIONS.get(call.function) if isinstance(call, ex.Call) else None
        if not function or (function.reads_rows and not function.learn):
            continue
        entry.require(call in given, f"a list with the value of {written(call)}")
        if function.learns_dates and "date" in given[call]:
            constants[call] = given[call]["date"].date()
        else:
            learnt = function.learn(np.arange(2.0)) if function.learn and function.reads_rows else 0
            constants[call] = given[call]["value"].numbers(*np.shape(learnt))[()]
    return constants
