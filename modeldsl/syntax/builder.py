"""Turns lark's parse tree into nodes."""

from __future__ import annotations

import itertools
from dataclasses import replace
from typing import Any

from lark import Token, Tree, v_args
from lark.tree import Meta
from lark.visitors import Transformer_NonRecursive

from modeldsl.core.errors import ScriptError, Span
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax import nodes
from modeldsl.syntax.grammar import NAME_ROLES, keywords

# Slides and word processors swap these in.
_PLAIN_OPERATORS = str.maketrans(
    {"−": "-", "–": "-", "×": "*", "∗": "*", "ˆ": "^", "≠": "!=", "≤": "<=", "≥": ">="}
)


@v_args(meta=True)
class Builder(Transformer_NonRecursive[Token, Any]):
    def __init__(self, source: str) -> None:
        super().__init__(visit_tokens=False)
        self._source = source

    def __default__(self, data: str, children: list[Any], meta: Meta) -> nodes.Clause:
        values = (self._leaf(child) for child in children if not _is_type(child, "TILDE"))
        return nodes.Clause(str(data), tuple(values), self._span(meta))

    def statement(self, tree: Tree[Token]) -> nodes.Statement:
        rule, clauses, span = self.transform(tree)
        keyword = "".join(itertools.takewhile(str.isalpha, span.text)).lower()
        return nodes.Statement(rule, keyword, clauses, span)

    def _span(self, place: Meta | Token) -> Span:
        return Span(self._source, place.start_pos or 0, place.end_pos or 0, place.line or 1)

    def _leaf(self, child: Any) -> Any:
        if not isinstance(child, Token):
            return child
        span = self._span(child)
        if child.startswith("$") and child.type in ("NUMBER", *NAME_ROLES):
            return ex.Parameter(
                child[1:], "number" if child.type == "NUMBER" else "name", span=span
            )
        if child.type == "NUMBER":
            if number_in(child) == float("inf"):
                raise ScriptError("This number is too large.", "Numbers go up to 1e308.", span)
            return ex.Number(number_in(child), span=span)
        if child.type == "STRING":
            return ex.Word(child[1:-1], quoted=True, span=span)
        if len(child) > 2 and child[0] == child[-1] == "`":
            return ex.Word(child[1:-1].replace("``", "`"), quoted=True, span=span)
        return ex.Word(keywords().get(child.type, child.strip()), span=span)

    def formula(self, meta: Meta, children: list[Any]) -> nodes.Clause:
        span = self._span(meta)
        return nodes.Clause("formula", (nodes.Formula(tuple(children[::2]), span=span),), span)

    def setting(self, meta: Meta, children: list[Token]) -> nodes.Setting:
        return nodes.Setting(tuple(map(self._leaf, children)), span=self._span(meta))

    def figure(self, meta: Meta, children: list[Any]) -> nodes.Figure:
        return nodes.Figure(tuple(map(self._leaf, children)), span=self._span(meta))

    def name(self, meta: Meta, children: list[Token]) -> ex.Node:
        word = self._leaf(children[0])
        if word.means("true") or word.means("false"):
            return ex.Boolean(word.means("true"), span=word.span)
        return ex.Name(word.text, word.quoted, span=word.span)

    def literal(self, meta: Meta, children: list[Token]) -> ex.Node:
        leaf = self._leaf(children[0])
        return replace(leaf, role="operand") if isinstance(leaf, ex.Parameter) else leaf

    def text(self, meta: Meta, children: list[Token]) -> ex.Node:
        return ex.Text(children[0][1:-1], span=self._span(meta))

    def dot(self, meta: Meta, children: list[Token]) -> ex.Node:
        return ex.Dot(span=self._span(meta))

    def parenthesized(self, meta: Meta, children: list[ex.Node]) -> ex.Node:
        return ex.Parenthesized(tuple(children), span=self._span(meta))

    def call(self, meta: Meta, children: list[Any]) -> ex.Node:
        function = children[0].lower()
        return ex.Call(
            tuple(children[1:]), "I" if function == "i" else function, span=self._span(meta)
        )

    def prefix(self, meta: Meta, children: list[Any]) -> ex.Node:
        return ex.Prefix((children[1],), _operator(children[0]), span=self._span(meta))

    def operation(self, meta: Meta, children: list[Any]) -> ex.Node:
        operators = tuple(map(_operator, children[1::2]))
        return ex.Operation(tuple(children[::2]), operators, span=self._span(meta))

    def member(self, meta: Meta, children: list[Any]) -> ex.Node:
        operands = tuple(child for child in children if not isinstance(child, Token))
        return ex.Member(operands, _is_type(children[1], "NOT"), span=self._span(meta))

    def is_missing(self, meta: Meta, children: list[Any]) -> ex.Node:
        return ex.IsMissing((children[0],), len(children) > 1, span=self._span(meta))


def number_in(text: str) -> float:
    """12.3% is the very number that 0.123 is, which 12.3 / 100 is not."""
    if not text.endswith("%"):
        return float(text)
    digits, _, exponent = text[:-1].lower().partition("e")
    return float(f"{digits}e{int(exponent[:9] or 0) - 2}")


def _is_type(child: Token | Tree[Token], terminal: str) -> bool:
    return isinstance(child, Token) and child.type == terminal


def _operator(token: Token) -> str:
    return "==" if token == "=" else token.lower().translate(_PLAIN_OPERATORS)
