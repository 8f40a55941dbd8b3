"""How a model is laid out for people."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

import pandas as pd

from modeldsl.core import phrasing
from modeldsl.core.results import Block, Facts, Heading, Table
from modeldsl.formula.design import INTERCEPT
from modeldsl.models.fitted_model import FittedModel

_MOST_SHRUNK = 30


def model_view(
    model: FittedModel, tables: Mapping[str, pd.DataFrame], level: float = 0.95
) -> Iterator[Block]:
    yield Heading(f"{model.name}: {model.headline}")
    low, high = phrasing.interval_ends(level)
    headings = {"low": low, "high": high, "ratio_low": low, "ratio_high": high}
    headings["statistic"] = "z" if math.isinf(model.estimates.df) else "t"
    table = _coefficients(model, tables["coefficients"])
    if "outcome" in table:
        for outcome, rows in table.groupby("outcome", sort=False):
            title = f"{outcome} against {model.family.levels[0]}"
            yield Table(rows.drop(columns="outcome"), title, headings, most=300)
    elif model.is_shrunk and len(table) > _MOST_SHRUNK:
        sizes = table.standardized.abs().fillna(0)
        title = f"The {_MOST_SHRUNK} largest of {len(table):,} coefficients; `save` writes them all"
        yield Table(table.loc[sizes.nlargest(_MOST_SHRUNK).index], title, headings)
    elif len(table):
        yield Table(table, headings=headings, most=300)
    if "thresholds" in tables:
        yield Table(tables["thresholds"], headings=headings)
    yield Facts(_facts(model, tables["model"].iloc[0]))


def _coefficients(model: FittedModel, table: pd.DataFrame) -> pd.DataFrame:
    """One table. Where there are ratios, they and their intervals take the place of z."""
    ratios = [name for name in table if "ratio" in name]
    table = table.assign(**{name: table[name].mask(table.term == INTERCEPT) for name in ratios})
    shown = [
        "std_error",
        *(["p_value", *ratios] if ratios else ["statistic", "p_value", "low", "high"]),
    ]
    if model.is_shrunk:
        table, shown = table[model.estimates.estimated], ["standardized", *ratios[:1]]
    return table[[name for name in ("outcome", "term", "estimate", *shown) if name in table]]


def _facts(model: FittedModel, row: pd.Series) -> dict[str, str]:
    is_likelihood = "null_deviance" in row
    figures = {
        "Rows": row.n,
        "Events": row.get("events"),
        "R²" if model.is_centred else "Uncentred R²": row.r2,
        "Adj. R²": row.adjr2,
        "Residual SE": row.sigma,
        "RMSE": row.rmse if model.is_shrunk else None,
        "Deviance": row.deviance if is_likelihood else None,
        "Null deviance": row.get("null_deviance"),
        "Residual df": None if "events" in row else row.df_residual,
        "Dispersion": row.get("dispersion"),
        "Theta": row.get("theta"),
    }
    facts = {"Family": f"{row.family} ({row.link} link)"} if is_likelihood else {}
    facts |= {label: phrasing.number(value) for label, value in figures.items() if pd.notna(value)}
    if pd.notna(row.f):
        facts["F"] = f"{phrasing.number(row.f)} (p {phrasing.p_value(row.f_p_value)})"
    return facts | {
        name.upper(): f"{row[name]:,.2f}" for name in ("aic", "bic") if pd.notna(row[name])
    }
