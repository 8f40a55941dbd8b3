"""The statements that read, apply and judge models."""

from __future__ import annotations

from typing import Annotated, ClassVar

from modeldsl.binding.model_requests import TakesErrors, TakesFolds
from modeldsl.binding.names import Names
from modeldsl.binding.request import (
    Flag,
    MaybeWord,
    Request,
    Share,
    Text,
    Words,
    known,
    not_negative,
    share,
    whole,
)
from modeldsl.core.errors import ScriptError
from modeldsl.models.metrics import METRICS
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.nodes import Setting


class ReadsModel(Request):
    needs_data: ClassVar[bool] = False

    model: MaybeWord = None

    def check(self, names: Names) -> None:
        names.need_model(self.model)


class KeepsRows(Request):
    """With `as`, its result becomes a data set."""

    alias: Text = None

    def declare(self, names: Names) -> None:
        if self.alias:
            names.define(self.alias, "data set", is_current=False)


class Summary(ReadsModel, TakesErrors, rule="summary"):
    level: Share = 0.95

    def check(self, names: Names) -> None:
        self.check_errors()
        super().check(names)


class Explain(ReadsModel, rule="explain"):
    pass


class Residuals(ReadsModel, KeepsRows, rule="residuals"):
    pass


class Diagnose(ReadsModel, rule="diagnose"):
    pass


class Predict(ReadsModel, KeepsRows, rule="predict"):
    on: MaybeWord = None
    at: Annotated[tuple[Setting, ...], lambda clause: clause.values] = ()
    interval: Text = None
    time: Annotated[float | None, not_negative] = None
    unseen: Flag = False
    level: Share = 0.95

    def check(self, names: Names) -> None:
        if bool(self.on) == bool(self.at):
            raise ScriptError(
                "`predict` needs either `on` or `at`.",
                "Write `predict on new.csv`, or `predict at x = 5`. For the training rows, use "
                "`residuals`.",
            )
        for clause in ("interval", "level") if self.time is not None else ():
            hint = "Leave out `time` for the interval of the relative hazard."
            self.refuse(clause, "A chance of surviving comes without an interval.", hint)
        super().check(names)
        names.need_data_or_file(self.on)


class ScoresModel(ReadsModel):
    names: Words = ()  # a model, metrics, or a model and then metrics
    metrics: tuple[ex.Word, ...] = ()
    threshold: Annotated[float, share(with_ends=True)] = 0.5
    weighted: Flag = False

    def check(self, names: Names) -> None:
        self.metrics = self.names
        first = self.names[0].text if self.names else ""
        if first and (names.kinds.get(first) == "model" or first.lower() not in METRICS):
            self.model, self.metrics = self.names[0], self.names[1:]
        for word in self.metrics:
            known(word, METRICS, "metric", "metrics")
        names.need_model(self.model, METRICS)


class Evaluate(ScoresModel, rule="evaluate"):
    unseen: Flag = False
    on: MaybeWord = None

    def check(self, names: Names) -> None:
        super().check(names)
        names.need_data_or_file(self.on)


class ReadsModels(Request):
    needs_data: ClassVar[bool] = False

    models: Words = ()

    def check(self, names: Names) -> None:
        for word in self.models or (None,):
            names.need_model(word)


class Compare(ReadsModels, TakesFolds, rule="compare"):
    weighted: Flag = False
    on: MaybeWord = None

    @property
    def is_resampled(self) -> bool:
        return bool(self.given.keys() & {"folds", "seed"})

    def check(self, names: Names) -> None:
        if not self.on and not self.is_resampled:
            message = (
                "`weighted` is for errors on held-out rows; AIC and BIC use the weights always."
            )
            self.refuse("weighted", message, "Add `folds 10`, or `on` other data.")
        super().check(names)
        names.need_data_or_file(self.on)


class Anova(ReadsModels, rule="anova"):
    type: Annotated[int, whole(1, 2)] = 1

    def check(self, names: Names) -> None:
        if len(self.models) > 1:
            self.refuse("type", "`type` is for the terms of one model.", "Leave it out.")
        super().check(names)
