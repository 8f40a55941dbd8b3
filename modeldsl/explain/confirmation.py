"""What `confirm` found, in words."""

from __future__ import annotations

from modeldsl.core import phrasing
from modeldsl.core.results import Notes
from modeldsl.explain.replicates import warn_of_related_rows
from modeldsl.models.confirmation import Confirmation
from modeldsl.models.model import Model

LEVEL = 0.05


def remark_on_confirmation(model: Model, found: Confirmation, notes: Notes) -> None:
    shuffles, halvings = found.shuffles, found.halvings
    if shuffles and shuffles.attempts.failures:
        notes.warn(shuffles.attempts.on_failures(", which count against the search"))
    if halvings.failures:
        then = "which count as p = 1" if halvings.answers else "so no term can be tested"
        notes.warn(halvings.on_failures(f", {then}"))
    # A shrunken fit takes no `cluster`.
    remedy = "`bootstrap cluster {}`" if model.is_shrunk else "Adding `cluster {}` to the search"
    warn_of_related_rows(model, not shuffles, remedy, notes)
    notes.say(_on_the_whole(model, found))
    if halvings.answers:
        notes.say(_on_terms(found))


def _on_the_whole(model: Model, found: Confirmation) -> str:
    beyond = f" beyond {phrasing.listing(found.kept)}" if found.kept else ""
    verdict = (
        f"So the search found more than luck would{beyond}."
        if found.p_value <= LEVEL
        else f"So what the search found{beyond} could be luck."
    )
    if not (shuffles := found.shuffles):
        return (
            f"Rows that share a {model.frame.covariance.cluster} are related, so they cannot be "
            f"shuffled, and the p-value for the whole is the least of the terms'. {verdict}"
        )
    if (1 + len(shuffles.attempts)) * LEVEL < 1:
        verdict = f"That is too few shuffles to reach p = {LEVEL:g}."
    return (
        f"With the searched columns shuffled, so that they tell nothing of {model.response.name}, "
        f"the search scored as well in {shuffles.as_good:,} of "
        f"{phrasing.count(len(shuffles.attempts), 'try', 'tries')}. {verdict}"
    )


def _on_terms(found: Confirmation) -> str:
    terms = found.terms
    confirmed = list(terms.term[terms.p_value <= LEVEL])
    doubtful = list(terms.term[terms.chosen & (terms.p_value > LEVEL)])
    how = f"at the {phrasing.percent(LEVEL)} level, allowing for the search and the number of terms"
    text = f"No term is confirmed {how}."
    if confirmed:
        text = f"Confirmed {how}: {phrasing.listing(confirmed, 20)}."
    if doubtful:
        text += (
            f" Chosen, but not confirmed: {phrasing.listing(doubtful)}. The test is strict, so "
            "that does not show a term to be useless."
        )
    return text
