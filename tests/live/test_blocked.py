"""--blocked, on programs that are stuck in known ways."""

import fcntl
import os
import re
import time
from pathlib import Path

import pytest

from support import (program, run_tracer, start, start_waiting, state_of, stopped, threads_of,
                     trace, wait_for)
from support.blocked import children_of, hang, look, party, python, settled, sleeps_at, waits
from support.servers import Postgres


def functions(line):
    return [frame.get("function") for frame in line["stack"]]


@pytest.mark.core
def test_two_mutexes_deadlock():
    pid, tids = hang("deadlock")
    writer, audit = tids["writer"], tids["audit"]
    text = trace("--blocked", "--record", "hang", "-p", pid).text
    assert re.search(rf"^thread {writer} \(writer\) waits at least .* in futex\(\S+ /\* ledger \*/,"
                     rf".* held by {audit} \(audit\)\n( > .*\n)* > .*\(write_ledger\+", text, re.M)
    assert text.endswith(f"DEADLOCK: {writer} (writer) -> {audit} (audit) -> {writer}\n")
    assert trace("--blocked", "--replay", "hang").text == text

    result = look("--replay", "hang")
    lines = {line["tid"]: line for line in result.json("blocked")}
    assert {tid: (line["waits_for"], line["deadlock"]) for tid, line in lines.items()} == {
        writer: ([party(audit, pid)], True), audit: ([party(writer, pid)], True),
        pid: ([party(writer, pid)], False)}
    assert "audit_journal" in functions(lines[audit]) and "futex" in lines[audit]["wait_in"]
    assert lines[audit]["args"]["uaddr"]["symbol"] == "journal"
    assert result.json("deadlock")[0]["cycle"] == [party(writer, pid), party(audit, pid)]


@pytest.mark.parametrize("kind, bits", [(1, 64), (2, 64), (3, 64), (0, 32)],
                         ids=["recursive", "robust", "inheriting", "32-bit"])
def test_each_kind_of_mutex_has_its_holder(kind, bits):
    pid, tids = hang("deadlock", kind, bits=bits)
    line = waits("-p", pid)[tids["writer"]]
    assert (line["waits_for"], line["deadlock"]) == ([party(tids["audit"], pid)], True)


def test_a_cycle_with_a_timeout_is_no_deadlock():
    pid, tids = hang("timed")
    lines = waits("-p", pid)
    assert lines[tids["writer"]]["waits_for"] == [party(tids["audit"], pid)]
    assert not any(line["deadlock"] for line in lines.values())


def test_waits_without_an_owner_name_nobody():
    pid, _ = hang("ownerless")
    assert [line["waits_for"] for line in waits("-p", pid).values()] == [[], [], []]


def test_a_holder_that_has_exited():
    pid, _ = hang("abandoned", threads=1)
    [line] = waits("-p", pid).values()
    assert line["waits_for"] == [] and not line["deadlock"] and not state_of(line["lost_holder"])


def test_a_deadlock_with_an_untraced_process_in_another_pid_namespace():
    outer = start("unshare", "--pid", "--fork", program("hangs"), "processes").pid
    [parent] = wait_for(lambda: children_of(outer))
    [child] = wait_for(lambda: children_of(parent))
    wait_for(lambda: sleeps_at(parent, "futex") and sleeps_at(child, "futex"))
    text = trace("--blocked", "-p", parent).text
    assert f"thread {child} (child), not traced, waits in futex" in text
    assert f"DEADLOCK: {parent} (parent) -> {child} (child) -> {parent}\n" in text


def test_a_thousand_threads_with_one_stack_are_shown_once():
    pid, _ = hang("crowd", 1000, threads=1001)
    text = trace("--blocked", "--record", "hang", "-p", pid).text
    assert text.count("(lock_ledger+") == 1 and " 1000 threads have this stack: " in text
    lines = waits("--replay", "hang")
    assert lines.pop(pid)["name"] == "read" and len(lines) == 1000
    assert all(line["waits_for"] == [party(pid)] for line in lines.values())


def test_an_flock_queue_names_those_who_inherited_the_lock():
    """The flock command that took it has long gone."""
    holder = start_waiting("sh", "-c", "exec 9>lock; flock 9; exec cat")
    os.link("lock", "alias")
    queue = [start("flock", name, "true").pid for name in ("lock", "alias", "lock")]
    wait_for(lambda: all(sleeps_at(pid, "lock") for pid in queue))
    lines = waits("-p", ",".join(map(str, queue)))
    assert [(lines[pid]["name"], lines[pid]["waits_for"], lines[pid]["deadlock"])
            for pid in queue] == [("flock", [party(holder.pid)], False)] * 3


