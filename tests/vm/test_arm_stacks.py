"""Stacks of aarch64 and arm programs. Both are checked against the program's own call graph."""

import re

import pytest

from support import program, trace
from support.stacks import line_of, stacks_of

WRITTEN = {"innermost", "outer", "on_signal", "in_thread", "read_clock", "recurse", "main"}


def functions(stack):
    names = [frame.function for frame in stack]
    assert not names[-1].startswith("..."), names
    return [name for name in names if name in WRITTEN]


# Without DWARF, arm has only .ARM.exidx.
@pytest.mark.parametrize("name", ["stacks", "stacks-32", "stacks-bare-32"])
def test_every_frame_is_found(name):
    script = "; ".join(f"{program(name)} {scenario}"
                       for scenario in ("plain", "signal", "thread", "deep", "clock"))
    run = trace("-k", "-f", "-e", "close,clock_gettime,clock_gettime64", "sh", "-c", script)
    assert list(map(functions, stacks_of(run))) == [
        ["innermost", "outer", "main"], ["innermost", "outer", "on_signal", "main"],
        ["innermost", "outer", "in_thread"], ["innermost", *["recurse"] * 51, "main"]]
    assert functions(stacks_of(run, "CLOCK_PROCESS_CPUTIME_ID")[0]) == ["read_clock", "main"]
    assert functions(stacks_of(run, "--- SIGUSR1")[0]) == ["main"]


@pytest.mark.parametrize("bits", [64, 32])
def test_variables_lines_and_call_sites_are_named(bits):
    path = program("stacks", bits)
    run = trace("-kk", "-f", "--symbols", "--annotate", "-S", "calls", "-e", "close,futex", "sh",
                "-c", f"{path} locks; {path} busy")
    assert "/* queue.lock */" in run.text and "/* table[3].count */" in run.text
    assert f"stacks.c:{line_of('folded_in')} (inlined)" in run.text
    site = run.text.split("call site ")[1]
    assert re.search(r"^ +300 +300 +\S+ +[0-9a-f]+: blx? ", site, re.M), site
    assert bits == 32 or "# table[3].count (int)" in site
