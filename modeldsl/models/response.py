"""The response: its family, its event, and the scale that it is on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Floats, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset
from modeldsl.data.steps import Let
from modeldsl.families.family import BINOMIAL, GAUSSIAN, POISSON, Family
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.printing import written


@dataclass(frozen=True)
class Transform:
    undo: Callable[[Floats], Floats]
    log_slope: Callable[[Floats], Floats]  # of the transform, at the original values
    base: float | None = None  # of a logarithm


def _logarithm(base: float) -> Transform:
    return Transform(lambda z: base**z, lambda y: -np.log(y * np.log(base)), base)


_TRANSFORMS = {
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
    outcomes: tuple[str, str] | None = None  # a category's two levels, the event second
    call: ex.Call | None = None  # the logarithm or square root that it is

    @classmethod
    def learn(
        cls, expression: ex.Node, values: Column, family: Family | None, data: Dataset, notes: Notes
    ) -> Response:
        """`values` are those of the model's rows."""
        name = written(expression)
        if values.kind == "date":
            hint = f"`number({name})` gives its days since 1970."
            raise ScriptError(f"The response `{name}` is a date.", hint, expression.span)
        if values.is_constant:
            raise ScriptError(
                f"`{name}` is {values.text_at(0)} in {'all ' * (len(values) > 1)}"
                f"{phrasing.count(len(values), 'row')}, so there is nothing to explain.",
                "A model needs rows whose responses differ.",
                expression.span,
            )
        if values.levels is not None:
            return cls(expression, BINOMIAL, _outcomes(expression, values, family))
        if family is None and ((values.values == 0) | (values.values == 1)).all():
            notes.say(
                f"`{name}` is only ever 0 or 1, and gets a linear model. "
                "For logistic regression, add `family binomial`."
            )
        family, call = family or GAUSSIAN, as_call(expression, data)
        is_transformed = call and call.function in _TRANSFORMS and family.is_linear
        return cls(expression, family, call=call if is_transformed else None)

    @property
    def name(self) -> str:
        return written(self.expression)

    @property
    def transform(self) -> Transform | None:
        return _TRANSFORMS[self.call.function] if self.call else None

    @property
    def original_name(self) -> str:
        return argument_name(self.call, self.expression) if self.call else self.name

    def original(self, values: Floats) -> Floats:
        return self.transform.undo(values) if self.transform else values

    @property
    def labels(self) -> tuple[str, str]:
        return self.outcomes or ("0", "1")

    @property
    def event(self) -> str:
        return f"{self.name} = {self.labels[1]}"

    @property
    def target(self) -> str:
        """What a prediction is of."""
        return f"chance that {self.event}" if self.family is BINOMIAL else self.name

    def read(self, values: Column, rows: Positions, weights: Floats | None = None) -> Floats:
        """The response as numbers, with NaN for a gap."""
        if self.outcomes:
            known = values.with_levels(self.outcomes)
            self._refuse(
                known.missing & ~values.missing, values, rows, "is neither of its outcomes"
            )
            return known.per_level([0.0, 1.0], np.nan)
        y = values.values
        self._refuse(np.abs(y) > 1e150, values, rows, "is too large to square")
        if self.family is POISSON:
            self._refuse((y < 0) | (y % 1 > 0), values, rows, "is not a count: 0, 1, 2, ...")
        elif self.family is BINOMIAL:
            # With weights, as in R, the response may be the share of that many trials.
            hits = y if weights is None else y * weights
            is_share = (y > 0) & (y < 1) & (np.abs(hits - np.round(hits)) <= 0.01) & (hits > 0.5)
            self._refuse(
                (y != 0) & (y != 1) & ~is_share & ~np.isnan(y), values, rows, "is not 0 or 1"
            )
        return y

    def _refuse(self, bad: np.ndarray, values: Column, rows: Positions, fault: str) -> None:
        if not bad.any():
            return
        first = int(bad.argmax())
        hint = {
            GAUSSIAN: "Rescale it with `let`.",
            POISSON: "For a rate, model the count and add `offset(log(exposure))`. For an amount, "
            "leave out `family`.",
            BINOMIAL: f"It must be {self.labels[0]} or {self.labels[1]}. A condition such as "
            f"`{self.name} == ...` makes a response; a share needs `weights` for its trials.",
        }[self.family]
        raise ScriptError(
            f"`{self.name}` is {values.text_at(first)} in row {rows[first]}, which {fault}"
            + ("." if not fault.endswith(".") else ""),
            hint,
            self.expression.span,
        )


def _outcomes(expression: ex.Node, values: Column, family: Family | None) -> tuple[str, str]:
    name, levels = written(expression), values.used_levels()
    if len(levels) > 2:
        raise ScriptError(
            f"The response `{name}` is a category with {len(levels):,} levels; a model takes a "
            "number, or two levels.",
            f'Make it two with a condition: `let chosen = {name} == "{levels[-1]}"`.',
            expression.span,
        )
    if family not in (None, BINOMIAL):
        raise ScriptError(
            f"The response `{name}` is a category, which needs logistic regression.",
            f'Leave out `family`, or make it a number: `number({name} == "{levels[1]}")`.',
            expression.span,
        )
    return levels[0], levels[1]
