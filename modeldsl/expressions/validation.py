"""The faults of an expression that show without data."""

from __future__ import annotations

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.expressions.functions import FUNCTIONS, TERM_FUNCTIONS, Function
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.printing import written

_OTHER_SPELLINGS = {
    "ln": "log",
    "np.log": "log",
    "np.exp": "exp",
    "np.sqrt": "sqrt",
    "c": "factor",
    "as.factor": "factor",
    "as.numeric": "number",
    "ifelse": "if",
    "np.where": "if",
    "tolower": "lower",
    "std": "sd",
    "ns": "spline",
    "bs": "bspline",
    "average": "mean",
    "avg": "mean",
    "n": "count",
    "nrow": "count",
    "length": "count",
    "len": "count",
    "corr": "cor",
    "rnorm": "normal",
    "runif": "uniform",
    "rbinom": "bernoulli",
    "rpois": "poisson",
    "sample": "choice",
    "grepl": "contains",
    "str_detect": "contains",
}


def check_expression(expression: ex.Node, may_draw: bool = False) -> None:
    for node in ex.walk(expression):
        if isinstance(node, ex.Dot) or (isinstance(node, ex.Operation) and ":" in node.operators):
            symbol = "." if isinstance(node, ex.Dot) else ":"
            raise ScriptError(
                f"`{symbol}` has a meaning only among the terms of a formula.",
                "Name the column." if symbol == "." else "Multiply with `*`.",
                node.span,
            )
        if isinstance(node, ex.Call):
            if node.function in TERM_FUNCTIONS:
                raise ScriptError(
                    f"`{node.function}` can only be a term of a formula.",
                    f"For example: `{TERM_FUNCTIONS[node.function].example}`.",
                    node.span,
                )
            check_arguments(node, function := _function(node))
            if function.is_random and not may_draw:
                raise ScriptError(
                    f"`{node.function}` draws at random, which only `let` may do.",
                    f"Make the column first: `let drawn = {written(node)}`.",
                    node.span,
                )


def _function(call: ex.Call) -> Function:
    if call.function in FUNCTIONS:
        return FUNCTIONS[call.function]
    hint = phrasing.did_you_mean(call.function, FUNCTIONS | TERM_FUNCTIONS)
    hint = hint or "`help functions` lists them."
    if _OTHER_SPELLINGS.get(call.function) in FUNCTIONS | TERM_FUNCTIONS:
        hint = f"Here it is called `{_OTHER_SPELLINGS[call.function]}`."
    elif call.function in ("s", "lo", "loess"):
        hint = "There are no smoothers in a model. `spline(x, 4)` is a curve with 4 coefficients."
    elif call.function == "strata":
        hint = "A Cox model here has one baseline hazard. Fit each stratum by itself, with `where`."
    elif call.function in ("is.na", "isna", "isnull"):
        hint = "Write `x is missing`."
    raise ScriptError(f"There is no function called `{call.function}`.", hint, call.span)


def check_arguments(call: ex.Call, function: Function) -> None:
    fewest, most = function.arguments
    if not fewest <= len(call.operands) <= most:
        raise ScriptError(
            f"`{call.function}` cannot take {phrasing.count(len(call.operands), 'argument')}.",
            f"Its form is `{function.usage}`, as in `{function.example}`.",
            call.span,
        )
