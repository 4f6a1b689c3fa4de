"""Each call appears once, with its own result, around execs, forks and signals."""

import errno
import os
import signal
import subprocess

import pytest

from support import (Tracer, attach, blocked_in, memory_of, program, start_waiting, trace,
                     wait_for)

both_widths = pytest.mark.parametrize("bits", [64, 32])


@both_widths
@pytest.mark.core
def test_an_exec_from_a_worker_thread_returns_in_the_leader(bits):
    run = trace("-f", program("pairing", bits), "exec_from_thread", 3)
    assert [call.result for call in run.calls("execve")] == ["0"] * 4
    assert sum(line.startswith("+++ superseded by execve") for line in run.lines) == 3
    assert run.tid_lines[-1] == (run.calls()[0].tid, "+++ exited with 0 +++")


@pytest.mark.heavy
@pytest.mark.timeout(400)
def test_20000_execs_from_threads_pair_once_in_flat_memory():
    target = start_waiting(program("pairing"), "exec_from_thread", 20000)
    tracer = attach("-f", "-C", "-e", "execve", "-p", target.pid)
    memory = []
    for left in range(20000, -1, -2000):
        assert target.read_line() == str(left)
        memory.append(memory_of(tracer.pid, "RssAnon"))
        target.send()
    run = tracer.wait()
    calls = run.calls()
    assert run.summary["execve"] == (20000, 0)
    assert [call.args.split('"')[7] for call in calls] == [str(n) for n in range(19999, -1, -1)]
    assert {call.result for call in calls} == {"0"}
    assert memory[-1] - memory[2] < 3 << 20


@both_widths
@pytest.mark.core
def test_fork_vfork_and_clone3_are_one_call_each(bits):
    command = program("pairing", bits), "spawn_each_way", 4242
    names = "fork", "vfork", "clone", "clone3"
    run = trace("-f", *command)
    assert [call.result for call in run.calls(*names)] == run.stdout.split()
    assert [str(tid) for tid, line in run.tid_lines if "+++ exited" in line][:3] == \
        run.stdout.split()
    rows = trace("-f", "-c", *command).summary
    assert sum(rows[name][0] for name in names if name in rows) == 3


def test_1000_vfork_children_give_1000_lines():
    run = trace("-f", "-e", "close", program("pairing"), "vfork_children", 1000)
    assert run.marks == [4242] * 1000
    assert len({call.tid for call in run.calls() if call.args == "4242"}) == 1000


@both_widths
def test_a_call_that_seccomp_refuses_is_shown(bits):
    command = program("pairing", bits), "refused_by_seccomp", errno.EXDEV
    assert trace(*command).texts()[-4:-1] == [
        "close(4001) = -1 EBADF (Bad file descriptor)",
        'chdir("/refused") = -1 EXDEV (Invalid cross-device link)',
        "close(4002) = -1 EBADF (Bad file descriptor)",
    ]
    assert trace("-c", *command).summary["chdir"] == (1, 1)


@both_widths
def test_a_call_from_before_the_attach_shows_at_once_and_has_no_duration(bits):
    target = start_waiting(program("call_loop", bits), 1, "gate")
    tracer = attach("-T", "-p", target.pid)
    tracer.wait_for_text("read(0")
    target.stdin.write(b"x")
    target.stdin.close()
    first, second = tracer.wait().calls()[:2]
    assert first.text == 'read(0, "x", 1) = 1'
    assert second.text.startswith(f"getppid() = {os.getpid()} <0.")


@both_widths
@pytest.mark.parametrize("restart", [1, 0], ids=["SA_RESTART", "EINTR"])
def test_a_signal_interrupts_a_read(bits, restart):
    tracer = Tracer("-e", "/^read$|sigreturn", program("pairing", bits), "interrupted_read",
                    restart, stdin=subprocess.PIPE)
    pid = int(wait_for(lambda: tracer.stdout))
    wait_for(lambda: blocked_in(pid, 0))
    os.kill(pid, signal.SIGUSR1)
    wait_for(lambda: "handled" in tracer.stdout)
    if restart:
        tracer.process.send("x")
    lines = tracer.wait().lines
    interrupted, delivery, sigreturn, *rest = lines[-5 if restart else -4:-1]
    assert interrupted.startswith("read(0, 0x")
    assert interrupted.endswith(", 1) = ? ERESTARTSYS (To be restarted if SA_RESTART is set)")
    assert delivery == (f"--- SIGUSR1 {{si_signo=SIGUSR1, si_code=SI_USER, si_pid={os.getpid()}, "
                        "si_uid=0} ---")
    assert sigreturn.endswith("= -1 EINTR (Interrupted system call)") != bool(restart)
    assert rest == ['read(0, "x", 1) = 1'] * restart


@pytest.mark.core
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGUSR2"])
def test_a_fatal_signal_keeps_its_name_and_sender(name):
    target = start_waiting("cat")
    tracer = attach("-p", target.pid)
    target.send_signal(signal.Signals[name])
    assert tracer.wait().lines[-2:] == [
        f"--- {name} {{si_signo={name}, si_code=SI_USER, si_pid={os.getpid()}, si_uid=0}} ---",
        f"+++ killed by {name} +++",
    ]


def test_sigkill_has_no_signal_line():
    target = start_waiting("cat")
    tracer = attach("-p", target.pid)
    target.kill()
    run = tracer.wait()
    assert run.signals == []
    assert run.lines[-1] == "+++ killed by SIGKILL +++"


def test_an_ignored_signal_is_shown():
    run = trace(program("pairing"), "spawn_each_way", 4242)
    assert [line.split("si_pid=")[1].split(",")[0] for line in run.signals] == run.stdout.split()
