"""boxcox."""

from __future__ import annotations

import numpy as np
import pandas as pd

from modeldsl.binding import transform_requests as requests
from modeldsl.commands.registry import Help, command
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.results import Result, Table
from modeldsl.models.box_cox import FURTHEST, BoxCox, box_cox
from modeldsl.plots.of_tuning import profile_plot

_PLAIN_POWERS = {
    0.0: "log({})",
    0.5: "sqrt({})",
    -1.0: "I(1/{})",
    2.0: "I({}^2)",
    -0.5: "I(1/sqrt({}))",
}


@command(
    requests.Boxcox,
    Help(
        "boxcox",
        "Find the power of the response that suits a linear model best.",
        "boxcox [MODEL] [level SHARE]",
        "A power of 1 leaves the response as it is, 0.5 is its square root, and 0 its logarithm. "
        "Take a plain one from inside the interval. `plot` then draws the profile likelihood.",
        "fit tip ~ log(bill)\nboxcox",
    ),
)
def boxcox(request: requests.Boxcox, workspace: Workspace) -> Result:
    model = workspace.model(request.model)
    found, interval = box_cox(model, request.level), f"{phrasing.percent(request.level)} interval"
    workspace.notes.say(_advice(found, model.response.name))
    if np.isnan(found.low + found.high):
        workspace.notes.say(
            f"The interval goes past ±{FURTHEST:g}, so the data says little of the power."
        )
    best = pd.DataFrame({"lambda": [found.best], "low": found.low, "high": found.high})
    profile = pd.DataFrame({"lambda": found.powers, "loglik": found.logliks})
    title = f"The best power of {model.response.name} for {model.name}, with its {interval}"
    return Result(
        {"boxcox": best, "profile": profile},
        lambda: [Table(best, title, {"lambda": "λ"})],
        lambda: profile_plot(found, model.name, interval),
    )


def _advice(found: BoxCox, name: str) -> str:
    def is_inside(power: float) -> bool:
        return not (power < found.low or power > found.high)

    if is_inside(1):
        return f"The interval holds 1, so {name} can stay as it is."
    if not (plain := list(filter(is_inside, _PLAIN_POWERS))):
        nearest = min([1.0, *_PLAIN_POWERS], key=lambda power: abs(power - found.best))
        written = _PLAIN_POWERS.get(nearest, "{}").format(name)
        return f"No plain power is inside the interval. The nearest is {nearest:g}: `{written}`."
    return f"The interval holds {plain[0]:g}: try `{_PLAIN_POWERS[plain[0]].format(name)}`."
