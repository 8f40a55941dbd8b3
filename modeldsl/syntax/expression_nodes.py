"""The nodes of expressions and formulas. Spans play no part in equality."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from modeldsl.core.errors import Span


@dataclass(frozen=True)
class Node:
    span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Word(Node):
    """A name, path or value, as written but without its quotes."""

    text: str
    quoted: bool = field(default=False, compare=False)

    def means(self, keyword: str) -> bool:
        return not self.quoted and self.text.lower() == keyword


@dataclass(frozen=True)
class Name(Word):
    """A column, or in a formula a model."""


@dataclass(frozen=True)
class Number(Node):
    value: float


@dataclass(frozen=True)
class Text(Node):
    value: str


@dataclass(frozen=True)
class Boolean(Node):
    value: bool


@dataclass(frozen=True)
class Parameter(Node):
    """`$name`, until the binder puts its value in."""

    name: str
    role: Literal["operand", "number", "name"]


@dataclass(frozen=True)
class Dot(Node):
    """Every other column."""


@dataclass(frozen=True)
class Compound(Node):
    operands: tuple[Node, ...]


@dataclass(frozen=True)
class Parenthesized(Compound):
    pass


@dataclass(frozen=True)
class Call(Compound):
    function: str


@dataclass(frozen=True)
class Prefix(Compound):
    operator: str


@dataclass(frozen=True)
class Operation(Compound):
    """A run of operators of one precedence, kept flat so that long sums do not nest."""

    operators: tuple[str, ...]


@dataclass(frozen=True)
class Member(Compound):
    """Whether the first operand is among the others."""

    negated: bool


@dataclass(frozen=True)
class IsMissing(Compound):
    negated: bool


def walk(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Compound):
            pending += reversed(node.operands)


def names_in(*nodes: Node) -> list[str]:
    parts = walk(Compound(nodes))
    return list(dict.fromkeys(part.text for part in parts if isinstance(part, Name)))


def respell(node: Node, spelling: Callable[[Name], str]) -> Node:
    """The same expression with each name spelt anew."""
    if isinstance(node, Name):
        return Name(spelling(node), span=node.span)
    if isinstance(node, Compound):
        return replace(node, operands=tuple(respell(part, spelling) for part in node.operands))
    return node


def unwrapped(node: Node) -> Node:
    while isinstance(node, Parenthesized):
        node = node.operands[0]
    return node


def literal_number(node: Node) -> float | None:
    """The value of a number that is written out, with or without a minus."""
    match node:
        case Prefix((Number(value),), "-"):
            return -value
    return node.value if isinstance(node, Number) else None
