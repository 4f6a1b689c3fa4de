"""--io-uring. Expected values come from the traced programs, fio and the kernel's header."""

import json
import re
import socket
from collections import Counter
from pathlib import Path

import pytest

from live.test_perfetto import Timeline
from support import (Tracer, attach, blocked_in, built, program, run_tracer, start, stopped, trace,
                     wait_for)
from support.uring import SCENES, check_attach, check_scene, ended_operations

pytestmark = pytest.mark.needs("io_uring")

NOTICE = "io_uring was in use"
FIO = ("fio", "--name=job", "--ioengine=io_uring", "--rw=randrw", "--size=4m", "--bsrange=1k-16k",
       "--iodepth=16", "--filename=data", "--output-format=json")


def names_of(result):
    return [line.partition("(")[0] for line in ended_operations(result)]


@pytest.mark.core
@pytest.mark.parametrize("bits", [64, 32])
@pytest.mark.parametrize("scene,flags", SCENES)
def test_each_scene_gives_the_lines_that_its_program_predicts(scene, flags, bits):
    check_scene(program("uring", bits), scene, flags)


def test_a_reused_vector_shows_as_its_address():
    check_scene(program("uring"), "reused_vector", 0)


def test_a_ring_from_before_the_attach():
    check_attach()


def test_every_opcode_of_this_kernel_has_its_name():
    kernel = Path("/sys/kernel/btf/vmlinux").read_bytes().decode("latin1")
    opcodes = {name.lower() for name in re.findall(r"\0IORING_OP_(\w+)(?=\0)", kernel)} - {"last"}
    described = 65
    result = trace("-e", "%uring", program("uring"), "opcodes", min(len(opcodes), described))
    names = {name.removeprefix("uring:") for name in names_of(result)}
    assert len(names) == min(len(opcodes), described) and names <= opcodes


@pytest.mark.parametrize("options,names", [
    (("--io-uring", "-e", "pread64,fdatasync"), ["read", "fsync"]),
    (("--io-uring", "-e", "%file", "-z"), ["openat", "mkdirat", "renameat", "unlinkat"]),
    (("-e", "uring:write"), ["write"]),
    (("--io-uring", "-Z"), ["openat", "openat", "unknown"]),
    (("--io-uring", "-P", "missing"), ["openat"]),
    (("-e", "%uring", "--syscall-limit", "2"), ["openat", "openat"]),
    (("-e", "read"), []),
    (("--io-uring", "--where", "name in (write, fdatasync) && path ~ '*/data'"),
     ["write", "fsync"]),
    (("--where", "name == %uring && (data contains ell || errno == ENOENT)"),
     ["openat", "write", "read", "readv"]),
])
def test_filters_select_operations(options, names):
    result = trace(*options, program("uring"), "files")
    assert names_of(result) == [f"uring:{name}" for name in names]


def test_an_operation_belongs_to_the_thread_and_the_stack_that_submitted_it():
    result = trace("-f", "-k", "-e", "%uring", "--format=json", program("uring"), "shared", 3)
    operations = result.json("io_uring")
    assert [item["args"]["fd"] - 1000000 for item in operations] == [
        item["tid"] for item in operations]
    assert len({item["id"] for item in operations}) == 3
    assert len({item["ring"] for item in operations}) == 1
    for item in operations:
        assert "close_nothing" in [frame.get("function") for frame in item["stack"]]


def test_a_cgroup_shows_its_own_operations_alone(cgroup):
    inside = start(program("uring"), "flood", 20, preexec_fn=lambda: cgroup.add(0))
    outside = start(program("uring"), "flood", 40)
    tracer = attach("-e", "%uring", "--cgroup", cgroup.path)
    for target in inside, outside:
        target.send("x")
        target.read_line()
    assert ended_operations(tracer.interrupt()) == ["uring:nop() = 0"] * 20


def test_completed_plus_lost_equals_submitted():
    target = start(program("uring"), "flood", 20000)
    tracer = attach("-e", "%uring", "--buffer-size", "256K", "-p", target.pid)
    with stopped(tracer.pid):
        target.send("x")
        target.read_line()
    target.stdin.close()
    result = tracer.wait()
    assert 0 < result.lost < 20000
    assert ended_operations(result) == ["uring:nop() = 0"] * (20000 - result.lost)


