"""Colours that stay apart under colour blindness."""

from __future__ import annotations

from modeldsl.core.figures import Figure

INK, GUIDE = "#222222", "#666666"  # of text, and of reference lines
# Okabe and Ito's, then some of Paul Tol's, and last the grey of `figures.MUTED`.
DISTINCT = (
    *("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#999933"),
    *("#882255", "#332288", "#44AA99", "#AA4499", "#999999"),
)
# Viridis, without its palest end.
_GRADED = (
    *("#440154", "#481F70", "#443983", "#3B528B", "#31688E", "#287C8E", "#21918C", "#20A486"),
    *("#35B779", "#5EC962", "#90D743", "#C8C820"),
)


def palette(figure: Figure) -> list[str]:
    """The colour for each place that the figure's marks use."""
    steps = figure.graded
    graded = [_GRADED[round(i * (len(_GRADED) - 1) / max(steps - 1, 1))] for i in range(steps)]
    return [
        *graded,
        *DISTINCT[bool(steps) :],
        *DISTINCT * (len(figure.legend) // len(DISTINCT) + 1),
    ]
