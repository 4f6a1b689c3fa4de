"""Is slow for the reason that its first argument names. It prints what it knows of that as JSON."""

import json
import mmap
import os
import resource
import socket
import sys
import threading
import time


def compute(seconds):
    """Its inner loop makes no call."""
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        sum(range(3_000_000))


def slow_peer(*delays):
    """Ports that each answer a byte after their delay, from a process that is left to itself."""
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in delays]

    def serve(listener, delay):
        client, _ = listener.accept()
        while client.recv(1):
            time.sleep(delay)
            client.send(b"a")

    for pair in zip(listeners, delays):
        threading.Thread(target=serve, args=pair, daemon=True).start()
    return [listener.getsockname()[1] for listener in listeners]


def ask(connection):
    began = time.monotonic_ns()
    connection.send(b"q")
    connection.recv(1)
    return time.monotonic_ns() - began


def in_event_loop(handler):
    """The loop is idle for longer than the handler takes, and so are the threads of a pool."""
    import asyncio

    async def main():
        await asyncio.gather(*(asyncio.to_thread(time.sleep, 0.001) for _ in range(4)))
        await asyncio.sleep(0.6)
        began = time.monotonic_ns()
        handler()
        return time.monotonic_ns() - began

    return {"ns": asyncio.run(main())}


def slow_import():
    import slow_index  # noqa: F401
    return {}


def synchronous_call(port):
    def fetch_user():
        ask(socket.create_connection(("127.0.0.1", int(port)), timeout=60))

    return in_event_loop(fetch_user)


def long_computation():
    def render_page():
        rounds = 200_000
        while True:
            began = time.monotonic()
            sum(range(rounds))
            if (took := time.monotonic() - began) > 0.4:
                return
            rounds = int(rounds * min(0.5 / took, 20))

    return in_event_loop(render_page)


def cold_file(path):
    def touch_pages(pages):
        for offset in range(0, len(pages), mmap.PAGESIZE):
            pages[offset]

    with open(path, "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        pages = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    pages.madvise(mmap.MADV_RANDOM)
    before = resource.getrusage(resource.RUSAGE_THREAD).ru_majflt
    touch_pages(pages)
    return {"faults": resource.getrusage(resource.RUSAGE_THREAD).ru_majflt - before}


def queued_ns():
    with open("/proc/thread-self/schedstat") as file:
        return int(file.read().split()[1])


def starved(seconds):
    compute(float(seconds))
    return {"runq_ns": queued_ns()}


def short_waits(*ports):
    connections = [socket.create_connection(("127.0.0.1", int(port))) for port in ports]
    before = queued_ns()
    waits = [[ask(connection) for connection in connections] for _ in range(250)]
    return {"ns": [sum(each) for each in zip(*waits)], "runq_ns": queued_ns() - before}


def mixed_threads():
    """Each thread's life lies between what it measures itself and what its starter does."""
    known = {}

    def live(work):
        began = time.monotonic_ns()
        while time.monotonic_ns() - began < 500_000_000:
            work()
        known[threading.get_native_id()] = {
            "least_ns": time.monotonic_ns() - began, "cpu_ns": time.thread_time_ns(),
            "runq_ns": queued_ns()}

    works = [lambda: sum(range(10_000)), lambda: time.sleep(0.0001), lambda: time.sleep(0.1),
             os.getppid]
    threads = [threading.Thread(target=live, args=[work]) for work in works]
    began = time.monotonic_ns()
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
        while os.path.exists(f"/proc/self/task/{thread.native_id}"):
            time.sleep(0.001)
        known[thread.native_id]["most_ns"] = time.monotonic_ns() - began
    return known


def among_sleepers():
    def heartbeat():
        while True:
            time.sleep(0.05)

    def nap():
        time.sleep(0.5)

    for target in [heartbeat, threading.Event().wait] * 20:
        threading.Thread(target=target, daemon=True).start()
    worker = threading.Thread(target=nap)
    worker.start()
    worker.join()
    return {}


def two_places():
    def compute_too(seconds):
        compute(seconds)

    lines = [sys._getframe().f_lineno + offset for offset in (1, 2)]
    compute(0.4)
    compute_too(0.2)
    return lines


def peers(*delays):
    print(*slow_peer(*map(float, delays)), flush=True)
    sys.stdin.read()


print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
