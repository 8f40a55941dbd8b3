"""Translates the language's expressions into a scorer's. It mirrors `expressions.evaluator`."""

from __future__ import annotations

import itertools
import operator
import re
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from modeldsl.core.columns import TRUTH_LEVELS, Column
from modeldsl.export.scorers.program import (
    ALWAYS,
    NEVER,
    Expr,
    Program,
    all_of,
    any_of,
    call,
    cases,
    expr,
    lookup,
    outside,
)
from modeldsl.export.scorers.values import SECONDS_A_DAY, NotExportable, Value, seconds
from modeldsl.expressions.coercion import as_dates, is_literal
from modeldsl.expressions.evaluator import Constants, Evaluator, inputs_of
from modeldsl.expressions.functions import FUNCTIONS
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.printing import written

LARGEST_EXPONENT = 709.78  # past this, e to its power is no float
_PLAIN_NUMBER = re.compile(r"-?([0-9]+[.]?[0-9]*|[.][0-9]+)")
_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
# The functions that each dialect has, and the numbers that they take.
_DOMAINS: dict[str, Callable[[Expr], Expr]] = {
    "log": lambda x: x > 0,
    "log2": lambda x: x > 0,
    "log10": lambda x: x > 0,
    "log1p": lambda x: x > -1,
    "sqrt": lambda x: x >= 0,
    "exp": lambda x: x < LARGEST_EXPONENT,
}


