"""The steps that change a column, kept so that a model can give them to new data.

A step holds the constants that it learnt. They are no part of its `identity`, which is what was
written, so the same statement run on two files counts as one step.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.lookalikes import lookalike_doubt
from modeldsl.data.names import folded, typeable
from modeldsl.expressions.evaluator import Constants, Evaluator, inputs_of
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.printing import written

STATISTICS = ("mean", "median", "mode")
POOLED = "Other"


@dataclass(frozen=True, eq=False)
class Step:
    target: str

    @property
    def inputs(self) -> list[str]:
        """The columns that new data needs for this step."""
        return [self.target]

    @property
    def sources(self) -> list[str]:
        """The columns that the result was derived from, constants included."""
        return self.inputs

    @property
    def identity(self) -> Hashable:
        return type(self).__name__, folded(self.target)

    @property
    def rests_on_rows(self) -> bool:
        """Whether other rows would have given its own data other values."""
        return False

    @property
    def recodes(self) -> bool:
        """Whether it gives new values to a column under its old name."""
        return False

    @property
    def invents(self) -> bool:
        """Whether it puts a mean, median or mode where nothing was observed."""
        return False

    def make(self, columns: Mapping[str, Column], rows: Positions, notes: Notes) -> Column:
        raise NotImplementedError

    def remake(self, columns: Mapping[str, Column], rows: Positions) -> Column:
        """As `make`, but a row that cannot be computed gets a gap."""
        return self.make(columns, rows, Notes())

    def relearnt(self, training: Mapping[str, Column], rows: Positions) -> Step:
        """The same step, with the constants of these rows."""
        return self

    def afresh(self, columns: Mapping[str, Column]) -> Step:
        """The step that its statement would make, if run on these columns."""
        return self

    def _looked_over(self, made: Column, columns: Mapping[str, Column], rows: Positions) -> Column:
        """A step may merge levels that look alike, or make some."""
        inputs = [columns[name] for name in self.inputs]
        has_other_doubt = any(c.doubt and c.doubt.about != "case" for c in inputs)
        if not made.levels or made.is_truth or has_other_doubt:
            return made
        if any(c.levels and not c.doubt and lookalike_doubt("", c, rows) for c in inputs):
            return made  # `factor` has said that they differ
        return replace(made, doubt=lookalike_doubt(self.target, made, rows))


@dataclass(frozen=True, eq=False)
class Let(Step):
    expression: ex.Node
    is_new: bool
    constants: Constants = field(default_factory=dict)

    @property
    def inputs(self) -> list[str]:
        return inputs_of(self.expression)

    @property
    def sources(self) -> list[str]:
        return ex.names_in(self.expression)

    @property
    def identity(self) -> Hashable:
        return super().identity, _gist(self.expression)

    @property
    def rests_on_rows(self) -> bool:
        return bool(self.constants)

    @property
    def recodes(self) -> bool:
        return not self.is_new

    def make(self, columns: Mapping[str, Column], rows: Positions, notes: Notes) -> Column:
        made = Evaluator(columns, rows, self.constants, notes).evaluate(self.expression)
        return made if self._makes_a_factor else self._looked_over(made, columns, rows)

    def remake(self, columns: Mapping[str, Column], rows: Positions) -> Column:
        return Evaluator(columns, rows, self.constants, lenient=True).evaluate(self.expression)

    def relearnt(self, training: Mapping[str, Column], rows: Positions) -> Step:
        evaluator = Evaluator(training, rows)
        evaluator.evaluate(self.expression)
        return replace(self, constants=evaluator.constants)

    def afresh(self, columns: Mapping[str, Column]) -> Step:
        return replace(self, constants={})

    @property
    def _makes_a_factor(self) -> bool:
        return getattr(self.expression, "function", "") == "factor"

    def __str__(self) -> str:
        return f"let {typeable(self.target)} = {written(self.expression)}"


def _gist(node: ex.Node) -> str:
    """The same for spellings that differ only in names' case, parentheses, or order of a + b."""
    node = ex.unwrapped(node)
    if not isinstance(node, ex.Compound):
        return repr(folded(node.text) if isinstance(node, ex.Name) else node)
    parts = list(map(_gist, node.operands))
    commutes = isinstance(node, ex.Operation) and set(node.operators) in ({"+"}, {"*"})
    return f"{replace(node, operands=())!r}[{', '.join(sorted(parts) if commutes else parts)}]"


@dataclass(frozen=True, eq=False)
class Rename(Step):
    old: str

    @property
    def inputs(self) -> list[str]:
        return [self.old]

    @property
    def identity(self) -> Hashable:
        return super().identity, folded(self.old)

    def make(self, columns: Mapping[str, Column], rows: Positions, notes: Notes) -> Column:
        column = columns[self.old]
        settled = column.doubt and column.doubt.about == "name"
        return replace(column, doubt=None) if settled else column

    def __str__(self) -> str:
        return f"rename {typeable(self.old)} to {typeable(self.target)}"


class Draw(Rename):
    """A random draw in place of a column. Its values are among the loaded, as `old`."""


