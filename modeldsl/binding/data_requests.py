"""The statements that load, show and change data."""

from __future__ import annotations

from typing import Annotated, ClassVar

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
    text,
    whole,
)
from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.data.examples import EXAMPLES
from modeldsl.data.names import name_after_file
from modeldsl.syntax.nodes import Clause

_MOST_SKIPPED = 1_000_000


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

    def check(self, names: Names) -> None:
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
        names.define(self.name, "data set")


class LoadExample(Request, rule="load_example"):
    needs_data: ClassVar[bool] = False

    example: Annotated[str, one_of(EXAMPLES, "example", "examples")]
    alias: Text = None

    def declare(self, names: Names) -> None:
        names.define(self.alias or self.example, "data set")


class Use(Request, rule="use"):
    needs_data: ClassVar[bool] = False

    target: Word

    def check(self, names: Names) -> None:
        if (name := self.target.text) not in names.kinds and not names.is_partial:
            hint = phrasing.suggestion(name, names.kinds, "names")
            hint = f"To read a file, write `load {name}`." if "." in name else hint
            self.refuse("target", f"Nothing is called `{name}`.", hint)

    def declare(self, names: Names) -> None:
        if kind := names.kinds.get(self.target.text):
            names.current.add(kind)


class List(Request, rule="list"):
    needs_data: ClassVar[bool] = False


class Head(Request, rule="head"):
    count: Annotated[int, whole(1)] = 6


class Describe(Request, rule="describe"):
    columns: Words = ()
    group: MaybeWord = None


class Correlate(Request, rule="correlate"):
    columns: Words = ()


class Let(Request, rule="let"):
    column: Word
    value: Expression


class Factor(Request, rule="factor"):
    columns: Words
    levels: Words = ()
    baseline: MaybeWord = None
    ordered: Flag = False

    def check(self, names: Names) -> None:
        if self.levels:
            hint = "The first of the listed levels is the baseline."
            self.refuse("baseline", "`levels` and `baseline` do not go together.", hint)


class Rename(Request, rule="rename"):
    column: Word
    new_name: Word


class Filter(Request, rule="filter"):
    value: Expression


class Drop(Request, rule="drop"):
    columns: Words


class DropMissing(Request, rule="drop_missing"):
    columns: Words = ()


class Fill(Request, rule="fill"):
    filler: Word
    columns: Words = ()


class Split(Request, rule="split"):
    share: Share = 0.0
    where: MaybeExpression = None
    seed: Seed = 1
    stratify: MaybeWord = None
    parts: Words = ()

    @property
    def part_names(self) -> list[str]:
        return [word.text for word in self.parts] or ["train", "test"]

    def check(self, names: Names) -> None:
        if len(set(self.part_names)) < 2:
            raise ScriptError("The two parts need different names.", "Write `as train, test`.")
        for clause in ("seed", "stratify") if self.where else ():
            self.refuse(clause, f"`{clause}` is for a random split.", "Leave it out.")

    def declare(self, names: Names) -> None:
        for name in self.part_names:
            names.define(name, "data set")
