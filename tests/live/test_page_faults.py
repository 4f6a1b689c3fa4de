"""-e %faults, and major faults in --report time, against what the program knows of them."""

import os
import platform
import subprocess
from pathlib import Path

import pytest

from live.test_perfetto import Timeline
from support import Tracer, attach, program, run_tracer, start, trace, wait_for
from support.time_report import TIME_JSON, functions

pytestmark = pytest.mark.needs("disk")
JSON = "--format", "json"


@pytest.fixture
def cold():
    with open("cold.bin", "wb") as file:
        file.write(bytes(os.sysconf("SC_PAGESIZE") * 300))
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


def check_time_report(path):
    run = trace(*TIME_JSON, program("page_faults"), "threads", 4)
    rows = [row for row in run.json("time") if row["kind"] == "fault"]
    tids = [tid for tid, _, _ in known(run.stdout)]
    for tid in set(tids):
        assert sum(row["count"] for row in rows if row["tid"] == tid) == tids.count(tid)
    assert path in {row.get("subject") for row in rows if "touch_pages" in functions(row)}


@pytest.mark.parametrize("bits", [64, 32])
def test_each_fault_has_its_address_file_offset_and_stack(cold, bits):
    native = platform.machine()
    abi = native if bits == 64 else {"x86_64": "i386", "aarch64": "arm"}[native]
    assert {fault["abi"] for fault in check_faults(cold, bits)} == {abi}


def test_the_time_report_counts_each_threads_faults(cold):
    check_time_report(cold)
