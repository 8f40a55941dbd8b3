"""Recognises habits from R, Python and Stata in a statement that failed, and gives our spelling."""

from __future__ import annotations

import re

_NAME = r"[\w.]+"
_COLUMN = rf"(?:{_NAME}\$)?({_NAME})"
_WHOLE_COLUMN = "mean|median|sd|var|min|max|sum|quantile"
_MAKING = "fit|step|subsets|lasso|ridge|elasticnet|pcr|pls|average|load|simulate"
_FORMULA = r"""['"]?([^,'"]*~(?:[^,()'"]|\([^()]*\))*)"""

# The first pattern that is found wins. Its groups fill the hint.
_HABITS = [
    (rf"\bglm\({_FORMULA}.*(binomial|poisson)", r"Write `fit \1 family \2`."),
    (rf"^({_NAME})\s*(?:<-|=)\s*(?:smf\.)?(?:lm|ols)\({_FORMULA}", r"Write `fit \2 as \1`."),
    (rf"\b(?:g?lm|ols)\({_FORMULA}", r"Write `fit \1`."),
    (r"""\bread[._]\w+\(\s*(['"][^'"]*['"])""", r"Write `load \1`."),
    (r"\bread[._]\w+|^(?:insheet|import delimited)\b", "Read a file with `load tips.csv`."),
    (
        r"^(?:library|require|import|from|install\.packages)\b(?!.*\.(?:csv|xlsx?|txt))",
        "Nothing needs importing.",
    ),
    (r"\b(?:stepAIC|step)\(|^stepwise\b", "Write `step backward y ~ a + b by aic`."),
    (r"\bregsubsets\(", "Write `subsets y ~ a + b each size`."),
    (r"\bglmnet\(", "Write `lasso y ~ a + b`."),
    (r"^(head|describe)\s*\(|\.(head|describe)\(\)", r"Write `\1\2`; it shows the current data."),
    (r"^predict\s*\(", "Write `predict on new.csv` or `predict at x = 5`."),
    (
        r"^(summary|anova|residuals|help|quit|load|explain|diagnose|evaluate|compare)\s*\((.*)\)",
        r"Statements take no parentheses: write `\1 \2`.",
    ),
    (rf"^({_NAME})\.summary\(", r"Write `summary \1`."),
    (r"^(?:q\(|exit\b)", "Write `quit`."),
    (r"^\?\s*(\w*)", r"Write `help \1`."),
    (rf"^plot\s*\(\s*{_COLUMN}\s*,\s*{_COLUMN}\s*[,)]", r"Write `plot \2 ~ \1`."),
    (r"^plot\s*\(([^,]*~[^,]*)[,)]", r"Write `plot \1`."),
    (rf"^table\s*\(\s*{_COLUMN}\s*,\s*{_COLUMN}\s*\)", r"Write `table \1, \2`."),
    (rf"^(?:table\s*\(\s*|tab\s+|tabulate\s+){_COLUMN}", r"Write `table \1`."),
    (
        r"^(?:table|describe|correlate|sort)\s+(?:[^(;]*,\s*)?(\w+\((?:[^()]|\([^()]*\))*\))",
        r"This takes columns, so make one first: `let NAME = \1`.",
    ),
    (r"^summarise\s+(.*)", r"Write `summarize \1`."),
    (rf"^({_WHOLE_COLUMN})\s*\(\s*{_NAME}\$({_NAME})\s*\)", r"Write `summarize \1(\2)`."),
    (rf"^((?:{_WHOLE_COLUMN}|cor|count)\s*\([^$]+)", r"Write `summarize \1`."),
    (rf"^(mean|median|sd|var|min|max)\s+({_NAME})$", r"Write `summarize \1(\2)`."),
    (r"^(?:str|summari[sz]e\s*$|sum|glimpse)(?![\w.])", "Write `describe`."),
    (r"^(?:cor|corr|pwcorr)\b", "Write `correlate`."),
    (r"^confint\b", "`summary` shows each interval, and `summary level 99%` wider ones."),
    (r"^coef(?:ficients)?\b", "`summary` shows the coefficients."),
    (
        r"^(?:clear|cls|reset|rm)\b",
        "Nothing needs clearing: `load` starts afresh, and `undo` takes a statement back. "
        "Ctrl-L clears the screen.",
    ),
    (r"^anova\s+([^~]+~.*)", r"Fit the model first: `fit \1`, and then `anova`."),
    (rf"^predict\s+(?!at\b)((?:{_NAME}\s+)?)(?<!at )({_NAME}\s*=.*)", r"Write `predict \1at \2`."),
    (r"\bby\s+p\s*[<=]*\s*([\d.]+%?)", r"Write `by p enter \1`, or `by p remove \1`."),
    (r"^sort\s+by\s+(.*)", r"Write `sort \1`."),
    (r"^(sort\s.*)\sdesc$", r"Write `\1 descending`."),
    (r"^(sort\s.*)\sasc(?:ending)?$", r"Write `\1`: it rises unless you add `descending`."),
    (r"^simulate\s+(\d+)$", r"Write `simulate \1 rows`."),
    (r"^(?:hist|histogram|scatter|ggplot|twoway)\b", "Write `plot x` or `plot y ~ x`."),
    (r"^(?:gen|generate|egen|replace|mutate)\s+(.*)", r"Write `let \1`."),
    (r"^keep if\s+(.*)", r"Write `filter \1`."),
    (r"^drop if\s+(.*)", r"Write `filter not (\1)`."),
    (rf"^(?:let\s+)?({_NAME})\s*(?:<-|=)\s*((?:{_MAKING})\s+[^-+*/^\s].*)", r"Write `\2 as \1`."),
    (rf"^({_NAME})\s*(?:<-|=)\s*([^\s~]+\s*~.*)", r"Write `fit \2 as \1`."),
    (rf"^(?:let\s+)?(?:{_NAME}\$)?({_NAME})\s*<-\s*(.*)", r"Write `let \1 = \2`."),
    (rf"^({_NAME})\s*=\s*(.*)", r"Write `let \1 = \2`."),
    (r"^([^\s~]+\s*~.*)", r"Write `fit \1`."),
    (
        r"^step\s+(?!forward|backward|both)([^\s~]+\s*(?:~.*|$))",
        r"Say which way to search: `step forward \1`, or `backward`, or `both`.",
    ),
    (r"^split\s+\d+\s*[/:]\s*(\d+)", r"Write `split test \1%`."),
    (r"^(?:read|open|import)\s+(\S+\.\w+)", r"Write `load \1`."),
    (
        rf"^(fit|plot)\s+({_NAME})(?:\s*=|\s+(?:on|by|vs\.?|against)\s)\s*([^~]*)$",
        r"Write `\1 \2 ~ \3`.",
    ),
    (r"^fit\s+([^~]*~.*\sby\s.*)", r"`fit` makes one model. To search, write `step both \1`."),
    (rf"^(?:{_MAKING})\s.*\s(?:if\s|subset\s*=)\s*(.*)", r"Write `where \1`."),
    (r"^plot\s.*~.*\s(?:where|if)\s+(.*)", r"Choose the rows first, with `filter \1`."),
    (
        rf"^(?:filter|let .*=)\s*(\S+)\s*([<>]=?)\s*({_NAME})\s*([<>]=?)\s*(\S+)",
        r"Make it two comparisons: `\1 \2 \3 and \3 \4 \5`.",
    ),
    (r"^[^(]*[<>=]\s*(\d+),(\d{3})\b", r"Numbers take no thousands marks: write `\1\2`."),
    (r"^split\s+([\d.]+%?)", r"Write `split test \1`."),
    (r"\*\*", "Powers are written with `^`: `x^2`."),
    (r"[²³]", "Powers are written with `^`: `x^2`. A name with ² in it needs backticks."),
    (r"^[-+*~]", "To go on over a line, put the operator at the end of the line above."),
    (r"%in%", "Write `x in (a, b)`."),
    (r"%>%|\|>", "There are no pipes: each statement works on the current data."),
    (rf"{_NAME}\$({_NAME})", r"Columns need no data set in front: write `\1`."),
    (r"""\w\[['"](.*?)['"]\]""", r"Columns need no data set in front: write `\1`."),
    (r",\s*data\s*=", "Leave out `data =`: a statement works on the current data."),
    (r"\b(by|family|weights|seed|folds|max|lambda|level)\s*=", r"Leave out the `=` after `\1`."),
    (r"\bseparator\s*;", 'A `;` ends a statement, so quote it: `separator ";"`.'),
    (r"~.*\(.*\|.*\)", "Random effects are not supported. A category can be a term: `+ group`."),
    (
        rf"^(?!plot)[^~]*~[^|]*\|\s*({_NAME})",
        r"For an intercept at each level, add it as a term: `+ factor(\1)`.",
    ),
    (rf"^plot.*~[^|]*\|\s*({_NAME})", r"For a panel at each level, write `facet \1`."),
    (r"&", "Write `and`."),
    (r"\|", "Write `or`."),
    (r"!(?!=)", "Write `not`."),
]
_STATA_MODELS = {
    "reg": "",
    "regress": "",
    "logit": " family binomial",
    "logistic": " family binomial",
    "poisson": " family poisson",
}


def habit_hint(statement: str) -> str | None:
    statement = statement.strip()
    words = statement.partition(",")[0].split()
    if len(words) > 2 and "~" not in statement and words[0] in _STATA_MODELS:
        terms = [re.sub(r"^i\.(.*)", r"factor(\1)", word) for word in words[2:]]
        return f"Write `fit {words[1]} ~ {' + '.join(terms)}{_STATA_MODELS[words[0]]}`."
    if found := re.match(r"split\s+train(?:ing)?\s+(\d*\.?\d+)(%?)(.*)", statement):
        percent = float(found[1]) * (1 if found[2] or float(found[1]) > 1 else 100)
        return f"Name the share to hold out: `split test {abs(100 - percent):g}%{found[3]}`."
    for pattern, hint in _HABITS:
        if found := re.search(pattern, statement):
            return found.expand(hint).replace(" `.", "`.")
    return None
