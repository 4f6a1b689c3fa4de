"""--blocked where a stranger could pass for the holder, or where the holder is hard to see."""

import json
import os
from pathlib import Path

import pytest

from support import TRACER, program, run_tracer, start, start_waiting, trace, wait_for
from support.blocked import children_of, hang, name_of, party, python, settled, sleeps_at, waits
from support.features import why_absent


def answers(*pids):
    """For each process, whom its first thread waits for and whether that is a deadlock."""
    lines = waits("-p", ",".join(map(str, pids)))
    return [([each["tid"] for each in lines[pid]["waits_for"]], lines[pid]["deadlock"])
            for pid in pids]


def descendant(root, name, place):
    def find():
        pids = [root]
        for pid in pids:
            pids += children_of(pid)
        return [pid for pid in pids if name_of(pid) == name and sleeps_at(pid, place)]

    return wait_for(find, f"{name} to block")[0]


def test_locks_that_only_look_like_a_mutex_have_no_holder():
    pid, _ = hang("lookalikes")
    lines = waits("-p", pid)
    assert lines.pop(pid)["relation"] == "join"
    assert [line.get("relation") for line in lines.values()] == [None, None]


def test_a_shared_mutex_holds_an_id_of_another_pid_namespace():
    outer, nested = (start(program("hangs"), "namesakes", nested).pid for nested in (0, 1))
    holder = descendant(outer, "holder", "pause|sigsuspend|poll")
    waiters = [descendant(root, "waiter", "futex") for root in (outer, nested)]
    assert answers(*waiters) == [([holder], False), ([], False)]


def test_a_holder_outside_the_tracers_pid_namespace():
    """The waiter's child has the id that the mutex holds, and waits for the waiter."""
    script = f"""import ctypes, mmap, subprocess, sys
libc, memory = ctypes.CDLL(None), mmap.mmap(-1, 4096)
mutex, shared = (ctypes.c_char * 64).from_buffer(memory), ctypes.create_string_buffer(8)
libc.pthread_mutexattr_setpshared(shared, 1); libc.pthread_mutex_init(mutex, shared)
locked, has_locked = os.pipe(); never, writer = os.pipe()

def contain():
    if os.fork() == 0:
        libc.unshare(0x20020000)
        if os.fork() == 0:
            return True
        os.wait(); os._exit(0)

if contain():
    if os.fork() == 0:
        libc.pthread_mutex_lock(mutex); os.write(has_locked, b'.')
    select.select([], [], [])
os.read(locked, 1)
if contain():
    if os.fork() == 0:
        os.close(writer); os.read(never, 1)
    if os.fork() == 0:
        libc.pthread_mutex_lock(mutex)
    os.close(writer)
    subprocess.run('mount --make-rprivate / && mount -t proc proc /proc', shell=True, check=True)
    while not all(place in open(f'/proc/{{pid}}/wchan').read()
                  for pid, place in [(2, 'pipe'), (3, 'futex')]):
        select.select([], [], [], 0.01)
    subprocess.run([{TRACER!r}, '--blocked', '--format=json', '-o', 'inside', '-p', '2,3'])
    print()
select.select([], [], [])"""
    python(script, "select|poll")
    lines = [json.loads(line) for line in Path("inside").read_text().splitlines()]
    assert {line["tid"]: ([each["tid"] for each in line["waits_for"]], line["deadlock"])
            for line in lines if line["type"] == "blocked"} == {2: ([3], False), 3: ([], False)}


def test_the_proc_of_another_pid_namespace_is_not_believed():
    result = trace("--blocked", "--timeout", "0.2", "--kill-on-exit", program("hangs"), "deadlock",
                   wrapper=("unshare", "--pid", "--fork"), status=None)
    assert "/proc is of another pid namespace" in result.stderr
    assert not any(word in result.text for word in ("held by", "not traced", "kthreadd"))


def test_what_else_can_end_a_parents_wait_for_a_child_that_wants_its_lock():
    def family(before, then="", command="'flock', name, 'true'"):
        parent = python(f"""import ctypes, mmap, subprocess
name = str(os.getpid()); file = open(name, 'w+'); file.truncate(1); fcntl.flock(file, fcntl.LOCK_EX)
{before}
child = subprocess.Popen([{command}]); {then}
print(child.pid); child.wait()""", "wait")
        wait_for(lambda: sleeps_at(int(parent.said), "lock"))
        return parent.pid, int(parent.said)

    families = {
        "mapped": family("memory = mmap.mmap(file.fileno(), 1)"),
        "fatal alarm": family("import signal; signal.alarm(3600)"),
        "cancelled alarm": family("import signal; signal.signal(signal.SIGALRM, print)",
                                  "signal.alarm(3600); signal.alarm(0)"),
        "timeout": family("", command="'flock', '--wait', '3600', name, 'true'")}
    if not why_absent("io_uring"):
        families["ring"] = family("ctypes.CDLL(None).syscall(425, 1, bytes(120))")
    assert answers(*(child for _, child in families.values())) == [
        ([parent], name not in ("timeout", "ring")) for name, (parent, _) in families.items()]


