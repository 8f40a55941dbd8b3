"""Exact search lists what enumeration lists, on the scopes where its bounds are hardest to get."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from conftest import ROUNDS

from modeldsl.core import progress
from modeldsl.core.errors import ScriptError
from modeldsl.core.quiet import quietly
from modeldsl.estimators.problem import Problem
from modeldsl.estimators.scope import Scope
from modeldsl.families import FAMILIES
from modeldsl.search.folds import Folding
from modeldsl.search.subsets.branch_and_bound import Subsets
from modeldsl.search.subsets.cover import tight_cover
from modeldsl.search.subsets.dual_newton import DualNewton
from modeldsl.search.subsets.incumbents import Incumbents, OutOfTime


@pytest.fixture(autouse=True)
def as_in_a_session():
    with quietly():
        yield


def problem_of(blocks, y, family="gaussian", hierarchy=(), offset=None):
    design = np.column_stack([np.ones(len(y)), *blocks, y])
    ends = np.cumsum([1, *(block.reshape(len(y), -1).shape[1] for block in blocks)])
    scope = Scope([range(*pair) for pair in itertools.pairwise(ends)], True, hierarchy)
    return Problem.of(lambda rows: design[rows].copy(), scope, FAMILIES[family], y, offset)


def correlated(seed, rows, terms):
    random = np.random.default_rng(seed)
    x = random.normal(size=(terms, rows))
    for j in range(1, terms):
        x[j] = 0.7 * x[j - 1] + 0.7 * x[j]
    return problem_of(x, (random.random(terms) < 0.3) @ x + 3 * random.normal(size=rows))


def mixed(seed, family="gaussian", terms=10, rows=160, strength=1.0):
    """Numbers and categories. By the seed: aliases, an interaction, weights and an offset."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(terms, rows)) + random.normal(size=rows)
    blocks = list(x)
    absent = random.random(rows) < 0.2 * (seed % 2)  # a level that the categories share
    for term in (0, 3, 5):
        codes = np.digitize(x[term], np.quantile(x[term], [1 / 3, 2 / 3][: 1 + term % 2]))
        blocks[term] = np.eye(4)[np.where(absent, 3, codes)][
            :, np.unique(np.where(absent, 3, codes))[1:]
        ]
    if seed % 2:
        blocks[6] = x[1] - x[2]
    hierarchy = []
    if seed % 3 == 0:
        blocks[-1], hierarchy = blocks[3] * x[1][:, None], [(1, terms - 1), (3, terms - 1)]
    signal = (random.normal(size=terms) * (random.random(terms) < 0.5)) @ x + absent
    signal *= strength / signal.std()
    offset = random.normal(size=rows) / 4 if seed % 4 == 1 else None
    y = {
        "gaussian": signal + random.normal(size=rows),
        "binomial": signal + random.logistic(size=rows) > 0,
        "poisson": random.poisson(np.exp(np.clip(signal / 2, -4, 4))),
    }[family]
    problem = problem_of(blocks, y.astype(float), family, hierarchy, offset)
    return replace(problem, weights=random.integers(1, 4, rows) * 1.0) if seed % 4 == 2 else problem


def every_model(search, problem):
    """The cost and the terms of every model that has no idle term, best first."""
    scope = problem.scope
    scorer, context = search.scorer(problem, scope.mask()), search.context(problem, scope.mask())
    ranks, found = {}, []
    for terms in itertools.product([False, True], repeat=len(scope)):
        model = np.array(terms)
        if (scope.with_margins(model) != model).any():
            continue
        scorer.reset(model)
        fits = scorer.current()
        ranks[terms] = fits.rank
        smaller = ((*terms[:term], False, *terms[term + 1 :]) for term in np.flatnonzero(model))
        if all(ranks.get(other) != fits.rank for other in smaller):
            found.append((float(search.criterion.costs(fits, context)), model))
    return sorted(found, key=lambda pair: pair[0])


def enumerated(search, problem):
    return [(cost, model.sum()) for cost, model in every_model(search, problem)]


def costs(search, problem):
    return [entry.cost for entry in search.choose(problem).entries]


AIC = Subsets(by="aic", top=1, seconds=60)


@pytest.fixture
def no_head_start(monkeypatch):
    """The tree has to find the best models itself, so a bound that is too high loses them."""
    monkeypatch.setattr("modeldsl.search.subsets.branch_and_bound.tabu_search", lambda _: None)
    monkeypatch.setattr("modeldsl.search.subsets.tabu_search._SHORT_SEARCH", np.inf)


