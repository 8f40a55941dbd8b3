"""Says in sentences what a model's coefficients, fit and search mean.

A term that shares no column with another is read off its coefficients. Where terms do share one,
as powers and interactions do, no coefficient means anything alone, so the sentences compare the
model's own predictions instead.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from modeldsl import phrasing
from modeldsl.columns import Column
from modeldsl.expressions.evaluator import inputs_of
from modeldsl.formula.coding import CategoryCoding, numbers_of
from modeldsl.formula.terms import Factor, Term
from modeldsl.models import summaries
from modeldsl.models.effects import difference, figure, level_of
from modeldsl.models.model import Model
from modeldsl.models.response import as_call
from modeldsl.models.settings import predict_typical
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.printing import written

Sentence = tuple[str, str]  # its topic and its text
_MOST_LEVELS = 8
_STEPS = {  # what to call a step in the argument, and how far that moves the function
    "log": ("Each 1% rise in {}", math.log(1.01)),
    "log1p": ("Each 1% rise in 1 + {}", math.log(1.01)),
    "log2": ("Each doubling of {}", 1.0),
    "log10": ("Each tenfold rise in {}", 1.0),
    "scale": ("Each extra standard deviation of {}", 1.0),
    "center": ("Each extra unit of {}", 1.0),
}


def explain(model: Model) -> list[Sentence]:
    return list(_Explainer(model).sentences())


def _columns(term: Term) -> list[str]:
    return list(dict.fromkeys(name for f in term.factors for name in inputs_of(f.values)))


class _Explainer:
    def __init__(self, model: Model) -> None:
        self.model, self.design, self.rows = model, model.sample.design, model.sample.rows
        self.table = list(summaries.coefficients(model).itertuples())
        self.uses = Counter(name for term in model.formula.terms for name in _columns(term))

    def sentences(self) -> Iterator[Sentence]:
        model = self.model
        target = (
            f"the chance that {model.response.event}"
            if model.response.family.name == "binomial"
            else model.response.name
        )
        sources = f"from {phrasing.listing(self.uses)}" if self.uses else "without any predictor"
        weighted = f", weighted by {model.sample.weights_column}" * bool(
            model.sample.weights_column
        )
        yield (
            "model",
            (
                f"{model.name} is a {model.family.kind} model that predicts {target} {sources}, "
                f"fitted to {phrasing.count(len(self.rows), 'row')} of {model.data.name}{weighted}."
            ),
        )
        joint: dict[str, None] = {}
        for term, block in zip(model.formula.terms, self.design.blocks):
            rows = self.table[block.start : block.stop]
            if self._stands_alone(term):
                yield from ((str(term), text) for text in self._lone_term(term, rows))
            else:
                joint |= dict.fromkeys(_columns(term))
        yield from ((name, self._joint_column(name)) for name in joint)
        for offset in model.formula.offsets:
            yield (
                "offset",
                f"{written(offset)} is an offset: its coefficient is fixed at 1, not estimated.",
            )
        if model.formula.intercept:
            yield "intercept", self._intercept()
        yield "fit", self._fit()
        yield from self._search()
        if self.uses:
            yield (
                "causation",
                (
                    "These are associations in this data, not causes: changing a predictor need not "
                    "change the response, since something outside the model may drive both."
                ),
            )

    def _stands_alone(self, term: Term) -> bool:
        (factor, *others) = term.factors
        is_plain = not others and factor.power == 1 and not factor.basis
        return is_plain and all(self.uses[name] == 1 for name in _columns(term))

    def _holding(self, own: list[str]) -> str:
        others = [name for name in self.uses if name not in own]
        if not others:
            return ""
        return f", holding {phrasing.listing(others) if len(others) < 3 else 'the others'} fixed"

    def _lone_term(self, term: Term, rows: list[Any]) -> Iterator[str]:
        factor, holding = term.factors[0], self._holding(_columns(term))
        coding = self.design.codings[factor]
        if self.model.fit.root is None and not any(row.estimate for row in rows):
            yield f"The penalty shrinks {term} to zero, so it plays no part."
        elif all(np.isnan(row.estimate) for row in rows):
            yield f"{term} has no estimate: the terms before it already hold the same information."
        elif not isinstance(coding, CategoryCoding):
            phrase, size = self._step(factor)
            yield f"{phrase} goes with {self._effect(rows[0], size, holding)}"
        elif len(rows) == len(coding.levels):
            each = (
                f"{lv}, {level_of(self.model, r.estimate)}" for lv, r in zip(coding.levels, rows)
            )
            where = " when the other predictors are 0 or at their baseline" * bool(holding)
            yield f"With no intercept, each level of {term} has its own starting point{where}: {'; '.join(each)}."
        elif coding.ordered:
            yield self._trend(term, coding, rows, holding)
        else:
            yield from self._levels(term, coding, rows, holding)

    def _step(self, factor: Factor) -> tuple[str, float]:
        call = as_call(factor.expression, self.model.data)
        if call and call.function in _STEPS:
            phrase, size = _STEPS[call.function]
            return phrase.format(written(call.operands[0])), size
        values = self.design.evaluate(factor.values, self.rows)
        if values.kind == "date":
            return f"Each later day of {factor}", 1.0
        if np.isin(values.values, (0, 1)).all():
            return f"Having {factor} = 1 rather than 0", 1.0
        if np.ptp(values.values) < 1:  # a whole unit would be far outside the data
            size = 10.0 ** math.floor(math.log10(np.ptp(values.values) or 1) - 0.3)
            return f"Each extra {phrasing.number(size)} of {factor}", size
        return f"Each extra unit of {factor}", 1.0

    def _effect(self, row: Any, size: float, holding: str) -> str:
        diverging = self.model.fit.diverging
        if np.isnan(row.estimate):
            return "a difference that cannot be estimated apart from the other terms."
        if diverging is not None and diverging[row.Index]:
            return f"a {'higher' if row.estimate > 0 else 'lower'} outcome, by an amount that separation leaves unknown."
        if not row.estimate:
            return "no difference."
        text = f"{difference(self.model, row.estimate * size)}{holding}."
        if row.p_value > 0.05:
            text += f" The data are also consistent with no difference (p = {phrasing.p_value(row.p_value)})."
        return text

    def _levels(
        self, term: Term, coding: CategoryCoding, rows: list[Any], holding: str
    ) -> Iterator[str]:
        baseline, *others = coding.levels
        pairs = list(zip(others, rows))
        if len(pairs) > _MOST_LEVELS:
            pairs = sorted(
                (p for p in pairs if not np.isnan(p[1].estimate)), key=lambda p: p[1].estimate
            )
            pairs = pairs[:1] + pairs[1:][-1:]
            yield f"{term} has {len(others)} levels besides its baseline, {baseline}. These are the two extremes."
        for level, row in pairs:
            yield f"Against the baseline {baseline}, {term} = {level} goes with {self._effect(row, 1, holding)}"

    def _trend(self, term: Term, coding: CategoryCoding, rows: list[Any], holding: str) -> str:
        steps = np.arange(len(coding.levels))
        contrasts = coding.columns(Column(steps, coding.levels), full=False)
        change = (contrasts[-1] - contrasts[0]) @ np.nan_to_num([row.estimate for row in rows])
        return (
            f"{term} is ordered, so its coefficients are trends across the levels (.L straight, .Q "
            f"curved, and so on), not the effects of single levels. The straight trend is "
            f"{'upward' if rows[0].estimate > 0 else 'downward'}, and {coding.levels[-1]} rather "
            f"than {coding.levels[0]} goes with {difference(self.model, change)}{holding}."
        )

    def _joint_column(self, name: str) -> str:
        terms = [term for term in self.model.formula.terms if name in _columns(term)]
        partners = [other for term in terms for other in _columns(term) if other != name]
        partners = list(dict.fromkeys(partners))
        factors = {f for term in terms for f in term.factors if name in inputs_of(f.values)}
        is_straight = all(isinstance(f.values, ex.Name) and not f.basis for f in factors)
        moves = self._moves(name, is_straight)
        if not partners:
            opening = f"{name} enters through {phrasing.listing(terms)}, so it has no single slope."
            cases = [f"{move} goes with {self._change({name: ends})}" for move, ends in moves]
        else:
            opening = (
                f"What goes with {name} depends on {phrasing.listing(partners)}, so none of its "
                "coefficients is its effect in general."
            )
            move, ends = moves[-1]
            cases = [
                f"where {partners[0]} is {self._value(value)}, {move} goes with "
                + self._change({name: ends, partners[0]: value})
                for value in self._settings(partners[0])
            ]
        text = "; ".join(cases)
        typical = f" That is with {phrasing.listing(partners[1:])} at typical values." * bool(
            partners[1:]
        )
        return f"{opening} {text[:1].upper()}{text[1:]}{self._holding([name, *partners])}.{typical}"

    def _is_category(self, name: str) -> bool:
        as_factor = Factor.of(ex.Call((ex.Name(name),), "factor"))
        return self.rows.columns[name].kind == "category" or as_factor in self.design.codings

    def _settings(self, name: str) -> list[Column]:
        """Each level, or the quartiles: values that really occur."""
        column = self.rows.columns[name]
        present = np.sort(column.values[~column.missing])
        values = np.unique(
            present if self._is_category(name) else present[np.array([1, 2, 3]) * len(present) // 4]
        )
        if len(values) == 1:
            values = np.unique(present[[0, -1]])
        return [replace(column, values=values[i : i + 1]) for i in range(len(values))][
            :_MOST_LEVELS
        ]

    def _value(self, value: Column) -> str:
        return phrasing.number(value.values[0]) if value.kind == "number" else value.text_at(0)

    def _moves(self, name: str, is_straight: bool) -> list[tuple[str, Column]]:
        """Changes in a column worth describing, each with its two ends."""
        column, settings = self.rows.columns[name], self._settings(name)
        if is_straight and column.kind == "number":
            return [(f"each extra unit of {name}", Column(settings[0].values + np.array([0, 1])))]
        pairs = list(itertools.pairwise(settings)) or [(settings[0], settings[0])]
        if self._is_category(name):
            pairs = [(settings[0], other) for _, other in pairs]
        return [
            (
                f"{name} = {self._value(end)} rather than {self._value(start)}",
                replace(column, values=np.concatenate([start.values, end.values])),
            )
            for start, end in pairs
        ]

    def _change(self, varied: dict[str, Column]) -> str:
        before, after = predict_typical(self.model, varied).predictor
        if np.isnan(after - before):
            return "a difference that the data cannot show"
        return difference(self.model, after - before) if after != before else "no difference"

    def _intercept(self) -> str:
        value = level_of(self.model, self.table[0].estimate)
        if not self.uses:
            return f"The intercept gives {value}, the same for every row."
        conditions, outside = [], []
        for factor, values in self.design.values(self.rows).items():
            coding = self.design.codings[factor]
            if isinstance(coding, CategoryCoding):
                at = "averaged over its levels" if coding.ordered else coding.levels[0]
                conditions.append(f"{factor} is {at}")
            elif factor.basis:
                at = "averaged over the data" if factor.basis[0] == "poly" else "at its lowest"
                conditions.append(f"{written(factor.values)} is {at}")
            elif factor.power == 1:
                conditions.append(f"{factor} is 0")
                outside += [factor] * (
                    not numbers_of(values).min() <= 0 <= numbers_of(values).max()
                )
        where = (
            phrasing.listing(conditions)
            if 0 < len(conditions) < 5
            else "every number is 0 and every category at its baseline"
        )
        text = f"The intercept gives {value} where {where}."
        if outside:
            text += (
                f" A value of 0 for {phrasing.listing(outside, 3)} is outside the data, so it only "
                "anchors the line and means nothing by itself."
            )
        return text

    def _fit(self) -> str:
        model, row = self.model, summaries.model_row(self.model)
        if not model.family.is_linear:
            share = max(1 - model.fit.deviance / summaries.null_model(model).fit.deviance, 0)
            return (
                f"The model removes {phrasing.percent(round(share, 12), 2)} of the deviance that the "
                "intercept alone leaves. `evaluate` shows how well it predicts."
            )
        what = "variation in" if model.is_centred else "uncentred sum of squares (no intercept) of"
        share = phrasing.percent(row["r2"], 2 if row["r2"] < 0.1 else 3)
        return (
            f"The model accounts for {share} of the {what} {model.response.name} in these rows. "
            f"Its predictions for them typically miss by {figure(row['rmse'])} (the RMSE)."
        )

    def _search(self) -> Iterator[Sentence]:
        model, account = self.model, self.model.account
        if not account:
            return
        if model.recipe.is_penalized:
            yield (
                "search",
                (
                    f"{account.title} pulls every coefficient towards zero to predict better, so the "
                    f"sizes above are understated on purpose. {' '.join(account.remarks.values())}"
                ),
            )
            return
        offered = phrasing.count(len(model.recipe.scope.formula.terms), "term")
        chose = model.formula.right_side if model.formula.terms else "none"
        yield (
            "search",
            " ".join(
                [f"{account.title} chose {chose} out of {offered}.", *account.remarks.values()]
            ),
        )
        if model.formula.terms:
            yield (
                "search",
                (
                    "The same rows chose the terms and judged them, so the p-values are too small and "
                    "the fit looks better than it is. `crossvalidate` and `stability` allow for that."
                ),
            )
