"""Spells out in arithmetic the functions that some database lacks, or has in another sense."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from modeldsl.export.scorers.curves import polynomial
from modeldsl.export.scorers.expressions import LARGEST_EXPONENT
from modeldsl.export.scorers.program import Expr, Program, all_of, among, call, cases, outside
from modeldsl.export.scorers.values import SECONDS_A_DAY

_UNDERFLOW = -600  # PostgreSQL stops at a product that is too small to hold
_TINY = 1e-5  # below this, three terms of a series keep more digits than 1 + x does
_DAYS_BEFORE_1970 = 719_468  # since 1 March of the year 0
_MIDNIGHT = "0000-00-00 00:00:00"
# Where each part of such a date starts, and its length.
DATE_FIELDS = {
    "year": "1, 4",
    "month": "6, 2",
    "day": "9, 2",
    "hour": "12, 2",
    "minute": "15, 2",
    "second": "18, 2",
}
_TAIL_DEGREE, _TAIL_SCALE = 18, 4.0  # give the normal tail to about 13 digits


def with_plain_functions(program: Program) -> Program:
    plain = replace(program, assignments=[], versions=program.versions.copy())

    def spelt(node: Expr) -> Expr:
        node = replace(node, operands=tuple(map(spelt, node.operands)))
        if node.operator == "read_date":
            return _read_date(plain, call("read_text", detail=node.detail))
        if node.operator in _FUNCTIONS:
            return _FUNCTIONS[node.operator](plain, plain.shared(node.operands[0]))
        return node

    for each in program.needed_for(program.outputs.values()):
        value = spelt(each.value)
        plain.assignments.append(replace(each, value=value))
    return plain


def _floor(x: Expr) -> Expr:
    return call("floor", x)


def _exp(program: Program, x: Expr) -> Expr:
    # The operand may have been named outside the condition that guarded it.
    return cases((x < _UNDERFLOW, 0), (x < LARGEST_EXPONENT, call("exp", x)))


def _expm1(program: Program, x: Expr) -> Expr:
    series = polynomial(x, [0, 1, 1 / 2, 1 / 6])
    return cases((call("abs", x) < _TINY, series), otherwise=_exp(program, x) - 1)


def _log1p(program: Program, x: Expr) -> Expr:
    series = polynomial(x, [0, 1, -1 / 2, 1 / 3])
    return cases((call("abs", x) < _TINY, series), otherwise=call("log", 1 + x))


def _round(program: Program, x: Expr) -> Expr:
    """A half goes to the even side."""
    fraction, even = x - _floor(x), 2 * _floor(x / 2 + 0.5)
    rounded = cases((fraction < 0.5, _floor(x)), (fraction > 0.5, _floor(x) + 1), otherwise=even)
    return program.let("rounded", rounded, "to the nearest, or else the even, whole number")


def _label(program: Program, x: Expr) -> Expr:
    is_whole = all_of([call("==", x, _floor(x)), call("abs", x) < 1e15])
    return cases((is_whole, call("text", call("whole", x))), otherwise=call("text", x))


def _parse(program: Program, text: Expr) -> Expr:
    """SQLite casts any text to some number, and the others stop at a word."""
    unsigned = cases((call("like", text, "-%"), call("rest", text)), otherwise=text)
    unsigned, marks = program.let("unsigned", unsigned), ("", ".")
    is_plain = all_of([among(call("without_digits", unsigned), marks), outside(unsigned, marks)])
    return cases((is_plain, call("double", text)))


@cache
def _tail_coefficients() -> list[float]:
    """The normal tail past z is exp(-z²/2) / (z + 4) times a smooth curve in (z - 4) / (z + 4)."""
    from scipy.special import erfcx

    def curve(u: Any) -> Any:
        z = _TAIL_SCALE * (1 + u) / (1 - u)
        return erfcx(z / math.sqrt(2)) / 2 * (z + _TAIL_SCALE)

    series = np.polynomial.chebyshev.chebinterpolate(curve, _TAIL_DEGREE)
    return np.polynomial.chebyshev.cheb2poly(series).tolist()


def _normal_cdf(program: Program, x: Expr) -> Expr:
    z = program.let("z", call("abs", x))
    u = program.let("u", (z - _TAIL_SCALE) / (z + _TAIL_SCALE))
    curve = polynomial(u, _tail_coefficients()) / (z + _TAIL_SCALE)
    tail = program.let("tail", curve * _exp(program, -z * z / 2), "the normal curve's area past z")
    return cases((x < 0, tail), otherwise=1 - tail)


# Dates count their years from March, so that a leap day comes last.


def _days_before(year: Expr) -> Expr:
    return 365 * year + _floor(year / 4) - _floor(year / 100) + _floor(year / 400)


def _days_in(months: Expr) -> Expr:
    return _floor((153 * months + 2) / 5)


def _read_date(program: Program, cell: Expr) -> Expr:
    """Every database writes a date as text in the same way, and no function reads them in all."""
    text = program.let("date", call("trim", cell))
    is_iso = call("like", text, "____-__-__%")
    text = program.let("date", cases((is_iso, call("padded", text, _MIDNIGHT))))
    year, month, day, hour, minute, second = (
        program.let(name, call(f"{name}_digits", text)) for name in DATE_FIELDS
    )
    year = program.let("year", cases((month < 3, year - 1), otherwise=year), "counted from March")
    months = cases(
        (all_of([month >= 1, month < 3]), month + 9), (all_of([month >= 3, month <= 12]), month - 3)
    )
    months = program.let("months", months)
    day_of_year, length = _days_in(months) + day, _days_before(year + 1) - _days_before(year)
    is_real = all_of([day >= 1, day_of_year <= _days_in(months + 1), day_of_year <= length])
    days = cases((is_real, _days_before(year) + day_of_year - (_DAYS_BEFORE_1970 + 1)))
    days = program.let("days", days, "since 1970")
    return days * SECONDS_A_DAY + hour * 3600 + minute * 60 + second


def _from_march(program: Program, seconds: Expr) -> tuple[Expr, Expr]:
    """The year that began last March, and the whole months since."""
    days = program.let("days", _floor(seconds / SECONDS_A_DAY) + _DAYS_BEFORE_1970)
    guess = program.let("year", _floor((days + 1.5) / 365.2425), "or one too many")
    year = program.let("year", cases((_days_before(guess) > days, guess - 1), otherwise=guess))
    return year, program.let("months", _floor((5 * (days - _days_before(year)) + 2) / 153))


def _year(program: Program, seconds: Expr) -> Expr:
    year, months = _from_march(program, seconds)
    return cases((months >= 10, year + 1), otherwise=year)


def _month(program: Program, seconds: Expr) -> Expr:
    months = _from_march(program, seconds)[1]
    return cases((months >= 10, months - 9), otherwise=months + 3)


_FUNCTIONS: dict[str, Callable[[Program, Expr], Expr]] = {
    "exp": _exp,
    "expm1": _expm1,
    "log1p": _log1p,
    "log2": lambda program, x: call("log", x) / math.log(2),
    "round": _round,
    "label": _label,
    "parse": _parse,
    "normal_cdf": _normal_cdf,
    "year": _year,
    "month": _month,
}
