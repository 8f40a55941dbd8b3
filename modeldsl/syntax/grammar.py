"""Loads the grammar, and feeds it a script with continued lines joined."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator
from functools import cache

import platformdirs
from lark import Lark, Token
from lark.lexer import PatternRE, PatternStr, TerminalDef
from lark.parsers.lalr_interactive_parser import InteractiveParser

from modeldsl import __version__
from modeldsl.core.errors import ScriptError, Span
from modeldsl.syntax.expression_nodes import Word
from modeldsl.syntax.nodes import Contested
from modeldsl.syntax.vocabulary import grammar_text

MAX_NESTING = 100
NAME_ROLES = (
    *("COLUMN", "MODEL", "MODEL_OR_METRIC", "DATA_OR_MODEL", "NEW_NAME", "CRITERION", "TABLE"),
    *("FAMILY", "LINK"),
)
# These are keywords wherever they fit, so no model may take the name of one.
CLAUSES_AFTER_A_MODEL = {
    *("on", "at", "as", "folds", "seed", "level", "robust", "interval", "threshold", "type"),
    *("resamples", "color", "facet", "title", "to"),
}
_NEVER_CONTESTED = {*CLAUSES_AFTER_A_MODEL, "missing", "not", "with"}
_BOUNDARY = r"(?![\w.])"
_CONTINUING = {
    *("SIGN", "TIMES", "COLON", "CARET", "TILDE", "COMPARATOR", "EQUALS", "COMMA"),
    *("AND", "OR", "NOT", "IN"),
}


def _bound_keyword(terminal: TerminalDef) -> None:
    """Without a boundary, `bypass` would read as `by pass`."""
    if isinstance(terminal.pattern, PatternStr) and terminal.pattern.value.isalnum():
        terminal.pattern = PatternRE(terminal.pattern.value + _BOUNDARY, ["i"])
        terminal.priority = 3


class _AlwaysLexNewlines:
    """A continued line breaks where the parser expects no newline. `Reader` drops those."""

    always_accept = ("_END",)

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        return stream


@cache
def grammar() -> Lark:
    # Building the tables takes longer than the rest of start-up. Lark keeps them if it can write.
    folder = platformdirs.user_cache_path("modeldsl")
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return Lark(
        grammar_text(),
        parser="lalr",
        regex=True,
        propagate_positions=True,
        maybe_placeholders=False,
        edit_terminals=_bound_keyword,
        postlex=_AlwaysLexNewlines(),
        cache=str(folder / f"grammar-{__version__}"),
    )


@cache
def keywords() -> dict[str, str]:
    """Each keyword's spelling, by the name of its terminal."""
    found = {
        terminal.name: terminal.pattern.value.removesuffix(_BOUNDARY)
        for terminal in grammar().terminals
        if terminal.priority == 3 and terminal.pattern.value.endswith(_BOUNDARY)
    }
    return found | {"_EXAMPLE": "example"}


def too_deep(span: Span | None) -> ScriptError:
    return ScriptError(
        f"This is nested more than {MAX_NESTING} deep, which is the limit.",
        "Build it in parts with `let`.",
        span,
    )


class Reader:
    """One pass over a script, which remembers where it stands when it stops."""

    def __init__(self, text: str, source: str | None = None, names: Collection[int] = ()) -> None:
        """`names` are the positions of keywords that are to be read as names."""
        self._names = names
        self.contested: list[Contested] = []
        self.source = source or text
        self.parser: InteractiveParser = grammar().parse_interactive(text)
        self.statement: list[Token] = []  # the tokens of the statement being read
        self.unclosed: list[Token] = []
        self._accepted_from = self.parser.parser_state.state_stack.copy()

    @property
    def continues(self) -> bool:
        """Whether a newline here would leave the statement open."""
        return bool(self.unclosed or (self.statement and self.statement[-1].type in _CONTINUING))

    def read(self) -> None:
        """Feed the parser the whole text, or raise at the first token that does not fit."""
        for token in self.parser.lexer_thread.lex(self.parser.parser_state):
            if token != "\n" or not self.continues:
                self._feed(token)

    def _feed(self, token: Token) -> None:
        if token.type in keywords() and token.lower() not in _NEVER_CONTESTED:
            choices = self.parser.choices()
            if role := next((role for role in NAME_ROLES if role in choices), None):
                self.contested.append(Contested(Word(str(token), span=self.span(token)), role))
                token = token.update(role) if token.start_pos in self._names else token
        self.parser.feed_token(token)
        self._accepted_from = self.parser.parser_state.state_stack.copy()
        if token.type == "_END":
            self.statement = []
            return
        self.statement.append(token)
        if token.type == "LPAR":
            self.unclosed.append(token)
            if len(self.unclosed) > MAX_NESTING:
                raise too_deep(self.span(token))
        elif token.type == "RPAR":
            self.unclosed.pop()

    def expected(self) -> set[str]:
        """The terminals that could follow the last good token."""
        # A bad token may have set off reductions, so go back to the stack from before it.
        state = self.parser.parser_state
        state.state_stack = self._accepted_from.copy()
        state.value_stack = [None] * len(state.state_stack)
        return set(self.parser.accepts())

    def span(self, token: Token) -> Span:
        return Span(self.source, token.start_pos or 0, token.end_pos or 0, token.line or 1)