@dataclass(frozen=True, eq=False)
class Factor(Step):
    first: tuple[str, ...]  # the levels that were listed
    ordered: bool

    def make(self, columns: Mapping[str, Column], rows: Positions, notes: Notes) -> Column:
        column = columns[self.target].as_category()
        first = [column.find_level(text) or text for text in self.first]
        levels = list(dict.fromkeys([*first, *(column.levels or ())]))
        ordered = self.ordered or (column.ordered and not self.first)
        unranked = frozenset(levels) if self.ordered and self.first else column.unranked
        column = replace(column, ordered=ordered, doubt=None, unranked=unranked - set(first))
        return column.with_levels(levels)

    def __str__(self) -> str:
        return f"factor {typeable(self.target)}"


@dataclass(frozen=True, eq=False)
class Pool(Step):
    """Puts rare levels, and any that training never had, into one."""

    fewest: int
    kept: tuple[str, ...] = ()
    rare: frozenset[str] | None = None  # a model's file does not name them
    share: float = 0  # of the training rows, that it pooled

    @property
    def identity(self) -> Hashable:
        return super().identity, self.fewest

    @property
    def recodes(self) -> bool:
        return True

    def afresh(self, columns: Mapping[str, Column]) -> Pool:
        column = columns[self.target].as_category()
        counts = zip(column.levels or (), column.level_counts())
        kept = tuple(lv for lv, n in counts if n >= self.fewest and lv != POOLED)
        rare = frozenset(column.used_levels()).difference(kept)
        pooled = column.with_levels(kept).missing & ~column.missing
        return replace(self, kept=kept, rare=rare, share=float(pooled.mean()))

    def make(self, columns: Mapping[str, Column], rows: Positions, notes: Notes) -> Column:
        column = columns[self.target].as_category()
        kept = column.with_levels([*self.kept, POOLED])
        codes = np.where(kept.missing & ~column.missing, len(self.kept), kept.values)
        kept = replace(kept, ordered=False, doubt=None, unranked=frozenset())
        return replace(kept, values=codes.astype(np.int32))

    def __str__(self) -> str:
        return f"factor {typeable(self.target)} rare {self.fewest}"


@dataclass(frozen=True, eq=False)
class Fill(Step):
    method: str  # one of `STATISTICS`, or the value as it is written
    value: Column  # of one row
    is_named: bool = True  # the statement named this column
    found_gaps: bool = True  # in the data that it first ran on

    @property
    def identity(self) -> Hashable:
        return super().identity, self.method

    @property
    def rests_on_rows(self) -> bool:
        return self.invents and self.found_gaps

    @property
    def invents(self) -> bool:
        return self.method in STATISTICS

    def relearnt(self, training: Mapping[str, Column], rows: Positions) -> Step:
        column = training[self.target]
        if column.missing.all():
            raise ScriptError(
                f"`{self}` has no values to work from in one of the training sets.",
                f"Leave `{self.target}` out of the model, or fill it with a value of your own.",
            )
        return replace(self, value=statistic_of(column, self.method))

    def afresh(self, columns: Mapping[str, Column]) -> Step:
        step = replace(self, found_gaps=bool(columns[self.target].missing.any()))
        return step.relearnt(columns, np.arange(0)) if self.invents else step

    def make(self, columns: Mapping[str, Column], rows: Positions, notes: Notes) -> Column:
        column, value = columns[self.target], self.value.values[0]
        if column.ordered and (ranked := column.unranked.intersection(self.value.levels or ())):
            column = replace(column, unranked=column.unranked - ranked)
        if not column.missing.any():
            return column
        if self.value.levels:
            column = column.as_category()
            level = column.find_level(self.value.levels[0]) or self.value.levels[0]
            levels = list(dict.fromkeys([*(column.levels or ()), level]))
            column, value = column.with_levels(levels), levels.index(level)
        elif column.kind != self.value.kind:
            raise ScriptError(
                f"`{self.target}` is a {column.kind} here, but was filled as a {self.value.kind}.",
                "Give it the same type as in the training data.",
            )
        made = replace(column, values=np.where(column.missing, value, column.values))
        return self._looked_over(made, columns, rows)

    def __str__(self) -> str:
        return f"fill missing {typeable(self.target)} with {self.method}"


def statistic_of(column: Column, method: str) -> Column:
    """One row: the mean, the median, or the first of the commonest values."""
    present = column.values[~column.missing]
    if method != "mode":
        return Column(np.array([present.mean() if method == "mean" else np.median(present)]))
    values, counts = np.unique(present, return_counts=True)
    mode = values[[counts.argmax()]]
    if column.levels is None:
        return Column(mode)
    return Column(np.zeros(1, np.int32), (column.levels[mode[0]],))


def what_saw_every_row(steps: Iterable[Step]) -> str:
    """A sentence on the steps that learnt a constant before rows were held out, if any did."""
    learnt = phrasing.listing((f"`{step}`" for step in steps if step.rests_on_rows), 3)
    return learnt and f"{learnt} saw the held-out rows too."
