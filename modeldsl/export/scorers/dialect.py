"""What the dialects share: precedence, layout and comments."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from typing import ClassVar

from modeldsl.core import phrasing
from modeldsl.export.scorers.program import Constant, Expr, Program

WIDTH = 80  # of a list that stays on one line

_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
PRECEDENCE = {
    **{"or": 1, "and": 2},
    **dict.fromkeys(_COMPARISONS, 3),
    **{"+": 4, "-": 4, "*": 5, "/": 5, "negative": 6},
}
_ATOM = 7
_SHARED = {symbol: f"{{0}} {symbol} {{1}}" for symbol in (*_COMPARISONS, "+", "-", "*", "/")}


class Dialect:
    name: ClassVar[str]
    comment_mark: ClassVar[str] = "#"
    gap: ClassVar[str]
    joiners: ClassVar[Mapping[str, str]] = {"and": "&", "or": "|"}
    joins_from: ClassVar[int] = PRECEDENCE["=="]  # the least precedence that they join unbracketed
    # Each operator's spelling: {0} is its first operand, and {detail} a column's name or a list.
    forms: ClassVar[Mapping[str, str]]

    def source(self, program: Program, header: Sequence[str]) -> str:
        raise NotImplementedError

    def usage(self, outputs: Sequence[str]) -> str:
        raise NotImplementedError

    def quoted(self, text: str) -> str:
        raise NotImplementedError

    def cases(self, branches: Sequence[tuple[str, str]], otherwise: str) -> str:
        raise NotImplementedError

    def lookup(self, subjects: Sequence[str], table: Sequence[tuple[list[str], str]]) -> str:
        raise NotImplementedError

    def column(self, name: str) -> str:
        return self.quoted(name)

    def number(self, value: float) -> str:
        return phrasing.exact(value)

    def constant(self, value: Constant) -> str:
        if value is None:
            return self.gap
        return self.quoted(value) if isinstance(value, str) else self.number(value)

    def comment(self, text: str) -> str:
        """One line, whatever the text holds."""
        flat = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
        return f"{self.comment_mark} {flat}".rstrip()

    def commented(self, comment: str, code: str) -> str:
        return f"{self.comment(comment)}\n{code}" if comment else code

    def wrapped(self, words: Iterable[str], opening: str, closing: str, shape: str = "{}") -> str:
        """A list of short words, several to a line."""
        items = [shape.format(self.quoted(word)) for word in words]
        return listed(
            opening, (", ".join(items[at : at + 7]) for at in range(0, len(items), 7)), closing
        )

    def written(self, node: Expr, least: int = 0) -> str:
        """In parentheses, if its precedence is below the least that its place allows."""
        rank = PRECEDENCE.get(node.operator, _ATOM)
        text = self._bare(node, rank)
        return f"({text})" if rank < least else text

    def _bare(self, node: Expr, rank: int) -> str:
        operator, operands, detail = node.operator, node.operands, node.detail
        match operator:
            case "constant":
                return self.constant(detail)
            case "variable":
                return detail
            case "sum":
                return self._sum(operands, detail)
            case "and" | "or":
                return self._joined(operator, operands)
            case "negative":  # two signs in a row would start a comment in SQL
                text = self.written(operands[0], _ATOM)
                return f"-({text})" if text.startswith("-") else f"-{text}"
        if rank < _ATOM:
            parts = [self.written(part, rank + (at > 0)) for at, part in enumerate(operands)]
        else:
            parts = [self.written(part) for part in operands]
        if operator == "cases":
            return self.cases(list(zip(parts[::2], parts[1::2])), parts[-1])
        if operator == "lookup":
            table = [(list(map(self.constant, k)), self.constant(v)) for k, v in detail.items()]
            return self.lookup(parts, table)
        if isinstance(detail, tuple):
            detail = listed("", map(self.constant, detail), "")
        elif detail is not None:
            detail = self.column(detail)
        return (self.forms.get(operator) or _SHARED[operator]).format(*parts, detail=detail)

    def _joined(self, operator: str, operands: Sequence[Expr]) -> str:
        parts = [self.written(part, self.joins_from) for part in operands]
        return f" {self.joiners[operator]} ".join(parts)

    def _sum(self, operands: Sequence[Expr], comments: Sequence[str]) -> str:
        lines = []
        for place, (part, comment) in enumerate(zip(operands, comments)):
            text = self.written(part, PRECEDENCE["*"])
            sign = "" if not place else "- " if text.startswith("-") else "+ "
            text = sign + (text[1:] if sign == "- " else text)
            lines.append(f"{text}  {self.comment(comment)}" if comment else text)
        return "(\n" + indented("\n".join(lines)) + "\n)"


def indented(code: str) -> str:
    return "    " + code.replace("\n", "\n    ").replace("\n    \n", "\n\n")


def listed(opening: str, items: Iterable[str], closing: str, separator: str = ",") -> str:
    """On one line if that is short, and otherwise with a line for each item."""
    items = list(items)
    line = f"{separator} ".join(items)
    if len(line) <= WIDTH and "\n" not in line:
        return f"{opening}{line}{closing}"
    return (
        f"{opening.rstrip()}\n" + indented(f"{separator}\n".join(items)) + f"\n{closing.lstrip()}"
    )


def helpers_used(code: str, helpers: Mapping[str, str]) -> list[str]:
    """The definitions that the code calls, and those that they call in turn."""
    used: dict[str, str] = {}
    while more := {
        name: text
        for name, text in helpers.items()
        if name not in used and re.search(rf"(?<![\w.]){name}[()]", code)
    }:
        used |= more
        code = "\n".join(more.values())
    return [text for name, text in helpers.items() if name in used]


def helpers_in(template: str, definition: str) -> dict[str, str]:
    """A template's paragraphs, by the names that they define."""
    text = files(__package__).joinpath("templates", template).read_text("utf-8")
    return {re.findall(definition, part)[0]: part.strip() for part in text.split("\n\n\n")}