def test_a_lost_completion_is_a_lost_call_and_no_operation_is_left_waiting_for_it():
    target = start(program("uring"), "pending", 500)
    target.read_line()
    tracer = attach("-e", "uring:read", "--format=json", "--buffer-size", "512K", "-p", target.pid)
    target.send("x")
    target.read_line()
    wait_for(lambda: tracer.text.count("io_uring_pending") == 500)
    with stopped(tracer.pid):
        for _ in range(9):
            target.send("x")
            target.read_line()
    result = tracer.interrupt()
    completed = result.json("io_uring")
    left = [item for item in result.json("io_uring_pending") if item.get("detached")]
    lost = sum(item["calls"] for item in result.json("lost"))
    assert all(item["ret"] == 1 for item in completed)
    assert lost > 0 and len(completed) + len(left) + lost == 10 * 500
    assert "signal, fork" not in result.stderr


def test_thousands_in_flight_complete_or_stay_pending():
    tracer = Tracer("-e", "%uring", "--format=json", program("uring"), "pending", 2000, stdin=-1)
    tracer.process.send("x")
    wait_for(lambda: tracer.stdout.count("\n") == 2)
    result = tracer.interrupt()
    left = [item for item in result.json("io_uring_pending") if item.get("detached")]
    ids = [item["id"] for item in result.json("io_uring") + left]
    assert sorted(ids) == list(range(1, 4001))
    assert sum(item["ret"] == 1 for item in result.json("io_uring")) == 2000


def test_a_summary_lists_what_is_pending():
    target = start(program("uring"), "pending", 3)
    target.read_line()
    tracer = attach("-c", "-e", "%uring", "-p", target.pid)
    target.send("x")
    target.read_line()
    result = tracer.interrupt()
    assert result.summary["uring:completion"] == (3, 0)
    assert result.text.count("uring:read") == 3


def test_a_hung_operation_matches_its_duration_while_it_lasts_and_only_once():
    tracer = Tracer("-e", "%uring", "--where", "duration > 200ms", "--record", "x.pfx",
                    "--keep-last", "4M", "--dump-on", "name == read", program("uring"), "pending",
                    1, stdin=-1)
    wait_for(lambda: "uring:read in thread" in tracer.stderr, "the snapshot")
    tracer.process.stdin.close()
    assert "skipped" not in tracer.wait().stderr
    assert trace("--io-uring", "--replay", "x.pfx.1").lines == [
        f"uring:read({tracer.stdout.strip()} <{how} ...>" for how in ("unfinished", "detached")]


def test_blocked_lists_what_is_pending_beside_the_threads_own_call():
    target = start(program("uring"), "pending", 2)
    pipe = int(target.read_line())
    tracer = attach("--io-uring", "--record", "calls", "-p", target.pid)
    target.send("x")
    target.read_line()
    wait_for(lambda: blocked_in(target.pid, 0))
    tracer.interrupt()
    options = "--io-uring", "--blocked", "--replay", "calls"
    assert re.search(rf"in read\(0, ...\)\n\nthread {target.pid} \(uring\) has in io_uring:\n"
                     rf"( uring:read\({pipe}, ...\) for .*s\n){{2}}$", trace(*options).text)
    result = trace(*options, "--format=json")
    assert [item["args"]["fd"] for item in result.json("io_uring_pending")] == [pipe] * 2


def test_leaks_follow_the_ring_or_say_that_they_do_not():
    result = trace("--io-uring", "--report", "leaks", "--format=json", "--record", "calls",
                   program("uring"), "leaky")
    assert sorted(fd for row in result.json("leak") for fd in row["fds"]) == [
        int(fd) for fd in result.stdout.split()]
    assert not result.json("incomplete")
    assert "Incomplete: io_uring" in trace("--report", "leaks", "--replay", "calls").text


def test_the_inventory_has_the_files_of_operations():
    lines = trace("--io-uring", "--report", "inventory", program("uring"), "files").lines
    here = f" {Path.cwd()}/"
    assert [line.replace(here, " ").split() for line in lines if here in line] == [
        ["create", "data"], ["create", "folder"], ["create", "folder/moved"], ["delete", "data"],
        ["delete", "folder/moved"], ["missing", "missing"], ["read", "data"], ["write", "data"]]


def test_a_skipped_completion_counts_its_bytes_and_no_operation_is_split_by_why():
    result = trace("-e", "uring:write", "--why", "-C", "--summary-by", "file", "--format=json",
                   program("uring"), "links")
    [row] = result.json("summary")
    assert (row["calls"], row["bytes_written"]) == (2, Path("to").stat().st_size + 1)
    assert row["cpu_ns"] == 0 and not any("cpu_ns" in item for item in result.json("io_uring"))


