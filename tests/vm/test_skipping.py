"""What a kernel with preempt=full can still skip is counted, heals, and lets the trace end."""

import re
import subprocess

import pytest

from live.test_swarms import TASKS, seeks_with_their_own_results
from support import Tracer, program, start, trace, wait_for
from vm.test_preemption import CONFINED

SKIPPED = re.compile(r"the kernel skipped hooks for (\d+) events.*; (.*)")


@pytest.fixture
def map_readers():
    """While one of them is preempted in its syscall, its CPU runs no perf-style program."""
    for _ in range(2):
        start(program("swarm"), "map_reader", 300)


@pytest.fixture
def plain_hooks(monkeypatch):
    """As if the kernel had been switched to preempt=full after the trace began."""
    monkeypatch.setenv("PFX_TRACE_HOOKS", "plain")


def missing_calls(remedy, count, **keywords):
    """Checks that they are counted, and that no call is shown with another's result."""
    result = trace("-f", "-e", "lseek", program("swarm"), "threads", count, **keywords)
    missing = 2 * TASKS * count - seeks_with_their_own_results(result)
    if missing:
        said = SKIPPED.search(result.stderr)
        assert said and missing <= int(said[1]) and remedy in said[2], result.stderr
    return missing


def test_calls_beside_a_reader_of_maps(map_readers):
    # Most runs miss some, but only the scheduler decides whether a reader is preempted there.
    assert missing_calls("BPF map", 1000) < 2 * TASKS * 1000


def test_without_perf_events_the_copies_see_most_calls():
    assert missing_calls("CAP_SYS_ADMIN", 3000, wrapper=CONFINED) < TASKS * 3000 / 2


def test_without_perf_events_four_busy_processes_lose_nothing():
    loop = f"{program('call_loop')} 20000"
    result = trace("-f", "-c", "-e", "getppid", "sh", "-c", f"{loop} & " * 4 + "wait",
                   wrapper=CONFINED)
    shell = trace("-c", "-e", "getppid", "sh", "-c", "").summary["getppid"][0]
    assert result.summary["getppid"][0] == 80000 + shell


def test_without_perf_events_every_child_ends_once():
    result = trace("-f", "-e", "none", program("swarm"), "children", 20, wrapper=CONFINED)
    assert result.lines.count("+++ exited with 7 +++") == TASKS * 20


def test_a_reader_of_maps_does_not_keep_the_trace_from_ending(map_readers):
    result = trace("-f", "-e", "none", program("swarm"), "children", 20)
    missing = TASKS * 20 - result.lines.count("+++ exited with 7 +++")
    assert missing == 0 or missing <= int(SKIPPED.search(result.stderr)[1])


def test_skipped_exits_do_not_keep_the_trace_from_ending(plain_hooks):
    result = trace("-f", "-e", "none", program("swarm"), "children", 40)
    missing = TASKS * 40 - result.lines.count("+++ exited with 7 +++")
    assert 0 < missing <= int(SKIPPED.search(result.stderr)[1])


def test_a_child_whose_fork_was_skipped_is_adopted(plain_hooks):
    tracer = Tracer("-f", "-e", "read", program("swarm"), "lasting_children", 40,
                    stdin=subprocess.PIPE)
    wait_for(lambda: tracer.stdout.count("\n") == TASKS, "all to be born")
    wait_for(lambda: tracer.text.count("read(0") == TASKS * 40, "all to be shown as blocked")
    tracer.process.stdin.close()
    assert tracer.wait().status == 0
