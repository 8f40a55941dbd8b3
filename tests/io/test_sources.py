"""Paths, patterns, packed files and addresses."""

import bz2
import contextlib
import gzip
import http.server
import io
import lzma
import re
import threading
import time
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import failure, last
from sample_files import CLEAN, assert_clean, loaded, text

from modeldsl.io.loading import files_of


def test_a_decimal_mark_carries_over_to_a_file_that_does_not_show_its_own():
    Path("a1.txt").write_text("x\ty\n1.500\t2,5\n900\t3\n2.000\t1\n")
    Path("a2.txt").write_text("x\ty\n1.125\t2\n2.375\t3\n")
    assert list(loaded(None, name="a*.txt")[0].x) == [1500, 900, 2000, 1125, 2375]
    assert list(last("load a1.txt; fit y ~ x; predict on a2.txt").tables["predictions"].x) == [
        1125,
        2375,
    ]


def test_a_test_file_is_read_as_the_training_file_was():
    Path("a.csv").write_text("y,g,x\n1,NA,5%\n2,b,7%\n3,NA,8%\n5,b,1%\n")
    Path("b.csv").write_text("X;G;Y\n5,0%;NA;1\n7,0%;b;2\n8,0%;NA;3\n1,0%;b;5\n")
    Path("c.csv").write_text("y,g,x\n1,NA,5\n")
    start = 'load a.csv missing ""; fit y ~ g + x; evaluate '
    assert last(start + "on b.csv").tables["metrics"].equals(last(start).tables["metrics"])
    assert "percent signs only in a" in failure(start + "on c.csv")


def test_stacking():
    Path("m1.csv").write_text("cost,area,view\n1250.5,52,None\n-980.25,38,Café\n")
    Path("m2.csv").write_text("VIEW;Area;Cost\nOld Park;88;2100\nNone;70;1675,75\n")
    assert_clean(loaded(None, name="m*.csv")[0])
    Path("m3.csv").write_text("cost,view\n1,a\n")
    assert "m3.csv has none" in failure("load m*.csv")
    assert "No file matches" in failure("load z*.csv")


@pytest.mark.parametrize(
    ("first", "second", "words", "values"),
    [
        (["1,234", "2,345"], ["1", "2"], "In m1.csv", None),
        (["1,5", "2,25"], ["1,234", "2,345", "k.A."], "k.A.", [1.5, 2.25, 1.234, 2.345]),
        (["1.5", "2.25"], ["1,234", "2,5", "k.A."], "k.A.", [1.5, 2.25, 1.234, 2.5]),
        (["$1", "$2"], ["€3", "€4"], "currencies", [1, 2, 3, 4]),
    ],
)
def test_stacking_keeps_every_doubt_and_each_file_s_decimal_mark(first, second, words, values):
    for name, cells in (("m1.csv", first), ("m2.csv", second)):
        Path(name).write_text("x;y\n" + "".join(f"{c};{i}\n" for i, c in enumerate(cells)), "utf-8")
    assert words in failure("load m*.csv; fit y ~ x")
    if values:
        assert list(last("load m*.csv; let x = number(x); head").tables["rows"].x[:4]) == values


