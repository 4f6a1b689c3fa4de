"""Busy threads do not starve the tracer, and its priority stays its own."""

import contextlib
import ctypes
import os
import re
import subprocess
from pathlib import Path

import pytest

from support import (Tracer, attach, program, start, start_waiting, stopped, threads_of, trace,
                     wait_for)

UNPRIVILEGED = "prlimit", "--rtprio=0", "--nice=0", "setpriv", "--bounding-set=-sys_nice"
REPORT_PRIORITY = "cut -d' ' -f19,40,41 /proc/self/stat"  # nice, real-time priority, policy
PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT, WAIT_FOR_THREADS = 17, 0x4206, 0x4207, 0x40000000


def real_time_threads(pid):
    return {Path(f"/proc/{tid}/comm").read_text().strip(): os.sched_getparam(tid).sched_priority
            for tid in threads_of(pid) if os.sched_getparam(tid).sched_priority}


def start_busy(threads):
    target = start(program("busy"), "calls", threads)
    target.read_line()
    return target


def finish(target):
    """Returns how many calls it made."""
    target.send("x")
    return int(target.read_line())


@pytest.mark.needs("real_time")
def test_only_the_draining_thread_runs_in_real_time():
    script = f"{REPORT_PRIORITY}; read cue; {REPORT_PRIORITY}"
    tracer = Tracer("-f", "-o", f"|cat >/dev/null; {REPORT_PRIORITY}", "sh", "-c", script,
                    to_file=False, stdin=subprocess.PIPE)
    wait_for(lambda: tracer.stdout)
    assert real_time_threads(tracer.pid) == {"pfx-drain": 1}
    tracer.process.send()
    own = subprocess.check_output(REPORT_PRIORITY, shell=True, text=True)
    assert tracer.wait().stdout == own * 3


@contextlib.contextmanager
def frozen(tid):
    """Stops one thread alone, as a hypervisor does when it takes a CPU away."""
    def ptrace(request):
        assert ctypes.CDLL(None).ptrace(request, tid, None, None) == 0

    ptrace(PTRACE_SEIZE)
    try:
        ptrace(PTRACE_INTERRUPT)
        os.waitpid(tid, WAIT_FOR_THREADS)
        yield
    finally:
        ptrace(PTRACE_DETACH)


def threads_named(name, pid):
    return [tid for tid in threads_of(pid) if Path(f"/proc/{tid}/comm").read_text() == name + "\n"]


def test_either_draining_thread_takes_over_from_the_other():
    target = start_waiting("cat")
    tracer = attach("-e", "read", "-p", target.pid)
    drainers = threads_named("pfx-drain", tracer.pid)
    assert len(drainers) == 2

    def is_shown_without(tid, word):
        with frozen(tid), contextlib.suppress(TimeoutError):
            target.send(word)
            return wait_for(lambda: f'"{word}"' in tracer.text, limit=5)

    for turn, tid in enumerate(drainers * 2):
        # One that is stopped in the middle of its copying cannot be relieved.
        assert any(is_shown_without(tid, f"{turn}.{attempt}") for attempt in range(3))


@pytest.mark.needs("real_time")
def test_calls_flow_on_while_the_spooling_thread_gets_no_cpu():
    target = start_busy(2)
    tracer = attach("-e", "getppid", "-p", target.pid)
    [spooler] = threads_named("pfx-spool", tracer.pid)
    with frozen(spooler):
        target.send("x")
        wait_for(lambda: tracer.output.stat().st_size > 10_000_000, "a flood")
    with stopped(target.pid):
        wait_for(lambda: real_time_threads(tracer.pid) == {"pfx-drain": 1}, "real time to end")
    made = finish(target)
    assert tracer.process.wait(300) == 0 and "lost" not in tracer.stderr
    assert tracer.output.read_bytes().count(b" getppid(") == made


