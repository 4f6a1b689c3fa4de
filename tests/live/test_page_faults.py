"""-e %faults, and major faults in --report time, against what the program knows of them."""

import os
import platform
import sys
from collections import Counter
from pathlib import Path

import pytest

from live.test_perfetto import PERFETTO, decode
from live.test_target_storage import STALL, inside  # noqa: F401
from support import attach, program, run_tracer, start, start_waiting, trace, wait_for
from support.time_report import TIME_JSON, functions

pytestmark = pytest.mark.needs("disk")
JSON = "--format", "json"
TOUCH_AT_CUE = """
import mmap, os
pages = mmap.mmap(os.open("mount/data", os.O_RDONLY), 0, mmap.MAP_PRIVATE, mmap.PROT_READ)
input("mapped\\n")
pages[5]
"""


@pytest.fixture
def cold():
    with open("cold.bin", "wb") as file:
        file.write(bytes(os.sysconf("SC_PAGESIZE") * 520))
        os.fsync(file.fileno())
    return str(Path("cold.bin").resolve())


def known(stdout):
    faults = [tuple(map(int, line.split())) for line in stdout.splitlines()]
    assert faults, "the file was not cold"
    return faults


def faults_on(path, run):
    return [fault for fault in run.json("fault") if fault.get("file") == path]


def places(faults):
    return [(fault["tid"], int(fault["address"], 16), fault["offset"]) for fault in faults]


def check_faults(path, bits=64):
    run = trace(*JSON, "-k", "-e", "%faults", program("page_faults", bits), "touch")
    faults = faults_on(path, run)
    assert places(faults) == known(run.stdout) and not run.json("syscall")
    assert all(fault["duration_ns"] > 0 for fault in faults)
    assert {functions(fault)[0] for fault in faults} == {"touch_pages"}
    assert all("main" in functions(fault) for fault in faults)
    return faults


def counted_faults(*scenario):
    start(program("page_faults"), *scenario).wait()  # so that its own code is not cold
    run = trace(*TIME_JSON, program("page_faults"), *scenario)
    rows = [row for row in run.json("time") if row["kind"] == "fault"]
    for tid, count in Counter(tid for tid, _, _ in known(run.stdout)).items():
        assert sum(row["count"] for row in rows if row["tid"] == tid) == count
    return rows


def check_time_report(path):
    counted_faults("threads", 4)
    rows = counted_faults("touch", 30)
    assert path in {row.get("subject") for row in rows if "touch_pages" in functions(row)}


@pytest.mark.parametrize("bits", [64, 32])
def test_each_fault_has_its_address_file_offset_and_stack(cold, bits):
    native = platform.machine()
    abi = native if bits == 64 else {"x86_64": "i386", "aarch64": "arm"}[native]
    assert {fault["abi"] for fault in check_faults(cold, bits)} == {abi}


def test_the_time_report_counts_each_threads_faults(cold):
    check_time_report(cold)


def test_lines_are_in_order_with_syscalls_and_only_if_asked_for(cold):
    run = trace("-e", "%faults,close", "--record", "faults.pfx", program("page_faults"), "touch")
    replayed = trace("--replay", "faults.pfx")
    lines = [line for line in replayed.lines if cold in line or line.startswith("close(100")]
    assert lines == [
        "close(1000) = -1 EBADF (Bad file descriptor)",
        *(f'major_fault({address:#x}, "{cold}", offset={offset:#x}) = 0'
          for _, address, offset in known(run.stdout)),
        "close(1001) = -1 EBADF (Bad file descriptor)"]

    run = trace("-e", "all", "--record", "all.pfx", program("page_faults"), "touch")
    assert known(run.stdout) and not trace("--replay", "all.pfx").calls("major_fault")
    refusal = run_tracer("--replay", "all.pfx", "-e", "%faults")
    assert refusal.status != 0 and "major page faults" in refusal.text


def test_many_threads_while_the_mappings_change(cold):
    run = trace("-f", "-e", "%faults", "--record", "faults.pfx", program("page_faults"), "threads",
                32)
    replayed = trace(*JSON, "-P", cold, "--replay", "faults.pfx")
    assert sorted(places(replayed.json("fault"))) == sorted(known(run.stdout))


