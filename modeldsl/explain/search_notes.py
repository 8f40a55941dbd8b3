"""Why a search stopped and what came close, in words."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from modeldsl.core import phrasing
from modeldsl.formula.terms import Formula
from modeldsl.search.criteria import CRITERIA, Fits, without_dust
from modeldsl.search.scorers import Candidate
from modeldsl.search.stepwise import StepwiseResult
from modeldsl.search.subsets.branch_and_bound import SubsetsResult

_RIVALS = 4


def score_label(outcome: StepwiseResult | SubsetsResult) -> str:
    if outcome.search.by == "cv":
        return "CV RMSE" if outcome.context.is_linear else "CV deviance"
    return outcome.search.criterion.label


def why_it_stopped(path: StepwiseResult) -> str:
    search, label = path.search, score_label(path)
    moves = {
        "forward": "adding a term",
        "backward": "dropping a term",
        "both": "adding or dropping a term",
    }
    if not search.each_size and path.stops[0].size > search.limit == path.model.sum():
        return f"Stopped at `max {search.most}`: terms were dropped to meet it, whatever they cost."
    if search.each_size:
        size = phrasing.count(path.model.sum(), "term")
        return f"The search went on to the end. The best model on its path has {size}."
    if path.ending == "no better" and (path.rounds[-1].fits.rank >= path.context.n).all():
        return "Stopped: another term would leave no residual degree of freedom."
    if path.ending == "no better" and not search.criterion.score:
        tests = (
            [f"no term outside has p below {search.enter:g}"]
            if search.direction != "backward"
            else []
        )
        if search.direction != "forward":
            tests.append(f"no term inside has p above {search.remove:g}")
        return f"Stopped: {', and '.join(tests)}."
    full = path.model.all() and len(path.model)
    return {
        "no better": f"Stopped: {moves[search.direction]} would not improve {label}.",
        "no moves": (
            f"Stopped: {'every term is in the model' if full else 'no term is left to move'}."
        ),
        "max": f"Stopped: the model has reached `max {search.most}`.",
        "perfect": "Stopped: the fit is perfect.",
        "cycle": "Stopped: the next move would lead back to a model already visited.",
    }[path.ending]


def neighbours(path: StepwiseResult) -> list[Candidate]:
    """The best other models that the search scored."""
    found = {stop.model.tobytes(): stop for stop in path.stops}
    for stop, (terms, fits, costs, _) in zip(path.stops, path.rounds):
        for place in np.argsort(costs)[: 2 * _RIVALS]:
            model = stop.model.copy()
            model[terms[place]] ^= True
            if fits.rank[place] != stop.rank and math.isfinite(costs[place]):
                entry = Candidate(model, fits.deviance[place], fits.rank[place], costs[place])
                found[model.tobytes()] = entry
    del found[path.model.tobytes()]
    allowed = [entry for entry in found.values() if entry.size <= path.search.limit]
    return sorted(allowed, key=lambda entry: entry.cost)


def near_ties(
    outcome: StepwiseResult | SubsetsResult,
    best: Candidate,
    others: Sequence[Candidate],
    scope: Formula,
) -> dict[str, str]:
    if not others or best.deviance <= outcome.scorer.in_sample.perfect:
        return {}
    criterion, label = outcome.search.criterion, score_label(outcome)

    def describe(entry: Candidate) -> str:
        return _described(entry, best, scope)

    def gap(entry: Candidate) -> str:
        difference = entry.cost - best.cost
        return phrasing.number(difference * (abs(difference) > criterion.tie(best.cost)), 2)

    close = [
        entry for entry in others if entry.cost - best.cost < (criterion.near_tie or -math.inf)
    ]
    if close:
        named = [f"{describe(entry)} ({gap(entry)})" for entry in close[:_RIVALS]]
        if len(close) > _RIVALS:
            named.append("and others")
        return {
            "ties": f"Near ties, within {criterion.near_tie:g} of the chosen model's {label}: "
            f"{'; '.join(named)}. The data cannot tell these apart."
        }
    runner_up = others[0]
    aic = [
        CRITERIA["aic"].costs(Fits(e.deviance, e.rank), outcome.context) for e in (best, runner_up)
    ]
    is_narrow = (runner_up.cost - best.cost < 4) if criterion.near_tie else aic[1] - aic[0] < 2
    sign = -1 if criterion.highest_wins else 1
    winner, loser = (phrasing.number(sign * without_dust(e.cost), 5) for e in (best, runner_up))
    return {
        "ties": f"On {label}, {describe(best)} beat the runner-up, {describe(runner_up)}, "
        f"{'only narrowly' if is_narrow else 'clearly'}: {winner} against {loser}."
    }


def _described(entry: Candidate, best: Candidate, scope: Formula) -> str:
    """A small model by its terms, and a large one by how it differs from the best."""
    shared, gained, lost = (
        scope.with_terms(terms).terms
        for terms in (
            entry.model & best.model,
            entry.model & ~best.model,
            best.model & ~entry.model,
        )
    )
    if not entry.size:
        return "the model with no predictors"
    if max(entry.size, best.size) <= 4:
        return " + ".join(map(str, (*shared, *gained)))
    if entry is best:
        return "the chosen model"
    changes = [f"with {phrasing.listing(gained)}"] if gained else []
    changes += [f"without {phrasing.listing(lost)}"] if lost else []
    return f"the same {' but '.join(changes)}"
