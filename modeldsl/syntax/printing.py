"""Nodes back to text that parses to the same nodes."""

from __future__ import annotations

import regex

from modeldsl.core import phrasing
from modeldsl.syntax import expression_nodes as ex

_PLAIN_NAME = regex.compile(
    r"(?!(?:\.|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[0-9]*)?|true|false|not)$)[\w.]+", regex.IGNORECASE
)
_TIGHT = {":", "^", "/"}


def written_name(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else "`" + name.replace("`", "``") + "`"


def written_text(text: str) -> str:
    if '"' not in text:
        return f'"{text}"'
    return f"'{text}'" if "'" not in text else f"“{text}”"


def written(node: ex.Node) -> str:
    match node:
        case ex.Word():
            return written_name(node.text)
        case ex.Parameter(name):
            return f"${name}"
        case ex.Number(value):
            return phrasing.exact(value)
        case ex.Text(text):
            return written_text(text)
        case ex.Boolean(truth):
            return "true" if truth else "false"
        case ex.Call(operands, function):
            return f"{function}({', '.join(map(written, operands))})"
        case ex.Compound(operands):
            return _joined(node, [written(operand) for operand in operands])
    return "."


def _joined(node: ex.Compound, parts: list[str]) -> str:
    first, *rest = parts
    match node:
        case ex.Prefix(_, operator):
            return f"not {first}" if operator == "not" else operator + first
        case ex.Operation(_, operators):
            spaced = (op if op in _TIGHT else f" {op} " for op in operators)
            return first + "".join(op + part for op, part in zip(spaced, rest))
        case ex.Member(_, negated):
            return f"{first} {'not in' if negated else 'in'} ({', '.join(rest)})"
        case ex.IsMissing(_, negated):
            return f"{first} is {'not ' if negated else ''}missing"
    return f"({first})"
