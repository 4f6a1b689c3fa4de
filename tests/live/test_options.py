"""The text options, output destinations and bad input. Expected lines are strace 7.2's."""

import os
import pty
import re
import subprocess
import time
from pathlib import Path

import pytest

from support import Tracer, attach, blocked_in, program, run_tracer, start, trace, wait_for


def scene(name):
    return program("text_scenes"), name


def aligned(call, result):
    return f"{call:<39} = {result}\n"


@pytest.mark.core
def test_the_trace_goes_to_stderr_with_results_aligned():
    result = run_tracer("-egetpid", *scene("outcomes"))
    assert result.text == aligned("getpid()", int(result.stdout)) + "+++ exited with 0 +++\n"


@pytest.mark.parametrize("options, pattern", [
    ("-t", r"\d\d:\d\d:\d\d getpid\(\) = PID"),
    ("-tt -T", r"\d\d:\d\d:\d\d\.\d{6} getpid\(\) = PID <\d\.\d{6}>"),
    ("--timestamps=unix,ms --syscall-times=ns", r"\d{10}\.\d{3} getpid\(\) = PID <\d\.\d{9}>"),
    ("--timestamps=unix --timestamps=ns", r"\d{10}\.\d{9} getpid\(\) = PID"),
    ("--timestamps=none --timestamps=ms", r"[\d:]{8}\.\d{3} getpid\(\) = PID"),
    ("-r", r"     0\.000000 getpid\(\) = PID"),
    ("-t --relative-timestamps=ms", r"[\d:]{8} \(\+     0\.000\) getpid\(\) = PID"),
    ("-n -i", r"\[ +(39|172)\] \[0000[0-9a-f]{12}\] getpid\(\) = PID"),
    ("-f", r"PID +getpid\(\) = PID"),
    ("--always-show-pid -Y", r"PID<text_scenes> getpid\(\) = PID<text_scenes>"),
    ("-a 12", r"getpid\(\)    = PID"),
])
def test_what_surrounds_a_call(options, pattern):
    result = trace("-qq", "-a0", "-e", "getpid", *options.split(), *scene("outcomes"))
    assert re.fullmatch(pattern.replace("PID", result.stdout.strip()) + "\n", result.text)


def test_times_are_the_clocks_in_the_tracers_time_zone():
    before = time.time()
    unix = trace("-ttt", "-e", "getpid", *scene("outcomes")).text.split()[0]
    local = trace("-t", "-e", "getpid", *scene("outcomes"), env={"TZ": "XXX-5:30"}).text[:8]
    after = time.time()
    assert before - 1 <= float(unix) <= after + 1
    assert local in {time.strftime("%H:%M:%S", time.gmtime(second + 19800))
                     for second in range(int(before) - 1, int(after) + 2)}


@pytest.mark.parametrize("options, line", [
    ("-s5", r'write(41, "hello"..., 23) = 23'),
    ("-s2 -xx", r'write(41, "\x68\x65"..., 23) = 23'),
    ("--strings-in-hex=non-ascii-chars", r'write(41, "hello world, this is\n\x01\xff", 23) = 23'),
    ("-s0 -N", r'write(fd=41, buf=""..., count=23) = 23'),
])
def test_how_a_buffer_is_shown(options, line):
    assert trace("-e", "write", *options.split(), *scene("data")).texts()[-1] == line


def test_raw_arguments():
    assert trace("-e", "raw=close", *scene("outcomes")).texts("close")[-1] == (
        "close(0x4d) = -1 EBADF (Bad file descriptor)")


def test_data_is_dumped_whatever_the_string_limit():
    result = trace("-qq", "-s1", "-e", "read=40", "-e", "write=41", *scene("data"))
    greeting = [
        " | 00000  68 65 6c 6c 6f 20 77 6f  72 6c 64 2c 20 74 68 69  hello world, thi |",
        " | 00010  73 20 69 73 0a 01 ff                              s is...          |"]
    assert [line for line in result.text.split("\n") if line.startswith(" ")] == [
        *greeting, *greeting,
        " * 3 bytes in buffer 0",
        " | 00000  61 62 63                                          abc              |",
        " * 2 bytes in buffer 1",
        " | 00000  64 65                                             de               |"]


def test_stderr_has_pids_only_while_several_threads_are_traced():
    result = run_tracer("-fq", "-a0", "-e", "getpid", "-e", "signal=none", *scene("child"))
    child = int(result.calls()[0].result)
    assert result.text == (f"[pid {child:5}] getpid() = {child}\n"
                           f"[pid {child:5}] +++ exited with 3 +++\n"
                           f"getpid() = {int(result.stdout)}\n+++ exited with 0 +++\n")


def test_each_thread_gets_a_file():
    result = run_tracer("-ff", "-oout", "-a0", "-egetpid", "-esignal=none", *scene("child"))
    parent = int(result.stdout)
    files = {int(path.suffix[1:]): path.read_text() for path in Path().iterdir()}
    assert files.pop(parent) == f"getpid() = {parent}\n+++ exited with 0 +++\n"
    [(child, text)] = files.items()
    assert text == f"getpid() = {child}\n+++ exited with 3 +++\n"


def blocked_leader(*options):
    """A tracer whose command's main thread is shown blocked in read(40)."""
    tracer = Tracer("-f", "-a0", *options, *scene("threads"), stdin=subprocess.PIPE)
    tracer.wait_for_text("read(40")
    return tracer, int(tracer.stdout)