def test_two_shell_scripts_deadlock_over_two_files():
    scripts = [start("flock", first, "sh", "-c", f"echo; read line; exec flock {second} true")
               for first, second in ("ab", "ba")]
    for step in "read_line", "send":
        for script in scripts:
            getattr(script, step)()
    inner = [children_of(script.pid)[0] for script in scripts]
    wait_for(lambda: all(sleeps_at(pid, "lock") for pid in inner))
    lines = waits("-p", inner[0])
    assert {tid for tid, line in lines.items() if line["deadlock"]} == {
        *inner, *(script.pid for script in scripts)}


@pytest.mark.parametrize("command", [fcntl.F_SETLKW, fcntl.F_OFD_SETLKW])
def test_only_a_conflicting_range_counts(command):
    def lock(kind, first, length, then, place):
        return python(f"""import struct; file = open('data', 'a+'); {then[0]}
fcntl.fcntl(file, {command}, struct.pack('hhqqi', {kind}, 0, {first}, {length}, 0)); {then[1]}""",
                      place).pid

    def hold(*what):
        return lock(*what, ("", "print(); input()"), "pipe")

    hold(fcntl.F_WRLCK, 0, 10)
    hold(fcntl.F_RDLCK, 10, 5)
    writer = hold(fcntl.F_WRLCK, 19, 1)
    hold(fcntl.F_WRLCK, 20, 0)
    waiter = lock(fcntl.F_RDLCK, 10, 10, ("print()", ""), "setlk|lock")
    assert waits("-p", waiter)[waiter]["waits_for"] == [party(writer)]


def test_a_parent_that_waits_without_reading_deadlocks_with_its_child():
    parent = python("""import subprocess
bystander = subprocess.Popen(['sleep', '600'])
child = subprocess.Popen(['yes'], stdout=subprocess.PIPE); print(child.pid); child.wait()
""", "wait")
    child = int(parent.said)
    wait_for(lambda: sleeps_at(child, "pipe"))
    lines = waits("--tree", parent.pid)
    assert [(lines[pid]["waits_for"], lines[pid]["relation"], lines[pid]["deadlock"])
            for pid in (parent.pid, child)] == [([party(child)], "child", True),
                                                ([party(parent.pid)], "other_end", True)]


UNIX = "near, far = socket.socketpair()"
TCP = """server = socket.create_server(('127.0.0.1', 0))
near = socket.create_connection(server.getsockname()); far = server.accept()[0]"""
FIFO = "os.mkfifo('fifo'); far = open('fifo', 'r+b', 0); near = open('fifo', 'rb', 0)"
HAND_OVER = """
import subprocess
peer = subprocess.Popen(['sleep', '600'], stdin=far); far.close(); print(peer.pid, near.fileno())
"""


@pytest.mark.parametrize("ends, wait, wrapper", [
    (UNIX, "os.read(near.fileno(), 1)", ("unshare", "--net")),
    (TCP, "near.settimeout(600); near.recv(1)", ()),
    (FIFO, "near.read(1)", ()),
    (UNIX, "select.select([near], [], [])", ())], ids=["unix", "tcp-poll", "fifo", "select"])
def test_the_process_at_the_other_end_is_named(ends, wait, wrapper):
    target = python(ends + HAND_OVER + wait, "unix|poll|pipe|select", *wrapper)
    line = waits("-p", target.pid)[target.pid]
    assert (line["waits_for"], line["deadlock"]) == ([party(int(target.said.split()[0]))], False)


def test_an_epoll_set_lists_its_descriptors():
    target = python(TCP + HAND_OVER + "watch = select.epoll(); watch.register(0, 1); "
                    "watch.register(near, 1); watch.poll()", "ep_poll|epoll")
    peer, fd = map(int, target.said.split())
    line = waits("-p", target.pid)[target.pid]
    stdin, connection = line["descriptors"]
    assert stdin == {"fd": 0, "path": os.readlink(f"/proc/{target.pid}/fd/0"),
                     "peers": [party(os.getpid())]}
    assert (connection["fd"], connection["peers"], line["waits_for"]) == (fd, [party(peer)], [])
    assert re.fullmatch(r"TCP:\[127.0.0.1:\d+->127.0.0.1:\d+\]", connection["path"])


