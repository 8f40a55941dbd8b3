"""The small language that a scorer is written in once, before a dialect spells it.

A value is a number or text, or else a gap. A date is its seconds since 1970. Arithmetic on a gap
gives a gap, and a comparison with a gap does not hold. There is no `not`, so it never matters
whether a language calls such a comparison false, as NumPy does, or unknown, as SQL and R do.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

Constant = float | str | None

# Parsers limit nesting: old SQLite's to about 15 levels of CASE, and R's to 50 parentheses.
_DEEPEST = 6
_LONGEST_CHAIN = 100  # of a + b + c, which parsers nest to the left
_LONGEST_NAME = 40


@dataclass(frozen=True, eq=False)
class Expr:
    operator: str
    operands: tuple[Expr, ...] = ()
    detail: Any = None  # a constant's value, a name, a table, or a comment on each operand

    @cached_property
    def depth(self) -> float:
        if not self.operands:
            return 0
        first, *others = (operand.depth for operand in self.operands)
        step = 1 / 16 if self.operator in ("+", "-", "*", "/") else 1
        return max([first + step, *(depth + 1 for depth in others)])

    def walk(self) -> Iterator[Expr]:
        yield self
        for operand in self.operands:
            yield from operand.walk()

    def __add__(self, other: Operand) -> Expr:
        if isinstance(other, float | int) and other <= 0:
            return self - -other
        return call("+", self, other)

    def __sub__(self, other: Operand) -> Expr:
        if isinstance(other, float | int) and other <= 0:
            return self + -other if other else self
        return call("-", self, other)

    def __mul__(self, other: Operand) -> Expr:
        return call("*", self, other)

    def __truediv__(self, other: Operand) -> Expr:
        return call("/", self, other)

    def __radd__(self, other: float) -> Expr:
        return call("+", other, self)

    def __rsub__(self, other: float) -> Expr:
        return call("-", other, self)

    def __rmul__(self, other: float) -> Expr:
        return call("*", other, self)

    def __rtruediv__(self, other: float) -> Expr:
        return call("/", other, self)

    def __neg__(self) -> Expr:
        return call("negative", self)

    def __lt__(self, other: Operand) -> Expr:
        return call("<", self, other)

    def __le__(self, other: Operand) -> Expr:
        return call("<=", self, other)

    def __gt__(self, other: Operand) -> Expr:
        return call(">", self, other)

    def __ge__(self, other: Operand) -> Expr:
        return call(">=", self, other)


Operand = Expr | Constant


def expr(value: Operand) -> Expr:
    if isinstance(value, Expr):
        return value
    return Expr("constant", (), value if value is None or isinstance(value, str) else float(value))


ALWAYS, NEVER = Expr("true"), Expr("false")


def call(operator: str, *operands: Operand, detail: Any = None) -> Expr:
    return Expr(operator, tuple(map(expr, operands)), detail)


def all_of(conditions: Iterable[Expr]) -> Expr:
    return _joined("and", conditions, ALWAYS, NEVER)


def any_of(conditions: Iterable[Expr]) -> Expr:
    return _joined("or", conditions, NEVER, ALWAYS)


def _joined(operator: str, conditions: Iterable[Expr], neutral: Expr, deciding: Expr) -> Expr:
    parts = [condition for condition in dict.fromkeys(conditions) if condition is not neutral]
    if deciding in parts:
        return deciding
    if len(parts) > _LONGEST_CHAIN:
        parts = [call(operator, *chunk) for chunk in _chunks(parts)]
    return call(operator, *parts) if len(parts) > 1 else parts[0] if parts else neutral


def _chunks(items: Sequence[Any]) -> list[Sequence[Any]]:
    return [items[at : at + _LONGEST_CHAIN] for at in range(0, len(items), _LONGEST_CHAIN)]


def cases(*branches: tuple[Expr, Operand], otherwise: Operand = None) -> Expr:
    """The value of the first branch whose condition holds."""
    parts: list[Operand] = []
    for condition, value in branches:
        if condition is ALWAYS:
            otherwise = value
            break
        if condition is not NEVER:
            parts += (condition, value)
    return call("cases", *parts, otherwise) if parts else expr(otherwise)


def among(x: Expr, options: Iterable[Constant]) -> Expr:
    listed = tuple(dict.fromkeys(options))
    if len(listed) == 1:
        return call("==", x, listed[0])
    return call("among", x, detail=listed) if listed else NEVER


def outside(x: Expr, options: Iterable[Constant]) -> Expr:
    """Whether it has a value, and that is none of these."""
    listed = tuple(dict.fromkeys(options))
    if len(listed) == 1:
        return call("!=", x, listed[0])
    return call("outside", x, detail=listed) if listed else call("present", x)


def lookup(subjects: Sequence[Expr], table: Mapping[tuple[Constant, ...], Constant]) -> Expr:
    """The table's entry for each row's values, or a gap."""
    return call("lookup", *subjects, detail=table) if table else expr(None)


@dataclass(frozen=True)
class Assignment:
    name: str
    value: Expr
    comment: str


@dataclass
class Program:
    gap_words: tuple[str, ...]  # that mean a gap among numbers or dates, in lower case
    assignments: list[Assignment] = field(default_factory=list)
    outputs: dict[str, Expr] = field(default_factory=dict)  # variables, by their columns' names
    versions: Counter[str] = field(default_factory=Counter)

    def let(self, hint: str, value: Expr, comment: str = "") -> Expr:
        """A new variable. Its name ends in a number, so it is no language's keyword."""
        stem = "_".join(re.findall("[a-z0-9]+", hint.lower()))[:_LONGEST_NAME]
        stem = stem if stem[:1].isalpha() else f"x{stem}"
        self.versions[stem] += 1
        name = f"{stem}_{self.versions[stem]}"
        self.assignments.append(Assignment(name, value, comment))
        return Expr("variable", (), name)

    def shared(self, value: Expr, hint: str = "part", comment: str = "") -> Expr:
        """For a value that is used more than once."""
        return self.let(hint, value, comment) if value.operands else value

    def shallow(self, value: Expr) -> Expr:
        return self.let("part", value) if value.depth > _DEEPEST else value

    def total(self, parts: Sequence[tuple[Expr, str]]) -> Expr:
        """A sum that is written with a line and a comment for each part."""
        if len(parts) > _LONGEST_CHAIN:
            return self.total([(self.let("subtotal", self.total(c)), "") for c in _chunks(parts)])
        values, comments = zip(*parts)
        return call("sum", *values, detail=comments)

    def needed_for(self, outputs: Iterable[Expr]) -> list[Assignment]:
        wanted, needed = {name for output in outputs for name in variables_in(output)}, []
        for assignment in reversed(self.assignments):
            if assignment.name in wanted:
                needed.append(assignment)
                wanted.update(variables_in(assignment.value))
        return needed[::-1]

    def columns_read(self) -> list[str]:
        nodes = (n for each in self.needed_for(self.outputs.values()) for n in each.value.walk())
        return list(dict.fromkeys(n.detail for n in nodes if n.operator.startswith("read_")))


def variables_in(value: Expr) -> list[str]:
    return [part.detail for part in value.walk() if part.operator == "variable"]
