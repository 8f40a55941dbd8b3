"""Words for a column that several terms share, as in a curve or an interaction.

No single coefficient means anything then, so the sentences compare the model's own predictions.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column
from modeldsl.core.errors import ScriptError
from modeldsl.explain.differences import difference, obstacle, p_value
from modeldsl.formula.terms import Factor, Term
from modeldsl.models.model import Model
from modeldsl.models.reference_grid import predict_typical
from modeldsl.syntax import expression_nodes as ex

_MOST_CASES = 8
_UNSEEN = "a difference that the data cannot show"


def joint_effect(model: Model, name: str, columns: Mapping[Term, Sequence[str]]) -> str:
    """`columns` gives those of each term."""
    terms = [term for term, own in columns.items() if name in own]
    partners = list(dict.fromkeys(n for term in terms for n in columns[term] if n != name))
    moves = _moves(model, name, terms)
    if partners:
        other, settings = partners[0], _settings(model, partners[0])
        moves = moves if len(moves) * len(settings) <= _MOST_CASES else moves[-1:]
        opening = _on_dependence(model, name, partners, [t for t in terms if len(columns[t]) > 1])
        cases = [
            f"Where {other} is {value.shown_at(0)}, {move} goes with "
            f"{_change(model, {name: ends, other: value})}."
            for value in settings
            for move, ends in moves
        ]
    else:
        opening = f"{name} enters through {phrasing.listing(terms)}, so it has no single slope."
        cases = [f"Having {move} goes with {_change(model, {name: ends})}." for move, ends in moves]
    if partners[1:]:
        cases.append(f"That is with {phrasing.listing(partners[1:])} at typical values.")
    if any(n not in (name, *partners) for own in columns.values() for n in own):
        cases.append("The other predictors are held fixed.")
    return " ".join([opening, *cases])


def _on_dependence(model: Model, name: str, partners: list[str], shared: list[Term]) -> str:
    """`shared` are the terms that hold the column together with another."""
    others, estimated = phrasing.listing(partners), model.estimates.estimated
    blocks = dict(zip(model.formula.terms, model.frame.design.blocks))
    places = [column for term in shared for column in blocks[term] if estimated[column]]
    p = p_value(model, (np.array(places)[:, None] == np.arange(len(estimated))).astype(float))
    if p > 0.05:
        return (
            f"The model lets what goes with {name} vary with {others}, so no one coefficient is "
            f"its effect. The data are also consistent with no such variation (p = "
            f"{phrasing.p_value(p)})."
        )
    return (
        f"In this model, what goes with {name} depends on {others}, so no one coefficient is "
        "its effect."
    )


def _is_category(model: Model, name: str) -> bool:
    as_factor = Factor.of(ex.Call((ex.Name(name),), "factor"))
    return model.frame.column(name).kind == "category" or as_factor in model.formula.factors


def _settings(model: Model, name: str) -> list[Column]:
    """Each level, or the quartiles: values that really occur."""
    column = model.frame.column(name)
    present = np.sort(column.values[~column.missing])
    if not len(present):
        return [column.typical]
    quartiles = present[np.array([1, 2, 3]) * len(present) // 4]
    values = np.unique(present if _is_category(model, name) else quartiles)
    values = values if len(values) > 1 else np.unique(present[[0, -1]])
    return [replace(column, values=values[i : i + 1]) for i in range(len(values))][:_MOST_CASES]


def _moves(model: Model, name: str, terms: Sequence[Term]) -> list[tuple[str, Column]]:
    """Changes in a column that are worth describing, each with its two ends."""
    column, settings = model.frame.column(name), _settings(model, name)
    moving = {factor for term in terms for factor in term.factors if model.moves_with(factor, name)}
    if moving == {Factor.of(ex.Name(name))} and column.kind == "number" and len(settings) > 2:
        return [(f"each extra unit of {name}", Column(settings[0].values + np.array([0, 1])))]
    pairs = list(itertools.pairwise(settings)) or [(settings[0], settings[0])]
    if _is_category(model, name):
        pairs = [(settings[0], end) for _, end in pairs]
    return [
        (
            f"{name} = {end.shown_at(0)} rather than {start.shown_at(0)}",
            replace(column, values=np.concatenate([start.values, end.values])),
        )
        for start, end in pairs
    ]


def _change(model: Model, varied: dict[str, Column]) -> str:
    try:
        prediction = predict_typical(model, varied)
    except ScriptError:  # typical values, taken together, can fall outside a function's domain
        return _UNSEEN
    if not prediction.known.all():
        return _UNSEEN
    change = np.zeros(model.frame.design.width)
    change[model.predicting_columns] = prediction.design[1] - prediction.design[0]
    return obstacle(model, change) or difference(model, change)
