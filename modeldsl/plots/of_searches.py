"""Pictures of the search that chose a model."""

from __future__ import annotations

from functools import singledispatch

import numpy as np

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
from modeldsl.models.search_report import PenalizedReport, ScoredReport, SearchReport

_NAMED_TRACES = 7


@singledispatch
def search_plot(report: SearchReport, model: Model) -> Figure:
    raise NotImplementedError


@search_plot.register
def _of_scores(report: ScoredReport, model: Model) -> Figure:
    table = next(iter(report.tables.values()))
    if "step" in table:
        names = list((table.action + " " + table.term.fillna("")).str.strip())
    else:
        names = model.right_sides(table.formula)
    scores, places = table.score.to_numpy(), np.arange(len(table))
    chosen = places == report.chosen
    is_by_size = report.search.each_size
    marks: list[Mark]
    if is_by_size or len(table) > 30:
        sizes = table["size"].to_numpy() if is_by_size else places
        across = Axis("Terms" if is_by_size else "Step" if "step" in table else "Rank", whole=True)
        marks = [
            Line(sizes, scores),
            Points(sizes, scores),
            Points(sizes[chosen], scores[chosen], ACCENT),
        ]
        panel = Panel(marks, across, Axis(report.label))
    else:
        marks = [Line(scores, places)] if "step" in table else []
        marks += [Points(scores, places), Points(scores[chosen], places[chosen], ACCENT)]
        panel = Panel(
            marks, Axis(report.label), Axis("Move" if "step" in table else "Model", names)
        )
    return Figure(report.title, [panel], legend=["other models", f"chosen ({model.name})"])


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
        Axis(f"{measure} ± 1 SE"),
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
