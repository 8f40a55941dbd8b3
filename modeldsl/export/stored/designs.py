"""The part of a .model file that says how the model's columns become numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from modeldsl.export.stored.entries import Entry
from modeldsl.export.stored.expressions import (
    read_constants,
    read_expression,
    write_constants,
    write_expression,
)
from modeldsl.expressions.validation import check_expression
from modeldsl.formula.bases import CubicSpline, Curve, NaturalSpline, OrthogonalPolynomial
from modeldsl.formula.coding import MAX_LEVELS, CategoryCoding, Coding, CurveCoding
from modeldsl.formula.design import MAX_COLUMNS, Design
from modeldsl.formula.terms import Factor, Formula, Term, response_parts
from modeldsl.formula.validation import check_terms
from modeldsl.syntax import expression_nodes as ex


def write_design(design: Design) -> dict[str, Any]:
    formula = design.formula
    places = {factor: place for place, factor in enumerate(formula.factors)}
    return {
        "response": write_expression(formula.response),
        "intercept": formula.intercept,
        "factors": [_write_coding(design.codings[factor]) for factor in formula.factors],
        "terms": [
            {"factors": [places[factor] for factor in term.factors], "every_level": indicators}
            for term, indicators in zip(formula.terms, design.indicators)
        ],
        "offsets": list(map(write_expression, formula.offsets)),
        "constants": write_constants(design.constants),
    }


def read_design(entry: Entry) -> Design:
    codings = list(map(_read_coding, entry["factors"].each()))
    terms, indicators = [], []
    for term in entry["terms"].each():
        places = term["factors"].positions(len(codings))
        term["factors"].require(len(set(places)) == len(places) > 0, "some distinct factors")
        terms.append(Term(tuple(codings[place].factor for place in places)))
        indicators.append(tuple(term["every_level"].flags(len(places)).tolist()))
    offsets = tuple(map(read_expression, entry["offsets"].each()))
    response = read_expression(entry["response"], _check_response)
    formula = Formula(response, tuple(terms), entry["intercept"].flag(), offsets)
    by_factor = {coding.factor: coding for coding in codings}
    is_each_used = len(codings) == len(by_factor) == len(formula.factors)
    entry["factors"].require(is_each_used, "the factors of the terms, once each")
    parts = [*formula.outcomes, *offsets, *(factor.values for factor in formula.factors)]
    constants = read_constants(entry["constants"], parts)
    design = Design(formula, constants, by_factor, tuple(indicators))
    entry["terms"].require(design.width <= MAX_COLUMNS, f"of {MAX_COLUMNS:,} columns at most")
    return design


def _check_response(response: ex.Node) -> None:
    parts = response_parts(response)
    for part in parts if len(parts) == 2 else [response]:
        check_expression(part)


def _check_factor(node: ex.Node) -> None:
    (check_terms if Factor.of(node).basis else check_expression)(node)


def _write_coding(coding: Coding) -> dict[str, Any]:
    factor = {"value": write_expression(coding.factor.expression), "power": coding.factor.power}
    if isinstance(coding, CategoryCoding):
        return factor | {"levels": coding.levels, "ordered": coding.ordered}
    match coding.curve if isinstance(coding, CurveCoding) else None:
        case OrthogonalPolynomial(centre, spread, weights):
            return factor | {"centre": centre, "spread": spread, "weights": weights}
        case NaturalSpline(knots, weights):
            return factor | {"knots": knots, "weights": weights}
        case CubicSpline(knots):
            return factor | {"knots": knots}
    return factor


def _read_coding(entry: Entry) -> Coding:
    factor = Factor.of(read_expression(entry["value"], _check_factor), entry["power"].whole(1))
    if factor.basis:
        return CurveCoding(factor, factor.basis[1], _read_curve(entry, *factor.basis))
    if "levels" not in entry:
        return Coding(factor)
    levels = entry["levels"].levels(1)
    entry["levels"].require(len(levels) <= MAX_LEVELS, f"{MAX_LEVELS:,} levels at most")
    return CategoryCoding(factor, levels, entry["ordered"].flag())


def _read_curve(entry: Entry, function: str, size: int) -> Curve:
    if function == "poly":
        centre, spread = (entry[name].number(finite=True) for name in ("centre", "spread"))
        weights = entry["weights"].numbers(size + 1, size + 1, finite=True)
        return OrthogonalPolynomial(centre, spread, weights)
    knots = entry["knots"].numbers(size + 5 if function == "bspline" else None, finite=True)
    rises = len(knots) >= 8 and (np.diff(knots) >= 0).all() and knots[3] < knots[-4]
    entry["knots"].require(rises, "8 or more rising numbers")
    if function == "bspline":
        return CubicSpline(knots)
    return NaturalSpline(knots, entry["weights"].numbers(len(knots) - 4, size, finite=True))
