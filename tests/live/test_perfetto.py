"""--format perfetto, read back with protoc and with Perfetto's own trace processor."""

import ast
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from support import attach, blocked_in, program, run_tracer, start, stopped, trace, wait_for
from support.trace_processor import query

PERFETTO = ("--format", "perfetto", "-o", "timeline")


def decode(path):
    """The packets, as dictionaries; annotations are gathered by name under "args"."""
    with open(path, "rb") as file:
        text = subprocess.run(["protoc", "--decode=Trace", "perfetto.proto"], stdin=file, text=True,
                              cwd=Path(__file__).parent, capture_output=True, check=True).stdout
    packets, stack = [], []
    for line in map(str.strip, text.splitlines()):
        assert not line[0].isdigit(), "a field that the schema lacks"
        if line.endswith("{"):
            stack.append((line.split()[0], {}))
        elif line != "}":
            key, value = line.split(": ", 1)
            stack[-1][1][key] = value if value.startswith("TYPE_") else ast.literal_eval(value)
        elif (closed := stack.pop())[0] == "packet":
            packets.append(closed[1])
        elif closed[0] == "debug_annotations":
            name = closed[1].pop("name")
            [stack[-1][1].setdefault("args", {})[name]] = closed[1].values()
        elif closed[0] == "array_values":
            stack[-1][1].setdefault("array", []).extend(closed[1].values())
        else:
            stack[-1][1][closed[0]] = closed[1]
    return packets


class Timeline:
    """Checks that every event is on a declared track, and that no slices overlap."""

    def __init__(self, path="timeline"):
        self.threads, self.slices, self.marks = {}, [], []
        self.processes = {}
        latest = defaultdict(lambda: {"end": 0})
        for packet in decode(path):
            if "perf_sample" in packet:
                continue
            if track := packet.get("track_descriptor"):
                self.threads[track["uuid"]] = track.get("thread", {})
                if "process" in track:
                    self.processes[track["uuid"]] = track["process"]
                if "thread" in track:
                    track["thread"]["process"] = self.processes[track["parent_uuid"]]
                continue
            event, time = packet["track_event"], packet["timestamp"]
            uuid = event["track_uuid"]
            event.update(self.threads[uuid], start=time, end=None)
            if event["type"] == "TYPE_INSTANT":
                self.marks.append(event)
            elif event["type"] == "TYPE_SLICE_BEGIN":
                assert latest[uuid]["end"] <= time, (latest[uuid], event)
                latest[uuid] = event
                self.slices.append(event)
            else:
                assert latest[uuid]["end"] is None and latest[uuid]["start"] <= time
                latest[uuid]["end"] = time

    def named(self, name):
        return [event for event in self.slices + self.marks if event["name"] == name]


@pytest.mark.core
def test_each_call_is_a_slice_on_its_threads_track():
    trace(*PERFETTO, "-f", "--record", "calls", program("format_sample"), to_file=False)
    timeline = Timeline()
    assert [(event["tid"], event["name"], event["start"]) for event in timeline.slices] == [
        (call["tid"], call["name"], int(call["time_ns"]))
        for call in trace("--replay", "calls", "--format", "json").json("syscall")]

    missing, odd, _ = (event["args"] for event in timeline.named("openat")[-3:])
    assert (missing["pathname"], missing["flags"], missing["error"]) == (
        "/no/such/file", "O_WRONLY|O_APPEND", "ENOENT")
    assert odd["pathname"] == r"/no/\33[1m\r\n\233\377/\303\251"
    assert timeline.named("writev")[0]["args"]["ret"] == 43
    [sleep] = timeline.named("clock_nanosleep")
    assert sleep["end"] - sleep["start"] >= 300_000_000
    assert sleep["thread_name"] == r"odd\33\377"
    [usr1] = timeline.named("SIGUSR1")
    assert f"si_pid={usr1['tid']}," in usr1["args"]["info"]
    assert [event["args"]["status"] for event in timeline.named("exited")] == [3, 0]


