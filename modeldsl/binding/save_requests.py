"""The statement that writes files, and the formats that a path may name."""

from __future__ import annotations

from typing import ClassVar

from modeldsl.binding.names import Names
from modeldsl.binding.request import Flag, MaybeWord, Request, Word, Words, suffix_of
from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.syntax import expression_nodes as ex

FIGURE_FORMATS = (".png", ".svg", ".pdf")
TABLE_FORMATS = (".csv", ".tsv", ".xlsx", ".parquet", ".json", ".md", ".html", ".tex")
MODEL_FORMATS = (".model", ".sql", ".py", ".r")


def check_format(path: ex.Word, formats: tuple[str, ...], what: str) -> None:
    if suffix_of(path) not in formats:
        hint = f"End the name with {phrasing.listing(formats, 12, 'or')}."
        if formats is TABLE_FORMATS:
            hint += " For a model, use .model, .sql, .py or .R."
        if suffix_of(path) in FIGURE_FORMATS:
            hint = f"For a figure, write `plot to {path.text}`."
        raise ScriptError(f"{path.text} does not name a format for {what}.", hint, path.span)


class Save(Request, rule="save"):
    needs_data: ClassVar[bool] = False

    to: Word
    table: MaybeWord = None
    only: Words = ()
    replace: Flag = False
    is_of_model: bool = False

    @property
    def is_of_script(self) -> bool:
        return bool(self.table and self.table.means("script"))

    @property
    def is_of_data(self) -> bool:
        return bool(self.table and self.table.text.lower() == "data")

    def check(self, names: Names) -> None:
        is_named = bool(self.table and names.kinds.get(self.table.text) == "model")
        is_other = (self.is_of_script or self.is_of_data) and not is_named
        self.is_of_model = suffix_of(self.to) in MODEL_FORMATS and not is_other
        if self.is_of_model:
            self.refuse("only", "A model is saved whole.", "Leave out `columns`.")
            names.need_model(self.table)
            return
        if not self.is_of_script:
            check_format(self.to, TABLE_FORMATS, "a table")
        else:
            self.refuse("only", "A script has no columns.", "Leave out `columns`.")
        if self.is_of_data:
            names.need("data set")
