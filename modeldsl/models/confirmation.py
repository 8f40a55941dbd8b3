"""P-values that allow for a search: by shuffling for the whole, and by halving for each term."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.estimators.problem import Problem
from modeldsl.formula.terms import Formula
from modeldsl.models.attempts import Attempts, attempted
from modeldsl.models.averaging import AveragedModel
from modeldsl.models.model import Model
from modeldsl.models.parallel import mapped
from modeldsl.models.recipe import Recipe
from modeldsl.models.resampling import rerun
from modeldsl.search import shuffled_steps
from modeldsl.search.evidence import favoured, gain, shuffled, term_tests
from modeldsl.search.selection import Choice
from modeldsl.search.stepwise import StepwiseResult
from modeldsl.syntax.expression_nodes import names_in

HALVINGS = 100
_TIE = 1e-8  # a shuffle that scores within this share of the real rows does as well
_BATCH_VALUES = 1 << 17  # in the shuffles that are searched together


@dataclass(frozen=True)
class Shuffles:
    observed: float  # the search's gain
    attempts: Attempts[float]

    @property
    def as_good(self) -> int:
        """One that failed may have been, so it counts."""
        least = self.observed - _TIE * abs(self.observed)
        worse = sum(each < least for each in self.attempts.answers)
        return len(self.attempts) - worse

    @property
    def p_value(self) -> float:
        return (1 + self.as_good) / (1 + len(self.attempts))


@dataclass(frozen=True)
class Confirmation:
    shuffles: Shuffles | None  # rows in clusters cannot be shuffled
    halvings: Attempts[dict[str, float]]  # each one's chosen terms, and their adjusted p-values
    terms: pd.DataFrame
    kept: list[str]  # the terms that were not searched

    @property
    def p_value(self) -> float:
        if self.shuffles:
            return self.shuffles.p_value
        # The terms' p-values already allow for their number, so the least is one for the whole.
        return float(self.terms.p_value[~self.terms.term.isin(self.kept)].min())


def confirm(model: Model, resamples: int, seed: int) -> Confirmation:
    recipe = model.recipe.for_resampling()
    problem, (for_shuffles, for_halves) = recipe.problem(), np.random.default_rng(seed).spawn(2)
    choice, kept = recipe.selection.choose(problem), _kept(recipe)
    if kept.all() and not recipe.parents:
        raise ScriptError(
            f"Every term of {model.name} was kept, so there was no search to allow for.",
            "Its own p-values hold.",
        )
    shuffles = None
    if problem.clusters is None:
        orders = (for_shuffles.permutation(len(problem)) for _ in range(resamples))
        shuffles = _shuffles(recipe, problem, choice, orders, resamples)
        shuffles.attempts.require(1)

    def tested(is_searched: Mask) -> dict[str, float]:
        own, whole, choice = rerun(recipe, problem, np.flatnonzero(is_searched))
        chosen, other = favoured(choice), whole.take(np.flatnonzero(~is_searched))
        adjusted = term_tests(other, chosen, recipe.scope.covariance) * chosen.sum()
        return dict(itertools.compress(zip(own.scope.formula.term_names, adjusted), chosen))

    halvings = attempted(tested, _halves(problem, for_halves), "halving", HALVINGS)
    if not shuffles:
        halvings.require(1)
    formula = recipe.scope.formula
    chosen = (
        formula.with_terms(favoured(choice))
        if isinstance(model, AveragedModel)
        else model.stands_for
    )
    terms = _terms_table(formula, chosen, halvings)
    return Confirmation(shuffles, halvings, terms, list(formula.with_terms(kept).term_names))


def _kept(recipe: Recipe) -> Mask:
    return recipe.scope.scope.mask(recipe.selection.keep)


def _halves(problem: Problem, random: np.random.Generator) -> Iterator[Mask]:
    """The rows to search on. A cluster stays whole."""
    units = np.arange(len(problem)) if problem.clusters is None else problem.clusters
    distinct, units = np.unique(units, return_inverse=True)
    for _ in range(HALVINGS):
        yield (random.permutation(len(distinct)) < len(distinct) // 2)[units]


def _terms_table(
    scope: Formula, chosen: Formula, halvings: Attempts[dict[str, float]]
) -> pd.DataFrame:
    found = [*halvings.answers, *[dict[str, float]()] * len(halvings.failures)]
    names = list(dict.fromkeys(itertools.chain(scope.term_names, *found)))
    p_values = np.array([[each.get(name, np.nan) for each in found] for name in names])
    p_values = p_values.reshape(len(names), len(found))
    medians = np.median(np.fmin(p_values, 1), axis=1)
    table = {
        "term": names,
        "share": np.isfinite(p_values).mean(axis=1),
        "p_value": np.minimum(2 * medians, 1) if halvings.answers else np.nan,
        "chosen": np.isin(names, chosen.term_names),
    }
    ranked = pd.DataFrame(table).sort_values(["p_value", "share"], ascending=[True, False])
    return ranked.reset_index(drop=True)


def _shuffles(
    recipe: Recipe, problem: Problem, choice: Choice, orders: Iterator[Positions], count: int
) -> Shuffles:
    if recipe.parents:
        gain_after = _through_parents(recipe)
        return Shuffles(
            gain_after(np.arange(len(problem))), attempted(gain_after, orders, "shuffle", count)
        )
    kept = _kept(recipe)
    observed = gain(choice, problem, kept)
    if isinstance(choice, StepwiseResult) and shuffled_steps.suits(choice, problem):
        size = max(16, _BATCH_VALUES // max(problem.scope.width**2, len(problem)))
        batches = iter(lambda: list(itertools.islice(orders, size)), [])

        def gains(batch: list[Positions]) -> Floats:
            return -shuffled_steps.final_costs(choice, problem, batch)

        found = mapped(gains, batches, "batch of shuffles", math.ceil(count / size))
        return Shuffles(observed, Attempts("shuffle", np.concatenate(found).tolist(), []))

    def gain_with(order: Positions) -> float:
        mixed = shuffled(problem, ~kept, order)
        return gain(recipe.selection.choose(mixed), mixed, kept)

    return Shuffles(observed, attempted(gain_with, orders, "shuffle", count))


def _through_parents(recipe: Recipe) -> Callable[[Positions], float]:
    """Several searches have no one design, so the columns of the data are shuffled."""
    data, used = recipe.scope.data, np.flatnonzero(recipe.scope.used)
    moved = {name for each in recipe.lineage() for name in each.scope.formula.predictors}
    for each in recipe.lineage():
        formula = each.scope.formula
        moved -= {*formula.with_terms(_kept(each)).columns, *names_in(*formula.offsets)}
        moved -= {each.scope.weights_column}

    def with_rows(each: Recipe, places: Positions) -> Recipe:
        columns = {n: c.take(places) if n in moved else c for n, c in data.columns.items()}
        # Without its steps, which would make the columns again as they were.
        mixed = replace(data, columns=columns, loaded=columns, steps=())
        parents = {name: with_rows(parent, places) for name, parent in each.parents.items()}
        return replace(each, scope=replace(each.scope, data=mixed), parents=parents)

    def gain_after(order: Positions) -> float:
        places = np.arange(len(data))
        places[used] = used[order]
        own = with_rows(recipe, places).learnt_from(np.arange(len(used)))
        problem, terms = own.problem(), own.scope.formula.terms
        unmoved = np.array([moved.isdisjoint(term.inputs) for term in terms], bool)
        choice = own.selection.choose(problem)
        # The searches may each have their own criterion, so it goes by a test.
        return gain(Choice(favoured(choice)), problem, unmoved)

    return gain_after
