"""The verdict of --blocked: who is folded as idle, and who ends the text as a suspect."""

import os
import re
import socket
import subprocess
import urllib.request
from collections import Counter

import pytest

from support import blocked_in, free_port, program, start, threads_of, trace, wait_for
from support.blocked import children_of, look, name_of, settled, sleeps_at
from support.redis import listening
from support.runtimes import GO_TOOLCHAINS, JDKS, PYTHONS, SOURCES

SCREEN = 24


def service(scenario, count, threads):
    pid = start(program("service"), scenario, count).pid
    return pid, settled(pid, threads)


def blocked(*options):
    return trace("--blocked", *options).text


def on_screen(text, lead):
    """Those of the last lines that begin so, without that."""
    screen = text.splitlines()[-SCREEN:]
    return [line.removeprefix(lead) for line in screen if line.startswith(lead)]


def places(text):
    """The function that each suspect is at."""
    return [re.search(r" at ([^ :]+)", line)[1] for line in on_screen(text, "suspect: ")]


def place(path, statement, function):
    """How a suspect's line names the frame that runs this statement."""
    lines = (SOURCES / path).read_text().splitlines()
    number = next(n for n, line in enumerate(lines, 1) if statement in line)
    return f" at {function} ({(SOURCES / path).name}:{number}):"


def idleness(*options, kind="blocked"):
    return Counter(line.get("idle") for line in look(*options).json(kind))


def when_settled(is_settled, *target):
    """The text, once it shows that every thread has got where it is going. "hang" replays it."""
    def attempt():
        text = blocked("--record", "hang", *target)
        return is_settled(text) and text

    return wait_for(attempt, "the threads to block")


@pytest.mark.core
def test_the_stuck_threads_end_the_text_and_the_idle_ones_are_folded():
    pid, tids = service("stuck", 500, threads=509)
    text = blocked("--record", "hang", "-p", pid)
    assert on_screen(text, "idle: ") == [
        "500 threads in an empty pool, at queue_pop",
        "1 thread waiting to accept a connection, at acceptor",
        "1 thread in an event loop, at watch",
        "1 thread waiting for a signal, at idle"]
    holder, waiter, *others = on_screen(text, "suspect: ")
    assert re.fullmatch(rf"{tids['holder']} \(holder\) at watch: .*; keeps 1 thread waiting",
                        holder)
    assert re.fullmatch(rf"\d+ \(busy\) at post_entry: .* in futex on accounts, "
                        rf"held by {tids['holder']} \(holder\)", waiter)
    assert sorted(places(text)[2:]) == ["charge_card", "load_user", "watch"]
    assert sum("(busy) and 1 more thread at charge_card" in line for line in others) == 1
    assert "(idle)" not in text and text.splitlines()[-1].startswith("suspect: ")
    assert blocked("--replay", "hang") == text

    assert idleness("--replay", "hang") == {
        "pool": 500, "accept": 1, "event_loop": 1, "signal": 1, None: 6}
    whole = blocked("--replay", "hang", "--limit", "all")
    assert all(f"{tid} ({name_of(tid)})" in whole for tid in threads_of(pid))
    assert "(queue_pop+" in whole
    short = blocked("--replay", "hang", "--limit", "1")
    assert on_screen(short, "suspect: ") == [holder] and short.count("\nthread ") == 0
    assert "left out: 4 less likely suspects" in short


def test_an_idle_server_has_no_suspects():
    pid, _ = service("idle", 4, threads=7)
    assert [line.split()[0] for line in blocked("-p", pid).splitlines()] == ["idle:"] * 4 + ["no"]


def test_many_different_stacks_do_not_hide_the_stuck_one():
    pid, _ = service("varied", 50, threads=52)
    text = blocked("-p", pid)
    assert "load_user" in places(text) and text.count("\nthread ") < 25


def test_a_master_names_its_workers_and_the_option():
    pid = start(program("service"), "master", 2).pid
    wait_for(lambda: len(children_of(pid)) == 2 and blocked_in(pid))
    first, second = children_of(pid)
    text = blocked("--record", "hang", "-p", pid)
    assert text.endswith(f"{pid} (service) is a master with 2 workers, not traced: "
                         f"{first} (service), {second} (service); use --tree {pid}\n")
    assert blocked("--replay", "hang") == text
    [line] = look("--replay", "hang").json("untraced_children")
    assert [child["pid"] for child in line["children"]] == [first, second]
    assert "--tree" not in blocked("--tree", pid)


def test_a_parent_that_waits_for_another_program_names_the_option_too():
    pid = start("sh", "-c", "sleep 1000; true").pid
    wait_for(lambda: sleeps_at(pid, "wait") and name_of(children_of(pid)[0]) == "sleep")
    assert f"{pid} (sh) has a child, not traced: {children_of(pid)[0]} (sleep); use --tree" in (
        blocked("-p", pid))


def gunicorn(*options):
    port = free_port()
    master = start("gunicorn", f"--bind=127.0.0.1:{port}", "--timeout=1000", "--pythonpath",
                   SOURCES / "python", *options, "shop:app", stderr=subprocess.DEVNULL,
                   env={"PYTHONDONTWRITEBYTECODE": "1", "PATH": "/usr/bin"})
    wait_for(lambda: listening(port))
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"http://127.0.0.1:{port}/ready").read()
    return master.pid, port


