"""A stored model as the entries of a .model file, and back."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, get_args

from modeldsl.core.results import Note
from modeldsl.data.replay import Preparation
from modeldsl.estimators.fit import Estimates
from modeldsl.export.stored import estimates as fits
from modeldsl.export.stored import preparations
from modeldsl.export.stored.designs import read_design, write_design
from modeldsl.export.stored.entries import Entry
from modeldsl.export.stored.expressions import read_expression, write_expression
from modeldsl.expressions.evaluator import inputs_of
from modeldsl.families.family import Family
from modeldsl.formula.coding import CategoryCoding
from modeldsl.formula.design import Design
from modeldsl.inference.covariance import Covariance
from modeldsl.models.fitted_model import Caveat, CaveatKind, Training
from modeldsl.models.predictor import Predictor, narrowed
from modeldsl.models.response import TRANSFORMS, Response
from modeldsl.models.stored_model import StoredModel
from modeldsl.search.criteria import CriterionContext
from modeldsl.syntax import expression_nodes as ex

_CAVEATS = get_args(CaveatKind)
_TOTALS = ("sample_size", "total_weight", "loglik_constant", "total", "scope_dispersion")
_TEXTS = ("formula", "family", "link")
_COUNTS = ("n", "n_coefficients", "df_residual", "events")
_FIGURES = (
    *("formula", "family", "n", "n_coefficients", "df_residual", "deviance", "r2", "adjr2"),
    *("sigma", "rmse", "f", "f_p_value", "loglik", "aic", "bic"),
)


def write_model(model: StoredModel) -> dict[str, Any]:
    predictor, context, call = model.predictor, model.context, model.response.call
    return {
        "name": model.name,
        "headline": model.headline,
        "statements": model.statements,
        "where": list(map(write_expression, model.filters)),
        "figures": dict(model.figures),
        "data": preparations.write_source(predictor.inputs),
        "inputs": preparations.write_preparation(predictor.inputs),
        "outcomes": preparations.write_preparation(predictor.outcomes),
        "weights": predictor.weights and preparations.write_preparation(predictor.weights),
        "ranges": {name: preparations.write_column(c) for name, c in predictor.ranges.items()},
        "seen_cells": list(predictor.seen_cells.values()),
        "commonest": list(predictor.commonest.values()),
        "design": write_design(model.design),
        "surviving_terms": model.surviving_terms,
        "transform": call and write_expression(call),
        "family": fits.write_family(model.family),
        "estimates": fits.write_estimates(model.estimates),
        "errors": {"robust": model.covariance.robust, "cluster": model.covariance.cluster},
        "vanishing_errors": model.vanishing_errors.ravel(),
        "baseline": fits.write_point_estimates(model.baseline),
        "is_one_fit": model.is_one_fit,
        "is_searched": model.is_searched,
        "training": {
            **{name: getattr(context, name) for name in ("n", "total_df", *_TOTALS)},
            **model.training._asdict(),
            "column_sds": model.column_sds,
            "row_samples": dict(model.row_samples),
        },
        "remarks": [(note.level, note.text) for note in model.remarks],
        "caveats": model.caveats,
        "likelihood_caveats": model.likelihood_caveats,
        "explanation": model.sentences,
    }


def read_model(entry: Entry, name: str) -> StoredModel:
    design, (chosen, family) = read_design(entry["design"]), fits.read_family(entry["family"])
    formula, training, errors = design.formula, entry["training"], entry["errors"]
    is_timed = hasattr(family, "times")
    entry["design"]["response"].require(len(formula.outcomes) == 1 + is_timed, "its family's kind")
    entry["design"]["intercept"].require(formula.intercept or family.reports_intercept, "true")
    entry["design"]["offsets"].require(not formula.offsets or not family.no_offset, "empty")
    response = Response(formula.response, chosen, entry["transform"].maybe(_read_transform))
    entry["transform"].require(not response.call or not (family.labels or is_timed), "null")
    estimates = fits.read_estimates(entry["estimates"], family, design.width)
    is_shrunk = estimates.covariance_factor is None
    entry["estimates"].require(not is_shrunk or family.is_canonical, "given with its covariance")
    surviving = entry["surviving_terms"].flags(len(formula.terms))
    entry["surviving_terms"].require(is_shrunk or surviving.all(), "all true, with no penalty")
    figures = ("deviance", "log_jacobian", "original_rmse")
    entry["explanation"].require(entry["explanation"].each(), "one or more sentences")
    return StoredModel(
        name,
        design,
        response,
        estimates,
        Covariance(errors["robust"].flag(), errors["cluster"].maybe(Entry.text)),
        surviving,
        _read_predictor(entry, name, response, *narrowed(design, estimates, surviving)),
        _read_context(training, chosen),
        training["column_sds"].numbers(design.width + 1),
        Training(
            training["name"].text(),
            training["fingerprint"].text(),
            *(training[figure].number() for figure in figures),
        ),
        entry["headline"].text(),
        entry["is_one_fit"].flag(),
        entry["is_searched"].flag(),
        entry["statements"].texts(),
        tuple(map(read_expression, entry["where"].each())),
        vanishing_errors=entry["vanishing_errors"]
        .flags(design.width * family.equations)
        .reshape(design.width, family.equations),
        figures=_read_figures(entry["figures"]),
        baseline=fits.read_point_estimates(entry["baseline"], chosen, 1),
        row_samples={origin: rows.positions() for origin, rows in training["row_samples"].items()},
        remarks=tuple(Note(*pair) for pair in _pairs(entry["remarks"], ("note", "warning"))),
        caveats=tuple(map(Caveat._make, _pairs(entry["caveats"], _CAVEATS))),
        likelihood_caveats=tuple(map(Caveat._make, _pairs(entry["likelihood_caveats"], _CAVEATS))),
        sentences=tuple(_pairs(entry["explanation"])),
    )


def _read_predictor(
    entry: Entry, name: str, response: Response, design: Design, estimates: Estimates
) -> Predictor:
    def prepared(part: str, names: Iterable[str] | None) -> Preparation:
        found = preparations.read_preparation(entry[part], entry["data"], part == "outcomes")
        fits = len(found.patterns) == 1 if names is None else set(names) == set(found.patterns)
        entry[part]["columns"].require(fits, "the columns that the model reads")
        return found

    formula = design.formula
    inputs = prepared("inputs", formula.predictors)
    categories = [c for f in formula.factors if isinstance(c := design.codings[f], CategoryCoding)]
    for factor, coding in design.codings.items():
        if isinstance(factor.values, ex.Name):
            is_category = inputs.patterns[factor.values.text].kind == "category"
            entry["inputs"]["columns"][factor.values.text].require(
                is_category == isinstance(coding, CategoryCoding), "of its factor's type"
            )
    sizes = {
        term: math.prod(len(coding.levels) for coding in codings)
        for term in formula.terms
        if (codings := design.categories(term))
    }
    ranges = {name: preparations.read_column(ends, 2) for name, ends in entry["ranges"].items()}
    for column, ends in ranges.items():
        fits = column in inputs.patterns and inputs.patterns[column].kind == ends.kind != "category"
        entry["ranges"][column].require(fits, "the range of one of the model's columns")
    cells, commonest = (
        entry["seen_cells"].each(len(sizes)),
        entry["commonest"].each(len(categories)),
    )
    return Predictor(
        name,
        design,
        response,
        estimates,
        inputs,
        prepared("outcomes", [name for part in formula.outcomes for name in inputs_of(part)]),
        entry["weights"].maybe(lambda _: prepared("weights", None)),
        {term: seen.positions(size) for (term, size), seen in zip(sizes.items(), cells)},
        {c.factor: level.among(c.levels) for c, level in zip(categories, commonest)},
        ranges,
    )


def _read_transform(entry: Entry) -> ex.Call:
    entry["function"].among(TRANSFORMS)
    call = read_expression(entry)
    entry.require(isinstance(call, ex.Call), "a logarithm or a square root")
    assert isinstance(call, ex.Call)
    return call


def _read_context(entry: Entry, family: Family) -> CriterionContext:
    totals = {name: entry[name].number() for name in _TOTALS}
    entry["sample_size"].require(totals["sample_size"] > 0, "above 0")
    return CriterionContext(
        entry["n"].whole(1), family, total_df=entry["total_df"].whole(), **totals
    )


def _read_figures(entry: Entry) -> dict[str, Any]:
    def read(name: str) -> Any:
        if name in _TEXTS:
            return entry[name].text()
        number = entry[name].number()
        return int(number) if name in _COUNTS and abs(number) < 2**53 else number

    needed = (*_FIGURES, *(["link"] if "null_deviance" in entry else []))
    return {name: read(name) for name in (*dict(entry.items()), *needed)}


def _pairs(entry: Entry, kinds: tuple[str, ...] = ()) -> list[tuple[Any, str]]:
    pairs = (each.each(2) for each in entry.each())
    return [(kind.among(kinds) if kinds else kind.text(), text.text()) for kind, text in pairs]
