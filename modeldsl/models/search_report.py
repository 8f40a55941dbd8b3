"""The account of a search: its tables and remarks, kept after its working is freed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from modeldsl.core import phrasing
from modeldsl.core.columns import Floats, Mask
from modeldsl.explain.search_notes import near_ties, neighbours, score_label, why_it_stopped
from modeldsl.formula.terms import Formula
from modeldsl.search.criteria import CRITERIA, Criterion, Fits, r2, without_dust
from modeldsl.search.penalized import Curve, PenalizedResult
from modeldsl.search.scorers import Candidate
from modeldsl.search.selection import Selection
from modeldsl.search.stepwise import StepwiseResult
from modeldsl.search.subsets.branch_and_bound import SubsetsResult


@dataclass(frozen=True, eq=False)
class SearchReport:
    title: str
    label: str  # of the score
    tables: dict[str, pd.DataFrame]
    chosen: int | None  # the row of the first table
    model: Mask  # the scope's terms that were chosen
    held_fixed: Selection
    remarks: dict[str, str] = field(default_factory=dict)  # by topic
    highest_wins: bool = False
    trace: Floats | None = None  # a penalized path's standardized coefficients


def stepwise_report(path: StepwiseResult, scope: Formula) -> SearchReport:
    search, names = path.search, np.array([str(term) for term in scope.terms], object)
    moves = list(zip(path.stops, path.rounds))
    taken = [(stop, r.terms[r.taken]) for stop, r in moves if r.taken is not None]
    stops = {
        "step": np.arange(len(path.stops)),
        "action": ["start", *("drop" if stop.model[term] else "add" for stop, term in taken)],
        "term": [None, *(names[term] for _, term in taken)],
        "size": [stop.size for stop in path.stops],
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
    remarks = {"stop": why_it_stopped(path)}
    if search.criterion.score:
        remarks |= near_ties(path, path.stops[path.chosen], neighbours(path), scope)
    title = {"forward": "Forward selection", "backward": "Backward elimination"}
    return SearchReport(
        f"{title.get(search.direction, 'Stepwise selection')} by {search.criterion.label}",
        score_label(path),
        {"path": pd.DataFrame(stops), "candidates": pd.DataFrame(candidates)},
        path.chosen,
        path.model,
        path.held_fixed(),
        remarks,
        search.criterion.highest_wins,
    )


def subsets_report(ranking: SubsetsResult, scope: Formula) -> SearchReport:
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
    if not np.isfinite(_measures(ranking, [best])["score"]).all():  # a perfect fit's AIC
        table["delta"] = np.where(table["delta"] == 0, 0, np.nan)
    return SearchReport(
        f"Best subsets by {ranking.search.criterion.label}",
        score_label(ranking),
        {"subsets": pd.DataFrame(table | measures)},
        next((place for place, entry in enumerate(entries) if entry is best), None),
        ranking.model,
        ranking.held_fixed(),
        near_ties(ranking, best, ranking.entries[1:], scope),
    )


def penalized_report(shrunk: PenalizedResult, curve: Curve, scope: Formula) -> SearchReport:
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
            + (f": {phrasing.listing(kept, 30)}" if kept else "")
            + (f". PenalizedResult to zero: {phrasing.listing(lost, 12)}" if lost else "")
            + "."
        )
    table = {
        "lambda": curve.strengths,
        "nonzero": np.count_nonzero(curve.trace, axis=1),
        "cv_error": curve.errors,
        "cv_se": curve.standard_errors,
    }
    return SearchReport(
        {1.0: "Lasso", 0.0: "Ridge"}.get(mix, f"Elastic net (mix {phrasing.number(mix)})"),
        "CV error",
        {"path": pd.DataFrame(table)},
        curve.best(rule) if isinstance(rule, str) else None,
        shrunk.model,
        shrunk.held_fixed(),
        remarks,
        trace=curve.trace,
    )


def _scores(
    outcome: StepwiseResult | SubsetsResult, deviance: Floats, rank: Any, costs: Floats
) -> tuple[Floats, Floats]:
    """Deviances and scores as they are reported: a perfect fit has no residual at all."""
    criterion = outcome.search.criterion
    deviance = np.where(deviance <= outcome.scorer.in_sample.perfect, 0, deviance)
    if not criterion.score:
        return deviance, np.exp(costs)
    if criterion.resampled:
        return deviance, costs
    scores = _reported(criterion, Fits(deviance, rank), outcome)
    return deviance, np.where(np.isnan(costs), np.nan, scores)


def _reported(criterion: Criterion, fits: Fits, outcome: StepwiseResult | SubsetsResult) -> Floats:
    assert criterion.score
    is_unfit = criterion.linear_only and not outcome.context.is_linear
    if is_unfit or (criterion.needs_full_fit and _is_full_fit_perfect(outcome)):
        return np.full(len(fits.rank), np.nan)
    return without_dust(criterion.score(fits, outcome.context))


def _is_full_fit_perfect(outcome: StepwiseResult | SubsetsResult) -> bool:
    return outcome.context.full_variance() <= outcome.scorer.in_sample.perfect


def _measures(
    outcome: StepwiseResult | SubsetsResult, models: Sequence[Candidate]
) -> dict[str, Floats]:
    deviance, rank, costs = np.reshape([(m.deviance, m.rank, m.cost) for m in models], (-1, 3)).T
    deviance, score = _scores(outcome, deviance, rank, costs)
    fits = Fits(deviance, rank)
    shares = without_dust(r2(fits, outcome.context)) if outcome.context.is_linear else np.nan * rank
    others = {
        name: _reported(CRITERIA[name], fits, outcome) for name in ("adjr2", "cp", "aic", "bic")
    }
    return {"deviance": deviance, "score": score, "r2": shares, **others}
