"""Curves along which one setting was chosen: a number of components, or a power."""

from __future__ import annotations

from modeldsl.core.figures import MUTED, Axis, Figure, Guide, Line, Mark, Panel, Points, Ranges
from modeldsl.models.box_cox import BoxCox
from modeldsl.models.model import Model
from modeldsl.models.search_report import ComponentsReport
from modeldsl.plots.of_searches import search_plot


@search_plot.register
def _of_components(report: ComponentsReport, model: Model) -> Figure:
    counts, errors, reach = report.tables["path"].to_numpy().T[:3]
    marks: list[Mark] = [
        Ranges(counts, errors - reach, errors + reach, color=MUTED),
        Line(counts, errors),
        Points(counts, errors),
        Guide("vertical", report.count, "chosen"),
    ]
    panel = Panel(marks, Axis("Components", whole=True), Axis("CV MSE ± 1 SE"))
    return Figure(f"{report.title}: {model.name}", [panel])


def profile_plot(found: BoxCox, name: str, interval: str) -> Figure:
    marks: list[Mark] = [
        Line(found.powers, found.logliks),
        Guide("horizontal", found.cutoff, interval),
        Guide("vertical", found.best, "best"),
    ]
    return Figure(
        f"Box-Cox profile of {name}", [Panel(marks, Axis("Power λ"), Axis("Log-likelihood"))]
    )
