"""Results and errors as JSON: numbers at full precision, and null for what is not finite."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Result

if TYPE_CHECKING:
    from pandas import DataFrame, Series


def result_line(result: Result) -> str:
    tables = ", ".join(
        f"{json.dumps(name)}: {records(table)}" for name, table in result.tables.items()
    )
    rest: dict[str, Any] = {
        "notes": [{"level": note.level, "text": note.text} for note in result.notes]
    }
    if result.statement == "help":  # it has no tables, and the words are the result
        from modeldsl.render.documents import markdown_of

        rest["text"] = markdown_of(result)
    first = json.dumps({"statement": result.statement, "line": result.line})
    return f'{first[:-1]}, "tables": {{{tables}}}, {json.dumps(rest)[1:]}'


def error_line(error: ScriptError) -> str:
    fields = {
        "message": error.message,
        "hint": error.hint,
        "line": error.line,
        "column": error.column,
    }
    return json.dumps({"error": fields})


def records(table: DataFrame) -> str:
    """Built a column at a time by Arrow, whose shortest round-trip digits pandas' writer lacks."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if table.empty:
        return "[]"
    parts: list[Any] = []
    for name, values in table.items():
        parts += [f"{', ' if parts else '{'}{json.dumps(name)}: ", _literals(values)]
    texts = [
        pa.scalar(part, pa.large_string()) if isinstance(part, str) else part
        for part in (*parts, "}", "")
    ]
    return f"[{', '.join(pc.binary_join_element_wise(*texts).to_pylist())}]"


def _literals(values: Series) -> Any:
    import numpy as np
    import pandas as pd
    import pyarrow as pa

    if values.dtype.kind in "fiub":
        numbers = values.to_numpy()
        return (
            pa.array(numbers, mask=~np.isfinite(numbers)).cast(pa.large_string()).fill_null("null")
        )
    codes, distinct = pd.factorize(values)
    literals = [
        json.dumps(str(value).removesuffix(" 00:00:00") if values.dtype.kind == "M" else str(value))
        for value in distinct
    ]
    return pa.array(["null", *literals], pa.large_string()).take(codes + 1)
