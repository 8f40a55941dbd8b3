"""The statements that make a model."""

from __future__ import annotations

from typing import Annotated

from modeldsl.binding.names import Names
from modeldsl.binding.request import (
    Flag,
    MaybeWord,
    Request,
    Seed,
    Share,
    Terms,
    Text,
    not_negative,
    one_of,
    positive,
    share,
    text,
    whole,
)
from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.expressions.validation import check_expression
from modeldsl.families.family import FAMILIES, Family
from modeldsl.formula.validation import check_terms
from modeldsl.models.metrics import METRICS
from modeldsl.search.criteria import CRITERIA, DEFAULT_CRITERION
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.grammar import CLAUSES_AFTER_A_MODEL
from modeldsl.syntax.nodes import Clause, Formula


def _formula(clause: Clause) -> Formula:
    formula = clause.values[0]
    assert isinstance(formula, Formula)
    check_terms(formula.terms)
    if formula.response:
        check_expression(formula.response)
    return formula


def _folds(clause: Clause) -> int | ex.Word:
    return word if isinstance(word := clause.values[-1], ex.Word) else whole(2)(clause)


def _strength(clause: Clause) -> float | str:
    is_rule = getattr(clause.values[-1], "text", None) in ("min", "1se")
    return text(clause) if is_rule else not_negative(clause)


def check_model_name(request: Request, name: str) -> None:
    if name.lower() in {*METRICS, *CLAUSES_AFTER_A_MODEL}:
        kind = "a metric" if name.lower() in METRICS else "a clause"
        message = f"`{name}` cannot name a model: it would read as {kind}."
        request.refuse("alias", message, f"Choose another name, such as `{name}_model`.")


class TakesFolds(Request):
    folds: Annotated[int | ex.Word | None, _folds] = None  # a word is a column, or `loo`
    seed: Seed = 1


class MakesModel(Request):
    formula: Annotated[Formula, _formula]
    alias: Text = None
    weights: MaybeWord = None
    family: Annotated[str | None, one_of(FAMILIES, "family", "families")] = None
    link: Text = None
    robust: Flag = False
    cluster: MaybeWord = None

    def name(self, names: Names) -> str:
        return self.alias or names.unused_model_name()

    def check(self, names: Names) -> None:
        check_model_name(self, self.alias or "")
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
    criterion: Annotated[str, one_of(CRITERIA, "criterion", "criteria")] = DEFAULT_CRITERION
    keep: Terms = None
    max: Annotated[int | None, whole(0)] = None
    each_size: Flag = False

    def check(self, names: Names) -> None:
        super().check(names)
        if self.family:
            self.check_criterion(FAMILIES[self.family])
        for clause, owner in {"folds": "cv", "seed": "cv", "enter": "p", "remove": "p"}.items():
            if self.criterion != owner:
                self.refuse(clause, f"`{clause}` belongs to `by {owner}`.", f"Add `by {owner}`.")

    def check_criterion(self, family: Family) -> None:
        if CRITERIA[self.criterion].linear_only and not family.is_linear:
            fitting = [name for name, criterion in CRITERIA.items() if not criterion.linear_only]
            message = f"`{self.criterion}` does not apply to a {family.kind} model."
            self.refuse(
                "criterion", message, f"The criteria for it are {phrasing.listing(fitting)}."
            )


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
        if self.each_size:
            self.refuse("top", "`top` and `each size` do not go together.", "Keep one of them.")


class Penalize(MakesModel, TakesFolds, rule="penalize"):
    penalty: Annotated[str, text]
    mix: Annotated[float, share(with_ends=True)] = 0.5
    strength: Annotated[float | str, _strength] = "min"

    def check(self, names: Names) -> None:
        super().check(names)
        if self.penalty != "elasticnet":
            self.refuse("mix", "`mix` belongs to `elasticnet`.", "Use `elasticnet`.")
            self.mix = float(self.penalty == "lasso")
