"""`confirm` is held to its definition, run as scripts on shuffled and halved tables."""

import numpy as np
import pandas as pd
import pytest
from conftest import failure, last, said
from every_family import CASES, table

import modeldsl
from modeldsl.estimators import kernels
from modeldsl.models import confirmation
from modeldsl.render.terminal import as_text
from modeldsl.search import shuffled_steps
from modeldsl.search.evidence import gain, shuffled, term_tests

DATA, FAINT = table(), table(strength=0.08)


@pytest.fixture
def few_halvings(monkeypatch):
    monkeypatch.setattr(confirmation, "HALVINGS", 5)


def model_of(script, data=DATA):
    session = modeldsl.Session()
    session.add("d", data)
    session.run(script)
    return session.workspace.model()


@pytest.mark.parametrize(
    "make",
    [
        "step backward y ~ a + b + c + g",
        "subsets y ~ a + b + c + g weights w",
        "step forward yes ~ a + b + c + g family binomial",
        "step both survival(days, event) ~ a + b + c",
    ],
)
def test_the_whole_is_the_share_of_shuffles_that_score_as_well(make, few_halvings):
    random, searched = np.random.default_rng(2).spawn(2)[0], ["a", "b", "c", "g"]

    def aic(order):
        data = FAINT.assign(**{name: FAINT[name].to_numpy()[order] for name in searched})
        return last(make, d=data).tables["model"].aic[0]

    own = aic(np.arange(len(FAINT)))
    count = sum(aic(random.permutation(len(FAINT))) <= own + 1e-8 for _ in range(19))
    assert count > 0
    found = last(f"{make}; confirm resamples 19 seed 2", d=FAINT).tables["tests"]
    assert found.p_value[0] == (1 + count) / 20


@pytest.mark.parametrize(
    "make",
    [
        "step backward y ~ a + b + c + g",
        "step backward y ~ a + b + c + g robust",
        "step backward count ~ a + b + c + g family quasipoisson",
        "step backward grade ~ a + b + c + g family ordinal",
    ],
)
def test_a_term_is_tested_on_the_half_that_did_not_choose_it(make, few_halvings):
    random, each = np.random.default_rng(1).spawn(2)[1], []
    for _ in range(5):
        half = random.permutation(len(DATA)) < len(DATA) // 2
        script = f"use d; {make}; use e; fit m1; anova type 2"
        tests = last(script, d=DATA[half], e=DATA[~half]).tables["anova"].dropna(subset="p_value")
        each.append(tests.set_index("term").p_value * len(tests))
    each = pd.concat(each, axis=1).reindex(list("abcg"))
    found = last(f"{make}; confirm resamples 1", d=DATA).tables["terms"].set_index("term")
    wanted = (2 * each.fillna(1).clip(upper=1).median(axis=1)).clip(upper=1)
    assert dict(found.p_value) == pytest.approx(dict(wanted), rel=1e-5, abs=0)
    assert dict(found.share) == dict(each.notna().mean(axis=1))


@pytest.mark.parametrize("case", ["linear", "logistic", "gamma"])
def test_a_main_effect_is_tested_without_its_interactions(case):
    response, clauses = CASES[case]
    make = f"fit {response} ~ a * g + b + c * b {clauses}"
    frame = model_of(make).frame
    wanted = last(f"{make}; anova type 2", d=DATA).tables["anova"].p_value.dropna()
    found = term_tests(frame.problem(), frame.scope.everything(), frame.covariance)
    assert list(found) == pytest.approx(list(wanted), rel=1e-6)


@pytest.mark.parametrize(
    "search",
    [
        "backward y ~ a + b + c + w + site",
        "forward y ~ a * g + b * c + w by adjr2 max 3",
        "both y ~ a * g + b + b^2 + poly(c, 3) + offset(w) by adjr2 keep b",
        "both y ~ a * b + c * g from full by aicc keep a",
    ],
)
def test_shuffles_searched_together_end_where_each_would_alone(search):
    recipe = model_of(f"step {search}", FAINT).recipe
    problem, random = recipe.problem(), np.random.default_rng(0)
    path, kept = recipe.selection.choose(problem), problem.scope.mask(recipe.selection.keep)
    orders = [random.permutation(len(problem)) for _ in range(60)]
    mixed = [shuffled(problem, ~kept, order) for order in orders]
    alone = [-gain(recipe.selection.choose(each), each, kept) for each in mixed]
    assert shuffled_steps.suits(path, problem) and len(set(np.round(alone, 6))) > 10
    assert list(shuffled_steps.final_costs(path, problem, orders)) == pytest.approx(alone, 1e-9)


def test_it_is_the_same_without_the_kernels(few_halvings):
    script = "step backward y ~ a + b + g; confirm resamples 19"
    with kernels.turned_off():
        slow = last(script, d=FAINT).tables
    for name, found in last(script, d=FAINT).tables.items():
        pd.testing.assert_frame_equal(found, slow[name])


SEARCHES = [
    *(f"step forward {response} ~ a + b + c {clauses}" for response, clauses in CASES.values()),
    "step forward y ~ a + b + g by p",
    "step backward y ~ a + b + g by cp",
    "step backward y ~ a + spline(b, 2) + g by cv folds 3",
    "step forward y ~ a + b + c by loocv each size",
    "split test 30%; step forward y ~ a + b + c by rmse on test",
    "step backward y ~ a + b + c where w < 1.9",
    "subsets y ~ a * g + b keep b",
    "average yes ~ a + b + g family binomial",
    "lasso y ~ a + b + c + g folds 3",
    "ridge y ~ a + b + c lambda 0.1",
    "pls y ~ a + b + c folds 3",
    "let z = scale(a); step backward y ~ z + b + c as s; fit s + g",
    "lasso y ~ a + b + c lambda 0.1 as s; step backward s",
]


@pytest.mark.parametrize("make", SEARCHES)
def test_every_family_and_search_confirms_a_real_term_and_no_other(make, few_halvings):
    *_, result, plot = modeldsl.run(f"{make}; confirm resamples 19; plot", {"d": DATA})
    assert result.tables["tests"].p_value[0] <= 0.05
    confirmed = set(result.tables["terms"].query("p_value <= 0.05").term)
    assert confirmed - {"g"} in ({"a"}, {"z"})
    assert "more than luck" in said(result) and as_text(result) and as_text(plot)


def test_a_search_that_chooses_nothing_has_a_p_value_of_one(few_halvings):
    result = last("step forward y ~ b + c by bic; confirm resamples 99", d=table(strength=0))
    assert result.tables["tests"].p_value[0] == 1
    assert "could be luck" in said(result)


def test_a_kept_term_is_no_evidence_for_the_search(few_halvings):
    found = last("step backward y ~ a + b + c keep a; confirm resamples 99", d=DATA).tables
    assert found["tests"].p_value[0] > 0.05


def test_halves_that_are_too_small_are_counted(few_halvings):
    result = last("step backward y ~ a + b + c + w + site; confirm resamples 19", d=DATA.head(10))
    assert "failed on 5 of 5 halvings" in said(result)
    assert result.tables["terms"].p_value.isna().all()


def test_folds_by_group_bring_a_warning_unless_the_errors_are_clustered(few_halvings):
    script = "step forward y ~ a + b by cv folds 3 group site {}; confirm resamples 3"
    assert "`cluster site`" in said(last(script.format(""), d=DATA))
    assert "`cluster site`" not in said(last(script.format("cluster site"), d=DATA))


def test_refusals():
    assert "not chosen by a search" in failure("fit y ~ a; confirm", d=DATA)
    assert "was kept" in failure("step forward y ~ a keep a; confirm", d=DATA)
