"""The functions of the language. This table also feeds help, completion and "did you mean"."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Floats, Kind
from modeldsl.core.errors import ScriptError
from modeldsl.core.numerals import STATE_THE_DECIMAL, Numerals
from modeldsl.expressions import draws

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@dataclass(frozen=True)
class Function:
    usage: str
    summary: str
    example: str  # a statement on the example data `tips`
    apply: Callable[..., Any] | None = None  # None for those that the evaluator itself applies
    takes: Kind | Literal["any"] = "number"  # numbers and dates come as arrays, the rest as columns
    arguments: tuple[int, float] = (1, 1)
    learn: Callable[..., Any] | None = None  # a constant of the training rows, for `apply`
    learns_dates: bool = False
    is_random: bool = False  # `apply` takes a generator first
    reads_rows: bool = True
    domain: str = ""  # a hint for values that it cannot take
    settles: frozenset[str] = frozenset()  # the doubts that it resolves


def _constant(value: Any) -> Column:
    return Column(np.array([value]))


def _sd(x: Floats) -> float:
    return float(np.std(x, ddof=1)) if len(x) > 1 else math.nan


def _quantile(x: Floats, share: Floats) -> float:
    if np.ptp(share) or not 0 <= share[0] <= 1:
        hint = "For the upper quartile, write `quantile(x, 0.75)`."
        raise ScriptError("The second argument of `quantile` is one share, from 0 to 1.", hint)
    return float(np.quantile(x, share[0]))


def _correlation(x: Floats, y: Floats) -> float:
    return float(np.corrcoef(x, y)[0, 1]) if np.ptp(x) and np.ptp(y) else math.nan


def _contains(text: Column, part: Column) -> Column:
    if len(part) != 1:
        raise ScriptError("`contains` looks for one piece of text.", "Write it out, in quotes.")
    found = [part.text_at(0) in level for level in text.levels or ()]
    return Column.of_truth(text.per_level(found, False), text.missing)


def _single(value: Floats, what: str) -> float:
    if len(value) != 1 or np.isnan(value[0]):
        raise ScriptError(f"{what} must be one number, not a column.", "Write the number out.")
    return float(value[0])


def _round(x: Floats, digits: Floats | None = None) -> Floats:
    places = 0 if digits is None else _single(digits, "The number of digits")
    return np.round(x, int(np.clip(places, -300, 300)))


def _cut(x: Floats, *edges: Floats) -> Column:
    inner = [_single(edge, "Each edge") for edge in edges]
    if any(low >= high for low, high in itertools.pairwise(inner)):
        raise ScriptError("The edges of `cut` must rise.", "List them from lowest to highest.")
    names = ["-Inf", *map(phrasing.exact, inner), "Inf"]
    levels = tuple(f"({low},{high}]" for low, high in itertools.pairwise(names))
    return Column(np.where(np.isnan(x), -1, np.searchsorted(inner, x)).astype(np.int32), levels)


def _lower(x: Column) -> Column:
    lowered = Column.of_text(x.values, [level.lower() for level in x.levels or ()])
    return replace(lowered, decimal=x.decimal)


def _number(x: Column) -> Column:
    if x.doubt and x.doubt.about in ("comma", "date"):
        raise x.doubt.error()
    if x.kind == "date":
        return Column(x.as_days())
    if x.levels is None:
        return x
    if x.is_truth:
        return Column(x.as_ones())
    if x.decimal is None:
        message = "Nothing in the file shows whether these numbers mark thousands or decimals."
        raise ScriptError(message, STATE_THE_DECIMAL)
    numerals = Numerals.of(x.levels)
    percent = bool(numerals.percent.any() and numerals.percent[numerals.numeric].all())
    return Column(x.per_level(numerals.values(x.decimal), np.nan), sign="%" * percent)


def _calendar(unit: str, part: Callable[[Any], Any]) -> Callable[[Any], Floats]:
    return lambda d: np.where(np.isnat(d), np.nan, part(d.astype(f"M8[{unit}]").astype(np.int64)))


def _weekday(dates: Any) -> Column:
    days = _calendar("D", lambda day: (day + 3) % 7)(dates)  # 1 January 1970 was a Thursday
    return Column(np.nan_to_num(days, nan=-1).astype(np.int32), _WEEKDAYS)


def _logarithm(name: str, summary: str, apply: Callable[..., Any]) -> Function:
    domain = "A logarithm needs values above 0: `filter` those rows out, or use `log1p` for zeros."
    return Function(f"{name}(x)", summary, f"let size = {name}(bill)", apply, domain=domain)


def _statistic(name: str, summary: str, learn: Callable[..., Any], **more: Any) -> Function:
    summary += " over the whole column, ignoring gaps. New data gets the training value."
    example = f"let relative = bill / {name}(bill)"
    usual = Function(f"{name}(x)", summary, example, _constant, learn=learn, reads_rows=False)
    return replace(usual, **more)


def _random(
    usage: str, summary: str, example: str, apply: Callable[..., Any], domain: str
) -> Function:
    count = usage.count(",") + 1
    summary += " Only `let` draws, and a model does not draw again for new data."
    return Function(
        usage, summary, example, apply, arguments=(count, count), is_random=True, domain=domain
    )


def _of_date(name: str, summary: str, apply: Callable[..., Any]) -> Function:
    return Function(f"{name}(date)", summary, f'let part = {name}("2024-03-01")', apply, "date")


FUNCTIONS = {
    "log": _logarithm("log", "The natural logarithm.", np.log),
    "log2": _logarithm("log2", "The logarithm to base 2: one unit is a doubling.", np.log2),
    "log10": _logarithm("log10", "The logarithm to base 10.", np.log10),
    "log1p": Function(
        "log1p(x)",
        "log(1 + x), for amounts that can be zero.",
        "let size = log1p(tip)",
        np.log1p,
        domain="`log1p` needs values above -1: `filter` those rows out.",
    ),
    "exp": Function("exp(x)", "e to the power x.", "let back = exp(log(bill))", np.exp),
    "sqrt": Function(
        "sqrt(x)",
        "The square root.",
        "let root = sqrt(bill)",
        np.sqrt,
        domain="A square root needs values of 0 or more: `filter` those rows out.",
    ),
    "abs": Function("abs(x)", "The size without the sign.", "let gap = abs(tip - 4)", np.abs),
    "round": Function(
        "round(x, digits)",
        "Rounds to a whole number, or to so many decimal places. A half goes to the even side.",
        "let rough = round(bill, 1)",
        _round,
        arguments=(1, 2),
    ),
    "if": Function(
        "if(test, a, b)",
        "a where the test is true, b where it is false.",
        'let size = if(party > 2, "group", "small")',
        arguments=(3, 3),
    ),
    "cut": Function(
        "cut(x, edge, ...)",
        "Bands of a number, closed on the right, with open bands below and above the edges.",
        "let band = cut(bill, 20, 40)",
        _cut,
        arguments=(2, math.inf),
    ),
    "lower": Function(
        "lower(x)",
        "A category in lower case, which merges levels that differ only in case.",
        "let meal = lower(meal)",
        _lower,
        "category",
        settles=frozenset({"case"}),
    ),
    "contains": Function(
        "contains(text, part)",
        "Whether a category's text has the part in it, in the same case.",
        'filter contains(meal, "Night")',
        _contains,
        "category",
        (2, 2),
        settles=frozenset({"words", "zeros", "percent", "date"}),
    ),
    "number": Function(
        "number(x)",
        "Reads text as numbers; words become gaps. True is 1, and a date is its days since 1970.",
        'let drank = number(alcohol == "Yes")',
        _number,
        "any",
        settles=frozenset({"words", "zeros", "percent", "case"}),
    ),
    "factor": Function(
        "factor(x)",
        "Treats each distinct value as a level of a category.",
        "fit tip ~ factor(party)",
        lambda x: replace(x.as_category(), doubt=None),
        "any",
        settles=frozenset({"words", "zeros", "percent", "case", "comma", "date"}),
    ),
    "year": _of_date("year", "A date's year.", _calendar("Y", lambda years: years + 1970)),
    "month": _of_date("month", "A date's month, 1 to 12.", _calendar("M", lambda n: n % 12 + 1)),
    "weekday": _of_date("weekday", "A date's day, as a category: Monday to Sunday.", _weekday),
    "row": Function(
        "row()",
        "The row's number as loaded, which is how messages and tables name it.",
        "filter row() != 3",
        arguments=(0, 0),
    ),
    "mean": _statistic("mean", "The mean", np.mean),
    "median": _statistic("median", "The median", np.median),
    "sd": _statistic("sd", "The standard deviation", _sd),
    "min": _statistic("min", "The smallest number or date", np.min, learns_dates=True),
    "max": _statistic("max", "The largest number or date", np.max, learns_dates=True),
    "sum": _statistic("sum", "The total", np.sum),
    "var": _statistic("var", "The variance", lambda x: _sd(x) ** 2),
    "quantile": _statistic(
        "quantile",
        "R's quantile, the value with a share p below it,",
        _quantile,
        usage="quantile(x, p)",
        example="filter bill < quantile(bill, 0.9)",
        arguments=(2, 2),
    ),
    "cor": _statistic(
        "cor",
        "Pearson's correlation",
        _correlation,
        usage="cor(x, y)",
        example="summarize cor(tip, bill) by meal",
        arguments=(2, 2),
    ),
    "count": Function(
        "count()",
        "The number of rows. `sum(x > 0)` counts those that meet a condition.",
        "summarize count() by meal",
        _constant,
        arguments=(0, 0),
        reads_rows=False,
    ),
    "normal": _random(
        "normal(mean, sd)",
        "A draw from a normal distribution.",
        "let noisy = tip + normal(0, 2)",
        draws.normal,
        "A standard deviation is 0 or more.",
    ),
    "uniform": _random(
        "uniform(a, b)",
        "A draw from between a and b.",
        "let luck = uniform(0, 1)",
        draws.uniform,
        "Give the lower end first.",
    ),
    "bernoulli": _random(
        "bernoulli(p)",
        "A draw of 1 with chance p, and otherwise 0.",
        "let heads = bernoulli(0.5)",
        draws.bernoulli,
        "A chance is from 0 to 1. `1 / (1 + exp(-x))` makes one from log odds.",
    ),
    "poisson": _random(
        "poisson(mean)",
        "A draw of a count.",
        "let visits = poisson(party)",
        draws.poisson,
        "The mean of a count is from 0 to 1e15. `exp(x)` is never negative.",
    ),
    "choice": Function(
        "choice(a, b, ...)",
        "A draw of one of these values, each as likely as the next.",
        'let arm = choice("control", "treated")',
        draws.choice,
        "any",
        (1, math.inf),
        is_random=True,
    ),
    "center": Function(
        "center(x)",
        "x less its mean in the training rows.",
        "fit tip ~ center(bill)",
        lambda mean, x: x - mean,
        learn=np.mean,
    ),
    "scale": Function(
        "scale(x)",
        "x in standard deviations from its mean in the training rows.",
        "fit tip ~ scale(bill)",
        lambda learnt, x: (x - learnt[0]) / learnt[1],
        learn=lambda x: (np.mean(x), _sd(x)),
        domain="A column that never varies cannot be scaled: leave it out.",
    ),
    "I": Function(
        "I(expression)",
        "Plain arithmetic inside a formula, where + - * ^ otherwise combine terms.",
        "fit tip ~ I(bill / party)",
        lambda x: x,
        "any",
    ),
}

# These make a term of a formula, and have no value of their own.
TERM_FUNCTIONS = {
    "poly": Function(
        "poly(x, degree)",
        "An orthogonal polynomial, as R's. It enters and leaves a model whole.",
        "fit tip ~ poly(bill, 2)",
        arguments=(2, 2),
    ),
    "spline": Function(
        "spline(x, df)",
        "A natural cubic spline with knots at quantiles, as R's ns(x, df).",
        "fit tip ~ spline(bill, 3)",
        arguments=(2, 2),
    ),
    "bspline": Function(
        "bspline(x, knot, ...)",
        "A cubic spline with the given knots, as R's bs(x, knots = c(...)).",
        "fit tip ~ bspline(bill, 20, 40)",
        arguments=(2, math.inf),
    ),
    "offset": Function(
        "offset(expression)",
        "A term whose coefficient is fixed at 1, such as the log of exposure in a Poisson model.",
        "fit party ~ meal + offset(log(bill)) family poisson",
    ),
}
