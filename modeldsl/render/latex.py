"""Text and tables as LaTeX that pdflatex compiles with no package."""

from __future__ import annotations

import re
import unicodedata

from modeldsl.core.results import Table
from modeldsl.render.cells import text_columns

_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma "
    "sigma tau upsilon varphi chi psi omega"
)
_CAPITALS = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
_SIGNS = "geq leq neq approx infty surd sum in leftarrow rightarrow prime ell"
_MATH = {
    **{chr(ord("α") + place): f"\\{name}" for place, name in enumerate(_GREEK.split())},
    **{letter: f"\\{name}" for letter, name in zip("ΓΔΘΛΞΠΣΥΦΨΩ", _CAPITALS.split())},
    **{sign: f"\\{name}" for sign, name in zip("≥≤≠≈∞√∑∈←→′ℓ", _SIGNS.split())},
    **{letter: f"\\mathrm{{{like}}}" for letter, like in zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo")},
    **{digit: f"_{value}" for value, digit in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{digit: f"^{value}" for value, digit in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{"−": "-", "⁻": "^-", "∗": "*"},
}
_ESCAPES = str.maketrans(
    {
        **{char: "\\" + char for char in "&%$#_{}"},
        **{char: "{" + char + "}" for char in "[]*"},  # after a row's end, these would be options
        **{char: rf"\ensuremath{{{{}}{math}}}" for char, math in _MATH.items()},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)
# What LaTeX's default fonts lack: all but ASCII, most accented Latin letters and a few signs.
_BEYOND_FONTS = re.compile("(?:[^\0-žȘ-ț–—‘’“”†‡•…‰€™]|[«»ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų])+")


def latex_text(text: str) -> str:
    """XeLaTeX and LuaLaTeX get any other character itself, and pdflatex its code."""

    def either(found: re.Match[str]) -> str:
        codes = " ".join(f"U+{ord(char):04X}" for char in found[0])
        return rf"\ifdefined\Umathcode{{{found[0]}}}\else{{[{codes}]}}\fi{{}}"

    return _BEYOND_FONTS.sub(either, unicodedata.normalize("NFC", text).translate(_ESCAPES))


def latex_table(table: Table) -> str:
    columns = text_columns(table)
    rows = zip(*([column.heading, *column.cells] for column in columns))
    heading, *body = (" & ".join(map(latex_text, row)) + r" \\" for row in rows)
    shape = "".join("r" if column.is_numeric else "l" for column in columns)
    rule = r"\hline"
    lines = [rf"\begin{{tabular}}{{{shape}}}", rule, heading, rule, *body, rule, r"\end{tabular}"]
    return "\n".join(lines) + "\n"
