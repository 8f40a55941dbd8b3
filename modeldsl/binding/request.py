"""A request is a statement with its clauses typed, defaulted and checked.

Each kind of statement has a subclass, whose fields are named after the grammar's rules. A field's
annotation carries the function that reads its clause.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import PurePath
from typing import Annotated, Any, ClassVar, dataclass_transform

from modeldsl.binding.names import Names
from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError, Span
from modeldsl.expressions.validation import check_expression
from modeldsl.formula.validation import check_terms
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.nodes import Clause

ClauseReader = Callable[[Clause], Any]

REQUESTS: dict[str, type[Request]] = {}  # by rule


@dataclass_transform(kw_only_default=True)
class _Declared:
    def __init_subclass__(cls, rule: str = "") -> None:
        dataclass(kw_only=True, eq=False, repr=False)(cls)
        if rule:
            REQUESTS[rule] = cls  # type: ignore[assignment]


class Request(_Declared):
    needs_data: ClassVar[bool] = True

    keyword: str
    given: dict[str, Span]  # where each clause that was written has its value

    def check(self, names: Names) -> None:
        """Refuse clauses that do not go together, and names that do not exist."""

    def declare(self, names: Names) -> None:
        """Add the names that running it would define."""

    def refuse(self, clause: str, message: str, hint: str) -> None:
        """Fail if the clause was written."""
        if clause in self.given:
            raise ScriptError(message, hint, self.given[clause])


def _number(clause: Clause, fits: Callable[[float], bool], wanted: str, hint: str) -> float:
    node = clause.values[-1]
    if isinstance(node, ex.Number) and fits(node.value):
        return node.value
    # A bare value, as in `head 3`, goes by the first word of its statement.
    line = clause.span.whole_line[: clause.span.column].rpartition(";")[2]
    word = (line if clause.span == node.span else clause.span.text).split()[0].lower()
    raise ScriptError(f"`{word}` takes {wanted}.", hint, node.span)


def whole(low: int, high: float = math.inf) -> ClauseReader:
    def read(clause: Clause) -> int:
        value = getattr(clause.values[-1], "value", low)
        reach = f"of {low} or more" if high == math.inf else f"from {low} to {high:,}"
        hint = f"The limit is {high:,}." if value > high else "Write it without a fraction."
        hint = hint if value >= low else f"The least is {low}."
        wanted = f"a whole number {reach}"
        return int(_number(clause, lambda n: not n % 1 and low <= n <= high, wanted, hint))

    return read


def share(with_ends: bool = False) -> ClauseReader:
    def read(clause: Clause) -> float:
        value = getattr(clause.values[-1], "value", 0)
        meant = value if 1 < value < 100 and not value % 1 else 20
        hint = f"Write it as {phrasing.exact(meant)}% or {phrasing.number(meant / 100)}."
        ends = (0, 1) if with_ends else ()
        return _number(clause, lambda n: 0 < n < 1 or n in ends, "a share between 0 and 1", hint)

    return read


def positive(clause: Clause) -> float:
    return _number(clause, lambda n: n > 0, "a number above 0", "Give a larger one.")


def not_negative(clause: Clause) -> float:
    return _number(clause, lambda n: n >= 0, "a number of 0 or more", "Give a larger one.")


def text(clause: Clause) -> str:
    word = clause.values[-1]
    assert isinstance(word, ex.Word)
    return word.text


def known(word: ex.Word, choices: Collection[str], kind: str, kinds: str) -> str:
    if (name := word.text.lower().replace("-", "_")) not in choices:
        hint = phrasing.suggestion(word.text, choices, kinds)
        raise ScriptError(f"There is no {kind} called `{word.text}`.", hint, word.span)
    return name


def one_of(choices: Collection[str], kind: str, kinds: str) -> ClauseReader:
    return lambda clause: known(
        ex.Word(text(clause), span=_last(clause).span), choices, kind, kinds
    )


def _last(clause: Clause) -> ex.Node:
    return clause.values[-1]


def _expressions(clause: Clause) -> tuple[ex.Node, ...]:
    for node in clause.values:
        check_expression(node)
    return clause.values


def _terms(clause: Clause) -> ex.Node:
    check_terms(_last(clause))
    return _last(clause)


def suffix_of(path: ex.Word) -> str:
    return PurePath(path.text).suffix.lower()


Flag = Annotated[bool, lambda clause: True]
Text = Annotated[str | None, text]
Word = Annotated[ex.Word, _last]  # a column, model or path, with its place for errors to point at
MaybeWord = Annotated[ex.Word | None, _last]
Words = Annotated[tuple[ex.Word, ...], lambda clause: clause.values]
Expression = Annotated[ex.Node, lambda clause: _expressions(clause)[-1]]
MaybeExpression = Annotated[ex.Node | None, lambda clause: _expressions(clause)[-1]]
Expressions = Annotated[tuple[ex.Node, ...], _expressions]
Terms = Annotated[ex.Node | None, _terms]
Share = Annotated[float, share()]
Seed = Annotated[int, whole(0, 2**32 - 1)]
