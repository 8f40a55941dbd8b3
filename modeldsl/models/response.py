"""The response: its family, its event, and the scale that it is on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Floats, Positions
from modeldsl.core.errors import ScriptError, pointing_at
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset
from modeldsl.data.steps import Let
from modeldsl.expressions.coercion import as_numbers
from modeldsl.families import FAMILIES
from modeldsl.families.family import Family, Fault
from modeldsl.families.links import Link
from modeldsl.formula.terms import response_parts
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.printing import written, written_text


@dataclass(frozen=True)
class Transform:
    undo: Callable[[Floats], Floats]
    log_slope: Callable[[Floats], Floats]  # of the transform, at the original values
    base: float | None = None  # of a logarithm


def _logarithm(base: float) -> Transform:
    return Transform(lambda z: base**z, lambda y: -np.log(y * np.log(base)), base)


TRANSFORMS = {
    "log": _logarithm(np.e),
    "log2": _logarithm(2.0),
    "log10": _logarithm(10.0),
    "log1p": Transform(np.expm1, lambda y: -np.log1p(y), np.e),
    "sqrt": Transform(lambda z: np.maximum(z, 0) ** 2, lambda y: -np.log(2 * np.sqrt(y))),
}


def as_call(expression: ex.Node, data: Dataset) -> ex.Call | None:
    """The function call that an expression is, looking through a column that `let` made."""
    expression = ex.unwrapped(expression)
    if isinstance(expression, ex.Call) and expression.function == "I":
        return as_call(expression.operands[0], data)
    for step in reversed(data.steps):
        if isinstance(expression, ex.Name) and step.target == expression.text:
            if isinstance(step, Let):
                return as_call(step.expression, replace(data, steps=()))
            expression = ex.Name(step.inputs[0])  # a rename or a fill keeps the scale
    return expression if isinstance(expression, ex.Call) else None


def argument_name(call: ex.Call, known_as: ex.Node) -> str:
    """What to call the x of log(x), even after `let x = log(x)`."""
    name = written(call.operands[0])
    return f"{name} (before the {call.function})" if call.operands[0] == known_as else name


@dataclass(frozen=True)
class Response:
    expression: ex.Node
    family: Family
    call: ex.Call | None = None  # the logarithm or square root that it is

    @classmethod
    def learn(
        cls,
        expression: ex.Node,
        values: Sequence[Column],
        family: Family | None,
        link: Link | None,
        data: Dataset,
        notes: Notes,
    ) -> Response:
        """`values` are those of its parts, in the model's rows."""
        name, first, part = written(expression), values[0], response_parts(expression)[0]
        if first.kind == "date":
            hint = (
                f"`number({written(part)})` gives its days since 1970; two dates subtract to days."
            )
            raise ScriptError(f"The response `{written(part)}` is a date.", hint, part.span)
        if all(column.is_constant for column in values):
            raise ScriptError(
                f"`{written(part)}` is {first.text_at(0)} in {'all ' * (len(first) > 1)}"
                f"{phrasing.count(len(first), 'row')}, so there is nothing to explain.",
                "A model needs rows whose responses differ.",
                expression.span,
            )
        with pointing_at(expression.span):
            chosen = _family_for(name, values, family)
        if not family and not chosen.labels and np.isin(first.values, (0, 1)).all():
            notes.say(
                f"`{name}` is only ever 0 or 1, and gets a linear model. "
                "For logistic regression, add `family binomial`."
            )
        chosen, call = chosen.with_link(link) if link else chosen, as_call(expression, data)
        is_transformed = call and call.function in TRANSFORMS and chosen.response_has_free_scale
        return cls(expression, chosen, call if is_transformed else None)

    @property
    def parts(self) -> tuple[ex.Node, ...]:
        return response_parts(self.expression)

    @property
    def name(self) -> str:
        return written(self.expression)

    @property
    def transform(self) -> Transform | None:
        return TRANSFORMS[self.call.function] if self.call else None

    @property
    def original_name(self) -> str:
        return argument_name(self.call, self.expression) if self.call else self.name

    def original(self, values: Floats) -> Floats:
        return self.transform.undo(values) if self.transform else values

    @property
    def predicted(self) -> str:
        return self.family.predicted(self.name)

    @property
    def the_predicted(self) -> str:
        """As it stands in a sentence: "tip", but "the chance that ..."."""
        return self.name if self.predicted == self.name else f"the {self.predicted}"

    def read(
        self, values: Sequence[Column], rows: Positions, weights: Floats | None = None
    ) -> Floats:
        """The response as numbers, with NaN for a gap."""
        first = values[0]
        if levels := self.family.levels:
            known = first.as_category().with_levels(levels)
            hint = f"It must be {phrasing.listing(levels, 12, 'or')}, as in training."
            unknown = Fault(known.missing & ~first.missing, "is none of its outcomes", hint)
            _refuse(unknown, self.expression, first, rows)
            return known.per_level(np.arange(len(levels), dtype=float), np.nan)
        y = as_numbers(first, self.parts[0])
        if len(values) > 1:
            y = np.column_stack([y, _events(self.parts, values[1], rows)])
        fault = self.family.fault(self.name, y, weights)
        _refuse(fault._replace(rows=fault.rows & ~first.missing), self.parts[0], first, rows)
        return y


def _family_for(name: str, values: Sequence[Column], asked: Family | None) -> Family:
    """The family that was asked for, or else the usual one for such a response."""
    first = values[0]
    if len(values) > 1:
        if asked and asked.name != "cox":
            raise ScriptError(f"`{name}` needs a Cox model.", "Leave out `family`.")
        return FAMILIES["cox"]
    if first.levels is None:
        return (asked or FAMILIES["gaussian"]).for_numbers(name, first.values)
    levels = first.used_levels()
    usual = "binomial" if len(levels) == 2 else "ordinal" if first.ordered else "multinomial"
    return (asked or FAMILIES[usual]).for_levels(name, levels)


def _events(parts: Sequence[ex.Node], values: Column, rows: Positions) -> Floats:
    """Any coding but 0 and 1 is refused, since files differ on which code means censored."""
    events = values.as_ones() if values.is_truth else values.values
    is_plain = values.is_truth or values.kind == "number"
    bad = ~values.missing & ~(np.isin(events, (0, 1)) if is_plain else np.False_)
    if bad.any():
        time, event = map(written, parts)
        code = values.as_category().used_levels()[-1]
        code = code if is_plain else written_text(code)
        hint = f"Say which value is the event, as in `survival({time}, {event} == {code})`."
        _refuse(
            Fault(bad, "is not 0 for censored or 1 for the event", hint), parts[1], values, rows
        )
    return events


def _refuse(fault: Fault, part: ex.Node, values: Column, rows: Positions) -> None:
    if fault.rows.any():
        first = int(fault.rows.argmax())
        message = (
            f"`{written(part)}` is {values.text_at(first)} in row {rows[first]}, which {fault.what}"
        )
        raise ScriptError(message.removesuffix(".") + ".", fault.hint, part.span)