def test_attached_in_mid_flight(cold):
    with open("known", "w") as log:
        target = start(program("page_faults"), "touch", 1 << 30, stdout=log)
    wait_for(lambda: os.path.getsize("known"))
    run = trace(*JSON, "-P", cold, "-e", "%faults", "--syscall-limit", 100, "-p", target.pid)
    seen = "".join("%d %d %d\n" % place for place in places(run.json("fault")))
    assert seen.count("\n") == 100
    wait_for(lambda: seen in Path("known").read_text())


def test_a_fault_inside_a_blocked_call_leaves_the_call_whole(cold):
    target = start_waiting(program("page_faults"), "read")
    options = *JSON, "-k", "-e", "%faults,read"
    tracers = [attach(*options, "-p", target.pid, "--record", name) for name in ("one", "two")]
    target.send("hello")
    expected = known(target.read_line())
    for tracer in tracers:
        tracer.interrupt()
    for replay in ["--replay=one"], ["--replay=one", "--replay=two"]:
        run = trace(*options, *replay)
        [fault], [read] = faults_on(cold, run), run.json("syscall")
        assert places([fault]) == expected
        assert (read["args"]["buf"], read["ret"], read["resumed"]) == ("hello", 5, True)
        assert "read_into_cold_page" in functions(read) and functions(fault) == functions(read)

    trace(*PERFETTO, "--replay", "one", to_file=False)
    events = sorted((packet["timestamp"], packet["track_event"].get("name", "end"))
                    for packet in decode("timeline")
                    if "SLICE" in packet.get("track_event", {}).get("type", ""))
    names = " ".join(name for _, name in events)
    assert "read major_fault end end" in names


def test_filters_and_summaries_take_faults_as_calls(cold):
    def replay(*options):
        return trace("--replay", "faults.pfx", *options)

    run = trace("-k", "-y", "-e", "%faults,all", "--record", "faults.pfx", program("page_faults"),
                "touch")
    expected = known(run.stdout)
    faults = faults_on(cold, replay(*JSON))
    middle = sorted(fault["duration_ns"] for fault in faults)[len(faults) // 2]
    slow = faults_on(cold, replay(*JSON, "--slower-than", f"{middle}ns"))
    assert slow == [fault for fault in faults if fault["duration_ns"] >= middle]
    later = replay(*JSON, "--where", f"path ~ '*/cold.bin' && offset > {expected[2][2]}")
    assert places(later.json("fault")) == expected[3:]
    assert not replay(*JSON, "--trace-fds", "all").json("fault")

    assert replay("-c", "-P", cold).summary["major_fault"] == (len(expected), 0)
    for key, sign in ("file", cold), ("stack", "touch_pages"):
        rows = replay(*JSON, "-e", "%faults", "--summary-by", key).json("summary")
        assert sum(row["calls"] for row in rows if sign in str(row)) == len(expected)
    assert "major_fault" not in replay("--report", "seccomp").text


@pytest.mark.needs("fuse")
def test_a_fault_that_outlasts_one_trace_and_precedes_others(inside, cgroup):  # noqa: F811
    Path("served/data").write_bytes(bytes(100))
    path = str(Path("mount/data").resolve())
    target = start(*inside, sys.executable, "-uSc", TOUCH_AT_CUE)
    assert target.read_line() == "mapped"
    cgroup.add(target.pid)
    early = attach(*TIME_JSON, "-p", target.pid)
    STALL.touch()
    target.send()
    wait_for(lambda: Path(f"/proc/{target.pid}/syscall").read_text().startswith("-1"))
    late = attach(*TIME_JSON, "-p", target.pid)
    lines = attach(*JSON, "-e", "%faults", "--cgroup", cgroup.path)
    outlasted = early.interrupt()
    STALL.unlink()
    target.wait()
    for run in outlasted, late.wait():
        [row] = [row for row in run.json("time") if row.get("subject") == path]
        assert (row["kind"], row["count"]) == ("fault", 1) and "<module>" in functions(row)
    [fault] = faults_on(path, lines.interrupt())
    assert (fault["offset"], fault["entry_unseen"], fault["duration_ns"]) == (5, True, None)
