"""Exact search lists what enumeration lists, on the scopes where its bounds are hardest to get."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from modeldsl.core.errors import ScriptError
from modeldsl.estimators.problem import Problem
from modeldsl.estimators.scope import Scope
from modeldsl.families.family import FAMILIES
from modeldsl.search.subsets.branch_and_bound import Subsets
from modeldsl.search.subsets.incumbents import Incumbents, OutOfTime


def problem_of(blocks, y, family="gaussian", hierarchy=()):
    design = np.column_stack([np.ones(len(y)), *blocks, y])
    ends = np.cumsum([1, *(block.reshape(len(y), -1).shape[1] for block in blocks)])
    scope = Scope([range(*pair) for pair in itertools.pairwise(ends)], True, hierarchy)
    return Problem.of(lambda rows: design[rows].copy(), scope, FAMILIES[family], y, None)


def correlated(seed, rows, terms):
    random = np.random.default_rng(seed)
    x = random.normal(size=(terms, rows))
    for j in range(1, terms):
        x[j] = 0.7 * x[j - 1] + 0.7 * x[j]
    return problem_of(x, (random.random(terms) < 0.3) @ x + 3 * random.normal(size=rows))


def enumerated(search, problem):
    """The cost and size of every model, best first."""
    nothing = problem.scope.mask()
    scorer, context = search.scorer(problem, nothing), search.context(problem, nothing)
    found = []
    for model in map(np.array, itertools.product([False, True], repeat=len(nothing))):
        scorer.reset(model)
        found.append((float(search.criterion.costs(scorer.current(), context)), model.sum()))
    return sorted(found)


def costs(search, problem):
    return [entry.cost for entry in search.choose(problem).entries]


AIC = Subsets(by="aic", top=1, seconds=60)


@pytest.mark.parametrize("delta", [0, 2, 7])
def test_delta_lists_every_model_within_it(delta):
    problem = correlated(0, 100, 10)
    every = [cost for cost, _ in enumerated(AIC, problem)]
    expected = [cost for cost in every if cost <= every[0] + delta]
    assert costs(replace(AIC, delta=delta), problem) == pytest.approx(expected)


def test_too_many_models_within_delta_are_refused(monkeypatch):
    monkeypatch.setattr("modeldsl.search.subsets.incumbents.MOST_WITHIN_DELTA", 20)
    problem = correlated(0, 100, 10)
    every = [cost for cost, _ in enumerated(AIC, problem)]
    assert len(costs(replace(AIC, delta=every[19] - every[0]), problem)) == 20
    with pytest.raises(ScriptError, match="More than 20 models are within"):
        costs(replace(AIC, delta=every[20] - every[0]), problem)


def test_several_of_each_size():
    problem = correlated(1, 100, 10)
    every = enumerated(AIC, problem)
    expected = [[cost for cost, size in every if size == k][:3] for k in range(11)]
    search = replace(AIC, each_size=True, per_size=3)
    assert costs(search, problem) == pytest.approx(sorted(itertools.chain(*expected)))
    one_each = replace(search, per_size=1).choose(problem).by_size
    assert np.array_equal(list(search.choose(problem).by_size.values()), list(one_each.values()))


@pytest.mark.parametrize("seed", range(3))
def test_the_gap_covers_the_best_model_whenever_time_runs_out(seed, monkeypatch):
    monkeypatch.setattr("modeldsl.search.subsets.branch_and_bound.tabu_search", lambda _: None)
    problem, gaps = correlated(seed, 100, 20), []
    (best,) = costs(AIC, problem)
    for ticks in itertools.count(1):
        clock = itertools.count()
        monkeypatch.setattr(Incumbents, "time_used", property(lambda _: next(clock) / ticks))  # noqa: B023
        try:
            AIC.choose(problem)
            break
        except OutOfTime as late:
            assert late.best.cost - late.gap <= best + 1e-9
            gaps.append(late.gap)
    assert gaps[-1] < 1 < gaps[0]
