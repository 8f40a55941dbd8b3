"""What every way of choosing a model has in common."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Protocol

from modeldsl.core.columns import Floats, Mask
from modeldsl.core.errors import ScriptError
from modeldsl.estimators.problem import Problem
from modeldsl.search.criteria import CRITERIA, Criterion, CriterionContext
from modeldsl.search.criterion_context import criterion_context, scope_dispersion
from modeldsl.search.folds import Folding
from modeldsl.search.held_out import CrossValidated, LeaveOneOut
from modeldsl.search.scorers import LinearScorer, Scorer, in_sample_scorer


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
    def folding(self) -> Folding | None: ...

    def choose(self, problem: Problem) -> Choice: ...


@dataclass(frozen=True, eq=False)
class Fixed:
    """No search: these terms, or all of them."""

    model: Mask | None = None
    folding = None

    def choose(self, problem: Problem) -> Choice:
        return Choice(problem.scope.everything() if self.model is None else self.model)


@dataclass(frozen=True, kw_only=True)
class Search:
    by: str
    keep: tuple[int, ...] = ()
    most: int | None = None
    each_size: bool = False
    folding: Folding | None = None

    @property
    def criterion(self) -> Criterion:
        return CRITERIA[self.by]

    def scorer(self, problem: Problem, model: Mask) -> Scorer:
        if not self.criterion.resampled:
            return in_sample_scorer(problem, model)
        if not self.folding:  # loocv, which learns a formula's transforms once
            problem = replace(problem, relearn=None) if problem.relearn else problem
        folding = self.folding or Folding("loo")
        passes = folding.splits(problem)
        is_by_row = problem.outer.groups is None and not (folding.group or passes[0].is_ordered)
        has_formula = folding.how == "loo" and is_by_row and not problem.relearn
        if has_formula and isinstance(in_sample_scorer(problem, model), LinearScorer):
            return LeaveOneOut(problem, model, passes[0])
        return CrossValidated(problem, model, passes)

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
