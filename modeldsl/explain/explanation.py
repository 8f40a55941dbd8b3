"""Says in sentences what a model's coefficients, fit and search mean.

A term that shares no column with another is read off its coefficients.
`joint_effects` has the words for the others.
"""

from __future__ import annotations

import heapq
import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Floats
from modeldsl.explain.differences import difference, figure, level_at, obstacle, p_value
from modeldsl.explain.intercept import intercept_meaning
from modeldsl.explain.joint_effects import joint_effect
from modeldsl.explain.search_notes import search_notes
from modeldsl.formula.coding import CategoryCoding
from modeldsl.formula.terms import Factor, Term
from modeldsl.models import summaries
from modeldsl.models.fitted_model import FittedModel
from modeldsl.models.metrics import METRICS
from modeldsl.models.model import Model
from modeldsl.models.response import argument_name, as_call
from modeldsl.models.scoring import Scoring
from modeldsl.models.stored_model import StoredModel
from modeldsl.syntax.expression_nodes import names_in
from modeldsl.syntax.printing import written, written_name

Sentence = tuple[str, str]  # its topic and its text
_MOST_SHRUNK, _MOST_TOLD = 30, 10  # terms of a shrunken fit; and of more, how many to explain
_MOST_LEVELS = 8
_INSEPARABLE = "a difference that cannot be estimated apart from the other terms."
_NOT_CAUSES = (
    "These are associations in this data, not causes: changing a predictor need not change the "
    "response, since something outside the model may drive both."
)
_STEPS = {  # what to call a step in the argument, and how far that moves the function
    "log": ("Each 1% rise in {}", math.log(1.01)),
    "log1p": ("Each 1% rise in 1 + {}", math.log(1.01)),
    "log2": ("Each doubling of {}", 1.0),
    "log10": ("Each tenfold rise in {}", 1.0),
    "scale": ("Each extra standard deviation of {}", 1.0),
    "center": ("Each extra unit of {}", 1.0),
}


def explain(model: FittedModel) -> list[Sentence]:
    (topic, opening), *others = sentences(model)
    return [(topic, f"{model.name} {opening}"), *others]


def sentences(model: FittedModel) -> Sequence[Sentence]:
    """The first lacks its subject, since a model may be loaded under another name."""
    if isinstance(model, StoredModel):
        return model.sentences
    assert isinstance(model, Model)
    return list(_Explainer(model).sentences())


def _columns_by_term(model: Model) -> dict[Term, list[str]]:
    direct = {term: term.inputs for term in model.stands_for.terms}
    traced = model.data.traced(name for names in direct.values() for name in names)
    return {
        t: list(dict.fromkeys(s for n in names for s in traced[n])) for t, names in direct.items()
    }


