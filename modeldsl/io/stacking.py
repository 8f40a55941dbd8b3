"""Joins the rows of several files, whose columns may differ in order and spelling."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np

from modeldsl.core.columns import Column
from modeldsl.core.errors import ScriptError
from modeldsl.core.numerals import Numerals
from modeldsl.data.dataset import Dataset
from modeldsl.data.names import find_column
from modeldsl.io.column_types import typed_columns
from modeldsl.io.grid import Grid, Options, Style, agreed, text_cells

_TO_POINTS = str.maketrans(",.", ".,")


def style_of(data: Dataset) -> Style:
    return data.conventions["precedent"]


def common_style(parts: Sequence[Dataset]) -> Style:
    return Style(*map(agreed, zip(*(astuple(style_of(part)) for part in parts))))


def stacked(parts: Sequence[Dataset], options: Options) -> Dataset:
    first = parts[0]
    for part in parts[1:]:
        for one, other in ((first, part), (part, first)):
            if lacking := [name for name in one.columns if not find_column(name, other.columns)]:
                raise ScriptError(
                    f"{one.name} has a column `{lacking[0]}`, and {other.name} has none.",
                    "Files are stacked only if they have the same columns.",
                )
    columns = {}
    for name in first.columns:
        pieces = [part.columns[find_column(name, part.columns) or name] for part in parts]
        columns[name] = _joined(name, pieces, options)
        for part, doubt in zip(parts, (piece.doubt for piece in pieces)):
            if doubt and doubt.about in ("comma", "date", "name"):  # other files settle nothing
                columns[name] = replace(columns[name], doubt=doubt.within(part.name))
    labels = [part.labels for part in parts if part.labels]
    return replace(
        Dataset.of(first.name, columns, sum(map(len, parts))),
        labels=_joined("", labels, options) if len(labels) == len(parts) else None,
        conventions={**first.conventions, "precedent": common_style(parts)},
    )


def _joined(name: str, pieces: Sequence[Column], options: Options) -> Column:
    if len({(p.kind, p.sign, p.levels, p.decimal, p.doubt is None) for p in pieces}) == 1:
        return replace(pieces[0], values=np.concatenate([piece.values for piece in pieces]))
    # The files disagree, so the column is judged again as a whole, written with decimal points.
    decimals = {piece.decimal for piece in pieces}
    is_respelt = len(decimals) > 1
    texts = text_cells(np.concatenate([_texts(piece, is_respelt) for piece in pieces]))
    decimal = None if None in decimals else "." if is_respelt else decimals.pop()
    (column,), _, _ = typed_columns(Grid([name], [texts], ";"), replace(options, decimal=decimal))
    return column if decimal else replace(column, decimal=None)


def _texts(piece: Column, with_points: bool) -> np.ndarray:
    category = Column(100 * piece.values if piece.percent else piece.values, piece.levels)
    category = category.as_category()
    levels = [level + piece.sign for level in category.levels or ()]
    if with_points and piece.decimal == ",":
        numeric = Numerals.of(levels).fits[","]
        levels = [lv.translate(_TO_POINTS) if fits else lv for lv, fits in zip(levels, numeric)]
    return category.per_level(levels, "")
