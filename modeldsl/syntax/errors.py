"""Says in the user's words why a statement does not parse."""

from __future__ import annotations

import regex
from lark import UnexpectedInput

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError, Span
from modeldsl.syntax.grammar import Reader, keywords
from modeldsl.syntax.habits import habit_hint

_ROLES = {
    "COLUMN": "a column",
    "NUMBER": "a number",
    "MODEL": "a model's name",
    "MODEL_OR_METRIC": "a model or a metric",
    "DATA_OR_MODEL": "the name of a data set or a model",
    "NEW_NAME": "a name",
    "CRITERION": "a criterion such as `aic`",
    "FAMILY": "a family such as `binomial`",
    "LINK": "a link such as `probit`",
    "TABLE": "a table's name",
    "PATH": "a file's path",
    "DATA": "a data set or a file's path",
    "DEFAULT": "a value",
    "MARK": "a character in quotes",
    "EXAMPLE": "an example's name",
    "VALUE": "a value",
    "TILDE": "`~`",
    "EQUALS": "`=`",
    "COMMA": "a comma",
    "RPAR": "`)`",
}
_QUOTES = set("\"'“”„‘’`")
_LOGIC = {"and", "or", "not", "in", "is"}


def syntax_error(reader: Reader, problem: UnexpectedInput) -> ScriptError:
    source = reader.source
    token = getattr(problem, "token", None)
    ended = token is not None and token.type in ("$END", "_END")
    if ended:
        start = end = reader.statement[-1].end_pos or 0
    else:
        start = problem.pos_in_stream or 0
        end = regex.compile(r"`[^`\n]+`|[\w.]+|.", regex.S).match(source, start).end()
    span = Span.of(source, start, end)
    expected = reader.expected()
    words = sorted(keywords()[name] for name in expected if name in keywords())
    began = (reader.statement[0].start_pos or 0) if reader.statement else start
    rest_of_line = source[end:].partition("\n")[0]
    habit = habit_hint((source[began:end] + rest_of_line)[:300])
    # `y ~ mpg weight` lacks a `+`: as a clause, `weights` would have had a column after it.
    is_last_term = "SIGN" in expected and regex.match(r"\s*(?:$|[-+*;#])", rest_of_line)
    guess = habit or (None if is_last_term else phrasing.did_you_mean(span.text, words))

    if span.text in _QUOTES and not _QUOTES & set(rest_of_line):
        return ScriptError("This quote is never closed.", "Close it on the same line.", span)
    if not reader.statement:
        hint = guess or "`help` lists the statements."
        return ScriptError(f"{_shown(span.text)} does not start a statement.", hint, span)
    if reader.unclosed and (ended or span.line > (reader.statement[-1].line or 0)):
        hint = habit or "Add the `)` that goes with it."
        return ScriptError("This `(` is never closed.", hint, reader.span(reader.unclosed[-1]))

    wanted = _wanted(expected, words)
    if ended:
        message = f"The statement ends too soon: {wanted} should follow `{reader.statement[-1]}`."
    elif "_END" in expected:
        message = f"{_shown(span.text)} does not belong here."
    else:
        message = f"Expected {wanted} here, not {_shown(span.text)}."
    began_on = reader.statement[0].line or 0
    if not ended and span.line > began_on and not reader.unclosed:
        message += f" This line goes on from line {began_on}, whose statement was left open."
    hint = guess or _advice(reader, span.text, expected, words)
    if not guess and (clause := phrasing.closest(span.text, set(words) - _LOGIC)):
        hint += f" Or did you mean `{clause}`?"
    return ScriptError(message, hint, span)


def _shown(text: str) -> str:
    return text if text.startswith("`") and len(text) > 1 else f"`{text[:60]}`"


def _wanted(expected: set[str], words: list[str]) -> str:
    roles = [phrase for role, phrase in _ROLES.items() if role in expected]
    return phrasing.listing(roles + [f"`{w}`" for w in words if w not in _LOGIC], 12, "or")


def _advice(reader: Reader, found: str, expected: set[str], words: list[str]) -> str:
    keyword, last = reader.statement[0].lower(), reader.statement[-1]
    is_word = found[:1].isalnum()
    if is_word and last.type in ("PATH", "DATA", "VALUE") and "_END" in expected:
        return f"Text with spaces needs quotes. `help {keyword}` lists the clauses."
    has_tilde = "~" in reader.source[last.end_pos :].partition("\n")[0].partition(";")[0]
    if is_word and "TILDE" in expected and has_tilde:
        return f"A name with spaces goes in backticks: `{last} {found}`."
    if is_word and "TILDE" in expected and keyword != "plot":
        return f"Put `~` between the response and its predictors: `{last} ~ {found}`."
    if is_word and last.type == "COLUMN" and expected & {"SIGN", "COMMA"}:
        joiner = "`+` between terms" if "SIGN" in expected else "commas between columns"
        return f"Put {joiner}, or backticks around a name with spaces: `{last} {found}`."
    if found == "," and "SIGN" in expected and not reader.unclosed:
        return "Join a formula's terms with `+`. Clauses follow it without commas."
    if found and found in "<>=!" and "SIGN" in expected and "COMPARATOR" not in expected:
        return "In a formula, a comparison goes inside `I()`: `I(age > 40)`."
    if found.isdigit() and "COLUMN" in expected:
        return f"A name that reads as a number goes in backticks: `{found}`."
    if "_END" in expected and (clauses := [w for w in words if w not in _LOGIC]):
        return f"`{keyword}` can go on with {phrasing.listing(clauses, 20, 'or')}."
    return f"`help {keyword}` shows its form, with an example."
