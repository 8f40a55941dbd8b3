"""The two kinds of refusal that the checks share."""

from __future__ import annotations

from collections.abc import Collection

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax import nodes


def check_known(word: ex.Word, names: Collection[str], kind: str, kinds: str) -> None:
    if word.text.lower().replace("-", "_") not in names:
        hint = phrasing.suggestion(word.text, names, kinds)
        raise ScriptError(f"There is no {kind} called `{word.text}`.", hint, word.span)


def refuse(statement: nodes.Statement, clause: str, message: str, hint: str) -> None:
    """Fail if the clause is present."""
    if value := getattr(statement, clause, None):
        raise ScriptError(message, hint, getattr(value, "span", None) or statement.span)
