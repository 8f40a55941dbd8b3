"""Takes the training rows out of a model, and keeps what was found from them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from modeldsl.core import phrasing
from modeldsl.core.columns import TRUTH_LEVELS, Column
from modeldsl.core.numerals import as_float
from modeldsl.core.results import Notes
from modeldsl.data.replay import Preparation
from modeldsl.data.steps import Factor, Fill, Let, Pool
from modeldsl.explain import explanation, fit_warnings
from modeldsl.formula.coding import CategoryCoding
from modeldsl.models import scoring, summaries
from modeldsl.models.fitted_model import FittedModel
from modeldsl.models.model import Model
from modeldsl.models.predictor import Predictor
from modeldsl.models.stored_model import StoredModel
from modeldsl.syntax import expression_nodes as ex


def stored(model: Model, statements: Sequence[str]) -> StoredModel:
    fit_warnings.remark_on(model, remarks := Notes())
    return StoredModel(
        model.name,
        model.design,
        model.response,
        model.estimates,
        model.covariance,
        model.surviving_terms,
        _discreet(model.predictor),
        model.context,
        model.column_sds,
        model.training,
        model.headline,
        model.is_one_fit,
        model.is_searched,
        tuple(statements),
        model.filters,
        vanishing_errors=model.vanishing_errors,
        figures={k: v for k, v in summaries.model_row(model).items() if k != "name"},
        baseline=scoring.baseline_of(model),
        row_samples=scoring.row_samples(model),
        remarks=tuple(remarks),
        caveats=tuple(fit_warnings.caveats(model)),
        likelihood_caveats=tuple(fit_warnings.caveats(model, by_likelihood=True)),
        sentences=tuple(explanation.sentences(model)),
    )


def note_what_it_tells(model: FittedModel, notes: Notes) -> None:
    """Say what a model cannot predict without, though it tells of single rows."""
    if not isinstance(model, Model):
        return
    for factor, values in model.design.values(model.frame.rows).items():
        if values.levels and (single := int((values.level_counts() == 1).sum())):
            notes.say(
                f"The file names the levels of {factor}, of which {single:,} had only one row. "
                "If they identify anyone, pool them with `factor ... rare`, and fit again."
            )
    if times := getattr(model.family, "times", ()):
        events = phrasing.count(len(times) - 1, "time")
        notes.say(f"The file has the survival curve, and so the {events} at which events fell.")


def _discreet(model: Predictor) -> Predictor:
    """Without the levels that it makes no use of, as when a `let` reads a column of names."""
    named = set(_named_levels(model))
    return replace(
        model,
        inputs=_with_only(named, model.inputs),
        outcomes=_with_only(named, model.outcomes),
        weights=model.weights and _with_only(named, model.weights),
    )


def _named_levels(model: Predictor) -> Iterator[str]:
    formula = model.formula
    nodes = [formula.response, *formula.offsets, *(f.expression for f in formula.factors)]
    yield from (*TRUTH_LEVELS, *model.family.levels)
    for coding in model.design.codings.values():
        yield from coding.levels if isinstance(coding, CategoryCoding) else ()
    for each in filter(None, (model.inputs, model.outcomes, model.weights)):
        for step in (*each.steps, *(recoding.step for recoding in each.recodings)):
            match step:
                case Let(expression=expression):
                    nodes.append(expression)
                case Factor(first=levels) | Pool(kept=levels):
                    yield from levels
                case Fill(value=value):
                    yield from value.levels or ()
    for node in (part for whole in nodes for part in ex.walk(whole)):
        if isinstance(node, ex.Text | ex.Number):
            yield node.value if isinstance(node, ex.Text) else phrasing.exact(node.value)


def _with_only(named: set[str], preparation: Preparation) -> Preparation:
    in_order: set[str] = set()  # columns whose levels all count, as they give an order
    for step in reversed(preparation.steps):
        if step.target in in_order or (isinstance(step, Factor) and step.ordered):
            in_order.update(step.inputs)
    spellings = {level.lower() for level in named}
    numbers = {number for number in map(as_float, named) if not math.isnan(number)}

    def trimmed(name: str, pattern: Column) -> Column:
        if pattern.levels is None or pattern.ordered or name in in_order:
            return pattern
        kept = (lv for lv in pattern.levels if lv.lower() in spellings or as_float(lv) in numbers)
        return replace(pattern, levels=tuple(kept))

    return replace(
        preparation,
        patterns={name: trimmed(name, each) for name, each in preparation.patterns.items()},
        raw={name: trimmed(name, each) for name, each in preparation.raw.items()},
        recodings=tuple(
            replace(r, raw=trimmed(r.source, r.raw), recoded=trimmed(r.step.target, r.recoded))
            for r in preparation.recodings
        ),
    )
