"""Which tasks are traced, and how a trace starts and ends."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support import (Tracer, attach, program, run_tracer, start, start_waiting, state_of,
                     threads_of, trace, wait_for)

# Prints its pid, then echoes stdin.
ECHO = "sh", "-c", "echo $$; exec cat"


def assert_still_echoes(target):
    target.send("still here\n")
    assert target.read_line() == "still here"


@pytest.mark.core
def test_a_launched_command_is_traced_from_its_execve_to_its_exit():
    path = program("call_loop")
    run = trace("-s", 1000, path, 1)
    assert re.fullmatch(rf'execve\("{path}", \["{path}", "1"\], 0x\w+ /\* \d+ vars \*/\) = 0',
                        run.lines[0])
    assert run.lines[-3].startswith("getppid() = ")
    assert run.lines[-2:] == ["exit_group(0) = ?", "+++ exited with 0 +++"]
    assert run.stderr == ""


def test_the_trace_goes_to_stderr_and_the_command_keeps_stdout():
    run = run_tracer("-e", "write", "echo", "hello")
    assert run.stdout == "hello\n"
    assert run.lines == [r'write(1, "hello\n", 6) = 6', "+++ exited with 0 +++"]


def test_a_command_inherits_no_descriptor_or_signal_state_from_the_tracer():
    command = "sh", "-c", "ls /proc/self/fd; exec grep -E 'Sig(Blk|Ign)' /proc/self/status"
    assert trace(*command).stdout == subprocess.check_output(command, text=True)


@pytest.mark.parametrize("script, status, line", [
    ("exit 42", 42, "+++ exited with 42 +++"),
    ("kill -TERM $$", -signal.SIGTERM, "+++ killed by SIGTERM +++")])
def test_the_exit_status_is_the_commands(script, status, line):
    assert trace("sh", "-c", script, status=status).lines[-1] == line


@pytest.mark.core
@pytest.mark.parametrize("launched", [True, False], ids=["launched", "attached"])
@pytest.mark.parametrize("options, marks", [([], [4001, 4002, 4003]),
                                            (["-f"], [4001, 4002, 4003, 4004])])
def test_a_process_means_its_threads_and_f_adds_children(launched, options, marks):
    command = program("thread_crowd"), "family"
    if launched:
        run = trace(*options, *command)
    else:
        target = start_waiting(*command)
        tracer = attach(*options, "-p", target.pid)
        target.send()
        run = tracer.wait()
    assert run.marks == marks


@pytest.mark.parametrize("leader, marks", [(True, [4001]), (False, [4002])])
def test_tid_narrows_to_one_thread(leader, marks):
    target = start_waiting(program("thread_crowd"), "family")
    [tid] = [tid for tid in threads_of(target.pid) if (tid == target.pid) == leader]
    tracer = attach("--tid", tid)
    target.send()
    assert tracer.wait().marks == marks


def test_f_follows_a_child_that_outlives_the_command():
    os.mkfifo("fifo")
    tracer = Tracer("-f", "sh", "-c", "cat fifo & exit 3")
    tracer.wait_for_text("+++ exited with 3")
    Path("fifo").write_text("late")
    run = tracer.wait()
    assert 'write(1, "late", 4) = 4' in run.texts()
    assert run.status == 3


def test_several_pids_are_traced_until_the_last_ends_and_others_never():
    chosen = [start_waiting("cat") for _ in range(3)]
    other = start_waiting("cat")
    tracer = attach("-p", f"{chosen[0].pid},{chosen[1].pid}", "-p", chosen[2].pid)
    for target in [other, *chosen]:
        target.communicate(b"secret" if target is other else b"chosen")
    run = tracer.wait()
    assert [call.tid for call in run.calls("write")] == [target.pid for target in chosen]
    assert {tid for tid, _ in run.tid_lines} == {target.pid for target in chosen}
    assert "secret" not in run.text


def test_threads_that_start_during_the_attach_are_not_missed():
    target = start(program("thread_crowd"), "growing")
    tracer = attach("-e", "close", "-p", target.pid)
    target.send()
    threads = int(target.read_line())
    assert threads > 1
    assert tracer.wait().marks == [4242] * threads


def test_a_call_that_blocks_is_shown_before_it_returns():
    tracer = Tracer(program("call_loop"), 0, "gate", stdin=subprocess.PIPE)
    tracer.wait_for_text("read(0")
    tracer.process.communicate(b"x")
    assert 'read(0, "x", 1) = 1' in tracer.wait().texts()


def test_a_trickle_reaches_a_pipe_while_the_trace_runs():
    target = start_waiting("cat")
    tracer = attach("-o", "-", "-e", "write", "-p", target.pid, to_file=False,
                    stdout=subprocess.PIPE)
    for word in "one", "two":
        target.send(word)
        assert tracer.process.read_line().startswith(f'write(1, "{word}", 3)')


@pytest.mark.core
def test_ctrl_c_prints_the_summary_and_leaves_an_attached_target_running():
    target = start_waiting(program("call_loop"), 1000, "gate")
    tracer = attach("-c", "-p", target.pid)
    target.send()
    assert target.read_line() == "done"
    assert tracer.interrupt().summary["getppid"] == (1000, 0)
    target.stdin.close()
    assert target.wait() == 0


def test_ctrl_c_reaches_a_launched_command():
    tracer = Tracer("cat", stdin=subprocess.PIPE)
    tracer.wait_for_text("read(0")
    os.killpg(tracer.pid, signal.SIGINT)  # As a terminal does.
    run = tracer.wait()
    assert run.lines[-1] == "+++ killed by SIGINT +++"
    assert run.status == -signal.SIGINT


def test_a_signal_after_the_commands_end_is_not_hidden_by_its_status():
    tracer = Tracer("-f", "sh", "-c", "exec 3<&0; cat <&3 & exit 0", stdin=subprocess.PIPE)
    tracer.wait_for_text("+++ exited with 0")
    assert tracer.interrupt(signal.SIGTERM).status == -signal.SIGTERM


def test_a_signal_ends_the_wait_for_a_command_that_b_detached_from():
    tracer = Tracer("-b", "execve", "sh", "-c", "exec cat", stdin=subprocess.PIPE)
    wait_for(lambda: "<detached" in tracer.text and len(threads_of(tracer.pid)) == 1)
    wait_for(lambda: tracer.process.terminate() or tracer.process.poll() is not None)
    assert tracer.wait().status == -signal.SIGTERM


def test_timeout_leaves_an_attached_target_running():
    target = start_waiting("cat")
    assert trace("--timeout", "100ms", "-p", target.pid).text.startswith("read(0")
    assert_still_echoes(target)


@pytest.mark.parametrize("limit", [["--timeout", "100ms"], ["--syscall-limit", 5]])
def test_a_limit_leaves_a_launched_command_running(limit):
    tracer = Tracer(*limit, *ECHO, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert tracer.wait().status == 0
    tracer.process.read_line()
    assert_still_echoes(tracer.process)


def test_syscall_limit_counts_the_calls_that_pass_the_filter():
    run = trace("--syscall-limit", 7, "-e", "getppid", program("call_loop"), 100000)
    assert [call.name for call in run.calls()] == ["getppid"] * 7


def test_kill_on_exit_ends_the_command_with_the_trace():
    tracer = Tracer("--kill-on-exit", "-e", "read", *ECHO, stdin=subprocess.PIPE)
    tracer.wait_for_text("read(0")
    tracer.interrupt(signal.SIGKILL)
    wait_for(lambda: state_of(int(tracer.stdout)) in ("", "Z"), "the command to die")


def test_kill_on_exit_ends_children_at_a_limit():
    tracer = Tracer("--kill-on-exit", "-f", "--syscall-limit", 1, "-e", "chdir", "sh", "-c",
                    "sleep 1000 & echo $!; cd /; wait")
    child = int(tracer.wait().stdout)
    wait_for(lambda: state_of(child) in ("", "Z"), "the child to die")


def test_u_runs_the_command_as_that_user():
    run = trace("-u", "nobody", "id", "-u")
    assert run.stdout == "65534\n"
    assert run.calls()[0].name == "execve"


def test_e_sets_and_removes_variables():
    run = trace("-E", "NEW=a=b", "-E", "OLD", "/usr/bin/env", env={"OLD": "1", "KEPT": "2"})
    assert sorted(run.stdout.split()) == ["KEPT=2", "NEW=a=b"]


def test_b_execve_lets_go_at_the_next_exec():
    run = trace("-b", "execve", "sh", "-c", "echo traced; exec sh -c 'echo free; exit 5'",
                status=0)
    assert run.stdout == "traced\nfree\n" and "detached" in run.stderr
    assert run.texts("write") == [r'write(1, "traced\n", 7) = 7']


@pytest.mark.parametrize("arguments, wrapper, words", [
    ([], ("setpriv", "--bounding-set=-all", "--inh-caps=-all"), ["CAP_BPF", "sudo"]),
    (["-p", 4194303], (), ["4194303"]),
    (["-o", "/missing/trace"], (), ["/missing/trace", "No such file"]),
    (["-e", "opnat"], (), ["opnat", "openat"]),
    (["-u", "no-such-user"], (), ["no-such-user"]),
], ids=["privilege", "pid", "output", "syscall", "user"])
def test_a_failed_start_is_one_line_and_the_command_does_not_run(arguments, wrapper, words):
    run = run_tracer(*arguments, "touch", "ran", wrapper=wrapper)
    [line] = run.stderr.splitlines()
    assert run.status == 1
    assert all(word in line for word in words), line
    assert not os.path.exists("ran")


@pytest.mark.parametrize("command", ["no-such-command", "./missing", "/etc/passwd"])
def test_a_command_that_cannot_run_is_named(command):
    run = run_tracer("-o", "trace", command)
    [line] = run.stderr.splitlines()
    assert run.status == 1
    assert command in line


@pytest.mark.core
@pytest.mark.heavy
def test_every_request_to_a_busy_redis_is_shown_and_counted(redis):
    tracer = attach("-C", "-s", 64, "-p", redis.pid)
    redis.benchmark(10000)
    redis.command("echo", "finished")
    tracer.wait_for_text(r'"$8\r\nfinished')
    run = tracer.interrupt()
    assert run.lost == 0
    assert sum(r'"*3\r\n$3\r\nSET\r\n' in call.args for call in run.calls("read")) == 10000
    assert sum(call.args.endswith(r'"+OK\r\n", 5') for call in run.calls("write")) == 10000
    assert run.summary["write"][0] == len(run.calls("write"))
    assert redis.command("ping") == "PONG"
