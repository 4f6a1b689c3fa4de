"""Nothing goes unseen among many busy tasks, however the hooks are attached.

The guests run these too, on kernels that preempt hooks.
"""

import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support import program, trace
from support.stacks import stacks_of
from support.uring import ended_operations

TASKS = 16  # As in swarm.c, which has twice as many threads.


@pytest.fixture(autouse=True, params=[
    "", pytest.param("perf", marks=pytest.mark.needs("linux_7"))])
def hook_path(request, monkeypatch):
    monkeypatch.setenv("PFX_TRACE_HOOKS", request.param)


def swarm(scenario, count, *options, **keywords):
    result = trace("-f", "-q", *options, program("swarm"), scenario, count, **keywords)
    assert result.stderr == ""
    return result


def seeks_with_their_own_results(result):
    calls = [call for call in result.calls("lseek")
             if call.result is not None and not call.text.endswith("? <unavailable>")]
    assert [call.text for call in calls if call.args.split(", ")[1] != call.result] == []
    return len(calls)


def test_every_call_of_busy_threads_is_shown():
    assert seeks_with_their_own_results(swarm("threads", 1000, "-e", "lseek")) == 2 * TASKS * 1000


def test_every_call_is_counted_while_the_summary_is_being_read():
    result = swarm("threads", 5000, "-c", "-e", "lseek", "--interval=50ms", "--format=json")
    assert result.json("summary")[-1]["calls"] == 2 * TASKS * 5000


def test_every_child_is_seen_to_exec_call_and_exit_once():
    result = swarm("children", 20, "--format=json", "-e", "execve,close", "-e", "signal=none")
    ended = [end["pid"] for end in result.json("exit") if end.get("status") == 7]
    assert len(set(ended)) == len(ended) == TASKS * 20
    calls = result.json("syscall")
    for name, error in ("execve", None), ("close", "EBADF"):
        made = Counter(call["pid"] for call in calls
                       if (call["name"], call.get("error")) == (name, error))
        assert [made[pid] for pid in ended] == [1] * len(ended)


def test_every_signal_is_shown_once_with_its_sender():
    result = swarm("signals", 100, "-e", "none", "-e", "signal=USR1,WINCH")
    shown = Counter((line.split()[1], f"si_pid={tid}," in line)
                    for tid, line in result.tid_lines if line.startswith("--- "))
    assert shown == {("SIGUSR1", True): TASKS * 100, ("SIGWINCH", True): TASKS * 100}


def test_why_accounts_for_every_sleep():
    result = swarm("naps", 10, "--why", "--format=json", "-e", "getppid,clock_nanosleep")
    calls = result.json("syscall")
    assert len(calls) == TASKS * 10 * 51
    for call in calls:
        assert call["cpu_ns"] + call["runq_ns"] + call["sleep_ns"] == call["duration_ns"]
    naps = [call for call in calls if call["name"] == "clock_nanosleep"]
    assert min(nap["duration_ns"] for nap in naps) >= 20_000_000
    # One that is preempted before it falls asleep may spend all its time on the run queue.
    assert sum(nap.get("wait_in") == "hrtimer_nanosleep" for nap in naps) > len(naps) / 2


def test_every_child_has_its_stack():
    stacks = stacks_of(swarm("children", 4, "-k", "-e", "close", "-e", "signal=none"))
    assert [stack[-1].function for stack in stacks] == ["_start"] * TASKS * 4
    assert all("child" in [frame.function for frame in stack] for stack in stacks)


@pytest.mark.needs("io_uring")
def test_every_operation_is_shown():
    result = swarm("operations", 500, "-e", "%uring", "-e", "signal=none")
    assert Counter(ended_operations(result)) == {"uring:nop() = 0": TASKS * 500}


def id_of_sys_enter():
    script = "mount -t tracefs none /tmp && cat /tmp/events/raw_syscalls/sys_enter/id"
    return int(subprocess.check_output(["unshare", "--mount", "sh", "-c", script]))


@pytest.mark.needs("namespaces", "perf_events")
def test_a_parallel_build_shows_as_many_calls_as_the_kernel_counts():
    names = [f"part{number}" for number in range(8)]
    for name in names:
        Path(f"{name}.c").write_text(f"int {name}(void) {{ return 1; }}")
    result = trace("-f", "-q", program("call_counter"), id_of_sys_enter(), "make", "-sj8", "CC=gcc",
                   *(f"{name}.o" for name in names))
    assert result.stderr == "" and len(list(Path().glob("*.o"))) == len(names)
    calls = result.calls()
    [opened] = [at for at, call in enumerate(calls) if call.name == "perf_event_open"]
    read = max(at for at, call in enumerate(calls) if call.name == "read")
    assert read - opened == int(result.stdout)
    assert len(re.findall(r'execve\("\S+/cc1"', result.text)) == len(names)
