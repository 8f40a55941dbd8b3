"""The statements that read, apply and judge models."""

from __future__ import annotations

from typing import Annotated, ClassVar

from modeldsl.binding.model_requests import TakesErrors, TakesFolds
from modeldsl.binding.names import Names
from modeldsl.binding.request import (
    Flag,
    MaybeWord,
    Request,
    Seed,
    Share,
    Text,
    Words,
    known,
    not_negative,
    one_of,
    share,
    whole,
)
from modeldsl.core.errors import ScriptError
from modeldsl.models.metrics import METRICS
from modeldsl.search.criteria import CRITERIA
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.nodes import Setting


class ReadsModel(Request):
    needs_data: ClassVar[bool] = False
    needs_rows: ClassVar[bool] = True  # those that the model was fitted to

    model: MaybeWord = None

    def check(self, names: Names) -> None:
        names.need_model(self.model)
        if self.needs_rows:
            names.need_training_rows(self.model, f"`{self.keyword}`")


class KeepsRows(Request):
    """With `as`, its result becomes a data set."""

    alias: Text = None

    def declare(self, names: Names) -> None:
        if self.alias:
            names.define(self.alias, "data set", is_current=False)


class ReadsModels(Request):
    needs_data: ClassVar[bool] = False

    models: Words = ()

    def check(self, names: Names) -> None:
        for word in self.models or (None,):
            names.need_model(word)


class Summary(ReadsModels, TakesErrors, rule="summary"):
    level: Share = 0.95

    def check(self, names: Names) -> None:
        self.check_errors()
        super().check(names)


class Explain(ReadsModel, rule="explain"):
    needs_rows: ClassVar[bool] = False


class Residuals(ReadsModel, KeepsRows, rule="residuals"):
    pass


class Diagnose(ReadsModel, rule="diagnose"):
    pass


class Predict(ReadsModel, KeepsRows, rule="predict"):
    needs_rows: ClassVar[bool] = False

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
        super().check(names)


class Evaluate(ScoresModel, rule="evaluate"):
    needs_rows: ClassVar[bool] = False

    unseen: Flag = False
    on: MaybeWord = None
    intervals: Flag = False
    resamples: Annotated[int, whole(1, 100_000)] = 1000
    seed: Seed = 1
    level: Share = 0.95

    def check(self, names: Names) -> None:
        super().check(names)
        for clause in () if self.intervals else ("resamples", "seed", "level"):
            self.refuse(clause, f"`{clause}` belongs to `interval`.", "Add `interval`.")
        if not self.on:
            names.need_training_rows(self.model, "`evaluate` without `on`")
        names.need_data_or_file(self.on)


class Compare(ReadsModels, TakesFolds, rule="compare"):
    names: Words = ()  # models and metrics
    metrics: tuple[ex.Word, ...] = ()
    criterion: Annotated[str | None, one_of(CRITERIA | METRICS, "criterion", "criteria")] = None
    weighted: Flag = False
    on: MaybeWord = None

    @property
    def asks_for_folds(self) -> bool:
        return super().asks_for_folds or self.criterion in ("cv", "loocv")

    def check(self, names: Names) -> None:
        self.metrics = tuple(
            word
            for word in self.names
            if word.text.lower() in METRICS and names.kinds.get(word.text) != "model"
        )
        self.models = tuple(word for word in self.names if word not in self.metrics)
        if self.criterion == "p":
            self.refuse("criterion", "p-values do not rank models.", "`anova` tests nested ones.")
        if self.criterion == "loocv":
            self.refuse("folds", "`by loocv` leaves out one row at a time.", "Write `by cv`.")
            self.folds = ex.Word("loo")
        if self.criterion in METRICS:
            self.metrics += (ex.Word(self.criterion, span=self.given["criterion"]),)
        if not self.on and not self.asks_for_folds:
            hint = "Add `folds 10`, or `on` other data."
            message = (
                "`weighted` is for errors on held-out rows; AIC and BIC use the weights always."
            )
            self.refuse("weighted", message, hint)
            for word in self.metrics:
                message = f"`{word.text}` compares models fairly only on held-out rows."
                raise ScriptError(message, hint, word.span)
        for model in self.models or (None,):
            names.need_model(model, METRICS)
            if self.asks_for_folds:
                names.need_training_rows(model, "Cross-validation")
        names.need_data_or_file(self.on)


class Anova(ReadsModels, rule="anova"):
    type: Annotated[int, whole(1, 2)] = 1

    def check(self, names: Names) -> None:
        if len(self.models) > 1:
            self.refuse("type", "`type` is for the terms of one model.", "Leave it out.")
        super().check(names)
        for word in self.models or (None,):
            names.need_training_rows(word, "`anova`")
