"""One thread spins with a lock, which the main thread waits for. Another only wants the GIL."""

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


signal.alarm(60)
threading.Thread(target=hold, daemon=True).start()
threading.Thread(target=tick, daemon=True).start()
while not lock.locked():
    time.sleep(0.001)
sys.stdout.write("ready\n")
sys.stdout.flush()
lock.acquire()
