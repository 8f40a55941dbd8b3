"""A scorer as a function in base R."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar

from modeldsl.export.scorers.dialect import Dialect, helpers_in, helpers_used, indented, listed
from modeldsl.export.scorers.program import Program
from modeldsl.export.scorers.values import NotExportable

_IN_BASE = ("abs", "exp", "expm1", "floor", "log", "log2", "log10", "log1p", "round", "sqrt")
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}


class R(Dialect):
    name = "R"
    gap = "NA"
    forms: ClassVar[Mapping[str, str]] = {
        **{name: f"{name}({{0}})" for name in _IN_BASE},
        "true": "TRUE",
        "false": "FALSE",
        "among": "is.element({0}, c({detail}))",
        "outside": "outside({0}, c({detail}))",
        "missing": "is.na({0})",
        "present": "!is.na({0})",
        "coalesce": "coalesce({0}, {1})",
        "power": "power({0}, {1})",
        "normal_cdf": "stats::pnorm({0})",
        "year": "(calendar({0})$year + 1900)",
        "month": "(calendar({0})$mon + 1)",
        "label": "label({0})",
        "parse": "plain_number({0})",
        "lower": "tolower({0})",
        "trim": "trimws({0})",
        "replace": "gsub({1}, {2}, {0}, fixed = TRUE)",
        "read_number": "read_number({detail})",
        "read_date": "read_date({detail})",
        "read_text": "read_text({detail})",
        "is_written": "is_written(column({detail}))",
    }

    def usage(self, outputs: Sequence[str]) -> str:
        if "original" in outputs:
            return (
                "`predict_model(data)` gives `prediction`; "
                "`predict_model(data, original = TRUE)`, `original`."
            )
        return f"`predict_model(data)` gives a {'data frame' if len(outputs) > 1 else 'vector'}."

    def quoted(self, text: str) -> str:
        """In ASCII, so that it reads the same in every locale."""
        if "\0" in text:
            raise NotExportable(f"The text {text!a}", "R has no null character")
        return '"' + "".join(map(_escaped, text)) + '"'

    def cases(self, branches: Sequence[tuple[str, str]], otherwise: str) -> str:
        last = [] if otherwise == self.gap else [f"otherwise = {otherwise}"]
        return listed("cases(", [*map(", ".join, branches), *last], ")")

    def lookup(self, subjects: Sequence[str], table: Sequence[tuple[list[str], str]]) -> str:
        rows = (", ".join([*keys, value]) for keys, value in table)
        return listed(f"lookup(list({', '.join(subjects)}), ", rows, ")")

    def source(self, program: Program, header: Sequence[str]) -> str:
        outputs = {name: self.written(value) for name, value in program.outputs.items()}
        lines = [
            self.commented(each.comment, f"{each.name} <- {self.written(each.value)}")
            for each in program.needed_for(program.outputs.values())
        ]
        parameters, result = "data", f"rep_len({outputs['prediction']}, nrow(data))"
        if "original" in outputs:
            parameters = "data, original = FALSE"
            result = "rep_len(if (original) {original} else {prediction}, nrow(data))".format(
                **outputs
            )
        elif len(outputs) > 1:
            columns = listed("list(", outputs.values(), ")")
            lines.append(f"table <- as.data.frame(lapply({columns}, rep_len, nrow(data)))")
            lines.append(f"names(table) <- {listed('c(', map(self.quoted, outputs), ')')}")
            result = "table"
        code = "\n".join([*lines, result])
        helpers = helpers_used(code, helpers_in("helpers.R.txt", r"(\w+) <- function"))
        if any("gap_words" in helper for helper in helpers):
            helpers.insert(0, f"gap_words <- {self.wrapped(program.gap_words, 'c(', ')')}")
        body = indented("\n\n".join([*helpers, "# ---- The model ----", code]))
        opening = "\n".join(map(self.comment, header))
        return f"{opening}\n\npredict_model <- function({parameters}) {{\n{body}\n}}\n"


def _escaped(letter: str) -> str:
    is_plain = letter.isascii() and letter.isprintable()
    return _ESCAPES.get(letter) or (letter if is_plain else f"\\U{{{ord(letter):x}}}")
