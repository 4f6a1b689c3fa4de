"""--report requests where bytes are missed, come out of order or flood.

Each reply follows from its request, so a wrong pair shows. PFX_SEED chooses other traffic.
"""

import json
import os
import re
import sys
import time

import pytest

from support import ROOT, attach, built, start, stopped, trace
from support.recordings import stored_bytes
from support.requests import AS_JSON, REPORT, outcomes, requests_of, rows_of
from support.servers import Nginx

SEED = os.environ.get("PFX_SEED", "1")
PIPELINER = sys.executable, ROOT / "tests/programs/python/pipeliner.py"


@pytest.fixture
def nginx():
    with Nginx("keepalive_requests 1000000; location ~ 7$ { return 404; } "
               "location /n { return 200 'only text'; }") as server:
        yield server


def right_status(request):
    fails = request["request"].endswith("7")
    return {"HTTP": ("200", "404"), "Redis": ("ok", "ERR")}[request["protocol"]][fails]


def numbers_in(result):
    answered = [request for request in result.json("request")
                if request["protocol"] in ("HTTP", "Redis") and not request["unanswered"]]
    assert not [request for request in answered if request["status"] != right_status(request)]
    numbers = [int(re.search(r"\d+$", request["request"])[0]) for request in answered]
    assert len(set(numbers)) == len(numbers)
    return set(numbers)


@pytest.mark.parametrize("end", ["client", "server"])
@pytest.mark.parametrize("protocol", ["nginx", "redis"])
def test_no_pair_is_wrong_after_an_attach_or_a_loss(request, protocol, end):
    server = request.getfixturevalue(protocol)
    client = start(*PIPELINER, protocol, server.port, SEED)

    def run(steps):
        """Returns how many requests it has begun. It stops in the middle of one."""
        client.send(f"{steps}\n")
        return int(client.read_line())

    run(50)
    traced = client if end == "client" else server
    tracer = attach(*AS_JSON, "--buffer-size=256K", "-p", traced.pid)
    first = run(100)
    with stopped(tracer.pid):
        run(2000)
    time.sleep(0.1)
    run(100)
    before, after = run(0), run(20)
    run(0)
    result = tracer.interrupt()
    seen = numbers_in(result)
    assert any("lost" in gap["reason"] for gap in result.json("incomplete"))
    assert len(seen & set(range(before, after))) > (after - before) / 2 and first < before


@pytest.mark.parametrize("end", ["client", "server"])
def test_after_an_attach_in_a_pipeline_it_finds_the_next_boundary(redis, end):
    client = start(*PIPELINER, "redis", redis.port, SEED)
    client.send("50\n")
    client.read_line()
    tracer = attach(*AS_JSON, "-p", client.pid if end == "client" else redis.pid)
    client.send("10\n0\n100\n0\n")
    _, first, _, last = (int(client.read_line()) for _ in range(4))
    assert numbers_in(tracer.interrupt()) >= set(range(first, last))


@pytest.mark.core
def test_a_connection_that_is_seen_from_its_start_loses_no_request(redis):
    client = start("sh", "-c", "echo 300; echo 0")
    result = trace(*AS_JSON, *PIPELINER, "redis", redis.port, SEED, stdin=client.stdout)
    assert numbers_in(result) == set(range(int(result.stdout.split()[-1])))
    assert not result.json("incomplete")


def test_threads_that_share_connections_lose_no_request(nginx):
    result = trace(*AS_JSON, built("tests/programs/go/fetcher"), nginx.port, 5000)
    assert numbers_in(result) == set(range(5000)) and not result.json("incomplete")


@pytest.mark.needs("io_uring")
@pytest.mark.parametrize("sends", ["completing", "silent"])
def test_both_ends_through_io_uring(sends):
    result = trace(*AS_JSON, "--io-uring", built("tests/programs/liburing/http_pair"), sends)
    for role in "client", "server":
        requests = requests_of(result, role=role)
        assert outcomes(requests) == [
            (f"GET /n/{number}", "500" if number % 10 == 7 else "200") for number in range(40)]
        assert requests[20]["duration_ns"] >= 0.1e9


BULK = """
import socket, sys, threading, time
listener = socket.create_server(("127.0.0.1", 0))
def serve():
    server = listener.accept()[0]
    server.recv(99)
    server.sendall(b"HTTP/1.1 200 OK\\r\\nTransfer-Encoding: chunked\\r\\n\\r\\n")
    for _ in range(1000):
        server.sendall(b"ffff\\r\\n%s\\r\\n" % bytes(65535) * 8)
    time.sleep(0.2)
    server.sendall(b"0\\r\\n\\r\\n")
    server.recv(99)
    server.sendall(b"HTTP/1.1 404 No\\r\\nContent-Length: 0\\r\\n\\r\\n")
threading.Thread(target=serve).start()
client, buffer = socket.create_connection(listener.getsockname()), bytearray(1 << 20)
began = time.monotonic()
client.sendall(b"GET /bulk HTTP/1.1\\r\\n\\r\\n")
while not buffer.endswith(b"0\\r\\n\\r\\n", 0, client.recv_into(buffer)): pass
print(time.monotonic() - began)
client.sendall(b"GET /next HTTP/1.1\\r\\n\\r\\n")
client.recv(99)
"""


def test_a_bulk_transfer_is_timed_without_being_copied():
    result = trace(*AS_JSON, "--record", "calls", sys.executable, "-c", BULK)
    for role in "client", "server":
        requests = requests_of(result, role=role)
        assert outcomes(requests) == [("GET /bulk", "200"), ("GET /next", "404")]
        assert requests[0]["duration_ns"] / 1e9 == pytest.approx(float(result.stdout), abs=0.15)


def test_no_file_is_copied_and_no_byte_of_a_socket_past_an_explicit_limit():
    program = ("import socket; a, b = socket.socketpair()\n"
               "open('f', 'w').write('x' * 4000 + 'OF' 'FILE')\n"
               "a.send(b'x' * 4000 + b'OF' b'SOCKET')")
    for options, expected in ([], True), (["-s", 3000], False):
        trace(*REPORT, *options, "--record", "calls", sys.executable, "-c", program)
        stored = stored_bytes("calls")
        assert b"OFFILE" not in stored and (b"OFSOCKET" in stored) == expected


def test_requests_that_get_no_whole_reply_say_why():
    result = trace(*REPORT, "--record", "calls", sys.executable,
                   ROOT / "tests/programs/python/mishaps.py")
    known = json.loads(result.stdout)
    requests = requests_of(trace("--replay", "calls", *AS_JSON), role="client")
    # On a busy machine, the connect that only fills the queue may be slow enough for a row.
    requests = [r for r in requests if (r["request"], r["status"]) != ("connect", "ok")]
    assert [[r["request"], r["status"], r["failed"], r["unanswered"]] for r in requests] == [
        case[:4] for case in known]
    for request, case in zip(requests, known):
        assert case[4] * 0.95 <= request["duration_ns"] / 1e9 <= case[5], case
    assert "to connect)" in rows_of(result)[0][4]
    assert "GET /\\033[2J\\377" in result.text
    assert result.text.isascii() and "\033" not in result.text
