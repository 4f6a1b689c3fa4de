"""--report connections, and summaries by peer."""

import http.server
import json
import os
import socket
import sys
import threading
import time
import urllib.request
from pathlib import Path

import pytest
from support import (ROOT, attach, blocked_in, conversations, free_port, program, start, trace,
                     wait_for)

REPORT = ("--report", "connections", "--format", "json")
NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
  uwsgi_temp_path .; scgi_temp_path .;
  server {{ listen 127.0.0.1:{}; location / {{ proxy_pass http://127.0.0.1:{}; }} }}
}}
"""


class Backend(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(1.5 if self.path == "/item/37" else 0)
        self.send_response(200)
        self.end_headers()


def test_the_one_slow_request_through_nginx_is_at_the_top(tmp_path):
    port = free_port()
    with http.server.HTTPServer(("127.0.0.1", 0), Backend) as backend:
        threading.Thread(target=backend.serve_forever, daemon=True).start()
        Path("nginx.conf").write_text(NGINX.format(port, backend.server_port))
        nginx = start("nginx", "-p", tmp_path, "-e", "stderr", "-c", "nginx.conf")
        wait_for(Path("nginx.pid").exists)
        tracer = attach(*REPORT, "--record", "calls", "-s", "128", "-p", nginx.pid)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for item in range(50):
            opener.open(f"http://127.0.0.1:{port}/item/{item}").read()
        rows = tracer.interrupt().json()
        backend.shutdown()
    assert len(rows) == 100
    front, back = rows[:2]
    assert (front["local"], back["peer"]) == (
        f"127.0.0.1:{port}", f"127.0.0.1:{backend.server_port}")
    for row in front, back:
        assert row["first_bytes"].startswith("GET /item/37 HTTP/1.")
        assert row["duration_ns"] > row["max_reply_ns"] > 1.4e9
    lines = trace("--replay", "calls", "--report", "connections", "--limit", "5").text.splitlines()
    assert lines[1].endswith("GET /item/37 HTTP/1.1") and "95 more" in lines[6]


# Each end prints its address. The client's socket passes through dup, fork and sendfile.
TALK = """
import os, socket, time
server = socket.create_server(("127.0.0.1", 0))
client = socket.socket()
client.setblocking(False)
client.connect_ex(server.getsockname())
accepted, _ = server.accept()
client.setblocking(True)
print(client.getsockname()[1], server.getsockname()[1], flush=True)
copy = os.dup(client.detach())
if os.fork() == 0:
    os.write(copy, b"first")
    os.sendfile(copy, os.open("/etc/passwd", os.O_RDONLY), 0, 20)
    os.read(copy, 100)
    os._exit(0)
accepted.recv(1, socket.MSG_PEEK)
accepted.recv(25, socket.MSG_WAITALL)
time.sleep(0.2)
accepted.send(b"ok")
os.wait()
"""


@pytest.mark.core
def test_a_socket_is_followed_through_dup_fork_sendfile_and_a_connect_that_does_not_block():
    result = trace(*REPORT, sys.executable, "-c", TALK)
    client, server = (f"127.0.0.1:{port}" for port in result.stdout.split())
    rows = result.json()
    assert sorted((row["role"], row["local"], row["peer"], row["bytes_read"], row["bytes_written"],
                   row["first_bytes"]) for row in rows) == [
        ("client", client, server, 2, 25, "first"),
        ("server", server, client, 25, 2, "first" + Path("/etc/passwd").read_text()[:20])]
    assert all(row["max_reply_ns"] > 0.19e9 and "error" not in row for row in rows)

    result = trace("--summary-by", "peer", "--flat", "-f", "--format", "json", sys.executable, "-c",
                   TALK)
    client, server = (f"127.0.0.1:{port}" for port in result.stdout.split())
    assert {row["peer"]: (row["bytes_read"], row["bytes_written"]) for row in result.json()} == {
        server: (2, 25), client: (25, 2)}


KINDS = """
import contextlib, socket
closed = socket.socket()
closed.bind(("127.0.0.1", 0))
for timeout in None, 5:
    with contextlib.suppress(OSError):
        socket.create_connection(closed.getsockname(), timeout)
with contextlib.suppress(OSError):
    socket.socket(socket.AF_UNIX).connect("absent")
sender = socket.socket(type=socket.SOCK_DGRAM)
receivers = [socket.socket(type=socket.SOCK_DGRAM) for _ in range(2)]
for size, receiver in enumerate(receivers, 3):
    receiver.bind(("127.0.0.1", 0))
    sender.sendto(bytes(size), receiver.getsockname())
print(*(each.getsockname()[1] for each in (closed, *receivers)))
"""


def test_failures_have_their_error_and_each_peer_of_a_udp_socket_has_a_row():
    result = trace(*REPORT, sys.executable, "-S", "-c", KINDS)
    closed, first, second = (f"127.0.0.1:{port}" for port in result.stdout.split())
    rows = [(row["protocol"], row["peer"], row.get("error"), row["bytes_written"])
            for row in result.json()]
    assert sorted(rows) == sorted([
        ("TCP", closed, "ECONNREFUSED", 0), ("TCP", closed, "ECONNREFUSED", 0),
        ("Unix", "absent", "ENOENT", 0), ("UDP", first, None, 3), ("UDP", second, None, 4)])


def test_a_connection_from_before_the_attach_shows_its_unanswered_request():
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        target = start(sys.executable, "-c", f"""if True:
            import socket
            link = socket.create_connection(("127.0.0.1", {port}))
            input()
            for request in b"quick", b"hung":
                link.send(request)
                link.recv(9)""")
        with server.accept()[0] as link:
            tracer = attach(*REPORT, "-p", target.pid)
            target.send()
            link.send(link.recv(9))
            link.recv(9)
            time.sleep(1)
            [row] = tracer.interrupt().json()
    assert (row["peer"], row["first_bytes"], row["slowest_request"]) == (
        f"127.0.0.1:{port}", "quick", "hung")
    assert row["start_unseen"] and row["open"] and row["unanswered"]
    assert row["max_reply_ns"] >= 1e9


def row_of(end, rows):
    """A Unix socket goes by its name, and another by its ports. A refused one may have none."""
    def port(address):
        return address and int(address.rpartition(":")[2])
    if isinstance(end["name"], str):
        return [row for row in rows if row["local"] == end["name"]]
    peer, local = end["name"]
    return [row for row in rows if row["protocol"] != "Unix" and port(row["peer"]) == peer
            and (port(row["local"]) == local or end["error"] == row.get("error") == "ECONNREFUSED")]


def test_random_conversations_are_reported_as_their_program_knows_them():
    seed = os.environ.get("PFX_SEED", 1)
    result = trace(*REPORT, "-E", f"PYTHONPATH={ROOT}/tests", sys.executable, "-m",
                   conversations.__name__, seed, 50)
    ends, rows = list(map(json.loads, result.stdout.splitlines())), result.json()
    for end in ends:
        assert len(row_of(end, rows)) == 1, end
        [row] = row_of(end, rows)
        for field in "role", "bytes_read", "bytes_written", "error":
            assert row.get(field) == end[field], (end, row)
        wait = dict(end["wait"] or {"at_least": 0})
        at_least = wait.pop("at_least", 0.9 * conversations.PAUSE)
        assert at_least <= row["max_reply_ns"] / 1e9 <= end["at_most"], (end, row)
        assert "open" not in row
        # A slow machine may have made another wait of this conversation its longest.
        if end["at_most"] < 2 * at_least:
            assert {field: row.get(field) for field in wait} == wait, (end, row)
    assert len(rows) == len(ends) >= 50


@pytest.mark.parametrize("bits", [64, pytest.param(32, marks=pytest.mark.x86)])
def test_a_retry_counts_from_the_first_try_and_a_message_for_what_was_sent_of_it(bits):
    result = trace(*REPORT, program("two_ends", bits), "retry")
    rows = {row["role"]: row for row in result.json()}
    client = rows["client"]
    assert (client["local"], client["peer"]) == (rows["server"]["peer"], rows["server"]["local"])
    assert (client["bytes_written"], rows["server"]["bytes_read"]) == (int(result.stdout), 4)
    assert client["max_reply_ns"] >= 0.2e9 and client["unanswered"]
    assert client["slowest_request"] == "ping"


# Each TCP server is on a higher port than its client. All speak first once the trace has begun.
BEFORE_THE_ATTACH = """
import contextlib, socket
from socket import AF_INET, AF_INET6, AF_UNIX, SOCK_DGRAM, SOCK_STREAM
pairs = []
def bound(family, address, protocol=0, kind=SOCK_STREAM):
    link = socket.socket(family, kind, protocol)
    link.bind(address)
    return link
def connect(client, listener):
    listener.listen(0)
    client.connect(listener.getsockname())
    server = listener.accept()[0]
    pairs.append((client, server, server.send, listener))
def connect_on(family, host, protocol=0):
    ends = [bound(family, (host, 0), protocol) for _ in range(2)]
    connect(*sorted(ends, key=socket.socket.getsockname))
connect_on(AF_INET, "127.0.0.1")
for optional in ((AF_INET6, "::1"), (AF_INET6, "::ffff:127.0.0.1"),
                 (AF_INET, "127.0.0.1", socket.IPPROTO_MPTCP)):
    with contextlib.suppress(OSError):
        connect_on(*optional)
connect(socket.socket(AF_UNIX), bound(AF_UNIX, "first"))
connect(bound(AF_UNIX, "named"), bound(AF_UNIX, "second"))
with bound(AF_INET, ("127.0.0.1", 0), kind=SOCK_DGRAM) as probe:
    address = probe.getsockname()
asked, asker = bound(AF_INET, address, kind=SOCK_DGRAM), socket.socket(type=SOCK_DGRAM)
asker.connect(address)
pairs.append((asker, asked, lambda data: asked.sendto(data, asker.getsockname()), None))
print(len(pairs), flush=True)
input()
for client, server, reply, _ in pairs:
    reply(b"reply")
    client.recv(9)
"""


def test_the_role_of_a_connection_from_before_the_attach_comes_from_the_kernel():
    target = start(sys.executable, "-S", "-c", BEFORE_THE_ATTACH)
    count = int(target.read_line())
    tracer = attach(*REPORT, "-p", target.pid)
    target.send()
    rows = [(row.get("role"), row["bytes_written"]) for row in tracer.wait().json()]
    assert sorted(rows) == [("client", 0)] * count + [("server", 5)] * count


@pytest.mark.parametrize("timeout", [None, 60], ids=["recv", "poll"])
def test_a_client_that_hung_before_the_attach_is_waiting_at_the_end(timeout):
    with socket.create_server(("127.0.0.1", 0)) as server:
        target = start(sys.executable, "-S", "-c", f"""if True:
            import socket
            link = socket.create_connection({server.getsockname()}, {timeout})
            link.send(b"hung")
            link.recv(9)""")
        with server.accept()[0] as link:
            link.recv(9)
            wait_for(lambda: blocked_in(target.pid))
            [row] = trace(*REPORT, "-p", target.pid, "--timeout", "300ms").json()
    assert row["role"] == "client" and row["unanswered"] and row["max_reply_ns"] > 0


def test_a_request_is_shown_beyond_its_first_line_unless_that_is_one_of_http():
    requests = {b"GET /a HTTP/1.1\r\nHost: b\r\n\r\n": "GET /a HTTP/1.1",
                b"Q\0\0\0\x0aSELECT\n  id\r\nFROM orders\0": "Q.SELECT id FROM orders.",
                b"*2\r\n$3\r\nGET\r\n$3\r\nkey\r\n": "*2 $3 GET $3 key",
                bytes(20) + b"\x0dthirteen-long\3svc\x1b[2J": ".thirteen-long.svc.[2J"}
    lines = trace("--report", "connections", sys.executable, "-S", "-c", f"""if True:
        import socket
        for request in {list(requests)}:
            client, server = socket.socketpair()
            client.send(request)""").text.splitlines()
    shown = [line[lines[0].index("REQUEST"):] for line in lines[1:]]
    assert sorted(filter(None, shown)) == sorted(requests.values())


@pytest.mark.parametrize("kind", ["Poll", "Select"])
def test_a_wait_is_seen_at_the_end_of_a_long_list_of_descriptors(kind):
    rows = trace(*REPORT, sys.executable, "-S", "-c", f"""if True:
        import os, selectors, socket
        others = [os.pipe()[0] for _ in range(100)]
        client, server = socket.socketpair()
        selector = selectors.{kind}Selector()
        for each in *others, client:
            selector.register(each, selectors.EVENT_READ)
        client.send(b"hung")
        selector.select(0.2)""").json()
    assert rows[0]["max_reply_ns"] >= 0.2e9 and rows[0]["unanswered"]


@pytest.mark.needs("io_uring")
def test_an_operation_that_times_out_is_a_wait_and_no_error():
    result = trace(*REPORT, "--io-uring", program("two_ends"), "ring")
    rows = {row["role"]: row for row in result.json()}
    assert (rows["client"]["bytes_written"], rows["server"]["bytes_read"]) == (4, 4)
    assert rows["client"]["max_reply_ns"] >= 0.2e9 and rows["client"]["unanswered"]
    assert not any("error" in row or "start_unseen" in row for row in rows.values())
