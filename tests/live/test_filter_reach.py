"""A filter looks further than -s shows, and counts the calls that it could not see all of."""

import sys

import pytest

from support import program, trace

SEARCHED = 128 * 1024


def python(code):
    return [sys.executable, "-S", "-c", code]


def left_out(run):
    return int(run.stderr.split()[1]) if "were left out" in run.stderr else 0


WRITES = f"""
import os
fd = os.dup2(os.open("/dev/null", os.O_WRONLY), 70)
for before in 141, {SEARCHED - 6}, {SEARCHED - 5}:
    os.write(fd, bytes(before) + b"needle")
os.write(fd, bytes(999))
os.writev(fd, [bytes(100)] * 50 + [b"nee", b"dle"])
"""


@pytest.mark.parametrize("expression, results", [
    ('data contains "needle"', [147, SEARCHED, 5006]), ('data ~ "*needle"', [147, SEARCHED, 5006]),
    ('buf contains "needle"', [147, SEARCHED]), ('!(data contains "needle")', [999])])
def test_data_is_searched_whatever_is_shown(expression, results):
    run = trace("-s", 0, "--trace-fds", 70, "--where", expression, *python(WRITES))
    assert [int(call.result) for call in run.calls("write", "writev")] == results
    assert left_out(run) == 1


def test_a_larger_s_searches_further():
    run = trace("-s", SEARCHED + 1, "--trace-fds", 70, "--where", 'data contains "needle"',
                *python(WRITES))
    assert len(run.calls()) == 4 and run.stderr == ""


def test_a_long_argument_is_searched():
    run = trace("--where", 'argv contains "needle"', "true", *["word"] * 50, "x" * 999 + "needle")
    assert [call.name for call in run.calls()] == ["execve"]


def test_a_replay_counts_what_lies_past_the_recorded_bytes():
    trace("--record", "calls", "--trace-fds", 70, "-e", "write", *python(WRITES))
    run = trace("--replay", "calls", "--where", 'data contains "needle"')
    assert (run.calls(), left_out(run)) == ([], 4)


@pytest.mark.parametrize("bits", [64, 32])
@pytest.mark.parametrize("options", [
    ["-P", "/dev/zero"], ["--trace-fds", 4500], ["--where", 'path == "/dev/zero"']])
def test_a_descriptor_is_found_in_a_long_list(options, bits):
    run = trace("-e", "%wait", *options, program("long_lists", bits))
    assert [call.result.split()[0] for call in run.calls()] == ["1", "1"]
    assert left_out(run) == 1 and "captured in part" not in run.stderr