def test_loss_is_marked_and_a_blocked_call_stays_open():
    target = start(program("call_loop"), 20000, "gate")
    sleeper = start("cat")
    wait_for(lambda: blocked_in(sleeper.pid, 0))
    tracer = attach(*PERFETTO, "--buffer-size", "64K", "-e", "getppid,read",
                    "-p", f"{target.pid},{sleeper.pid}", to_file=False)
    with stopped(tracer.pid):
        target.send()
        assert target.read_line() == "done"
    tracer.interrupt()
    timeline = Timeline()
    lost = sum(event["args"]["calls"] for event in timeline.named("lost calls"))
    assert lost > 0 and lost + len(timeline.named("getppid")) in (20000, 20001)  # The gate's read.
    [read] = (event for event in timeline.slices if event["tid"] == sleeper.pid)
    assert (read["name"], read["end"]) == ("read", None)


def test_an_exec_from_a_thread_overlaps_nothing():
    script = "import os, threading, time; " \
        "threading.Timer(0.2, os.execv, ['/bin/true', ['true']]).start(); time.sleep(60)"
    trace(*PERFETTO, sys.executable, "-c", script, to_file=False)
    first, second = Timeline().named("execve")
    assert first["tid"] != second["tid"] and second["args"]["ret"] == 0


def trace_two_processes_with_one_pid():
    """In each, only a worker makes a call before the end."""
    result = trace(*PERFETTO, "-f", "-e", "getppid", program("same_pid_twice"), to_file=False)
    first, second = map(int, result.stdout.split())
    assert first == second
    return first


def test_a_worker_belongs_to_its_own_process_which_has_the_leaders_name():
    pid = trace_two_processes_with_one_pid()
    assert [(call["thread_name"], call["process"]) for call in Timeline().named("getppid")] == [
        ("worker", {"pid": pid, "process_name": name}) for name in ("first", "second")]


@pytest.mark.conda
@pytest.mark.needs("trace_processor")
def test_the_trace_processor_tells_two_processes_with_one_pid_apart():
    pid = trace_two_processes_with_one_pid()
    assert query("timeline", "slice.name, thread.name, process.name, pid",
                 "slice join thread_track on track_id = thread_track.id join thread using (utid) "
                 f"join process using (upid) where pid = {pid} order by ts") == [
        [event, thread or name, name, pid] for name in ("first", "second")
        for event, thread in (("getppid", "worker"), ("exited", "worker"), ("exited", None))]


@pytest.mark.conda
@pytest.mark.needs("trace_processor")
def test_the_trace_processor_reads_every_call_without_complaint():
    trace(*PERFETTO, "-f", "--record", "calls", program("format_sample"), to_file=False)
    assert query("timeline", "name", "stats where value > 0 and severity != 'info'") == []
    slices = query("timeline", "ts, tid, slice.name, dur",
                   "slice join thread_track on track_id = thread_track.id "
                   "join thread using (utid) where category = 'syscall'")
    assert sorted(slices) == sorted(
        [int(call["time_ns"]), call["tid"], call["name"], call["duration_ns"] or 0]
        for call in trace("--replay", "calls", "--format", "json").json("syscall"))


def test_an_idle_leader_names_its_process():
    target = start(sys.executable, "-c", "import os, threading; threading.Thread("
                   "target=lambda: (print(flush=True), input(), os.getppid(), print(flush=True), "
                   "input())).start()")
    target.read_line()
    tracer = attach(*PERFETTO, "-f", "-e", "getppid", "-p", target.pid, to_file=False)
    target.send()
    target.read_line()
    tracer.interrupt()
    [call] = Timeline().slices
    assert call["process"]["process_name"] == Path(f"/proc/{target.pid}/comm").read_text().strip()


def test_the_output_limit_leaves_whole_packets():
    trace(*PERFETTO, "--max-output", "20K", program("call_loop"), 5000, to_file=False)
    assert 19 * 1024 < Path("timeline").stat().st_size <= 20 * 1024
    assert Timeline().named("getppid")


def test_it_needs_a_file():
    result = run_tracer("--format", "perfetto", "true")
    assert result.status == 1 and "give it a file with -o" in result.stderr
