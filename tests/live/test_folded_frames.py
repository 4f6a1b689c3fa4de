"""The shorter views of a stack fold the interpreter's frames away, and the others keep them."""

import re
import subprocess
from pathlib import Path

import pytest

from support import trace
from support.runtimes import PYTHONS, SOURCES
from support.stacks import CANCELLATION, without_cancellation

SCRIPT = SOURCES / "python/idlers.py"
IN_LOOP, AFTER_LOOP = (number for number, line in enumerate(SCRIPT.read_text().splitlines(), 1)
                       if "os.open(" in line)


def replay(*options):
    return trace("--replay", "calls", *options)


def frames_of(row):
    return [frame for frame in row["stack"]
            if not re.fullmatch(CANCELLATION, frame.get("function", ""))]


@pytest.mark.parametrize("folder", PYTHONS)
def test_each_python_line_is_one_row_in_the_shorter_views(folder):
    trace("--record", "calls", "-k", "-y", folder / "python3", "-S", SCRIPT, "leak")
    rows = [row for row in replay("--report", "leaks", "-k", "--format=json").json("leak")
            if "upload" in row["file"]]
    assert [(row["count"], row["stack"][-2]["line"]) for row in rows] == [
        (30, IN_LOOP), (1, AFTER_LOOP)]
    assert [frame.get("language") for frame in frames_of(rows[0])] == [None, "python", "python"]

    folded = without_cancellation(replay("--format", "folded", "-S", "calls", "-e", "openat").text)
    assert re.findall(r"^[^;]+;<module> \(idlers.py:\d+\);leak \(idlers.py:(\d+)\);\w*open\w*;"
                      r"openat (\d+)$", folded, re.M) == [(str(IN_LOOP), "30"),
                                                          (str(AFTER_LOOP), "1")]

    summary = without_cancellation(replay("--summary-by", "stack", "-e", "openat").text)
    assert len(re.findall(r":\n > .*libc.*\n > leak \(.*\n > <module> \(.*\n[^ ]", summary)) == 2

    whole = replay("-k", "-e", "openat").text.rpartition("upload-99")[2]
    assert f"leak ({SCRIPT}:{AFTER_LOOP})" in whole and "_PyEval_EvalFrameDefault" in whole


def test_the_bytes_of_a_name_stay_text_in_every_output():
    name = "a;b\n\x1b[2J"
    code = f"import os; exec(compile('os.open(\"mark\", os.O_CREAT)', {name!r}, 'exec'))"
    trace("--record", "calls", "-k", "-y", "/usr/bin/python3", "-Sc", code)
    for options in (["-k"], ["--summary-by", "stack"], ["--report", "leaks", "-k"],
                    ["--format", "folded"], ["-k", "--replay", "calls"]):
        text = replay(*options).text
        assert "[2J" in text and "\x1b" not in text and not re.search(r"b\n\S*\[2J", text)
    assert ";<module> (a\\073b" in replay("--format", "folded").text
    [row] = replay("--report", "leaks", "-k", "--format=json").json("leak")
    assert frames_of(row)[1]["file"] == name
    trace("--replay", "calls", "-k", "--format", "perfetto", "-o", "timeline")
    assert b"[2J:1)" in Path("timeline").read_bytes()


def test_a_runtime_that_is_not_read_gets_one_hint():
    result = trace("-f", "-k", "-e", "getppid", "perl", "-e", "fork; getppid; getppid; wait")
    assert result.stderr.count("only the native frames of Perl") == 1
    assert "(perl_run+" in result.text


def test_a_runtime_that_is_only_linked_gets_none():
    subprocess.run(["gcc", "-shared", "-xc", "/dev/null", "-o", "liblua5.4.so.0"], check=True)
    result = trace("-k", "-E", f"LD_PRELOAD={Path('liblua5.4.so.0').resolve()}", "true")
    assert "liblua5.4.so.0" in result.text and "native frames" not in result.stderr
