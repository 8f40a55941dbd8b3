"""A polynomial's or spline's columns, as plain arithmetic."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import singledispatch

import numpy as np

from modeldsl.export.scorers.program import Expr, Program, call, cases, expr
from modeldsl.export.scorers.values import NotExportable
from modeldsl.formula.bases import CubicSpline, NaturalSpline, OrthogonalPolynomial

_ROUNDING = 1e-15  # a polynomial's weight that is smaller is 0 in exact arithmetic


@singledispatch
def curve_columns(curve: object, x: Expr, names: Sequence[str], program: Program) -> list[Expr]:
    raise NotExportable(f"`{names[0]}`", "a scorer has no such curve")


@curve_columns.register
def _(curve: OrthogonalPolynomial, x: Expr, names: Sequence[str], program: Program) -> list[Expr]:
    scaled = program.let("scaled", (x - curve.centre) / curve.spread)
    columns = [expr(1 / curve.weights[0, 0])]
    for name, weights in zip(names, curve.weights.T[1:]):
        raised, length = scaled * columns[-1], float(weights[len(columns)])
        for weight, lower in zip(weights.tolist(), columns):
            raised = raised - weight * lower if abs(weight) > _ROUNDING else raised
        columns.append(program.let("poly", raised / length if length else 0 * scaled, name))
    return columns[1:]


@curve_columns.register
def _(curve: NaturalSpline, x: Expr, names: Sequence[str], program: Program) -> list[Expr]:
    return _pieces(curve, 1, x, names, program)


@curve_columns.register
def _(curve: CubicSpline, x: Expr, names: Sequence[str], program: Program) -> list[Expr]:
    return _pieces(curve, 3, x, names, program)


def _pieces(
    curve: NaturalSpline | CubicSpline,
    outer_degree: int,
    x: Expr,
    names: Sequence[str],
    program: Program,
) -> list[Expr]:
    """Each column is a cubic in the distance from the knot below, or from the nearer end."""
    from scipy.interpolate import BSpline

    knots, spline = np.unique(curve.knots).tolist(), BSpline(curve.knots, curve.weights, 3)
    starts, tests = [knots[0], *knots], [*(x < knot for knot in knots), x >= knots[-1]]
    distance = program.let("past_knot", x - cases(*zip(tests, starts)))
    # (pieces, columns, powers)
    taylor = np.stack([spline(starts, nu=k) / math.factorial(k) for k in range(4)], axis=-1)
    taylor[[0, -1], :, outer_degree + 1 :] = 0
    return [
        program.let("spline", cases(*zip(tests, (polynomial(distance, c) for c in pieces))), name)
        for name, pieces in zip(names, taylor.swapaxes(0, 1).tolist())
    ]


def polynomial(x: Expr, coefficients: Sequence[float]) -> Expr:
    """By Horner's rule. The coefficients start from the constant."""
    *lower, highest = np.trim_zeros(np.array(coefficients), "b").tolist() or [0.0]
    total = expr(highest)
    for coefficient in reversed(lower):
        total = call("*", total, x) + coefficient
    return total
