import errno
import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import COMMAND, ROOT

from modeldsl.frontends.cli import main
from modeldsl.io.writing import write

START = "load example tips; "


@pytest.fixture
def call(capsys):
    def call(*arguments):
        try:
            status = main(arguments)
        except SystemExit as exit_:
            status = exit_.code
        return status, *capsys.readouterr()

    return call


def process(*arguments, **options):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, timeout=100, **options)


EXAMPLES = sorted([*ROOT.glob("examples/*.mdsl"), *ROOT.glob("examples/lessons/*.mdsl")])


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda path: path.stem)
def test_examples_run_and_fit_80_columns(script, call):
    status, out, err = call(str(script))
    assert (status, err) == (0, "")
    assert max(map(len, out.splitlines())) <= 80
    assert "\x1b" not in out


def test_the_simulated_data_is_what_its_script_writes():
    subprocess.run([sys.executable, ROOT / "examples" / "simulate.py", "."], check=True)
    for name in ("tips.csv", "tips-test.csv", "noise.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(name), pd.read_csv(ROOT / "examples" / name))


def test_json_has_a_line_for_each_statement_and_then_the_error(call):
    status, out, _ = call(
        "--format", "json", "-e", START + "FIT tip ~ 1\nlet x = 1 / 3; head 1\n  fit y ~ x"
    )
    loaded, fitted, let, head, failed = map(json.loads, out.splitlines())
    assert status == 1
    assert (loaded["statement"], fitted["statement"], let["line"]) == ("load", "fit", 2)
    assert fitted["tables"]["model"][0]["f"] is None
    assert head["tables"]["rows"][0]["x"] == 1 / 3
    assert (failed["error"]["line"], failed["error"]["column"]) == (3, 7)


def test_nothing_runs_unless_all_of_it_parses(call):
    assert call("-e", START + "save data to a.csv; fit tip ~")[:2] == (1, "")
    assert not Path("a.csv").exists()


def test_strict_turns_a_warning_into_an_error(call):
    script = START + "fit tip ~ bill; predict at bill = 1000; save to a.csv"
    status, _, err = call("--strict", "-e", script)
    assert (status, "Extrapolation" in err, Path("a.csv").exists()) == (1, True, False)
    assert call("-e", script)[0] == 0


def test_check_finds_every_error_and_reads_no_data(call):
    assert call("--check", "-e", "load absent.csv; fit y ~ x; evaluate m1 rmse")[0] == 0
    for script, lines in {
        "load a.csv\nfit ~ x\nstep both y ~ x by aicx\nfit y ~ a b\nfit y ~ f(x)": [2, 3, 4, 5],
        "fit y ~ x as a\nload a.csv\nsummary b\nsplit test 5": [1, 3, 4],
        "load a.csv\nevaluate": [2],
    }.items():
        status, out, _ = call("--check", "--format", "json", "-e", script)
        assert (status, [json.loads(line)["error"]["line"] for line in out.splitlines()]) == (
            1,
            lines,
        )


@pytest.mark.parametrize(
    "arguments",
    [
        ["absent.mdsl"],
        ["--what"],
        ["tips.csv"],
        ["-e", "list", "--report", "a.doc"],
        ["-e", "list", "--set", "n"],
        ["-e", "list", "--watch"],
        ["-e", "list", "--hide-statements"],
    ],
)
def test_a_wrong_call(arguments, call):
    assert call(*arguments)[0] == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_script_from_windows_and_a_slide(encoding, call):
    script = (
        "load example tips\r\nfilter meal ≠ “Late Night”\r\nfit\u00a0tip ∼ bill − 1 \\\r\n as ‘a’"
    )
    Path("a.mdsl").write_bytes(script.replace("‘a’", "größe").encode(encoding))
    assert "größe: tip ~ 0 + bill" in call("a.mdsl")[1]


def test_text_from_a_file_cannot_drive_the_terminal(call):
    Path("d.csv").write_text("y,g\x1b[2J\n1,\x1b[31ma\n2,\x1b[31ma\n4,[bold]b\n3,[bold]b\n")
    status, out, _ = call("-e", "load d.csv; head; describe; fit y ~ .; explain; plot")
    assert (status, "\x1b" in out, "[bold]b" in out) == (0, False, True)


@pytest.mark.parametrize("arguments", [["--help"], ["--check", "-e", "load a.csv; fit y ~ x"]])
def test_light_calls_do_not_import_the_heavy_libraries(arguments):
    done = process(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 0
    assert b"argparse" in done.stderr
    assert not any(name in done.stderr for name in (b"pandas", b"scipy", b"statsmodels"))


def test_piped_input_in_an_ascii_locale_with_no_home_to_write_to():
    Path("home").write_text("a file, so nothing can be made under it")
    homes = dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"], str(Path("home").resolve())
    )
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    script = START + "let é = tip; fit é ~ bill; plot; plot to a.png"
    done = process(input=script.encode(), env=os.environ | homes | locale)
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"Residual SE" in done.stdout


@pytest.mark.parametrize("kind", ["text", "json"])
def test_a_closed_pipe_is_quiet(kind):
    arguments = [*COMMAND, "--format", kind, "-e", START + "head 100; " * 5 + "save to a.csv"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.close()
        assert child.stderr.read() == b""
    assert (child.returncode, Path("a.csv").exists()) == (0, True)


@pytest.mark.skipif(sys.platform != "linux", reason="uses the shell and /dev/full")
@pytest.mark.parametrize(
    ("ending", "redirection", "status"),
    [("", ">&-", 0), ("", "2>&-", 0), ("use x", ">&- 2>&-", 1), ("use x", "2>/dev/full", 1)],
)
def test_closed_streams(ending, redirection, status):
    arguments = [*COMMAND, "-e", f"{START}save data to a.csv; {ending}"]
    done = subprocess.run(
        ["sh", "-c", f'"$@" {redirection}', "sh", *arguments], capture_output=True
    )
    assert (done.returncode, done.stderr, Path("a.csv").exists()) == (status, b"", True)


def test_a_closed_pipe_on_windows(monkeypatch):
    class Closed(io.TextIOWrapper):
        def write(self, text):
            raise OSError(errno.EINVAL, "Invalid argument")

    with Closed(Path("out").open("wb")) as stream:
        with pytest.raises(OSError, match="Invalid"), monkeypatch.context() as patch:
            patch.setattr(sys, "platform", "linux")
            write(stream, "text")
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", "win32")
            write(stream, "text")


def test_a_word_cannot_replace_a_number_in_an_expression(call):
    script = "load example tips; param lim = 0; expect bill > $lim"
    status, _, err = call("-e", script, "--set", "lim=abc")
    assert (status, '`$lim` is "abc", which is not a number' in err) == (1, True)
    assert call("-e", script, "--set", "lim=tip")[0] == 0


def test_set_overrides_a_parameter(call):
    script = START + "param n = 1; param name = a; head $n; save to $name.csv"
    assert call("-e", script, "--set", "n=3", "--set", "name=x=y; quit")[0] == 0
    assert len(pd.read_csv("x=y; quit.csv")) == 3
    for check in ([], ["--check"]):
        status, _, err = call("-e", script, "--set", "nam=b", *check)
        assert (status, "Did you mean `name`?" in err) == (1, True)


def test_an_interrupt_exits_with_130():
    arguments = [
        *COMMAND,
        "--format",
        "json",
        "-e",
        START + "step both tip ~ bill + meal; stability resamples 1e5",
    ]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.readline(), child.stdout.readline()
        child.send_signal(signal.SIGINT)
        assert b"Traceback" not in child.stderr.read()
    assert child.returncode == 130


LIMITS = {
    "fit c0 ~ .^6": "5,000 terms",
    "fit c0 ~ " + "(" * 10_000 + "c1" + ")" * 10_000: "100 deep",
    "let x = " + "-" * 10_000 + "c1": "100 deep",
    "let x = c1" + "^2" * 10_000: "100 deep",
    "fit c0 ~ poly(c1, 1000000)": "1 to 100",
    "fit c0 ~ c1^1000000": "limit of 100",
    "fit c0 ~ factor(row())": "limit in a model is 1,000",
    "fit c0 ~ factor(a):factor(b):factor(c):factor(d)": "the limit is 100,000",
    "step forward c0 ~ c1; stability resamples 1e12": "limit is 100,000",
    "plot c0 binwidth 1e-12": "2,000 bins",
    "#" * 1_000_001: "1 MB",
}


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory and time with setrlimit")
def test_each_limit_is_refused_by_name_under_a_cap():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(3000, 57))).add_prefix("c")
    table.assign(**{name: random.integers(0, 900, 3000) for name in "abcd"}).to_csv(
        "d.csv", index=False
    )
    program = """if True:
        import json, resource, sys, modeldsl
        session = modeldsl.Session()
        session.run("load d.csv; fit c0 ~ c1")
        resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
        for script in json.load(sys.stdin):
            try:
                session.run(script)
            except modeldsl.ScriptError as error:
                print(error)
    """
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    out = subprocess.check_output(
        [sys.executable, "-c", program], input=json.dumps(list(LIMITS)), text=True, env=environment
    )
    for line, words in zip(out.splitlines(), LIMITS.values(), strict=True):
        assert words in line


def test_what_is_just_within_the_limits_runs(call):
    nested = "bill"
    for _ in range(99):
        nested = f"(1 * {nested} + 0)"
    assert (
        call(
            "-e", START + f"fit tip ~ I({nested}); explain; let x = {' + '.join(['bill'] * 5000)}"
        )[0]
        == 0
    )
