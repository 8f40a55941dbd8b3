"""A statement as it was written. `binding/` says what it means."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from modeldsl.core.errors import ScriptError, Span
from modeldsl.syntax.expression_nodes import Compound, Node, Word


@dataclass(frozen=True)
class Formula(Compound):
    """Its operands are the response and the terms, or the terms alone."""

    @property
    def response(self) -> Node | None:
        return self.operands[0] if len(self.operands) > 1 else None

    @property
    def terms(self) -> Node:
        return self.operands[-1]


@dataclass(frozen=True)
class Setting(Compound):
    """`x = (5, 10)`: a column and its values."""

    operands: tuple[Word, ...]

    @property
    def column(self) -> Word:
        return self.operands[0]

    @property
    def values(self) -> tuple[Word, ...]:
        return self.operands[1:]


@dataclass(frozen=True)
class Figure(Compound):
    """`total = sum(x)`: an expression, after its name if it has one."""

    @property
    def name(self) -> Word | None:
        first = self.operands[0]
        return first if len(self.operands) > 1 and isinstance(first, Word) else None

    @property
    def value(self) -> Node:
        return self.operands[-1]


class Clause(NamedTuple):
    rule: str
    values: tuple[Node, ...]
    span: Span


class Contested(NamedTuple):
    """A keyword that stands where a name could."""

    word: Word
    role: str  # the grammar's terminal for that name


@dataclass(frozen=True, eq=False)
class Statement:
    rule: str
    keyword: str
    clauses: tuple[Clause, ...]
    span: Span
    contested: tuple[Contested, ...] = ()
    # Set if it parses only with those keywords as names: what is wrong with it otherwise.
    fault: ScriptError | None = None
