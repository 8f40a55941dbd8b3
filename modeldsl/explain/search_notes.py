"""Why a search stopped and what came close, in words."""

from __future__ import annotations

from collections.abc import Iterator
from functools import singledispatch

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Mask
from modeldsl.formula.terms import Formula
from modeldsl.inference.near_ties import NEAR_TIE
from modeldsl.models.search_report import (
    ComponentsReport,
    PenalizedReport,
    ScoredReport,
    SearchReport,
    StepwiseReport,
    SubsetsReport,
)
from modeldsl.search.criteria import without_dust

_NAMED_RIVALS = 4


@singledispatch
def search_notes(report: SearchReport, scope: Formula) -> Iterator[str]:
    raise NotImplementedError


@search_notes.register
def _of_steps(report: StepwiseReport, scope: Formula) -> Iterator[str]:
    yield from _on_nothing_chosen(report, scope)
    yield _why_it_stopped(report)
    yield from _on_held_out_sizes(report)
    yield from _on_rivals(report, scope)


@search_notes.register
def _of_subsets(report: SubsetsReport, scope: Formula) -> Iterator[str]:
    yield from _on_nothing_chosen(report, scope)
    yield from _on_held_out_sizes(report)
    yield from _on_rivals(report, scope)


@search_notes.register
def _of_penalty(report: PenalizedReport, scope: Formula) -> Iterator[str]:
    how = {
        "min": ", which had the lowest cross-validated error",
        "1se": ", the largest within one standard error of the lowest cross-validated error",
    }.get(str(report.search.strength), "")
    yield f"The penalty is λ = {phrasing.number(report.strength)}{how}."
    if report.chosen == len(report.curve.errors) - 1:
        yield (
            "That is the smallest λ tried, so these rows call for next to no penalty. If that is "
            "because they can be predicted without fail, the coefficients' sizes mean little. "
            "`lambda 1se` holds them back more."
        )
    if report.chooses_terms and scope.terms:
        kept, lost = (scope.with_terms(terms).terms for terms in (report.model, ~report.model))
        yield (
            f"{len(kept):,} of {phrasing.count(len(scope.terms), 'term')} survive"
            + (f": {phrasing.listing(kept, 30)}" if kept else "")
            + (f". Shrunk to zero: {phrasing.listing(lost, 12)}" if lost else "")
            + "."
        )


@search_notes.register
def _of_components(report: ComponentsReport, scope: Formula) -> Iterator[str]:
    asked, count = report.search.count, phrasing.count(report.count, "component")
    how = {
        "min": ", which had the lowest cross-validated error",
        "1se": ", the fewest within one standard error of the lowest cross-validated error",
    }.get(str(asked), "" if asked == report.count else ", which is all that these columns have")
    yield f"The model has {count}{how}."


def _on_nothing_chosen(report: ScoredReport, scope: Formula) -> Iterator[str]:
    if not report.model.any() and report.search.most != 0:
        left = "the intercept-only model, which predicts the same for every row"
        yield f"No term earns its place. That leaves {left if scope.intercept else 'no model'}."


def _on_held_out_sizes(report: ScoredReport) -> Iterator[str]:
    if report.search.each_size and report.search.criterion.resampled:
        yield (
            "The held-out rows also chose each size's terms, so these scores are hopeful. For the "
            "honest curve, search `each size` by aic, and then `crossvalidate` or `evaluate`."
        )


def _why_it_stopped(report: StepwiseReport) -> str:
    search, size = report.search, int(report.model.sum())
    if search.one_se:
        return "The search went on to the end."
    if search.each_size:
        terms = phrasing.count(size, "term")
        return f"The search went on to the end. The best model on its path has {terms}."
    if report.tables["path"]["size"].iloc[0] > search.limit == size:
        return f"Stopped at `max {search.most}`: terms were dropped to meet it, whatever they cost."
    if report.ending == "no better" and report.is_saturated:
        return "Stopped: another term would leave no residual degree of freedom."
    if report.ending == "no better" and not search.criterion.score:
        tests = {
            "backward": f"no term outside has p below {search.enter:g}",
            "forward": f"no term inside has p above {search.remove:g}",
        }
        return (
            f"Stopped: {', and '.join(t for but, t in tests.items() if but != search.direction)}."
        )
    move = {"forward": "adding", "backward": "dropping", "both": "adding or dropping"}
    full = size and report.model.all()
    return {
        "no better": f"Stopped: {move[search.direction]} a term would not improve {report.label}.",
        "no moves": (
            f"Stopped: {'every term is in the model' if full else 'no term is left to move'}."
        ),
        "max": f"Stopped: the model has reached `max {search.most}`.",
        "perfect": "Stopped: the fit is perfect.",
        "cycle": "Stopped: the next move would lead back to a model already visited.",
    }[report.ending]


def _on_rivals(report: ScoredReport, scope: Formula) -> Iterator[str]:
    if report.search.one_se:
        size, lowest = int(report.model.sum()), report.lowest
        yield (
            f"The lowest {report.label}, {phrasing.number(lowest.cost, 5)}, is with "
            f"{phrasing.count(lowest.size, 'term')}. "
        ) + (
            f"The smallest model within one standard error of it has {size:,}."
            if size < lowest.size
            else "No smaller model is within one standard error of it."
        )
    if not report.rivals:
        return
    criterion, runner_up = report.search.criterion, report.rivals[0]
    if criterion.is_information and runner_up.is_near_tie:
        close = [rival for rival in report.rivals if rival.is_near_tie]
        gaps = np.array([rival.cost for rival in close]) - report.cost
        gaps[np.abs(gaps) <= criterion.tie(report.cost)] = 0
        named = [
            f"{_described(rival.model, report.model, scope)} ({phrasing.number(gap, 2)})"
            for rival, gap in zip(close[:_NAMED_RIVALS], gaps)
        ]
        yield (
            f"Near ties, within {NEAR_TIE:g} of the chosen model's {report.label}: "
            f"{'; '.join(named + ['and others'] * (len(close) > _NAMED_RIVALS))}. The data cannot "
            "tell these apart."
        )
        return
    sign = -1 if criterion.highest_wins else 1
    scores = [sign * float(without_dust(cost)) for cost in (report.cost, runner_up.cost)]
    digits = next((n for n in range(5, 10) if len({phrasing.number(s, n) for s in scores}) > 1), 5)
    margin = f"{NEAR_TIE:g} of {report.label if criterion.is_information else 'AIC'}"
    margin = "one standard error of the difference" if criterion.resampled else margin
    yield (
        f"On {report.label}, {_described(report.model, report.model, scope)} beat the runner-up, "
        f"{_described(runner_up.model, report.model, scope)}: "
        f"{' against '.join(phrasing.number(score, digits) for score in scores)}. That is "
        + (f"a near tie, within {margin}." if runner_up.is_near_tie else f"more than {margin}.")
    )


def _described(model: Mask, best: Mask, scope: Formula) -> str:
    """A small model by its terms, and a large one by how it differs from the best."""
    shared, gained, lost = (
        scope.with_terms(terms).terms for terms in (model & best, model & ~best, best & ~model)
    )
    if not model.any():
        return "the model with no predictors"
    if max(model.sum(), best.sum()) <= 4:
        return " + ".join(map(str, (*shared, *gained)))
    if not gained and not lost:
        return "the chosen model"
    changes = [f"with {phrasing.listing(gained)}"] if gained else []
    changes += [f"without {phrasing.listing(lost)}"] if lost else []
    return f"the same {' but '.join(changes)}"
