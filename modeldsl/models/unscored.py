"""Says where folds fall short: the rows that they do not score, and why."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Mask
from modeldsl.core.results import Notes
from modeldsl.estimators.marks import Marks
from modeldsl.estimators.problem import Problem
from modeldsl.models.model_frame import ModelFrame
from modeldsl.search.folds import DEFAULT_FOLDS, Folding
from modeldsl.search.splits import Splits


def note_folds(folding: Folding, marks: Marks, passes: Sequence[Splits], notes: Notes) -> None:
    count = len(passes[0])
    if marks.times is not None:
        first = phrasing.count((~passes[0].held_out).sum(), "row")
        notes.say(
            f"Each fold is predicted from the rows before it in `{folding.after}`, so the first "
            f"{first} only train."
        )
    if marks.groups is not None and (groups := len(np.unique(marks.groups))) < DEFAULT_FOLDS:
        notes.say(
            f"`{folding.group}` has only {groups} groups, so the error of these {count} folds "
            "depends much on which groups they happen to be."
        )
    if marks.strata is not None:
        sizes = np.bincount(marks.strata)
        if rare := int(((sizes > 0) & (sizes < count)).sum()):
            notes.say(
                f"Some folds lack {phrasing.count(rare, 'value')} of `{folding.stratify}` with "
                f"fewer rows than the {count:,} folds."
            )


def note_one_outcome(
    frame: ModelFrame, folding: Folding, passes: Sequence[Splits], notes: Notes
) -> None:
    if not frame.family.labels or folding.how == "loo":
        return
    outcomes = frame.family.shares(frame.y) > 0
    folds = [rows for splits in passes for rows in splits.members]
    if alike := sum(outcomes[rows].any(axis=0).sum() == 1 for rows in folds):
        may_stratify = not (folding.stratify or folding.after or folding.column)
        notes.say(
            f"In {alike:,} of the {len(folds):,} folds every held-out row has the same outcome. "
            "Those rows are scored, but they give an AUC no pairs to compare."
            + (" `stratify` spreads the outcomes over the folds." if may_stratify else "")
        )


def warn_unscored(
    frame: ModelFrame, problem: Problem, passes: Sequence[Splits], scored: Mask, notes: Notes
) -> None:
    """`scored` has the rows that every pass scores."""
    left = passes[0].held_out & ~scored
    if not left.any():
        return
    note_imputed(frame, notes)
    left &= ~frame.imputed
    is_ordered, is_repeated = passes[0].is_ordered, len(passes) > 1
    for repeat, splits in enumerate(passes, 1):
        for fold, what in splits.lacking(problem).items():
            notes.warn(
                f"Cross-validation leaves out fold {fold + 1}"
                f"{f' of repeat {repeat}' if is_repeated else ''} "
                f"({phrasing.rows(frame.rows.rows[splits.folds == fold])}): no "
                f"{'earlier row' if is_ordered else 'other fold'} has {what}. Merge rare levels, "
                "or use more rows."
            )
            left &= splits.folds != fold
    if left.any():
        others = "earlier" if is_ordered else "other"
        why = f"no {others} row is like it"
        if levels := levels_only_in(frame, left, ~passes[0].held_out if is_ordered else None):
            who = "no earlier row has" if is_ordered else "only its own fold has"
            why = f"{who} its level: {levels}"
        notes.warn(
            f"Cross-validation leaves out {phrasing.rows(frame.rows.rows[left])}"
            f"{', in one repeat or more' if is_repeated else ''}. No such row can be predicted "
            f"when it is held out, as {why}."
        )


def note_imputed(frame: ModelFrame, notes: Notes) -> None:
    if frame.imputed.any():
        rows = phrasing.rows(frame.rows.rows[frame.imputed])
        notes.say(f"Not scored: {rows}, where `{frame.response.name}` was filled in.")


def levels_only_in(frame: ModelFrame, rows: Mask, others: Mask | None = None) -> str:
    """The levels of these rows, or combinations of them, that none of the others has."""
    design = frame.design
    named: dict[int, str] = {}
    values = design.values(frame.rows)
    for term, cells in design.cells(values).items():
        for row in np.flatnonzero(
            rows & ~np.isin(cells, cells[~rows if others is None else others])
        )[:1000].tolist():
            named.setdefault(row, design.describe_cell(term, values, row))
    return phrasing.listing(dict.fromkeys(named.values()), 5)
