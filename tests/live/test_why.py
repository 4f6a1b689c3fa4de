"""--why, on delays whose causes were planted."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support import (attach, blocked_in, fdinfo_of, program, run_tracer, start_waiting, trace,
                     wait_for)
from support.trace_processor import query

WHY = ("--why", "--format", "json")
MS = 1_000_000


def delayed(cause, syscall, *options):
    """The main thread's calls of this name, the longest first; and its helper as a waker."""
    result = trace(*WHY, *options, "-e", syscall, program("delays"), cause)
    main, helper = map(int, result.stdout.split())
    calls = [call for call in result.json("syscall") if call["tid"] == main]
    for call in calls:
        assert call["cpu_ns"] + call["runq_ns"] + call["sleep_ns"] == call["duration_ns"]
        assert call["io_ns"] <= call["sleep_ns"]
    return (sorted(calls, key=lambda call: -call["duration_ns"]),
            {"pid": main, "tid": helper, "comm": "helper"})


def total(calls, field):
    return sum(call[field] for call in calls)


def test_a_hog_shows_as_time_on_the_run_queue():
    calls, _ = delayed("hog", "pread64")
    assert total(calls, "runq_ns") > total(calls, "cpu_ns") > 10 * total(calls, "sleep_ns")
    assert calls[0]["runq_ns"] > calls[0]["cpu_ns"]
    assert calls[-1]["cpu_ns"] == calls[-1]["duration_ns"] and "waker" not in calls[-1]


@pytest.mark.core
@pytest.mark.parametrize("cause, syscall, function", [
    ("pipe", "read", "pipe_read"), ("mutex", "futex", "futex_(do_)?wait"),
    ("tcp", "read", "wait_woken")])
def test_a_sleep_names_its_place_and_its_waker(cause, syscall, function):
    [call, *_], helper = delayed(cause, syscall)
    assert call["sleep_ns"] >= 99 * MS and call["io_ns"] == 0
    assert re.search(function, call["wait_in"])
    assert call["waker"] == helper


def test_a_timer_is_not_blamed_on_the_task_that_it_interrupts():
    [call], _ = delayed("timer", "clock_nanosleep")
    assert call["sleep_ns"] + call["runq_ns"] + call["cpu_ns"] >= 100 * MS
    assert call["sleep_ns"] > 50 * MS
    assert (call["wait_in"], call["waker"]) == ("hrtimer_nanosleep", "interrupt")


@pytest.mark.needs("disk")
def test_fsync_waits_for_storage():
    [call], _ = delayed("fsync", "fsync")
    assert call["io_ns"] > 0 and call["wait_in"] and call["waker"]


def test_an_untraced_waker_is_named_and_the_place_is_that_of_wchan():
    target = start_waiting("cat")
    tracer = attach("--why", "-e", "read", "-p", target.pid)
    for line in "first", "second":
        wait_for(lambda: blocked_in(target.pid, 0))
        place = Path(f"/proc/{target.pid}/wchan").read_text().split(".")[0]
        target.send(line + "\n")
        target.read_line()
    first, second, *_ = tracer.interrupt().texts("read")
    assert first.endswith(" = 6"), "a call from before the attach has no times"
    own_name = re.escape(Path("/proc/self/comm").read_text().strip())
    assert re.search(rf" = 7 <\S+ cpu=\S+ runq=\S+ sleep=\S+ in {place}, "
                     rf"woken by {os.getpid()} \({own_name}\)>$", second)


def test_wakers_have_the_ids_of_the_tracers_pid_namespace():
    result = trace(*WHY, "-e", "read", program("delays"), "pipe",
                   wrapper=("unshare", "--pid", "--fork", "--mount-proc"))
    main, helper = map(int, result.stdout.split())
    assert {"pid": main, "tid": helper, "comm": "helper"} in [
        call.get("waker") for call in result.json("syscall")]


def test_a_recording_replays_alike():
    live = trace("--why", "--record", "calls", program("delays"), "pipe")
    assert "woken by" in live.text
    assert trace("--why", "--replay", "calls").text == live.text
    assert "cpu=" not in trace("-T", "--replay", "calls").text

    trace("--record", "plain", "true")
    refused = run_tracer("--why", "--replay", "plain")
    assert refused.status == 1 and "--why" in refused.stderr


