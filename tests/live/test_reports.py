"""--report tree, leaks, inventory and seccomp."""

import errno
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import (Tracer, attach, program, run_tracer, start, stopped, threads_of, trace,
                     wait_for)
from support.reports import confined, leaked_files, open_files
from support.stacks import without_cancellation
from support.trace_processor import query

JSON = ("--format", "json")
SPIN = """import time
while time.process_time() < 0.3: sum(range(9999))
print(time.process_time_ns())"""
BUILD = ("sh", "-c", '/bin/true "a b" ""; sh -c \'"$0" -c "$1"; exit 3\' "$0" "$1"; '
         "sh -c 'kill -TERM $$'; true", sys.executable, SPIN)


def python(script, *arguments):
    return sys.executable, "-S", "-c", script, *arguments


@pytest.mark.core
def test_the_tree_has_each_command_with_its_times_and_its_end():
    result = trace("--report", "tree", *JSON, "--record", "calls", *BUILD)
    root, true, middle, spinner, killed = nodes = result.json("process_node")
    assert [node["ppid"] for node in nodes] == [
        None, root["pid"], root["pid"], middle["pid"], root["pid"]]
    assert (root["argv"], true["argv"]) == (list(BUILD), ["/bin/true", "a b", ""])
    assert [node.get("status") for node in nodes] == [0, 0, 3, 0, None]
    assert killed["signal"] == "SIGTERM"
    assert int(result.stdout) - 20e6 < spinner["cpu_ns"] < spinner["wall_ns"] < middle["wall_ns"]
    assert middle["cpu_ns"] < 100e6
    assert trace("--replay", "calls", "--report", "tree", *JSON).text == result.text

    lines = trace("--replay", "calls", "--report", "tree").text.splitlines()[1:]
    assert [" * " in line for line in lines] == [True, False, True, True, False]
    assert lines[3].endswith("<- slowest") and lines[4].endswith("(killed by SIGTERM)")

    exits = {line["pid"]: line for line in trace("--replay", "calls", *JSON).json("exit")}
    for node in nodes[1:]:
        end = exits[node["pid"]]
        assert (end["argv"], end["cpu_ns"]) == (node["argv"], node["cpu_ns"])
        assert end["wall_ns"] == node["wall_ns"]


def test_repeated_siblings_fold_but_a_failure_does_not():
    script = "for i in $(seq 300); do sh -c '/bin/true; :' $i; done; /bin/false; true"
    lines = trace("--report", "tree", "sh", "-c", script).text.splitlines()
    assert len(lines) < 16 and lines[-1].endswith("/bin/false  (exit 1)")
    assert sum(int(match[1] or 1) for line in lines
               if (match := re.search(r"─ (?:(\d+) x )?/bin/true", line))) == 300


def test_the_tree_names_a_process_that_was_running_before_and_still_is():
    command = python(SPIN + "\ninput()", "\033[1m")
    target = start(*command, env={"PYTHONUNBUFFERED": "1"})
    used_ns = int(target.read_line())
    [node] = attach("--report", "tree", *JSON, "-p", target.pid).interrupt().json("process_node")
    assert (node["argv"], node["running"]) == (list(command), True)
    assert used_ns <= node["cpu_ns"] < node["wall_ns"]


def test_cpu_time_has_the_threads_that_ended_before_the_attach():
    target = start(*python(f"import threading; spinner = threading.Thread(target=exec, "
                           f"args=[{SPIN!r}]); spinner.start(); spinner.join(); input()"),
                   env={"PYTHONUNBUFFERED": "1"})
    used_ns = int(target.read_line())
    wait_for(lambda: len(threads_of(target.pid)) == 1)
    tracer = attach("--report", "tree", *JSON, "-p", target.pid)
    target.send()
    [node] = tracer.wait().json("process_node")
    assert used_ns <= node["cpu_ns"] < node["wall_ns"]


def test_a_commands_time_runs_from_its_exec_to_the_end_of_its_last_thread():
    result = trace(*JSON, "-f", "-e", "execve", *python("""import ctypes, threading, time
threading.Thread(target=time.sleep, args=[0.2]).start(); ctypes.CDLL(None).pthread_exit(0)"""))
    [execve], [*_, end] = result.json("syscall"), result.json("exit")
    assert end["wall_ns"] >= 200e6
    assert end["wall_ns"] == pytest.approx(int(end["time_ns"]) - int(execve["time_ns"]), abs=100e6)


def test_the_tree_joins_processes_from_before_the_attach():
    root = start("sh", "-c", "sh -c 'echo $$; cat; true'; true")
    middle = int(root.read_line())
    root.send()
    root.read_line()
    tracer = attach("--report", "tree", *JSON, "--record", "calls", "--tree", root.pid)
    nodes = tracer.interrupt().json("process_node")
    assert {node["comm"] == "cat" or node["pid"]: node["ppid"] for node in nodes} == {
        root.pid: os.getpid(), middle: root.pid, True: middle}
    assert "   └─ cat" in trace("--replay", "calls", "--report", "tree").text


