"""confirm."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from modeldsl.binding import inference_requests as requests
from modeldsl.commands.registry import Help, command
from modeldsl.commands.workspace import Workspace
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Block, Result, Table
from modeldsl.explain.confirmation import remark_on_confirmation
from modeldsl.explain.fit_warnings import repeat_caveats
from modeldsl.models import confirmation
from modeldsl.plots.of_confirmations import confirmation_plot


@command(
    requests.Confirm,
    Help(
        "confirm",
        "Get p-values that allow for the search.",
        "confirm [MODEL] [resamples N] [seed N]",
        "For the whole, it repeats the search on 999 shuffles of the searched columns, and counts "
        "those that score as well. For each term, it searches on half of the rows and tests on the "
        f"other half, {confirmation.HALVINGS} times. Both assume that the rows are independent.",
        "load example noise\nstep backward y ~ . brief\nconfirm",
    ),
)
def confirm(request: requests.Confirm, workspace: Workspace) -> Result:
    model = workspace.model(request.model)
    if not model.recipe.searches:
        raise ScriptError(
            f"{model.name} was not chosen by a search, so its own p-values hold.",
            f"Use `confirm` after `step`, `subsets` or `lasso`: `step backward {model.name}`.",
        )
    found = confirmation.confirm(model, request.resamples, request.seed)
    remark_on_confirmation(model, found, workspace.notes)
    repeat_caveats([model], workspace.notes)
    shuffles = found.shuffles
    counts = {"shuffles": len(shuffles.attempts), "as_good": shuffles.as_good} if shuffles else {}
    tests = pd.DataFrame([{"test": "whole search", **counts, "p_value": found.p_value}])

    def view() -> Iterator[Block]:
        yield Table(tests, f"{model.name}, allowing for its search")
        terms = found.terms.assign(chosen=np.where(found.terms.chosen, "yes", ""))
        headings = {"share": "Halves that choose it", "chosen": f"In {model.name}"}
        telling = np.flatnonzero(found.terms.chosen | (found.terms.p_value < 1))
        yield Table(terms, headings=headings, most=max(10, telling.max(initial=0) + 1))

    tables = {"tests": tests, "terms": found.terms}
    return Result(tables, view, lambda: confirmation_plot(found, model.name))
