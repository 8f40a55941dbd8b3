"""A scorer as a Python module, on pandas and NumPy."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

from modeldsl.export.scorers.dialect import (
    PRECEDENCE,
    Dialect,
    helpers_in,
    helpers_used,
    indented,
    listed,
)
from modeldsl.export.scorers.program import Program

_IN_NUMPY = ("abs", "exp", "expm1", "floor", "log", "log2", "log10", "log1p", "sqrt")


class Python(Dialect):
    name = "Python"
    gap = "np.nan"
    joins_from = PRECEDENCE["+"]
    forms: ClassVar[Mapping[str, str]] = {
        **{name: f"np.{name}({{0}})" for name in _IN_NUMPY},
        "true": "True",
        "false": "False",
        "!=": "differs({0}, {1})",
        "among": "among({0}, [{detail}])",
        "outside": "outside({0}, [{detail}])",
        "missing": "pd.isna({0})",
        "present": "pd.notna({0})",
        "coalesce": "coalesce({0}, {1})",
        "power": "np.float_power({0}, {1})",
        "round": "np.rint({0})",
        "normal_cdf": "normal_cdf({0})",
        "year": '(calendar({0}, "Y") + 1970)',
        "month": '(calendar({0}, "M") % 12 + 1)',
        "label": "each({0}, label)",
        "parse": "each({0}, plain_number).astype(float)",
        "lower": "each({0}, str.lower)",
        "trim": "each({0}, str.strip)",
        "replace": "each({0}, lambda text: text.replace({1}, {2}))",
        "read_number": "read_number(frame, {detail})",
        "read_date": "read_date(frame, {detail})",
        "read_text": "read_text(frame, {detail})",
        "is_written": "is_written(column(frame, {detail}))",
    }

    def usage(self, outputs: Sequence[str]) -> str:
        if "original" in outputs:
            return (
                "`predict(frame)` gives `prediction`; `predict(frame, original=True)`, `original`."
            )
        return f"`predict(frame)` gives a {'DataFrame' if len(outputs) > 1 else 'Series'}."

    def quoted(self, text: str) -> str:
        return json.dumps(text, ensure_ascii=False) if text.isprintable() else ascii(text)

    def cases(self, branches: Sequence[tuple[str, str]], otherwise: str) -> str:
        last = [] if otherwise == self.gap else [f"otherwise={otherwise}"]
        return listed("cases(", [*(f"({test}, {value})" for test, value in branches), *last], ")")

    def lookup(self, subjects: Sequence[str], table: Sequence[tuple[list[str], str]]) -> str:
        shape = "({}): {}" if len(subjects) > 1 else "{}: {}"
        rows = (shape.format(", ".join(keys), value) for keys, value in table)
        return listed(f"lookup([{', '.join(subjects)}], {{", rows, "})")

    def source(self, program: Program, header: Sequence[str]) -> str:
        outputs = {name: self.written(value) for name, value in program.outputs.items()}
        lines = [
            self.commented(each.comment, f"{each.name} = {self.written(each.value)}")
            for each in program.needed_for(program.outputs.values())
        ]
        columns = (f"{self.quoted(name)}: {value}" for name, value in outputs.items())
        lines.append(f"table = pd.DataFrame({listed('{', columns, '}')}, index=frame.index)")
        if "original" in outputs:
            parameters, result = (
                "frame, original=False",
                '["original" if original else "prediction"]',
            )
        else:
            parameters, result = "frame", "" if len(outputs) > 1 else '["prediction"]'
        body = "\n".join([*lines, f"return table{result}"])
        predict = f'@np.errstate(all="ignore")\ndef predict({parameters}):\n{indented(body)}'
        helpers = helpers_used(predict, helpers_in("helpers.py.txt", r"def (\w+)"))
        code = "\n".join(helpers)
        imports = [
            f"import {m}" for m in ("math", "re", "warnings") if re.search(rf"\b{m}\.", code)
        ]
        top = [
            "\n".join(map(self.comment, header)),
            "\n".join(imports),
            "import numpy as np\nimport pandas as pd",
            f"GAP_WORDS = {self.wrapped(program.gap_words, '{', '}')}" * ("GAP_WORDS" in code),
        ]
        return "\n\n\n".join(["\n\n".join(filter(None, top)), predict, *helpers]) + "\n"