def test_workers_that_share_a_stack_keep_their_own_descriptors():
    parent = python("""child = os.fork(); end = os.pipe()[child == 0]
watch = select.epoll(); watch.register(end, 1); watch.register(0, 1)
child and print(child); watch.poll()""", "poll")
    wait_for(lambda: sleeps_at(int(parent.said), "poll"))
    text = trace("--blocked", "--tree", parent.pid).text
    assert " 2 threads have this stack" in text
    for pid, fd in (parent.pid, 3), (int(parent.said), 4):
        assert f" {fd}<{os.readlink(f'/proc/{pid}/fd/{fd}')}>" in text


def test_threads_that_share_a_stack_show_each_lock():
    target = python("""import threading
locks = [threading.Lock() for _ in range(20)]
for lock in locks: lock.acquire()
for lock in locks + locks: threading.Thread(target=lock.acquire).start()
print(); input()""", "pipe")
    settled(target.pid, 41)
    text = trace("--blocked", "--limit", "all", "-p", target.pid).text
    parts = re.findall(r"^ (\d.*) waits? in futex\((\w+)", text, re.M)
    shown = {tid: address for tids, address in parts
             for tid in map(int, re.findall(r"(\d+) \(", tids))}
    assert shown == {tid: Path(f"/proc/{tid}/syscall").read_text().split()[1]
                     for tid in threads_of(target.pid) if tid != target.pid}


def test_the_wait_before_the_attach_counts_and_the_target_never_runs():
    before = time.monotonic_ns()
    target = start_waiting("cat")
    asleep = time.monotonic_ns()
    status = Path(f"/proc/{target.pid}/status")
    switches = re.findall(r"ctxt_switches.*", status.read_text())
    time.sleep(1)
    least = time.monotonic_ns() - asleep
    line = waits("-p", target.pid)[target.pid]
    assert least / 2 < line["waited_ns"] - line["elapsed_ns"]
    assert line["waited_ns"] < time.monotonic_ns() - before
    assert re.findall(r"ctxt_switches.*", status.read_text()) == switches


def test_running_and_stopped_threads_are_mentioned(cgroup):
    spinner, sleeper = start("sh", "-c", "echo; while :; do :; done"), start_waiting("cat")
    spinner.read_line()
    for child in spinner, sleeper:
        cgroup.add(child.pid)
    with stopped(sleeper.pid):
        text = trace("--blocked", "--cgroup", cgroup.path).text
    assert re.fullmatch(
        rf"thread {spinner.pid} \(sh\) is running\n( > .*\n)+\nno thread is blocked\n"
        rf"running: {spinner.pid} \(sh\)\nstopped: {sleeper.pid} \(cat\)\n"
        rf"(suspect: {spinner.pid} \(sh\).*: running\n)?", text)


def test_a_command_and_a_recording_made_without_it():
    text = trace("--blocked", "--kill-on-exit", program("hangs"), "deadlock", status=None).text
    assert "DEADLOCK" in text and "at least" not in text

    target = start_waiting("cat")
    trace("--record", "plain", "--timeout", "0.1", "-p", target.pid)
    assert re.fullmatch(rf"thread {target.pid} \(cat\) waits at least .* in read\(0, ...\)\n\n",
                        trace("--blocked", "--replay", "plain").text)


def test_a_summary_is_refused():
    result = run_tracer("--blocked", "-c", "true")
    assert result.status == 1 and "and --blocked cannot share the output" in result.stderr


@pytest.fixture
def postgres():
    """The command line of psql for a server of this test's own."""
    with Postgres() as server:
        yield server.psql


def test_a_postgres_backend_on_a_row_lock_shows_why_in_its_stack(postgres):
    holder, waiter = start(*postgres), start(*postgres)
    holder.send("create table t as select 1 n; begin; update t set n = 2; select 'locked';\n")
    assert holder.read_line() == "locked"
    waiter.send("select pg_backend_pid();\nupdate t set n = 3;\n")
    backend = int(waiter.read_line())
    wait_for(lambda: b"waiting" in Path(f"/proc/{backend}/cmdline").read_bytes())
    lines = waits("-p", f"{backend},{waiter.pid}")
    assert {"XactLockTableWait", "heap_update"} <= set(functions(lines[backend]))
    assert lines[waiter.pid]["waits_for"] == [party(backend)]
    postmaster = Path(f"/proc/{backend}/stat").read_text().split()[3]
    assert re.search(rf"^thread {backend} .*\n \$ postgres: .* UPDATE waiting\n( .*\n)*"
                     r" > .*\(heap_update\+", trace("--blocked", "--tree", postmaster).text, re.M)
