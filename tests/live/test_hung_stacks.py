"""A call that never returns shows its stack in every output."""

import json

import pytest

from support import start_waiting, trace
from support.stacks import without_cancellation


def traced(*options, targets=1):
    pids = ",".join(str(start_waiting("cat").pid) for _ in range(targets))
    return without_cancellation(trace(*options, "--timeout", "300ms", "-p", pids).text)


@pytest.mark.parametrize("targets", [1, 3])
def test_text(targets):
    stacks = traced("-k", targets=targets).split("<detached ...>\n")[1:]
    assert len(stacks) == targets
    for stack in stacks:
        assert "read+0x" in stack.split("\n")[0] and "__libc_start_main" in stack


def test_folded_weighs_the_time_that_it_was_seen_for():
    stack, weight = traced("--format", "folded").rsplit(" ", 1)
    assert stack.startswith("cat;") and ";__libc_start_main;" in stack and stack.endswith(";read")
    assert int(weight) >= 250_000_000


def test_summaries():
    assert "__libc_start_main" in traced("--summary-by", "stack").split("Still blocked:")[1]
    lines = map(json.loads, traced("--summary-by", "stack", "--format", "json").splitlines())
    [blocked] = [line for line in lines if line["type"] == "blocked"]
    assert "__libc_start_main" in str(blocked["stack"])
