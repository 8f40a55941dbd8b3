"""Sampling distributions of a whole recipe: on resamples of its rows, or on data drawn afresh."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.data.dataset import Dataset
from modeldsl.estimators.fit import Estimates
from modeldsl.estimators.marks import Marks
from modeldsl.estimators.problem import Problem, unit_changes
from modeldsl.formula.design import INTERCEPT, Design
from modeldsl.linalg.arrays import grouped
from modeldsl.models.attempts import Attempts, attempted
from modeldsl.models.metrics import METRICS
from modeldsl.models.model import Model
from modeldsl.models.recipe import Recipe
from modeldsl.models.resampling import rerun
from modeldsl.models.scoring import Scoring
from modeldsl.search.averaging.average import AverageResult
from modeldsl.search.scorers import in_sample_scorer
from modeldsl.search.selection import Choice, ChoiceOnRows

Columns = dict[str, list[str]]  # the names of each term's, and first of the intercept's


class Replicate(NamedTuple):
    """What one run of the recipe gave."""

    columns: Columns
    coefficients: Floats  # (columns, equations): 0 if not chosen, NaN if its rows cannot tell
    is_separated: bool
    lacks_level: bool  # or for another reason cannot predict some of the original rows
    own_scores: Floats  # (metrics,): on the rows that it was made from
    original_scores: Floats

    def on(self, columns: Columns) -> Replicate:
        """A term that it was not offered is 0. One with other levels here is another thing."""
        if list(columns.items()) == list(self.columns.items()):
            return self._replace(columns=columns)
        edges = np.cumsum([len(names) for names in self.columns.values()])
        own = dict(zip(self.columns, np.split(self.coefficients, edges[:-1])))
        changed = {term for term, names in self.columns.items() if names != columns[term]}
        unknown, parts = {*changed, INTERCEPT} if changed else set(), []
        for term, names in columns.items():
            blank = np.zeros((len(names), self.coefficients.shape[1]))
            parts.append(blank + np.nan if term in unknown else own.get(term, blank))
        return self._replace(
            columns=columns,
            coefficients=np.concatenate(parts),
            lacks_level=self.lacks_level or bool(changed),
        )


@lru_cache(maxsize=1)
def _columns_of(design: Design) -> Columns:
    names, terms = design.names, design.formula.term_names
    own = {term: names[block.start : block.stop] for term, block in zip(terms, design.blocks)}
    return {INTERCEPT: names[: design.formula.intercept], **own}


@dataclass(frozen=True)
class Replicates:
    """They all have the same columns."""

    original: Replicate
    attempts: Attempts[Replicate]

    @classmethod
    def of(cls, original: Replicate, attempts: Attempts[Replicate]) -> Replicates:
        attempts.require(2)
        columns = dict(original.columns)
        for each in attempts.answers:
            if each.columns is not original.columns:
                columns |= {term: own for term, own in each.columns.items() if term not in columns}
        answers = [each.on(columns) for each in attempts.answers]
        return cls(original.on(columns), replace(attempts, answers=answers))

    @property
    def optimism(self) -> Floats:
        """(replicates, metrics)."""
        return np.array([each.own_scores - each.original_scores for each in self.attempts.answers])


@dataclass(frozen=True)
class _Refitter:
    is_shrunk: bool
    metrics: Sequence[str] = ()
    how: Scoring = Scoring()  # noqa: RUF009 (it is a tuple)

    def as_made(self, recipe: Recipe) -> Replicate:
        """The model itself, with the search that it really had."""
        if recipe.trims:
            return self.anew(recipe)
        problem = recipe.problem()
        choice = recipe.selection.choose(problem)
        return self.replicate(recipe, problem, choice, np.arange(len(problem)))

    def anew(self, recipe: Recipe) -> Replicate:
        """With all that lies behind it done again, on all of its rows."""
        recipe = recipe.for_resampling(trims=True)
        problem = recipe.problem()
        rows = np.arange(len(problem))
        if recipe.parents or recipe.trims:
            return self.replicate(*rerun(recipe, problem, rows), rows)
        return self.replicate(recipe, problem, recipe.selection.choose(problem), rows)

    def replicate(
        self, recipe: Recipe, problem: Problem, choice: Choice, rows: Positions
    ) -> Replicate:
        """The `choice` was made on these `rows` of the problem."""
        fitted = rows  # `where` takes some out of the fit, but none out of the scores
        if isinstance(choice, ChoiceOnRows):
            fitted, choice = rows[choice.rows], choice.choice
        sample = problem.take(fitted)
        parameters, predictor, is_separated = self._fitted(choice, sample, problem)
        everything = np.ones(problem.scope.width, bool)
        coefficients = Estimates(problem.family, problem.shift, parameters, everything).coefficients
        is_known = np.isnan(predictor.reshape(len(problem), -1)).sum(axis=1) == 0
        if not self.is_shrunk:
            unknown, unpredictable = _beyond(sample, problem, choice, len(np.unique(fitted)))
            coefficients[unknown], is_known = np.nan, is_known & ~unpredictable
        is_scored = is_known if problem.imputed is None else is_known & ~problem.imputed
        scored = self.how.of_own_rows(recipe.scope, predictor, problem.y)
        own, original = (
            np.array(
                [METRICS[name].measure(part) if len(part) else np.nan for name in self.metrics]
            )
            for part in (scored.take(rows[is_scored[rows]]), scored.take(is_scored))
        )
        columns = _columns_of(recipe.scope.design)
        return Replicate(columns, coefficients, is_separated, not is_known.all(), own, original)

    def _fitted(
        self, choice: Choice, sample: Problem, problem: Problem
    ) -> tuple[Floats, Floats, bool]:
        """Its parameters, its predictor for the whole problem, and whether it is separated."""
        if isinstance(choice, AverageResult):
            predictor = choice.predictor(sample, problem)
            return choice.coefficients(sample), predictor, choice.is_separated(sample)
        if self.is_shrunk:
            parameters = choice.coefficients(sample)
            return parameters, problem.predictor(parameters), False
        scorer = in_sample_scorer(sample, choice.model)
        deviance, is_separated = scorer.current().deviance, scorer.is_separated()
        if np.isnan(deviance) and not is_separated:
            raise ScriptError("The fit did not converge.", "Use fewer terms, or the default link.")
        parameters = scorer.coefficients()
        return parameters, problem.predictor(parameters), is_separated


def _beyond(sample: Problem, problem: Problem, choice: Choice, distinct: int) -> tuple[Mask, Mask]:
    """The coefficients and the rows of the problem that a fit to the sample says nothing of.

    A sample without a category's baseline, say, cannot tell any of that category's coefficients.
    """
    qr, is_average = sample.qr(choice.model), isinstance(choice, AverageResult)
    columns, rows = np.zeros(problem.scope.width, bool), np.zeros(len(problem), bool)
    if not qr.aliased or (is_average and qr.rank >= distinct):  # its own models are smaller
        return columns, rows
    columns[qr.aliased] = not is_average
    if not (lost := sorted(set(qr.aliased) - set(problem.qr(choice.model).aliased))):
        return columns, rows
    if qr.rank >= distinct:
        message = f"Its {distinct:,} distinct rows are too few for the model's coefficients."
        raise ScriptError(message, "Use fewer terms, or `crossvalidate`.")
    changes = unit_changes(problem.column_sds, problem.shift, problem.scope.intercept)
    of_changes, of_rows = (sample.aliasing(qr).broken(x)[:, lost] for x in (changes, problem.x))
    return columns | of_changes.any(axis=1), of_rows.sum(axis=1) > 0


def bootstrap(
    model: Model,
    resamples: int,
    seed: int,
    clusters: Positions | None,
    metrics: Sequence[str],
    how: Scoring,
) -> Replicates:
    """`clusters` has a code for each row of the model's data. They are then drawn whole."""
    recipe = model.recipe.for_resampling(outer=Marks(groups=clusters), trims=True)
    refitter = _Refitter(model.is_shrunk, metrics, how)
    problem, random = recipe.problem(), np.random.default_rng(seed)
    members = None if clusters is None else grouped(clusters[recipe.scope.used])

    def draws() -> Iterator[Positions]:
        count = len(members or problem)
        for _ in range(resamples):
            drawn = random.integers(count, size=count)
            yield np.concatenate([members[each] for each in drawn]) if members else drawn

    def replicate(rows: Positions) -> Replicate:
        return refitter.replicate(*rerun(recipe, problem, rows), rows)

    original = refitter.as_made(model.recipe)
    return Replicates.of(original, attempted(replicate, draws(), "resample", resamples))


