"""Colours that stay apart under colour blindness: Okabe and Ito's, then some of Paul Tol's."""

_COLORS = (
    *("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#999933"),
    *("#882255", "#332288", "#44AA99", "#AA4499", "#777777"),
)


def color(place: int) -> str:
    return _COLORS[place % len(_COLORS)]
