"""effects."""

from __future__ import annotations

from collections.abc import Iterator

from modeldsl.binding import inference_requests as requests
from modeldsl.commands.registry import Help, command
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.results import Block, Result, Table
from modeldsl.explain.fit_warnings import repeat_caveats
from modeldsl.explain.marginal_effects import remark_on_effects
from modeldsl.models.effects import checked_subjects, effects, effects_table
from modeldsl.plots.of_effects import effects_plot


@command(
    requests.Effects,
    Help(
        "effects",
        "Show how much each column moves the prediction, on average.",
        "effects [MODEL] [COLUMN, ...] [level SHARE]",
        "A number's effect is the slope of the prediction, through all the terms that it is in. A "
        "level's is its difference from the baseline. Both are on the response's scale, such as "
        "chances, and averaged over the rows. `plot` then draws the curves.",
        "fit payment ~ spline(bill, 3) + meal\neffects",
    ),
)
def average_effects(request: requests.Effects, workspace: Workspace) -> Result:
    model, level = workspace.model(request.model), request.level
    asked = [model.data.resolve(word) for word in request.subjects]
    found = effects(model, checked_subjects(model, asked))
    table = effects_table(model, found, level)
    remark_on_effects(model, found, table, workspace.notes)
    repeat_caveats([model], workspace.notes)

    def view() -> Iterator[Block]:
        low, high = phrasing.interval_ends(level)
        headings = {"estimate": "Effect", "low": low, "high": high}
        shown = table.dropna(axis=1, how="all") if model.is_shrunk else table
        title, response = f"Average effects in {model.name} on", model.response
        if "outcome" not in table:
            yield Table(shown, f"{title} {response.the_predicted}", headings, most=300)
            return
        for outcome, rows in shown.groupby("outcome", sort=False):
            chance = f"the chance that {response.name} = {outcome}"
            yield Table(rows.drop(columns="outcome"), f"{title} {chance}", headings, most=300)

    return Result({"effects": table}, view, lambda: effects_plot(model, asked, level))
