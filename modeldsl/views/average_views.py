"""How an average is laid out for people."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from modeldsl.core.results import Block, Table
from modeldsl.models.averaging import AverageReport
from modeldsl.models.model import Model
from modeldsl.views.search_views import search_view


@search_view.register
def _of_average(report: AverageReport, model: Model, brief: bool) -> Iterator[Block]:
    models, importance = report.tables["models"], report.tables["importance"]
    title = report.title
    if len(models) < report.count:
        title += f" (the best {len(models):,} of {report.count:,})"
    shown = models[["size", "score", "delta"]].assign(
        share=models.weight, terms=model.right_sides(models.formula)
    )
    headings = {"score": report.search.criterion.label, "delta": "Behind", "share": "Weight"}
    yield Table(shown, title, headings, most=300, places={"score": 2, "delta": 2})
    if len(importance):
        shown = pd.DataFrame({"term": importance.term, "share": importance.weight})
        yield Table(shown, "Importance: the weight of the models with each term", headings)
