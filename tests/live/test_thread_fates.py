"""Stops, deaths and the end of a trace show what happened, on the threads that it happened to."""

import mmap
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from support import (attach, blocked_in, program, run_tracer, start, start_waiting, stopped,
                     threads_of, trace, wait_for)
from support.kernel_maps import summary_rows

STOPPED = "--- stopped by SIGSTOP ---"
KERNEL = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
# Before this release, a thread's memory is gone by the time that its exit can be seen.
EXIT_SEES_MEMORY = KERNEL >= (6, 16)


def start_readers(blocked_signal=0):
    target = start(program("thread_fates"), "readers", int(blocked_signal))
    wait_for(lambda: [blocked_in(tid, 0) for tid in threads_of(target.pid)] == [True] * 3)
    return target


def lines_of(run, tid):
    return [line for owner, line in run.tid_lines if owner == tid]


@pytest.mark.parametrize("scenario, name", [("kill_thread", "SIGSYS"), ("strict", "SIGKILL")])
def test_the_call_that_seccomp_kills_a_thread_for_is_shown(scenario, name):
    run = trace("-f", "-e", "chdir", program("thread_fates"), scenario, status=None)
    [call] = run.calls()
    path = '"/forbidden"' if EXIT_SEES_MEMORY else '("/forbidden"|0x[0-9a-f]+)'
    assert re.fullmatch(rf"chdir\({path}\) = \?", call.text)
    assert lines_of(run, call.tid) == [call.text, f"+++ killed by {name} +++"]


def test_the_call_that_seccomp_kills_a_process_for_is_shown_once():
    run = trace("-e", "chdir", program("thread_fates"), "kill_process", status=None)
    assert [call.args for call in run.calls()] == ['"/forbidden"']


def test_a_constant_that_was_never_touched_is_read_without_faulting_it_in():
    executable = program("thread_fates")
    Path(executable).read_bytes()  # into the page cache
    [call] = trace("-e", "chdir", executable, "untouched").calls()
    assert re.fullmatch('"/cold"' if KERNEL >= (6, 19) else "0x[0-9a-f]+", call.args)


def test_attaching_to_a_stopped_process_says_so_for_each_thread():
    target = start_readers()
    with stopped(target.pid):
        run = attach("-f", "-p", target.pid).interrupt()
    assert sorted(run.tid_lines) == [(tid, STOPPED) for tid in threads_of(target.pid)]


def test_one_thread_takes_a_stop_signal_and_each_stops_after_its_call():
    target = start_readers()
    tracer = attach("-f", "-p", target.pid)
    wait_for(lambda: tracer.text.count("read(0") == 3)
    with stopped(target.pid):
        wait_for(lambda: tracer.text.count(STOPPED) == 3)
        run = tracer.interrupt()
    assert run.text.count("--- SIGSTOP {") == 1
    for tid in threads_of(target.pid):
        call, *_, last = lines_of(run, tid)
        assert "ERESTARTSYS" in call and last == STOPPED


@pytest.mark.parametrize("orphaned", [0, 1])
def test_sigtstp_is_said_to_stop_a_process_only_if_it_does(orphaned):
    run = trace("-f", "-e", "trace=none", program("thread_fates"), "suspend", orphaned)
    assert int(run.stdout) == run.text.count("--- stopped by SIGTSTP ---") == 1 - orphaned
    assert run.text.count("--- SIGTSTP {") == 1


def test_a_fatal_signal_that_the_leader_blocks_is_another_threads():
    target = start_readers(signal.SIGTERM)
    tracer = attach("-f", "-p", target.pid)
    wait_for(lambda: tracer.text.count("read(0") == 3)
    target.terminate()
    run = tracer.wait()
    [taker] = [tid for tid, line in run.tid_lines if line.startswith("--- SIGTERM")]
    assert taker != target.pid
    call, _, end = lines_of(run, taker)
    assert "ERESTARTSYS" in call and end == "+++ killed by SIGTERM +++"


