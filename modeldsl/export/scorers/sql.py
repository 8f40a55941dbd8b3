"""A scorer as one SELECT that SQLite, DuckDB and PostgreSQL all take.

SQL has no variables, so each stage of the work is a named subquery that adds columns to the one
before. All of that is inside a subquery for each result, so that none of them is left in the table.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import ClassVar

from modeldsl.core import phrasing
from modeldsl.export.scorers.dialect import Dialect, indented, listed
from modeldsl.export.scorers.program import Assignment, Expr, Program, variables_in
from modeldsl.export.scorers.sql_functions import DATE_FIELDS, with_plain_functions
from modeldsl.export.scorers.values import NotExportable

MAX_VARIABLES = 1600  # PostgreSQL's limit on the columns of a subquery
# Stands for a line break inside quotes until the layout is done, which must not indent after it.
_QUOTED_NEWLINE = "\0"
_NUMBER = "CAST({detail} AS DOUBLE PRECISION)"


class Sql(Dialect):
    name = "SQL"
    comment_mark = "--"
    gap = "NULL"
    joiners: ClassVar[Mapping[str, str]] = {"and": "AND", "or": "OR"}
    forms: ClassVar[Mapping[str, str]] = {
        **{f: f"{f}({{0}})" for f in ("abs", "exp", "floor", "log10", "lower", "sqrt", "trim")},
        "true": "1 = 1",
        "false": "1 = 0",
        "==": "{0} = {1}",
        "!=": "{0} <> {1}",
        "among": "{0} IN ({detail})",
        "outside": "{0} NOT IN ({detail})",
        "missing": "{0} IS NULL",
        "present": "{0} IS NOT NULL",
        "coalesce": "coalesce({0}, {1})",
        "power": "power({0}, {1})",
        "log": "ln({0})",
        "replace": "replace({0}, {1}, {2})",
        "text": "CAST({0} AS TEXT)",
        "whole": "CAST({0} AS BIGINT)",
        "double": "CAST({0} AS DOUBLE PRECISION)",
        "rest": "substr({0}, 2)",
        "without_digits": "trim({0}, '0123456789')",
        "like": "{0} LIKE {1}",
        **{
            f"{field}_digits": f"CAST(substr({{0}}, {place}) AS DOUBLE PRECISION)"
            for field, place in DATE_FIELDS.items()
        },
        "padded": "({0} || substr({1}, length({0}) + 1))",
        # SQLite casts any text to some number, and the others keep NaN, which is above them all.
        "read_number": f"CASE WHEN {{detail}} = {_NUMBER} AND abs({_NUMBER}) < 1e308\n"
        f"    THEN {_NUMBER} END",
        "read_text": "CAST({detail} AS TEXT)",
        "is_written": "lower(trim(CAST({detail} AS TEXT))) NOT IN (SELECT word FROM gap_words)",
    }

    def usage(self, outputs: Sequence[str]) -> str:
        return "It reads a table or view called `data`, in SQLite, DuckDB or PostgreSQL."

    def quoted(self, text: str, mark: str = "'") -> str:
        if "\0" in text:
            raise NotExportable(f"The text {text!a}", "SQL has no null character")
        return mark + text.replace(mark, 2 * mark).replace("\n", _QUOTED_NEWLINE) + mark

    def column(self, name: str) -> str:
        # Without the table's name, SQLite would take a column that is not there for text.
        return "data." + self.quoted(name, '"')

    def number(self, value: float) -> str:
        """`2` would divide as an integer, and DuckDB reads `0.1` as a decimal but `0.1e0` not."""
        text = repr(value + 0.0)
        return text if "e" in text or (value % 1 == 0 and abs(value) < 1e4) else f"{text}e0"

    def cases(self, branches: Sequence[tuple[str, str]], otherwise: str, subject: str = "") -> str:
        whens = [f"WHEN {test} THEN {value}" for test, value in branches]
        last = [] if otherwise == self.gap else [f"ELSE {otherwise}"]
        return listed(f"CASE {subject}".strip() + " ", [*whens, *last], " END", "")

    def lookup(self, subjects: Sequence[str], table: Sequence[tuple[list[str], str]]) -> str:
        if len(subjects) == 1:
            return self.cases([(keys[0], value) for keys, value in table], self.gap, subjects[0])
        tests = (" AND ".join(map("{} = {}".format, subjects, keys)) for keys, _ in table)
        return self.cases(list(zip(tests, (value for _, value in table))), self.gap)

    def source(self, program: Program, header: Sequence[str]) -> str:
        _check_names(program)
        program = with_plain_functions(program)
        columns = [
            f"(\n{indented(self._subquery(program, value))}\n) AS " + self.quoted(name, '"')
            for name, value in program.outputs.items()
        ]
        select = "SELECT\n" + indented(",\n".join(["data.*", *columns])) + "\nFROM data;\n"
        opening = "\n".join(map(self.comment, header))
        return f"{opening}\n\n{select}".replace(_QUOTED_NEWLINE, "\n")

    def _subquery(self, program: Program, result: Expr) -> str:
        needed = program.needed_for([result])
        if len(needed) > MAX_VARIABLES:
            raise NotExportable(
                f"A model with {phrasing.count(len(needed), 'working column')}",
                f"the limit in SQL is {MAX_VARIABLES:,}",
                "Python and R have none.",
            )
        stages, parts = _stages(needed), []
        if any(node.operator == "is_written" for each in needed for node in each.value.walk()):
            words = self.wrapped(program.gap_words, "(VALUES ", ")", "({})")
            parts.append(f"gap_words(word) AS {words}")
        for place, stage in enumerate(stages, 1):
            columns = [
                self.commented(each.comment, f"{self.written(each.value)} AS {each.name}")
                for each in stage
            ]
            query = "SELECT" + " *," * (place > 1) + "\n" + indented(",\n".join(columns))
            query += f"\nFROM stage{place - 1}" * (place > 1)
            # Otherwise a database copies each column's formula into every use of it.
            parts.append(f"stage{place} AS MATERIALIZED (\n{indented(query)}\n)")
        return (
            "WITH " + ",\n".join(parts) + f"\nSELECT {self.written(result)} FROM stage{len(stages)}"
        )


def _stages(assignments: Sequence[Assignment]) -> list[list[Assignment]]:
    """Each assignment goes in the first stage that has all that it uses."""
    places: dict[str, int] = {}
    stages = defaultdict(list)
    for each in assignments:
        places[each.name] = max((places[name] + 1 for name in variables_in(each.value)), default=0)
        stages[places[each.name]].append(each)
    return [stages[place] for place in sorted(stages)]


def _check_names(program: Program) -> None:
    """SQLite and DuckDB ignore case even in quotes, and would read one column for the other."""
    spellings: dict[str, str] = {}
    for name in [*program.columns_read(), *program.outputs]:
        if other := spellings.get(name.lower()):
            why = "SQL cannot tell those two columns apart"
            raise NotExportable(f"`{other}` beside `{name}`", why, "Python and R can.")
        spellings[name.lower()] = name
