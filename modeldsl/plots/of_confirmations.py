"""A picture of a search among its shuffles, and of how often halves choose each term."""

from __future__ import annotations

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.figures import Axis, Figure, Panel, Ranges
from modeldsl.explain.confirmation import LEVEL
from modeldsl.models.confirmation import Confirmation
from modeldsl.plots.of_replicates import histogram

_MOST_TERMS = 20


def confirmation_plot(found: Confirmation, name: str) -> Figure:
    terms = found.terms.head(_MOST_TERMS)
    places, shares = np.arange(len(terms)), terms.share.to_numpy()
    names = [f"{term} *" if p <= LEVEL else term for term, p in zip(terms.term, terms.p_value)]
    across = f"Share of halves that choose it (* confirmed at {phrasing.percent(LEVEL)})"
    bars = Ranges(places, 0 * shares, shares, True, 0.7)
    panels = [Panel([bars], Axis(across, limits=(0, 1)), Axis("Term", names))]
    if shuffles := found.shuffles:
        leads = np.array(shuffles.attempts.answers) - shuffles.observed
        across = "How much better a shuffle scores than the real rows"
        panels.insert(0, histogram(leads, across, "Shuffles", 0, "real rows"))
    return Figure(f"The search behind {name}: p = {phrasing.p_value(found.p_value)}", panels)
