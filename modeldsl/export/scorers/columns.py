"""Reads a scorer's raw columns, and gives them the steps that they had in training."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import replace

from modeldsl.core import phrasing
from modeldsl.core.columns import Column
from modeldsl.core.numerals import as_float
from modeldsl.data.replay import Preparation
from modeldsl.data.steps import POOLED, Draw, Factor, Fill, Let, Pool, Rename, Step
from modeldsl.export.scorers.expressions import Translator
from modeldsl.export.scorers.program import Constant, Program, all_of, call, cases, lookup, outside
from modeldsl.export.scorers.values import NotExportable, Value
from modeldsl.io.grid import Options

# As databases and data frames write them. SQLite has only 1 and 0.
_TRUTHS = {"true": ("true", "True", "TRUE"), "false": ("false", "False", "FALSE")}
_BITS = {"true": ("1", "1.0"), "false": ("0", "0.0")}


def gap_marks(inputs: Preparation) -> Options:
    return Options(missing=inputs.conventions.get("missing"))


class Columns:
    """Each column, as it stands after the steps."""

    def __init__(self, program: Program, inputs: Preparation) -> None:
        self.program, self.inputs = program, inputs
        self.values: dict[str, Value] = {}
        self.raw: dict[str, Column] = {}  # the patterns of those that are read
        for step in inputs.steps:
            self.values[step.target] = self._after(step)

    def __call__(self, name: str) -> Value:
        if name not in self.values:
            self.values[name] = self._read(name, self.inputs.raw[name])
        return self.values[name]

    def _read(self, name: str, pattern: Column) -> Value:
        self.raw[name] = pattern
        if pattern.levels is not None:
            return replace(
                self._category(name, pattern.levels),
                ordered=pattern.ordered,
                has_decimal_point=pattern.decimal == ".",
            )
        held = self.program.let(name, call(f"read_{pattern.kind}", detail=name))
        is_unreadable = all_of([call("missing", held), call("is_written", detail=name)])
        comment = f"1 where {name} holds something that is not a {pattern.kind}"
        fault = self.program.let("fault", cases((is_unreadable, 1), otherwise=0), comment)
        marks = map(as_float, gap_marks(self.inputs).number_gaps)
        if pattern.kind == "number" and (codes := [x for x in marks if not math.isnan(x)]):
            held = self.program.let(name, cases((outside(held, codes), held)), "codes for a gap")
        return Value(held, pattern.kind, pattern.kind, faults=(fault,))

    def _category(self, name: str, levels: tuple[str, ...]) -> Value:
        text, is_padded = call("read_text", detail=name), any(lv != lv.strip() for lv in levels)
        held = self.program.let(name, text if is_padded else call("trim", text))
        gaps = [mark for mark in gap_marks(self.inputs).text_gaps if mark not in levels]
        text = cases((outside(held, gaps), held))
        if spellings := _other_spellings(levels):
            text = call("coalesce", lookup([held], spellings), text)
        return Value.text(self.program.let(name, text), levels)

    def _after(self, step: Step) -> Value:
        match step:
            case Draw():
                return self._read(step.target, self.inputs.raw[step.old])
            case Rename():
                return self(step.old)
            case Factor():
                return _as_factor(self(step.target), step)
            case Let():
                made = Translator(self.program, self, step.constants).value(step.expression)
            case Pool():
                made = _pooled(self(step.target), step)
            case Fill():
                made = _filled(self(step.target), step)
            case _:
                raise NotExportable(f"`{step}`", "a scorer has no such step")
        held = self.program.shared(made.held, step.target, str(step))
        return replace(made, held=held, test=None)


def _other_spellings(levels: tuple[str, ...]) -> dict[tuple[Constant, ...], Constant]:
    """`4` and `4.0` for the level `04`, and `TRUE` for `true`."""
    spellings: dict[str, str] = {}
    numbers = Counter(map(as_float, levels))
    is_truth = set(levels) <= set(_TRUTHS)
    for level in levels:
        others = [*_TRUTHS.get(level.lower(), ()), *(_BITS[level] if is_truth else ())]
        if not math.isnan(number := as_float(level)) and numbers[number] == 1:
            others += [phrasing.exact(number), repr(number)]
        spellings |= dict.fromkeys(others, level)
    known = set(levels)
    return {(other,): level for other, level in spellings.items() if other not in known}


def _as_factor(value: Value, step: Factor) -> Value:
    others = () if step.ordered and step.first else value.levels  # an order lists all its levels
    levels = tuple(dict.fromkeys([*map(value.spelling, step.first), *others]))
    ordered = step.ordered or (value.ordered and not step.first)
    return replace(value, kind="category", levels=levels, ordered=ordered)


def _pooled(value: Value, step: Pool) -> Value:
    if value.held_as == "category":
        is_kept, is_rare = value.is_one_of(step.kept)
        held = cases((is_kept, value.held), (is_rare, POOLED))
    else:
        kept = lookup([value.held], {(value.key(level),): level for level in step.kept})
        held = call("coalesce", kept, cases((call("present", value.held), POOLED)))
    return Value.text(held, [*step.kept, POOLED]).made_from(value)


def _filled(value: Value, step: Fill) -> Value:
    if not step.value.levels:
        made = replace(value, held=call("coalesce", value.held, Value.constant(step.value).held))
    elif (key := value.key(level := value.spelling(step.value.levels[0]))) is None:
        made = Value.text(call("coalesce", value.as_text(), level), [*value.levels, level])
    else:
        added = [level] if value.held_as == "category" else []  # a number has its place already
        levels = tuple(dict.fromkeys([*value.levels, *added]))
        made = replace(
            value, held=call("coalesce", value.held, key), kind="category", levels=levels
        )
    return replace(made.made_from(value), hides_faults=True)
