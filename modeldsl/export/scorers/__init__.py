"""Writes a model as a scorer in SQL, Python or R, which needs no modeldsl.

The model's logic is written once, as a `Program`: `columns` and `expressions` give the raw columns
their steps, and `curves` and `equations` make the prediction. A `Dialect` then spells it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from modeldsl import __version__
from modeldsl.core import phrasing
from modeldsl.export.scorers.columns import Columns, gap_marks
from modeldsl.export.scorers.dialect import Dialect
from modeldsl.export.scorers.equations import Equations
from modeldsl.export.scorers.program import Program
from modeldsl.export.scorers.python import Python
from modeldsl.export.scorers.r import R
from modeldsl.export.scorers.sql import Sql
from modeldsl.models.predictor import Predictor

DIALECTS: dict[str, Dialect] = {".sql": Sql(), ".py": Python(), ".r": R()}
_HOLDS = {"number": "a number", "category": "text", "date": "a date, or text such as 2024-03-01"}


def scorer_source(predictor: Predictor, suffix: str, origin: str) -> str:
    """`origin` is the text of the statements that made the model, for the opening comment."""
    dialect, marks = DIALECTS[suffix.lower()], gap_marks(predictor.inputs).number_gaps
    program = Program(tuple(dict.fromkeys(mark.lower() for mark in marks)))
    columns = Columns(program, predictor.inputs)
    program.outputs = Equations(predictor, program, columns).outputs()
    return dialect.source(program, list(_header(predictor, program, columns, dialect, origin)))


def _header(
    model: Predictor, program: Program, columns: Columns, dialect: Dialect, origin: str
) -> Iterator[str]:
    # No text of the user's is in the first two lines, where Python looks for an encoding.
    yield from (f"A scorer written by modeldsl {__version__}.", "")
    yield f"Model {model.name} ({model.family.kind}): {model.formula}"
    if origin.strip():
        yield from ("", "Made by:")
        yield from (f"    {line}" for line in re.split(r"\r?\n", origin.strip()))
    yield from ("", "It needs these columns, as they were loaded, before any step:")
    for name in program.columns_read():
        pattern = columns.raw[name]
        sign = ", with 15% as 0.15" if pattern.percent else ", with no sign" * bool(pattern.sign)
        yield f"    {name}: {_HOLDS[pattern.kind]}{sign}"
    yield from ("", "It gives:")
    if "original" not in program.outputs and len(program.outputs) > 1:
        yield "    prediction: the likeliest level"
        yield f"    p[LEVEL]: the chance of {phrasing.listing(model.family.levels, last='or')}"
    else:
        yield f"    prediction: {model.response.predicted}"
    if "original" in program.outputs:
        yield f"    original: that transformed back, a median of {model.response.original_name}"
    yield "A row gets none for a gap, a level that training never had, or an impossible value."
    yield from ("", dialect.usage(list(program.outputs)))
