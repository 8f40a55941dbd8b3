"""Turns lark's parse tree into nodes."""

from __future__ import annotations

import dataclasses
import itertools
from typing import Any, NamedTuple

from lark import Token, Tree, v_args
from lark.tree import Meta
from lark.visitors import Transformer_NonRecursive

from modeldsl.core.errors import ScriptError, Span
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax import nodes
from modeldsl.syntax.grammar import keywords

# Slides and word processors swap these in.
_PLAIN_OPERATORS = str.maketrans(
    {"−": "-", "–": "-", "×": "*", "∗": "*", "ˆ": "^", "≠": "!=", "≤": "<=", "≥": ">="}
)


class _Part(NamedTuple):
    """What one rule gave for a statement's field."""

    field: str
    values: list[Any]
    span: Span


@v_args(meta=True)
class Builder(Transformer_NonRecursive[Token, Any]):
    def __init__(self, source: str) -> None:
        super().__init__(visit_tokens=False)
        self._source = source

    def __default__(self, data: str, children: list[Any], meta: Meta) -> Any:
        node_type = getattr(nodes, data.title().replace("_", ""), None)
        if isinstance(node_type, type) and issubclass(node_type, nodes.Statement):
            return self._statement(node_type, children, self._span(meta))
        values = [self._leaf(child) for child in children if not _is_type(child, "TILDE")]
        return _Part(str(data), values, self._span(meta))

    def _statement(
        self, node_type: type[nodes.Statement], parts: list[_Part], span: Span
    ) -> nodes.Statement:
        types = {field.name: str(field.type) for field in dataclasses.fields(node_type)}
        given: dict[str, Any] = {}
        for field, values, place in parts:
            if field in given and field != "names":
                clause = place.text.split()[0]
                raise ScriptError(f"`{clause}` is given twice.", "Keep one of them.", place)
            if types[field].startswith("tuple"):
                given[field] = (*given.get(field, ()), *values)
            else:
                given[field] = values[-1] if values else True
        keyword = "".join(itertools.takewhile(str.isalpha, span.text)).lower()
        return node_type(keyword=keyword, span=span, **given)

    def _span(self, place: Meta | Token) -> Span:
        return Span(self._source, place.start_pos or 0, place.end_pos or 0, place.line or 1)

    def _leaf(self, child: Any) -> Any:
        if not isinstance(child, Token):
            return child
        span = self._span(child)
        if child.type == "NUMBER":
            value = float(child.rstrip("%"))
            if value == float("inf"):
                raise ScriptError("This number is too large.", "Numbers go up to 1e308.", span)
            return ex.Number(value / 100 if child.endswith("%") else value, span=span)
        if child.type == "STRING":
            return ex.Word(child[1:-1], quoted=True, span=span)
        if len(child) > 2 and child[0] == child[-1] == "`":
            return ex.Word(child[1:-1].replace("``", "`"), quoted=True, span=span)
        return ex.Word(keywords().get(child.type, child.strip()), span=span)

    def formula(self, meta: Meta, children: list[Any]) -> _Part:
        span = self._span(meta)
        response = children[0] if len(children) > 1 else None
        return _Part("formula", [nodes.Formula(response, children[-1], span=span)], span)

    def setting(self, meta: Meta, children: list[Token]) -> nodes.Setting:
        column, *values = map(self._leaf, children)
        return nodes.Setting(column, tuple(values), span=self._span(meta))

    def name(self, meta: Meta, children: list[Token]) -> ex.Node:
        word = self._leaf(children[0])
        if word.means("true") or word.means("false"):
            return ex.Boolean(word.means("true"), span=word.span)
        return ex.Name(word.text, word.quoted, span=word.span)

    def literal(self, meta: Meta, children: list[Token]) -> ex.Node:
        return self._leaf(children[0])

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


def _is_type(child: Token | Tree[Token], terminal: str) -> bool:
    return isinstance(child, Token) and child.type == terminal


def _operator(token: Token) -> str:
    return "==" if token == "=" else token.lower().translate(_PLAIN_OPERATORS)
