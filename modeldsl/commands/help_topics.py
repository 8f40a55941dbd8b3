"""Help on the ideas behind the statements."""

from __future__ import annotations

from modeldsl.commands.registry import Help

_IDEAS = [
    Help(
        "formulas",
        "How to write a model.",
        "y ~ a + b        two predictors\n"
        "y ~ a * b        a + b + their interaction a:b\n"
        "y ~ (a + b)^2    the terms, and every pair's interaction\n"
        "y ~ . - id       every other column but id\n"
        "y ~ x + x^2      a curve; or poly(x, 3), or spline(x, 4)\n"
        "y ~ I(a / b)     arithmetic\n"
        "y ~ 0 + x        no intercept\n"
        "log(y) ~ factor(code)",
        "A name with spaces or symbols goes in backticks. `.` leaves out what would leak the "
        "response, dates, constants and identifiers, and says so.",
        "fit log(tip) ~ log(bill) * meal",
    ),
    Help(
        "expressions",
        "What `let`, `filter` and `I()` can compute.",
        "+ - * / ^    == != < <= > >=    and or not\n"
        'x in (1, 2)    x is missing    x is not missing    true false    "text"',
        'A bare word is a column, so text needs quotes. A date compares with "2024-03-01", and two '
        "dates subtract to days. `help functions` lists the functions.",
        'let big_dinner = bill > mean(bill) and meal in ("Dinner", "Late Night")',
    ),
    Help(
        "overfitting",
        "When a model learns the noise in its rows.",
        details=(
            "Every extra term fits the training rows a little better, even a term of pure noise, "
            "and a search picks out the luckiest ones. Such a model looks good and predicts "
            "badly. The cure is to judge it on rows that played no part in choosing it. In the "
            "example nothing is related to y, yet the search finds a model, and `crossvalidate` "
            "exposes it."
        ),
        example="load example noise\nstep backward y ~ . brief\ncrossvalidate",
    ),
    Help(
        "r-squared",
        "R² against adjusted R².",
        details="R² is the share of the response's variation that a model accounts for in its own "
        "rows. It can only rise when a term is added, so it always favours the largest model. "
        "Adjusted R² charges for each coefficient, and falls when a term adds less than noise "
        "would on average. Neither says how well the model predicts new rows; `evaluate` does.",
        example="load example noise\nfit y ~ x1 as one\nfit y ~ . as all\ncompare one, all",
    ),
    Help(
        "aic-differences",
        "Why AIC differs between programs.",
        details=(
            "Only differences in AIC matter, so programs add different constants. modeldsl "
            "reports R's AIC(), which counts a linear model's variance as a parameter. "
            "statsmodels and Stata do not, so theirs is 2 lower. R's step() also drops the "
            "likelihood's constant; `by extractaic` prints that one. All of them choose the same "
            "model. Never compare values from different programs, or from different rows."
        ),
        example=(
            "step forward tip ~ bill + party by aic brief\n"
            "step forward tip ~ bill + party by extractaic brief"
        ),
    ),
    Help(
        "p-values",
        "What a p-value says, and why a search spoils it.",
        details=(
            "A p-value is the chance of an estimate this far from zero if the term had no "
            "effect. It assumes that the term was named before anyone saw the data. A search "
            "keeps just the terms whose p-values came out small, some of them by luck, so "
            "afterwards they are too small. `confirm` gives p-values that allow for the search."
        ),
        example="load example noise\nstep backward y ~ . brief\nconfirm",
    ),
    Help(
        "validation-sets",
        "Choosing a model's size on rows that were set aside.",
        details=(
            "After a search of `each size`, `evaluate` scores every size's model on the test rows, "
            "and `crossvalidate` does so in folds. A search `by METRIC on DATA` goes further, and "
            "lets those rows choose the terms too."
        ),
        example="split test 50%\nsubsets tip ~ bill + party + meal + alcohol each size\nevaluate",
    ),
    Help(
        "hierarchy",
        "Why a search keeps a and b while a:b is in.",
        details=(
            "An interaction without its main effects, or x^2 without x, makes a model that "
            "changes when the zero of a scale does. So a search lets a term in only with those "
            "below it, and moves a category's levels together. Write I(x^2) for a square that "
            "may stand alone."
        ),
        example="step backward tip ~ bill * meal + bill^2",
    ),
    Help(
        "collinearity",
        "When predictors say the same thing.",
        details=(
            "If other terms nearly determine a predictor, the data cannot tell whose effect is "
            "whose. Their coefficients get wide intervals and a search picks among them by "
            "chance, though predictions are unharmed. A VIF of 10 means ten times the variance "
            "that the coefficient would otherwise have."
        ),
        example="load example longley\nfit TOTEMP ~ .\ndiagnose",
    ),
    Help(
        "logistic",
        "Models for yes-or-no outcomes.",
        details=(
            "A response with two levels gets logistic regression, and the second level is the "
            "event; `factor ... baseline` swaps them. For a column of 0 and 1, add `family "
            "binomial`. An odds ratio of 2 means that one more unit doubles the odds. If some "
            "values of a predictor foretell the outcome without fail, that is separation, and "
            "its estimate is unbounded."
        ),
        example="fit alcohol ~ bill + meal\nexplain\nevaluate",
    ),
    Help(
        "standard-errors",
        "Classical, robust and clustered errors.",
        details=(
            "Classical errors take the family at its word. `robust` errors hold when the spread "
            "is not as the family says, and `cluster COLUMN` errors also when the rows of a group "
            "are related; they need many groups. On a statement that makes a model, they hold for "
            "all its intervals and tests. On `summary`, they are for that table alone."
        ),
        example="fit tip ~ bill + meal robust\nanova type 2",
    ),
    Help(
        "overdispersion",
        "Counts that vary more than a Poisson model allows.",
        details=(
            "`family poisson` models the logarithm of an expected count, so its coefficients "
            "give rate ratios. If rows differ in exposure, add `offset(log(exposure))`. Real "
            "counts often vary more than it allows; modeldsl then warns, and `family negbin` or "
            "`family quasipoisson` gives honest errors."
        ),
        example="fit party ~ meal family poisson\nexplain",
    ),
    Help(
        "gaps",
        "What happens to missing values.",
        details=(
            "A model leaves out the rows that lack any of its columns, and says how many. A "
            "search uses the rows that are complete for its whole scope, so that all candidates "
            "are judged alike. Losing over half is refused until you accept it with `drop "
            "missing`."
        ),
        example='let rating = if(party > 1, tip, number("none"))\nfill missing rating with median',
    ),
]
IDEAS = {idea.topic: idea for idea in _IDEAS}

# Other words for a topic, and the clauses that one explains.
SYNONYMS = {
    "formula": "formulas",
    "interaction": "formulas",
    "r squared": "r-squared",
    "rsquared": "r-squared",
    "r²": "r-squared",
    "adjusted r2": "adjr2",
    "p-value": "p-values",
    "missing": "gaps",
    "vif": "collinearity",
    "separation": "logistic",
    "family": "families",
    "link": "families",
    "survival": "cox",
    "surv": "cox",
    "robust": "standard-errors",
    "cluster": "standard-errors",
    "weighted": "evaluate",
    "stepwise": "step",
    "forward": "step",
    "backward": "step",
    "both": "step",
    "by": "criteria",
    "weights": "fit",
    "folds": "crossvalidate",
    **dict.fromkeys(("group", "after", "stratify", "repeats"), "crossvalidate"),
    **dict.fromkeys(("smooth", "loess", "band", "jitter", "label", "roc"), "plot"),
    "validation": "validation-sets",
    "validation set": "validation-sets",
    "gam": "spline",
    "where": "fit",
    "calibration": "calibration_slope",
    "grouped": "lasso",
    "lambda": "lasso",
    "example": "examples",
}