def test_a_descriptor_that_was_replaced_during_the_wait_names_nobody():
    for name in "ab":
        start_waiting("flock", "--no-fork", name, "cat")
    waiter = python("""import threading
file = open('a'); threading.Thread(target=fcntl.flock, args=(file, fcntl.LOCK_EX)).start()
print(); input(); os.dup2(os.open('b', os.O_RDONLY), file.fileno()); print(); input()""", "pipe")
    settled(waiter.pid, 2)
    waiter.send()
    waiter.read_line()
    assert [line["waits_for"] for line in waits("-p", waiter.pid).values()
            if line["name"] == "flock"] == [[]]


@pytest.mark.needs("overlay")
def test_two_files_with_one_inode_number_on_one_mount():
    """So it is with the subvolumes of btrfs too."""
    mounted = start_waiting("unshare", "--mount", "sh", "-ec", """mkdir a b both
for layer in a b; do mount -t tmpfs layer $layer; touch $layer/$layer; done
mount -t overlay -o lowerdir=a:b,xino=off both both; echo; exec cat""")
    mounted.read_line()
    held, other = (f"/proc/{mounted.pid}/cwd/both/{name}" for name in "ab")
    assert os.stat(held).st_ino == os.stat(other).st_ino
    holder, _ = (start_waiting("flock", "--no-fork", path, "cat").pid for path in (held, other))
    waiter = start("flock", held, "true").pid
    wait_for(lambda: sleeps_at(waiter, "lock"))
    assert answers(waiter) == [([holder], False)]


def test_each_writer_to_a_full_terminal_names_who_should_read_it():
    master, terminal = os.openpty()
    reader = start("sleep", "600", stdin=master).pid
    writers = [start("yes", stdout=terminal).pid for _ in range(2)]
    os.close(master)
    os.close(terminal)
    # The kernel makes room a few more times before the terminal is full for good.
    wait_for(lambda: all(sleeps_at(pid, "") for pid in writers)
             and [[each["tid"] for each in line["waits_for"]]
                  for line in waits("-p", ",".join(map(str, writers))).values()] == [[reader]] * 2,
             "both writers to name the reader")


def test_clients_that_find_no_room_name_the_server():
    def client(family, address, kind, step, place):
        child = python(f"""import subprocess
def new(): return socket.socket(socket.{family}, socket.{kind})
server = new(); server.bind({address!r}); address, kept = server.getsockname(), []
if server.type == socket.SOCK_STREAM: server.listen(0)
print(subprocess.Popen(['sleep', '600'], stdin=server).pid); server.close()
while True: kept.append(new()); kept[-1].{step}""", place)
        return child.pid, int(child.said)

    pairs = [client("AF_UNIX", "stream", "SOCK_STREAM", "connect(address)", "unix"),
             client("AF_INET", ("127.0.0.1", 0), "SOCK_STREAM", "connect(address)", "woken|inet"),
             client("AF_UNIX", "datagram", "SOCK_DGRAM", "sendto(b'', address)", "unix")]
    text = trace("--blocked", "-p", ",".join(str(pid) for pid, _ in pairs)).text
    for (_, server), end in zip(pairs, [", not yet accepted", ", not yet accepted", ""]):
        assert f", other end in {server} (sleep){end}\n" in text


def test_a_unix_peer_in_another_network_namespace_needs_only_the_listed_capabilities():
    target = python("""import subprocess
near, far = socket.socketpair(); print(subprocess.Popen(['sleep', '600'], stdin=far).pid)
far.close(); select.select([near], [], [])""", "select|poll", "unshare", "--net")
    options = ["--blocked", "--format", "json", "-p", target.pid]
    listed = run_tracer("--capabilities", *options).stdout.lower().split()
    kept = ",".join(name.replace("cap_", "+") for name in listed)
    [line] = trace(*options, wrapper=("setpriv", "--bounding-set", f"-all,{kept}")).json("blocked")
    assert "+sys_admin" not in kept
    assert line["waits_for"] == [party(int(target.said))]