def request(port, path):
    client = socket.create_connection(("127.0.0.1", port))
    client.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
    return client


@pytest.mark.heavy
def test_a_sync_worker_of_gunicorn_is_stuck_beside_an_idle_one():
    pid, port = gunicorn("--workers=2")
    with request(port, "/lock"):
        text = when_settled(lambda text: "reserve_stock" in text and "to accept" in text
                            and "watching over" in text, "--tree", pid)
        assert f"use --tree {pid}" in blocked("-p", pid)
    [suspect] = on_screen(text, "suspect: ")
    assert place("python/shop.py", "    stock_lock.acquire()", "reserve_stock") in suspect
    assert "_PyEval_EvalFrame" not in text and "__libc_start" not in text
    assert "_PyEval_EvalFrame" in blocked("--replay", "hang", "--limit", "all")


@pytest.mark.heavy
def test_a_request_that_waits_as_an_idle_thread_does_is_a_suspect():
    pid, port = gunicorn("--threads=8")
    handlers = {"/select": "load_user", "/queue": "await_price", "/loop": "ask_others"}
    clients = [request(port, path) for path in handlers]
    when_settled(lambda text: sorted(re.findall(r"^suspect: .* at (\w+)", text, re.M)) == sorted(
        handlers.values()) and "in an event loop" in text, "--tree", pid)
    lines = look("--replay", "hang").json("blocked")
    assert sum("idle" not in line for line in lines) == len(clients)


@pytest.mark.parametrize("folder", PYTHONS)
def test_pythons_own_ways_to_wait_for_work(folder):
    pid = start(folder / "python3", SOURCES / "python/idlers.py", "idle_and_stuck").pid
    wait_for(lambda: sleeps_at(pid, "ep_poll|epoll"))
    settled(pid, 13)
    producers, suspect = sorted(on_screen(blocked("--record", "hang", "-p", pid), "suspect: "),
                                key=lambda line: "fetch_price" in line)
    assert place("python/idlers.py", "queue.Queue().get()", "fetch_price") in suspect
    assert " and 2 more threads at produce " in producers
    assert idleness("--replay", "hang") == {
        "pool": 6, "accept": 1, "keep_alive": 1, "event_loop": 1, None: 4}


@pytest.mark.parametrize("folder", PYTHONS)
def test_a_thread_that_waits_for_the_gil_is_neither_idle_nor_a_suspect(folder):
    pid = start(folder / "python3", SOURCES / "python/idlers.py", "keep_gil",
                env={"PYTHON_GIL": "1"}).pid
    wait_for(lambda: len(threads_of(pid)) == 2 and blocked_in(pid, 0)
             and sleeps_at(threads_of(pid)[1], "futex"))
    text = blocked("-p", pid)
    assert places(text) == ["keep_gil"] and not on_screen(text, "idle: ")
    assert len(on_screen(text, "waiting for the GIL: 1 thread")) == 1


@pytest.mark.heavy
@pytest.mark.parametrize("folder", JDKS)
def test_a_java_pool_and_the_jvms_own_threads_are_folded(folder):
    server = start(folder / "java", SOURCES / "java/Shop.java")
    server.read_line()
    text = when_settled(lambda text: "held by" in text and text.count("suspect: ") == 2,
                        "-p", server.pid)
    holder, waiter = sorted(on_screen(text, "suspect: "), key=lambda line: "held by" in line)
    assert place("java/Shop.java", "<>().take()", "Shop.fetchPrice") in holder
    assert re.search(r" at Shop.reserveStock .*java.lang.Object.*, held by " + holder.split()[0],
                     waiter)
    assert idleness("--replay", "hang")["pool"] >= 23 and "libjvm.so" not in text


@pytest.mark.heavy
@pytest.mark.parametrize("folder", GO_TOOLCHAINS)
def test_idle_connections_of_a_go_server_are_folded(folder):
    subprocess.run([folder / "go", "build", "-o", "shop", SOURCES / "go/shop.go"], check=True,
                   env={**os.environ, "CC": "gcc"})
    server = start("./shop")
    server.read_line()
    text = when_settled(lambda text: text.count("suspect: ") == 1 and "Mutex" in text,
                        "-p", server.pid)
    [suspect] = on_screen(text, "suspect: goroutine ")
    assert " at main.reserveStock (shop.go:16):" in suspect
    assert " created by net/http.(*Server).Serve " in text
    kinds = idleness("--replay", "hang", kind="goroutine")
    assert (kinds["keep_alive"], kinds["accept"], kinds[None]) == (20, 1, 1)


@pytest.mark.heavy
def test_node_is_idle_in_its_own_loop_but_not_in_that_of_a_script():
    server = start("node", "-e", """require('fs').stat('/', () => console.log());
process.stdin.on('data', () => require('child_process').execSync('exec sleep 1000'))""")
    server.read_line()
    when_settled(lambda text: "no suspects" in text and "running" not in text, "-p", server.pid)
    assert set(idleness("--replay", "hang")) == {"event_loop", "runtime"}
    server.send()
    wait_for(lambda: children_of(server.pid) and sleeps_at(server.pid, "ep_poll|epoll"))
    assert on_screen(blocked("-p", server.pid), "suspect: ")[0].startswith(f"{server.pid} (node)")
