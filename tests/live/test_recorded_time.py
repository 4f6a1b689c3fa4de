"""--report time from recordings: narrowed, copied, merged and on a timeline."""

import json
import os
import signal
import time
from pathlib import Path

import pytest

from live.test_perfetto import PERFETTO, Timeline
from support import attach, blocked_in, program, run_tracer, start, trace, wait_for
from support.recordings import stored_bytes
from support.runtimes import SOURCES
from support.time_report import SLOW, TIME, TIME_JSON, by_thread, functions, total
from support.trace_processor import query

PHASES = *SLOW[:2], SOURCES / "python" / "phases.py"


@pytest.fixture(scope="module")
def made():
    return {}


@pytest.fixture
def known(made):
    """What the program of "all.pfx" printed, and the live report."""
    if not made:
        live = trace(*TIME, "-s", 0, "--node", "a", "--record", "all.pfx", *PHASES)
        made.update(json.loads(live.stdout), text=live.text, file=Path("all.pfx").read_bytes())
    Path("all.pfx").write_bytes(made["file"])
    return made


def rows_of(*options):
    result = trace(*TIME_JSON, *options)
    assert not result.json("incomplete")
    return result.json("time")


def unix(ns):
    return f"{ns // 10**9}.{ns % 10**9:09}"


def test_a_replay_gives_the_live_answer_and_holds_no_payload(known):
    assert trace(*TIME, "--replay", "all.pfx").text == known["text"]
    assert b"terces" not in stored_bytes("all.pfx")
    trace("--record", "plain.pfx", program("nothing"))
    refused = run_tracer(*TIME, "--replay", "plain.pfx")
    assert refused.status != 0 and "record again with --report time" in refused.stderr


def test_a_window_and_its_copy_hold_each_threads_time_in_it(known):
    began, slept, woke, ended = known["times"]
    windows = [((began + slept) // 2, (woke + ended) // 2), (slept + 10**8, slept + 105 * 10**6)]
    for since, until in windows:
        window = "--since", unix(since), "--until", unix(until)
        rows = rows_of("--replay", "all.pfx", *window, "--record", "part.pfx")
        assert by_thread(rows) == dict.fromkeys([known["pid"], known["waiter"]],
                                                pytest.approx(until - since, rel=0.02))
        assert rows_of("--replay", "part.pfx") == rows
        alone = rows_of("--replay", "all.pfx", *window, "--tid", known["waiter"])
        assert by_thread(alone) == {known["waiter"]: pytest.approx(until - since, rel=0.02)}


def test_a_filtered_copy_keeps_the_time_but_not_what_rejected_calls_were_about(known):
    rows = rows_of("--replay", "all.pfx")
    assert any("subject" in row for row in rows if row.get("name") == "recvmsg")
    trace("--replay", "all.pfx", "-e", "close", "--record", "part.pfx")
    copied = rows_of("--replay", "part.pfx")
    assert by_thread(copied) == by_thread(rows) and not any("subject" in row for row in copied)


def test_merged_nodes_keep_their_own_time_and_stacks(known):
    trace(*TIME, "--node", "b", "--record", "other.pfx", "sleep", 0.05)
    trace("--replay", "all.pfx", "--node", "twin", "--record", "twin.pfx")

    def shares(rows):
        return sorted((row["tid"], row["kind"], row["ns"], functions(row)) for row in rows)

    merged = rows_of("--replay", "other.pfx", "--replay", "all.pfx", "--replay", "twin.pfx")
    for node, file in ("a", "all.pfx"), ("twin", "all.pfx"), ("b", "other.pfx"):
        assert shares(row for row in merged if row["node"] == node) == shares(
            rows_of("--replay", file))


def test_overlapping_recordings_count_a_wait_once():
    target = start("cat")
    wait_for(lambda: blocked_in(target.pid, 0))
    before = time.time_ns()
    first = attach(*TIME, "--record", "1.pfx", "-p", target.pid)
    inner = time.time_ns()
    second = attach(*TIME, "--record", "2.pfx", "-p", target.pid)
    target.send()
    target.read_line()
    first.interrupt()
    inner = time.time_ns() - inner
    second.interrupt()
    rows = rows_of("--replay", "2.pfx", "--replay", "1.pfx")
    longer = max(total(rows_of("--replay", file)) for file in ("1.pfx", "2.pfx"))
    assert max(inner, longer) * 0.98 <= total(rows) <= time.time_ns() - before
    elapsed = trace(*TIME_JSON, "--replay", "2.pfx", "--replay", "1.pfx").json("sampling")[0]
    assert total(rows) == pytest.approx(elapsed["elapsed_ns"], rel=0.02)


def test_a_flight_recorder_gives_an_old_wait_the_time_of_its_window():
    sleeper, busy = start("cat"), start(program("call_loop"), 20000, "gate")
    wait_for(lambda: blocked_in(sleeper.pid, 0))
    tracer = attach(*TIME, "--record", "last.pfx", "--keep-last", "64K",
                    "-p", f"{sleeper.pid},{busy.pid}")

    def snapshot_shows_the_wait():
        os.kill(tracer.pid, signal.SIGUSR2)
        return run_tracer(*TIME_JSON, "--replay", "last.pfx").json("time")

    wait_for(snapshot_shows_the_wait)
    flood = time.time_ns()
    busy.send()
    assert busy.read_line() == "done"
    wait_for(lambda: snapshot_shows_the_wait() and trace("--replay", "last.pfx").calls("getppid"))
    Path("last.pfx").rename("snapshot.pfx")
    tracer.interrupt()
    for file in "snapshot.pfx", "last.pfx":
        rows = trace(*TIME_JSON, "--replay", file).json("time")
        assert 0 < total(rows, pid=sleeper.pid, name="read") <= time.time_ns() - flood


@pytest.mark.needs("trace_processor")
def test_perfetto_has_the_samples_between_the_calls(known):
    trace(*PERFETTO, "--replay", "all.pfx", to_file=False)
    assert Timeline().named("clock_nanosleep")
    samples = query("timeline", "ts, tid, name, inside, faults", """(
        select ts, tid, frame.name,
               (select count(*) from slice join thread_track on track_id = thread_track.id
                where thread_track.utid = sample.utid
                  and sample.ts > slice.ts and sample.ts < slice.ts + slice.dur) as inside,
               (select sum(value) from stats where severity != 'info') as faults
        from perf_sample sample join thread using (utid),
             experimental_ancestor_stack_profile_callsite(sample.callsite_id) site
        join stack_profile_frame frame on frame.id = site.frame_id
        where frame.name glob 'first (*' or frame.name glob 'second (*')""")
    began, slept, woke, ended = known["times"]
    phases = {"first": range(began, slept), "second": range(woke, ended)}
    assert {name.split()[0] for _, _, name, _, _ in samples} == set(phases)
    for when, tid, name, inside, faults in samples:
        assert when in phases[name.split()[0]] and (tid, inside, faults) == (known["pid"], 0, 0)
