"""The faults of a formula that show without data."""

from __future__ import annotations

from modeldsl.core.errors import ScriptError
from modeldsl.expressions.functions import TERM_FUNCTIONS
from modeldsl.expressions.validation import check_arguments, check_expression
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.printing import written

MAX_DEGREE = 100
MAX_TERMS = 5000  # a search keeps a table of terms by terms
MAX_SHRUNK_TERMS = 100_000
TERM_OPERATORS = {"+", "-", "*", ":", "^", "/"}


def check_terms(node: ex.Node, alone: bool = True) -> None:
    """`alone` is false inside an interaction or a power."""
    match node:
        case ex.Operation(_, operators) if "/" in operators:
            raise _not_a_term(node, "`/` does not divide terms in a formula.")
        case ex.Operation((base, exponent), ("^",)):
            if not _is_whole(ex.unwrapped(exponent), 1, float("inf")):
                raise _not_a_term(node, "A term's power must be a whole number, 1 or more.")
            check_terms(base, alone=False)
        case ex.Operation(operands, (operator, *_)) if operator in TERM_OPERATORS:
            for operand in operands:
                if operator in "*:" and isinstance(operand, ex.Number):
                    raise _not_a_term(node, f"In a formula, `{operator}` makes an interaction.")
                check_terms(operand, alone and operator in "+-")
        case ex.Parenthesized((inner,)) | ex.Prefix((inner,), "+" | "-"):
            check_terms(inner, alone)
        case ex.Number(value) if value not in (0, 1) or not alone:
            raise ScriptError(
                f"`{written(node)}` is a number, not a term.",
                f"A column of that name needs backticks: `{written(node)}`. For arithmetic, use "
                "`I()`.",
                node.span,
            )
        case ex.Text(text):
            hint = f"Quotes make text. A column's name goes in backticks: `{text}`."
            raise ScriptError("Text cannot be a term.", hint, node.span)
        case ex.Call(_, function) if function in TERM_FUNCTIONS:
            _check_term_function(node, alone)
        case ex.Dot():
            pass
        case _:
            check_expression(node)


def _check_term_function(call: ex.Call, alone: bool) -> None:
    function = TERM_FUNCTIONS[call.function]
    check_arguments(call, function)
    check_expression(call.operands[0])
    if call.function == "offset":
        if not alone:
            raise ScriptError(
                "An offset cannot be part of another term.", "Add it alone.", call.span
            )
    elif call.function == "bspline":
        knots = list(map(ex.literal_number, call.operands[1:]))
        if None in knots or knots != sorted(set(knots)) or len(knots) > MAX_DEGREE:  # type: ignore[type-var]
            message = f"The knots of `bspline` must be up to {MAX_DEGREE} typed numbers that rise."
            raise ScriptError(message, f"For example: `{function.example}`.", call.span)
    elif not _is_whole(call.operands[1], 1, MAX_DEGREE):
        raise ScriptError(
            f"The size of `{call.function}` must be a whole number from 1 to {MAX_DEGREE}, "
            "which is the limit.",
            f"A few are usually enough: `{function.example}`.",
            call.operands[1].span,
        )


def _is_whole(node: ex.Node, low: float, high: float) -> bool:
    return isinstance(node, ex.Number) and node.value % 1 == 0 and low <= node.value <= high


def _not_a_term(node: ex.Node, message: str) -> ScriptError:
    return ScriptError(message, f"For arithmetic, write `I({written(node)})`.", node.span)