def resimulate(model: Model, resamples: int, seed: int) -> Replicates:
    recipe, refitter = model.recipe, _Refitter(model.is_shrunk)
    recipe.scope.data.redrawn(np.random.default_rng(seed))  # it refuses data that is not simulated

    def replicate(stream: np.random.SeedSequence) -> Replicate:
        data = recipe.scope.data.redrawn(np.random.default_rng(stream))
        return refitter.anew(_on_other_data(recipe, data))

    original = refitter.as_made(recipe)
    streams = np.random.SeedSequence(seed).spawn(resamples)
    return Replicates.of(original, attempted(replicate, streams, "data set", resamples))


def _on_other_data(recipe: Recipe, data: Dataset) -> Recipe:
    if lacking := [name for name in recipe.scope.columns if name not in data.columns]:
        raise ScriptError(
            f"`{lacking[0]}`, which a search behind the model had, was dropped from the data.",
            "Leave it in the data, or write the formula out in full.",
        )
    used, learning = recipe.scope.usable_in(data), np.ones(len(data), bool)
    return replace(
        recipe,
        scope=replace(recipe.scope, data=data, used=used, learning=learning),
        trims=tuple(replace(t, judge=_on_other_data(t.judge, data)) for t in recipe.trims),
        parents={name: _on_other_data(parent, data) for name, parent in recipe.parents.items()},
    )


def distributions(model: Model, found: Replicates) -> tuple[pd.DataFrame, Floats]:
    """A row for each coefficient, with its estimate; and its values, (rows, replicates)."""
    family, shown = model.family, slice(not model.family.reports_intercept, None)
    names = [name for each in found.original.columns.values() for name in each][shown]
    values = np.array(
        [each.coefficients[shown] for each in (found.original, *found.attempts.answers)]
    )
    values = values.T.reshape(-1, len(values))
    table = pd.DataFrame({"term": names * family.equations, "estimate": values[:, 0]})
    if outcomes := family.equation_names:
        table.insert(0, "outcome", np.repeat(outcomes, len(names)))
    return table, values[:, 1:]


def coefficients_table(model: Model, found: Replicates, level: float) -> pd.DataFrame:
    table, values = distributions(model, found)
    tails = (1 - level) / 2, (1 + level) / 2
    low, high = np.nanquantile(values, tails, axis=1) if len(values) else ([], [])
    return table.assign(
        mean=np.nanmean(values, axis=1),
        std_error=np.nanstd(values, axis=1, ddof=1),
        low=low,
        high=high,
        share=(values != 0).mean(axis=1),
    )


def optimism_table(found: Replicates, metrics: Sequence[str]) -> pd.DataFrame:
    apparent, optimism = found.original.own_scores, np.nanmean(found.optimism, axis=0)
    table = {"metric": metrics, "apparent": apparent, "optimism": optimism}
    return pd.DataFrame(table | {"corrected": apparent - optimism})
