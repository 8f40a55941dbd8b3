"""The statements that load, show and change data."""

from __future__ import annotations

from typing import Annotated, ClassVar

from modeldsl.binding.model_requests import check_model_name
from modeldsl.binding.names import Names
from modeldsl.binding.request import (
    Expression,
    Flag,
    MaybeExpression,
    MaybeWord,
    Request,
    Seed,
    Share,
    Text,
    Word,
    Words,
    one_of,
    share,
    suffix_of,
    text,
    whole,
)
from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.data.examples import EXAMPLES
from modeldsl.data.names import name_after_file
from modeldsl.expressions.validation import check_expression
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.nodes import Clause, Figure

_MOST_SKIPPED = 1_000_000
_MOST_SIMULATED = 1_000_000_000
_MOST_PREDICTORS = 100_000


def _separator(clause: Clause) -> str:
    words = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
    return words.get(text(clause).lower(), text(clause))


class Load(Request, rule="load"):
    needs_data: ClassVar[bool] = False

    path: Word
    alias: Text = None
    sheet: Text = None
    separator: Annotated[str | None, _separator] = None
    decimal: Text = None
    encoding: Text = None
    skip: Annotated[int | None, whole(0, _MOST_SKIPPED)] = None
    through: Annotated[int | None, whole(1)] = None
    no_header: Flag = False
    missing: Words = ()
    dates: Text = None
    every_row: Flag = False

    @property
    def name(self) -> str:
        return self.alias or name_after_file(self.path.text)

    @property
    def is_of_model(self) -> bool:
        return suffix_of(self.path) == ".model"

    def check(self, names: Names) -> None:
        if self.is_of_model:
            for clause in self.given.keys() - {"path", "alias"}:
                self.refuse(clause, "A model is loaded as it was saved.", "It takes only `as`.")
            self.given.setdefault("alias", self.given["path"])
            check_model_name(self, self.name)
        if self.decimal not in (".", ","):
            self.refuse(
                "decimal", "The decimal mark is a point or a comma.", 'Write `decimal ","`.'
            )
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\0'):
            hint = 'Write one character in quotes, such as ";", or `tab` or `space`.'
            self.refuse("separator", "That is not a separator.", hint)
        if (self.through or 0) <= (self.skip or 0):
            message = "`through` names a line that `skip` leaves out."
            self.refuse("through", message, "Both count from the top of the file.")

    def declare(self, names: Names) -> None:
        names.define(self.name, "model" if self.is_of_model else "data set")
        if self.is_of_model:
            names.loaded_models.add(self.name)


class LoadExample(Request, rule="load_example"):
    needs_data: ClassVar[bool] = False

    example: Annotated[str, one_of(EXAMPLES, "example", "examples")]
    alias: Text = None

    def declare(self, names: Names) -> None:
        names.define(self.alias or self.example, "data set")


def _correlation(clause: Clause) -> float:
    size = share(with_ends=True)(clause)
    is_negative = len(clause.values) > 1 and clause.values[0] != ex.Word("+")
    return -size if is_negative else size


class Simulate(Request, rule="simulate"):
    needs_data: ClassVar[bool] = False

    count: Annotated[int, whole(1, _MOST_SIMULATED)]
    predictors: Annotated[int, whole(0, _MOST_PREDICTORS)] = 0
    correlation: Annotated[float, _correlation] = 0.0
    seed: Seed = 1
    alias: Annotated[str, text] = "simulated"

    def check(self, names: Names) -> None:
        if self.predictors < 2:
            message = "A correlation needs two predictors or more."
            self.refuse("correlation", message, "Add `predictors 2`.")
        elif self.correlation < -1 / (self.predictors - 1):
            self.refuse(
                "correlation",
                f"No {self.predictors} columns can all have so negative a correlation.",
                f"The lowest is -1/{self.predictors - 1}.",
            )

    def declare(self, names: Names) -> None:
        names.define(self.alias, "data set")


class Use(Request, rule="use"):
    needs_data: ClassVar[bool] = False

    target: Word

    def check(self, names: Names) -> None:
        if (name := self.target.text) not in names.kinds and not names.is_partial:
            hint = phrasing.suggestion(name, names.kinds, "names")
            hint = f"To read a file, write `load {name}`." if "." in name else hint
            self.refuse("target", f"Nothing is called `{name}`.", hint)

    def declare(self, names: Names) -> None:
        if self.target.text in names.kinds:
            names.use(self.target.text)


class List(Request, rule="list"):
    needs_data: ClassVar[bool] = False


class Head(Request, rule="head"):
    count: Annotated[int, whole(1)] = 6
    columns: Words = ()


class Describe(Request, rule="describe"):
    columns: Words = ()
    group: MaybeWord = None


class Summarize(Request, rule="summarize"):
    figures: Annotated[tuple[Figure, ...], lambda clause: clause.values]
    groups: Words = ()
    alias: Text = None

    def check(self, names: Names) -> None:
        for figure in self.figures:
            check_expression(figure.value)

    def declare(self, names: Names) -> None:
        if self.alias:
            names.define(self.alias, "data set", is_current=False)


class Tabulate(Request, rule="tabulate"):
    columns: Words

    def check(self, names: Names) -> None:
        if len(self.columns) > 2:
            hint = "For more, write `summarize count() by a, b, c`."
            self.refuse("columns", "`table` takes one column or two.", hint)


class Correlate(Request, rule="correlate"):
    columns: Words = ()


class Let(Request, rule="let"):
    column: Word
    value: Annotated[ex.Node, lambda clause: clause.values[-1]]

    def check(self, names: Names) -> None:
        check_expression(self.value, may_draw=True)


class Factor(Request, rule="factor"):
    columns: Words
    levels: Words = ()
    baseline: MaybeWord = None
    ordered: Flag = False
    rare: Annotated[int | None, whole(1)] = None

    def check(self, names: Names) -> None:
        if self.levels:
            hint = "The first of the listed levels is the baseline."
            self.refuse("baseline", "`levels` and `baseline` do not go together.", hint)


class Rename(Request, rule="rename"):
    column: Word
    new_name: Word


class Filter(Request, rule="filter"):
    value: Expression


class Sort(Request, rule="sort"):
    columns: Words
    descending: Flag = False


class Keep(Request, rule="keep_columns"):
    columns: Words


class Drop(Request, rule="drop"):
    columns: Words


class DropMissing(Request, rule="drop_missing"):
    columns: Words = ()


class DropDuplicates(Request, rule="drop_duplicates"):
    columns: Words = ()


class Fill(Request, rule="fill"):
    filler: Word
    columns: Words = ()


class Split(Request, rule="split"):
    share: Share = 0.0
    where: MaybeExpression = None
    seed: Seed = 1
    stratify: MaybeWord = None
    grouping: MaybeWord = None
    parts: Words = ()

    @property
    def part_names(self) -> list[str]:
        return [word.text for word in self.parts] or ["train", "test"]

    def check(self, names: Names) -> None:
        if len(set(self.part_names)) < 2:
            raise ScriptError("The two parts need different names.", "Write `as train, test`.")
        for clause in ("seed", "stratify") if self.where else ():
            self.refuse(clause, f"`{clause}` is for a random split.", "Leave it out.")
        if self.where or self.stratify:
            other = "where" if self.where else "stratify"
            self.refuse("grouping", f"`group` and `{other}` do not go together.", "Keep one.")

    def declare(self, names: Names) -> None:
        for name in self.part_names:
            names.define(name, "data set")


class Undo(Request, rule="undo"):
    needs_data: ClassVar[bool] = False
