"""What a scorer knows of a column while it is being written: its type, and how it is held."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from modeldsl.core.columns import TRUTH_LEVELS, Column, Kind
from modeldsl.core.errors import ScriptError
from modeldsl.core.numerals import as_float
from modeldsl.export.scorers.program import (
    ALWAYS,
    NEVER,
    Constant,
    Expr,
    among,
    call,
    cases,
    expr,
    outside,
)
from modeldsl.expressions.coercion import parse_date

SECONDS_A_DAY = 86_400


class NotExportable(ScriptError):
    def __init__(self, what: str, why: str, hint: str = "") -> None:
        instead = "A .model file keeps any model."
        super().__init__(f"{what} cannot be exported: {why}.", f"{hint} {instead}".lstrip())


@dataclass(frozen=True, eq=False)
class Value:
    held: Expr
    kind: Kind
    # `factor` leaves numbers and dates as they are held, since languages print them differently.
    held_as: Kind
    levels: tuple[str, ...] = ()  # those that are known beforehand, in order
    ordered: bool = False
    has_decimal_point: bool = True  # if it is text that `number` may read
    test: tuple[Expr, Expr] | None = None  # for a condition: where it holds, and where it fails
    # Numbers that are 1 in the rows that `predict` would refuse, as for the log of 0, and else 0.
    faults: tuple[Expr, ...] = ()
    hides_faults: bool = False  # it may have a value in those rows, as after `fill`

    @classmethod
    def number(cls, held: Expr) -> Value:
        return cls(held, "number", "number")

    @classmethod
    def text(cls, held: Expr, levels: Iterable[str]) -> Value:
        return cls(held, "category", "category", tuple(dict.fromkeys(levels)))

    @classmethod
    def condition(cls, holds: Expr, fails: Expr) -> Value:
        held = cases((holds, "true"), (fails, "false"))
        return replace(cls.text(held, TRUTH_LEVELS), test=(holds, fails))

    @classmethod
    def constant(cls, column: Column) -> Value:
        """From a column of one row."""
        if column.missing[0]:
            return cls(expr(None), column.kind, column.kind, column.levels or ())
        if column.kind == "category":
            text = column.text_at(0)
            if column.is_truth:
                return cls.condition(*((ALWAYS, NEVER) if text == "true" else (NEVER, ALWAYS)))
            return cls.text(expr(text), [text])
        value = seconds(column.values[0]) if column.kind == "date" else column.values[0]
        return cls(expr(value), column.kind, column.kind)

    def made_from(self, *sources: Value) -> Value:
        faults = (fault for source in (*sources, self) for fault in source.faults)
        hides = any(source.hides_faults for source in (*sources, self))
        has_point = all(source.has_decimal_point for source in (*sources, self))
        return replace(
            self,
            faults=tuple(dict.fromkeys(faults)),
            hides_faults=hides,
            has_decimal_point=has_point,
        )

    @property
    def is_truth(self) -> bool:
        return bool(self.levels) and set(self.levels) <= set(TRUTH_LEVELS)

    @property
    def outcomes(self) -> tuple[Expr, Expr]:
        return self.test or (among(self.held, ["true"]), among(self.held, ["false"]))

    def as_number(self) -> Expr:
        """A condition as 1 or 0, and a date as its days since 1970."""
        if self.is_truth:
            holds, fails = self.outcomes
            return cases((holds, 1), (fails, 0))
        return self.held / SECONDS_A_DAY if self.kind == "date" else self.held

    def as_text(self) -> Expr:
        if self.held_as == "date":
            why = "languages write dates in different ways"
            raise NotExportable("The text of a date", why, "Use `year`, `month` or `weekday`.")
        return call("label", self.held) if self.held_as == "number" else self.held

    def spelling(self, word: str) -> str:
        """The level that a user's word means."""
        return Column(np.zeros(0, np.int32), self.levels).find_level(word) or word

    def key(self, level: str) -> Constant:
        """What is held in the rows of this level, or None if no row can have it."""
        if self.held_as == "category":
            return level
        if self.held_as == "date":
            return None if (date := parse_date(level)) is None else seconds(date)
        return None if math.isnan(number := as_float(level)) else number

    def is_one_of(self, levels: Iterable[str]) -> tuple[Expr, Expr]:
        keys = [key for key in map(self.key, levels) if key is not None]
        return among(self.held, keys), outside(self.held, keys)


def seconds(date: Any) -> float:
    return float((date - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
