"""The fast searches give what refitting every candidate gives."""

import itertools

import numpy as np
import pandas as pd
import pytest
from conftest import ROUNDS, failure, last, said
from refitting import Refitter, as_set, is_below, random_case

import modeldsl
from modeldsl.core import progress

LINEAR = ["aic", "bic", "aicc", "adjr2", "cp", "extractaic", "loocv", "cv"]
DIRECTIONS = ["forward", "backward", "both"]


def clauses(scope, by, family):
    return f"y ~ {' + '.join(scope)} weights w family {family} by {by}" + " folds 4" * (by == "cv")


def check_step(seed, family, by, tolerance):
    data, scope = random_case(seed, family)
    direction = DIRECTIONS[seed // 9 % 3]
    tables = last(f"step {direction} {clauses(scope, by, family)}", d=data).tables
    reference = Refitter(data, scope, by, family)
    chosen, rounds = reference.step(direction)
    candidates, sign = tables["candidates"], -1 if by == "adjr2" else 1
    for step, moves in enumerate(rounds, 1):
        ours = candidates[candidates.step == step]
        assert [as_set([term]) for term in ours.term] == [as_set([move[0]]) for move in moves]
        for row, (_, df, deviance, cost) in zip(ours.itertuples(), moves):
            assert row.df == df
            assert row.deviance == pytest.approx(deviance, rel=tolerance, abs=tolerance)
            if df:
                assert sign * row.score == pytest.approx(cost, rel=100 * tolerance, abs=tolerance)
    assert as_set(tables["model"].formula[0]) == as_set(chosen)
    assert tables["model"].deviance[0] == pytest.approx(
        reference.deviance(chosen), tolerance, tolerance
    )


@pytest.mark.parametrize("seed", range(81 * ROUNDS))
def test_step_equals_refitting(seed):
    check_step(seed, "gaussian", [*LINEAR, "p"][seed % 9], 1e-8)


@pytest.mark.parametrize("seed", range(27 * ROUNDS))
@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_glm_step_equals_refitting(seed, family):
    check_step(seed, family, ["aic", "bic", "p", "aicc"][seed % 4], 1e-6)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_glm_step_by_cv_equals_refitting(family):
    data, scope = random_case(3, family)[0], ["a", "b", "c", "twin", "g", "a:g"]
    path = last(f"step both {clauses(scope, 'cv', family)}", d=data).tables["path"]
    reference = Refitter(data, scope, "cv", family)
    assert path.score.iloc[-1] == pytest.approx(reference.cost(reference.step("both")[0]), rel=1e-6)


def check_subsets(seed, family, by, terms):
    data, scope = random_case(seed, family, terms)
    keep = [t for t in scope[:1] if seed % 5 == 0 and not any(is_below(s, t) for s in scope)]
    most, top = (4 if seed % 7 == 0 else 99), [1, 6, None][seed % 3]
    text = f"subsets {clauses(scope, by, family)} max {most} " + (
        f"top {top}" if top else "each size"
    )
    table = last(text + "".join(f" keep {term}" for term in keep), d=data).tables["subsets"]
    reference, expected = Refitter(data, scope, by, family), []
    for cost, model in reference.enumerate(keep, most):
        if top:
            is_new = len(expected) < top and not any(
                reference.is_same_fit(model, m) for _, m in expected
            )
        else:
            is_new = model and all(len(model) != len(other) for _, other in expected)
        expected += [(cost, model)] * bool(is_new)
    expected = expected if top else sorted(expected, key=lambda pair: len(pair[1]))
    sign = -1 if by == "adjr2" else 1
    assert list(sign * table.score) == pytest.approx(
        [cost for cost, _ in expected], rel=1e-6, abs=1e-9
    )
    for formula, score in zip(table.formula, table.score):
        terms = {term for term in scope if as_set([term]) <= as_set(formula)}
        assert reference.is_hierarchical(terms)
        assert sign * score == pytest.approx(reference.cost(terms), rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("seed", range(24 * ROUNDS))
def test_subsets_equals_enumeration(seed):
    by = LINEAR[seed % 8]
    check_subsets(seed, "gaussian", by, 8 if by == "cv" else 10)


@pytest.mark.parametrize("seed", range(3 * ROUNDS))
@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_glm_subsets_equals_enumeration(seed, family):
    check_subsets(seed, family, ["aic", "bic"][seed % 2], 7)


@pytest.mark.parametrize("seed", range(8 * ROUNDS))
def test_pruning_loses_nothing(seed, monkeypatch):
    """Fifteen terms, some of several columns, with no good start to prune against."""
    monkeypatch.setattr("modeldsl.search.subsets.branch_and_bound.tabu_search", lambda _: None)
    random = np.random.default_rng(seed)
    n, x = 150, random.normal(size=(150, 15))
    for j in range(1, 15):
        x[:, j] = 0.8 * x[:, j - 1] + 0.6 * x[:, j]
    y = x @ (random.random(15) < 0.3) + 2 * random.normal(size=n)
    data = pd.DataFrame({f"x{j}": x[:, j] for j in range(15)})
    for name in data.columns[:: 4 if seed % 2 else 99]:
        data[name] = pd.qcut(data[name], random.integers(3, 6)).astype(str)
    blocks = [pd.get_dummies(data[[name]], drop_first=True).to_numpy(float) for name in data]
    whole = np.column_stack([*blocks, y])
    gram, owners = np.cov(whole.T) * (n - 1), np.repeat(range(15), [b.shape[1] for b in blocks])
    sizes, scores = [], []
    for mask in map(np.array, itertools.product([False, True], repeat=15)):
        own = np.flatnonzero(mask[owners])
        rss = gram[-1, -1] - gram[-1, own] @ np.linalg.solve(gram[np.ix_(own, own)], gram[own, -1])
        sizes.append(mask.sum())
        scores.append(n * np.log(rss / n) + 2 * (len(own) + 1))
    scores = pd.Series(scores, sizes)

    def found(clause):
        reports = []
        with progress.listening(reports.append):
            result = last(f"subsets y ~ . by extractaic {clause}", d=data.assign(y=y))
        assert int(reports[-1].split()[0].replace(",", "")) < 2**15 / 2
        return list(result.tables["subsets"].score)

    assert found("top 20") == pytest.approx(sorted(scores)[:20])
    assert found("top 5 max 5") == pytest.approx(sorted(scores[scores.index <= 5])[:5])
    assert found("each size") == pytest.approx(list(scores.groupby(level=0).min())[1:])


def noise(seed, rows, columns):
    values = np.random.default_rng(seed).normal(size=(rows, columns + 1))
    return pd.DataFrame(values, columns=["y", *(f"x{j}" for j in range(columns))])


def test_subsets_with_more_columns_than_rows():
    data = noise(0, 12, 18)
    x, y = data.drop(columns="y").to_numpy(), data.y.to_numpy()
    best = [
        min(
            np.linalg.lstsq(np.c_[np.ones(12), x[:, c]], y, rcond=None)[1][0]
            for c in itertools.combinations(range(18), k)
        )
        for k in range(1, 6)
    ]
    table = last("subsets y ~ . max 5 each size", d=data).tables["subsets"]
    assert list(table.deviance) == pytest.approx(best)


def test_an_unproved_model_is_never_called_the_best():
    message = failure("subsets y ~ . within 0.2", d=noise(0, 300, 250))
    assert "not proved" in message
    assert "y ~ x" in message
    assert "`max`" in message


def test_subsets_stops_at_a_perfect_fit():
    data = noise(1, 60, 25).eval("y = x3 - x7")
    result = last("subsets y ~ . by adjr2", d=data)
    assert result.tables["model"].formula[0] == "y ~ x3 + x7"
    assert "perfect" in said(result)


def test_crossvalidation_of_a_search_on_noise_finds_nothing():
    runs = [
        last("step backward y ~ .; crossvalidate", d=noise(seed, 100, 20)) for seed in range(30)
    ]
    assert np.mean([run.tables["metrics"].r2[0] for run in runs]) < -0.05
    assert np.mean([run.tables["fixed"].r2[0] for run in runs]) > 0


@pytest.mark.parametrize(
    "making",
    [
        "fit y ~ spline(x0, 4) + I(x1 > median(x1))",
        "step both y ~ spline(x0, 3) + poly(x1, 2) + x2 by cv folds 3",
        "subsets y ~ scale(x0):x1 + x2 + x3 by bic",
        "lasso y ~ poly(x0, 2) + x1 + x2 + x3 folds 4",
    ],
)
def test_a_fold_is_the_whole_recipe_on_the_other_rows(making):
    data = noise(2, 90, 4).eval("y = y + x0 * x0 + x1").assign(part=np.arange(90) % 3)
    folds = last(f"{making}; crossvalidate folds part rmse", d=data).tables["folds"]
    alone = [
        last(f"split test where part == {k}; {making}; evaluate rmse", d=data) for k in range(3)
    ]
    assert list(folds.rmse) == pytest.approx([each.tables["metrics"].rmse[0] for each in alone])


def test_one_huge_value_does_not_spoil_the_other_folds():
    data = noise(3, 2000, 3).eval("y = y + x0").assign(part=np.arange(2000) % 2)
    data.loc[0, "x1"] = 1e15
    script = "fit y ~ x0 + x1; crossvalidate folds part rmse"
    alone = last("split test where part == 1; fit y ~ x0 + x1; evaluate rmse", d=data)
    assert last(script, d=data).tables["folds"].rmse[1] == pytest.approx(
        alone.tables["metrics"].rmse[0]
    )


@pytest.mark.parametrize("seed", range(6 * ROUNDS))
@pytest.mark.parametrize("making", ["step both", "step backward", "subsets"])
def test_order_and_units_do_not_change_the_choice(seed, making):
    data, random = (
        random_case(seed)[0].drop(columns=["twin", "total", "w"]),
        np.random.default_rng(seed),
    )
    moved = data.sample(frac=1, random_state=seed)[random.permutation(data.columns)]
    moved = moved.assign(a=moved.a * 1e-30, b=moved.b * 1e30, d=moved.d + 1e7, y=moved.y * 1e-6)
    script = f"{making} y ~ . + a:g + a^2 by {LINEAR[seed % 7]}"
    chosen = [
        as_set(modeldsl.run(script, {"d": d})[0].tables["model"].formula[0]) for d in (data, moved)
    ]
    assert chosen[0] == chosen[1]


def test_backward_from_a_barely_separated_start():
    """The classes can be split by a plane, with a hair's margin, so the deviance tends to 0."""
    path = last("load example breast_cancer; step backward diagnosis ~ . brief").tables["path"]
    assert path.aic.tolist() == pytest.approx([62, 60, 58], abs=1e-6)


@pytest.mark.parametrize("by", ["cv", "loocv"])
def test_held_out_scores_in_a_wide_scope_equal_those_in_a_narrow_one(by):
    """Hundreds of candidates are scored by a sparse product."""
    values = np.random.default_rng(0).normal(size=(400, 300))
    values[:, 0] += values[:, 1] + values[:, 2]
    data = pd.DataFrame(values).add_prefix("x").rename(columns={"x0": "y"})
    wide, narrow = (
        last(f"step forward y ~ {scope} by {by} max 2", d=data)
        .tables["candidates"]
        .set_index(["step", "term"])
        .score
        for scope in (".", "x1 + x2 + x3 + x4")
    )
    assert wide[narrow.index].tolist() == pytest.approx(narrow.tolist(), rel=1e-10)
