"""Numbers and lists as they appear in sentences."""

from __future__ import annotations

import difflib
import math
import re
from collections.abc import Iterable

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_EXTREME = 1e6  # a ratio or share beyond this, or its reciprocal, is only said to be beyond it


def number(value: float, digits: int = 4) -> str:
    """Round to `digits` significant digits, but never inside the whole part."""
    if not math.isfinite(value):
        return "undefined" if math.isnan(value) else "-Inf" if value < 0 else "Inf"
    if value == 0:
        return "0"
    if not 1e-5 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    thousands = "," if abs(value) >= 10_000 else ""  # not in a year
    text = f"{value:{thousands}.{decimals(value, digits)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def decimals(value: float, digits: int) -> int:
    """The decimal places that show `digits` significant digits of a value."""
    if not value or not math.isfinite(value):
        return 0
    return max(0, digits - 1 - math.floor(math.log10(abs(value))))


def with_article(words: str) -> str:
    is_vowel = re.match(r"(?i)[aeio8]|1[18](?!\d)", words)  # an 84%, an 11.5%
    return f"{'an' if is_vowel else 'a'} {words}"


def exact(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(value) + 0.0).removesuffix(".0")


def percent(share: float, digits: int = 3) -> str:
    """A share, in words at the extremes. Only all of a thing is 100%."""
    if 0 < share < 1 / _EXTREME:
        return f"less than {percent(1 / _EXTREME)}"
    if 1 - 1 / _EXTREME < share < 1:
        return f"more than {percent(1 - 1 / _EXTREME)}"
    if share > _EXTREME:
        return f"more than {percent(_EXTREME)}"
    while share < 1 and number(100 * share, digits) == "100":
        digits += 1
    return number(100 * share, digits) + "%"


def interval_ends(level: float) -> tuple[str, str]:
    """The headings of an interval's columns, such as 2.5% and 97.5%."""
    return percent((1 - level) / 2, 4), percent((1 + level) / 2, 4)


def ratio(value: float, digits: int = 4) -> str:
    """An odds, rate or hazard ratio: in words at the extremes, and never with an exponent."""
    if value > _EXTREME:
        return f"more than {_EXTREME:,.0f}"
    if value < 1 / _EXTREME:
        return f"less than {1 / _EXTREME:f}"
    digits = max(digits, min(decimals(value - 1, 2) + 1, 10))  # near 1, the effect is further on
    return (
        f"{value:.{decimals(value, digits)}f}".rstrip("0")
        if value < 1e-5
        else number(value, digits)
    )


def p_value(value: float) -> str:
    if math.isnan(value):
        return ""
    if value < 1e-300:
        return "<1e-300"
    return f"{value:.4f}" if value >= 1e-4 else f"{value:.1e}"


def count(amount: float, noun: str, plural: str | None = None) -> str:
    return f"{int(amount):,} {noun if amount == 1 else plural or noun + 's'}"


def listing(items: Iterable[object], most: int = 8, last: str = "and") -> str:
    shown = list(items)
    if len(shown) > most + 1:
        shown[most:] = [f"{len(shown) - most:,} more"]
    words = list(map(str, shown))
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def rows(numbers: Iterable[object]) -> str:
    found = list(numbers)
    return f"{'row' if len(found) == 1 else 'rows'} {listing(found, 5)}"


def quoted(text: str) -> str:
    text = text if len(text) <= 60 else text[:57] + "..."
    return f"'{text}'" if '"' in text else f'"{text}"'


def printable(text: str) -> str:
    """Spell out control characters, so that text from a file cannot drive the terminal."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def closest(word: str, choices: Iterable[str]) -> str | None:
    by_lower = {choice.lower(): choice for choice in choices}
    found = difflib.get_close_matches(word.lower()[:100], by_lower, n=1, cutoff=0.65)
    return by_lower[found[0]] if found else None


def did_you_mean(word: str, choices: Iterable[str]) -> str | None:
    nearest = closest(word, choices)
    return nearest and f"Did you mean `{nearest}`?"


def suggestion(word: str, choices: Iterable[str], kind: str) -> str:
    """A hint for a misspelt word: the nearest choice, or else what there is to choose from."""
    choices = list(choices)
    if not choices:
        return f"There are no {kind} yet."
    return did_you_mean(word, choices) or f"The {kind} are {listing(choices, 30)}."
