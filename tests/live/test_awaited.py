"""A poll, select or epoll_wait is charged to what it waited for."""

import sys

import pytest

from support import attach, blocked_in, program, start, trace, wait_for
from support.runtimes import SOURCES
from support.summaries import summary_groups
from support.time_report import TIME_JSON

# Without the connects, a peer's name can come only from the kernel.
WAITS = "-e", "%wait"
AWAITING = sys.executable, "-BS", SOURCES / "python" / "awaiting.py"


def calls_by_group(text):
    return {title.split(" ", 1)[1]:
            sum(int(row["calls"]) for name, row in rows.items() if name != "total")
            for title, rows in summary_groups(text).items()}


@pytest.mark.core
@pytest.mark.parametrize("bits", [64, 32])
def test_each_wait_counts_once_under_its_peer(bits):
    run = trace("--summary-by", "peer", *WAITS, program("awaited", bits))
    assert calls_by_group(run.text) == dict.fromkeys(run.stdout.split(), 1)


def test_a_recording_with_labels_holds_what_was_awaited():
    run = trace("-y", "--record", "waits.pfx", *WAITS, program("awaited"))
    by_peer = trace("--summary-by", "peer", "--replay", "waits.pfx")
    assert calls_by_group(by_peer.text) == dict.fromkeys(run.stdout.split(), 1)
    by_file = calls_by_group(trace("--summary-by", "file", "--replay", "waits.pfx").text)
    assert by_file.pop("anon_inode:[eventpoll]") == 3  # those that no one file explains
    assert list(by_file.values()) == [1] * len(run.stdout.split())
    # As in strace, a client's label has no name.
    assert "poll-ready" not in trace("-yy", "--replay", "waits.pfx").text


def test_short_waits_search_a_large_set_between_them():
    run = trace("--summary-by", "peer", *WAITS, program("awaited"), "crowd")
    [(peer, calls)] = calls_by_group(run.text).items()
    assert peer == "in-a-crowd" and calls > int(run.stdout) / 2


def test_waits_in_progress_at_the_attach_and_at_the_end():
    waiters = {way: start(*AWAITING, way) for way in ("poll", "select", "epoll")}
    for waiter in waiters.values():
        waiter.read_line()
        wait_for(lambda: blocked_in(waiter.pid))
    pids = ",".join(str(waiter.pid) for waiter in waiters.values())
    rows = attach(*TIME_JSON, "-p", pids, "--timeout", "200ms").wait().json("time")
    assert {row.get("subject"): row["pid"] for row in rows if row["kind"] == "call"} == {
        way: waiter.pid for way, waiter in waiters.items()}


@pytest.mark.heavy
def test_a_select_that_times_out_and_so_clears_its_sets():
    rows = trace(*TIME_JSON, *AWAITING, "select", "0.6").json("time")
    assert [row.get("subject") for row in rows if "select" in row.get("name", "")] == ["select"]
