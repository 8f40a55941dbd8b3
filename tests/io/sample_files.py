"""One small table, and the means to write it in many ways and load it."""

from pathlib import Path

import pandas as pd

import modeldsl

ROWS = [
    (1250.5, 52, "None"),
    (-980.25, 38, "Café"),
    (2100.0, 88, "Old Park"),
    (1675.75, 70, "None"),
]


CLEAN = pd.DataFrame(ROWS, columns=["cost", "area", "view"])


BODY = "g,x,y\na,1,2.5\nb,2,3.1\nc,4,4.9\nd,7,8.2\ne,9,9.7\n"


def text(separator=",", number=str, header="cost,area,view", end="\n", before="", after=""):
    lines = [header.replace(",", separator)]
    lines += [separator.join([number(cost), str(area), view]) for cost, area, view in ROWS]
    return before + end.join(lines) + end + after


def continental(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


def loaded(content, clauses="", name="d.csv"):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    session = modeldsl.Session()
    (result,) = session.run(f"load {name} {clauses}")
    return session.data(), result


def assert_clean(frame):
    assert list(frame.columns) == ["cost", "area", "view"]
    assert list(frame.itertuples(index=False, name=None)) == ROWS
