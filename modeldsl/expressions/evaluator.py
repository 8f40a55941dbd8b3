"""Evaluates an expression over whole columns.

A literal is a column of one row, which NumPy broadcasts. `active` marks the rows whose value
will be used, so `if(x > 0, log(x), 0)` is no error where x is 0.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Doubt, Floats, Mask, Positions
from modeldsl.core.errors import ScriptError, pointing_at
from modeldsl.core.results import Notes
from modeldsl.expressions import coercion
from modeldsl.expressions.functions import FUNCTIONS
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.printing import written

Constants = dict[ex.Node, Any]

_MOST_PAIRS = 500  # of levels that are compared for looking alike
_ARITHMETIC: dict[str, Callable[[Floats, Floats], Floats]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
}


class Undefined(ScriptError):
    """A figure of a whole column that these rows cannot give."""


def is_random(node: ex.Node) -> bool:
    calls = (FUNCTIONS.get(part.function) for part in ex.walk(node) if isinstance(part, ex.Call))
    return any(function and function.is_random for function in calls)


def inputs_of(node: ex.Node) -> list[str]:
    """The columns that new data must have: `mean(x)` needs none, as its value is kept."""
    if isinstance(node, ex.Name):
        return [node.text]
    function = FUNCTIONS.get(node.function) if isinstance(node, ex.Call) else None
    if not isinstance(node, ex.Compound) or (function and not function.reads_rows):
        return []
    return list(dict.fromkeys(name for part in node.operands for name in inputs_of(part)))


@dataclass
class Evaluator:
    columns: Mapping[str, Column]
    rows: Positions  # each row's number as loaded
    constants: Constants = field(default_factory=dict)  # filled when first needed, then reused
    notes: Notes = field(default_factory=Notes)
    lenient: bool = False  # a row with no finite value gets a gap, not an error
    random: np.random.Generator | None = None

    def evaluate(self, node: ex.Node, active: Mask | None = None) -> Column:
        if isinstance(node, ex.Name) and len(column := self.columns[node.text]) == len(self.rows):
            return column
        with np.errstate(all="ignore"):
            column = self._value(node, np.ones(1, bool) if active is None else active)
        return self._for_each_row(column)

    def _for_each_row(self, column: Column) -> Column:
        if len(column) == len(self.rows):
            return column
        return replace(column, values=np.repeat(column.values, len(self.rows)))

    def holds(self, node: ex.Node) -> tuple[Mask, Mask]:
        """Where a condition is true, and where gaps leave it unknown."""
        column = self.evaluate(node)
        if column.doubt:
            self.notes.warn(f"{column.doubt.message} {column.doubt.hint}")
        return self._truth(column, node), column.missing

    def _value(self, node: ex.Node, active: Mask) -> Column:
        with pointing_at(node.span):
            match node:
                case ex.Name(name):
                    return self.columns[name]
                case ex.Number(number):
                    return Column(np.array([number]))
                case ex.Text(text):
                    return Column(np.zeros(1, np.int32), (text,))
                case ex.Boolean(truth):
                    return Column.of_truth(np.array([truth]), np.zeros(1, bool))
                case ex.Parenthesized((inner,)):
                    return self._value(inner, active)
                case ex.Call():
                    return self._call(node, active)
                case ex.Operation(_, ("and" | "or", *_)):
                    return self._logic(node, active)
                case ex.Operation(_, (operator, *_)) if operator in _ARITHMETIC:
                    return self._arithmetic(node, active)
                case ex.Prefix((inner,), "-" | "+" as sign):
                    column = self._value(inner, active)
                    numbers = coercion.as_numbers(column, inner)
                    return Column(-numbers if sign == "-" else numbers, doubt=column.doubt)
            assert isinstance(node, ex.Compound)
            return self._test(node, [self._value(part, active) for part in node.operands])

    def _test(self, node: ex.Compound, parts: list[Column]) -> Column:
        first, missing = parts[0], parts[0].missing
        match node:
            case ex.IsMissing(_, negated):
                return Column.of_truth(missing != negated, np.zeros(1, bool))
            case ex.Member((subject, *options), negated):
                truth = np.zeros(1, bool)
                for option, value in zip(options, parts[1:]):
                    pair = (subject, option)
                    truth = truth | coercion.compare("==", first, value, pair, self.notes)
                truth = truth != negated
            case ex.Operation(operands, (operator,)):
                truth = coercion.compare(operator, first, parts[1], operands, self.notes)
                missing = missing | parts[1].missing
                if operator not in ("==", "!="):
                    missing = missing | first.out_of_order | parts[1].out_of_order
            case _:
                truth = ~self._truth(first, node.operands[0])
        doubt = None if _settles_doubt(node, first, truth) else _doubt_of(parts)
        return replace(Column.of_truth(truth, missing), doubt=doubt)

    def _logic(self, node: ex.Operation, active: Mask) -> Column:
        deciding = node.operators[0] == "or"  # the value that settles the matter
        decided = unknown = np.zeros(1, bool)
        parts = []
        for operand in node.operands:
            parts.append(part := self._value(operand, active & ~decided))
            decided = decided | ((self._truth(part, operand) == deciding) & ~part.missing)
            unknown = unknown | part.missing
        result = Column.of_truth(decided == deciding, unknown & ~decided)
        return replace(result, doubt=_doubt_of(parts))

    def _arithmetic(self, node: ex.Operation, active: Mask) -> Column:
        columns = [self._value(operand, active) for operand in node.operands]
        if node.operators == ("-",) and any(column.kind == "date" for column in columns):
            later, earlier = map(coercion.as_dates, columns, node.operands)
            return Column((later - earlier) / np.timedelta64(1, "D"))
        parts = list(map(coercion.as_numbers, columns, node.operands))
        total = parts[0]
        for operator, part in zip(node.operators, parts[1:]):
            total = _ARITHMETIC[operator](total, part)
        hint = "Use `filter` to leave such rows out, or `if(test, a, b)` to give them a value."
        total = self._finite(node, total, parts, active, hint)
        return Column(total, doubt=_doubt_of(columns))

    def _call(self, call: ex.Call, active: Mask) -> Column:
        if call.function == "row":
            return Column(self.rows.astype(float))
        if call.function == "if":
            return self._choose(call, active)
        function = FUNCTIONS[call.function]
        assert function.apply
        operands = call.operands if function.reads_rows else ()
        columns = [self._value(operand, active) for operand in operands]
        first = [self._learnt(call)] if function.learn or not function.reads_rows else []
        if function.is_random:
            first, columns = [self.random], list(map(self._for_each_row, columns))
        arguments = list(map(coercion.READERS[function.takes], columns, operands))
        result = function.apply(*first, *arguments)
        if not isinstance(result, Column):
            if function.takes == "number":
                hint = function.domain or "Use `filter` to leave such rows out."
                result = self._finite(call, result, arguments, active, hint)
            result = Column(result)
        if call.function == "number":
            self._note_words(call, columns[0], result, active)
        if call.function == "cut" and len(operands) == 2:
            self._note_one_band(call, result)
        doubt = _doubt_of(columns)
        return replace(result, doubt=None if doubt and doubt.about in function.settles else doubt)

    def _learnt(self, call: ex.Call) -> Any:
        if call not in self.constants:
            self.constants[call] = self._learn(call) if call.operands else float(len(self.rows))
        return self.constants[call]

    def _learn(self, call: ex.Call) -> Any:
        function, columns = FUNCTIONS[call.function], list(map(self.evaluate, call.operands))
        assert function.learn
        takes_dates = function.learns_dates and columns[0].kind == "date"
        read = coercion.READERS["date" if takes_dates else "number"]
        present = ~np.logical_or.reduce([column.missing for column in columns])
        values = [each[present] for each in map(read, columns, call.operands)]
        if not present.any():
            hint = "Every row is missing: `describe` shows the gaps."
            raise Undefined(f"`{written(call)}` has no values to work from.", hint)
        constant = function.learn(*values)
        if not function.reads_rows and not np.isfinite(constant):
            hint = "It needs finite values, and a spread needs two that differ. See `describe`."
            raise Undefined(f"`{written(call)}` has no finite value.", hint)
        return constant

    def _choose(self, call: ex.Call, active: Mask) -> Column:
        test = self._value(call.operands[0], active)
        truth, known = self._truth(test, call.operands[0]), ~test.missing
        yes = self._value(call.operands[1], active & known & truth)
        no = self._value(call.operands[2], active & known & ~truth)
        if yes.kind != no.kind:
            if doubt := _doubt_of([yes, no]):
                doubted = written(call.operands[1 if yes.doubt else 2])
                hint = f"For its numbers, write `number({doubted})` in the `if`."
                raise ScriptError(doubt.message, hint if doubt.about == "words" else doubt.hint)
            raise ScriptError(
                f"One result of `if` is a {yes.kind}, and the other a {no.kind}.",
                "Make both numbers, or both text.",
            )
        if yes.levels is None or no.levels is None:
            gap = np.array("NaT" if yes.kind == "date" else np.nan, yes.values.dtype)
            result = Column(np.where(known, np.where(truth, yes.values, no.values), gap))
        else:
            shifted = np.where(no.missing, -1, no.values + len(yes.levels))
            codes = np.where(known, np.where(truth, yes.values, shifted), -1)
            decimal = no.decimal if yes.decimal == "." else yes.decimal
            result = replace(Column.of_text(codes, yes.levels + no.levels), decimal=decimal)
        return replace(result, doubt=_doubt_of([test, yes, no]))

    def _truth(self, column: Column, node: ex.Node) -> Mask:
        if not column.is_truth:
            raise ScriptError(
                f"`{written(node)}` is a {column.kind}, not a condition.",
                f"For one of several values, write `x in (..., {written(node)})`."
                if isinstance(node, ex.Text | ex.Number)
                else f"Compare it with something, as in `{written(node)} == ...`.",
                node.span,
            )
        return column.as_ones() == 1

    def _finite(
        self, node: ex.Node, result: Floats, parts: Sequence[Floats], active: Mask, hint: str
    ) -> Floats:
        faults = active & ~np.isfinite(result)
        if not faults.any():
            return result
        if self.lenient:
            return np.where(np.isfinite(result), result, np.nan)
        for part in parts:
            faults = faults & ~np.isnan(part)
        where = np.flatnonzero(np.broadcast_to(faults, self.rows.shape))
        if len(where):
            names = inputs_of(node)
            values = [f"{name} is {self.columns[name].text_at(where[0])}" for name in names]
            others = (
                f" The same goes for {phrasing.rows(self.rows[where[1:]])}."
                if len(where) > 1
                else ""
            )
            raise ScriptError(
                f"`{written(node)}` has no finite value in row {self.rows[where[0]]}"
                + (f", where {phrasing.listing(values)}" if values else "")
                + f".{others}",
                hint,
            )
        return result

    def _note_words(self, call: ex.Call, before: Column, after: Column, active: Mask) -> None:
        before = self._for_each_row(before)
        lost = np.flatnonzero(after.missing & ~before.missing & active)
        if len(lost):
            self.notes.say(
                f"`{written(call)}` made {phrasing.count(len(lost), 'word')} missing, "
                f"such as {phrasing.quoted(before.text_at(lost[0]))} in row {self.rows[lost[0]]}."
            )

    def _note_one_band(self, call: ex.Call, bands: Column) -> None:
        if len(self.rows) > 1 and len(bands.used_levels()) == 1:
            self.notes.warn(
                f"`{written(call)}` puts every row in one band: its numbers are edges, not a count "
                f"of bands. Give values of `{written(call.operands[0])}` to cut at, such as "
                f"`median({written(call.operands[0])})`."
            )


def _settles_doubt(node: ex.Compound, column: Column, truth: Mask) -> bool:
    """Whether a test names the doubtful values, as `x in ("male", "Male")` does."""
    operators = getattr(node, "operators", ())
    is_equality = isinstance(node, ex.Member) or operators in (("==",), ("!=",))
    if not (column.doubt and is_equality and all(map(coercion.is_literal, node.operands[1:]))):
        return False
    if column.levels is None:
        return False
    is_named = truth != (operators == ("!=",) or getattr(node, "negated", False))
    named, others = (column.take(side).used_levels() for side in (is_named, ~is_named))
    if column.doubt.about != "case":
        return bool(named) and column.doubt.about == "words"
    from modeldsl.core.levels import first_lookalikes  # `--check` does without Arrow

    if len(named) < 2 or len(named) * len(others) > _MOST_PAIRS or not first_lookalikes(named):
        return False
    return not any(map(first_lookalikes, itertools.product(named, others)))


def _doubt_of(columns: Sequence[Column]) -> Doubt | None:
    """A doubt about an input is a doubt about whatever is made from it."""
    return next((column.doubt for column in columns if column.doubt), None)
