"""help."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping

import pandas as pd

from modeldsl.binding import script_requests as requests
from modeldsl.commands.help_topics import IDEAS, SYNONYMS
from modeldsl.commands.registry import STATEMENT_HELP, Help, command
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Block, Code, Heading, Paragraph, Result, Table
from modeldsl.data.examples import EXAMPLES
from modeldsl.expressions.functions import FUNCTIONS, TERM_FUNCTIONS
from modeldsl.families import FAMILIES
from modeldsl.families.family import Family
from modeldsl.models.metrics import METRICS
from modeldsl.search.criteria import CRITERIA
from modeldsl.syntax.vocabulary import statement_words


def _example(usable: Callable[[Family], Collection[str]], name: str) -> str:
    """A fit of the first family that can use a metric or a criterion."""
    return next(family.example for family in FAMILIES.values() if name in usable(family))


def _search_by(criterion: str) -> str:
    fit = _example(lambda family: family.criteria, criterion)
    return f"{fit.replace('fit ', 'step forward ')} by {criterion}"


def catalogue() -> dict[str, Mapping[str, Help]]:
    """Every topic, by kind. Criteria, metrics and functions come from their own tables."""
    return {
        "statements": {word: STATEMENT_HELP[word] for word in statement_words()},
        "criteria": {
            name: Help(name, c.summary, example=_search_by(name)) for name, c in CRITERIA.items()
        },
        "metrics": {
            name: Help(
                name,
                m.summary,
                example=f"{_example(lambda f: f.metrics + f.other_metrics, name)}\nevaluate {name}",
            )
            for name, m in METRICS.items()
        },
        "families": {
            name: Help(
                name,
                f.summary,
                f"family {name} [link {'|'.join(k.name for k in f.links)}]",
                example=f.example,
            )
            for name, f in FAMILIES.items()
        },
        "functions": {
            name: Help(name, f.summary, f.usage, example=f.example)
            for name, f in (FUNCTIONS | TERM_FUNCTIONS).items()
        },
        "ideas": IDEAS,
        "examples": {
            name: Help(name, example.summary, example=f"load example {name}")
            for name, example in EXAMPLES.items()
        },
    }


def _index(kind: str, entries: Mapping[str, Help]) -> Table:
    table = pd.DataFrame({"": list(entries), " ": [entry.summary for entry in entries.values()]})
    return Table(table, kind.title())


def _page(entry: Help) -> Iterator[Block]:
    yield Heading(entry.topic)
    yield Paragraph(entry.summary)
    if entry.usage:
        yield Code(entry.usage)
    if entry.details:
        yield Paragraph(entry.details, spaced=True)
    yield Heading("Example")
    yield Code(entry.script)


@command(
    requests.Help,
    Help(
        "help",
        "Explain a statement, criterion, metric, function or idea.",
        "help [TOPIC]",
        example="help bic",
    ),
)
def help_(request: requests.Help, workspace: Workspace) -> Result:
    kinds = catalogue()
    topic = request.topic.text.lower().removesuffix("()") if request.topic else "statements"
    topic = SYNONYMS.get(topic, topic)
    if topic in kinds:
        others = phrasing.listing((f"`help {kind}`" for kind in kinds if kind != topic), last="or")
        first = next(iter(kinds[topic]))
        blocks: list[Block] = [
            _index(topic, kinds[topic]),
            Paragraph(f"For one of these, try `help {first}`. See also {others}.", spaced=True),
        ]
        return Result(view=lambda: blocks)
    pages = [entry for entries in kinds.values() for entry in entries.values()]
    for words in (topic, topic.replace(" ", "-"), *topic.split()[:1]):
        if found := [entry for entry in pages if entry.topic.lower() == words]:
            return Result(view=lambda: [block for entry in found for block in _page(entry)])
    known = [*kinds, *SYNONYMS, *(entry.topic for entry in pages)]
    hint = phrasing.did_you_mean(topic, known) or "`help` alone lists the topics."
    raise ScriptError(f"There is no help on `{topic}`.", hint, request.given.get("topic"))