@pytest.mark.parametrize("late", [False, True], ids=["attached first", "blocked first"])
def test_showing_a_blocked_call_faults_in_no_page(late):
    target = start(program("thread_fates"), "untouched_write")
    page = int(target.read_line())
    tracer = None if late else attach("-e", "writev", "-p", target.pid)
    target.send()
    wait_for(lambda: blocked_in(target.pid, 5))
    tracer = tracer or attach("-e", "writev", "-p", target.pid)
    tracer.wait_for_text("], 2")
    assert tracer.interrupt().lines == [
        f'writev(5, [{{iov_base="touched", iov_len=7}}, {{iov_base={page:#x}, iov_len=9}}], 2 '
        "<detached ...>"]
    with open(f"/proc/{target.pid}/pagemap", "rb", buffering=0) as pages:
        pages.seek(page // mmap.PAGESIZE * 8)
        assert int.from_bytes(pages.read(8), "little") >> 63 == 0


@pytest.mark.needs("fuse")
def test_a_call_that_was_stuck_on_storage_before_the_attach_is_shown():
    target = start("unshare", "--mount", program("stuck_page"))
    assert target.read_line() == "mapped"
    target.send()
    wait_for(lambda: Path(f"/proc/{target.pid}/syscall").read_text().split()[1:2] == ["0x1"])
    [line] = trace("-p", target.pid, "--timeout", "100ms").lines
    assert re.fullmatch(r"write\(1, 0x[0-9a-f]+, 8 <detached \.\.\.>", line)


def test_the_last_calls_of_a_trace_have_their_entries():
    target = start(program("call_loop"), 2000000000)
    for _ in range(5):
        calls = trace("-T", "--timeout", "5ms", "-p", target.pid).calls()
        assert [call for call in calls[1:] if call.result and "<" not in call.result] == []


def test_a_replay_with_the_same_timeout_prints_the_same():
    options = ["-qq", "--timeout", "110ms"]
    live = trace(*options, "--record", "trace.pfx", "--kill-on-exit", "sh", "-c",
                 "while :; do /bin/true; done")
    assert live.calls() and trace(*options, "--replay", "trace.pfx").text == live.text


def test_threads_that_die_together_each_end_once_and_leave_no_rows():
    processes = 100
    target = start_waiting(program("thread_fates"), "group_exits", processes)
    tracer = attach("-f", "-C", "-e", "getppid", "-p", target.pid)
    target.send()
    target.read_line()
    wait_for(lambda: tracer.text.count("+++ exited") >= 9 * processes)
    assert summary_rows(tracer.pid) == 0
    run = tracer.interrupt()
    assert run.text.count("+++ exited with 0 +++") == 9 * processes
    assert run.summary["getppid"] == (8 * processes, 0)


def test_the_rows_of_dead_threads_are_collected_when_the_buffer_had_no_room():
    target = start_waiting(program("thread_fates"), "many_rows")
    tracer = attach("-f", "-c", "--buffer-size", "256K", "-p", target.pid)
    for _ in range(3):
        with stopped(tracer.pid):
            target.send()
            target.read_line()
            assert summary_rows(tracer.pid) > 4200
        wait_for(lambda: summary_rows(tracer.pid) < 100, "the rows to be collected")
    summary = tracer.interrupt().summary
    assert [summary[f"syscall_{number:#x}"] for number in range(2000, 2250)] == [(60, 60)] * 250


def test_names_heal_and_threads_end_after_their_records_were_lost():
    for name in "first", "second":
        shutil.copy(program("thread_fates"), name)
    target = start_waiting("./first", "exec_in_a_flood", 8000)
    tracer = attach("-f", "-Y", "-e", "close,pause,ppoll", "-e", "signal=none",
                    "--buffer-size", "64K",
                    "-p", target.pid)
    with stopped(tracer.pid):
        target.send()
        elder = int(target.read_line())
        target.read_line()
    wait_for(lambda: tracer.text.count("+++ exited") > 10)
    target.send()
    tracer.wait_for_text("close(4001)")
    assert f"{target.pid}<second> close(4001)" in tracer.text
    run = tracer.interrupt()
    assert "signal, fork, exec or exit events" in run.stderr
    assert lines_of(run, elder) == []


def test_check_does_not_go_by_the_kernels_number():
    run = run_tracer("--check", wrapper=("setarch", "--uname-2.6"))
    assert re.search(r"^ok +kernel +Linux 2\.6", run.stdout, re.M) and run.status == 0


@pytest.mark.needs("namespaces")
def test_a_failed_load_names_the_feature_that_is_missing():
    types = Path("/sys/kernel/btf/vmlinux")
    Path("btf").write_bytes(types.read_bytes().replace(b"btf_trace_sys_e", b"btf_trace_not_e"))
    wrapper = ("unshare", "--mount", "sh", "-c", f'mount --bind btf {types} && exec "$@"', "sh")
    for arguments in "--check", "true":
        run = run_tracer(arguments, wrapper=wrapper)
        assert run.status == 1 and "lacks the tracepoint sys_enter" in run.stderr
