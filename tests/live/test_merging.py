"""Several recordings, replayed as one. Namespaces make one machine pass for several."""

import socket
import sys
from collections import Counter
from pathlib import Path

from support import ROOT, attach, program, run_tracer, trace
from support.puppet import Puppet, marks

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


def test_a_blocked_call_does_not_outlast_its_recording():
    puppet = Puppet()
    attach("--record", "a.pfx", "-p", puppet.pid, to_file=False).interrupt()
    later = record("b", "sleep", "0.01")
    first = trace("--replay", "a.pfx", *later).text.splitlines()[0]
    assert "read(0" in first and first.endswith("<detached ...>")
