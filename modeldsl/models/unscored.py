"""Names the rows that cross-validation does not score, and why."""

from __future__ import annotations

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Mask, Positions
from modeldsl.core.results import Notes
from modeldsl.estimators.problem import Problem
from modeldsl.models.model_frame import ModelFrame
from modeldsl.search.folds import lacking


def warn_unscored(
    frame: ModelFrame, problem: Problem, folds: Positions, scored: Mask, notes: Notes
) -> None:
    if scored.all():
        return
    note_imputed(frame, notes)
    left = ~scored & ~frame.imputed
    for fold, what in lacking(problem, folds).items():
        notes.warn(
            f"Cross-validation leaves out fold {fold + 1} "
            f"({phrasing.rows(frame.rows.rows[folds == fold])}): no other fold has {what}. Merge "
            "rare levels, or use more rows."
        )
        left &= folds != fold
    if left.any():
        levels = levels_only_in(frame, left)
        why = f"only its own fold has its level: {levels}" if levels else "no other row is like it"
        notes.warn(
            f"Cross-validation leaves out {phrasing.rows(frame.rows.rows[left])}. No such row can "
            f"be predicted when it is held out, as {why}."
        )


def note_imputed(frame: ModelFrame, notes: Notes) -> None:
    if frame.imputed.any():
        rows = phrasing.rows(frame.rows.rows[frame.imputed])
        notes.say(f"Not scored: {rows}, where `{frame.response.name}` was filled in.")


def levels_only_in(frame: ModelFrame, rows: Mask) -> str:
    """The levels, or combinations of them, that no other row has."""
    design = frame.design
    named: dict[int, str] = {}
    values = design.values(frame.rows)
    for term, cells in design.cells(values).items():
        for row in np.flatnonzero(rows & ~np.isin(cells, cells[~rows]))[:1000].tolist():
            named.setdefault(row, design.describe_cell(term, values, row))
    return phrasing.listing(dict.fromkeys(named.values()), 5)