def test_a_summary_adds_up_the_parts_of_its_calls():
    result = trace(*WHY, "-C", "-f", "--record", "calls", "-e", "read", program("delays"), "pipe")
    parts = "cpu_ns", "runq_ns", "sleep_ns", "io_ns"
    sums = [total(result.json("syscall"), part) for part in parts]
    [row] = result.json("summary")
    assert [row[part] for part in parts] == sums and row["sleep_ns"] > 99 * MS

    def table(*options):
        return [line.split() for line in
                trace("--why", "--replay", "calls", *options).text.splitlines()]

    heading, _, line, *_ = table("-c")
    assert heading[2:7] == ["seconds", "cpu", "runq", "sleep", "io"]
    assert line[2:6] == [f"{value / 1e9:.6f}" for value in sums]
    heading, _, line, *_ = table("--summary-by", "process", "--flat", "-S", "sleep-time")
    assert line[heading.index("sleep(ms)")] == f"{sums[2] / 1e6:.3f}"
    assert "--why" in run_tracer("-c", "-S", "sleep-time", "true").stderr


def test_folded_stacks_end_in_the_parts_of_the_time():
    options = "--why", "-k", "-e", "read"
    calls = trace(*options, "--format=json", "--record", "calls", program("delays"),
                  "pipe").json("syscall")
    text = trace(*options, "--format=folded", "--replay", "calls").text
    for leaf, part in ("cpu", "cpu_ns"), ("runq", "runq_ns"), (r"sleep in \w+", "sleep_ns"):
        weights = re.findall(rf";read;\[{leaf}\] (\d+)$", text, re.M)
        assert sum(map(int, weights)) == total(calls, part) > 0


def test_hidden_kernel_addresses_cost_only_the_place():
    result = trace(*WHY, "-e", "read", program("delays"), "pipe",
                   wrapper=("unshare", "--mount", "sh", "-c",
                            'mount --bind /dev/null /proc/kallsyms && exec "$@"', "sh"))
    assert "CAP_SYSLOG" in result.stderr
    assert any("waker" in call for call in result.json("syscall"))
    assert not any("wait_in" in call for call in result.json("syscall"))


def test_the_scheduler_is_hooked_only_when_asked():
    def hooks(*options):
        tracer = attach(*options, "-p", start_waiting("cat").pid)
        ids = {number for text in fdinfo_of(tracer.pid)
               for number in re.findall(r"prog_id:\s+(\d+)", text)}
        return " ".join(subprocess.check_output(["bpftool", "prog", "show", "id", number],
                                                text=True) for number in ids)

    assert "why_switch" in hooks("--why")
    assert "why_" not in hooks("-T", "-k")


@pytest.mark.conda
@pytest.mark.needs("trace_processor")
def test_perfetto_draws_an_arrow_from_each_waker():
    def arrows_into(syscall, *command):
        result = trace("--why", "--format", "perfetto", "-o", "timeline", *command, to_file=False)
        assert query("timeline", "name", "stats where value > 0 and severity != 'info'") == []
        return result.stdout.split(), query(
            "timeline", "thread.tid, track.name, extract_arg(call.arg_set_id, 'debug.waker')",
            "flow join slice source on slice_out = source.id join slice mark on slice_in = mark.id "
            "join slice call on mark.parent_id = call.id join track on source.track_id = track.id "
            "left join thread_track on track.id = thread_track.id left join thread using (utid) "
            f"where call.name = '{syscall}' and call.dur > 9e7")

    (_, helper), arrows = arrows_into("read", program("delays"), "pipe")
    assert arrows == [[int(helper), None, f"{helper} (helper)"]]
    script = "sleep 0.2 & echo $!; wait"
    [child], arrows = arrows_into("rt_sigsuspend", "-f", "dash", "-c", script)
    assert arrows == [[int(child), None, f"{child} (sleep)"]]
    [child], arrows = arrows_into("rt_sigsuspend", "dash", "-c", script)
    assert arrows == [[None, f"{child} (sleep)", f"{child} (sleep)"]]
