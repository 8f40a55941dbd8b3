"""Average marginal effects, in words."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from modeldsl.core import phrasing
from modeldsl.core.results import Notes
from modeldsl.models.effects import Effect
from modeldsl.models.model import Model

_OBSTACLES = {
    "no slope": "No effect for {}: a term jumps with it, or is undefined beside some row, so it "
    "has no slope. `plot effects` shows its course.",
    "redundant": "No effect for {}: these rows cannot tell it apart from the other terms, as "
    "where a column is redundant or a combination of levels has no rows.",
}


def remark_on_effects(
    model: Model, effects: Sequence[Effect], table: pd.DataFrame, notes: Notes
) -> None:
    if len(known := table.dropna(subset="estimate")):
        row = known.loc[(known.estimate / known.std_error).abs().fillna(0).idxmax()]
        effect = next(effect for effect in effects if effect.term == row.term)
        notes.say(
            f"Each is an average over the {phrasing.count(len(model.frame), 'row')}, with the "
            f"other columns as they are. {_reading(model, effect, row)}"
        )
    for obstacle, text in _OBSTACLES.items():
        if terms := [effect.term for effect in effects if effect.obstacle == obstacle]:
            notes.warn(text.format(phrasing.listing(terms)))
    if model.is_shrunk:
        notes.say("These effects are shrunk, so they have no standard errors.")
    elif model.is_searched:
        notes.say("The same rows chose the terms, so these intervals are too narrow.")


def _reading(model: Model, effect: Effect, row: pd.Series) -> str:
    response, size = model.response, abs(row.estimate)
    what = response.the_predicted
    if "outcome" in row:
        what = f"the chance that {response.name} = {row.outcome}"
    amount = phrasing.number(size, 3)
    if model.family.labels:
        amount = f"{phrasing.number(100 * size, 3)} percentage points"
    change = f"{amount} {'lower' if row.estimate < 0 else 'higher'}"
    if effect.levels:
        level, baseline = effect.levels
        return (
            f"So {what} is {change} where {effect.subject} is {level} than where it is {baseline}."
        )
    unit = "day" if model.frame.column(effect.subject).kind == "date" else "unit"
    moves = "falls" if row.estimate < 0 else "rises"
    return f"So {what} {moves} at a rate of {amount} per {unit} of {effect.subject}."
