"""A recipe: all that it takes to make a model again from other rows.

Everything that was learnt from the data is learnt anew. That is the constants of `let` and `fill`,
the transforms in the formula, the search, and the searches behind any model that the formula names:

    step backward y ~ . as s
    fit s - a + b               on other rows: search them as s did, take out a, and put in b
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset
from modeldsl.estimators.marks import UNMARKED, Marks
from modeldsl.estimators.problem import Problem
from modeldsl.formula.expansion import Algebra, expand
from modeldsl.formula.terms import Formula
from modeldsl.linalg.arrays import positions_in
from modeldsl.models.model_frame import ModelFrame
from modeldsl.search.selection import Fixed, OnRows, Search, Selection
from modeldsl.search.subsets.branch_and_bound import Subsets
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.printing import written


@dataclass(frozen=True, eq=False)
class Written:
    """A statement's terms as they were written, which may name models."""

    response: ex.Node
    terms: ex.Node
    reserved: Mapping[str, str]  # the columns that have another job, and that job
    clauses: Mapping[str, ex.Node]  # terms for fields of the selection: `keep` and `start`
    most_terms: int

    def formula(self, data: Dataset, models: Mapping[str, Formula], notes: Notes) -> Formula:
        return expand(
            self.response, self.terms, data, models, self.reserved, notes, self.most_terms
        )

    def places(
        self, scope: ModelFrame, models: Mapping[str, Formula], notes: Notes, strict: bool = True
    ) -> dict[str, Any]:
        """Where in the scope each clause's terms are, and those that hierarchy brings with them."""
        if not self.clauses:
            return {}
        formula, found = scope.formula, {}
        places = {term.key: place for place, term in enumerate(formula.terms)}
        for clause, node in self.clauses.items():
            terms = Algebra(scope.data, models, lambda: formula.predictors, notes).terms(node)
            if strict and (strangers := [term for term in terms if term.key not in places]):
                raise ScriptError(
                    f"`{strangers[0]}` is not in the scope of the search.",
                    "Add it to the formula, whose terms are "
                    f"{phrasing.listing(formula.terms, 12)}.",
                    node.span,
                )
            named = scope.scope.mask([places[term.key] for term in terms if term.key in places])
            whole = scope.scope.with_margins(named)
            if added := formula.with_terms(whole & ~named).terms:
                notes.say(f"Hierarchy brings in {phrasing.listing(added)} as well.")
            found[clause] = tuple(np.flatnonzero(whole).tolist())
        return found


@dataclass(frozen=True, eq=False)
class Trim(ABC):
    """A condition on another model's figures, which takes rows out of each training set."""

    condition: ex.Node
    judge: Recipe  # of that model

    @abstractmethod
    def met_in(self, training: Positions) -> Mask:
        """Which of these rows meet it, when the judge is made from them alone."""


