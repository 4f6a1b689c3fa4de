"""A recording holds the calls that pass the filters, as much of them as -s asks for, and no more.

Each call of the traced program carries a word of its own, which is looked for in the file's bytes.
PFX_SEED chooses other calls and filters.
"""

import os
import random
import re
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from support import attach, blocked_in, program, run_tracer, start, trace, wait_for
from support.recordings import stored_bytes

# The program is a file, since a recording holds its command line.
WRITER = """
import fcntl, os, sys, threading, time
def make(word, form, target, size):
    data = word.encode().ljust(int(size), b".")
    send = lambda fd: os.write(fd, data) if form == "write" else os.writev(fd, [data, b"tail"])
    if target in ("one", "two"):
        send(70 if target == "one" else 71)
    elif target == "closed":
        try: send(72)
        except OSError: pass
    else:  # a full pipe, which is then emptied or closed
        reader, writer = os.pipe()
        os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)))
        def relieve():
            while open(f"/proc/self/task/{caller}/syscall").read().split()[1:2] != [hex(writer)]:
                time.sleep(.002)
            time.sleep(.15)
            if target == "broken": return os.close(reader)
            while os.splice(reader, null, 1 << 20): pass
        caller, null = threading.get_native_id(), os.open("/dev/null", os.O_WRONLY)
        threading.Thread(target=relieve).start()
        try: send(writer)
        except OSError: pass
        os.close(writer)
for name, fd in ("one", 70), ("two", 71):
    os.dup2(os.open(name, os.O_WRONLY), fd)
for line in open("calls"):
    threading.Thread(target=make, args=line.split()).start()
"""


class Made(NamedTuple):
    word: str
    form: str
    target: str
    size: int


def failed(call):
    return call.target in ("closed", "broken")


FILTERS = [
    (["-P", "one"], lambda call: call.target == "one"),
    (["--trace-fds", "71,72"], lambda call: call.target in ("two", "closed")),
    (["-Z"], failed),
    (["-z"], lambda call: not failed(call)),
    (["--errno", "EPIPE"], lambda call: call.target == "broken"),
    (["-e", "writev"], lambda call: call.form == "writev"),
    (["--where", 'data contains "odd"'], lambda call: "odd" in call.word),
    (["--where", 'ret > 100 && !(data ~ "WORD-odd*")'],
     lambda call: call.size > 100 and not failed(call) and "odd" not in call.word),
    (["--where", 'duration > 50ms && path ~ "pipe:*"'],
     lambda call: call.target in ("slow", "broken")),
]
SEED = int(os.environ.get("PFX_SEED", 1))


@pytest.fixture
def calls(clean_slate):
    dice = random.Random(SEED)
    made = [Made(f"WORD-{dice.choice(['odd', 'even'])}-{number}!", dice.choice(["write", "writev"]),
                 target, dice.choice([20, 300, 40000]))
            for number, target in enumerate(["one", "two", "closed", "slow", "broken"] * 4)]
    for name in "one", "two":
        Path(name).touch()
    Path("writer.py").write_text(WRITER)
    Path("calls").write_text("".join(" ".join(map(str, call)) + "\n" for call in made))
    return made


def words_in(data):
    return {word.decode() for word in re.findall(rb"WORD-\w+-\d+!", data)}


def writer():
    return [sys.executable, "-S", "writer.py"]


def assert_holds_only(path, calls, passes):
    assert words_in(stored_bytes(path)) == {call.word for call in calls if passes(call)}


@pytest.mark.core
@pytest.mark.parametrize("index", range(len(FILTERS)))
def test_a_rejected_call_is_not_stored(calls, index):
    options, passes = FILTERS[index]
    options = ["-f", "-q", "-e", "write,writev", "-s", [32, 50000][(SEED + index) % 2], *options]
    live = trace("--record", "kept", *options, *writer())
    assert words_in(live.text.encode()) == {call.word for call in calls if passes(call)}
    assert_holds_only("kept", calls, passes)
    assert trace("--replay", "kept", *options).text == live.text


def test_nor_does_a_copy_store_it(calls):
    trace("--record", "all", "-f", "-y", "-s", 50000, "-e", "write,writev", *writer())
    for options, passes in FILTERS:
        assert run_tracer("--replay", "all", "--record", "part", *options).status == 0
        assert_holds_only("part", calls, passes)
        assert trace("--replay", "part").text == trace("--replay", "all", *options).text


def test_nor_does_the_flight_recorder(calls):
    trace("--record", "last", "--keep-last", "8M", "-f", "-P", "one", *writer())
    assert_holds_only("last", calls, lambda call: call.target == "one")


@pytest.mark.parametrize("options", [["-Z"], ["-P", "/absent"], ["--where", "ret == 9"]])
def test_a_stream_does_not_carry_a_call_that_is_still_blocked(options):
    Path("stuck.py").write_text("import os\nos.write(os.pipe()[1], b'WORD-odd-1!' * 99999)")
    target = start(sys.executable, "-S", "stuck.py")
    wait_for(lambda: blocked_in(target.pid, 4))
    for extra, expected in ([], {"WORD-odd-1!"}), (options, set()):
        with open("sent", "wb") as sent:
            run_tracer("--stream", "-p", target.pid, "--timeout", "100ms", *extra, stdout=sent)
        assert words_in(stored_bytes("sent")) == expected


