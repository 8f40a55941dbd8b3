"""The statements that make a model."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated, ClassVar

from modeldsl.binding.names import Names
from modeldsl.binding.request import (
    Flag,
    MaybeExpression,
    MaybeWord,
    Request,
    Seed,
    Share,
    Terms,
    Text,
    one_of,
    positive,
    text,
    whole,
)
from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError, pointing_at
from modeldsl.expressions.validation import check_expression
from modeldsl.families import FAMILIES
from modeldsl.families.family import Family
from modeldsl.families.links import LINKS
from modeldsl.formula.terms import response_parts
from modeldsl.formula.validation import MAX_TERMS, check_terms
from modeldsl.models.metrics import METRICS
from modeldsl.search.criteria import CRITERIA
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.grammar import CLAUSES_AFTER_A_MODEL
from modeldsl.syntax.nodes import Clause, Formula


def _formula(clause: Clause) -> Formula:
    formula = clause.values[0]
    assert isinstance(formula, Formula)
    check_terms(formula.terms)
    if not (response := formula.response):
        return formula
    if isinstance(response, ex.Call) and response.function in ("survival", "surv"):
        if len(response.operands) != 2:
            hint = "The event is 0 and 1, or a condition: `survival(days, status == 2)`."
            raise ScriptError("`survival` takes a time and an event.", hint, response.span)
        response = replace(response, function="survival")
    for part in response_parts(response):
        check_expression(part)
    return replace(formula, operands=(response, formula.terms))


def _folds(clause: Clause) -> int | ex.Word:
    return word if isinstance(word := clause.values[-1], ex.Word) else whole(2)(clause)


def _criterion(clause: Clause) -> str:
    name = {"rsq": "r2", "rsquared": "r2"}.get(name := text(clause).lower(), name)
    return name if name in METRICS else one_of(CRITERIA, "criterion", "criteria")(clause)


def check_model_name(request: Request, name: str) -> None:
    if name.lower() in {*METRICS, *CLAUSES_AFTER_A_MODEL}:
        kind = "a metric" if name.lower() in METRICS else "a clause"
        message = f"`{name}` cannot name a model: it would read as {kind}."
        request.refuse("alias", message, f"Choose another name, such as `{name}_model`.")


MAX_REPEATS = 1000
FOLD_CLAUSES = ("folds", "seed", "stratify", "grouping", "after", "repeats")


class TakesFolds(Request):
    folds: Annotated[int | ex.Word | None, _folds] = None  # a word is a column, or `loo`
    seed: Seed = 1
    stratify: MaybeWord = None
    grouping: MaybeWord = None
    after: MaybeWord = None
    repeats: Annotated[int, whole(1, MAX_REPEATS)] = 1

    @property
    def asks_for_folds(self) -> bool:
        return bool(self.given.keys() & FOLD_CLAUSES)

    def __post_init__(self) -> None:
        ruled_out: tuple[str, ...]
        if isinstance(self.folds, ex.Word) and not self.folds.means("loo"):
            ruled_out, why = FOLD_CLAUSES[2:], f"`{self.folds.text}` already gives each row's fold"
        elif self.after:
            ruled_out, why = ("stratify", "grouping", "repeats"), "`after` puts the folds in order"
        elif isinstance(self.folds, ex.Word):
            ruled_out, why = ("stratify", "repeats"), "`folds loo` leaves nothing to chance"
        else:
            return
        for clause in ruled_out:
            self.refuse(clause, f"`{_keyword(clause)}` does not apply: {why}.", "Keep one of them.")


def _keyword(clause: str) -> str:
    return "group" if clause == "grouping" else clause


class TakesErrors(Request):
    robust: Flag = False
    cluster: MaybeWord = None

    def check_errors(self) -> None:
        if self.cluster:
            hint = "Clustered errors are robust already: leave out `robust`."
            self.refuse("robust", "`robust` and `cluster` do not go together.", hint)


class MakesModel(TakesErrors):
    has_errors: ClassVar[bool] = True  # unless it shrinks
    most_terms: ClassVar[int] = MAX_TERMS

    formula: Annotated[Formula, _formula]
    alias: Text = None
    where: MaybeExpression = None
    weights: MaybeWord = None
    family: Annotated[str | None, one_of(FAMILIES, "family", "families")] = None
    link: Annotated[str | None, one_of(LINKS, "link", "links")] = None

    def name(self, names: Names) -> str:
        return self.alias or names.unused_model_name()

    def check(self, names: Names) -> None:
        check_model_name(self, self.alias or "")
        self.check_errors()
        if self.family and self.link:
            with pointing_at(self.given["link"]):
                FAMILIES[self.family].with_link(LINKS[self.link])
        if not self.formula.response and not names.is_partial:
            self._check_base(names)

    @property
    def base(self) -> str:
        """The name that the formula starts with."""
        return next(iter(ex.names_in(self.formula.terms)), "")

    def _check_base(self, names: Names) -> None:
        if names.kinds.get(self.base) != "model":
            models = [] if names.is_column(self.base) else names.of_kind("model")
            raise ScriptError(
                "A formula needs a response and a `~`, or must start with a model's name.",
                phrasing.did_you_mean(self.base, models)
                or "Write `y ~ a + b`, or `y ~ .` for every column.",
                self.formula.span,
            )

    def declare(self, names: Names) -> None:
        names.define(self.name(names), "model")


class Fit(MakesModel, rule="fit"):
    pass


class Searches(MakesModel, TakesFolds):
    criterion: Annotated[str | None, _criterion] = None
    keep: Terms = None
    max: Annotated[int | None, whole(0)] = None
    each_size: Flag = False
    one_se: Flag = False
    on: MaybeWord = None

    def check(self, names: Names) -> None:
        super().check(names)
        self._check_validation(names)
        if not (self.each_size and self.criterion in ("cv", "loocv")):
            message = "`1se` picks among the sizes of a search by `cv` or `loocv`."
            self.refuse("one_se", message, "Write `each size by cv 1se`.")
        if self.family:
            self.criterion_for(FAMILIES[self.family])
        owners = dict.fromkeys(FOLD_CLAUSES, "cv") | {"enter": "p", "remove": "p"}
        for clause, owner in owners.items():
            if self.criterion != owner:
                message = f"`{_keyword(clause)}` belongs to `by {owner}`."
                self.refuse(clause, message, f"Add `by {owner}`.")

    def _check_validation(self, names: Names) -> None:
        if self.criterion not in METRICS:
            message = "`on` goes with a metric, which scores each candidate on those rows."
            self.refuse("on", message, "Write `by rmse on DATA`. `help metrics` has the others.")
        elif self.criterion.startswith("calibration"):
            message = f"`{self.criterion}` is best at neither end, so it cannot rank models."
            self.refuse("criterion", message, "Use logloss, deviance or rmse.")
        elif self.criterion == "r2" and not self.on:
            message = "R² always favours the largest model, so it cannot choose one."
            self.refuse("criterion", message, "Write `by adjr2`.")
        elif not self.on:
            message = f"On its own rows, {self.criterion} would favour the largest model."
            hint = f"Name a validation set, as in `by {self.criterion} on test`, or use `by cv`."
            self.refuse("criterion", message, hint)
        names.need_data_or_file(self.on)

    def criterion_for(self, family: Family) -> str:
        kind, fitting = "criteria", family.criteria
        if self.on:
            kind, fitting = "metrics", family.metrics + family.other_metrics
        if self.criterion not in fitting:
            message = f"`{self.criterion}` does not apply to {family.a_model}."
            hint = f"The {kind} for it are {phrasing.listing(fitting, 12)}."
            self.refuse("criterion", message, hint)
        return self.criterion or family.criteria[0]


_P_JUDGES_MOVES = "p-values judge moves, not models, so they cannot pick the best model."


class Step(Searches, rule="step"):
    direction: Annotated[str, text]
    start_from: Terms = None
    enter: Share = 0.05
    remove: Share = 0.10
    brief: Flag = False

    def check(self, names: Names) -> None:
        super().check(names)
        if "remove" not in self.given:
            self.remove = max(self.remove, self.enter)
        if self.criterion == "p":
            self.refuse("each_size", _P_JUDGES_MOVES, "With `each size`, use aic, bic or cv.")
        if self.direction != "both":
            return
        hint = "Use `step forward` or `step backward`, or `subsets ... each size`."
        self.refuse("each_size", "`each size` needs a search in one direction.", hint)
        if self.enter > self.remove:
            message = (
                f"`enter` ({self.enter:g}) is above `remove` ({self.remove:g}), so a term could go "
                "in and out for ever."
            )
            self.refuse("remove", message, "Make `remove` at least as large as `enter`.")


class Subsets(Searches, rule="subsets"):
    top: Annotated[int, whole(1, 1000)] = 10
    within: Annotated[float, positive] = 60

    def check(self, names: Names) -> None:
        super().check(names)
        if self.criterion == "p":
            self.refuse("criterion", _P_JUDGES_MOVES, "Use `step` for p, or aic, bic or cv here.")
