"""How well a search did, on a scale that compares across shuffles; and tests of its terms."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import singledispatch

import numpy as np

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.estimators.problem import Problem
from modeldsl.inference.covariance import Covariance
from modeldsl.inference.significance import deviance_test, nested_wald_test
from modeldsl.linalg.arrays import lengths_of
from modeldsl.search.averaging.average import AverageResult
from modeldsl.search.components import ComponentsResult
from modeldsl.search.penalized import PenalizedResult
from modeldsl.search.scorers import in_sample_scorer
from modeldsl.search.selection import Choice
from modeldsl.search.stepwise import StepwiseResult
from modeldsl.search.subsets.branch_and_bound import SubsetsResult


def shuffled(problem: Problem, terms: Mask, order: Positions) -> Problem:
    """With the rows of these terms' columns in another order. All else stays with the response.

    So does the part of them that the other terms explain. Were it shuffled too, what is left to
    search after those terms would be correlated in another way than in the real rows.
    """
    columns = problem.scope.columns(terms)[problem.scope.intercept :]
    matrix = problem.matrix.copy(order="F")
    left = own = matrix[:, columns]
    if not terms.all():
        left = unexplained(own, matrix[:, problem.scope.columns(~terms)])
    matrix[:, columns] = own - left + left[order]
    cells = [*(cells[order] for cells in problem.cells), *(() if terms.all() else problem.cells)]

    def relearn(training: Positions) -> Problem:
        return shuffled(problem.learnt_from(order[training]), terms, order)

    return replace(
        problem,
        read=lambda rows: matrix[rows],
        cells=cells,
        relearn=relearn if problem.relearn else None,
        stand_in=None,
        sparse=None,
    )


def unexplained(columns: Floats, by: Floats) -> Floats:
    by = by / np.maximum(lengths_of(by), 1e-300)
    return columns - by @ np.linalg.lstsq(by, columns, None)[0]


@singledispatch
def gain(choice: Choice, problem: Problem, kept: Mask) -> float:
    """Higher is better. A choice with no score goes by the test of it against the kept terms."""
    scorer = in_sample_scorer(problem, choice.model & kept, with_coefficients=True)
    base = scorer.current()
    scorer.reset(choice.model)
    fits, family = scorer.current(), problem.family
    if fits.rank == base.rank:
        return 0.0
    size, base_size = map(family.coefficient_count, (fits.rank, base.rank))
    pearson = scorer.pearson(fits) if family.estimates_dispersion else math.nan
    change, df = base.deviance - fits.deviance, np.int64(size - base_size)
    return -float(deviance_test(family, change, df, pearson, len(problem) - size)[1])


@gain.register
def _of_scores(
    choice: StepwiseResult | SubsetsResult | AverageResult, problem: Problem, kept: Mask
) -> float:
    criterion = choice.search.criterion
    if not criterion.score:
        return gain.dispatch(Choice)(choice, problem, kept)
    if isinstance(choice, AverageResult):
        cost = float(np.nanmin(choice.costs))
    else:
        cost = (
            choice.stops[choice.chosen] if isinstance(choice, StepwiseResult) else choice.entries[0]
        ).cost
    if not criterion.needs_full_fit:
        return -cost
    # Each shuffle has a dispersion of its own, so only the lead over the kept terms compares.
    return float(criterion.costs(in_sample_scorer(problem, kept).current(), choice.context)) - cost


@gain.register
def _of_shrinking(
    choice: PenalizedResult | ComponentsResult, problem: Problem, kept: Mask
) -> float:
    if choice.curve:
        return -float(np.nanmin(choice.curve.errors))
    return -float(problem.deviance(choice.estimates))


def favoured(choice: Choice) -> Mask:
    """The terms that it chose. For an average, those with most of the weight behind them."""
    return choice.importance > 0.5 if isinstance(choice, AverageResult) else choice.model


def term_tests(problem: Problem, model: Mask, covariance: Covariance) -> Floats:
    """The p-value of each term of the model, after all its others that do not contain that term.

    A term that these rows cannot test gets 1.
    """
    scope, family, found = problem.scope, problem.family, np.ones(len(model))
    if lacking := family.lacking(problem.y):
        raise ScriptError(f"The other half lacks {lacking}.", "Merge rare levels.")
    scorer = in_sample_scorer(problem, model, with_coefficients=not family.is_linear)
    whole = scorer.current()
    spare = len(problem) - family.coefficient_count(whole.rank)
    if spare <= 0 or math.isnan(whole.deviance):
        raise ScriptError("The other half cannot fit the chosen terms.", "Use `max`, or more rows.")
    pearson = scorer.pearson(whole) if family.estimates_dispersion else math.nan
    free = scope.movable(model, model)
    groups: list[tuple[Mask, list[int]]] = [(model, np.flatnonzero(free).tolist())]
    for margin in np.flatnonzero(model & ~free).tolist():
        groups.append((model & ~scope.needs[:, margin] | scope.mask([margin]), [margin]))
    for larger, terms in groups:
        if not terms:
            continue
        if not covariance.is_classical:
            found[terms] = _wald_tests(problem, larger, terms, covariance)
            continue
        if larger is not model:
            scorer.reset(larger)
        here, without = scorer.current(), scorer.trials(np.array(terms))
        df = family.coefficient_count(here.rank) - family.coefficient_count(without.rank)
        change = without.deviance - here.deviance
        found[terms] = np.exp(deviance_test(family, change, df, pearson, spare)[1])
    return np.nan_to_num(found, nan=1.0)


def _wald_tests(problem: Problem, model: Mask, terms: list[int], covariance: Covariance) -> Floats:
    scope, estimates = problem.scope, covariance.fit(problem.narrowed(model)).estimates
    outer = problem.r_factor[:, scope.columns(model)]
    inners = (problem.r_factor[:, scope.columns(model & ~scope.mask([term]))] for term in terms)
    return np.exp([nested_wald_test(estimates, outer, inner)[2] for inner in inners])
