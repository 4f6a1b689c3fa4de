"""Many rings, threads and processes."""

import re
from collections import defaultdict

import pytest

from support import Tracer, program, trace


@pytest.mark.core
def test_each_threads_calls_stay_in_order_across_rings():
    run = trace("--rings", 4, "-f", "-e", "close", program("thread_crowd"), "counting", 2000)
    marks = defaultdict(list)
    for call in run.calls():
        if "EBADF" in call.text:
            marks[call.tid].append(int(call.args))
    assert list(marks.values()) == [list(range(10000, 12000))] * 4


@pytest.mark.core
@pytest.mark.parametrize("rings", [1, 4])
def test_more_busy_threads_than_slots_mix_no_records(rings):
    run = trace("--rings", rings, "--buffer-size", "64M", "-C", "-e", "write",
                program("thread_crowd"), "chatter", 200)
    words = defaultdict(list)
    for call in run.calls():
        words[call.tid].append(call.args.split('"')[1])
    assert len(words) == 200
    assert all(said == [f"{tid} {round}" for round in range(600)] for tid, said in words.items())
    assert run.summary["write"] == (120000, 120000)


def test_a_fork_comes_before_its_childs_calls_across_rings():
    run = trace("--rings", 4, "-f", program("pairing"), "vfork_children", 300)
    parent = run.calls()[0].tid
    started = 0
    children = set()
    for tid, line in run.tid_lines:
        started += line.startswith(("vfork(", "clone("))
        children |= {tid} - {parent}
        assert len(children) <= started
    assert run.marks == [4242] * 300


@pytest.mark.heavy
def test_10000_live_threads_each_get_an_exact_row():
    run = trace("--summary-by", "thread", "--format", "json", "-e", "close", "-Z",
                program("thread_crowd"), "crowd", 10000)
    rows = [row for row in run.json("summary") if row["name"] == "close"]
    assert [(row["calls"], row["errors"]) for row in rows] == [(1, 1)] * 10000
    assert len({row["tid"] for row in rows}) == 10000
    assert run.stderr == ""


@pytest.mark.heavy
def test_10000_live_threads_are_all_streamed():
    run = trace("-e", "close", program("thread_crowd"), "crowd", 10000)
    assert run.marks == [4242] * 10000


@pytest.mark.heavy
@pytest.mark.timeout(400)
def test_100000_short_processes_are_counted_exactly():
    run = Tracer("-f", "-c", program("pairing"), "vfork_children", 100000).wait(380)
    assert run.summary["close"][1] == 100000
    assert run.summary["wait4"] == (100000, 0)
    assert (run.status, run.stderr) == (0, "")


@pytest.mark.heavy
def test_a_full_summary_table_says_how_many_calls_it_left_out():
    run = trace("-c", "--errno", "ENOSYS", program("thread_crowd"), "nameless", 270000)
    missing = int(re.search(r"(\d+) calls are missing from the summary", run.stderr)[1])
    assert run.summary["total"][0] == 65536  # the rows that one thread may have
    assert run.summary["total"][0] + missing == 270000
