"""The statements that steer a script, and draw."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Annotated, ClassVar

from modeldsl.binding.names import Names
from modeldsl.binding.request import (
    Expression,
    Expressions,
    Flag,
    MaybeWord,
    Request,
    Text,
    Word,
    Words,
    positive,
    text,
)
from modeldsl.binding.save_requests import FIGURE_FORMATS, check_format
from modeldsl.core.errors import ScriptError
from modeldsl.expressions.evaluator import inputs_of
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.printing import written


class Param(Request, rule="param"):
    needs_data: ClassVar[bool] = False

    parameter: Annotated[str, text]
    default: Word

    def check(self, names: Names) -> None:
        if not re.fullmatch(r"[^\W\d]\w*", self.parameter):
            hint = "Use letters, digits and `_`, and start with a letter."
            self.refuse("parameter", f"`{self.parameter}` cannot name a parameter.", hint)

    def declare(self, names: Names) -> None:
        # Quotes make text, but backticks make a column.
        is_text = self.default.quoted and not self.given["default"].text.startswith("`")
        value = names.overrides.get(self.parameter, self.default.text)
        names.parameters[self.parameter] = replace(self.default, text=value, quoted=is_text)


class Expect(Request, rule="expect"):
    needs_data: ClassVar[bool] = False

    value: Expression


def _check_one_variable(side: ex.Node) -> None:
    """After `~`, a reader takes `a + b` for two predictors, so it must not quietly be their sum."""
    if not isinstance(side, ex.Operation) or set(side.operators) not in ({"+"}, {"*"}):
        return
    parts = [written(part) for part in side.operands if inputs_of(part)]
    if len(parts) > 1:
        raise ScriptError(
            f"A plot has one column across, and `{written(side)}` reads as several.",
            f"To show another, write `{parts[0]} color {parts[1]}` or use `facet`. For "
            f"arithmetic, write `I({written(side)})`.",
            side.span,
        )


class Plot(Request, rule="plot"):
    needs_data: ClassVar[bool] = False

    pair: Expressions = ()
    variables: Expressions = ()
    color: MaybeWord = None
    facet: Words = ()
    line: Words = ()
    band: Flag = False
    smooth: Flag = False
    jitter: Flag = False
    label: MaybeWord = None
    binwidth: Annotated[float | None, positive] = None
    picture: Text = None  # of the current model
    columns: Words = ()
    title: Text = None
    xlabel: Text = None
    ylabel: Text = None
    xlim: Words = ()
    ylim: Words = ()
    to: MaybeWord = None
    replace: Flag = False

    @property
    def lines(self) -> tuple[ex.Word | None, ...]:
        """The models to draw; None is the current one. A band needs some curve to go round."""
        has_line = "line" in self.given or (self.band and not self.smooth)
        return (self.line or (None,)) if has_line else ()

    def check(self, names: Names) -> None:
        if self.to:
            check_format(self.to, FIGURE_FORMATS, "a figure")
        else:
            self.refuse("replace", "`replace` is for a file.", "Add `to figure.png`.")
        for side in self.pair[1:]:
            _check_one_variable(side)
        if self.pair or self.variables:
            names.need("data set")
        for clause, limits in (("xlim", self.xlim), ("ylim", self.ylim)):
            if len(limits) != 2:
                hint = f"Write it like `{clause} 0, 100`."
                self.refuse(clause, f"`{clause}` takes a lower and an upper limit.", hint)
        if self.picture not in ("effects", "added"):
            hint = "It draws the current model, which `use` chooses."
            self.refuse("columns", f"`plot {self.picture}` takes no names.", hint)
        if self.picture:
            names.need("model")
        if self.lines and "model" not in names.current and not names.is_partial:
            word = "line" if "line" in self.given else "band"
            raise ScriptError(
                f"There is no model yet for `{word}` to draw.",
                "`fit` one first, or add `smooth` for a trend that needs none.",
                self.given[word],
            )
        for model in self.lines:
            names.need_model(model)


class Help(Request, rule="help"):
    needs_data: ClassVar[bool] = False

    topic: MaybeWord = None


class Quit(Request, rule="quit"):
    needs_data: ClassVar[bool] = False
