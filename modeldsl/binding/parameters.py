"""Puts the values of parameters into a statement. A value is never parsed as script."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

from modeldsl.binding.names import Names
from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.builder import number_in
from modeldsl.syntax.nodes import Clause

_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?%?")
_PATHS_AND_TITLES = ("path", "on", "to", "title", "xlabel", "ylabel", "default")


def substituted(clause: Clause, names: Names) -> Clause:
    """A parameter whose value is `quoted` stands for text."""
    parameters = names.parameters

    def visit(node: ex.Node) -> ex.Node:
        match node:
            case ex.Parameter():
                return _value_of(node, names)
            case ex.Compound(operands):
                return replace(node, operands=tuple(map(visit, operands)))
            case ex.Word(text) if "$" in text and clause.rule in _PATHS_AND_TITLES:
                return replace(node, text=_inside(text, parameters))
            case ex.Word(text, False) if text[:1] == "$" and text[1:] in parameters:
                return replace(parameters[text[1:]], span=node.span)
        return node

    has_any = "$" in clause.span.text
    return clause._replace(values=tuple(map(visit, clause.values))) if has_any else clause


def _inside(text: str, parameters: Mapping[str, ex.Word]) -> str:
    longest_first = "|".join(map(re.escape, sorted(parameters, key=len, reverse=True)))
    found = rf"\$({longest_first})"
    return re.sub(found, lambda name: parameters[name[1]].text, text) if parameters else text


def _value_of(node: ex.Parameter, names: Names) -> ex.Node:
    parameters = names.parameters
    if (value := parameters.get(node.name)) is None:
        hint = phrasing.did_you_mean(f"${node.name}", (f"${name}" for name in parameters))
        hint = hint or f"Declare it first: `param {node.name} = ...`."
        raise ScriptError(f"There is no parameter called `${node.name}`.", hint, node.span)
    word = replace(value, span=node.span)
    if node.role != "name" and not word.quoted and _NUMBER.fullmatch(word.text):
        return ex.Number(number_in(word.text), span=node.span)
    if node.role != "operand":
        return word
    if word.means("true") or word.means("false"):
        return ex.Boolean(word.means("true"), span=node.span)
    default = value.span.text if value.span else ""  # as `param` wrote it
    if _NUMBER.fullmatch(default) and not names.is_column(word.text):
        raise ScriptError(
            f"`${node.name}` is {phrasing.quoted(word.text)}, which is not a number.",
            f"Set it to one, like its default: `--set {node.name}={default}`.",
            node.span,
        )
    return (ex.Text if word.quoted else ex.Name)(word.text, span=node.span)
