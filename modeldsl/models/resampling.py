"""Runs a model's whole recipe again on other rows. It knows nothing of any one search."""

from __future__ import annotations

import itertools
from collections import Counter
from dataclasses import dataclass

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Positions
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.estimators.problem import Problem
from modeldsl.models.parallel import mapped
from modeldsl.models.recipe import Recipe
from modeldsl.search.selection import Choice
from modeldsl.search.subsets.incumbents import OutOfTime

SUBSAMPLE = 0.632  # the share of distinct rows in a bootstrap sample, without its copies


def rerun(recipe: Recipe, problem: Problem, rows: Positions) -> tuple[Recipe, Problem, Choice]:
    """The recipe as these rows make it, its problem on all the rows, and its choice on these."""
    if lacking := problem.family.lacking(problem.y[rows]):
        raise LacksOutcome(f"None of them has {lacking}.", "Merge rare levels, or use more rows.")
    if recipe.changes_with_rows:
        recipe = recipe.learnt_from(rows)
        problem = recipe.problem()
    else:
        problem = problem.learnt_from(rows)
    return recipe, problem, recipe.selection.choose(problem.take(rows))


class LacksOutcome(ScriptError):
    pass


def failed_in(place: str, rows: int, message: str, hint: str | None) -> ScriptError:
    return ScriptError(
        f"In {place}, which trains on {phrasing.count(rows, 'row')}: {message}", hint
    )


@dataclass(frozen=True)
class _Failure:
    message: str
    hint: str | None
    lacks_outcome: bool


def stability(recipe: Recipe, resamples: int, seed: int, notes: Notes) -> Counter[tuple[str, ...]]:
    """How many times each set of terms was chosen."""
    recipe = recipe.for_resampling(trims=True)
    problem = recipe.problem()
    random, size = np.random.default_rng(seed), round(SUBSAMPLE * len(problem))

    def chosen(rows: Positions) -> tuple[str, ...] | _Failure:
        try:
            own, _, choice = rerun(recipe, problem, rows)
        except OutOfTime as late:  # the rest would each take as long
            raise failed_in("a resample", size, late.message, late.hint) from None
        except ScriptError as error:
            return _Failure(error.message, error.hint, isinstance(error, LacksOutcome))
        return tuple(itertools.compress(own.scope.formula.term_names, choice.model))

    draws = (np.sort(random.permutation(len(problem))[:size]) for _ in range(resamples))
    found = mapped(chosen, draws, "resample", resamples)
    failures = [each for each in found if isinstance(each, _Failure)]
    if len(failures) == resamples:
        raise failed_in("resample 1", size, failures[0].message, failures[0].hint)
    if lost := sum(failure.lacks_outcome for failure in failures):
        notes.warn(f"Left out {phrasing.count(lost, 'resample')} in which an outcome had no rows.")
    if others := [failure for failure in failures if not failure.lacks_outcome]:
        notes.warn(
            f"Left out {phrasing.count(len(others), 'resample')} in which the search failed. In "
            f"the first: {others[0].message}"
        )
    return Counter(each for each in found if isinstance(each, tuple))
