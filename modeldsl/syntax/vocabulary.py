"""The grammar's words, read from its text so that highlighting need not wait for the parser."""

from __future__ import annotations

import re
from functools import cache

from modeldsl.core.shipped import shipped


@cache
def grammar_text() -> str:
    return shipped("grammar/modeldsl.lark").read_text(encoding="utf-8")


def _keywords_in(text: str) -> list[str]:
    return re.findall(r'"(\w+)"i', text)


def all_words() -> list[str]:
    return list(dict.fromkeys([*_keywords_in(grammar_text()), "example"]))


def statement_words() -> list[str]:
    """The words that start a statement, in the grammar's order."""
    rules = dict(re.findall(r"^!?(\w+):(.*(?:\n +\|.*)*)", grammar_text(), re.MULTILINE))
    words = []
    for name in re.findall(r"\w+", rules["_statement"]):
        first = rules[name].split()[0]
        words += _keywords_in(rules.get(first, first))
    return list(dict.fromkeys(words))
