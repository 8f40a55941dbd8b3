"""Expands a written formula into terms, by R's algebra.

While it expands, a term is the set of its factors' numbers. Crossing two terms is then `|`, and
a term's factors come out in the order in which they were first written, as in R.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset
from modeldsl.expressions.functions import TERM_FUNCTIONS
from modeldsl.formula.terms import Factor, Formula, Term
from modeldsl.formula.validation import MAX_DEGREE, MAX_SHRUNK_TERMS, MAX_TERMS, TERM_OPERATORS
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.printing import written, written_name

Numbers = frozenset[int]
Terms = dict[Numbers, None]  # an ordered set


def expand(
    response: ex.Node,
    right: ex.Node,
    data: Dataset,
    models: Mapping[str, Formula],
    reserved: Mapping[str, str],
    notes: Notes,
    most_terms: int = MAX_TERMS,
) -> Formula:
    """`reserved` gives the columns that have another job, such as the weights, and that job."""
    response = data.resolved(response)
    if not ex.names_in(response):
        raise ScriptError(
            f"The response `{written(response)}` uses no column.",
            f"Quotes make text. A column's name goes in backticks: `{response.value}`."
            if isinstance(response, ex.Text)
            else "Put a column before the `~`. A name that reads as a number needs backticks.",
            response.span,
        )
    offsets = [
        data.resolved(node) for node in ex.walk(right) if getattr(node, "function", "") == "offset"
    ]
    reserved = {**dict.fromkeys(ex.names_in(*offsets), "in the offset"), **reserved}
    left_out: dict[str, str] = {}

    def everything_else() -> list[str]:
        leaks = data.relatives(ex.names_in(response))
        for name in data.columns:
            reason = "tied to the response" if name in leaks else reserved.get(name)
            if reason := reason or _unusable(data, name):
                left_out[name] = reason
        return [name for name in data.columns if name not in left_out]

    algebra = Algebra(data, models, everything_else, notes, most_terms)
    terms = algebra.terms(right)
    unmentioned = set(left_out) - {*ex.names_in(response), *algebra.mentioned}
    if listed := [f"{written_name(n)} ({why})" for n, why in left_out.items() if n in unmentioned]:
        notes.say(f"`.` leaves out {phrasing.listing(listed, 20)}.")
    formula = Formula(response, tuple(terms), algebra.intercept, tuple(algebra.offsets))
    if (own := written(response)) in formula.term_names:
        notes.warn(f"The response `{own}` cannot predict itself, so that term was left out.")
        return formula.with_terms(name != own for name in formula.term_names)
    return formula


def _unusable(data: Dataset, name: str) -> str | None:
    column = data.columns[name]
    kind, about = column.kind, column.doubt and column.doubt.about
    if kind == "date" or about == "date":
        return "a date"
    if column.is_constant:
        return "constant"
    if _is_identifier(name, column):
        return "an identifier"
    # Numbers that were held back as text stay in, to be refused with the way to settle them.
    is_text = kind == "category" and about not in ("words", "comma", "percent")
    if is_text and 2 * len(column.used_levels()) > len(data):
        return "text that mostly differs from row to row"
    return None


def _is_identifier(name: str, column: Column) -> bool:
    if not (name == "id" or name.endswith(("_id", "Id", "ID"))) or column.kind != "number":
        return False
    values = column.values[~column.missing]
    return not (values % 1).any() and len(np.unique(values)) == len(values)


class Algebra:
    def __init__(
        self,
        data: Dataset,
        models: Mapping[str, Formula],
        everything_else: Callable[[], list[str]],
        notes: Notes,
        most_terms: int = MAX_TERMS,
    ) -> None:
        self._most_terms = most_terms
        self._data, self._models, self._notes = data, models, notes
        self._everything_else = everything_else
        self._numbers: dict[Factor, Numbers] = {}
        self._has_dot = False
        self.intercept = True
        self.offsets: list[ex.Node] = []
        self.mentioned: set[str] = set()

    def terms(self, node: ex.Node) -> list[Term]:
        found = sorted(self._expand(node, True), key=len)
        factors = list(self._numbers)
        return [Term(tuple(map(factors.__getitem__, sorted(numbers)))) for numbers in found]

    def _expand(self, node: ex.Node, adding: bool) -> Terms:
        match node:
            case ex.Number(value):
                self.intercept = (value == 1) == adding
                return {}
            case ex.Dot():
                self._has_dot = True
                return self._limited(
                    (self._alone(ex.Name(n)) for n in self._everything_else()), node
                )
            case ex.Name(name) if name in self._models:
                return self._of_model(self._models[name], adding)
            case ex.Call((inner,), "offset"):
                self._offset(self._data.resolved(inner), adding)
                return {}
            case ex.Prefix((inner,), "+" | "-" as sign):
                return self._sum([(sign, inner)], node, adding)
            case ex.Parenthesized((inner,)) if _is_algebra(inner):
                return self._expand(inner, adding)
            case ex.Operation((base, exponent), ("^",)):
                return self._power(base, int(ex.unwrapped(exponent).value), node, adding)  # type: ignore[attr-defined]
            case ex.Operation(operands, ("+" | "-", *_) as signs):
                return self._sum(zip(("+", *signs), operands), node, adding)
            case ex.Operation((first, *rest), ("*" | ":" as operator, *_)):
                self._refuse_square(node)
                total = self._expand(first, adding)
                for part in (self._expand(operand, adding) for operand in rest):
                    margins = [*total, *part] if operator == "*" else []
                    total = self._limited([*margins, *self._crossed(total, part, node)], node)
                return total
        expression = self._data.resolved(node)
        self.mentioned.add(getattr(expression, "text", ""))
        return {self._alone(expression): None}

    def _sum(self, parts: Iterable[tuple[str, ex.Node]], node: ex.Node, adding: bool) -> Terms:
        total: Terms = {}
        for sign, operand in parts:
            part = self._expand(operand, adding == (sign == "+"))
            if sign == "+":
                total |= part
                self._check_size(total, node)
                continue
            if part and not self._has_dot and not part.keys() & total.keys():
                self._notes.warn(f"`- {written(operand)}` removes nothing: it is not a term here.")
            for numbers in part:
                total.pop(numbers, None)
        return total

    def _power(self, base: ex.Node, power: int, node: ex.Node, adding: bool) -> Terms:
        inner = ex.unwrapped(base)
        is_model = isinstance(inner, ex.Name) and inner.text in self._models
        if isinstance(inner, ex.Name | ex.Call) and not is_model:
            factor = Factor.of(self._data.resolved(inner), power)
            if not factor.basis and self._is_number(factor.expression):
                if power > MAX_DEGREE:
                    message = f"A power of {power:,} is past the limit of {MAX_DEGREE}."
                    raise ScriptError(message, "Powers above 3 or 4 rarely help.", node.span)
                return {self._alone(factor.expression, power): None}
        terms = total = self._expand(base, adding)
        for _ in range(min(power, len(terms)) - 1):
            total = self._crossed(terms, total, node)
        return total

    def _refuse_square(self, node: ex.Operation) -> None:
        """By R's algebra `x * x` is `x`, which no one who writes it means."""
        parts = map(ex.unwrapped, node.operands)
        single = [
            self._data.resolved(part)
            for part in parts
            if (isinstance(part, ex.Name) and part.text not in self._models)
            or (isinstance(part, ex.Call) and part.function not in TERM_FUNCTIONS)
        ]
        for part, times in Counter(single).items():
            if times > 1 and self._is_number(part):
                raise ScriptError(
                    f"`{written(node)}` crosses `{written(part)}` with itself, which is no power.",
                    f"For the power, write `{written(part)}^{times}`. Otherwise name it once.",
                    node.span,
                )

    def _is_number(self, expression: ex.Node) -> bool:
        evaluator = self._data.evaluator(Notes())
        return evaluator.evaluate(expression, self._data.rows < 0).kind != "category"

    def _of_model(self, formula: Formula, adding: bool) -> Terms:
        if adding:
            self.intercept &= formula.intercept
        for offset in formula.offsets:
            self._offset(self._data.resolved(offset), adding)
        numbers = {
            f: self._alone(self._data.resolved(f.expression), f.power) for f in formula.factors
        }
        return dict.fromkeys(
            frozenset().union(*(numbers[f] for f in term.factors)) for term in formula.terms
        )

    def _offset(self, expression: ex.Node, adding: bool) -> None:
        self.offsets = [other for other in self.offsets if other != expression]
        if adding:
            self.offsets.append(expression)

    def _alone(self, expression: ex.Node, power: int = 1) -> Numbers:
        return self._numbers.setdefault(
            Factor.of(expression, power), frozenset([len(self._numbers)])
        )

    def _crossed(self, left: Terms, right: Terms, node: ex.Node) -> Terms:
        total: Terms = {}
        for one in left:
            total.update({one | other: None for other in right})
            self._check_size(total, node)
        return total

    def _limited(self, terms: Iterable[Numbers], node: ex.Node) -> Terms:
        total = dict.fromkeys(terms)
        self._check_size(total, node)
        return total

    def _check_size(self, terms: Terms, node: ex.Node) -> None:
        if len(terms) > self._most_terms:
            raise ScriptError(
                f"This makes more than {self._most_terms:,} terms, which is the limit.",
                f"Cross fewer columns, or use a lower power. `lasso` takes {MAX_SHRUNK_TERMS:,}.",
                node.span,
            )


def _is_algebra(node: ex.Node) -> bool:
    """False for a condition such as `(x > 3)`, which is a variable in its own right."""
    if isinstance(node, ex.Operation):
        return node.operators[0] in TERM_OPERATORS
    return not isinstance(node, ex.Member | ex.IsMissing) and getattr(node, "operator", "") != "not"
