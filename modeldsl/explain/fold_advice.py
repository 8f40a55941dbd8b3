"""Random folds test new rows like these. Where rows come in time or in groups, that is easy."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column
from modeldsl.data.dataset import Dataset
from modeldsl.models.model import Model
from modeldsl.syntax.printing import written_name

_SUBJECT = re.compile(r"(.*[_. ])?(?i:id|subject|subj|patient|participant|person)|.*[a-z](Id|ID)")
_FEWEST_SUBJECTS = 10
_FEWEST_ROWS_EACH = 1.5  # on average
_ROWS_LOOKED_AT = 20_000
_COLUMNS_LOOKED_AT = 50


def fold_advice(model: Model) -> Iterator[str]:
    data = model.data.take(np.flatnonzero(model.frame.used)[:_ROWS_LOOKED_AT])
    dates = (name for name, c in data.columns.items() if c.kind == "date" and not c.is_constant)
    if name := next(dates, None):
        yield (
            "These folds mix earlier and later rows. To test how well the future is predicted, "
            f"add `after {written_name(name)}`."
        )
    modelled = set(model.recipe.scope.formula.columns)
    others = (name for name in data.columns if name not in modelled)
    if name := next((name for name in others if _marks_subjects(name, data)), None):
        yield (
            f"Rows with the same {phrasing.printable(name)} fall in different folds. To test how "
            f"well a new one is predicted, add `group {written_name(name)}`."
        )


def _marks_subjects(name: str, data: Dataset) -> bool:
    """Many values that each recur, under a name like `id` or with a trait that each one keeps."""
    column, is_named = data.columns[name], bool(_SUBJECT.fullmatch(name))
    if column.kind == "date" or not column.is_full:
        return False
    if column.kind == "number" and not is_named and not _is_numbering(column):
        return False
    distinct, firsts, codes = np.unique(column.values, return_index=True, return_inverse=True)
    if not _FEWEST_SUBJECTS <= len(distinct) <= len(data) / _FEWEST_ROWS_EACH:
        return False
    relatives = data.relatives([name])
    traits = [c for n, c in data.columns.items() if n not in relatives][:_COLUMNS_LOOKED_AT]
    return is_named or any(_is_kept(trait, firsts, codes) for trait in traits)


def _is_numbering(column: Column) -> bool:
    """Whole numbers whose equal values stand together, and that count up by one."""
    return bool(np.isin(np.diff(column.values), (0, 1)).all())


def _is_kept(trait: Column, firsts: np.ndarray, codes: np.ndarray) -> bool:
    """A column that is nearly constant would seem to be kept by anything."""
    each = trait.values[firsts]
    is_varied = np.unique(each, return_counts=True)[1].max() < 0.9 * len(each)
    return bool(is_varied and (each[codes] == trait.values).all())