def check_against_enumeration(search, problem):
    every = every_model(search, problem)

    def best(top, sizes):
        listed = []
        for cost, model in every:
            if model.sum() in sizes and len(listed) < top:
                spans = ((model, other, model | other) for _, other in listed)
                if all(len({problem.qr(terms).rank for terms in span}) > 1 for span in spans):
                    listed.append((cost, model))
        return [cost for cost, _ in listed]

    def agrees(expected, **settings):
        found = costs(replace(search, **settings), problem)
        assert found == pytest.approx(sorted(expected), rel=1e-8, abs=1e-6), settings

    count = len(problem.scope)
    for top, most in [(1, count), (12, count), (1, 4), (6, 2), (6, 5)]:
        agrees(best(top, range(most + 1)), top=top, most=most)
    for top, most in [(1, count), (2, 5)]:
        expected = [cost for size in range(most + 1) for cost in best(top, [size])]
        agrees(expected, each_size=True, per_size=top, most=most)


@pytest.mark.parametrize("seed", range(8 * ROUNDS))
def test_linear_scopes(seed, no_head_start, monkeypatch):
    monkeypatch.setattr("modeldsl.search.subsets.linear_nodes._LEAST_VALUES_TO_FIX", 0)
    by = ["aic", "bic", "adjr2", "cp", "aicc"][seed % 5]
    problem = correlated(seed, 60, 11) if seed % 8 == 4 else mixed(seed, terms=11)
    check_against_enumeration(replace(AIC, by=by), problem)


@pytest.mark.parametrize("seed", range(4 * ROUNDS))
def test_fixing_terms_loses_nothing(seed, monkeypatch):
    """Fixing needs good incumbents, and more terms than can be enumerated."""
    problem = mixed(seed, terms=26, strength=2) if seed % 4 else correlated(seed, 200, 26)
    searches = [replace(AIC, by="bic", top=8), replace(AIC, most=6, top=8)]
    searches.append(replace(AIC, each_size=True, per_size=2, most=8))
    found = []
    for least in (0, np.inf):
        monkeypatch.setattr("modeldsl.search.subsets.linear_nodes._LEAST_VALUES_TO_FIX", least)
        found.append([costs(search, problem) for search in searches])
    assert found[0] == found[1]


@pytest.mark.parametrize("seed", range(4 * ROUNDS))
@pytest.mark.parametrize("family, strength", [("binomial", 1.5), ("binomial", 15), ("poisson", 1)])
def test_glm_scopes(seed, family, strength, no_head_start):
    """At the greater strength the larger models are separated, and most rows are left out."""
    problem = mixed(seed, family, terms=8, strength=strength)
    check_against_enumeration(replace(AIC, by=["aic", "bic"][seed // 2 % 2]), problem)


@pytest.mark.parametrize("seed", range(4 * ROUNDS))
@pytest.mark.parametrize("by, folding", [("cv", Folding(3)), ("cv", Folding(11)), ("loocv", None)])
def test_held_out_scopes(seed, by, folding, no_head_start):
    check_against_enumeration(replace(AIC, by=by, folding=folding), mixed(seed, terms=8, rows=90))


@pytest.mark.parametrize(
    "search, problem",
    [
        (replace(AIC, by="cv", folding=Folding()), correlated(0, 400, 18)),
        (replace(AIC, by="bic"), mixed(1, "binomial", terms=18, rows=400)),
        (replace(AIC, by="bic"), mixed(1, terms=18)),
        (replace(AIC, most=5), mixed(2, terms=18)),
    ],
    ids=["held-out", "logistic", "aliased", "size-limited"],
)
def test_the_bounds_rule_out_nearly_everything(search, problem):
    reports = []
    with progress.listening(reports.append):
        search.choose(problem)
    assert int(reports[-1].split()[0].replace(",", "")) < 2**18 / 100


def test_a_cover_covers_and_is_tighter_than_the_largest_eigenvalue():
    random = np.random.default_rng(0)
    roots = random.normal(size=(50, 20, 20)) * random.lognormal(size=(50, 20, 1))
    covariance = roots @ roots.transpose(0, 2, 1)
    cover = tight_cover(covariance, np.ones((50, 20)))
    assert np.linalg.eigvalsh(cover[:, :, None] * np.eye(20) - covariance).min() > 0
    assert (cover.mean(axis=1) < np.linalg.eigvalsh(covariance)[:, -1]).all()


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_every_dual_floor_is_under_the_deviance_and_the_last_meets_it(family):
    problem = mixed(2, family, strength=2)
    least = AIC.scorer(problem, problem.scope.everything()).current().deviance
    starts = np.random.default_rng(0).normal(size=(200, problem.scope.width))
    fits, floors = DualNewton(problem, np.tile(problem.x.T, (200, 1, 1)), starts), []
    while len(fits.deviance):
        floors.extend(fits.approximate()[1])
        fits.step(np.ones(len(fits.deviance), bool))
    assert max(floors) == pytest.approx(least, rel=1e-9)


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
def test_the_gap_covers_the_best_model_whenever_time_runs_out(seed, monkeypatch, no_head_start):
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
