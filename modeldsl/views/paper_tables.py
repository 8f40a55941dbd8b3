"""The regression table of a paper: a column for each model, with its fit below."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from modeldsl.core import phrasing
from modeldsl.core.results import Block, Paragraph, Table
from modeldsl.formula.design import INTERCEPT
from modeldsl.models.fitted_model import FittedModel

Tables = Mapping[str, pd.DataFrame]

_STARS = (0.05, 0.01, 0.001)
_FIT = {"r2": "R²", "adjr2": "Adj. R²", "loglik": "Log-likelihood", "aic": "AIC", "bic": "BIC"}


def paper_table(
    models: Sequence[FittedModel], tables: Sequence[Tables], level: float | None
) -> pd.DataFrame:
    """Text, over errors or with a `level` over intervals. `attrs` has its notes and its rule."""
    cells = [dict(_cells(own["coefficients"], level)) for own in tables]
    terms = sorted((term for own in cells for term in own), key=lambda term: term != INTERCEPT)
    for own, its_tables in zip(cells, tables):
        if "thresholds" in its_tables:
            cuts = its_tables["thresholds"]
            own |= _cells(cuts.assign(term="Threshold " + cuts.threshold), level)
    rows = []
    for term in dict.fromkeys([*terms, *(term for own in cells for term in own)]):
        above, below = zip(*(own.get(term, ("", "")) for own in cells))
        rows += [(term, *above), ("", *below)] if any(below) else [(term, *above)]
    body, feet = len(rows), [_foot(model, own) for model, own in zip(models, tables)]
    rows += [(label, *(foot[label] for foot in feet)) for label in feet[0]]
    is_plain = ("Shown", *["Estimate"] * len(models)), ("Errors", *["classical"] * len(models))
    rows = rows[:body] + [row for row in rows[body:] if any(row[1:]) and row not in is_plain]
    table = pd.DataFrame(rows, columns=["", *(model.name for model in models)])
    legend = f"{phrasing.percent(level)} intervals" if level else "Standard errors"
    legend += " are in brackets."
    if not level and any(_ratio_in(own["coefficients"]) for own in tables):
        legend += " A ratio's is by the delta method."
    table.attrs = {"body": body, "legend": f"{legend} * p < 0.05, ** p < 0.01, *** p < 0.001."}
    table.attrs["footnote"] = search_caveat(models)
    return table


def search_caveat(models: Sequence[FittedModel]) -> str:
    searched = phrasing.listing(m.name for m in models if m.is_searched and m.formula.terms)
    return searched and f"The p-values of {searched} are too small, after a search."


def paper_view(table: pd.DataFrame) -> Iterator[Block]:
    yield Table(table, most=len(table), keeps_names=True)
    yield Paragraph(table.attrs["legend"])


def _ratio_in(table: pd.DataFrame) -> str | None:
    return next((name for name in table if name.endswith("_ratio")), None)


def _cells(table: pd.DataFrame, level: float | None) -> Iterator[tuple[str, tuple[str, str]]]:
    """For each term, its estimate and what stands under it."""
    ratio = _ratio_in(table)
    for row in table.to_dict("records"):
        term = f"{row['outcome']}: {row['term']}" if "outcome" in row else row["term"]
        value, error, ends = row["estimate"], row["std_error"], (row["low"], row["high"])
        if np.isnan(value):
            yield term, ("no estimate", "")
        elif value or not np.isnan(error):  # or else a penalty took it out
            if ratio:
                value, error, ends = row[ratio], row[ratio] * error, tuple(np.exp(ends))
            stars = "*" * sum(row.get("p_value", 1) < bound for bound in _STARS)
            below = f"[{', '.join(map(_figure, ends))}]" if level else f"({_figure(error)})"
            yield term, (_figure(value) + stars, "" if np.isnan(error) else below)


def _figure(value: float) -> str:
    if value and not 1e-4 <= abs(value) < 1e9:
        return phrasing.number(value, 3)
    return f"{value:z,.{max(phrasing.decimals(value, 3), 3 * (abs(value) < 10))}f}"


def _foot(model: FittedModel, tables: Tables) -> dict[str, str]:
    row: Any = tables["model"].iloc[0]
    ratio, errors = _ratio_in(tables["coefficients"]), model.covariance
    kind = f"clustered by {errors.cluster}" if errors.cluster else "classical"
    return {
        "Response": model.response.name,
        "Model": model.family.kind,
        "Shown": (ratio or "estimate").replace("_", " ").capitalize(),
        "Errors": "none" if model.is_shrunk else "robust" if errors.robust else kind,
        "n": f"{row.n:,}",
        "Events": f"{row.events:,}" if "events" in row else "",
    } | {
        label: "" if np.isnan(row[name]) else f"{row[name]:z,.{3 if 'r2' in name else 1}f}"
        for name, label in _FIT.items()
    }
