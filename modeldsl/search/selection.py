"""What every way of choosing a model has in common."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.estimators.problem import Problem
from modeldsl.search.criteria import CRITERIA, Criterion, CriterionContext
from modeldsl.search.criterion_context import criterion_context, scope_dispersion
from modeldsl.search.folds import Folding
from modeldsl.search.held_out import CrossValidated, HeldOut, LeaveOneOut
from modeldsl.search.scorers import Candidate, LinearScorer, Scorer, in_sample_scorer
from modeldsl.search.tuning import ErrorCurve
from modeldsl.search.validated import Validated, Validation


@dataclass(frozen=True, eq=False)
class Choice:
    model: Mask

    @property
    def by_size(self) -> Mapping[int, Mask]:
        """After `each size`, the model for each number of terms."""
        return {}

    def coefficients(self, problem: Problem) -> Floats:
        return in_sample_scorer(problem, self.model).coefficients()

    def predictor(self, training: Problem, test: Problem) -> Floats:
        """Of the `test` rows, from the fit to the rows that it was chosen on."""
        return test.predictor(self.coefficients(training))

    def is_separated(self, problem: Problem) -> bool:
        return in_sample_scorer(problem, self.model).is_separated()

    def held_fixed(self) -> Selection:
        """What would repeat this outcome without choosing again."""
        return Fixed(self.model)


class Selection(Protocol):
    """A way to choose that can be repeated on other rows."""

    @property
    def by(self) -> str | None:
        """The criterion, if it chooses anything."""

    @property
    def keep(self) -> tuple[int, ...]:
        """The places of the terms that are always in."""

    @property
    def folding(self) -> Folding | None: ...

    def choose(self, problem: Problem) -> Choice: ...


@dataclass(frozen=True, eq=False)
class Fixed:
    """No search: these terms, or all of them."""

    model: Mask | None = None
    by, keep, folding = None, (), None

    def choose(self, problem: Problem) -> Choice:
        return Choice(problem.scope.everything() if self.model is None else self.model)


@dataclass(frozen=True, eq=False)
class OnRows:
    """A selection that sees only some of the rows that it is given."""

    selection: Selection
    rows: Positions

    @property
    def by(self) -> str | None:
        return self.selection.by

    @property
    def keep(self) -> tuple[int, ...]:
        return self.selection.keep

    @property
    def folding(self) -> Folding | None:
        return self.selection.folding

    def choose(self, problem: Problem) -> Choice:
        choice = self.selection.choose(problem.take(self.rows))
        return ChoiceOnRows(choice.model, choice, self.rows)


@dataclass(frozen=True, eq=False)
class ChoiceOnRows(Choice):
    choice: Choice
    rows: Positions

    def coefficients(self, problem: Problem) -> Floats:
        return self.choice.coefficients(problem.take(self.rows))

    def predictor(self, training: Problem, test: Problem) -> Floats:
        return self.choice.predictor(training.take(self.rows), test)

    def is_separated(self, problem: Problem) -> bool:
        return self.choice.is_separated(problem.take(self.rows))

    def held_fixed(self) -> Selection:
        return OnRows(self.choice.held_fixed(), self.rows)


@dataclass(frozen=True, kw_only=True)
class Search:
    by: str
    keep: tuple[int, ...] = ()
    most: int | None = None
    each_size: bool = False
    one_se: bool = False  # with `each_size`, the smallest model that is about as good as the best
    folding: Folding | None = None
    validation: Validation | None = None  # then `by` is its metric

    @property
    def criterion(self) -> Criterion:
        return self.validation.criterion if self.validation else CRITERIA[self.by]

    def scorer(self, problem: Problem, model: Mask) -> Scorer:
        if not self.criterion.resampled:
            return in_sample_scorer(problem, model)
        if self.validation:
            assert self.folding
            return Validated(problem, model, self.validation, self.folding)
        if not self.folding:  # loocv, which learns a formula's transforms once
            problem = replace(problem, relearn=None) if problem.relearn else problem
        folding = self.folding or Folding("loo")
        passes = folding.splits(problem)
        is_by_row = problem.outer.groups is None and not (folding.group or passes[0].is_ordered)
        has_formula = folding.how == "loo" and is_by_row and not problem.relearn
        if has_formula and isinstance(in_sample_scorer(problem, model), LinearScorer):
            return LeaveOneOut(problem, model, passes[0])
        return CrossValidated(problem, model, passes)

    def settled_on(self, scorer: Scorer, best: Candidate, others: Sequence[Candidate]) -> Candidate:
        """The best model, or by `1se` the smallest within one standard error of it."""
        if not self.one_se:
            return best
        assert isinstance(scorer, HeldOut)
        smaller = (each for each in others if each.size < best.size)
        models = [*sorted(smaller, key=lambda each: (each.size, each.cost)), best]
        curve = ErrorCurve(*np.transpose([scorer.fold_errors(each.model) for each in models]))
        return models[curve.best("1se")]

    def context(self, problem: Problem, kept: Mask) -> CriterionContext:
        # One kind of R² for all candidates: centred only if all are sure to span a constant.
        context = criterion_context(problem, problem.spans_constant(kept))
        if not self.criterion.needs_full_fit:
            return context
        if not (dispersion := scope_dispersion(problem)) > 0:
            raise no_room(problem, f"`{self.by}`")
        return replace(context, scope_dispersion=dispersion)


def no_room(problem: Problem, what: str) -> ScriptError:
    return ScriptError(
        f"{what} needs the full model, but its {problem.scope.width:,} coefficients use up all "
        f"{len(problem):,} rows.",
        "Use `step forward` with `max`, by aic or bic; or `lasso`; or fewer terms.",
    )
