"""Looks names up at a stub of its own, and prints the seconds that the unanswered one took.

It needs a network namespace and a mount namespace to itself.
"""

import contextlib
import os
import socket
import subprocess
import threading
import time
from pathlib import Path

ADDRESS = b"\xc0\x0c\0\1\0\1\0\0\0\1\0\4\x7f\0\0\2"


def answer(query, is_datagram):
    question = query[12:query.index(0, 12) + 5]
    is_cut = is_datagram and b"large" in question
    code = 3 if b"absent" in question else 0
    has_address = question.endswith(b"\0\1\0\1") and not code and not is_cut
    return (query[:2] + bytes([0x81 | 2 * is_cut, 0x80 | code, 0, 1, 0, has_address, 0, 0, 0, 0])
            + question + ADDRESS * has_address)


def serve_datagrams():
    while (received := stub.recvfrom(512))[0]:
        if b"billing" not in received[0]:
            stub.sendto(answer(received[0], True), received[1])


def serve_stream():
    with listener.accept()[0] as client:
        reply = answer(client.recv(512)[2:], False)
        client.sendall(len(reply).to_bytes(2, "big") + reply)


def look_up(name, family=socket.AF_INET):
    with contextlib.suppress(socket.gaierror):
        socket.getaddrinfo(name + ".internal.", None, family)


subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
subprocess.run(["mount", "-t", "tmpfs", "none", "/etc"], check=True)
Path("/etc/nsswitch.conf").write_text("hosts: dns\n")
Path("/etc/resolv.conf").write_text("nameserver 127.0.0.1\noptions timeout:1 attempts:2\n")
stub = socket.socket(type=socket.SOCK_DGRAM)
stub.bind(("127.0.0.1", 53))
listener = socket.create_server(("127.0.0.1", 53))
for serve in serve_datagrams, serve_stream:
    threading.Thread(target=serve, daemon=True).start()

look_up("web", socket.AF_UNSPEC)
look_up("absent")
look_up("large")
began = time.monotonic()
look_up("billing")
print(time.monotonic() - began, flush=True)

os.replace("/etc/resolv.conf", "/etc/resolv.old")
Path("/etc/resolv.conf").write_text("nameserver 127.0.0.9\noptions attempts:1\n")
look_up("closed")
