"""A model's terms, linear predictors and predictions, in a scorer's language."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Floats
from modeldsl.estimators.averaged import AveragedEstimates
from modeldsl.estimators.fit import Estimates
from modeldsl.export.scorers.columns import Columns
from modeldsl.export.scorers.curves import curve_columns
from modeldsl.export.scorers.expressions import LARGEST_EXPONENT, Translator
from modeldsl.export.scorers.program import (
    Expr,
    Operand,
    Program,
    all_of,
    call,
    cases,
    expr,
    lookup,
)
from modeldsl.export.scorers.values import NotExportable, Value
from modeldsl.families.links import IDENTITY
from modeldsl.formula.coding import CategoryCoding, Coding, CurveCoding
from modeldsl.formula.rows import required_columns
from modeldsl.formula.terms import Factor, Term
from modeldsl.models.predictor import Predictor
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.printing import written

MAX_AVERAGED = 250  # models whose means are each written out
# A term whose mean part is this many times the predictor is written about its mean, as the
# intercept would otherwise cancel its digits away.
_FAR_FROM_ZERO = 1e4
_CERTAIN = 600  # a predictor past this gives a chance of 0 or 1, and soon overflows


def _exp(x: Expr) -> Expr:
    return cases((x < LARGEST_EXPONENT, call("exp", x)))


def _logistic(x: Expr) -> Expr:
    return cases((x < -_CERTAIN, 0), otherwise=1 / (1 + call("exp", -x)))


def _gumbel(x: Expr) -> Expr:
    return cases((x > _CERTAIN, 1), otherwise=-call("expm1", -call("exp", x)))


_INVERSE_LINKS: dict[str, Callable[[Expr], Expr]] = {
    "identity": lambda eta: eta,
    "log": _exp,
    "inverse": lambda eta: 1 / cases((call("!=", eta, 0), eta)),
    "logit": _logistic,
    "probit": lambda eta: call("normal_cdf", eta),
    "cloglog": _gumbel,
}
_INVERSE_TRANSFORMS: dict[str, Callable[[Expr], Expr]] = {
    "log": _exp,
    "log2": lambda z: call("power", 2, z),
    "log10": lambda z: call("power", 10, z),
    "log1p": lambda z: cases((z < LARGEST_EXPONENT, call("expm1", z))),
    "sqrt": lambda z: cases((z < 0, 0), otherwise=z * z),
}


class Equations:
    def __init__(self, model: Predictor, program: Program, columns: Columns) -> None:
        self.model, self.program, self.columns = model, program, columns
        self.translator = Translator(program, columns, model.design.constants)
        self.conditions: list[Expr] = []  # for a prediction, besides every term's having a value
        self.is_first = True  # the first predictor leaves the gaps for all, so others can be brief
        self.values = {f: self._value(f.values, str(f)) for f in model.formula.factors}
        self.offsets = [
            (self._value(node, "offset").as_number(), f"offset({written(node)})")
            for node in model.formula.offsets
        ]
        self.numbers = {
            factor: self._numbers(coding, self.values[factor])
            for factor, coding in model.design.codings.items()
            if not isinstance(coding, CategoryCoding)
        }

    def outputs(self) -> dict[str, Expr]:
        """The columns that `predict` gives."""
        let, response, means = (
            self.program.let,
            self.model.response,
            self._averaged_means(),
        )
        if len(means) > 1:
            levels = self.model.family.levels
            likeliest = let("prediction", _at_largest(means, levels), "the likeliest level")
            return {"prediction": likeliest} | {f"p[{lv}]": p for lv, p in zip(levels, means)}
        outputs = {"prediction": means[0]}
        if response.call:
            original = _INVERSE_TRANSFORMS[response.call.function](means[0])
            outputs["original"] = let("original", original, f"median {response.original_name}")
        return outputs

    def _value(self, node: ex.Node, name: str) -> Value:
        value = self.translator.value(node)
        if value.hides_faults:
            self.conditions += [call("==", fault, 0) for fault in value.faults]
        if any(map(_may_skip_a_gap, ex.walk(node))):
            names = required_columns([node])
            self.conditions += [call("present", self.columns(name).held) for name in names]
        held = self.program.shared(value.held, name, written(node))
        return Value(held, value.kind, value.held_as, value.levels)

    def _numbers(self, coding: Coding, value: Value) -> list[Expr]:
        x = self.program.shared(value.as_number(), "days", f"{coding.factor}, in days since 1970")
        if isinstance(coding, CurveCoding):
            return curve_columns(coding.curve, x, coding.names(False), self.program)
        return [x]

    # ---- Linear predictors ----

    def _predictor(self, estimates: Estimates, equation: int, comment: str) -> Expr:
        design, shift = self.model.design, estimates.shift[:-1]
        slopes = estimates.by_column(estimates.parameters)[:, equation]
        intercept = float(estimates.shift[-1] + slopes[: design.formula.intercept].sum())
        size = max(abs(intercept), math.sqrt(np.fmin(estimates.dispersion, 1)))
        parts: list[tuple[Expr, str]] = []
        for term, block, codings in zip(design.formula.terms, design.blocks, design.parts):
            own, centres = slopes[block], shift[block]
            if design.categories(term) or np.abs(own * centres).sum() < _FAR_FROM_ZERO * size:
                intercept, centres = intercept - float(own @ centres), np.zeros(len(own))
            if self.is_first or own.any():
                parts += self._term(term, codings, own, centres)
        eta = self.program.total([(expr(intercept), "intercept"), *parts, *self.offsets])
        eta = self.program.let("eta", eta, comment)
        is_first, self.is_first = self.is_first, False
        if not (is_first and self.conditions):
            return eta
        comment = "none for a row with a value that a step or term cannot take"
        return self.program.let("eta", cases((all_of(self.conditions), eta)), comment)

    def _term(
        self, term: Term, codings: list[tuple[Coding, bool]], slopes: Floats, centres: Floats
    ) -> Iterator[tuple[Expr, str]]:
        """For each product of its numbers, that product times a slope, which levels may choose."""
        slopes = slopes.reshape([len(c.names(full)) for c, full in codings], order="F")
        axes = []
        for axis, (coding, full) in enumerate(codings):
            if isinstance(coding, CategoryCoding):
                by_level = np.tensordot(_contrasts(coding, full), slopes, (1, axis))
                slopes = np.moveaxis(by_level, 0, axis)
                axes.append(axis)
        slopes = np.moveaxis(slopes, axes, range(len(axes)))  # (levels..., columns...)
        numeric: list[Factor] = [c.factor for c, _ in codings if c.factor in self.numbers]
        shape = slopes.shape[len(axes) :]
        for place in np.ndindex(shape):
            product = [self.numbers[factor][k] for factor, k in zip(numeric, place)]
            if axes:
                slope = self._by_levels(term, slopes[(..., *place)])
            else:
                slope = expr(float(slopes[place]))
                if centre := float(centres.reshape(shape, order="F")[place]):
                    product = [functools.reduce(operator.mul, product) - centre]
            yield functools.reduce(operator.mul, product, slope), str(term)

    def _by_levels(self, term: Term, slopes: Floats) -> Expr:
        """A gap for a level, or a combination, that training never had."""
        categories = self.model.design.categories(term)
        values = [self.values[coding.factor] for coding in categories]
        table = {}
        for cell in zip(*np.unravel_index(self.model.seen_cells[term], slopes.shape)):
            keys = (v.key(c.levels[k]) for v, c, k in zip(values, categories, cell))
            table[tuple(keys)] = float(slopes[cell])
        return lookup([value.held for value in values], table)

    # ---- Means ----

    def _averaged_means(self) -> list[Expr]:
        """With the identity link, averaging the coefficients averages the means."""
        estimates = self.model.estimates
        if not isinstance(estimates, AveragedEstimates) or estimates.family.link is IDENTITY:
            return self._means(estimates)
        if len(estimates.weights) > MAX_AVERAGED:
            raise NotExportable(
                f"An average of {phrasing.count(len(estimates.weights), 'model')}",
                f"with the {estimates.family.link.name} link the limit is {MAX_AVERAGED}",
                "Average fewer, with `delta`.",
            )
        members = [[w * mean for mean in self._means(each)] for w, each in estimates.members()]
        return [
            self.program.let(
                "average",
                self.program.total([(part, f"model {k}") for k, part in enumerate(parts, 1)]),
                "each model's prediction, times its weight",
            )
            for parts in zip(*members)
        ]

    def _means(self, estimates: Estimates) -> list[Expr]:
        """One mean, or each level's chance."""
        family, let = estimates.family, self.program.let
        if family.equation_names:
            return self._chances_against_baseline(estimates)
        if (inverse := _INVERSE_LINKS.get(family.link.name)) is None:
            raise NotExportable(f"The {family.link.name} link", "a scorer has no such function")
        eta = self._predictor(estimates, 0, "the linear predictor")
        if not family.thresholds:
            return [self.program.shared(inverse(eta), "mean", self.model.response.predicted)]
        below = [
            let("up_to", inverse(let("threshold", float(cut) - eta)), f"chance of {level} or lower")
            for cut, level in zip([0, *estimates.ancillary], family.levels)
        ]
        chances = [below[0], *(b - a for a, b in itertools.pairwise(below)), 1 - below[-1]]
        return [let("p", p, f"chance of {level}") for p, level in zip(chances, family.levels)]

    def _chances_against_baseline(self, estimates: Estimates) -> list[Expr]:
        let, (baseline, *others) = self.program.let, estimates.family.levels
        etas = [expr(0)] + [
            self._predictor(estimates, place, f"log odds of {level} against {baseline}")
            for place, level in enumerate(others)
        ]
        largest = let("largest", _at_largest(etas, etas), "taken off, so that nothing overflows")
        odds = [let("odds", call("exp", eta - largest)) for eta in etas]
        total = let("total", functools.reduce(operator.add, odds))
        return [let("p", x / total, f"chance of {lv}") for x, lv in zip(odds, [baseline, *others])]


def _contrasts(coding: CategoryCoding, full: bool) -> Floats:
    """(levels, columns)."""
    each_level = Column(np.arange(len(coding.levels), dtype=np.int32), coding.levels)
    return coding.columns(each_level, full).astype(float)


def _at_largest(numbers: Sequence[Expr], results: Sequence[Operand]) -> Expr:
    """The result for the first of the largest numbers."""
    tests = [all_of(x >= y for y in numbers[at + 1 :]) for at, x in enumerate(numbers[:-1])]
    return cases(*zip([*tests, call("present", numbers[-1])], results))


def _may_skip_a_gap(node: ex.Node) -> bool:
    """As `x in (1, y)` does with a gap in y, and `x^y` with one in x where y is 0."""
    if isinstance(node, ex.Member):
        return bool(ex.names_in(*node.operands[1:]))
    if not isinstance(node, ex.Operation) or node.operators != ("^",):
        return False
    return not (isinstance(exponent := node.operands[1], ex.Number) and exponent.value)
