"""Random searches in the families beyond R's glm defaults, against fitting each candidate anew."""

import itertools

import numpy as np
import pytest
from conftest import ROUNDS
from refitting import as_set, is_below, random_case

import modeldsl

FAMILIES = {
    "gamma": "exp(y / 3) ~ {} family gamma",
    "probit": "I(y > 0) ~ {} link probit",
    "negbin": "round(exp(y / 2)) ~ {} family negbin",
    "multinomial": "cut(y, -0.5, 0.6) ~ {}",
    "ordinal": "cut(y, -0.8, 0, 0.8) ~ {} family ordinal",
    "cox": "survival(round(exp(y / 2), 1), f < 0.8) ~ {}",
}


class Case:
    def __init__(self, family, seed, terms):
        data, self.scope = random_case(seed, terms=terms)
        self.session = modeldsl.Session({"d": data.dropna().query("h != 'v'")})
        self.template = FAMILIES[family]

    def formula(self, terms):
        return self.template.format(" + ".join(t for t in self.scope if t in terms) or "1")

    def run(self, statement):
        return self.session.run(statement)[0].tables

    def bic(self, terms):
        return self.run(f"fit {self.formula(terms)}")["model"].bic[0]


@pytest.mark.parametrize("seed", range(4 * ROUNDS))
@pytest.mark.parametrize("family", FAMILIES)
def test_every_candidate_of_a_step_is_scored_as_its_own_fit(family, seed):
    case, direction = Case(family, seed, 5), ["forward", "backward"][seed % 2]
    tables = case.run(f"step {direction} {case.formula(case.scope)} by bic")
    own = {as_set([term]): term for term in case.scope}
    now = set(case.scope if direction == "backward" else [])
    for step, moves in tables["candidates"].groupby("step"):
        for term, score in zip(moves.term, moves.score):
            assert score == pytest.approx(case.bic(now ^ {own[as_set([term])]}), rel=1e-6)
        if step < len(tables["path"]):
            now ^= {own[as_set([tables["path"].term[step]])]}


@pytest.mark.parametrize("seed", range(2 * ROUNDS))
@pytest.mark.parametrize("family", FAMILIES)
def test_subsets_finds_the_best_of_all(family, seed):
    case = Case(family, 100 + seed, 5)
    found = case.run(f"subsets {case.formula(case.scope)} by bic top 1")["subsets"].score[0]
    every = (set(c) for size in range(6) for c in itertools.combinations(case.scope, size))
    allowed = [
        terms
        for terms in every
        if not any(is_below(a, b) for b in terms for a in case.scope if a not in terms)
    ]
    assert found == pytest.approx(np.nanmin([case.bic(terms) for terms in allowed]), rel=1e-6)