@dataclass(frozen=True, eq=False)
class Recipe:
    scope: ModelFrame
    selection: Selection = field(default_factory=Fixed)
    exact_columns: bool = False  # its selection cares how the columns are scaled and combined
    written: Written | None = None
    models: Mapping[str, Formula] = field(default_factory=dict)  # those that it names
    parents: Mapping[str, Recipe] = field(default_factory=dict)  # of those that a search chose
    filters: tuple[ex.Node, ...] = ()  # the conditions of `where` that chose the scope's data
    trims: tuple[Trim, ...] = ()  # and the others, whose rows are still in the scope
    kept: Mask | None = None  # the rows of the scope's data that the trims first left
    validation: Dataset | None = None  # the rows that its search scored candidates on
    seconds: float = 0.0  # that its search took, if known

    @property
    def conditions(self) -> list[ex.Node]:
        return [*self.filters, *(trim.condition for trim in self.trims)]

    def trimmed(self) -> Recipe:
        """On just the rows that its model is fitted to."""
        if not self.trims:
            return self
        if self.kept is None:  # it was moved to other rows
            used = np.zeros(len(self.scope.data), bool)
            used[np.flatnonzero(self.scope.used)[self._kept(np.arange(len(self.scope)))]] = True
        else:
            used = self.scope.used & self.kept
        return replace(self, scope=replace(self.scope, used=used, learning=used), trims=())

    def problem(self) -> Problem:
        return self.scope.problem(self.selection.folding, self.exact_columns)

    @property
    def searches(self) -> bool:
        """Whether any choice of terms, or of a penalty, lies behind it."""
        return bool(self.parents) or not isinstance(self.selection, Fixed)

    def lineage(self, with_judges: bool = True) -> Iterator[Recipe]:
        yield self
        for other in (*self.parents.values(), *(t.judge for t in self.trims if with_judges)):
            yield from other.lineage(with_judges)

    def has_seen(self, data: Dataset) -> Mask:
        """The rows that it was fitted to, or that a search or a condition behind it saw."""
        seen = [recipe.scope.data.take(recipe.scope.used) for recipe in self.lineage()]
        seen += [recipe.validation for recipe in self.lineage() if recipe.validation]
        return np.logical_or.reduce([data.shared_rows(rows) for rows in seen])

    def for_resampling(
        self, among: Mask | None = None, outer: Marks = UNMARKED, trims: bool = False
    ) -> Recipe:
        """With all its searches on its own data, and on the rows that they can all use.

        The searches' own folds will respect the `outer` groups and times, given for all the data.
        `trims` says that the caller fits only the rows that they leave.
        """
        if not trims and (trim := next((t for r in self.lineage() for t in r.trims), None)):
            raise ScriptError(
                f"This cannot allow for `where {written(trim.condition)}`, which picks rows by how "
                "well they fit.",
                "`crossvalidate` and `bootstrap` can. Or write the formula out, without `where`.",
            )
        data, used = self.scope.data, self.scope.used if among is None else self.scope.used & among
        for recipe in list(self.lineage())[1:]:
            fold_columns = folding.columns if (folding := recipe.selection.folding) else []
            data = _with_columns_of(recipe.scope, fold_columns, data)
            used = used & recipe.scope.usable_in(data) & data.complete(fold_columns)
        return self._on(data, used, outer)

    def _on(self, data: Dataset, used: Mask, outer: Marks = UNMARKED) -> Recipe:
        scope = self.scope
        if outer.groups is not None or outer.times is not None:
            scope = replace(scope, outer=Marks(groups=outer.groups, times=outer.times))
        if data is not scope.data or not np.array_equal(used, scope.used):
            scope = replace(scope, data=data, used=used, learning=np.ones(len(data), bool))
        return replace(
            self,
            scope=scope,
            selection=_repeatable(self.selection),
            trims=tuple(replace(t, judge=t.judge._on(data, used, outer)) for t in self.trims),
            kept=None,
            parents={name: parent._on(data, used, outer) for name, parent in self.parents.items()},
        )

    @cached_property
    def changes_with_rows(self) -> bool:
        """Whether other training rows could give it another scope, or other data."""
        scope = self.scope
        return bool(self.parents or self.trims) or scope.data.learns(
            scope.columns, self._response_columns
        )

    @property
    def _response_columns(self) -> list[str]:
        return ex.names_in(self.scope.formula.response)

    def learnt_from(self, training: Positions) -> Recipe:
        """As it would be had it seen only these of its rows. It must be `for_resampling`."""
        recipe, kept = self.trained_on(training)
        return replace(recipe, selection=OnRows(recipe.selection, kept)) if self.trims else recipe

    def _kept(self, training: Positions) -> Positions:
        met = [np.ones(len(training), bool), *(trim.met_in(training) for trim in self.trims)]
        if not len(kept := np.flatnonzero(np.logical_and.reduce(met))):
            raise ScriptError("No row meets the condition after `where`.", "Loosen it.")
        if self.trims and (lacking := self.scope.family.lacking(self.scope.y[training[kept]])):
            raise ScriptError(f"`where` leaves no row with {lacking}.", "Loosen it.")
        return kept

    def trained_on(self, training: Positions) -> tuple[Recipe, Positions]:
        """The same without its trims, and the places among these rows of those that they leave."""
        kept = self._kept(training)
        scope, selection = self.scope, self.selection
        models = {name: parent._chosen_from(training) for name, parent in self.parents.items()}
        models = {**self.models, **models}
        if self.parents and self.written:
            scope = replace(scope, formula=self.written.formula(scope.data, models, Notes()))
        learning = np.flatnonzero(scope.used)[training]
        data = scope.data.relearnt(learning, scope.columns, self._response_columns)
        scope = replace(scope, data=data, learning=learning[kept])
        if self.parents and self.written:
            places = self.written.places(scope, models, Notes(), strict=False)
            selection = replace(selection, **places)  # type: ignore[type-var]
        return Recipe(scope, selection, self.exact_columns), kept

    def _chosen_from(self, training: Positions) -> Formula:
        recipe = self.learnt_from(training)
        choice = recipe.selection.choose(recipe.problem().take(training))
        return recipe.scope.formula.with_terms(choice.model)


def _repeatable(selection: Selection) -> Selection:
    """A validation set may hold the very rows that are held out, so it stays behind."""
    if isinstance(selection, Search) and selection.validation:
        selection = replace(selection, validation=replace(selection.validation, rows=None))
    # A search that lists runners-up proves its winner sooner without them.
    return replace(selection, top=1, per_size=1) if isinstance(selection, Subsets) else selection


def _with_columns_of(searched: ModelFrame, also: list[str], data: Dataset) -> Dataset:
    """The data, with any columns that an earlier search had and that were dropped since."""
    lacking = [name for name in (*searched.columns, *also) if name not in data.columns]
    if not lacking:
        return data
    if searched.data.origin != data.origin or not np.isin(data.rows, searched.data.rows).all():
        raise ScriptError(
            f"The search behind this model cannot be repeated: {data.name} has no `{lacking[0]}`.",
            "To judge the formula alone, write it out in full.",
        )
    earlier = searched.data.take(positions_in(searched.data.rows, data.rows))
    return data.with_columns({name: earlier.columns[name] for name in lacking}, ())