def test_a_replay_prints_what_the_live_trace_did():
    options = ("--io-uring", "-y", "-T")
    live = trace(*options, "--record", "calls", program("uring"), "sockets")
    assert "uring:recv(" in live.text
    assert trace(*options, "--replay", "calls").text == live.text
    plain = trace("--replay", "calls")
    assert not ended_operations(plain) and NOTICE in plain.stderr


def test_a_recording_without_operations_is_refused():
    trace("--record", "calls", "true")
    result = run_tracer("--io-uring", "--replay", "calls")
    assert result.status == 1 and "--io-uring" in result.text


def test_operations_that_overlap_lie_on_separate_tracks():
    trace("--io-uring", "--format=perfetto", "-o", "timeline", program("uring"), "namesakes",
          to_file=False)
    reads = Timeline().named("uring:read")
    assert len({event["track_uuid"] for event in reads}) == 4
    assert max(event["start"] for event in reads) < min(event["end"] for event in reads)


def test_the_notice_comes_once_and_only_if_io_uring_was_in_use():
    assert trace(program("uring"), "links").stderr.count(NOTICE) == 1
    assert NOTICE not in trace("-q", program("uring"), "links").stderr
    assert NOTICE not in trace("--io-uring", program("uring"), "links").stderr
    assert NOTICE not in trace("true").stderr
    target = start(program("uring"), "pending", 1)
    target.read_line()
    assert NOTICE in attach("-c", "-p", target.pid).interrupt().stderr


@pytest.mark.parametrize("mode", [(), ("--sqthread_poll=1", "--registerfiles=1"),
                                  ("--fixedbufs=1",)],
                         ids=["default", "sqpoll", "fixed_buffers"])
def test_operations_and_bytes_equal_fios_own_counts(mode):
    result = trace("-f", "-y", "-e", "%uring", "--record", "calls", "--format=json", *FIO, *mode)
    job = json.loads(result.stdout)["jobs"][0]
    operations, moved = Counter(), Counter()
    for item in result.json("io_uring"):
        direction = "read" if item["name"].startswith("uring:read") else "write"
        operations[direction] += 1
        moved[direction] += item["ret"]
    assert operations == {way: job[way]["total_ios"] for way in ("read", "write")}
    assert moved == {way: job[way]["io_bytes"] for way in ("read", "write")}
    assert "captured in part" not in result.stderr

    rows = trace("--io-uring", "--replay", "calls", "--summary-by", "file",
                 "--format=json").json("summary")
    assert {row["file"] for row in rows} == {str(Path("data").resolve())}
    assert sum(row["bytes_read"] for row in rows) == moved["read"]
    assert sum(row["bytes_written"] for row in rows) == moved["write"]


def test_a_liburing_echo_server():
    server = built("tests/programs/liburing/echo_server")
    tracer = Tracer("-e", "%uring", "--format=json", "-y", "--record", "calls", server, 3)
    port = int(wait_for(lambda: tracer.stdout))
    clients = [socket.create_connection(("127.0.0.1", port)) for _ in range(3)]
    messages = [f"message {number}" for number in range(40)]  # more than it has buffers
    for number, message in enumerate(messages):
        clients[number % 3].sendall(message.encode())
        assert clients[number % 3].recv(99) == message.encode()
    peers = [f"127.0.0.1:{client.getsockname()[1]}" for client in clients]
    for client in clients:
        client.close()
    operations = tracer.wait().json("io_uring")

    def succeeded(name):
        return [item for item in operations if item["name"] == name and (item["ret"] or 0) > 0]

    accepts = succeeded("uring:accept")
    assert len(accepts) == 3 and len({item["id"] for item in accepts}) == 1
    assert [item["args"]["buf"] for item in succeeded("uring:send")] == messages
    received = succeeded("uring:recv")
    assert [item["args"]["sockfd"] for item in received] == [
        accepts[number % 3]["ret"] for number in range(40)]
    assert [item["args"]["buf"] for item in received] == messages

    rows = trace("--io-uring", "--replay", "calls", "--report", "connections",
                 "--format=json").json("connection")
    sizes = [len("".join(messages[number::3])) for number in range(3)]
    assert {row["peer"]: (row["bytes_read"], row["bytes_written"], row["first_bytes"])
            for row in rows} == {peer: (sizes[number], sizes[number], messages[number])
                                 for number, peer in enumerate(peers)}
