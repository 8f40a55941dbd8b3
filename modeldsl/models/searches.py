"""The account of a search: its tables, and in words why it stopped and what came close."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from modeldsl import phrasing
from modeldsl.columns import Floats, Mask
from modeldsl.formula.terms import Formula
from modeldsl.search.board import Entry
from modeldsl.search.penalized import Curve, Shrunk
from modeldsl.search.selection import Selection
from modeldsl.search.stepwise import Path
from modeldsl.search.subsets import Ranking
from modeldsl.stats.criteria import CRITERIA, Criterion, Fits, r2

_RIVALS = 4


@dataclass(frozen=True, eq=False)
class Account:
    title: str
    label: str  # of the score
    tables: dict[str, pd.DataFrame]
    chosen: int | None  # the row of the first table
    model: Mask  # the scope's terms that were chosen
    held_fixed: Selection
    remarks: dict[str, str] = field(default_factory=dict)  # by topic
    highest_wins: bool = False
    trace: Floats | None = None  # a penalized path's standardized coefficients


def account_of_path(path: Path, scope: Formula) -> Account:
    search, names = path.search, np.array([str(term) for term in scope.terms], object)
    moves = list(zip(path.stops, path.rounds))
    taken = [(stop, r.terms[r.taken]) for stop, r in moves if r.taken is not None]
    stops = {
        "step": np.arange(len(path.stops)),
        "action": ["start", *("drop" if stop.model[term] else "add" for stop, term in taken)],
        "term": [None, *(names[term] for _, term in taken)],
        "size": [int(stop.model.sum()) for stop in path.stops],
        **_measures(path, path.stops),
    }

    def joined(parts: Iterator[Any], dtype: type) -> Any:
        return np.concatenate([np.zeros(0, dtype), *parts])

    deviance = joined((r.fits.deviance for _, r in moves), float)
    rank = joined((r.fits.rank for _, r in moves), int)
    deviance, score = _scores(path, deviance, rank, joined((r.costs for _, r in moves), float))
    candidates = {
        "step": joined((np.full(len(r.terms), n) for n, (_, r) in enumerate(moves, 1)), int),
        "action": np.where(joined((stop.model[r.terms] for stop, r in moves), bool), "drop", "add"),
        "term": names[joined((r.terms for _, r in moves), int)],
        "df": joined((np.abs(r.fits.rank - stop.rank) for stop, r in moves), int),
        "deviance": deviance,
        "score": score,
    }
    remarks = {"stop": _why_it_stopped(path)}
    if search.criterion.score:
        remarks |= _near_ties(path, path.stops[path.chosen], _neighbours(path), scope)
    title = {"forward": "Forward selection", "backward": "Backward elimination"}
    return Account(
        f"{title.get(search.direction, 'Stepwise selection')} by {search.criterion.label}",
        _label(path),
        {"path": pd.DataFrame(stops), "candidates": pd.DataFrame(candidates)},
        path.chosen,
        path.model,
        path.held_fixed(),
        remarks,
        search.criterion.highest_wins,
    )


def account_of_ranking(ranking: Ranking, scope: Formula) -> Account:
    best, entries = ranking.entries[0], ranking.entries
    if ranking.search.each_size:
        entries = sorted((entry for entry in entries if entry.size), key=lambda entry: entry.size)
    measures = _measures(ranking, entries)
    table = {
        "formula": [str(scope.with_terms(entry.model)) for entry in entries],
        "size": np.array([entry.size for entry in entries], int),
        "deviance": measures.pop("deviance"),
        "score": measures.pop("score"),
        "delta": np.array([entry.cost - best.cost for entry in entries], float),
    }
    return Account(
        f"Best subsets by {ranking.search.criterion.label}",
        _label(ranking),
        {"subsets": pd.DataFrame(table | measures)},
        next((place for place, entry in enumerate(entries) if entry is best), None),
        ranking.model,
        ranking.held_fixed(),
        _near_ties(ranking, best, ranking.entries[1:], scope),
    )


def account_of_penalty(shrunk: Shrunk, curve: Curve, scope: Formula) -> Account:
    mix, rule = shrunk.search.mix, shrunk.search.strength
    how = {
        "min": ", which had the lowest cross-validated error",
        "1se": ", the largest within one standard error of the lowest cross-validated error",
    }.get(str(rule), "")
    remarks = {"stop": f"The penalty is λ = {phrasing.number(shrunk.strength)}{how}."}
    if mix and scope.terms:
        kept, lost = (scope.with_terms(terms).terms for terms in (shrunk.model, ~shrunk.model))
        remarks["survivors"] = (
            f"{len(kept):,} of {phrasing.count(len(scope.terms), 'term')} survive"
            + f": {phrasing.listing(kept, 30)}" * bool(kept)
            + f". Shrunk to zero: {phrasing.listing(lost, 12)}" * bool(lost)
            + "."
        )
    table = {
        "lambda": curve.strengths,
        "nonzero": np.count_nonzero(curve.trace, axis=1),
        "cv_error": curve.errors,
        "cv_se": curve.standard_errors,
    }
    return Account(
        {1.0: "Lasso", 0.0: "Ridge"}.get(mix, f"Elastic net (mix {phrasing.number(mix)})"),
        "CV error",
        {"path": pd.DataFrame(table)},
        curve.best(rule) if isinstance(rule, str) else None,
        shrunk.model,
        shrunk.held_fixed(),
        remarks,
        trace=curve.trace,
    )


def _label(outcome: Path | Ranking) -> str:
    if outcome.search.by == "cv":
        return "CV RMSE" if outcome.yardstick.is_linear else "CV deviance"
    return outcome.search.criterion.label


def _scores(
    outcome: Path | Ranking, deviance: Floats, rank: Any, costs: Floats
) -> tuple[Floats, Floats]:
    """Deviances and scores as they are reported: a perfect fit has no residual at all."""
    criterion = outcome.search.criterion
    deviance = np.where(deviance <= outcome.scorer.in_sample.perfect, 0, deviance)
    if not criterion.score:
        return deviance, np.exp(costs)
    if criterion.resampled:
        return deviance, costs
    scores = reported(criterion, Fits(deviance, rank), outcome)
    return deviance, np.where(np.isnan(costs), np.nan, scores)


def reported(criterion: Criterion, fits: Fits, outcome: Path | Ranking) -> Floats:
    assert criterion.score
    if criterion.linear_only and not outcome.yardstick.is_linear:
        return np.full(len(fits.rank), np.nan)
    return without_dust(criterion.score(fits, outcome.yardstick))


def without_dust(values: Any) -> Any:
    """The intercept-only model has an R² of 0, not of 2e-16."""
    return np.where(np.abs(values) < 1e-12, 0.0, values)


def _measures(outcome: Path | Ranking, models: Sequence[Any]) -> dict[str, Floats]:
    deviance, rank, costs = (np.array([m[field] for m in models], float) for field in (1, 2, 3))
    deviance, score = _scores(outcome, deviance, rank, costs)
    fits = Fits(deviance, rank)
    shares = (
        without_dust(r2(fits, outcome.yardstick)) if outcome.yardstick.is_linear else np.nan * rank
    )
    others = {
        name: reported(CRITERIA[name], fits, outcome) for name in ("adjr2", "cp", "aic", "bic")
    }
    return {"deviance": deviance, "score": score, "r2": shares, **others}


def _why_it_stopped(path: Path) -> str:
    search, label = path.search, _label(path)
    moves = {
        "forward": "adding a term",
        "backward": "dropping a term",
        "both": "adding or dropping a term",
    }
    if search.each_size:
        size = phrasing.count(path.model.sum(), "term")
        return f"The search went on to the end. The best model on its path has {size}."
    if path.ending == "no better" and not search.criterion.score:
        tests = [f"no term outside has p below {search.enter:g}"] * (search.direction != "backward")
        tests += [f"no term inside has p above {search.remove:g}"] * (search.direction != "forward")
        return f"Stopped: {', and '.join(tests)}."
    full = path.model.all() and len(path.model)
    return {
        "no better": f"Stopped: {moves[search.direction]} would not improve {label}.",
        "no moves": f"Stopped: {'every term is in the model' if full else 'no term is left to move'}.",
        "max": f"Stopped: the model has reached `max {search.most}`.",
        "perfect": "Stopped: the fit is perfect.",
        "cycle": "Stopped: the next move would lead back to a model already visited.",
    }[path.ending]


def _neighbours(path: Path) -> list[Entry]:
    """The best other models that the search scored."""
    found = {stop.model.tobytes(): Entry(*stop) for stop in path.stops}
    for stop, (terms, fits, costs, _) in zip(path.stops, path.rounds):
        for place in np.argsort(costs)[: 2 * _RIVALS]:
            model = stop.model.copy()
            model[terms[place]] ^= True
            if fits.rank[place] != stop.rank and math.isfinite(costs[place]):
                entry = Entry(model, fits.deviance[place], fits.rank[place], costs[place])
                found[model.tobytes()] = entry
    del found[path.model.tobytes()]
    allowed = [entry for entry in found.values() if entry.size <= path.search.limit]
    return sorted(allowed, key=lambda entry: entry.cost)


def _near_ties(
    outcome: Path | Ranking, best: Any, others: Sequence[Entry], scope: Formula
) -> dict[str, str]:
    if not others or best.deviance <= outcome.scorer.in_sample.perfect:
        return {}
    criterion, label = outcome.search.criterion, _label(outcome)

    def describe(entry: Any) -> str:
        if not entry.model.any():
            return "the model with no predictors"
        if max(entry.model.sum(), best.model.sum()) <= 4:
            shared_first = (entry.model & best.model, entry.model & ~best.model)
            return " + ".join(str(t) for m in shared_first for t in scope.with_terms(m).terms)
        if entry is best:
            return "the chosen model"
        gained, lost = (
            scope.with_terms(m).terms
            for m in (entry.model & ~best.model, best.model & ~entry.model)
        )
        changes = [f"with {phrasing.listing(gained)}"] * bool(gained)
        changes += [f"without {phrasing.listing(lost)}"] * bool(lost)
        return f"the same {' but '.join(changes)}"

    def gap(entry: Entry) -> str:
        difference = entry.cost - best.cost
        return phrasing.number(difference * (abs(difference) > criterion.tie(best.cost)), 2)

    close = [
        entry for entry in others if entry.cost - best.cost < (criterion.near_tie or -math.inf)
    ]
    if close:
        named = [f"{describe(entry)} ({gap(entry)})" for entry in close[:_RIVALS]]
        named += ["and others"] * (len(close) > _RIVALS)
        return {
            "ties": f"Near ties, within {criterion.near_tie:g} of the chosen model's {label}: "
            f"{'; '.join(named)}. The data cannot tell these apart."
        }
    runner_up = others[0]
    aic = [
        CRITERIA["aic"].costs(Fits(e.deviance, e.rank), outcome.yardstick)
        for e in (best, runner_up)
    ]
    is_narrow = not criterion.near_tie and aic[1] - aic[0] < 2
    sign = -1 if criterion.highest_wins else 1
    winner, loser = (phrasing.number(sign * without_dust(e.cost), 5) for e in (best, runner_up))
    return {
        "ties": f"On {label}, {describe(best)} beat the runner-up, {describe(runner_up)}, "
        f"{'only narrowly: ' if is_narrow else 'by '}{winner} to {loser}."
    }
