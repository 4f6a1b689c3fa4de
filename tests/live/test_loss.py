"""Calls are either shown or counted as lost, whatever holds the tracer up."""

import subprocess
import time

import pytest

from support import Trace, attach, memory_of, program, start, start_waiting, stopped


def flood(calls, *options, **popen):
    """A target that is about to make `calls` calls, and its tracer."""
    target = start_waiting(program("call_loop"), calls, "gate")
    return target, attach("-e", "getppid", *options, "-p", target.pid, **popen)


def let_run(target):
    target.send()
    assert target.read_line() == "done"


def read_stalled_pipe(target, tracer):
    target.stdin.close()
    text = tracer.process.stdout.read().decode()
    return Trace(text, stderr=tracer.wait().stderr)


@pytest.mark.core
@pytest.mark.parametrize("exits", [False, True], ids=["detached", "exited"])
def test_printed_plus_lost_equals_made(exits):
    target, tracer = flood(50000, "--buffer-size", "256K")
    with stopped(tracer.pid):
        let_run(target)
        if exits:
            target.communicate()
    run = tracer.wait() if exits else tracer.interrupt()
    assert 0 < run.lost < 50000
    assert len(run.calls()) + run.lost == 50000
    assert f"lost {run.lost} calls" in run.stderr and "--buffer-size" in run.stderr
    assert (run.lines[-1] == "+++ exited with 0 +++") == exits


def test_the_summary_is_exact_while_lines_are_lost():
    target, tracer = flood(50000, "-C", "--buffer-size", "256K")
    with stopped(tracer.pid):
        let_run(target)
    run = tracer.interrupt()
    assert run.lost > 0
    assert run.summary["getppid"] == (50000, 0)


def test_forks_and_execs_during_a_loss_are_still_followed():
    script = f"read cue; {program('call_loop')} 50000; exec {program('call_loop', 32)} 3 gate"
    target = start_waiting("sh", "-c", script)
    tracer = attach("-f", "--buffer-size", "256K", "-p", target.pid)
    with stopped(tracer.pid):
        target.send("\nx")
        assert target.read_line() == "done"
    tracer.wait_for_text("+++ exited with 0")
    target.stdin.close()
    run = tracer.wait()
    assert run.lost > 0
    assert run.tid_lines[-2:] == [(target.pid, "exit_group(0) = ?"),
                                  (target.pid, "+++ exited with 0 +++")]


@pytest.mark.heavy
def test_a_million_calls_wait_in_the_spool_while_the_pipe_stalls():
    target, tracer = flood(1000000, "-o", "-", "--buffer-size", "64M", to_file=False,
                           stdout=subprocess.PIPE)
    let_run(target)
    time.sleep(5)
    run = read_stalled_pipe(target, tracer)
    assert (run.text.count("getppid()"), run.lost) == (1000000, 0)


@pytest.mark.heavy
def test_past_the_spool_size_loss_is_exact_and_memory_is_bounded():
    target, tracer = flood(1000000, "-o", "-", "--buffer-size", "1M", "--spool-size", "2M",
                           to_file=False, stdout=subprocess.PIPE)
    before = memory_of(tracer.pid, "RssAnon")
    let_run(target)
    assert memory_of(tracer.pid, "RssAnon") - before < 12 << 20
    run = read_stalled_pipe(target, tracer)
    assert run.lost > 0
    assert run.text.count("getppid()") + run.lost == 1000000
    assert run.text.endswith("+++ exited with 0 +++\n")


@pytest.mark.core
def test_ctrl_c_ends_a_flood():
    target = start(program("call_loop"), 2000000000)
    tracer = attach("-p", target.pid)
    tracer.wait_for_text("getppid")
    run = tracer.interrupt()
    assert target.poll() is None
    assert run.text.endswith("\n")
