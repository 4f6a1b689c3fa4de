"""Computes, sleeps and computes again, beside a thread that waits all the while.

It prints when each phase began and ended, in Unix time.
"""

import json
import os
import socket
import threading
import time


def compute() -> None:
    until = time.thread_time() + 0.15
    while time.thread_time() < until:
        sum(range(20000))


def first() -> None:
    compute()


def second() -> None:
    compute()


def receive(sock: socket.socket) -> None:
    sock.recvmsg(100)


ours, theirs = socket.socketpair()
waiter = threading.Thread(target=receive, args=[theirs])
waiter.start()
times = [time.time_ns()]
for phase in first, lambda: time.sleep(0.3), second:
    phase()
    times.append(time.time_ns())
ours.sendall(b"top secret"[::-1])
waiter.join()
print(json.dumps({"pid": os.getpid(), "waiter": waiter.native_id, "times": times}))
