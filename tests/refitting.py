"""The slow, plain reference for searches: every candidate is refitted with statsmodels.

It shares no code with the product. A category always gets an indicator for every level, and
redundant columns are found one at a time, so only what a model spans matters.
"""

import functools
import itertools
import warnings

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import linalg, stats
from sklearn.model_selection import KFold

POOL = ["a", "b", "c", "d", "e", "f", "g", "h", "twin", "total", "near", "far", "a^2", "a^3"]
POOL += ["a:b", "a:g", "g:h", "c:h", "b:c"]


def random_case(seed, family="gaussian", terms=7):
    """Data with gaps, weights, and aliased and ill-conditioned columns; and a scope."""
    random = np.random.default_rng(seed)
    n = int(random.integers(50, 120)) * (1 if family == "gaussian" else 2)
    x = random.normal(size=(n, 6)) @ (np.eye(6) + 0.5 * random.normal(size=(6, 6))) / 1.5
    d = pd.DataFrame(x, columns=list("abcdef"))
    d["g"] = random.choice(list("pqr"), n, p=[0.5, 0.35, 0.15])
    d["h"] = random.choice(list("stuv"), n, p=[0.4, 0.3, 0.26, 0.04])
    d["twin"], d["total"] = 3 * d.b, d.c - 2 * d.d
    d["near"] = d.e + 1e-5 * random.normal(size=n)
    d["far"] = 1e9 * (random.normal(size=n) + 1e4)
    signal = x @ (random.normal(size=6) * random.integers(0, 2, 6)) / 2 + (d.g == "q") * d.a / 2
    if family == "gaussian":
        d["y"] = signal + random.normal(size=n)
    elif family == "poisson":
        d["y"] = random.poisson(np.exp(np.clip(signal / 2, -3, 3)))
    else:  # ordinary, rare, or nearly separated
        eta = [signal, signal - 3, 6 * signal][seed % 3]
        d["y"] = (random.random(n) < 1 / (1 + np.exp(-eta))).astype(int)
    d["w"] = random.choice([0, 1, 1, 2, 5], n) if seed % 4 == 0 else 1
    d.loc[random.random(n) < 0.04, "c"] = np.nan
    d.loc[random.random(n) < 0.02, "g"] = None
    chosen = random.choice(POOL, terms, replace=False).tolist()
    return d, sorted(chosen, key=lambda term: term.count(":"))


def parts_of(term):
    return {p.partition("^")[0]: int(p.partition("^")[2] or 1) for p in term.split(":")}


def is_below(lower, upper):
    return lower != upper and all(
        n <= parts_of(upper).get(v, 0) for v, n in parts_of(lower).items()
    )


def as_set(terms):
    """Terms, or a formula, without regard to order."""
    if isinstance(terms, str):
        terms = terms.partition(" ~ ")[2].split(" + ")
    return frozenset(frozenset(term.split(":")) for term in terms if term != "1")


