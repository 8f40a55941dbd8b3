"""Checks that a search's clauses go together."""

from __future__ import annotations

from modeldsl.binding.refusals import check_known, refuse
from modeldsl.core import phrasing
from modeldsl.formula.validation import check_terms
from modeldsl.search.criteria import CRITERIA, DEFAULT_CRITERION
from modeldsl.syntax import nodes


def criterion_of(statement: nodes.Searches) -> str:
    return statement.criterion.text.lower() if statement.criterion else DEFAULT_CRITERION


def check_criterion_applies(statement: nodes.Searches, kind: str) -> None:
    if CRITERIA[by := criterion_of(statement)].linear_only:
        fitting = [name for name, criterion in CRITERIA.items() if not criterion.linear_only]
        hint = f"The criteria for it are {phrasing.listing(fitting)}."
        refuse(statement, "criterion", f"`{by}` does not apply to a {kind} model.", hint)


def check_search(statement: nodes.Searches) -> None:
    if statement.criterion:
        check_known(statement.criterion, CRITERIA, "criterion", "criteria")
    by = criterion_of(statement)
    for terms in (statement.keep, getattr(statement, "start_from", None)):
        if terms:
            check_terms(terms)
    if statement.family and statement.family.text != "gaussian":
        check_criterion_applies(statement, statement.family.text)
    for clause, owner in {"folds": "cv", "seed": "cv", "enter": "p", "remove": "p"}.items():
        if by != owner:
            refuse(statement, clause, f"`{clause}` belongs to `by {owner}`.", f"Add `by {owner}`.")
    if by == "p":
        message = "p-values judge moves, not models, so they cannot pick the best model."
        if isinstance(statement, nodes.Subsets):
            refuse(statement, "criterion", message, "Use `step` for p, or aic, bic or cv here.")
        refuse(statement, "each_size", message, "With `each size`, use aic, bic or cv.")
    if statement.each_size:
        refuse(statement, "top", "`top` and `each size` do not go together.", "Keep one of them.")
    if isinstance(statement, nodes.Step) and statement.direction.text == "both":
        hint = "Use `step forward` or `step backward`, or `subsets ... each size`."
        refuse(statement, "each_size", "`each size` needs a search in one direction.", hint)
        enter, remove = thresholds_of(statement)
        if enter > remove:
            message = (
                f"`enter` ({enter:g}) is above `remove` ({remove:g}), so a term could go in and "
                "out for ever."
            )
            refuse(statement, "remove", message, "Make `remove` at least as large as `enter`.")


def thresholds_of(statement: nodes.Step) -> tuple[float, float]:
    enter = statement.enter.value if statement.enter else 0.05
    return enter, statement.remove.value if statement.remove else max(0.10, enter)