def check_that_a_crowd_loses_nothing(threads, flood_bytes):
    tracer = Tracer("-f", "-qq", "-e", "getppid", program("busy"), "calls", threads,
                    stdin=subprocess.PIPE)
    wait_for(lambda: tracer.stdout, "the threads to start")
    tracer.process.send("x")
    wait_for(lambda: tracer.output.stat().st_size > flood_bytes, "a flood", limit=300)
    tracer.process.send("x")
    assert (tracer.process.wait(300), tracer.stderr) == (0, "")
    assert tracer.output.read_bytes().count(b" getppid(") == int(tracer.stdout.split()[1])


@pytest.mark.needs("real_time")
@pytest.mark.parametrize("threads", [64, 512])
def test_a_crowd_of_busy_threads_loses_nothing(threads):
    check_that_a_crowd_loses_nothing(threads, 30_000_000)


@pytest.mark.needs("real_time")
def test_the_spooling_thread_is_heavy_only_in_a_flood():
    target = start_busy(1)
    tracer = attach("-o", os.devnull, "-p", target.pid, to_file=False)
    [spooler] = threads_named("pfx-spool", tracer.pid)
    usual = os.getpriority(os.PRIO_PROCESS, 0)
    assert os.getpriority(os.PRIO_PROCESS, spooler) == usual
    target.send("x")
    wait_for(lambda: os.getpriority(os.PRIO_PROCESS, spooler) == -20, "the largest share")
    with stopped(target.pid):
        wait_for(lambda: os.getpriority(os.PRIO_PROCESS, spooler) == usual, "the usual share")


@pytest.mark.needs("real_time")
def test_a_quiet_trace_has_no_heavy_thread():
    """One would take the weight of the session, and leave the command none on another CPU."""
    tracer = attach("-p", start_waiting("cat").pid)
    ordinary = [tid for tid in threads_of(tracer.pid) if not os.sched_getparam(tid).sched_priority]
    assert set(threads_named("pfx-relief", tracer.pid)) < set(ordinary)
    wait_for(lambda: len({os.getpriority(os.PRIO_PROCESS, tid) for tid in [0, *ordinary]}) == 1,
             "every thread to have the usual share", limit=10)


@pytest.mark.needs("real_time")
def test_the_decoder_gains_weight_among_busy_threads_and_then_gives_it_up():
    target = start_busy(64)
    tracer = attach("-o", os.devnull, "-p", target.pid, to_file=False)

    def nice():
        return os.getpriority(os.PRIO_PROCESS, tracer.pid) - os.getpriority(os.PRIO_PROCESS, 0)

    target.send("x")
    wait_for(lambda: nice() < 0, "a larger share")
    assert len({os.getpriority(os.PRIO_PROCESS, tid) for tid in [0, *threads_of(target.pid)]}) == 1
    with stopped(target.pid):
        wait_for(lambda: nice() == 0, "the usual share")


@pytest.mark.needs("real_time")
def test_a_bulk_copy_loses_nothing():
    Path("random").write_bytes(os.urandom(1 << 20) * 64)
    result = trace("-s", 65536, "-e", "write", "-o", "|grep -ac ' = 65536$'", "dd",
                   "if=random", "of=/dev/null", "bs=64k", "status=none", to_file=False)
    assert (result.stdout, result.stderr) == ("1024\n", "")


@pytest.mark.parametrize("wrapper", [pytest.param((), marks=pytest.mark.needs("real_time")),
                                     UNPRIVILEGED])
def test_a_loss_names_the_priority_only_if_that_was_refused(wrapper):
    target = start_busy(2)
    tracer = attach("-e", "getppid", "--buffer-size=4K", "--record=calls", "-p", target.pid,
                    wrapper=wrapper)
    assert bool(real_time_threads(tracer.pid)) != bool(wrapper)
    with stopped(tracer.pid):
        target.send("x")
        wait_for(lambda: int(Path(f"/proc/{target.pid}/stat").read_text().split()[13]) > 5)
        made = finish(target)
    result = tracer.wait()
    assert result.lost > 0 and len(result.calls()) + result.lost == made
    for stderr in result.stderr, trace("--replay=calls").stderr:
        assert bool(re.search("lost .* refused .*CAP_SYS_NICE", stderr)) == bool(wrapper)