def test_a_blocked_call_is_interrupted_and_resumed():
    tracer, pid = blocked_leader("-e", "trace-fds=40,77", "-e", "read,close")
    tracer.process.send("c")
    tracer.wait_for_text("EBADF")
    tracer.process.send("w")
    lines = tracer.wait().text.split("\n")
    assert lines[0] == f"{pid:<5} read(40 <unfinished ...>"
    assert lines[2] == f'{pid:<5} <... read resumed>, "x", 1) = 1'


def test_a_thread_that_execs_supersedes_the_leader():
    tracer, pid = blocked_leader("-e", "read,execve")
    tracer.process.send("e")
    result = tracer.wait()
    assert "read(40 <unfinished ...>) = ?" in result.lines
    assert re.search(rf"{pid} +\+\+\+ superseded by execve in pid \d+ \+\+\+\n"
                     rf"{pid} +<\.\.\. execve resumed>\) = 0\n", result.text)


def test_a_call_that_outlasts_the_trace_is_detached():
    target = start("cat")
    wait_for(lambda: blocked_in(target.pid, 0))
    tracer = attach("-T", "-p", target.pid)
    tracer.wait_for_text("read(0")
    assert tracer.interrupt().text == "read(0 <detached ...>\n"


@pytest.mark.parametrize("options, environment, coloured", [
    ([], {}, True), ([], {"NO_COLOR": "1"}, False), (["--color=never"], {}, False),
    (["--color=always"], {"NO_COLOR": "1"}, True),
])
def test_colour_on_a_terminal(options, environment, coloured):
    screen, terminal = pty.openpty()
    run_tracer("-egetpid", *options, *scene("outcomes"), stderr=terminal,
               env={"TERM": "xterm", **environment})
    shown = b""
    while b"exited" not in shown:
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert (b"\033[33mgetpid" in shown) == coloured


@pytest.mark.parametrize("destination, expected", [
    ("-", "+++ exited with 0 +++\n"), ("|tr a-z A-Z", "+++ EXITED WITH 0 +++\n"),
    ("!sleep 0.1; wc -l", "1\n"),
])
def test_output_to_stdout_or_a_command(destination, expected):
    assert run_tracer("-o", destination, "-e", "none", "true").stdout == expected


@pytest.mark.parametrize("command, ending", [
    ("cat >/dev/full", "exited with 1"), ("exit 3", "exited with 3"),
    ("kill -9 $$", "was killed by signal 9")])
def test_a_failing_output_command_is_an_error(command, ending):
    result = run_tracer("-o", f"|{command}", "true")
    assert result.status == 1 and f"'{command}' of -o {ending}" in result.stderr


@pytest.mark.parametrize("command", ["head -1", "head -1; kill -PIPE $$"])
def test_an_output_command_may_stop_reading(command):
    result = run_tracer("-o", f"|{command}", "-e", "getppid", program("call_loop"), 20000)
    assert (result.status, result.stderr, result.stdout.count("getppid")) == (0, "", 1)


def test_a_file_is_replaced_unless_appended_to():
    Path("out").write_text("old\n")
    for options in [], ["-A"]:
        run_tracer("-o", "out", *options, "-e", "none", "true")
    assert Path("out").read_text() == "+++ exited with 0 +++\n" * 2


@pytest.mark.parametrize("destination", ["out", "|cat >out"])
def test_the_command_inherits_no_descriptor_of_the_tracer(destination):
    assert run_tracer("-o", destination, "ls", "/proc/self/fd").stdout.split() == list("0123")


def test_max_output_ends_on_a_whole_line():
    result = trace("--max-output", "1k", "-e", "getppid", program("call_loop"), 1000)
    line = result.text[:result.text.index("\n") + 1]
    assert result.text == line * (1024 // len(line))


def test_the_commands_environment_user_and_name():
    result = trace("-E", "A=1", "-E", "B", "-u", "65534:65534", "--argv0=renamed", "/bin/sh", "-c",
                   'echo "$0 $A ${B-unset} $(id -u)"', env={"B": "2", "PATH": os.defpath})
    assert result.stdout == "renamed 1 unset 65534\n"


@pytest.mark.parametrize("options, cause", [
    (["-e", "opnat"], "did you mean 'openat'?"),
    (["-o", "/no/such/folder/out"], "No such file or directory"),
    (["-ff", "-o", "/no/such/folder/out"], "No such file or directory"),
    (["-p", "4194303"], "4194303"),
    (["-u", "no-such-user"], "no-such-user"),
    (["--inject=read:error=EIO"], "--inject is not supported"),
    (["--buffer-size", "1T"], "the limit is 2G"),
    (["--no-such-option"], "unknown option"),
    (["no-such-command"], "no-such-command"),
])
def test_bad_input_is_one_line_and_starts_nothing(options, cause):
    result = run_tracer(*options, "touch", "started")
    assert result.status == 1
    assert re.fullmatch(r"pfx-trace: .*; .*\n", result.stderr) and cause in result.stderr
    assert not Path("started").exists()


def test_no_option_of_strace_is_unknown():
    usage = subprocess.run(["strace", "-h"], capture_output=True, text=True, check=True).stdout
    options = set(re.findall(r"(?<=[ ,])(--[a-z][a-z0-9-]+|-[a-zA-Z])\b", usage))
    assert len(options) > 60
    errors = {option: run_tracer(option).stderr for option in options}
    assert [error for error in errors.values() if re.search("unknown|ambiguous", error)] == []


def test_a_cgroups_lines_always_name_their_thread(cgroup):
    tracer = attach("--cgroup", cgroup.path, "-e", "none", to_file=False)
    member = start("sh", "-c", f"echo $$ > {cgroup.path}/cgroup.procs; exit 4")
    tracer.wait_for_text("exited")
    assert f"[pid {member.pid:5}] +++ exited with 4 +++\n" in tracer.interrupt().text
