"""What happens when the tracer, its output or its target is taken away."""

import ctypes
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support import (Tracer, attach, fdinfo_of, program, run_tracer, start, start_waiting,
                     state_of, wait_for)


def echo(target, word):
    target.send(f"{word}\n")
    assert target.read_line() == word


def bpf_objects_of(pid):
    """(kind, id) of each program, map and link that a process holds."""
    found = re.findall(r"(prog|map|link)_id:\s+(\d+)", "".join(fdinfo_of(pid)))
    return {(kind, int(number)) for kind, number in found}


def bpf_object_exists(kind, number):
    fd = ctypes.CDLL("libbpf.so.1")[f"bpf_{kind}_get_fd_by_id"](number)
    if fd >= 0:
        os.close(fd)
    return fd >= 0


def test_a_closed_pipe_ends_the_trace_and_not_the_target():
    target = start_waiting("cat")
    tracer = attach("-o", "-", "-p", target.pid, to_file=False, stdout=subprocess.PIPE)
    tracer.process.stdout.close()
    echo(target, "unread")
    run = tracer.wait()
    assert run.status == 0 and run.stderr.splitlines() == [
        f"pfx-trace: Process {target.pid} {event}" for event in ("attached", "detached")]
    echo(target, "alive")


def test_a_closed_stdout_is_an_error():
    run = run_tracer("-o", "-", "true", preexec_fn=lambda: os.close(1))
    assert run.status == 1 and "stdout: Bad file descriptor" in run.stderr


@pytest.mark.parametrize("option", ["-o", "--record"])
def test_a_trace_that_cannot_start_replaces_no_file(option):
    Path("earlier").write_text("kept")
    run = run_tracer(option, "earlier", "true", wrapper=("setpriv", "--bounding-set=-all"))
    assert run.status == 1 and "CAP_BPF" in run.stderr
    assert Path("earlier").read_text() == "kept"


def test_a_full_disk_is_an_error_and_the_target_runs_on():
    target = start_waiting("cat")
    run = run_tracer("-o", "/dev/full", "-p", target.pid)
    assert run.status == 1
    assert "/dev/full" in run.stderr and "No space left on device" in run.stderr
    echo(target, "alive")


def test_a_full_disk_under_a_command_that_succeeds_is_still_an_error():
    run = run_tracer("-o", "/dev/full", "true")
    assert run.status == 1
    assert "No space left on device" in run.stderr


@pytest.mark.core
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)
def test_a_polite_signal_drains_and_prints_the_summary(number):
    target = start_waiting(program("call_loop"), 1000, "gate")
    tracer = attach("-C", "-p", target.pid)
    target.send()
    assert target.read_line() == "done"
    run = tracer.interrupt(number)
    assert len(run.calls("getppid")) == 1000
    assert run.summary["getppid"] == (1000, 0)
    assert run.status == -number
    target.stdin.close()
    assert target.wait() == 0


def test_kill_9_leaves_the_target_running_and_no_bpf_object():
    target = start_waiting("cat")
    tracer = attach("-e", "write", "-C", "-p", target.pid)
    objects = bpf_objects_of(tracer.pid)
    assert {kind for kind, _ in objects} == {"prog", "map", "link"}
    assert any(bpf_object_exists(*item) for item in objects)
    tracer.interrupt(signal.SIGKILL)
    echo(target, "alive")
    wait_for(lambda: not any(bpf_object_exists(*item) for item in objects), "BPF objects to go")


def test_kill_9_leaves_a_launched_command_running():
    tracer = Tracer("cat", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    tracer.wait_for_text("read(0")
    tracer.interrupt(signal.SIGKILL)
    echo(tracer.process, "alive")


@pytest.mark.parametrize("reaped", [True, False], ids=["gone", "zombie"])
def test_a_target_that_dies_while_bpf_loads_ends_the_trace(reaped):
    target = start_waiting("cat")
    tracer = Tracer("-p", target.pid)
    wait_for(lambda: bpf_objects_of(tracer.pid), "the first BPF object")
    target.kill()
    if reaped:
        target.wait()
    run = tracer.wait()
    seen_dying = run.status == 0 and run.lines[-1:] == ["+++ killed by SIGKILL +++"]
    assert seen_dying or (run.status == 1 and str(target.pid) in run.stderr), run


def test_a_zombie_is_refused():
    target = start_waiting("cat")
    target.kill()
    wait_for(lambda: state_of(target.pid) == "Z")
    run = run_tracer("-p", target.pid)
    assert run.status == 1
    assert str(target.pid) in run.stderr


def test_two_tracers_each_see_every_call_and_end_apart():
    target = start_waiting("cat")
    first, second = (attach("-e", "write", "-p", target.pid) for _ in range(2))
    echo(target, "both")
    first.wait_for_text("= 5\n")
    both = r'write(1, "both\n", 5) = 5'
    assert first.interrupt().texts() == [both]
    target.communicate(b"one")
    assert second.wait().texts() == [both, 'write(1, "one", 3) = 3']


@pytest.mark.needs("fuse")
def test_a_target_stuck_in_a_page_fault_does_not_hold_up_the_tracer():
    target = start("unshare", "--mount", program("stuck_page"))
    assert target.read_line() == "mapped"
    tracer = attach("-e", "write", "-p", target.pid)
    target.send()
    tracer.wait_for_text("write(1, 0x")
    assert tracer.interrupt().lines[-1].endswith("<detached ...>")
