"""A formula together with the rows that it is fitted to, ready to become arrays."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from modeldsl.core.columns import Column, Floats, Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset
from modeldsl.estimators.problem import Problem
from modeldsl.estimators.scope import Scope
from modeldsl.expressions.coercion import as_numbers
from modeldsl.expressions.evaluator import Evaluator
from modeldsl.families.family import Family
from modeldsl.formula.design import Design, check_memory
from modeldsl.formula.rows import usable_rows, weighted_rows
from modeldsl.formula.terms import Formula, Term, hierarchy
from modeldsl.models.response import Response
from modeldsl.search.folds import Folding
from modeldsl.syntax.printing import written_name


@dataclass(frozen=True, eq=False)
class ModelFrame:
    formula: Formula
    data: Dataset  # as it was, every row and column
    used: Mask
    # As in R, means and knots are learnt from every row that has the column.
    learning: Mask
    response: Response
    weights_column: str | None
    for_search: bool = False

    @classmethod
    def of(
        cls,
        formula: Formula,
        data: Dataset,
        family: Family | None,
        weights: str | None,
        also: list[str],
        notes: Notes,
    ) -> ModelFrame:
        """`also` names further columns that a row must have."""
        used = usable_rows(formula, data, [weights, *also] if weights else also, notes)
        if weights:
            used = weighted_rows(weights, data, used, notes)
        values = Evaluator(data.columns, data.rows).evaluate(formula.response, used).take(used)
        response = Response.learn(formula.response, values, family, data, notes)
        return cls(formula, data, used, np.ones(len(data), bool), response, weights)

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
        values = self.design.evaluate(self.formula.response, self.rows)
        return self.response.read(values, self.rows.rows, self.weights)

    @cached_property
    def seen_cells(self) -> dict[Term, Positions]:
        """For each term with categories, the combinations of levels that occur."""
        cells = self.design.cells(self.design.values(self.rows))
        return {term: np.flatnonzero(np.bincount(numbers)) for term, numbers in cells.items()}

    def matrix(self) -> Floats:
        return self.design.matrix(self.design.values(self.rows), len(self))

    def groups(self, folding: Folding | None) -> Positions | None:
        """Each row's fold, where a column gives the folds."""
        if not folding or not folding.column:
            return None
        column = self.data.columns[folding.column].take(self.used).as_category()
        if column.missing.any():
            raise ScriptError(
                f"`{folding.column}` has gaps, so some rows would be in no fold.",
                f"Use `drop missing {written_name(folding.column)}`, and fit the model again.",
            )
        return column.values.astype(np.intp)

    def problem(self, folding: Folding | None = None, exact_columns: bool = False) -> Problem:
        """`exact_columns` is for penalties, which care how columns are scaled and combined."""
        design, values = self.design, self.design.values(self.rows)
        check_memory(len(self), design.width)

        def matrix(rows: slice) -> Floats:
            some = {factor: column.take(rows) for factor, column in values.items()}
            return design.matrix(some, len(range(len(self))[rows]), spare=1)

        family, offset = self.response.family, design.offset(self.rows)
        problem = Problem.of(matrix, self.scope, family, self.y, offset)

        def relearn(training: Positions) -> Problem:
            learning = np.zeros(len(self.used), bool)
            learning[np.flatnonzero(self.used)[training]] = True
            return replace(self, learning=learning).problem(folding, exact_columns)

        changes = design.is_learnt and (exact_columns or not design.has_fixed_span)
        return replace(
            problem,
            weights=self.weights,
            cells=list(design.cells(values).values()),
            groups=self.groups(folding),
            relearn=relearn if changes else None,
        )
