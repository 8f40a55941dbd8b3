"""The statements that repeat a model's recipe on other rows."""

from __future__ import annotations

from typing import Annotated

from modeldsl.binding.judging_requests import KeepsRows, ReadsModel, ScoresModel
from modeldsl.binding.model_requests import TakesFolds
from modeldsl.binding.request import Seed, whole

MAX_RESAMPLES = 100_000


class Crossvalidate(ScoresModel, TakesFolds, KeepsRows, rule="crossvalidate"):
    pass


class Stability(ReadsModel, rule="stability"):
    resamples: Annotated[int, whole(1, MAX_RESAMPLES)] = 1000
    seed: Seed = 1
