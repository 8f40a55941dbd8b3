"""bootstrap and resimulate."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from modeldsl.binding import inference_requests as requests
from modeldsl.commands.registry import Help, command
from modeldsl.commands.scopes import with_later_columns
from modeldsl.commands.scoring import scoring_of
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.columns import Positions
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Block, Result, Table
from modeldsl.explain.replicates import (
    note_clusters,
    remark_on_optimism,
    remark_on_replicates,
    warn_of_related_rows,
)
from modeldsl.models import bootstrap, scoring
from modeldsl.models.metrics import METRICS
from modeldsl.models.model import Model
from modeldsl.plots.of_replicates import distributions_plot


@command(
    requests.Bootstrap,
    Help(
        "bootstrap",
        "Repeat the whole recipe on resamples, for intervals and for optimism.",
        "bootstrap [MODEL] [resamples N] [seed N] [cluster COLUMN] [level SHARE]\n"
        "          [METRIC, ...] [threshold SHARE]",
        "Each of 1,000 resamples draws the rows with replacement, or with `cluster` whole groups "
        "of them. Any search is repeated, and a term that it does not choose counts as 0. "
        "Optimism is how much better a resample's model scores on that resample than on the "
        "original rows.",
        "step backward tip ~ bill + party + meal + alcohol brief\nbootstrap resamples 200",
    ),
)
def resample(request: requests.Bootstrap, workspace: Workspace) -> Result:
    model, notes = workspace.model(request.model), workspace.notes
    how, family = scoring_of(request, model.predictor), model.family
    metrics = scoring.metrics_for(family, request.metrics)
    if not request.metrics and family.labels and "calibration_slope" in family.other_metrics:
        metrics.append("calibration_slope")
    clusters = _clusters(request, model, workspace)
    found = bootstrap.bootstrap(model, request.resamples, request.seed, clusters, metrics, how)
    optimism = bootstrap.optimism_table(found, metrics)
    result = _result(request, model, found, workspace, {"optimism": optimism})
    warn_of_related_rows(model, clusters is not None, "`cluster {}`", notes)
    remark_on_optimism(found, optimism, notes)
    if model.response.transform:
        notes.say(f"The metrics are on the scale of {model.response.name}.")
    return result


def _clusters(request: requests.Bootstrap, model: Model, workspace: Workspace) -> Positions | None:
    """A code for each row of the model's data. By default they are those of its own errors."""
    frame = with_later_columns(model, workspace, request.cluster).frame
    name = frame.data.resolve(request.cluster) if request.cluster else frame.covariance.cluster
    if not name:
        return None
    clusters = np.zeros(len(frame.data), np.intp)
    clusters[frame.used] = codes = frame.codes(name, "cluster")
    if (count := len(np.unique(codes))) < 2:
        message = f"`{name}` has one value in these rows, so every resample would be the same."
        raise ScriptError(message, "Cluster by a column with many values.")
    note_clusters(name, count, workspace.notes)
    return clusters


@command(
    requests.Resimulate,
    Help(
        "resimulate",
        "Draw simulated data again and again, and repeat the recipe on each draw.",
        "resimulate [MODEL] [resamples N] [seed N] [level SHARE]",
        "It shows the true sampling distribution of each coefficient over 1,000 data sets, and "
        "what a search does to it. A term that is not chosen counts as 0.",
        "simulate 50 rows predictors 3\nlet y = 0.3 * x1 + normal(0, 1)\n"
        "step backward y ~ . brief\nresimulate resamples 200",
    ),
)
def resimulate(request: requests.Resimulate, workspace: Workspace) -> Result:
    model = workspace.model(request.model)
    found = bootstrap.resimulate(model, request.resamples, request.seed)
    result = _result(request, model, found, workspace, {})
    workspace.notes.say(
        "Set each mean beside the value that the data was made with: a gap is bias. The standard "
        "error is the spread that one data set's estimate really has."
    )
    return result


def _result(
    request: requests.Redraws,
    model: Model,
    found: bootstrap.Replicates,
    workspace: Workspace,
    more: Mapping[str, pd.DataFrame],
) -> Result:
    level, noun = request.level, found.attempts.noun
    table = bootstrap.coefficients_table(model, found, level)
    values = bootstrap.distributions(model, found)[1]
    remark_on_replicates(model, found, table, level, workspace.notes)
    title = f"{model.name} on {phrasing.count(len(found.attempts.answers), noun)}"

    def view() -> Iterator[Block]:
        low, high = phrasing.interval_ends(level)
        shown = table.drop(columns="share") if (table.share == 1).all() else table
        if len(shown):
            headings = {"low": low, "high": high, "share": "Chosen"}
            yield Table(shown, title, headings, most=300, keys=1 + ("outcome" in table))
        for optimism in more.values():
            labelled = optimism.assign(metric=[METRICS[name].label for name in optimism.metric])
            yield Table(labelled, "Optimism", by_row=True)

    return Result(
        {"coefficients": table, **more},
        view,
        lambda: distributions_plot(title, table, values, noun),
    )
