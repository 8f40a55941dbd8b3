import pickle

import pytest

import modeldsl
from modeldsl.commands.help import catalogue
from modeldsl.core.results import Picture
from modeldsl.frontends.cli import main

EXAMPLES = {name: entry.script for name, entry in catalogue()["statements"].items()}


def drawn(result):
    return result.figure and str(modeldsl.Result(view=lambda: [Picture(result.figure())]))


@pytest.mark.parametrize("script", EXAMPLES.values(), ids=EXAMPLES)
def test_results_pickle(script):
    result = modeldsl.run(script)[-1]
    copy = pickle.loads(pickle.dumps(result))
    assert (str(copy), drawn(copy), copy.notes) == (str(result), drawn(result), result.notes)
    assert all(copy.tables[name].equals(table) for name, table in result.tables.items())


def test_a_result_that_cannot_be_drawn_still_pickles():
    copy = pickle.loads(pickle.dumps(modeldsl.Result(figure=lambda: 1 / 0, statement="fit")))
    assert copy.statement == "fit"
    with pytest.raises(ZeroDivisionError):
        copy.figure()


def test_a_result_prints_as_it_does_at_the_prompt(capsys):
    script = "load example tips; fit tip ~ bill"
    main(["-e", script])
    result = modeldsl.run(script)[-1]
    assert str(result) == capsys.readouterr().out.partition("> fit tip ~ bill\n")[2].rstrip()
    assert "<table>" in result._repr_html_()
    assert "| bill |" in result._repr_mimebundle_()["text/markdown"]