@pytest.mark.conda
@pytest.mark.needs("trace_processor")
def test_perfetto_has_command_lines_and_fork_arrows():
    trace("--format", "perfetto", "-o", "timeline", "-f", "sh", "-c", "/bin/true a; /bin/true b; :",
          to_file=False)
    commands = query("timeline", "name", "slice where category = 'command' order by ts")
    assert [name for [name] in commands if name.startswith("/")] == ["/bin/true a", "/bin/true b"]
    arrows = query("timeline", "parent.name, parent.track_id != child.track_id",
                   "flow join slice parent on slice_out = parent.id "
                   "join slice child on slice_in = child.id")
    assert len(arrows) == 2
    assert all(re.search("fork|clone", name) and crosses for name, crosses in arrows)


def start_leaky(*options, bits=64):
    tracer = Tracer("--report", "leaks", "-f", *options, program("leaky", bits), "before",
                    stdin=subprocess.PIPE)
    return tracer, int(wait_for(lambda: tracer.stdout))


@pytest.mark.core
@pytest.mark.parametrize("bits", [64, 32])
def test_leaks_at_the_exit_are_what_proc_listed_after_an_exec(bits):
    tracer, pid = start_leaky(*JSON, bits=bits)
    before = open_files(pid)
    tracer.process.send()
    wait_for(lambda: tracer.stdout.count("\n") == 2)
    after = open_files(pid)
    tracer.process.send()
    result = tracer.wait()
    assert 50 < len(after) < len(before)
    assert leaked_files(result, pid) == after
    assert {leak["pid"] for leak in result.json()} == {pid}


def test_leaks_at_the_end_of_the_trace_are_what_proc_lists_and_a_replay_agrees():
    target = start("sh", "-c", 'read cue; exec "$0" before', program("leaky"))
    tracer = attach("--report", "leaks", "-f", *JSON, "--record", "calls", "-p", target.pid)
    target.send()
    target.read_line()
    result = tracer.interrupt()
    assert leaked_files(result, target.pid) == open_files(target.pid)
    assert trace("--replay", "calls", "--report", "leaks", *JSON).text == result.text


def test_leaks_are_grouped_by_where_they_were_opened():
    text = trace("--report", "leaks", "-k", "--stack-size", "1K", program("leaky"), "before").text
    assert re.search(r"^ +15 .* /dev/urandom\n > .*open.*\n > .*open_and_forget.*\n > .*churn",
                     without_cancellation(text), re.MULTILINE)


UPLOADS = """
import os
for index in range(100): os.open(f"upload-{index}.tmp", os.O_CREAT)
os.pipe()
"""


def test_one_place_that_leaks_many_names_is_one_row(tmp_path):
    pattern = f"{tmp_path}/upload-*.tmp"
    text = trace("--report", "leaks", "-k", "--record", "calls", *python(UPLOADS)).text
    for shown in text, trace("--replay", "calls", "--report", "leaks").text:
        rows = [line.split() for line in shown.splitlines()[1:] if not line.startswith(" > ")]
        assert [(row[0], row[-1]) for row in rows] == [("100", pattern), ("2", "pipe")]
    uploads, _ = trace("--replay", "calls", "--report", "leaks", "-k", *JSON).json("leak")
    assert (uploads["file"], uploads["fds"]) == (pattern, list(range(3, 103)))
    assert {file["file"]: file["fds"] for file in uploads["files"]} == {
        f"{tmp_path}/upload-{index}.tmp": [3 + index] for index in range(100)}
    assert len(trace("--replay", "calls", "--report", "leaks", "--limit", "all").lines) == 102


def test_leaks_are_incomplete_if_a_child_that_shares_the_table_is_not_traced():
    command = program("leaky"), "before"
    assert "Incomplete: a child that shares" in trace("--report", "leaks", *command).text


def test_a_descriptor_that_survives_a_childs_exec_is_marked_as_inherited():
    leaks = trace("--report", "leaks", "-f", *JSON, "sh", "-c",
                  "exec 7</dev/zero; /bin/true; (:); exec 7<&-").json("leak")
    assert [(leak["comm"], leak["file"], leak["fds"], leak["inherited"]) for leak in leaks] == [
        ("true", "/dev/zero", [7], True)]


SERVICE = """
import contextlib, os, socket, subprocess, tempfile
os.mkdir("state")
os.chdir("state")
with contextlib.suppress(OSError):
    open("../settings").read()
descriptor, name = tempfile.mkstemp(dir=".")
os.rename(name, "saved")
os.unlink("saved")
open(f"/proc/{os.getpid()}/status").read()
server = socket.create_server(("127.0.0.1", 0))
socket.create_connection(server.getsockname())
subprocess.run(["/bin/true"])
os.chdir("..")
os.rmdir("state")
"""


