"""The statements that shrink a model's coefficients."""

from __future__ import annotations

from typing import Annotated, Any, ClassVar

from modeldsl.binding.model_requests import MakesModel, TakesFolds
from modeldsl.binding.names import Names
from modeldsl.binding.request import ClauseReader, Flag, Terms, not_negative, share, text, whole
from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.families import FAMILIES
from modeldsl.families.family import Family
from modeldsl.formula.validation import MAX_SHRUNK_TERMS
from modeldsl.syntax.nodes import Clause


def _or_rule(number: ClauseReader) -> ClauseReader:
    def read(clause: Clause) -> Any:
        is_rule = getattr(clause.values[-1], "text", None) in ("min", "1se")
        return text(clause) if is_rule else number(clause)

    return read


class Shrinks(MakesModel, TakesFolds):
    has_errors: ClassVar[bool] = False
    most_terms: ClassVar[int] = MAX_SHRUNK_TERMS
    families: ClassVar[tuple[str, ...]]

    def check(self, names: Names) -> None:
        super().check(names)
        for clause in ("robust", "cluster"):
            hint = "`fit` the model by its name to refit the surviving terms."
            self.refuse(clause, f"`{clause}` does not apply: a shrunken fit has no errors.", hint)
        if self.family:
            self.check_family(FAMILIES[self.family])

    def check_family(self, family: Family) -> None:
        if family.name not in self.families or not family.is_canonical:
            kinds = phrasing.listing(FAMILIES[name].kind for name in self.families)
            raise ScriptError(
                f"`{self.keyword}` does not take {family.a_model}.",
                f"It takes {kinds} models. Use `step` or `subsets`.",
            )


class Penalize(Shrinks, rule="penalize"):
    families: ClassVar[tuple[str, ...]] = ("gaussian", "binomial", "poisson")

    penalty: Annotated[str, text]
    mix: Annotated[float, share(with_ends=True)] = 0.5
    strength: Annotated[float | str, _or_rule(not_negative)] = "min"
    keep: Terms = None
    grouped: Flag = False

    def check(self, names: Names) -> None:
        super().check(names)
        if self.penalty != "elasticnet":
            self.refuse("mix", "`mix` belongs to `elasticnet`.", "Use `elasticnet`.")
            self.mix = float(self.penalty == "lasso")


class Reduce(Shrinks, rule="reduce"):
    families: ClassVar[tuple[str, ...]] = ("gaussian",)

    method: Annotated[str, text]
    components: Annotated[int | str, _or_rule(whole(1))] = "min"
