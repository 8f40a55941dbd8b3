"""Random draws, a value for each row. A gap in an argument gives a gap."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from modeldsl.core.columns import Column, Floats, Mask
from modeldsl.core.errors import ScriptError

_LARGEST_MEAN_COUNT = 1e15  # past this, a number no longer holds every count


def _drawn(is_valid: Mask, draw: Callable[..., Any], *arguments: Floats) -> Floats:
    """Invalid arguments give no value, which the evaluator reports with their row."""
    values = draw(*(np.where(is_valid, argument, 0) for argument in arguments))
    return np.where(is_valid, values, np.nan)


def normal(random: Generator, mean: Floats, sd: Floats) -> Floats:
    return _drawn(sd >= 0, random.normal, mean, sd)


def uniform(random: Generator, low: Floats, high: Floats) -> Floats:
    return _drawn(np.isfinite(high - low) & (low <= high), random.uniform, low, high)


def bernoulli(random: Generator, chance: Floats) -> Floats:
    return _drawn((chance >= 0) & (chance <= 1), lambda p: random.binomial(1, p) * 1.0, chance)


def poisson(random: Generator, mean: Floats) -> Floats:
    return _drawn((mean >= 0) & (mean < _LARGEST_MEAN_COUNT), random.poisson, mean)


def choice(random: Generator, *options: Column) -> Column:
    if len({option.kind for option in options}) > 1:
        raise ScriptError(
            "The values of `choice` are of different types.", "Make them all numbers, or all text."
        )
    length = len(options[0])
    picks = random.integers(len(options), size=length), np.arange(length)
    if options[0].levels is None:
        return Column(np.array([option.values for option in options])[picks])
    levels = list(dict.fromkeys(level for option in options for level in option.levels or ()))
    codes = np.array([option.with_levels(levels).values for option in options])[picks]
    return Column.of_text(codes, levels)