@dataclass
class Translator:
    program: Program
    column: Callable[[str], Value]
    constants: Constants

    def value(self, node: ex.Node) -> Value:
        node = ex.unwrapped(node)
        if isinstance(node, ex.Name):
            return self.column(node.text)
        if not inputs_of(node) and not _uses_row_number(node):
            return Value.constant(self._constant(node))
        assert isinstance(node, ex.Compound)
        value = self._compound(node, [self.value(part) for part in node.operands])
        return replace(value, held=self.program.shallow(value.held))

    def _constant(self, node: ex.Node) -> Column:
        return Evaluator({}, np.arange(1), self.constants, lenient=True).evaluate(node)

    def _shared(self, value: Value) -> Value:
        return replace(value, held=self.program.shared(value.held), test=None)

    def _compound(self, node: ex.Compound, parts: list[Value]) -> Value:
        match node:
            case ex.Call(_, "if"):
                return self._choice(*parts)
            case ex.Call():
                made = self._function(node, parts)
            case ex.Operation(_, ("and" | "or" as word, *_)):
                return self._logic(word, parts)
            case ex.Operation(operands, (symbol,)) if symbol in _OPPOSITES:
                made = Value.condition(*self._comparison(symbol, parts, operands))
            case ex.Operation():
                made = self._arithmetic(node, parts)
            case ex.Prefix(_, "not"):
                made = Value.condition(*parts[0].outcomes[::-1])
            case ex.Prefix(_, sign):
                made = Value.number(-parts[0].as_number() if sign == "-" else parts[0].as_number())
            case ex.IsMissing(_, negated):
                held = self._shared(parts[0]).held
                tests = call("missing", held), call("present", held)
                made = replace(Value.condition(*tests[:: -1 if negated else 1]), hides_faults=True)
            case ex.Member(operands, negated):
                made = Value.condition(*self._membership(parts, operands)[:: -1 if negated else 1])
            case _:
                raise NotExportable(f"`{written(node)}`", "a scorer has nothing like it")
        return made.made_from(*parts)

    # ---- Conditions ----

    def _comparison(
        self, symbol: str, parts: Sequence[Value], nodes: Sequence[ex.Node]
    ) -> tuple[Expr, Expr]:
        if is_literal(nodes[0]):
            mirrored = symbol.translate(str.maketrans("<>", "><"))
            symbol, parts, nodes = mirrored, parts[::-1], nodes[::-1]
        left, right = parts
        is_equality = symbol not in _ORDERINGS
        by_level = left.kind == "category" and not (left.is_truth and right.kind == "number")
        if "date" in (left.kind, right.kind):
            sides = list(map(self._date, parts, nodes))
        elif by_level and is_literal(nodes[1]) and (is_equality or left.ordered):
            return self._against_level(symbol, self._shared(left), self._constant(nodes[1]))
        elif by_level and right.kind == "category" and is_equality:
            sides = [p.held if left.held_as == right.held_as else p.as_text() for p in parts]
        else:
            sides = [part.as_number() for part in parts]
        sides = list(map(self.program.shared, sides))
        return call(symbol, *sides), call(_OPPOSITES[symbol], *sides)

    def _against_level(self, symbol: str, category: Value, word: Column) -> tuple[Expr, Expr]:
        level = category.spelling(word.text_at(0))
        if symbol not in _ORDERINGS:
            equal, unequal = category.is_one_of([level])
            return (equal, unequal) if symbol == "==" else (unequal, equal)
        includes_level = symbol in ("<=", ">")
        if level in category.levels:  # one that training never had is neither below nor above
            edge = category.levels.index(level) + includes_level
            below = category.is_one_of(category.levels[:edge])[0]
            above = category.is_one_of(category.levels[edge:])[0]
        else:  # numbers keep their own order, after any that were listed
            listed, others = category.is_one_of(category.levels)
            sides, lower = (category.held, category.key(level)), "<=" if includes_level else "<"
            below = any_of([listed, call(lower, *sides)])
            above = all_of([others, call(_OPPOSITES[lower], *sides)])
        return (below, above) if "<" in symbol else (above, below)

    def _membership(self, parts: Sequence[Value], nodes: Sequence[ex.Node]) -> tuple[Expr, Expr]:
        subject, options = self._shared(parts[0]), nodes[1:]
        if subject.kind == "category" and not subject.is_truth and all(map(is_literal, options)):
            words = (self._constant(option).text_at(0) for option in options)
            return subject.is_one_of(map(subject.spelling, words))
        matches, mismatches = [], [call("present", subject.held)]
        for part, node in zip(parts[1:], options):
            equal, unequal = self._comparison("==", (subject, part), (nodes[0], node))
            matches.append(equal)
            gap = [] if is_literal(node) else [call("missing", part.held)]
            mismatches.append(any_of([unequal, *gap]))
        return any_of(matches), all_of(mismatches)

    def _logic(self, word: str, parts: list[Value]) -> Value:
        parts = [self._shared(p) if p.held.depth > 3 else p for p in parts]
        holds, fails = zip(*(part.outcomes for part in parts))
        deciding = holds if word == "or" else fails
        made = (any_of(holds), all_of(fails)) if word == "or" else (all_of(holds), any_of(fails))
        reached = [self._used(part, ALWAYS, any_of(deciding[:at])) for at, part in enumerate(parts)]
        return replace(Value.condition(*made), hides_faults=True).made_from(*reached)

    def _choice(self, test: Value, yes: Value, no: Value) -> Value:
        (holds, fails), levels = test.outcomes, _in_order(yes.levels + no.levels)
        if yes.held_as == no.held_as:
            made = Value(cases((holds, yes.held), (fails, no.held)), yes.kind, yes.held_as)
        else:
            made = Value.text(cases((holds, yes.as_text()), (fails, no.as_text())), ())
            levels = tuple(level for level in levels if level not in TRUTH_LEVELS)  # no condition
        made = replace(made, levels=levels if made.held_as == "category" else ())
        return made.made_from(test, self._used(yes, holds), self._used(no, fails))

    def _used(self, value: Value, where: Expr, unless: Expr = NEVER) -> Value:
        """A value that is not used is no fault, as in `if(x > 0, log(x), 0)`."""
        if not value.faults:
            return value
        is_faulty = all_of([where, any_of(fault > 0 for fault in value.faults)])
        fault = self.program.let("fault", cases((unless, 0), (is_faulty, 1), otherwise=0))
        return replace(value, faults=(fault,))

    # ---- Numbers ----

    def _date(self, value: Value, node: ex.Node) -> Expr:
        if value.kind == "date":
            return value.held
        return expr(seconds(as_dates(self._constant(node), node)[0]))

    def _arithmetic(self, node: ex.Operation, parts: list[Value]) -> Value:
        if any(part.kind == "date" for part in parts):
            later, earlier = map(self._date, parts, node.operands)
            return Value.number((later - earlier) / SECONDS_A_DAY)
        total = Value.number(parts[0].as_number())
        for symbol, part in zip(node.operators, parts[1:]):
            left, right = self.program.shallow(total.held), part.as_number()
            if symbol == "^":
                made = self._power(node, left, right)
            elif symbol == "/" and not (right.operator == "constant" and right.detail):
                made = self._within(node, right, lambda x: call("!=", x, 0))
                made = replace(made, held=left / made.held)
            else:
                made = Value.number(call(symbol, left, right))
            total = made.made_from(total)
        return total

    def _within(self, node: ex.Node, x: Expr, domain: Callable[[Expr], Expr]) -> Value:
        """x, with a gap where the node has no value for it."""
        x = self.program.shared(x)
        fault = cases((any_of([domain(x), call("missing", x)]), 0), otherwise=1)
        fault = self.program.let("fault", fault, f"1 where {written(node)} has no value")
        return replace(Value.number(cases((domain(x), x))), faults=(fault,))

    def _power(self, node: ex.Node, base: Expr, exponent: Expr) -> Value:
        if exponent.operator == "constant" and (power := exponent.detail) is not None:
            if power >= 0 and power % 1 == 0:
                return Value.number(call("power", base, power) if power else expr(1))
            symbol = "!=" if power % 1 == 0 else ">=" if power > 0 else ">"
            allowed = self._within(node, base, lambda x: call(symbol, x, 0))
            return replace(allowed, held=call("power", allowed.held, power))
        base, exponent = self.program.shared(base), self.program.shared(exponent)
        is_one = any_of([call("==", base, 1), call("==", exponent, 0)])  # whatever the other is
        is_whole = call("==", exponent, call("floor", exponent))
        may_be = [all_of([base >= 0, exponent > 0]), all_of([base < 0, is_whole])]
        allowed = self._within(
            node, base, lambda x: any_of([x > 0, *may_be, is_one, call("missing", exponent)])
        )
        held = cases((is_one, 1), otherwise=call("power", allowed.held, exponent))
        return replace(allowed, held=held)

    # ---- Functions ----

    def _function(self, node: ex.Call, parts: list[Value]) -> Value:
        name = node.function
        if name == "row":
            why = "a table's rows have no order"
            raise NotExportable("`row()`", why, "Use a column that holds the number.")
        first, rest = parts[0], node.operands[1:]
        match name:
            case _ if name in _DOMAINS:
                allowed = self._within(node, first.as_number(), _DOMAINS[name])
                return replace(allowed, held=call(name, allowed.held))
            case "abs":
                return Value.number(call("abs", first.as_number()))
            case "round":
                return Value.number(_rounded(first.as_number(), *self._numbers(rest)))
            case "center":
                return Value.number(first.as_number() - float(self.constants[node]))
            case "scale":
                mean, sd = map(float, self.constants[node])
                return Value.number((first.as_number() - mean) / sd)
            case "cut":
                return self._bands(first, self._numbers(rest))
            case "year" | "month":
                return Value.number(call(name, first.held))
            case "weekday":
                return self._weekday(first.held)
            case "lower":
                return self._lowered(first)
            case "contains":
                return self._contains(first, self._constant(rest[0]).text_at(0))
            case "number" if first.held_as == "category" and not first.is_truth:
                return self._parsed(node, first)
            case "number":
                return Value.number(first.as_number())
            case "factor":
                return replace(first, kind="category")
            case "I":
                return first
        raise NotExportable(f"`{name}`", "a scorer has no such function")

    def _numbers(self, nodes: Sequence[ex.Node]) -> list[float]:
        return [float(self._constant(node).values[0]) for node in nodes]

    def _parsed(self, node: ex.Call, value: Value) -> Value:
        """Only plain digits are read. Other text with a digit may be a number, and is no gap."""
        levels = Column(np.arange(len(value.levels), dtype=np.int32), value.levels)
        numbers = FUNCTIONS["number"].apply(levels)  # type: ignore[misc]
        words = list(itertools.compress(value.levels, numbers.missing))
        numerals = itertools.compress(value.levels, ~numbers.missing)
        if not value.has_decimal_point or not all(map(_PLAIN_NUMBER.fullmatch, numerals)):
            why = "a scorer reads only numbers written as plainly as -1250.5"
            hint = "Name the words that mean a gap with `load ... missing`, and drop `number`."
            raise NotExportable(f"`{written(node)}`", why, hint)
        text = self.program.shared(value.held)
        number = self.program.let("number", call("parse", text))
        has_digit = any_of(call("!=", call("replace", text, d, ""), text) for d in string.digits)
        is_new = outside(text, [word for word in words if re.search("[0-9]", word)])
        fault = cases((all_of([call("missing", number), is_new, has_digit]), 1), otherwise=0)
        fault = self.program.let("fault", fault, "1 for text that may be a number in another form")
        return replace(Value.number(number), faults=(fault,))

    def _bands(self, value: Value, edges: list[float]) -> Value:
        x = self.program.shared(value.as_number())
        levels = _levels_made("cut", np.zeros(0), *np.array(edges)[:, None])
        tests = [*(x <= edge for edge in edges), x > edges[-1]]
        return Value.text(cases(*zip(tests, levels)), levels)

    def _weekday(self, date: Expr) -> Value:
        days = self.program.let("days", call("floor", date / SECONDS_A_DAY) + 3, "since a Monday")
        levels = _levels_made("weekday", np.zeros(0, "M8[s]"))
        day = days - 7 * call("floor", days / 7)
        return Value.text(lookup([day], {(float(k),): v for k, v in enumerate(levels)}), levels)

    def _lowered(self, value: Value) -> Value:
        """SQLite, and R in some locales, lower only A to Z, so other letters are spelt out."""
        text, seen = value.as_text(), "".join(value.levels)
        for letter in sorted(set(seen + seen.upper())):
            if not letter.isascii() and letter.lower() != letter:
                text = self.program.shallow(call("replace", text, letter, letter.lower()))
        text, levels = call("lower", text), _in_order([level.lower() for level in value.levels])
        # A capital sigma has two small forms, of which one ends a word.
        if final := {(level.replace("ς", "σ"),): level for level in levels if "ς" in level}:
            text = self.program.shared(text)
            text = call("coalesce", lookup([text], final), text)  # type: ignore[arg-type]
        return Value.text(text, levels)

    def _contains(self, value: Value, part: str) -> Value:
        text = self.program.shared(value.as_text())
        if not part:
            return Value.condition(call("present", text), NEVER)
        without = call("replace", text, part, "")
        return Value.condition(call("!=", without, text), call("==", without, text))


def _uses_row_number(node: ex.Node) -> bool:
    if not isinstance(node, ex.Compound):
        return False
    if isinstance(node, ex.Call) and not FUNCTIONS[node.function].reads_rows:
        return False
    return getattr(node, "function", "") == "row" or any(map(_uses_row_number, node.operands))


def _rounded(x: Expr, digits: float = 0) -> Expr:
    """In NumPy's steps, so that a half falls on the same side."""
    places = int(np.clip(digits, -300, 300))
    if places < 0:
        return call("round", x / 10.0**-places) * 10.0**-places
    return call("round", x * 10.0**places) / 10.0**places if places else call("round", x)


def _levels_made(function: str, *arguments: object) -> tuple[str, ...]:
    return FUNCTIONS[function].apply(*arguments).levels  # type: ignore[misc]


def _in_order(levels: Sequence[str]) -> tuple[str, ...]:
    return Column.of_text(np.zeros(0, np.int32), list(levels)).levels or ()
