"""What `diagnose` found, in words."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from modeldsl.core import phrasing
from modeldsl.inference.assumptions import SHAPIRO_ROWS
from modeldsl.models.model import Model


class Finding(NamedTuple):
    assumption: str
    fault: str
    advice: str  # for when p is below 0.05


FINDINGS = {
    "breusch_pagan": Finding(
        "Equal spread (Breusch-Pagan)",
        "unequal spread",
        "The residuals' spread changes with the predictors, so classical standard errors are off. "
        "Use `robust`, or try the log of the response.",
    ),
    "shapiro_wilk": Finding(
        "Normal residuals (Shapiro-Wilk)",
        "non-normal residuals",
        "The residuals are not normal. That matters for prediction intervals, and with few rows "
        "for p-values too.",
    ),
    "reset": Finding(
        "Right shape (RESET)",
        "a missed curve",
        "The residuals still hold a curve. Try a logarithm, a power or an interaction.",
    ),
    "dispersion": Finding(
        "Spread as assumed (dispersion)",
        "overdispersion",
        "The counts vary more than this family allows. Use its quasi family, or `robust`.",
    ),
    "proportional_hazards": Finding(
        "Proportional hazards (Schoenfeld)",
        "hazard ratios that change with time",
        "Some hazard ratios change with time, so each is only an average over the follow-up.",
    ),
    "parallel_slopes": Finding(
        "Same slopes at each threshold (Brant)",
        "slopes that differ between thresholds",
        "Some slopes differ between the thresholds. `family multinomial` gives each level its own.",
    ),
}


def findings(
    model: Model, tests: pd.DataFrame, vif: pd.DataFrame, influential: pd.DataFrame
) -> Iterator[str]:
    if model.family.is_default and np.isin(model.frame.y, (0, 1)).all():
        yield "A response of 0 and 1 cannot meet these assumptions. Add `family binomial`."
    else:
        yield from (FINDINGS[name].advice for name in tests.test[tests.p_value < 0.05])
    if passed := [FINDINGS[name].fault for name in tests.test[tests.p_value >= 0.05]]:
        yield f"There is no sign of {phrasing.listing(passed, last='or')}."
    if untested := [FINDINGS[name].fault for name in tests.test[tests.p_value.isna()]]:
        yield f"These rows and terms allow no test of {phrasing.listing(untested, last='or')}."
    if collinear := list(vif.term[vif.gvif ** (1 / vif.df.clip(lower=1)) > 5]):
        yield (
            f"The other terms largely determine {phrasing.listing(collinear)} (VIF over 5), which "
            "makes single coefficients uncertain, but not the predictions."
        )
    dispersion = max([1, *tests.statistic[tests.test == "dispersion"]])  # it inflates every D
    if heavy := list(influential.row[influential.cooks > 0.5 * dispersion]):
        yield (
            f"Check {phrasing.rows(heavy)} for mistakes: with Cook's D over 0.5, one row sways "
            "the fit."
        )
    if len(model.frame) > SHAPIRO_ROWS:
        is_sampled = "shapiro_wilk" in model.family.tests
        yield (
            "With this many rows, the tests flag even slight departures: `plot` shows their size."
            + f" Shapiro-Wilk saw a sample of {SHAPIRO_ROWS:,}." * is_sampled
        )
    yield "Independence of the rows cannot be checked here: it depends on how they were collected."
