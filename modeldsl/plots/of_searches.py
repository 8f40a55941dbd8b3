"""Pictures of the search that chose a model."""

from __future__ import annotations

from collections.abc import Mapping
from functools import singledispatch
from typing import TYPE_CHECKING

import numpy as np

from modeldsl.core.errors import ScriptError
from modeldsl.core.figures import (
    ACCENT,
    MUTED,
    Axis,
    Figure,
    Guide,
    Line,
    Mark,
    Panel,
    Points,
    Ranges,
)
from modeldsl.models.model import Model
from modeldsl.models.search_report import (
    PenalizedReport,
    SearchReport,
    StepwiseReport,
    SubsetsReport,
)
from modeldsl.plots.variables import MAX_NAMES

if TYPE_CHECKING:
    from modeldsl.core.figures import Values

_NAMED_TRACES = 7
_MOST_NAMED_STEPS = 30
_MOST_UNUSED = 25  # in a wider scope, the map leaves out the terms that no listed model has
_OTHER_LOSERS = 4  # a place in the palette
_LEAST_P = 1e-300


@singledispatch
def search_plot(report: SearchReport, model: Model) -> Figure:
    raise NotImplementedError


@search_plot.register
def _of_steps(report: StepwiseReport, model: Model) -> Figure:
    """Each step has the move that was taken, among all that were open."""
    path, open_moves = report.tables["path"], report.tables["candidates"]
    taken = path.term.reindex(open_moves.step).to_numpy() == open_moves.term.to_numpy()
    lost = open_moves[~taken]
    names = list((path.action + " " + path.term.fillna("")).str.strip())
    names += ["stop"] * bool((lost.step == len(path)).any())
    scores, losers, label = path.score.to_numpy(), lost.score.to_numpy(), report.label
    steps, search, is_long = np.arange(len(path)), report.search, len(names) > _MOST_NAMED_STEPS
    bars = [scores[report.chosen]]
    if not search.criterion.score:
        scores, losers = (np.log10(np.maximum(p, _LEAST_P)) for p in (scores, losers))
        limits = {"add": search.enter, "drop": search.remove}
        bars = [np.log10(limits[move]) for move in open_moves.action.unique()]
        label = "log₁₀ of the move's p-value, with the threshold"

    def placed(values: Values, places: Values) -> tuple[Values, Values]:
        return (places, values) if is_long else (values, places)

    marks: list[Mark] = [Guide("horizontal" if is_long else "vertical", bar) for bar in bars]
    legend = {0: "move taken", ACCENT: f"chosen ({model.name})"}
    for action, color in zip(sorted(lost.action.unique()), (MUTED, _OTHER_LOSERS)):
        its = (lost.action == action).to_numpy()
        marks.append(Points(*placed(losers[its], lost.step.to_numpy(float)[its]), color))
        legend[color] = f"{'additions' if action == 'add' else 'removals'} that lost"
    marks += [Line(*placed(scores, steps))] * bool(search.criterion.score)
    chosen = steps == report.chosen
    marks += [
        Points(*placed(scores, steps)),
        Points(*placed(scores[chosen], steps[chosen]), ACCENT),
    ]
    axes = (
        (Axis("Step", whole=True), Axis(label)) if is_long else (Axis(label), Axis("Move", names))
    )
    return Figure(report.title, [Panel(marks, *axes)], legend=_legend(legend))


@search_plot.register
def _of_subsets(report: SubsetsReport, model: Model) -> Figure:
    """The listed models' scores, over a map of the terms that each has."""
    table, is_by_size = report.tables["subsets"].head(MAX_NAMES), report.search.each_size
    if table.empty:
        raise ScriptError("The search listed no model to draw.", "Give it terms to choose among.")
    places = table["size"].to_numpy() if is_by_size else np.arange(1, len(table) + 1)
    scores, chosen = table.score.to_numpy(), np.arange(len(table)) == report.chosen
    label = "Terms" if is_by_size else "Rank"
    across = Axis(label, whole=True, limits=(places[0] - 0.5, places[-1] + 0.5))
    marks: list[Mark] = [Line(places, scores)] * is_by_size
    marks += [Points(places, scores), Points(places[chosen], scores[chosen], ACCENT)]
    panels = [Panel(marks, across, Axis(report.label))]
    terms = model.recipe.scope.formula.term_names
    has = np.array(report.models[:MAX_NAMES])
    counts = has.sum(axis=0)
    most = MAX_NAMES if len(terms) <= _MOST_UNUSED else min(np.count_nonzero(counts), MAX_NAMES)
    if len(shown := np.argsort(-counts, kind="stable")[:most]):
        firsts = np.where(counts, has.argmax(axis=0), len(has))
        shown = shown[np.argsort(firsts[shown], kind="stable")]
        cells = []
        for color, models in ((0, ~chosen), (ACCENT, chosen)):
            which, rows = np.nonzero(has[:, shown] & models[:, None])
            cells.append(Ranges(rows, places[which] - 0.4, places[which] + 0.4, True, 0.8, color))
        panels.append(Panel(cells, across, Axis("In the model", [terms[term] for term in shown])))
    return Figure(report.title, panels, legend=["other models", f"chosen ({model.name})"])


def _legend(names: Mapping[int, str]) -> list[str]:
    return [names.get(place, "") for place in range(max(names) + 1)]


@search_plot.register
def _of_penalty(report: PenalizedReport, model: Model) -> Figure:
    path, strength, curve = report.tables["path"], report.strength, report.curve
    across, logs = Axis("log₁₀ λ"), np.log10(path["lambda"].to_numpy())
    error, reach = path.cv_error.to_numpy(), path.cv_se.to_numpy()
    chosen = [Guide("vertical", np.log10(strength), "chosen")] if strength else []
    measure = f"CV {model.family.error_names.mean}"
    errors = Panel(
        [Ranges(logs, error - reach, error + reach, color=MUTED), Line(logs, error, None), *chosen],
        across,
        Axis(f"{measure} ± 1 SE", limits=_short_of_blow_up(error, reach)),
    )
    slopes = curve.slopes / model.response_unit
    largest = np.argsort(-np.abs(slopes).max(axis=0))[:100]
    traces = [
        Line(logs, slopes[:, column], place if place < _NAMED_TRACES else MUTED)
        for place, column in enumerate(largest)
    ]
    names = np.array(model.frame.design.names[model.formula.intercept :], object)[curve.entered]
    sizes = Panel([*traces[::-1], *chosen], across, Axis("Standardized coefficient"))
    legend = [names[column] for column in largest[:_NAMED_TRACES]]
    return Figure(f"{report.title} path of {model.name}", [errors, sizes], 2, legend)


def _short_of_blow_up(errors: Values, reach: Values) -> tuple[float, float] | None:
    """One wild prediction at a small λ would flatten the part of the curve that matters."""
    top = 2 * (errors[0] + reach[0])
    return (0, top) if max(errors) > 2 * top else None
