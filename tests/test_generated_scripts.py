"""Generated and mangled scripts, on awkward tables, give a result or a proper error."""

import random
import warnings
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from conftest import ROUNDS

import modeldsl
from modeldsl.binding.scripts import check_script
from modeldsl.core.errors import InternalError
from modeldsl.core.results import Picture
from modeldsl.expressions.functions import FUNCTIONS, TERM_FUNCTIONS
from modeldsl.families import FAMILIES
from modeldsl.frontends.prompt.suggestions import suggestions
from modeldsl.models.metrics import METRICS
from modeldsl.render import documents, json_lines
from modeldsl.render.terminal import as_text
from modeldsl.search.criteria import CRITERIA
from modeldsl.syntax.grammar import grammar, keywords
from modeldsl.syntax.parser import parse
from modeldsl.syntax.printing import written

COLUMNS = ["y", "y", "x", "x", "z", "g", "g", "k", "b", "by", "`a b`", "देश", "when", "odd", "cooks"]
SUFFIXES = ["csv", "csv", "xlsx", "json", "md", "tex", "parquet", "html", "model", "sql", "py", "R"]
RESPONSES = ["y", "y", "y", "b", "k", "g", "by", "log(y)", "odd", "survival(y, b)"]
WORDS = {
    "COLUMN": COLUMNS,
    "NUMBER": ["0", "1", "2", "2", "3", "5", "0.5", "20%", "1e300", "$x"],
    "STRING": ['"a"', "'2024-03-01'", '""'],
    "VALUE": ["a", "1", "-2.5", "mean", "true", "2024-03-01"],
    "MODEL": ["m1", "m2", "m3"],
    "MODEL_OR_METRIC": ["m1", "m2", *METRICS],
    "DATA_OR_MODEL": ["d", "e", "m1", "train", "test"],
    "DATA": ["d", "e", "test", "out.csv"],
    "NEW_NAME": ["m1", "e", "x", "new"],
    "CRITERION": [*CRITERIA, "rmse", "auc"],
    "FAMILY": list(FAMILIES),
    "LINK": ["log", "logit", "probit", "cloglog", "inverse", "identity"],
    "TABLE": ["data", "script", "model"],
    "PATH": [f"out.{suffix}" for suffix in SUFFIXES],
    "DEFAULT": ["x", "2", "out.csv"],
    "MARK": [",", "tab"],
    "EXAMPLE": ["unknown"],
    "TOPIC": ["fit", "?"],
    "SIGN": "+++-",
    "TIMES": "**/",
    "COMPARATOR": ["<", "==", ">="],
    **{
        "TILDE": "~",
        "CARET": "^",
        "COLON": ":",
        "DOT": ".",
        "EQUALS": "=",
        "COMMA": ",",
        "LPAR": "(",
        "RPAR": ")",
    },
}
TERMS = [
    *COLUMNS[:-1],
    ".",
    "0",
    "x:g",
    "g * b",
    "x^2",
    "factor(k)",
    "offset(z)",
    "poly(x, 2)",
    "spline(z, 2)",
    "log(k + 1)",
]
TERMS += ["scale(x)", "I(x > mean(x))", "cut(z, 0)", "x:z", "bspline(x, 0)", "m1"]
RULES = defaultdict(list)
for rule in grammar().rules:
    RULES[rule.origin.name].append([symbol.name for symbol in rule.expansion])


def generate(symbol, chance, depth=0):
    if symbol == "formula" and chance.random() < 0.9:  # most drawn formulas would fail at once
        response = chance.choice(RESPONSES)
        return f"{response} ~ {' + '.join(chance.sample(TERMS, chance.randint(1, 4)))}"
    if symbol == "atom" and chance.random() < 0.2:
        name, function = chance.choice(list((FUNCTIONS | TERM_FUNCTIONS).items()))
        arguments = [
            generate("expression", chance, depth + 3) for _ in range(function.arguments[0])
        ]
        return f"{name}({', '.join(arguments)})"
    if symbol not in RULES:
        return keywords().get(symbol) or chance.choice(WORDS[symbol])
    weights = [
        1 if symbol == "_statement" else (1 + depth / 3) ** (-2 * len(parts))
        for parts in RULES[symbol]
    ]
    if symbol == "atom":
        weights = [5 if parts == ["COLUMN"] else 1 / len(parts) ** 2 for parts in RULES[symbol]]
    parts = chance.choices(RULES[symbol], weights)[0]
    return " ".join(generate(part, chance, depth + 1) for part in parts)


