"""How the search that chose a model is laid out for people."""

from __future__ import annotations

from collections.abc import Iterator
from functools import singledispatch
from typing import Any

import numpy as np
import pandas as pd

from modeldsl.core import phrasing
from modeldsl.core.results import Block, Heading, Table
from modeldsl.models.model import Model
from modeldsl.models.search_report import (
    ComponentsReport,
    PenalizedReport,
    SearchReport,
    StepwiseReport,
    SubsetsReport,
)


@singledispatch
def search_view(report: SearchReport, model: Model, brief: bool) -> Iterator[Block]:
    raise NotImplementedError


@search_view.register
def _of_steps(report: StepwiseReport, model: Model, brief: bool) -> Iterator[Block]:
    path, candidates = report.tables["path"], report.tables["candidates"]
    by_p = not report.search.criterion.score
    score = "p_value" if by_p else "score"
    headings = {score: report.label, "deviance": model.family.error_names.total}
    yield Heading(report.title)
    most = 6 if len(path) <= 12 else 3
    for step, moves in [] if brief else candidates.groupby("step"):
        taken = path.iloc[step] if step < len(path) else None
        rows = _step_rows(moves, path.iloc[step - 1], taken, report, most)
        title = f"Step {step}: {'no change' if taken is None else f'{taken.action} {taken.term}'}"
        if len(rows) <= len(moves):
            title += f" (the best {len(rows) - 1} of {len(moves):,} moves)"
        table = rows[["move", "df", "deviance", "score"]].rename(columns={"score": score})
        yield Table(table, title, headings, int(rows.chosen.argmax()), digits=5)
    moves = (path.action + " " + path.term.fillna("")).str.strip()
    table = pd.DataFrame(
        {
            "step": path.step,
            "move": moves,
            "terms": path["size"],
            "deviance": path.deviance,
            score: path.score,
        }
    )
    yield Table(table, "Path", headings, report.chosen, most=300, digits=5)


def _step_rows(
    moves: pd.DataFrame, before: Any, taken: Any, report: StepwiseReport, most: int
) -> pd.DataFrame:
    """The best few moves, the one taken, and the option of no change; best first."""
    by_p = not report.search.criterion.score
    is_reversed = (
        (moves.action == "drop").to_numpy() if by_p else report.search.criterion.highest_wins
    )
    costs = np.where(is_reversed, -moves.score, moves.score)
    chosen = (moves.term == (None if taken is None else taken.term)).to_numpy()
    shown = chosen | (len(moves) <= most + 2)
    shown[np.argsort(costs, kind="stable")[:most]] = True
    rows = [
        (cost, f"{move.action} {move.term}", move.df, move.deviance, move.score, is_chosen)
        for move, cost, is_chosen in zip(moves[shown].itertuples(), costs[shown], chosen[shown])
    ]
    score = np.nan if by_p else before.score
    stay = (
        -score if report.search.criterion.highest_wins else score,
        "no change",
        np.nan,
        before.deviance,
        score,
        taken is None,
    )
    table = pd.DataFrame(
        [stay, *rows], columns=["cost", "move", "df", "deviance", "score", "chosen"]
    )
    return table.sort_values("cost", kind="stable")


@search_view.register
def _of_subsets(report: SubsetsReport, model: Model, brief: bool) -> Iterator[Block]:
    table = report.tables["subsets"]
    terms = model.right_sides(table.formula)
    shown = pd.DataFrame(
        {
            "size": table["size"],
            "score": table.score,
            "delta": table.delta,
            "terms": terms,
        }
    )
    if report.search.each_size and table.r2.notna().any():
        shown.insert(1, "r2", table.r2)
    if table.weight.count():
        shown.insert(len(shown.columns) - 1, "weight", table.weight)
    if len(shown):
        headings = {"score": report.label, "delta": "Behind"}
        widest = table.delta.max()
        places = {"delta": phrasing.decimals(widest, 4)} if widest > 0 else {}
        places["weight"] = 3
        yield Table(shown, report.title, headings, report.chosen, most=300, digits=5, places=places)


@search_view.register
def _of_penalty(report: PenalizedReport, model: Model, brief: bool) -> Iterator[Block]:
    path = report.tables["path"]
    rows = sorted({*range(0, len(path), max(1, len(path) // 7)), len(path) - 1, report.chosen or 0})
    marked = None if report.chosen is None else rows.index(report.chosen)
    headings = {"lambda": "λ", "cv_error": f"CV {model.family.error_names.mean}"}
    title = f"{report.title} path ({len(rows)} of {len(path)} values of λ)"
    yield Table(path.iloc[rows], title, headings | {"cv_se": "Std. error"}, marked)


@search_view.register
def _of_components(report: ComponentsReport, model: Model, brief: bool) -> Iterator[Block]:
    path = report.tables["path"]
    rows = sorted({*range(0, len(path), len(path) // 20 + 1), report.chosen or 0})
    marked = None if report.chosen is None else rows.index(report.chosen)
    headings = {"cv_error": "CV MSE", "cv_se": "Std. error", "x_variance": "Of X's variance"}
    yield Table(path.iloc[rows], report.title, headings, marked, digits=5)
