"""Scripts to statements.

A keyword never takes over a name that a script has defined or a column that its data has. In
`plot y ~ x line smooth`, the last word could be a clause or a model, and only the binder knows
which. So the parser takes the keyword if the statement parses that way, and lists it as contested.
The binder can then ask for the statement again with that word as a name.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from lark import Token, Tree, UnexpectedInput
from lark.exceptions import VisitError

from modeldsl.core.errors import ScriptError, Span
from modeldsl.syntax.builder import Builder
from modeldsl.syntax.errors import syntax_error
from modeldsl.syntax.grammar import MAX_NESTING, Reader, keywords, too_deep
from modeldsl.syntax.nodes import Contested, Statement

MAX_SCRIPT_BYTES = 1_000_000
_MOST_ERRORS = 50


def parse(text: str) -> list[Statement]:
    return _parse(normalized(text))


def check_size(size: int) -> None:
    if size > MAX_SCRIPT_BYTES:
        raise ScriptError(
            "The script is larger than 1 MB, which is the limit.",
            "If this is a data file, read it from a script with `load`.",
        )


def normalized(text: str) -> str:
    """A script with plain line ends, and accents composed as they are in column names."""
    check_size(len(text.encode(errors="replace")))
    text = re.sub(r"\r\n?|[\v\f\x85\u2028\u2029]", "\n", text)
    # Byte-order and direction marks come along, unseen, with pasted text.
    return unicodedata.normalize("NFC", re.sub(r"[\ufeff\u202a-\u202e\u200e\u200f]", "", text))


def with_names(statement: Statement, words: Iterable[Contested]) -> Statement | None:
    """The statement with those keywords as names, if it parses so."""
    span = statement.span
    try:
        return _parse(span.source, span.start, span.end, {_start(word) for word in words})[0]
    except ScriptError:
        return None


def _start(contested: Contested) -> int:
    assert contested.word.span
    return contested.word.span.start


def _parse(
    source: str, start: int = 0, end: int | None = None, names: Collection[int] = ()
) -> list[Statement]:
    # Blanking what is skipped keeps every later position as it is in the source.
    text = re.sub(r"[^\n]", " ", source[:start]) + source[start:end]
    faults: dict[int, ScriptError] = {}  # by where their statements start
    while True:
        reader = Reader(text, source, names)
        try:
            reader.read()
            tree = reader.parser.feed_eof()
            break
        except UnexpectedInput as problem:
            began = (reader.statement[0].start_pos or 0) if reader.statement else len(source)
            fault = faults.setdefault(began, syntax_error(reader, problem))
            untried = [p for p in map(_start, reader.contested) if p > began and p not in names]
            if not untried:
                raise fault from None
            names = {*names, untried[-1]}
    try:
        statements = [_build(statement, source) for statement in tree.children]
    except VisitError as problem:
        raise problem.orig_exc from None
    return [
        replace(
            statement,
            contested=tuple(
                word
                for word in reader.contested
                if statement.span.start < _start(word) < statement.span.end
            ),
            fault=faults.get(statement.span.start),
        )
        for statement in statements
    ]


def _build(statement: Tree[Token], source: str) -> Statement:
    pending = [(statement, 0)]
    while pending:
        tree, depth = pending.pop()
        is_power = any(getattr(child, "type", None) == "CARET" for child in tree.children)
        depth += tree.data == "prefix" or is_power
        if depth > MAX_NESTING:
            raise too_deep(Span.of(source, tree.meta.start_pos, tree.meta.end_pos))
        pending += [(child, depth) for child in tree.children if isinstance(child, Tree)]
    return Builder(source).statement(statement)


def parse_leniently(text: str) -> list[Statement | ScriptError]:
    """Every statement that parses, and an error in place of each line that does not."""
    source = normalized(text)
    found: list[Statement | ScriptError] = []
    start = 0
    for _ in range(_MOST_ERRORS):
        try:
            return [*found, *_parse(source, start)]
        except ScriptError as error:
            assert error.span
            found += [*_longest_prefix(source, start, error.span.start), error]
            start = source.find("\n", max(start, error.span.start)) + 1
            if not start:
                break
    return found


def _longest_prefix(source: str, start: int, fault: int) -> list[Statement]:
    ends = [start + found.start() for found in re.finditer("[;\n]", source[start:fault])]
    for end in reversed(ends[-_MOST_ERRORS:]):
        try:
            return _parse(source, start, end)
        except ScriptError:
            continue
    return []


def is_unfinished(text: str) -> bool:
    """Whether the last statement goes on over the next line."""
    reader = Reader(text + "\n")
    try:
        reader.read()
    except (UnexpectedInput, ScriptError):
        return False
    return bool(reader.statement)


@dataclass(frozen=True)
class Opening:
    """What may come next in an unfinished statement."""

    keywords: list[str]
    roles: set[str]  # the grammar's terminals for names, paths and values
    before: list[tuple[str, str]]  # the role and text of each word of the statement so far

    @property
    def words(self) -> list[str]:
        return [text.lower() for _, text in self.before]


def opening(text: str) -> Opening:
    reader = Reader(text)
    try:
        reader.read()
    except (UnexpectedInput, ScriptError):
        return Opening([], set(), [])
    expected = reader.expected()
    return Opening(
        sorted(keywords()[name] for name in expected if name in keywords()),
        expected - set(keywords()),
        [(token.type, str(token)) for token in reader.statement],
    )
