"""average."""

from __future__ import annotations

from dataclasses import replace

# These register the words, layout and picture of its report.
import modeldsl.explain.averaging
import modeldsl.plots.of_averages
import modeldsl.views.average_views  # noqa: F401
from modeldsl.binding import inference_requests as requests
from modeldsl.commands.fit import made
from modeldsl.commands.registry import Help, command
from modeldsl.commands.scopes import search_of
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.results import Result
from modeldsl.models.averaging import AverageReport
from modeldsl.search.averaging.average import MOST_FITTED, MOST_SWEPT, Averaging


@command(
    requests.Average,
    Help(
        "average",
        "Average all subsets of the terms, each weighted by its score.",
        "average FORMULA [by aic|aicc|bic|qaic|qaicc] [keep TERMS] [max N] [delta D]\n"
        "        [top N] [within SECONDS] [as NAME] [weights COLUMN] [family FAMILY]\n"
        "        [link LINK] [robust | cluster COLUMN]",
        "A model that is Δ behind the best has a weight in proportion to exp(-Δ/2), and a term's "
        "importance is the weight of the models that have it. The average predicts like any other "
        f"model. `delta` takes only the models within D of the best, and is needed past "
        f"{MOST_SWEPT:,} linear models or {MOST_FITTED:,} of another kind. `top` sets how many are "
        "listed.",
        "average tip ~ bill + party + meal + alcohol + payment by aicc",
    ),
)
def average(request: requests.Average, workspace: Workspace) -> Result:
    recipe, settings = search_of(request, workspace)
    search = Averaging(
        **settings,
        delta=request.delta,
        top=request.top,
        seconds=request.within,
        covariance=recipe.scope.covariance,
    )
    result = made(request, workspace, replace(recipe, selection=search))
    report = workspace.model(None).report
    assert isinstance(report, AverageReport)
    if report.unscored:
        workspace.notes.warn(
            f"Left out {phrasing.count(report.unscored, 'model')} that did not converge, or had "
            f"too many coefficients for {search.criterion.label} on these rows."
        )
    return replace(result, tables=report.tables | result.tables)
