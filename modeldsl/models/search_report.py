"""What a search found, kept after its working is freed: tables and figures, but no sentences."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from modeldsl.core import phrasing
from modeldsl.core.columns import Floats, Mask
from modeldsl.estimators.components import ComponentPath
from modeldsl.estimators.problem import Problem
from modeldsl.formula.terms import Formula
from modeldsl.inference.near_ties import NEAR_TIE, paired_difference
from modeldsl.search.components import Components, ComponentsResult
from modeldsl.search.criteria import CRITERIA, CriterionContext, Fits, r2, without_dust
from modeldsl.search.criterion_context import scope_dispersion
from modeldsl.search.penalized import Curve, PenalizedResult, Penalty
from modeldsl.search.scorers import Candidate, OutOfSample
from modeldsl.search.selection import Search, Selection
from modeldsl.search.stepwise import Ending, Stepwise, StepwiseResult
from modeldsl.search.subsets.branch_and_bound import Subsets, SubsetsResult

_MOST_RIVALS = 5

Outcome = StepwiseResult | SubsetsResult


@dataclass(frozen=True, eq=False, kw_only=True)
class SearchReport:
    tuned: ClassVar[str] = "formula"  # what `held_fixed` holds

    title: str
    tables: dict[str, pd.DataFrame]
    chosen: int | None  # the row of the first table
    model: Mask  # the scope's terms that were chosen
    held_fixed: Selection
    chooses_terms: bool = True  # or else it would keep them all on any rows


class Rival(NamedTuple):
    """One of the next best models."""

    model: Mask
    cost: float
    is_near_tie: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoredReport(SearchReport):
    search: Search
    label: str  # of the score
    cost: float  # the chosen model's
    rivals: list[Rival]  # best first
    lowest: Candidate  # the best by its score, which `1se` may pass over
    by_size: Mapping[int, Mask]  # after `each size`


@dataclass(frozen=True, eq=False, kw_only=True)
class StepwiseReport(ScoredReport):
    search: Stepwise
    ending: Ending
    is_saturated: bool  # any further term would leave no residual degree of freedom


@dataclass(frozen=True, eq=False, kw_only=True)
class SubsetsReport(ScoredReport):
    search: Subsets
    models: list[Mask]  # one for each row of its table


@dataclass(frozen=True, eq=False, kw_only=True)
class ComponentsReport(SearchReport):
    tuned: ClassVar[str] = "number of components"

    search: Components
    count: int


@dataclass(frozen=True, eq=False, kw_only=True)
class PenalizedReport(SearchReport):
    tuned: ClassVar[str] = "λ"

    search: Penalty
    strength: float
    curve: Curve


def stepwise_report(path: StepwiseResult, scope: Formula) -> StepwiseReport:
    search, names = path.search, np.array(scope.term_names, object)
    moves, count = list(zip(path.stops, path.rounds)), path.context.family.coefficient_count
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
        "df": joined((np.abs(count(r.fits.rank) - count(stop.rank)) for stop, r in moves), int),
        "deviance": deviance,
        "score": score,
    }
    title = {"forward": "Forward selection", "backward": "Backward elimination"}
    best = path.stops[path.chosen]
    allowed = [stop for stop in path.stops if stop.size <= search.limit]
    return StepwiseReport(
        title=f"{title.get(search.direction, 'Stepwise selection')} by {search.criterion.label}",
        tables={"path": pd.DataFrame(stops), "candidates": pd.DataFrame(candidates)},
        chosen=path.chosen,
        model=path.model,
        held_fixed=path.held_fixed(),
        search=search,
        label=_label(path),
        cost=best.cost,
        rivals=_rivals(path, best, _neighbours(path)) if search.criterion.score else [],
        lowest=min(allowed, key=lambda stop: stop.cost) if search.one_se else best,
        by_size=path.by_size,
        ending=path.ending,
        is_saturated=bool(path.rounds and (path.rounds[-1].fits.rank >= path.context.n).all()),
    )


def subsets_report(ranking: SubsetsResult, scope: Formula) -> SubsetsReport:
    best, entries = ranking.entries[0], ranking.entries
    chosen = next(entry for entry in entries if (entry.model == ranking.model).all())
    if ranking.search.each_size:
        entries = sorted((entry for entry in entries if entry.size), key=lambda entry: entry.size)
    measures = _measures(ranking, entries)
    table: dict[str, Any] = {
        "formula": [str(scope.with_terms(entry.model)) for entry in entries],
        "size": np.array([entry.size for entry in entries], int),
        "deviance": measures.pop("deviance"),
        "score": measures.pop("score"),
        "delta": np.array([entry.cost - best.cost for entry in entries], float),
    }
    if not np.isfinite(_measures(ranking, [best])["score"]).all():  # a perfect fit's AIC
        table["delta"] = np.where(table["delta"] == 0, 0, np.nan)
    support = np.exp(-table["delta"] / 2) * (
        1 if ranking.search.criterion.is_information else np.nan
    )
    table["weight"] = support / np.nansum(support)
    return SubsetsReport(
        title=f"Best subsets by {ranking.search.criterion.label}",
        tables={"subsets": pd.DataFrame(table | measures)},
        chosen=next((place for place, entry in enumerate(entries) if entry is chosen), None),
        model=ranking.model,
        held_fixed=ranking.held_fixed(),
        search=ranking.search,
        models=[entry.model for entry in entries],
        label=_label(ranking),
        cost=chosen.cost,
        rivals=_rivals(ranking, best, ranking.entries[1:]),
        lowest=best,
        by_size=ranking.by_size,
    )


def penalized_report(shrunk: PenalizedResult, curve: Curve) -> PenalizedReport:
    mix, rule = shrunk.search.mix, shrunk.search.strength
    table = {
        "lambda": curve.strengths,
        "nonzero": np.count_nonzero(curve.slopes, axis=1),
        "cv_error": curve.errors,
        "cv_se": curve.standard_errors,
    }
    return PenalizedReport(
        title={1.0: "Lasso", 0.0: "Ridge"}.get(mix, f"Elastic net (mix {phrasing.number(mix)})"),
        tables={"path": pd.DataFrame(table)},
        chosen=curve.best(rule) if isinstance(rule, str) else None,
        model=shrunk.model,
        held_fixed=shrunk.held_fixed(),
        chooses_terms=mix > 0,
        search=shrunk.search,
        strength=shrunk.strength,
        curve=curve,
    )


def components_report(found: ComponentsResult, problem: Problem) -> ComponentsReport:
    curve = found.curve or found.search.curve(problem)
    of_columns, of_response = ComponentPath(problem, found.search.method).explained(
        len(curve.components)
    )
    table = {
        "components": curve.components,
        "cv_error": curve.errors,
        "cv_se": curve.standard_errors,
        "x_variance": of_columns,
        "r2": of_response,
    }
    titles = {"pcr": "Principal components regression", "pls": "Partial least squares"}
    return ComponentsReport(
        title=titles[found.search.method],
        tables={"path": pd.DataFrame(table)},
        chosen=found.count - 1 if 0 < found.count <= len(curve.components) else None,
        model=found.model,
        held_fixed=found.held_fixed(),
        chooses_terms=False,
        search=found.search,
        count=found.count,
    )


def _label(outcome: Outcome) -> str:
    if outcome.search.by == "cv":
        return f"CV {outcome.context.family.error_names.held_out}"
    return outcome.search.criterion.label


def _neighbours(path: StepwiseResult) -> list[Candidate]:
    """The best other models that the search scored."""
    found = {stop.model.tobytes(): stop for stop in path.stops}
    for stop, (terms, fits, costs, _) in zip(path.stops, path.rounds):
        for place in np.argsort(costs)[: 2 * _MOST_RIVALS]:
            model = stop.model.copy()
            model[terms[place]] ^= True
            if fits.rank[place] != stop.rank and math.isfinite(costs[place]):
                entry = Candidate(model, fits.deviance[place], fits.rank[place], costs[place])
                found[model.tobytes()] = entry
    del found[path.model.tobytes()]
    allowed = [entry for entry in found.values() if entry.size <= path.search.limit]
    return sorted(allowed, key=lambda entry: entry.cost)


def _rivals(outcome: Outcome, best: Candidate, others: Sequence[Candidate]) -> list[Rival]:
    scorer, criterion = outcome.scorer, outcome.search.criterion
    if best.deviance <= scorer.in_sample.perfect or outcome.search.one_se:
        return []
    others = others[: _MOST_RIVALS if criterion.is_information else 1]
    if isinstance(scorer, OutOfSample):

        def losses(entry: Candidate) -> Floats:
            scorer.reset(entry.model)
            return scorer.row_losses().mean(axis=0)

        gaps = (paired_difference(losses(e), losses(best), scorer.weights) for e in others)
        near = [gap.is_near_tie for gap in gaps]
    else:
        rule = criterion if criterion.is_information else CRITERIA["aic"]
        costs = [rule.costs(Fits(e.deviance, e.rank), outcome.context) for e in (best, *others)]
        near = [float(cost - costs[0]) < NEAR_TIE for cost in costs[1:]]
    return [Rival(entry.model, entry.cost, bool(is_near)) for entry, is_near in zip(others, near)]


def _scores(outcome: Outcome, deviance: Floats, rank: Any, costs: Floats) -> tuple[Floats, Floats]:
    """Deviances and scores as they are reported: a perfect fit has no residual at all."""
    criterion = outcome.search.criterion
    deviance = np.where(deviance <= outcome.scorer.in_sample.perfect, 0, deviance)
    if not criterion.score:
        return deviance, np.exp(costs)
    if criterion.resampled:
        return deviance, -costs if criterion.highest_wins else costs
    scores = _reported(outcome.search.by, Fits(deviance, rank), outcome.context, outcome)
    return deviance, np.where(np.isnan(costs), np.nan, scores)


def _reported(name: str, fits: Fits, context: CriterionContext, outcome: Outcome) -> Floats:
    score = CRITERIA[name].score
    assert score
    is_unscaled = name == "cp" and context.scope_dispersion <= outcome.scorer.in_sample.perfect
    if name not in context.family.criteria or is_unscaled:
        return np.full(len(fits.rank), np.nan)
    return without_dust(score(fits, context))


def _measures(outcome: Outcome, models: Sequence[Candidate]) -> dict[str, Floats]:
    deviance, rank, costs = np.reshape([(m.deviance, m.rank, m.cost) for m in models], (-1, 3)).T
    deviance, score = _scores(outcome, deviance, rank, costs)
    fits, context = Fits(deviance, rank), outcome.context
    if "cp" in context.family.criteria and math.isnan(context.scope_dispersion):
        context = replace(context, scope_dispersion=scope_dispersion(outcome.scorer.problem))
    others = {
        name: _reported(name, fits, context, outcome) for name in ("adjr2", "cp", "aic", "bic")
    }
    shares = np.where(np.isnan(others["adjr2"]), np.nan, without_dust(r2(fits, context)))
    return {"deviance": deviance, "score": score, "r2": shares, **others}