class _Explainer:
    def __init__(self, model: Model) -> None:
        self.model, self.design, self.rows = model, model.frame.design, model.frame.rows
        self.estimated = model.estimates.estimated
        self.columns = _columns_by_term(model)
        self.uses = Counter(name for names in self.columns.values() for name in names)

    def sentences(self) -> Iterator[Sentence]:
        model = self.model
        yield "model", self._opening()
        joint: dict[str, None] = {}
        gone = [term for term in model.formula.terms if term not in self.columns]
        terms = list(zip(model.formula.terms, self.design.blocks))
        if model.is_shrunk and len(self.columns) > _MOST_SHRUNK:
            sizes = np.abs(model.estimates.coefficients[:, 0] * model.column_sds[:-1])
            terms = heapq.nlargest(_MOST_TOLD, terms, key=lambda each: sizes[each[1]].max())
            told = f"Of its {len(self.columns):,} terms, these {_MOST_TOLD} have the largest"
            yield "terms", f"{told} standardized coefficients."
        for term, block in terms:
            if term not in self.columns:
                if len(gone) <= _MOST_LEVELS:
                    yield str(term), f"The penalty shrinks {term} to zero, so it plays no part."
            elif self._stands_alone(term):
                yield from ((str(term), text) for text in self._lone_term(term, block))
            else:
                joint |= dict.fromkeys(self.columns[term])
        yield from ((name, joint_effect(model, name, self.columns)) for name in joint)
        for offset in map(written, model.formula.offsets):
            yield "offset", f"{offset} is an offset: its coefficient is fixed at 1, not estimated."
        if model.formula.intercept and (model.family.reports_intercept or model.family.thresholds):
            yield "intercept", intercept_meaning(model, bool(self.uses))
        yield "fit", self._fit()
        yield from (("search", text) for text in self._search())
        if self.uses:
            yield "causation", _NOT_CAUSES

    def _opening(self) -> str:
        model, weights = self.model, self.model.frame.weights_column
        target = model.response.the_predicted
        names = phrasing.listing(map(written_name, self.uses))
        sources = f"from {names}" if names else "without any predictor"
        return (
            f"is {model.family.a_model} that predicts {target} {sources}, "
            f"fitted to {phrasing.count(len(self.rows), 'row')} of {model.data.name}"
            + (f", weighted by {weights}." if weights else ".")
        )

    def _stands_alone(self, term: Term) -> bool:
        (factor, *others) = term.factors
        is_plain = not others and factor.power == 1 and not factor.basis
        return is_plain and all(self.uses[name] == 1 for name in self.columns[term])

    def _holding(self, own: list[str]) -> str:
        others = [written_name(name) for name in self.uses if name not in own]
        named = phrasing.listing(others) if len(others) < 3 else "the others"
        is_in_offset = set(own) & set(names_in(*self.model.formula.offsets))
        return (", beyond the offset" if is_in_offset else "") + (
            named and f", holding {named} fixed"
        )

    def _lone_term(self, term: Term, block: range) -> Iterator[str]:
        factor, holding = term.factors[0], self._holding(self.columns[term])
        coding = self.design.codings[factor]
        if not self.model.is_shrunk and not self.estimated[block].any():
            yield f"{term} has no estimate: the terms before it already hold the same information."
        elif not isinstance(coding, CategoryCoding):
            phrase, size = self._step(factor)
            yield f"{phrase} goes with {self._effect(block[0], size, holding)}"
        elif len(block) == len(coding.levels):
            rows = (self._change([column], 1) for column in block)
            each = (
                f"{level}, {'unknown' if obstacle(self.model, row) else level_at(self.model, row)}"
                for level, row in zip(coding.levels, rows)
            )
            where = " when the other predictors are 0 or at their baseline" if holding else ""
            yield (
                f"With no intercept, each level of {term} has its own starting point{where}: "
                f"{'; '.join(each)}."
            )
        elif coding.ordered:
            yield self._trend(term, coding, block, holding)
        else:
            yield from self._levels(term, coding, block, holding)

    def _step(self, factor: Factor) -> tuple[str, float]:
        call = as_call(factor.expression, self.model.data)
        if call and call.function in _STEPS:
            phrase, size = _STEPS[call.function]
            return phrase.format(argument_name(call, factor.expression)), size
        values = self.design.evaluate(factor.values, self.rows)
        if values.kind == "date":
            return f"Each later day of {factor}", 1.0
        if np.isin(values.values, (0, 1)).all():
            return f"Having {factor} = 1 rather than 0", 1.0
        if np.ptp(values.values) < 1:  # a whole unit would be far outside the data
            size = 10.0 ** math.floor(math.log10(np.ptp(values.values) or 1) - 0.3)
            return f"Each extra {phrasing.number(size)} of {factor}", size
        return f"Each extra unit of {factor}", 1.0

    def _change(self, columns: Sequence[int], steps: Floats | float) -> Floats:
        change = np.zeros(self.design.width)
        change[list(columns)] = steps
        return change

    def _effect(self, column: int, size: float, holding: str) -> str:
        model, change = self.model, self._change([column], size)
        if not self.estimated[column]:
            return "no difference." if model.is_shrunk else _INSEPARABLE
        if reason := obstacle(model, self._change([column], model.column_sds[column])):
            return f"{reason}."
        text = f"{difference(model, change)}{holding}."
        if (p := p_value(model, change[None])) > 0.05:
            text += f" The data are also consistent with no difference (p = {phrasing.p_value(p)})."
        return text

    def _levels(
        self, term: Term, coding: CategoryCoding, block: range, holding: str
    ) -> Iterator[str]:
        baseline, *others = coding.levels
        pairs, slopes = list(zip(others, block)), self.model.estimates.coefficients[:, -1]
        if len(pairs) > _MOST_LEVELS:
            pairs = sorted((p for p in pairs if self.estimated[p[1]]), key=lambda p: slopes[p[1]])
            pairs = pairs[:1] + pairs[1:][-1:]
            yield (
                f"{term} has {len(others)} levels besides its baseline, {baseline}. These are the "
                "two extremes."
            )
        for level, column in pairs:
            yield (
                f"Against the baseline {baseline}, {term} = {level} goes with "
                f"{self._effect(column, 1, holding)}"
            )

    def _trend(self, term: Term, coding: CategoryCoding, block: range, holding: str) -> str:
        steps = np.arange(len(coding.levels))
        contrasts = coding.columns(Column(steps, coding.levels), full=False)
        change = contrasts[-1] - contrasts[0]
        change[np.abs(change) < 1e-12] = 0
        opening = (
            f"{term} is ordered, so its coefficients are trends across the levels (.L straight, .Q "
            "curved, and so on), not the effects of single levels."
        )
        ends = f"{coding.levels[-1]} rather than {coding.levels[0]} goes with"
        change = self._change(block, change)
        size = obstacle(self.model, change) or f"{difference(self.model, change)}{holding}"
        return f"{opening} Having {ends} {size}."

    def _fit(self) -> str:
        model, row = self.model, summaries.model_row(self.model)
        if "concordance" in model.family.metrics:
            share = METRICS["concordance"].measure(
                Scoring().of_own_rows(model.frame, model.fit.predictor)
            )
            return (
                "Of two of these rows, the model gives the higher hazard to the one with the "
                f"earlier event {phrasing.percent(share)} of the time (the concordance)."
            )
        if "null_deviance" in row:
            share = max(1 - row["deviance"] / row["null_deviance"], 0)
            return (
                f"The model removes {phrasing.percent(round(share, 12), 2)} of the deviance that "
                "is left with no predictors. `evaluate` shows how well it predicts."
            )
        what = "variation in" if model.is_centred else "uncentred sum of squares (no intercept) of"
        after = ", less its offset," if model.formula.offsets else ""
        part = phrasing.percent(row["r2"], 2 if row["r2"] < 0.1 else 3)
        return (
            f"The model accounts for {part} of the {what} {model.response.name}{after} in these "
            f"rows. Its predictions for them typically miss by {figure(row['rmse'])} (the RMSE)."
        )

    def _search(self) -> Iterator[str]:
        model, report, scope = self.model, self.model.report, self.model.recipe.scope.formula
        if report and model.is_shrunk:
            yield (
                f"{report.title} shrinks the coefficients as a whole towards zero to predict "
                "better. So the sizes above are biased on purpose, mostly downwards, though one "
                f"can grow as a related one shrinks. {' '.join(search_notes(report, scope))}"
            )
        elif report and not model.is_one_fit:
            yield " ".join(search_notes(report, scope))
        elif report:
            offered = phrasing.count(len(scope.terms), "term")
            chose = model.formula.right_side if model.formula.terms else "none"
            notes = search_notes(report, scope)
            yield " ".join([f"{report.title} chose {chose} out of {offered}.", *notes])
        if model.is_searched and model.formula.terms:
            yield (
                "The same rows chose the terms and judged them, so the p-values are too small, "
                "the intervals too narrow, and the fit looks better than it is. `confirm`, "
                "`bootstrap` and `crossvalidate` allow for that."
            )
