"""A formula together with the rows that it is fitted to, ready to become arrays."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from modeldsl.core.columns import Column, Floats, Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset
from modeldsl.data.sampling import sorted_codes
from modeldsl.estimators.marks import UNMARKED, Marks, if_repeated
from modeldsl.estimators.problem import Problem
from modeldsl.estimators.scope import Scope
from modeldsl.expressions.coercion import as_numbers
from modeldsl.expressions.evaluator import Evaluator
from modeldsl.families.family import Family
from modeldsl.families.links import Link
from modeldsl.formula.design import Design, check_memory
from modeldsl.formula.rows import usable_rows, weighted_rows
from modeldsl.formula.terms import Formula, hierarchy
from modeldsl.inference.covariance import Covariance
from modeldsl.models.response import Response
from modeldsl.search.folds import Folding
from modeldsl.syntax.expression_nodes import names_in
from modeldsl.syntax.printing import written_name


@dataclass(frozen=True, eq=False)
class ModelFrame:
    formula: Formula
    data: Dataset  # as it was, every row and column
    used: Mask
    # As in R, means and knots are learnt from every row that has the column.
    learning: Mask | Positions
    response: Response
    weights_column: str | None
    covariance: Covariance = field(default_factory=Covariance)
    for_search: bool = False
    outer: Marks = UNMARKED  # for each row of the data, those of the folds that it is resampled in

    @classmethod
    def of(
        cls,
        formula: Formula,
        data: Dataset,
        family: Family | None,
        link: Link | None,
        weights: str | None,
        covariance: Covariance,
        also: list[str],
        notes: Notes,
    ) -> ModelFrame:
        """`also` names further columns that a row must have."""
        used = _usable(formula, data, weights, [*filter(None, [covariance.cluster]), *also], notes)
        evaluator = Evaluator(data.columns, data.rows)
        values = [evaluator.evaluate(part, used).take(used) for part in formula.outcomes]
        response = Response.learn(formula.response, values, family, link, data, notes)
        _check_takes(response.family, formula, weights)
        return cls(formula, data, used, np.ones(len(data), bool), response, weights, covariance)

    @property
    def family(self) -> Family:
        return self.response.family

    @property
    def columns(self) -> list[str]:
        """All that it reads."""
        return [
            *self.formula.columns,
            *filter(None, [self.weights_column, self.covariance.cluster]),
        ]

    def usable_in(self, data: Dataset) -> Mask:
        also = [self.covariance.cluster] if self.covariance.cluster else []
        return _usable(self.formula, data, self.weights_column, also, Notes())

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def rows(self) -> Dataset:
        """The used rows, with the formula's columns."""
        return self.data.only(self.formula.columns).take(self.used)

    def column(self, name: str) -> Column:
        """Any column of the data, on the used rows."""
        return self.rows.columns.get(name) or self.data.columns[name].take(self.used)

    @cached_property
    def design(self) -> Design:
        return Design.learn(self.formula, self.data, self.used, self.learning, self.for_search)

    @cached_property
    def scope(self) -> Scope:
        return Scope(self.design.blocks, self.formula.intercept, hierarchy(self.formula.terms))

    @cached_property
    def weights(self) -> Floats | None:
        if self.weights_column is None:
            return None
        return as_numbers(self.data.columns[self.weights_column], self.formula.response)[self.used]

    @cached_property
    def y(self) -> Floats:
        values = [self.design.evaluate(part, self.rows) for part in self.formula.outcomes]
        y = self.response.read(values, self.rows.rows, self.weights)
        if lacking := self.family.lacking(y):
            raise ScriptError(
                f"None of these {len(y):,} rows has {lacking}, so there is nothing to fit it to.",
                "Use more rows, or merge rare levels.",
            )
        return y

    @cached_property
    def imputed(self) -> Mask:
        """The rows whose response `fill` made up. They are fitted, but never scored."""
        return self.data.imputed(names_in(self.formula.response))[0][self.used]

    def matrix(self) -> Floats:
        return self.design.matrix(self.design.values(self.rows), len(self))

    def codes(self, name: str, role: str) -> Positions:
        """A number for each distinct value of a column that puts the rows in folds or clusters."""
        column = self._without_gaps(name, role)
        if column.levels is None:
            return sorted_codes(column)
        return column.values.astype(np.intp)

    def _without_gaps(self, name: str, role: str) -> Column:
        column = self.data.columns[name].take(self.used)
        if column.missing.any():
            raise ScriptError(
                f"`{name}` has gaps, so some rows would be in no {role}.",
                f"Use `drop missing {written_name(name)}`, and fit the model again.",
            )
        return column

    def marks(self, folding: Folding | None) -> Marks:
        """Of the used rows. Folds and times follow the order of a category's levels."""
        if not folding:
            return UNMARKED
        if folding.after and (doubt := self.data.columns[folding.after].doubt):
            raise doubt.error()
        given, times = (
            self.codes(n, "fold") if n else None for n in (folding.column, folding.after)
        )
        strata, groups = (
            sorted_codes(self._without_gaps(name, "fold")) if name else None
            for name in (folding.stratify, folding.group)
        )
        return Marks(given, strata, groups, times)

    def problem(self, folding: Folding | None = None, exact_columns: bool = False) -> Problem:
        """`exact_columns` is for penalties, which care how columns are scaled and combined."""
        design, values = self.design, self.design.values(self.rows)
        is_sparse = not exact_columns and design.is_sparse(len(self))
        check_memory(design.width if is_sparse else len(self), design.width)

        def matrix(rows: slice) -> Floats:
            return design.matrix(values, len(self), spare=1, rows=rows)

        family, offset = self.response.family, design.offset(self.rows)
        problem = Problem.of(matrix, self.scope, family, self.y, offset)
        if is_sparse:
            problem = problem.with_sparse(design.sparse_matrix(values, len(self)))

        def relearn(training: Positions) -> Problem:
            learning = np.flatnonzero(self.used)[training]
            return replace(self, learning=learning).problem(folding, exact_columns)

        changes = design.is_learnt and (exact_columns or not design.has_fixed_span)
        return replace(
            problem,
            weights=self.weights,
            cells=list(design.cells(values).values()),
            marks=self.marks(folding),
            outer=self.outer.take(self.used),
            originals=if_repeated(self.rows.rows),
            relearn=relearn if changes else None,
            clusters=self.codes(name, "cluster") if (name := self.covariance.cluster) else None,
            imputed=self.imputed if self.imputed.any() else None,
        )


