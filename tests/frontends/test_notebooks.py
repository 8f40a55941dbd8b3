"""The kernel and the cell magic, each in a real kernel."""

import json
import os
import re
import subprocess
import sys
from unittest import mock

import jupyter_kernel_test
import nbclient
import nbformat
import pytest
from bs4 import BeautifulSoup
from conftest import ROOT
from jupyter_client.manager import start_new_kernel

FROM_THE_CHECKOUT = {"JUPYTER_PATH": str(ROOT / "share" / "jupyter")}


class TestProtocol(jupyter_kernel_test.KernelTests):
    kernel_name = language_name = "modeldsl"
    file_extension = ".mdsl"
    completion_samples = ({"text": "crossv", "matches": {"crossvalidate"}},)
    complete_code_samples = ("fit y ~ x",)
    incomplete_code_samples = ("fit y ~ x +",)
    invalid_code_samples = ("fit y ~ x x",)
    code_generate_error = "summary nothing"
    code_display_data = ({"code": "load example tips", "mime": "text/markdown"},)
    code_inspect_sample = "step"

    @classmethod
    def setUpClass(cls):
        with mock.patch.dict(os.environ, FROM_THE_CHECKOUT):
            super().setUpClass()


def test_installing_for_another_environment_names_this_python(tmp_path):
    command = [sys.executable, "-m", "modeldsl.frontends.notebook", "--install"]
    subprocess.run(command, env=os.environ | {"JUPYTER_DATA_DIR": str(tmp_path)}, check=True)
    ours, shipped = (
        json.loads((folder / "kernels" / "modeldsl" / "kernel.json").read_text())
        for folder in (tmp_path, ROOT / "share" / "jupyter")
    )
    assert ours == shipped | {"argv": [sys.executable, *shipped["argv"][1:]]}


class Notebook:
    """`first` is the line that each cell starts with."""

    def __init__(self, kernel_name, first):
        with mock.patch.dict(os.environ, FROM_THE_CHECKOUT):
            self.manager, self.client = start_new_kernel(kernel_name=kernel_name)
        self.first = first

    def run(self, code, hook=lambda message: None):
        messages = []
        self.client.execute_interactive(
            code, output_hook=lambda m: (messages.append(m), hook(m)), timeout=120
        )
        return [m for m in messages if m["msg_type"] not in ("status", "execute_input")]

    def cell(self, code, **options):
        return self.run(self.first + code, **options)

    def completed(self, code):
        code = self.first + code
        reply = self.client.complete(code, reply=True, timeout=60)["content"]
        return [(code[: reply["cursor_start"]] + m).split("\n")[-1] for m in reply["matches"]]

    def inspected(self, code):
        code, cursor = (self.first + code).replace("|", ""), (self.first + code).index("|")
        return self.client.inspect(code, cursor, reply=True, timeout=60)["content"]["data"]


@pytest.fixture(scope="module", params=[("modeldsl", ""), ("python3", "%%modeldsl\n")], ids=str)
def notebook(request):
    notebook = Notebook(*request.param)
    if notebook.first:
        notebook.run("%load_ext modeldsl")
    notebook.cell("load example tips; fit tip ~ bill as small")
    yield notebook
    notebook.client.stop_channels()
    notebook.manager.shutdown_kernel(now=True)


def test_results_come_as_text_html_and_markdown_and_plots_as_images(notebook):
    fitted, drawn = (message["content"] for message in notebook.cell("fit tip ~ bill\nplot"))
    assert all("Residual SE" in fitted["data"][f"text/{k}"] for k in ("plain", "html", "markdown"))
    without_styles = BeautifulSoup(fitted["data"]["text/html"], "html.parser").div.text
    assert "Rows 130 · R²" in without_styles
    assert drawn["data"]["image/png"].startswith("iVBOR")
    assert drawn["metadata"]["image/png"]["width"] < 900


def test_an_error_has_carets_and_no_traceback(notebook):
    *_, error = notebook.cell("head\nfit tip ~ bil")
    assert error["content"]["traceback"] == [
        "error: There is no column called `bil` in tips.",
        "2 | fit tip ~ bil",
        "  |           ^^^",
        "hint: Did you mean `bill`?",
    ]


@pytest.mark.parametrize("earlier", ["", "fit ~ ~\n", "fit tip ~ (bill\n", 'load "a\nhead\n'])
def test_completion_whatever_came_before(notebook, earlier):
    assert notebook.completed(earlier + "summary sm") == ["summary small"]
    assert notebook.completed(earlier + "fit tip ~ bill +\n gif") == [" gift_card"]


def test_completion_of_a_level_with_a_space(notebook):
    assert notebook.completed('filter meal == "Late N') == ['filter meal == "Late Night"']


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("sub|sets tip ~ .", "subsets"),
        ("step forward tip ~ . by bic|", "by bic"),
        ("fit tip ~ bi|ll", "Median"),
        ("head; evaluate small|", "small: tip ~ bill"),
        ("nonsense here\ncrossvalidate |", "crossvalidate"),
    ],
)
def test_help_at_the_cursor(notebook, code, words):
    assert words in notebook.inspected(code)["text/plain"]


def test_progress_and_an_interrupt(notebook):
    def interrupt(message):
        if "interrupt to stop" in str(message["content"]) and message["msg_type"] == "display_data":
            notebook.manager.interrupt_kernel()

    notebook.cell("step both tip ~ bill + meal")
    first, *_, cleared, error = notebook.cell("stability resamples 100000", hook=interrupt)
    assert re.match(r"resample [\d,]+ of 100,000", first["content"]["data"]["text/plain"])
    assert cleared["content"]["data"] == {"text/plain": ""}
    assert error["content"]["traceback"] == ["Stopped. That statement changed nothing."]
    assert "small: tip ~ bill" in str(notebook.cell("summary small"))


def executed(cells, kernel_name):
    book = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    with mock.patch.dict(os.environ, FROM_THE_CHECKOUT):
        nbclient.NotebookClient(book, kernel_name=kernel_name, allow_errors=True).execute()
    nbformat.validate(book)
    return [cell.outputs for cell in book.cells]


def test_a_notebook_goes_on_after_a_picture_that_cannot_be_drawn():
    cells = ["load example tips", "plot bill binwidth 1e308", "fit tip ~ bill"]
    _, failed, fitted = executed(cells, "modeldsl")
    assert "Traceback" not in str(failed)
    assert "<table>" in fitted[0].data["text/html"]


def test_the_magic_follows_the_notebooks_frames():
    cells = [
        "%load_ext modeldsl\n"
        "import pandas as pd\n"
        "t = pd.DataFrame({'y': [1, 3, 5, 8], 'g': pd.Categorical(list('aabb'))})",
        "%%modeldsl\nuse t\nfit y ~ g",
        "t['g'] = t.g.cat.reorder_categories(['b', 'a'])",
        "%%modeldsl\nuse t\nfit y ~ g",
        "t['y'] *= 10",
        "%%modeldsl t\nfit y ~ g",
        "print(modeldsl_session.model('m1').params.iloc[1].round(6), "
        "modeldsl_results[0].tables['coefficients'].estimate[1].round(6))",
        "modeldsl_results[0]",
    ]
    outputs = executed(cells, "python3")
    assert "g[b]" in outputs[1][-1].data["text/plain"]
    assert "g[a]" in outputs[3][-1].data["text/plain"]
    assert outputs[6][0].text == "4.5 -45.0\n"
    assert "<table>" in outputs[7][0].data["text/html"]