def test_addresses(monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            time.sleep(1 if "slow" in self.path else 0)
            body = text().encode()
            self.send_response(404 if "absent" in self.path else 200)
            self.send_header("Content-Length", len(body) + ("short" in self.path))
            with contextlib.suppress(ConnectionError):  # the slow answer comes too late
                self.end_headers()
                self.wfile.write(body)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("modeldsl.io.downloads.TIMEOUT_SECONDS", 0.5)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        site = f"http://127.0.0.1:{server.server_port}"
        frame, result = loaded(None, name=f"{site}/flats.csv?raw=1")
        assert_clean(frame)
        assert result.tables["data"].name[0] == "flats"
        assert "404" in failure(f"load {site}/absent.csv")
        assert "cut short" in failure(f"load {site}/short.csv")
        assert "no answer in 0.5 seconds" in failure(f"load {site}/slow.csv")
        server.shutdown()
    assert "could not be fetched" in failure(f"load {site}/flats.csv")


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook():
    CLEAN.to_excel(buffer := io.BytesIO(), index=False)
    return buffer.getvalue()


def test_packed_files():
    lines = CLEAN.to_json(orient="records", lines=True).encode()
    packed = {
        "d.csv.bz2": bz2.compress(text().encode()),
        "d.jsonl.xz": lzma.compress(lines),
        "d.zip": zipped(**{"a/d.xlsx": workbook(), "README.txt": "Flats", "__MACOSX/a/._d": ""}),
    }
    for name, content in packed.items():
        frame, result = loaded(content, name=name)
        assert_clean(frame)
        assert result.tables["data"].name[0] == "d"
    Path("two.zip").write_bytes(zipped(**{"a.csv": text(), "b.csv": text()}))
    assert "holds a.csv and b.csv, not one table" in failure("load two.zip")


@pytest.mark.parametrize("name", ["d.csv.gz", "d.zip", "d.csv", "d.parquet"])
def test_what_would_not_fit_in_memory_is_refused(name, monkeypatch):
    for module in ("core.memory", "io.unpacking"):
        monkeypatch.setattr(f"modeldsl.{module}.available_memory", lambda: 10**7)
    content = b"x,y\n" + b"1,2\n" * 10**6
    Path("d.csv").write_bytes(content)
    Path("d.csv.gz").write_bytes(gzip.compress(content, 1))
    Path("d.zip").write_bytes(zipped(**{"d.csv": content}))
    pd.DataFrame({"x": np.zeros(10**6)}).to_parquet("d.parquet")
    assert re.search("of memory.*free", failure(f"load {name}"))


def test_a_pattern_passes_over_lock_files():
    Path("a.xlsx").write_bytes(workbook())
    Path("~$a.xlsx").write_bytes(b"\x05Owner")
    assert_clean(loaded(None, name="*.xlsx")[0])
    assert files_of("*.xlsx", Path()) == [Path("a.xlsx")]
    assert files_of("absent.csv", Path()) == []


def test_a_name_in_decomposed_unicode():
    Path("données").mkdir()
    Path("données", unicodedata.normalize("NFD", "café.csv")).write_text(text(), "utf-8")
    assert_clean(loaded(None, name="données/café.csv")[0])


@contextlib.contextmanager
def serving(answer, monkeypatch):
    """A local server, whose `answer` writes the whole response."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            with contextlib.suppress(ConnectionError):
                answer(self.path, self.wfile.write)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_download_s_format_is_taken_from_whatever_names_it(monkeypatch):
    lines = CLEAN.to_json(orient="records", lines=True).encode()
    answers = {
        "/d.jsonl.gz": ("200 OK\r\nContent-Type: application/gzip", gzip.compress(lines)),
        "/latest": ("302 Found\r\nLocation: /d.jsonl.gz", b""),
        "/api": ("200 OK\r\nContent-Type: application/json; charset=utf-8", lines),
        "/export?format=xlsx": ("200 OK", workbook()),
        "/get.php": ('200 OK\r\nContent-Disposition: attachment; filename="a.xlsx"', workbook()),
        "/d.csv": ("200 OK\r\nContent-Type: application/vnd.ms-excel", text().encode()),
    }

    def answer(path, write):
        write(f"HTTP/1.0 {answers[path][0]}\r\n\r\n".encode() + answers[path][1])

    with serving(answer, monkeypatch) as site:
        for path in answers:
            assert_clean(loaded(None, name=f'"{site}{path}"')[0])


@pytest.mark.parametrize(
    ("start", "piece", "pause", "words"),
    [
        (b"\r\n", b"1,2\n" * 10**4, 0, "too large"),
        (b"\r\n", b"1", 0.02, "too slow"),
        (b"Server: ", b"a", 0.02, "no answer"),
    ],
    ids=["endless", "slow body", "slow headers"],
)
def test_a_download_that_never_ends_is_given_up(start, piece, pause, words, monkeypatch):
    monkeypatch.setattr("modeldsl.io.unpacking.available_memory", lambda: 10**7)
    monkeypatch.setattr("modeldsl.io.downloads.WINDOW_SECONDS", 0.3 if pause else 60)
    monkeypatch.setattr("modeldsl.io.downloads.TIMEOUT_SECONDS", 1 if pause else 60)
    is_over = threading.Event()

    def answer(path, write):
        write(b"HTTP/1.0 200 OK\r\n" + start)
        while not is_over.wait(pause):
            write(piece)

    with serving(answer, monkeypatch) as site:
        message = failure(f"load {site}/d.csv")
        is_over.set()
    assert words in message