def test_calls_past_the_limit_are_not_stored():
    Path("script").write_text("for n in 1 2 3 4; do echo WORD-odd-$n!; done")
    trace("--record", "kept", "-e", "write", "--trace-fds", 1, "--syscall-limit", 2, "sh", "script")
    assert words_in(stored_bytes("kept")) == {"WORD-odd-1!", "WORD-odd-2!"}


@pytest.mark.parametrize("shown", [0, 8])
@pytest.mark.parametrize("expression", ['data contains "needle"', 'buf ~ "*needle*"'])
def test_what_was_only_searched_is_not_stored(expression, shown):
    Path("script").write_text("echo PREFIX12HIDDEN$(seq -s, 3000)needle; echo other")
    options = ["-qq", "-e", "signal=none", "-e", "write", "-s", shown, "--where", expression]
    live = trace("--record", "kept", *options, "sh", "script")
    assert [call.args.split(", ")[1] for call in live.calls()] == [f'"{"PREFIX12"[:shown]}"...']
    stored = stored_bytes("kept")
    assert (b"PREFIX12" in stored) == (shown == 8)
    assert b"2HI" not in stored and b"1499,1500" not in stored and b"3000needle" not in stored
    for replayed in trace("--replay", "kept", *options), trace("--replay", "kept", "-qq"):
        assert (replayed.text, replayed.stderr) == (live.text, "")


def test_nor_is_an_environment_that_was_only_searched():
    options = ["-qq", "--where", 'envp ~ "TOKEN=*"']
    live = trace("--record", "kept", *options, "-E", "TOKEN=HIDDEN", "true")
    assert [call.name for call in live.calls()] == ["execve"]
    assert b"HIDDEN" not in stored_bytes("kept")
    assert trace("--replay", "kept", *options).text == live.text


def test_a_replay_tells_what_the_recordings_filter_could_not_decide():
    live = trace("--record", "kept", "-e", "write", "--where", 'data contains "needle"',
                 "dd", "if=/dev/zero", "of=/dev/null", "bs=200K", "count=3", "status=none")
    assert "3 calls were left out" in live.stderr
    assert trace("--replay", "kept").stderr == live.stderr


@pytest.mark.parametrize("recorded, asked, named", [
    ("-P /dev/zero", "-P /dev/null", "-P '/dev/null'"), ("-P /dev/zero", "--trace-fds 3", "-fds"),
    ("--trace-fds 1,2", "--trace-fds 2,3", "-fds"), ("--trace-fds !1", "--trace-fds !2", "-fds")])
def test_a_replay_refuses_calls_that_were_not_stored(recorded, asked, named):
    trace("--record", "kept", *recorded.split(), "true")
    refused = run_tracer("--replay", "kept", *asked.split())
    assert refused.status == 1 and named in refused.stderr and "record again" in refused.stderr


def test_an_exec_that_changes_its_threads_id_is_stored_whole():
    Path("exec.py").write_text(
        "import os, threading\n"
        "threading.Thread(target=os.execv, args=('/bin/true', ['true', 'x' * 30000])).start()\n"
        "input()")
    target = start(sys.executable, "-S", "-c", "input(); exec(open('exec.py').read())")
    options = ["-f", "-s", 40000, "--where", "name == execve && ret == 0"]
    tracer = attach("--record", "kept", *options, "-p", target.pid)
    target.send()
    live = tracer.wait()
    assert "x" * 30000 in live.text
    assert trace("--replay", "kept", *options).text == live.text


TALK = """
import socket
ours, theirs = socket.socketpair()
ours.sendmsg([b"PREFIX12HIDDEN"]), theirs.recv(99), theirs.send(b"PREFIX12HIDDEN"), ours.recv(99)
"""


@pytest.mark.parametrize("shown", [0, 8])
def test_an_explicit_s_bounds_what_a_report_takes(shown):
    Path("talk.py").write_text(TALK)
    talk = sys.executable, "-S", "talk.py"
    options = "--report", "connections,leaks,inventory", "--format", "json", "-s", shown
    trace("--record", "all", "-y", *talk)
    for run in trace("--record", "kept", *options, *talk), trace("--replay", "all", *options):
        assert [(row["first_bytes"], row["slowest_request"], row["bytes_read"])
                for row in run.json("connection")] == [("PREFIX12"[:shown],) * 2 + (14,)] * 2
    stored = stored_bytes("kept")
    assert (b"PREFIX12" in stored) == (shown == 8) and b"12HI" not in stored


@pytest.mark.needs("io_uring")
@pytest.mark.parametrize("options", [["-Z"], ["--where", "ret > 0"], ["--trace-fds", "!3"]])
def test_operations_are_filtered_as_calls_are(options):
    options = ["-f", "-y", "-e", "%uring", *options]
    for scene in "files", "links", "sockets":
        Path(scene).mkdir()
        live = trace("--record", "../kept", *options, program("uring"), scene, 0, cwd=scene)
        assert trace("--replay", "kept", *options).text == live.text


@pytest.mark.needs("io_uring")
def test_a_rejected_operation_is_not_stored():
    for number, options in enumerate([[], ["-Z"], ["-P", "/absent"]]):
        Path(str(number)).mkdir()
        trace("--record", "../kept", "-e", "%uring", *options, program("uring"), "files", 0,
              cwd=str(number))
        assert (b"hello" in stored_bytes("kept")) == (not options)