@pytest.mark.core
def test_the_inventories_of_a_good_and_a_bad_run_differ_in_the_cause_alone(tmp_path):
    Path("settings").touch()
    good = trace("--report", "inventory", "--record", "calls", *python(SERVICE)).text.splitlines()
    Path("settings").unlink()
    bad = trace("--report", "inventory", *python(SERVICE)).text.splitlines()
    assert set(good) ^ set(bad) == {f"read    {tmp_path}/settings", f"missing {tmp_path}/settings"}
    assert good == sorted(set(good))
    items = [(item["kind"], item["value"])
             for item in trace("--replay", "calls", "--report", "inventory", *JSON).json()]
    assert items == [tuple(line.split(None, 1)) for line in good]
    assert set(items) >= {
        ("create", f"{tmp_path}/state"), ("delete", f"{tmp_path}/state"),
        ("create", f"{tmp_path}/state/saved"), ("delete", f"{tmp_path}/state/saved"),
        ("write", f"{tmp_path}/state/XXXXXX"), ("read", "/proc/PID/status"), ("exec", "/bin/true"),
        ("listen", "127.0.0.1:*"), ("connect", "127.0.0.1:*")}


LOOKUPS = """
import contextlib, os
os.chdir("files")
for look, path in [(os.stat, "present"), (os.stat, "unstatted"), (os.readlink, "present"),
                   (os.readlink, "unread"), (os.statvfs, "present/below")]:
    with contextlib.suppress(OSError):
        look(path)
"""


@pytest.mark.parametrize("others", [[], ["--record", "calls"], ["--where", "pid != 1"]])
def test_the_inventory_lists_only_the_lookups_that_failed(tmp_path, others):
    folder = tmp_path / "files"
    folder.mkdir()
    (folder / "present").touch()
    lines = trace("--report", "inventory", *others, *python(LOOKUPS)).text.splitlines()
    assert [line for line in lines if f"{folder}/" in line] == [
        f"missing {folder}/{name}" for name in ("present/below", "unread", "unstatted")]


def test_the_inventory_lists_what_was_denied():
    result = trace("--report", "inventory", "-u", "nobody", "cat", "/etc/shadow", status=1)
    assert "denied  /etc/shadow" in result.text.splitlines()


def test_a_workload_runs_under_its_own_profile_and_one_further_call_is_refused():
    work = program("confined_work")
    Path("profile").write_text(trace("--report", "seccomp", *JSON, work).text)
    subprocess.run(["strace", "-f", "-o", "reference", work], check=True, capture_output=True)
    called = set(re.findall(r"^\d+ +(\w+)\(", Path("reference").read_text(), re.MULTILINE))
    assert called >= {"exit_group", "rt_sigsuspend"}
    assert json.loads(Path("profile").read_text())["syscalls"][0]["names"] == sorted(called)
    assert int(subprocess.check_output(confined("profile", work))) == 0
    assert int(subprocess.check_output(confined("profile", work, "further"))) == errno.EPERM


@pytest.mark.x86
def test_the_profile_lists_each_architecture():
    result = trace("--report", "seccomp", program("leaky", 32), "before")
    assert json.loads(result.text)["architectures"] == ["SCMP_ARCH_X86", "SCMP_ARCH_X86_64"]


@pytest.mark.parametrize("name", ["connections", "requests", "leaks", "inventory"])
def test_a_report_says_when_a_filter_hides_what_it_needs(name):
    assert "Incomplete" not in trace("--report", name, "-e", "!getppid", "true").text
    for hiding in ("-e", "getppid"), ("-Z",), ("--where", "ret == 3"):
        assert "Incomplete: a filter" in trace("--report", name, *hiding, "true").text


def test_a_report_says_when_calls_were_lost():
    target = start(*python("input()\nfor _ in range(20000): open('/dev/null')\n"
                           "print(flush=True)\ninput()"))
    tracer = attach("--report", "leaks", *JSON, "--buffer-size", "64K", "-p", target.pid)
    with stopped(tracer.pid):
        target.send()
        target.read_line()
    assert any("calls were lost" in gap["reason"] for gap in tracer.interrupt().json("incomplete"))


@pytest.mark.parametrize("options, remedy", [
    (["--report", "tre"], "tree"), (["--report", "tree", "-c"], "leave one out"),
    (["--report", "seccomp,tree"], "--replay"), (["--flat"], "--summary-by"),
    (["--limit", "3"], "--syscall-limit")])
def test_options_that_cannot_work_name_the_remedy(options, remedy):
    result = run_tracer(*options, "true").text
    assert remedy in result and result.count("\n") <= 2