def _usable(
    formula: Formula, data: Dataset, weights: str | None, also: list[str], notes: Notes
) -> Mask:
    """A response that a `fill` of every column made up is still a gap."""
    names = names_in(formula.response)
    if (unasked := data.imputed(names)[1]).any():
        gappy = {n: data.columns[n].with_gaps(unasked & data.imputed([n])[1]) for n in names}
        data = replace(data, columns={**data.columns, **gappy})
        fills = [step for step in data.every_step if step.invents]
        fill = next((step for step in fills if step.target in data.relatives(names)), fills[0])
        notes.say(
            "`fill` reaches a response only if it names it. To fit the filled rows, put "
            f"`{fill}` before any other `fill`."
        )
    used = usable_rows(formula, data, [weights, *also] if weights else also, notes)
    return weighted_rows(weights, data, used, notes) if weights else used


def _check_takes(family: Family, formula: Formula, weights: str | None) -> None:
    refusals = [
        (weights, "`weights`", family.no_weights),
        (formula.offsets, "an offset", family.no_offset),
        (not formula.intercept, "`0 +`", "" if family.reports_intercept else "it has no intercept"),
    ]
    for is_given, what, reason in refusals:
        if is_given and reason:
            raise ScriptError(
                f"A {family.kind} model does not take {what}: {reason}.", "Leave it out."
            )
