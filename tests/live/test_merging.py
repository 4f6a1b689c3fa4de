"""Several recordings, replayed as one. Namespaces make one machine pass for several."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from live.test_perfetto import Timeline
from support import (ROOT, Tracer, attach, program, run_tracer, state_of, threads_of, trace,
                     wait_for)
from support.puppet import Puppet, marks
from support.uring import SCENES

# Its own pids, so that they collide with another node's.
NODE = ("unshare", "--pid", "--fork", "--mount-proc")


def record(name, *arguments):
    trace("--record", f"{name}.pfx", "--node", name, *arguments, wrapper=NODE, to_file=False)
    return ["--replay", f"{name}.pfx"]


def test_calls_come_in_the_order_of_time_and_name_their_node():
    puppets = Puppet(), Puppet()
    recorders = [attach("--record", "a.pfx", "-p", puppets[0].pid, to_file=False),
                 attach("--record", "b.pfx", "--node", "b\x1b", "-p", puppets[1].pid,
                        to_file=False)]
    for number in range(20):
        puppets[number % 2].mark(number)
    for recorder in recorders:
        recorder.interrupt()
    both = ["--replay", "b.pfx", "--replay", "a.pfx", "-e", "close"]
    host = socket.gethostname()
    assert [line.split()[:3] for line in trace(*both).text.splitlines()] == [
        [[host, "b\\033"][n % 2], str(puppets[n % 2].pid), f"close({4000 + n})"] for n in range(20)]
    calls = trace(*both, "--format", "json").json("syscall")
    assert [call["node"] for call in calls] == [host, "b\x1b"] * 10
    assert trace(*both, "-p", puppets[1].pid).text.count("close(") == 10
    assert marks(trace("--replay", "a.pfx")) == list(range(0, 20, 2))


def calls_of(*arguments):
    return trace(*arguments, "--format", "json").json("syscall")


def without_node(calls, node):
    return [{key: value for key, value in call.items() if key != "node"}
            for call in calls if call["node"] == node]


def test_old_recordings_of_other_cpus_and_clocks_are_unchanged_by_merging():
    paths = [*(ROOT / "tests/recordings").glob("*.pfx"),
             ROOT / "tests/recordings/88d43bc/threads.pfx"]
    merged = calls_of(*(f"--replay={path}" for path in paths), "-s", "32")
    for path in paths:
        assert without_node(merged, path.stem) == calls_of("--replay", path, "-s", "32"), path
    ends = [int(call["time_ns"]) + call["duration_ns"] for call in merged
            if call["node"] != "threads" and call.get("duration_ns")]
    assert ends == sorted(ends)


def test_equal_pids_and_frame_ids_stay_apart():
    a = record("a", "-k", "-e", "%file", "cat", "/dev/null")
    b = record("b", "-k", "-e", "%file", sys.executable, "-S", "-c", "")
    merged = calls_of(*a, *b, "-k")
    assert len({call["pid"] for call in merged}) == 1
    assert without_node(merged, "a") == calls_of(*a, "-k")
    assert without_node(merged, "b") == calls_of(*b, "-k")

    def folded(*arguments):
        lines = trace(*arguments, "--format", "folded", "-S", "calls").text.splitlines()
        return Counter({line.rpartition(" ")[0]: int(line.split()[-1]) for line in lines})
    assert folded(*a, *b, *a) == folded(*a) + folded(*b) + folded(*a)


def test_a_merged_result_is_kept_and_merges_again():
    a, b, c = (record(name, "-k", program("puppet", bits)) for name, bits in
               (("a", 64), ("b", 32), ("c", 64)))
    trace(*c, *a, "--record", "ca.pfx", to_file=False)
    assert trace("--replay", "ca.pfx", "-k", "-ttt").text == trace(*a, *c, "-k", "-ttt").text
    assert calls_of(*b, "--replay", "ca.pfx", "-k") == calls_of(*a, *b, *c, "-k")


def test_what_one_recording_lacks_is_refused_by_name():
    a, b = record("a", "-y", "true"), record("b", "-e", "close", "true")
    assert "'b.pfx': -y needs" in run_tracer(*a, *b, "-y").text
    assert "'b.pfx': -e trace= asks for" in run_tracer(*a, *b, "-e", "mmap").text
    assert "different filters" in trace(*b, *a).stderr
    assert len(calls_of(*b, *a)) == len(calls_of(*a)) + len(calls_of(*b))
    assert "limit is 500" in run_tracer(*a * 501).text
    assert "-ff" in run_tracer(*a, *b, "-ff", "-o", "out").text


def test_a_damaged_recording_is_named_and_the_others_go_on():
    a, b = record("a", "true"), record("b", "true")
    whole = Path("a.pfx").read_bytes()
    Path("a.pfx").write_bytes(whole[:-100] + bytes(100))
    result = trace(*a, *b, "--format", "json", status=1)
    assert "'a.pfx' is damaged" in result.stderr
    assert without_node(result.json("syscall"), "b") == calls_of(*b)


def test_a_fault_anywhere_in_one_input_leaves_the_others_whole():
    b = record("b", "true")
    record("a", "true")
    whole, alone = Path("a.pfx").read_bytes(), calls_of(*b)
    # In the magic, the version, the first block's header and content, and the last two blocks.
    for place in 0, 9, 20, 100, len(whole) - 60, len(whole) - 1:
        for faulty in whole[:place], whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1:]:
            Path("bad.pfx").write_bytes(faulty)
            result = trace("--replay=bad.pfx", *b, "-C", "--format=json", status=None)
            assert without_node(result.json("syscall"), "b") == alone
            if len(faulty) == len(whole) and result.stderr == "":  # zstd has bits to spare
                assert without_node(result.json("syscall"), "a") == calls_of("--replay=a.pfx")
                continue
            assert "'bad.pfx'" in result.stderr
            assert result.status == 1 or "cut short" in result.stderr
            assert ["'bad.pfx'" in gap["reason"] for gap in result.json("incomplete")] == [True]
    assert "Incomplete: 'bad.pfx'" in trace("--replay=bad.pfx", "--report=tree", status=1).text
    assert run_tracer("--replay=/dev/null", "--replay=/dev/null").text.count("is empty") == 2


def test_a_signal_ends_the_replay_of_a_pipe_with_its_answer():
    b = record("b", "true")
    os.mkfifo("mute")
    replays = {}
    for number, words in ((signal.SIGINT, ["--replay-from=-"]), (signal.SIGHUP, ["--replay={}"]),
                          (signal.SIGTERM, ["--replay={}", "--replay=mute", *b])):
        pipe = f"pipe-{number}"
        os.mkfifo(pipe)
        writer = open(pipe, "r+b", buffering=0)  # It stays open, as a live trace's would.
        writer.write(Path("b.pfx").read_bytes()[:-1])
        replay = Tracer(*(word.format(pipe) for word in words), "-c", "--record", f"{pipe}.pfx",
                        stdin=subprocess.PIPE)
        replay.process.send(pipe + "\n")
        replays[number] = replay, writer
    for number, (replay, _) in replays.items():
        wait_for(lambda: len(threads_of(replay.pid)) > 1 and state_of(replay.pid) == "S"
                 and (number == signal.SIGTERM or Path(f"pipe-{number}.pfx").exists()),
                 "it to wait for a pipe")
        replay.process.send_signal(number)
    for number, (replay, _) in replays.items():
        result = replay.wait()
        assert result.status == -number and "execve" in result.text
        assert "Incomplete: the replay was interrupted" in result.text
        assert "cut short" not in trace("--replay", f"pipe-{number}.pfx").stderr


def test_a_blocked_call_does_not_outlast_its_recording():
    puppet = Puppet()
    attach("--record", "a.pfx", "-p", puppet.pid, to_file=False).interrupt()
    later = record("b", "sleep", "0.01")
    first = trace("--replay", "a.pfx", *later).text.splitlines()[0]
    assert "read(0" in first and first.endswith("<detached ...>")


def lines_by_node(kind, *arguments):
    """What a merge of a and b says of each, which must be what each says alone."""
    def lines(*recordings):
        return trace(*(f"--replay={name}.pfx" for name in recordings), *arguments,
                     "--format=json").json(kind)

    def steady(rows):
        whole_trace = {"node", "time_ns", "time_us", "elapsed_ns", "slowest_chain", "id"}
        return sorted(json.dumps({key: row[key] for key in row.keys() - whole_trace},
                                 sort_keys=True) for row in rows)
    merged = lines("a", "b")
    for node in "ab":
        alone = steady(lines(node))
        assert alone and steady(row for row in merged if row["node"] == node) == alone, arguments
    return merged


def test_summaries_and_reports_keep_equal_pids_apart():
    script = ("import os, socket; a, b = socket.socketpair(); a.send(b'x'); b.recv(1); "
              "os.open('/dev/null', os.O_RDONLY); os._exit(0)")
    for name in "ab":
        record(name, "-f", "-yy", sys.executable, "-S", "-c", script)
    for key in "process", "thread", "process,file":
        lines_by_node("summary", "--summary-by", key)
    for kind, report in ("process_node", "tree"), ("leak", "leaks"), ("connection", "connections"):
        lines_by_node(kind, "--report", report)


@pytest.mark.needs("io_uring")
def test_operations_keep_their_times_and_get_ids_of_their_own():
    scene, flags = SCENES[0]
    a, b = (record(name, "--io-uring", program("uring"), scene, flags) for name in "ab")
    merged = lines_by_node("io_uring", "--io-uring")
    assert [line["time_ns"] for line in merged] == [
        line["time_ns"] for one in (a, b)
        for line in trace(*one, "--io-uring", "--format=json").json("io_uring")]
    assert not set.intersection(*({line["id"] for line in merged if line["node"] == node}
                                  for node in "ab"))
    assert "io_uring was in use" in trace(*a, *b).stderr


def test_each_nodes_deadlock_is_named():
    for name in "ab":
        record(name, "--blocked", "--timeout=0.5s", program("hangs"), "deadlock", 0)
    assert sum(line["deadlock"] for line in lines_by_node("blocked", "--blocked")) >= 4
    text = trace("--replay=a.pfx", "--replay=b.pfx", "--blocked").text
    assert re.findall(r"^Node \w|^DEADLOCK", text, re.M) == [
        "Node a", "DEADLOCK", "Node b", "DEADLOCK"]


def test_calls_that_were_cut_short_add_up():
    a = record("a", "-y", "-e", "pselect6", program("heavy_calls"), "select", 1000)
    assert "6 calls were captured in part" in trace(*a, *a).stderr


def test_a_timeline_has_each_nodes_commands_and_arrows():
    a, b = (record(name, "-f", "--why", "sh", "-c", f"sleep 0.01; : {name}") for name in "ab")

    def timeline(*recordings):
        trace(*recordings, "--why", "--format=perfetto", "-o", "timeline", to_file=False)
        found = Timeline()
        return Counter((event["name"], event["start"], event["end"])
                       for event in found.slices + found.marks), found
    merged, both = timeline(*a, *b)
    assert merged == timeline(*a)[0] + timeline(*b)[0] and both.named("wakes")
    assert len({process["pid"] for process in both.processes.values()}) == 4


def test_a_list_goes_on_past_what_cannot_join():
    a, b, _ = record("a", "-y", "true"), record("b", "-y", "true"), record("poor", "true")
    Path("list").write_text("a.pfx\nabsent.pfx\npoor.pfx\nb.pfx")
    result = trace("--replay-from=list", "-y", "--format=json", status=1)
    assert result.json("syscall") == calls_of(*a, *b, "-y")
    assert "'absent.pfx'" in result.stderr and "'poor.pfx': -y needs" in result.stderr
    assert "without a recording" in run_tracer("--replay-from=/dev/null").text
