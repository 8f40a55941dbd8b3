"""Simulated data. A drawn column counts as loaded: a model never draws it again for new data."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from modeldsl.core.columns import Column
from modeldsl.core.memory import require_memory
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Change, Dataset, Simulation
from modeldsl.data.names import unused_name
from modeldsl.data.steps import Draw
from modeldsl.syntax import expression_nodes as ex


def simulated(name: str, length: int, width: int, correlation: float, seed: int) -> Dataset:
    """Standard normal columns x1, x2 and so on, with one correlation for every pair."""
    hint = "Simulate fewer rows or predictors."
    require_memory(8 * length * (2 * width + 1), "The simulated data", hint)
    empty = replace(Dataset.of(name, {}, length), stream=np.random.PCG64(seed).state)
    return _drawing(empty, partial(_predictors, width=width, correlation=correlation), Notes())


def with_draw(data: Dataset, target: str, expression: ex.Node, notes: Notes) -> Dataset:
    return _drawing(data, partial(_column, target=target, expression=expression), notes)


def _drawing(data: Dataset, draw: Change, notes: Notes) -> Dataset:
    return replace(data, simulation=data.simulation or Simulation(data)).changed(draw, notes)


def _predictors(data: Dataset, notes: Notes, width: int, correlation: float) -> Dataset:
    random = data.random()
    values = random.standard_normal((len(data), width))
    if correlation and width:
        # The correlation matrix stretches each row's mean by one factor, and the rest by another.
        common = values.mean(axis=1, keepdims=True)
        values -= common
        values *= np.sqrt(1 - correlation)
        values += np.sqrt(max(0, 1 + (width - 1) * correlation)) * common
    columns = {f"x{place + 1}": Column(values[:, place].copy()) for place in range(width)}
    return replace(data, columns=columns, loaded=columns, stream=random.bit_generator.state)


def _column(data: Dataset, notes: Notes, target: str, expression: ex.Node) -> Dataset:
    random = data.random()
    column = replace(data.evaluator(notes), random=random).evaluate(expression)
    # Earlier steps may rest on a column of this name, so that one stays among the loaded.
    taken = {*data.loaded, *(step.target for step in data.steps)}
    key = unused_name(f"{target} (as drawn)", taken) if target in taken else target
    return replace(
        data,
        columns={**data.columns, target: column},
        loaded={**data.loaded, key: column},
        steps=data.steps if key == target else (*data.steps, Draw(target, key)),
        stream=random.bit_generator.state,
    )
