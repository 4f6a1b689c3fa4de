"""Threads that wait in several ways. For each line of input, tells where all of them are."""

import queue
import socket
import sys
import threading
import time

from marks import stack_from, tell


def lock_twice():
    lock = threading.Lock()
    with lock:
        lock.acquire()


def receive():
    ends = socket.socketpair()
    yield ends[0].recv(1)


def poll():
    while time.sleep(0.02) is None:
        pass


for wait in lock_twice, lambda: list(receive()), queue.Queue().get, poll:
    threading.Thread(target=wait, daemon=True).start()
for _ in sys.stdin:
    for thread in threading.enumerate()[1:]:
        tell(f"/thread/{thread.native_id}", stack_from(sys._current_frames()[thread.ident]))
    print(flush=True)
