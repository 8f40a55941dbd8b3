"""How a model and the search that chose it are laid out for people."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from modeldsl.core import phrasing
from modeldsl.core.results import Block, Facts, Heading, Table
from modeldsl.formula.design import INTERCEPT
from modeldsl.models.model import Model
from modeldsl.models.search_report import SearchReport
from modeldsl.search.criteria import CRITERIA


def deviance_heading(model: Model) -> str:
    return "RSS" if model.family.is_linear else "Deviance"


def model_view(
    model: Model, tables: dict[str, pd.DataFrame], level: float = 0.95
) -> Iterator[Block]:
    table, row = tables["coefficients"], tables["model"].iloc[0]
    is_linear, is_penalized = model.family.is_linear, model.fit.root is None
    yield Heading(f"{model.name}: {model.headline}")
    low, high = (phrasing.percent((1 + side * level) / 2, 4) for side in (-1, 1))
    headings = {"low": low, "high": high, "ratio_low": low, "ratio_high": high}
    headings["statistic"] = "t" if is_linear else "z"
    if is_penalized:
        table, shown = table[model.fit.estimated], ["standardized"]
    else:
        shown = ["std_error", "statistic", "p_value", *(["low", "high"] if is_linear else [])]
    if len(table):
        yield Table(table[["term", "estimate", *shown]], headings=headings, most=300)
    if not is_linear and len(slopes := table[table.term != INTERCEPT]):
        ratios = slopes[["term", *table.columns[-3:]]].dropna(axis=1, how="all")
        yield Table(ratios, headings=headings, most=300, by_row=True)
    facts = {
        "Rows": row.n,
        "R²" if model.is_centred else "Uncentred R²": row.r2,
        "Adj. R²": row.adjr2,
        "Residual SE": row.sigma,
        "RMSE": row.rmse if is_penalized else math.nan,
        "Deviance": math.nan if is_linear else row.deviance,
        "Residual df": row.df_residual,
    }
    shown_facts = {
        label: phrasing.number(value) for label, value in facts.items() if not np.isnan(value)
    }
    if not np.isnan(row.f):
        shown_facts["F"] = f"{phrasing.number(row.f)} (p {phrasing.p_value(row.f_p_value)})"
    shown_facts |= {
        name.upper(): f"{row[name]:,.2f}" for name in ("aic", "bic") if not np.isnan(row[name])
    }
    yield Facts(shown_facts)


def steps_view(model: Model, report: SearchReport, brief: bool) -> Iterator[Block]:
    path, candidates = report.tables["path"], report.tables["candidates"]
    by_p = report.label == CRITERIA["p"].label
    score = "p_value" if by_p else "score"
    headings = {score: report.label, "deviance": deviance_heading(model)}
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
    moves: pd.DataFrame, before: Any, taken: Any, report: SearchReport, most: int
) -> pd.DataFrame:
    """The best few moves, the one taken, and the option of no change; best first."""
    by_p = report.label == CRITERIA["p"].label
    is_reversed = (moves.action == "drop").to_numpy() if by_p else report.highest_wins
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
        -score if report.highest_wins else score,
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


def subsets_view(model: Model, report: SearchReport) -> Iterator[Block]:
    table = report.tables["subsets"]
    terms = model.right_sides(table.formula)
    shown = pd.DataFrame(
        {
            "size": table["size"],
            "score": table.score,
            "delta": [float(f"{gap:.3g}") for gap in table.delta],
            "terms": terms,
        }
    )
    if len(shown):
        headings = {"score": report.label, "delta": "Behind"}
        yield Table(shown, report.title, headings, report.chosen, most=300, digits=5)


def penalty_view(model: Model, report: SearchReport) -> Iterator[Block]:
    path = report.tables["path"]
    rows = sorted({*range(0, len(path), max(1, len(path) // 7)), len(path) - 1, report.chosen or 0})
    marked = None if report.chosen is None else rows.index(report.chosen)
    headings = {"lambda": "λ", "cv_error": "CV MSE" if model.family.is_linear else "CV deviance"}
    title = f"{report.title} path ({len(rows)} of {len(path)} values of λ)"
    yield Table(path.iloc[rows], title, headings | {"cv_se": "Std. error"}, marked)