def mangled(text, chance):
    at = chance.randrange(len(text) + 1)
    return (
        text[:at]
        + "".join(chance.choices("()`\"'~;\n\\#,.=*^-é“\0 1a", k=chance.randint(0, 2)))
        + text[at + chance.randint(0, 3) :]
    )


def awkward_table(seed):
    random = np.random.default_rng(seed)
    n = int(random.choice([1, 2, 3, 5, 12, 30, 30, 30, 60]))
    odd = [
        np.nan,
        7.0,
        "one",
        np.arange(n).astype(str).astype(object) + "th",
        np.r_[np.inf, np.ones(n - 1)],
    ]
    odd += [
        random.normal(size=n) * 1e200,
        random.normal(size=n) * 1e-200,
        np.r_[1.0, np.zeros(n - 1)],
    ]
    return pd.DataFrame(
        {
            "y": np.exp(random.normal(size=n)),
            "x": random.normal(size=n),
            "z": np.where(random.random(n) < 0.1, np.nan, random.normal(size=n)),
            "g": random.choice(["a", "b", "<c>", None], n, p=[0.5, 0.35, 0.1, 0.05]),
            "k": random.poisson(1.5, n),
            "b": random.random(n) < 0.4,
            "by": random.integers(1, 4, n),
            "a b": random.choice(["1", "2", "3", "x"], n),
            "देश": random.choice(["भारत", "日本"], n),
            "when": pd.Timestamp("2024-03-01") + pd.to_timedelta(random.integers(0, 90, n), "D"),
            "odd": odd[seed % len(odd)],
        }
    )


def exercise(result):
    """Everything that could be done with a result."""
    json_lines.result_line(result)
    documents.html_fragment(
        [item for item in documents.items_of(result) if not isinstance(item, Picture)]
    )
    return as_text(result)


@pytest.mark.parametrize("seed", range(16 * ROUNDS))
def test_generated_scripts(seed):
    chance = random.Random(seed)
    session = modeldsl.Session({"e": awkward_table(seed + 1), "d": awkward_table(seed)})
    for _ in range(150):
        text = generate(
            chance.choice(["_statement"] * 4 + ["fit", "step", "subsets", "let"]), chance
        )
        text = mangled(text, chance) if chance.random() < 0.15 else text
        is_slow = text.startswith(("stability", "bootstrap", "confirm", "resimulate"))
        text += " resamples 3" * is_slow + "; plot" * (chance.random() < 0.15)
        print(text)
        with warnings.catch_warnings(record=True) as raw:
            warnings.simplefilter("always")
            check_script(text)
            suggestions(text[: chance.randint(0, len(text))], session.workspace)
            before = dict(session.workspace.named), session.workspace.current_data
            try:
                for result in session.execute(text):
                    assert all(
                        len(line) <= 80 for line in exercise(result).splitlines() if line.isascii()
                    )
                    before = dict(session.workspace.named), session.workspace.current_data
                    if "model" in result.tables:
                        formula = result.tables["model"].formula[0]
                        parsed = parse(f"fit {formula}")[0].clauses[0].values[0]
                        assert f"{written(parsed.response)} ~ {written(parsed.terms)}" == formula
            except InternalError as error:
                raise error.__cause__ from None
            except modeldsl.ScriptError as error:
                assert error.hint
                assert error.span
                assert as_text(error)
                assert (session.workspace.named, session.workspace.current_data) == before
        assert not raw, str(raw[0])


@pytest.mark.parametrize("seed", range(4 * ROUNDS))
def test_a_printed_expression_parses_back_the_same(seed):
    chance = random.Random(seed)
    for _ in range(200):
        (value,) = parse(f"filter {generate('expression', chance, -2)}")[0].clauses[0].values
        assert parse(f"filter {written(value)}")[0].clauses[0].values == (value,)


@pytest.mark.parametrize(
    "name",
    ["2019", "1e5", "1e", "true", "not", "a`b", ".", "m²", "a-b", "step", "हिंदी", "x.1", "1st"],
)
def test_a_printed_formula_gives_the_same_model(name):
    session = modeldsl.Session(
        {"d": pd.DataFrame({"y": [1, 3, 2, 5], name: [1, 2, 4, 4], "z": [0, 1, 1, 0]})}
    )
    first = session.run("fit y ~ .")[0].tables
    again = session.run(f"fit {first['model'].formula[0]}")[0].tables
    assert again["coefficients"].equals(first["coefficients"])


def test_a_table_with_no_rows_is_refused():
    with pytest.raises(modeldsl.ScriptError, match="no rows"):
        modeldsl.run("describe", {"d": awkward_table(0).head(0)})
