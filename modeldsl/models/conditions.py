"""The `where` of a statement that makes a model.

A condition on columns says which rows the model is for, as `filter` would. One on a model's
figures, such as `cooks < 0.1`, is learnt from the response: were it applied before the folds were
dealt, the rows that are hardest to predict would never be tested. So it only trims training sets.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data import changes
from modeldsl.data.dataset import Dataset
from modeldsl.data.names import find_column
from modeldsl.models.building import build
from modeldsl.models.model import Model
from modeldsl.models.recipe import Recipe, Trim
from modeldsl.models.row_figures import row_figures_in, with_row_figures
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.printing import written


@dataclass(frozen=True, eq=False)
class FigureTrim(Trim):
    model: Model  # whose figures the condition first read

    def met_in(self, training: Positions) -> Mask:
        recipe, kept = self.judge.trained_on(training)
        scope = recipe.scope
        rows, every = np.flatnonzero(scope.used)[training[kept]], np.ones(len(kept), bool)
        scope = replace(
            scope,
            data=scope.data.take(rows),
            used=every,
            learning=every,
            outer=scope.outer.take(rows),
        )
        model = build(self.model.name, replace(recipe, scope=scope), Notes())
        met = np.zeros(len(training), bool)
        met[kept] = _holds(self.condition, scope.data, model, Notes())
        return met

    def knows(self, data: Dataset) -> bool:
        """Whether its model was made from data that had all these rows."""
        own = self.model.data
        return own.origin == data.origin and bool(np.isin(data.rows, own.rows).all())


def parted(
    condition: ex.Node | None, data: Dataset, model: Model | None
) -> tuple[list[ex.Node], list[Trim]]:
    """The parts of a condition that are on columns, and those that are on the model's figures."""
    filters: list[ex.Node] = []
    trims: list[Trim] = []
    for part in _conjuncts(condition) if condition else ():
        if not (figures := row_figures_in(ex.names_in(part), data)):
            filters.append(data.resolved(part))
        elif model:
            with_row_figures(data, model, figures)  # refuses those that it lacks
            trims.append(FigureTrim(part, model.recipe, model))
        else:
            message = f"`{figures[0]}` is a figure of the current model, and there is none yet."
            raise ScriptError(message, "Fit the model without `where` first.", part.span)
    return filters, trims


def _conjuncts(node: ex.Node) -> Iterator[ex.Node]:
    is_and = isinstance(node, ex.Operation) and set(node.operators) == {"and"}
    if isinstance(node, ex.Compound) and (is_and or isinstance(node, ex.Parenthesized)):
        for operand in node.operands:
            yield from _conjuncts(operand)
    else:
        yield node


def carried(condition: ex.Node, model: str, data: Dataset) -> ex.Node:
    """A condition that came with a model's name, in this data's spelling."""
    if lost := [name for name in ex.names_in(condition) if not find_column(name, data.columns)]:
        raise ScriptError(
            f"The name {model} brings a `where` on `{lost[0]}`, which is not in {data.name}.",
            "To do without that condition, write the formula out in full.",
        )
    return data.resolved(condition)


def filtered(data: Dataset, conditions: Sequence[ex.Node], notes: Notes) -> Dataset:
    if not conditions:
        return data
    whole = conditions[0]
    if len(conditions) > 1:
        parts = tuple(ex.Parenthesized((each,), span=each.span) for each in conditions)
        whole = ex.Operation(parts, ("and",) * (len(parts) - 1), span=whole.span)
    kept = data.changed(partial(changes.filtered, condition=whole), notes)
    which = phrasing.listing(f"`{written(each)}`" for each in conditions)
    notes.say(f"The model is of the {len(kept):,} of {len(data):,} rows where {which}.")
    return kept


def trimmed(recipe: Recipe, trims: Sequence[Trim], new: Sequence[Trim], notes: Notes) -> Recipe:
    """With the trims that came with a model's name, and the `new` ones that the statement gave."""
    if not (trims := (*trims, *new)):
        return recipe
    data, used, kept = recipe.scope.data, recipe.scope.used, recipe.scope.used
    for trim in trims:
        assert isinstance(trim, FigureTrim)
        if trim in new or trim.knows(data):
            judged = np.isin(data.rows, trim.judge.scope.rows.rows)
            met = np.isin(data.rows, trim.model.frame.rows.rows)
            met[met] = _holds(trim.condition, data.take(met), trim.model, notes)
        else:
            again = replace(recipe, trims=(trim,)).for_resampling(trims=True)
            judged, met = again.scope.used, again.scope.used.copy()
            met[judged] = again.trims[0].met_in(np.arange(judged.sum()))
        name, condition = trim.model.name, written(trim.condition)
        if (unjudged := used & ~judged).any():
            notes.say(
                f"Left out {phrasing.rows(data.rows[unjudged])}, which {name} has no figures for."
            )
        if not (kept & met).any():
            message = f"No row meets `{condition}` in {name}."
            raise ScriptError(message, "`residuals` shows the figures.", trim.condition.span)
        lost = data.rows[kept & judged & ~met]
        notes.say(
            f"`{condition}`, by the figures of {name}, leaves out "
            f"{phrasing.rows(lost) if len(lost) else 'no row'}."
        )
        used, kept = used & judged, kept & met
    if (used & ~kept).any():
        notes.say(
            "A model looks better for losing the rows that it fits worst. `crossvalidate` applies "
            "the condition to each training set, and still scores every held-out row."
        )
    return replace(recipe, scope=replace(recipe.scope, used=used), trims=trims, kept=kept)


def _holds(condition: ex.Node, data: Dataset, model: Model, notes: Notes) -> Mask:
    data = with_row_figures(data, model, ex.names_in(condition))
    return data.evaluator(notes).holds(data.resolved(condition))[0]
