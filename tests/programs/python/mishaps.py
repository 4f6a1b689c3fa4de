"""Makes requests that go wrong. For each it prints its text, its status, whether it failed,
whether it went unanswered, and the least and the most seconds that it can have taken."""

import contextlib
import json
import socket
import struct
import threading
import time
from pathlib import Path

known = []
WHOLE = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


@contextlib.contextmanager
def case(text, status, failed=True, unanswered=True, least=0):
    began = time.monotonic()
    yield
    known.append([text, status, failed, unanswered, least, time.monotonic() - began])


def exchange(request, reply, then="keep"):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = socket.create_connection(listener.getsockname(), timeout=0.1)
        server = listener.accept()[0]
    with client, server:
        client.sendall(request)
        server.recv(999)
        server.sendall(reply)
        if then == "reset":
            server.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        if then != "keep":
            server.close()
        with contextlib.suppress(OSError):
            while client.recv(999):
                pass
        client.close()


def get(path):
    return b"GET %s HTTP/1.1\r\n\r\n" % path


with case("GET /silent", "timeout", least=0.1):
    exchange(get(b"/silent"), b"")
with case("GET /stalls", "200 timeout", least=0.1):
    exchange(get(b"/stalls"), WHOLE[:-1])
with case("GET /cut", "200 closed"):
    exchange(get(b"/cut"), WHOLE[:-1], "close")
with case("GET /reset", "ECONNRESET"):
    exchange(get(b"/reset"), b"", "reset")
with case("GET /\033[2J\ufffd", "200", False, False):
    exchange(get(b"/\033[2J\377"), b"HTTP/1.0 200 OK\r\n\r\nuntil the close", "close")
with case("", "timeout", least=0.1):
    exchange(b"\xfe\xedan unknown protocol", b"")
with case("", "answered", False, False):
    exchange(b"\xfe\xedan unknown protocol", b"\xfe\xed", "close")

with socket.socket() as unheard, case("connect", "ECONNREFUSED"):
    unheard.bind(("127.0.0.1", 0))
    with socket.socket() as refused:
        refused.settimeout(5)
        refused.connect_ex(unheard.getsockname())


def serve_late():
    syn_sent = f"0100007F:{full.getsockname()[1]:04X} 02 "
    while syn_sent not in Path("/proc/net/tcp").read_text():
        time.sleep(0.01)
    time.sleep(0.1)
    full.accept()
    late = full.accept()[0]
    late.recv(999)
    late.sendall(WHOLE)


# A listener whose queue is full drops a SYN, which is sent again after a second.
with socket.create_server(("127.0.0.1", 0), backlog=0) as full:
    with socket.create_connection(full.getsockname()):
        threading.Thread(target=serve_late).start()
        with case("GET /late", "200", False, False, least=1):
            with socket.create_connection(full.getsockname(), timeout=30) as patient:
                patient.sendall(get(b"/late"))
                patient.recv(999)
print(json.dumps(known))
