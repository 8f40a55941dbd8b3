"""Reads the clauses that several statements share."""

from __future__ import annotations

from typing import TypeVar

from modeldsl.core.errors import Span
from modeldsl.data.dataset import Dataset
from modeldsl.search.folds import Folding
from modeldsl.syntax.expression_nodes import Node, Number, Word

Default = TypeVar("Default")


def whole(number: Number | None, default: Default) -> int | Default:
    return default if number is None else int(number.value)


def real(number: Number | None, default: float) -> float:
    return default if number is None else number.value


def text(word: Word | None) -> str | None:
    return None if word is None else word.text


def span_of(node: Node | None) -> Span | None:
    return None if node is None else node.span


def folding(folds: Number | Word | None, seed: Number | None, data: Dataset) -> Folding:
    if not isinstance(folds, Word):
        return Folding(whole(folds, None), whole(seed, 1))
    return Folding("loo") if folds.means("loo") else Folding("column", column=data.resolve(folds))