class Refitter:
    def __init__(self, data, scope, by, family="gaussian", folds=4):
        used = list({name for term in scope for name in parts_of(term)})
        self.d = data.dropna(subset=used).query("w > 0").reset_index(drop=True)
        self.scope, self.by, self.family, self.n = scope, by, family, len(self.d)
        self.y, self.w = self.d.y.to_numpy(float), self.d.w.to_numpy(float)
        splitter = KFold(self.n if by == "loocv" else folds, shuffle=True, random_state=1)
        self.folds = list(splitter.split(self.d))
        self.blocks = {term: self._block(term) for term in scope}
        self.fit = functools.cache(self._fit)

    def _block(self, term):
        block = np.ones((self.n, 1))
        for name, power in parts_of(term).items():
            values = self.d[[name]]
            part = pd.get_dummies(values) if name in "gh" else values**power
            block = np.einsum("ni,nj->nij", block, part.to_numpy(float)).reshape(self.n, -1)
        return block

    def _fit(self, terms, fold=None):
        """The results, and the design for all rows."""
        rows = np.arange(self.n) if fold is None else self.folds[fold][0]
        design = np.ones((self.n, 1))
        for column in np.hstack([design, *(self.blocks[t] for t in self.scope if t in terms)]).T[
            1:
        ]:
            left = column
            for _ in range(2):
                left = left - design @ (design[rows].T @ left[rows] / len(rows))
            if np.linalg.norm(left[rows]) > 1e-10 * np.linalg.norm(column[rows]):
                design = np.column_stack([design, left / np.sqrt(np.mean(left[rows] ** 2))])
        y, x, w = self.y[rows], design[rows], self.w[rows]
        if self.family == "gaussian":
            return sm.WLS(y, x, w).fit(), design
        family = {"binomial": sm.families.Binomial, "poisson": sm.families.Poisson}[self.family]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            model = sm.GLM(y, x, family(), var_weights=w)
            results = model.fit(tol=1e-11, maxiter=60)
            # Under separation its iterations can overshoot. A line search goes on from the best.
            deviances = results.fit_history["deviance"][2:]
            if results.converged and results.deviance <= min(deviances) + 1e-9:
                return results, design
            best = model.fit(tol=1e-11, maxiter=int(np.argmin(deviances)) + 1)
            onward = model.fit(best.params, 2000, "bfgs", max_start_irls=0, gtol=1e-10)
            return min(best, onward, key=lambda fit: fit.deviance), design

    def rank(self, terms):
        return self.fit(frozenset(terms))[1].shape[1]

    def deviance(self, terms):
        results = self.fit(frozenset(terms))[0]
        return results.ssr if self.family == "gaussian" else results.deviance

    def cost(self, terms):
        """The score, signed so that lower is better."""
        results, n = self.fit(frozenset(terms))[0], self.n
        k = self.rank(terms) + (self.family == "gaussian")
        if self.by in ("cv", "loocv"):
            return self._held_out(frozenset(terms))
        if self.by == "adjr2":
            return -results.rsquared_adj
        if self.by == "cp":
            return results.ssr / self.fit(frozenset(self.scope))[0].scale - n + 2 * (k - 1)
        if self.by == "extractaic":
            return n * np.log(results.ssr / n) + 2 * (k - 1)
        penalty = {"aic": 2 * k, "bic": np.log(n) * k, "aicc": 2 * k * n / (n - k - 1)}[self.by]
        return penalty - 2 * results.llf

    @functools.cached_property
    def _scored(self):
        """The rows that lie in the span of their fold's training rows, under the full scope."""
        design = np.hstack([np.ones((self.n, 1)), *self.blocks.values()])
        left, lengths, _ = np.linalg.svd(design / np.linalg.norm(design + 1e-100, axis=0), False)
        unit, scored = left[:, lengths > 1e-11], np.ones(self.n, bool)
        for train, test in self.folds:
            unseen = linalg.null_space(unit[train], 1e-5)
            scored[test] = np.linalg.norm(unit[test] @ unseen, axis=1) < 1e-4
        return scored

    def _held_out(self, terms):
        errors = np.zeros(self.n)
        if self.by == "loocv":
            results, design = self.fit(terms)
            leverage = (np.linalg.qr(design * np.sqrt(self.w)[:, None])[0] ** 2).sum(axis=1)
            errors = (results.resid / np.maximum(1 - leverage, 1e-12)) ** 2
        for fold, (_, test) in enumerate(self.folds if self.by == "cv" else []):
            results, design = self.fit(terms, fold)
            y, predicted = self.y[test], results.predict(design[test])
            is_linear = self.family == "gaussian"
            errors[test] = (
                y - predicted if is_linear else results.family.resid_dev(y, predicted)
            ) ** 2
        mean = np.average(errors[self._scored], weights=self.w[self._scored])
        return np.sqrt(mean) if self.family == "gaussian" else mean

    def p_value(self, one, other):
        smaller, larger = sorted([one, other], key=len)
        df, change = (
            self.rank(larger) - self.rank(smaller),
            self.deviance(smaller) - self.deviance(larger),
        )
        if self.family != "gaussian":
            return stats.chi2.sf(change, df)
        spare = self.n - self.rank(larger)
        return stats.f.sf(change / df / (self.deviance(larger) / spare), df, spare)

    def is_hierarchical(self, terms):
        return not any(is_below(a, b) for b in terms for a in self.scope if a not in terms)

    def step(self, direction):
        """The chosen terms, and each step's candidates as (term, df, deviance, cost)."""
        now, rounds = set(self.scope if direction == "backward" else []), []
        while True:
            moves = [
                term
                for term in self.scope
                if self.is_hierarchical(now ^ {term})
                and direction != ("forward" if term in now else "backward")
            ]
            df = {t: abs(self.rank(now ^ {t}) - self.rank(now)) for t in moves}
            real = [term for term in moves if df[term]]
            costs = {
                t: self.p_value(now, now ^ {t}) if self.by == "p" else self.cost(now ^ {t})
                for t in real
            }
            rounds.append([(t, df[t], self.deviance(now ^ {t}), costs.get(t)) for t in moves])
            if idle := [term for term in moves if term in now and not df[term]]:
                move = idle[-1]
            elif self.by == "p":
                drops = {t: -p for t, p in costs.items() if t in now and p > 0.1}
                move = _first_lowest(
                    drops or {t: p for t, p in costs.items() if t not in now and p < 0.05}
                )
            else:
                move = _first_lowest({t: c for t, c in costs.items() if c < self.cost(now) - 1e-9})
            if move is None:
                return now, rounds
            now ^= {move}

    def enumerate(self, keep=(), most=99):
        """Every admissible model as (cost, terms), best first."""
        free = [term for term in self.scope if term not in keep]
        found = []
        for size in range(min(len(free), most - len(keep)) + 1):
            for extra in itertools.combinations(free, size):
                terms = {*keep, *extra}
                if self.is_hierarchical(terms) and not any(
                    self.is_hierarchical(terms - {t}) and self.rank(terms - {t}) == self.rank(terms)
                    for t in extra
                ):
                    found.append((self.cost(terms), terms))
        return sorted(found, key=lambda pair: pair[0])

    def is_same_fit(self, one, other):
        return self.rank(one) == self.rank(other) == self.rank(one | other)


def _first_lowest(costs):
    lowest = min(costs.values(), default=0)
    return next((term for term, cost in costs.items() if cost <= lowest + 1e-9 * abs(lowest)), None)
