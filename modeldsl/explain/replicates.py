"""What a bootstrap or a repeated simulation found, in words."""

from __future__ import annotations

import numpy as np
import pandas as pd

from modeldsl.core import phrasing
from modeldsl.core.results import Notes
from modeldsl.explain.fit_warnings import FEW_CLUSTERS
from modeldsl.formula.design import INTERCEPT
from modeldsl.models.bootstrap import Replicates
from modeldsl.models.metrics import METRICS
from modeldsl.models.model import Model
from modeldsl.syntax.printing import written_name

_FEWEST_IN_A_TAIL = 5  # replicates, for a percentile to be steady


def remark_on_replicates(
    model: Model, found: Replicates, table: pd.DataFrame, level: float, notes: Notes
) -> None:
    attempts, noun = found.attempts, found.attempts.noun
    if attempts.failures:
        notes.warn(attempts.on_failures(", which are left out"))
    if count := sum(each.is_separated for each in attempts.answers):
        notes.warn(
            f"Separation in {phrasing.count(count, noun)}: some coefficients there have no bound, "
            "so their means and standard errors mean nothing, and an interval holds only while "
            "such cases are fewer than its tail. Merge rare levels, or use fewer terms."
        )
    if count := sum(each.lacks_level for each in attempts.answers):
        notes.warn(
            f"In {phrasing.count(count, noun)}, a rare level was not drawn, or a category had "
            "other levels. The coefficients and rows that rest on that are left out there."
        )
    if len(attempts.answers) * (1 - level) / 2 < _FEWEST_IN_A_TAIL - 1e-9:
        notes.say(f"With so few {noun}s, the ends of the intervals are rough.")
    if model.recipe.searches:
        notes.say(f"The search was repeated on each {noun}. {_on_shares(table)}".strip())


def note_clusters(name: str, count: int, notes: Notes) -> None:
    notes.say(f"Each resample draws whole clusters, from the {count:,} of {name}.")
    if count < FEW_CLUSTERS:
        notes.warn(f"With only {count} clusters, the intervals tend to be too narrow.")


def warn_of_related_rows(model: Model, is_clustered: bool, remedy: str, notes: Notes) -> None:
    """Where its errors, or the folds of a search behind it, say that the rows are related.

    `remedy` is what allows for groups, with `{}` for their column.
    """
    taken = "This takes the rows to be independent, so it overstates what is known"
    groups = [model.covariance.cluster]
    for folding in filter(None, (each.selection.folding for each in model.recipe.lineage())):
        if folding.after:
            notes.warn(f"{taken} if rows that are near in `{folding.after}` are alike.")
        else:
            groups.append(folding.group)
    for group in () if is_clustered else filter(None, groups):
        notes.warn(
            f"{taken} if rows that share a `{group}` are alike. "
            f"{remedy.format(written_name(group))} allows for that."
        )


def _on_shares(table: pd.DataFrame) -> str:
    slopes = table[table.term != INTERCEPT]
    if (slopes.share == 1).all():
        return ""
    shaky = slopes.term[(slopes.estimate != 0) & (slopes.share < 0.5)].unique()
    seldom = f" In the model, but chosen less than half the time: {phrasing.listing(shaky)}."
    return "A term counts as 0 where it was not chosen." + (seldom if len(shaky) else "")


def remark_on_optimism(found: Replicates, table: pd.DataFrame, notes: Notes) -> None:
    for row, gaps in zip(table.itertuples(), np.isnan(found.optimism).sum(axis=0)):
        if gaps:
            metric = METRICS[str(row.metric)]
            why = f": {metric.undefined}" if metric.undefined else ""
            notes.warn(f"{metric.label} has no value in {phrasing.count(gaps, 'resample')}{why}.")
    if np.isfinite((first := table.iloc[0]).corrected):
        notes.say(
            f"{METRICS[first.metric].label} is {phrasing.number(first.apparent, 3)} on the rows "
            f"that made the model. On new rows like them, expect about "
            f"{phrasing.number(first.corrected, 3)}."
        )
