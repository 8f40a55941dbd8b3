"""The statements that say what a search really found."""

from __future__ import annotations

from typing import Annotated

from modeldsl.binding.judging_requests import ReadsModel, ScoresModel
from modeldsl.binding.model_requests import Searches
from modeldsl.binding.names import Names
from modeldsl.binding.request import MaybeWord, Seed, Share, Words, not_negative, positive, whole
from modeldsl.binding.resampling_requests import MAX_RESAMPLES
from modeldsl.search.criteria import CRITERIA


class Average(Searches, rule="average"):
    delta: Annotated[float | None, not_negative] = None
    top: Annotated[int, whole(1, 1000)] = 10
    within: Annotated[float, positive] = 60

    def check(self, names: Names) -> None:
        if not (self.criterion in CRITERIA and CRITERIA[self.criterion].is_information):
            self.refuse(
                "criterion",
                f"`{self.criterion}` gives the models no weights.",
                "Use aic, aicc or bic; or for a quasi family, qaic or qaicc.",
            )
        super().check(names)


class Effects(ReadsModel, rule="effects"):
    subjects: Words = ()
    level: Share = 0.95

    def check(self, names: Names) -> None:
        if self.subjects and names.kinds.get(self.subjects[0].text) == "model":
            self.model, self.subjects = self.subjects[0], self.subjects[1:]
        super().check(names)


class Redraws(ReadsModel):
    resamples: Annotated[int, whole(2, MAX_RESAMPLES)] = 1000
    seed: Seed = 1
    level: Share = 0.95


class Bootstrap(ScoresModel, Redraws, rule="bootstrap"):
    cluster: MaybeWord = None


class Resimulate(Redraws, rule="resimulate"):
    pass


class Confirm(ReadsModel, rule="confirm"):
    resamples: Annotated[int, whole(1, MAX_RESAMPLES)] = 999
    seed: Seed = 1
