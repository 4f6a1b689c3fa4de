"""Filters select the calls and signals that strace's do."""

import subprocess

import pytest

from support import Tracer, program, trace

CLOSE = "close(77) = -1 EBADF (Bad file descriptor)"
MISSING = 'chdir("/no/such/folder") = -1 ENOENT (No such file or directory)'
ROOT = 'chdir("/") = 0'


def scene(name):
    return program("text_scenes"), name


@pytest.mark.parametrize("options, expected", [
    ("-e chdir", [MISSING, ROOT]),
    ("-e trace=%file", [MISSING, ROOT]),
    ("-e !chdir", [CLOSE]),
    ("-e /^cl.se$,?no_such_call", [CLOSE]),
    ("-e close@64,chdir@32", [CLOSE]),
    ("-e none", []),
    ("-z", [ROOT]),
    ("-Z", [CLOSE, MISSING]),
    ("-e status=!failed", [ROOT]),
    ("--errno ENOENT", [MISSING]),
    ("--errno !ENOENT", [CLOSE]),
    ("--slower-than 1h", []),
    ("-P /no/such/folder", [MISSING]),
    ("-e trace-fds=77", [CLOSE]),
    ("-e trace-fds=all", [CLOSE]),
    ("-e trace-fds=none", []),
    ("-e trace-fds=77 -P /", [CLOSE, ROOT]),
])
def test_calls_are_selected(options, expected):
    calls = trace(*options.split(), *scene("outcomes")).texts()
    assert [call for call in calls if call in (CLOSE, MISSING, ROOT)] == expected


@pytest.mark.core
def test_nothing_else_is_shown():
    assert trace("-qq", "-Z", "-e", "chdir,getpid", *scene("outcomes")).lines == [MISSING]


@pytest.mark.parametrize("path, shown", [("target", False), ("link", True)])
def test_a_symbolic_link_uses_its_own_path_and_not_its_target(path, shown):
    calls = trace("-s1", "-P", path, "-e", "/symlink", "ln", "-s", "target", "link").texts()
    assert calls == ['symlinkat("target", AT_FDCWD, "link") = 0'] * shown


def test_unfinished_calls_alone():
    assert trace("-e", "status=unfinished", *scene("outcomes")).texts() == ["exit_group(0) = ?"]


@pytest.mark.parametrize("signals, expected", [
    ("all", ["--- SIGUSR1", "--- SIGUSR2", "--- SIGTERM", "+++ killed by SIGTERM +++"]),
    ("usr2", ["--- SIGUSR2"]),
    ("!SIGUSR1,12", ["--- SIGTERM", "+++ killed by SIGTERM +++"]),
    ("none", []),
])
def test_signals_are_selected(signals, expected):
    result = trace("-e", "none", "-e", f"signal={signals}", *scene("signals"), status=-15)
    assert [line.split(" {")[0] for line in result.lines] == expected


def test_a_slow_call_shows_while_it_is_still_blocked():
    tracer = Tracer("--slower-than", "300ms", "-T", "-e", "trace-fds=40", "-e", "read",
                    *scene("threads"), stdin=subprocess.PIPE)
    tracer.wait_for_text("read(40")
    tracer.process.send("w")
    [call] = tracer.wait().calls()
    assert call.args == '40, "x", 1'
    assert float(call.result.removeprefix("1 <").removesuffix(">")) >= 0.3


def test_a_blocked_call_that_succeeds_leaves_no_trace_under_failed_only():
    tracer = Tracer("-fqq", "-Z", "-e", "read,close", *scene("threads"), stdin=subprocess.PIPE)
    tracer.process.send("c")
    tracer.wait_for_text("EBADF")
    tracer.process.send("w")
    assert tracer.wait().lines == [CLOSE]


def test_the_syscall_limit_counts_what_passes():
    result = trace("--syscall-limit", 3, "-e", "getppid", program("call_loop"), 10000)
    assert [line.split("(")[0] for line in result.lines] == ["getppid"] * 3
