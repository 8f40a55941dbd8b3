"""What an average found, in words."""

from __future__ import annotations

from collections.abc import Iterator

from modeldsl.core import phrasing
from modeldsl.explain.search_notes import search_notes
from modeldsl.formula.terms import Formula
from modeldsl.models.averaging import CONFIDENCE, AverageReport

_STRONG = 0.9  # an importance


@search_notes.register
def _of_average(report: AverageReport, scope: Formula) -> Iterator[str]:
    search, best = report.search, report.tables["models"].weight.iloc[0]
    which = "" if search.delta is None else f" within {search.delta:g} of the best"
    if report.count == 1:
        yield f"There is only one model{which}, so this is its fit."
        return
    held = f", and it takes {report.confidence_set:,} to hold {phrasing.percent(CONFIDENCE)}"
    yield (
        f"This is the average of the {report.count:,} models{which}. The best has "
        f"{phrasing.percent(best)} of the weight{held if report.confidence_set > 1 else ''}."
    )
    kept = {scope.term_names[place] for place in search.keep}
    table = report.tables["importance"]
    table = table[~table.term.isin(kept)]
    strong, level = list(table.term[table.weight > _STRONG]), phrasing.percent(_STRONG)
    yield (
        f"Over {level} of the weight is on models with {phrasing.listing(strong)}."
        if strong
        else f"No {'other ' * bool(kept)}term has {level} of the weight behind it."
    ) + " Even a useless term gets some weight, so importance is no test."
    yield (
        "A term counts as 0 in the models that lack it, so doubtful ones are shrunk. The "
        "standard errors include the spread between models, and the intervals are approximate."
    )
