"""One thread spins with a lock, which the main thread waits for. Another only wants the GIL.

With an argument, the main thread instead makes calls of every kind.
"""

import signal
import sys
import threading
import time

lock = threading.Lock()


def count_forever() -> None:
    count = 0
    while True: count += 1  # noqa: E701 (one line, so that a test knows where it is)


def hold() -> None:
    with lock:
        count_forever()


def tick() -> None:
    while True:
        time.sleep(0.001)


def leaf(n):
    return n + 1


def middle(n):
    return leaf(n) + leaf(n)


def numbers():
    for n in range(20):
        yield leaf(n)


def relay():
    yield from numbers()


class Pause:
    def __init__(self):
        self.is_over = False

    def __await__(self):
        yield


async def inner():
    await Pause()


async def outer():
    for _ in range(10):
        await inner()


def key(n):
    return -n


def calls():
    for n in range(20):
        middle(n)
    sum(relay())
    for _ in outer().__await__():
        pass
    sorted(range(20), key=key)


signal.alarm(60)
if sys.argv[1:]:
    print("ready", flush=True)
    while True:
        calls()
threading.Thread(target=hold, daemon=True).start()
threading.Thread(target=tick, daemon=True).start()
while not lock.locked():
    time.sleep(0.001)
sys.stdout.write("ready\n")
sys.stdout.flush()
lock.acquire()
