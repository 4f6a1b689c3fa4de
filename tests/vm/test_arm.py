"""arm64 hosts, against the guest's strace."""

import re
import shutil

import pytest

from support import program, trace

# What differs between two runs, and what the two versions of strace's syntax spell differently.
VARYING = re.compile(r"0x[0-9a-f]{6,}|data=\{.*?\}|(?<=data=)0x\w+")
VARYING_CALLS = "!getrandom,rseq,set_tid_address"


def both_traces(*command):
    options = ["-e", f"trace={VARYING_CALLS}", *command]
    # The loader trims each library to its alignment, by an amount that would otherwise be random.
    fixed = {"wrapper": ("setarch", "-R")}
    return trace(*options, **fixed), trace(*options, tracer=shutil.which("strace"), **fixed)


def masked(result):
    return [VARYING.sub("#", line).replace("data=#", "#") for line in result.lines]


@pytest.mark.parametrize("command", [["cat", "/etc/hosts"], ["ls", "/etc/hosts", "/usr"]], ids=str)
def test_a_native_program_reads_as_under_strace(command):
    ours, theirs = both_traces(*command)
    assert len(ours.lines) == len(theirs.lines) > 20
    assert [pair for pair in zip(masked(ours), masked(theirs)) if pair[0] != pair[1]] == []


def test_an_arm_program_makes_the_calls_that_strace_sees():
    ours, theirs = both_traces(program("predicted", 32))
    assert "set_tls" in [call.name for call in ours.calls()]
    assert [call.name for call in ours.calls()] == [call.name for call in theirs.calls()]
