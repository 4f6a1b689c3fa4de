"""--report requests on real servers and clients, judged by the servers' own logs."""

import http.server
import json
import re
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

from support import ROOT, attach, trace, wait_for
from support.requests import AS_JSON, REPORT, outcomes, requests_of, rows_of
from support.servers import MariaDb, Nginx, Postgres

CLIENTS = ROOT / "tests/programs/python"
SECRET = "hunter2"


class Backend(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.send_response(500 if self.path == "/item/37" else 200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for piece in b"HTTP/1.1 404 is only text\r\n\r\n", b"x" * 20_000, b"":
            time.sleep(0.3 if self.path == "/item/slow" and not piece else 0)
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def nginx():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Backend) as backend:
        threading.Thread(target=backend.serve_forever, args=[0.01], daemon=True).start()
        with Nginx(f"""access_log log timed; sendfile on; large_client_header_buffers 4 32k;
                location /item {{ proxy_pass http://127.0.0.1:{backend.server_port};
                                  proxy_http_version 1.1; proxy_buffering off; }}""") as server:
            (server.root / "large").write_bytes(bytes(5_000_000))
            yield server
        backend.shutdown()


def curl(server, *transfers):
    """One run on one connection. Each transfer is its options, and then a path."""
    words = [word for *options, path in map(str.split, transfers) for word in (
        "--next", "--noproxy", "*", "-so/dev/null", *options,
        f"http://127.0.0.1:{server.port}{path}")]
    return ["curl", *words[1:]]


def test_a_500_among_200s_is_the_first_row_with_its_url(nginx):
    rows = rows_of(trace(*REPORT, *curl(nginx, *(f"/item/{item}" for item in range(30, 40)))))
    peer = f"HTTP -> 127.0.0.1:{nginx.port}"
    assert ("500", peer, "GET /item/37") in [row[2:] for row in rows if row[1] == 1]
    assert sorted(row[1:3] for row in rows) == [(1, "500"), (9, "200")]
    assert rows[0][2] == "500" or float(rows[0][0].removesuffix(" ms")) >= 100


def test_both_ends_of_http_agree_with_the_access_log(nginx):
    Path("body").write_text(f"GET /inside HTTP/1.1\r\n\r\npassword={SECRET}" * 2000)
    server = attach(*AS_JSON, "-p", nginx.pid)
    client = trace(*AS_JSON, *curl(
        nginx, "/index.html", "/large", "--head /large", "/absent?page=2", "/item/slow", "/item/37",
        "--data-binary @body -HExpect:100-continue /item/upload",
        "--data-binary @body -HTransfer-Encoding:chunked /item/chunks",
        f"-ubob:{SECRET} -HCookie:session={SECRET * 3000} /index.html",
        "--http1.0 /item/old"))
    with socket.create_connection(("127.0.0.1", nginx.port)) as pipeline:
        pipeline.sendall(b"".join(b"%s HTTP/1.1\r\nHost: a\r\n\r\n" % line for line in (
            b"HEAD /index.html", b"GET /none", b"GET /item/1")) + b"GET /large HTTP/1.0\r\n\r\n")
        while pipeline.recv(1 << 20):
            pass
    wait_for(lambda: len((nginx.root / "log").read_text().splitlines()) == 14)
    logged = [line.split() for line in (nginx.root / "log").read_text().splitlines()]
    expected = [(f"{method} {path}", status) for method, path, status, _, _ in logged]
    result = server.interrupt()
    served, asked = requests_of(result, role="server"), requests_of(client)
    assert outcomes(served) == expected and outcomes(asked) == expected[:10]
    assert [request["peer"] for request in served] == [f"127.0.0.1:{line[3]}" for line in logged]
    assert all(request["failed"] == (request["status"] >= "400") and not request["unanswered"]
               for request in served + asked)
    # The reply's first bytes came at once.
    assert float(logged[4][4]) >= 0.29
    assert 0.3e9 <= served[4]["duration_ns"] and 0.3e9 <= asked[4]["duration_ns"]
    assert served[4]["duration_ns"] / 1e9 == pytest.approx(float(logged[4][4]), abs=0.15)
    assert outcomes(requests_of(result, role="client")) == [
        pair for pair in expected if "/item" in pair[0]]
    assert SECRET not in result.text + client.text


@pytest.fixture(scope="module")
def running_postgres():
    with Postgres("-clog_min_duration_statement=0", "-clog_line_prefix=") as server:
        server.process.keep()
        yield server


@pytest.fixture
def postgres(running_postgres):
    running_postgres.logged_before = len(running_postgres.log.read_text())
    return running_postgres


def logged_by(postgres):
    """The statements that succeeded, each with its time in ms."""
    text = postgres.log.read_text()[postgres.logged_before:]
    return [(statement, float(time)) for time, statement in re.findall(
        r"duration: ([\d.]+) ms  (?:statement|execute [^:]+): (.*)", text)]


@pytest.mark.parametrize("mode", ["simple", "extended", "prepared"])
def test_one_slow_statement_among_hundreds_on_pooled_connections(postgres, mode):
    Path("script").write_text(
        "\\set n random(1000, 9999)\nSELECT :n + 1;\nSELECT count(*) FROM pg_am WHERE oid > :n;\n"
        "\\set turn :turn + 1\n"
        "\\if :client_id = 2 and :turn = 25\nSELECT pg_sleep(0.5);\n\\endif\n")
    server = attach(*AS_JSON, "-p", postgres.pid)
    text = trace(*REPORT, "--record", "calls",
                 *postgres.pgbench("-n", "-fscript", "-Dturn=0", "-c4", "-j2", "-t40", "-M", mode))
    rows = rows_of(text)
    assert rows[0][1:] == (1, "ok", f"PostgreSQL -> 127.0.0.1:{postgres.port}",
                           "SELECT pg_sleep(0.5);")
    assert [row[1] for row in rows if row[4].startswith("SELECT count(*) FROM pg_am")] == [160]

    wait_for(lambda: len(logged_by(postgres)) == 321)
    logged = logged_by(postgres)
    assert trace("--replay", "calls", *REPORT).text == text.text
    for result in trace("--replay", "calls", *AS_JSON), server.interrupt():
        selects = [r for r in requests_of(result) if r["request"].startswith("SELECT")]
        assert Counter(r["request"] for r in selects) == Counter(text for text, _ in logged)
        slowest = max(selects, key=lambda request: request["duration_ns"])
        assert slowest["duration_ns"] / 1e6 == pytest.approx(max(ms for _, ms in logged), abs=150)


def test_errors_pipelines_and_copies_of_libpq(postgres):
    result = trace(*AS_JSON, sys.executable, CLIENTS / "libpq_client.py", postgres.port, SECRET)
    assert outcomes(requests_of(result, protocol="PostgreSQL")) == [
        tuple(pair) for pair in json.loads(result.stdout)]
    assert requests_of(result, status="42P01")[0]["error"] == 'relation "absent" does not exist'
    assert SECRET in postgres.log.read_text() and SECRET not in result.text


def test_both_ends_of_mysql_agree_with_the_slow_log():
    Path("rows").write_text("".join(f"{row}\t{'x' * 100}\n" for row in range(20_000)))
    statements = [
        "create table t (n int, s longtext)", "load data local infile 'rows' into table t",
        "select * from t", "select * from absent", "select repeat('x', 17000000)",
        "begin not atomic select 1; select 2; end", "select sleep(0.3)",
        "select * from t where n < 0", "do 1"]
    Path("script").write_text("delimiter //\n" + "//\n".join(statements))
    with MariaDb() as mariadb, open("script") as script:
        server = attach(*AS_JSON, "-p", mariadb.pid)
        typed = trace(*AS_JSON, *mariadb.client, "-ubob", f"-p{SECRET}", "--force", "test",
                      "--local-infile", "--max-allowed-packet=64M", stdin=script, status=None,
                      stdout=subprocess.DEVNULL)
        prepared = trace(*AS_JSON, sys.executable, CLIENTS / "mariadb_client.py", mariadb.socket,
                         SECRET)
        served, log = server.interrupt(), mariadb.log.read_text()
    expected = [(text, "1146" if "absent" in text else "ok") for text in statements]
    assert all(f"\n{text};\n" in log for text in statements)
    seconds = float(re.findall(r"Query_time: ([\d.]+)[^;]*;\nselect sleep", log)[0])
    for result in typed, served:
        requests = requests_of(result, protocol="MySQL")
        assert [pair for pair in outcomes(requests) if pair[0] in statements] == expected
        assert ("connect user=bob", "ok") in outcomes(requests)
        slow, = (request for request in requests if request["request"] == "select sleep(0.3)")
        assert slow["duration_ns"] / 1e9 == pytest.approx(seconds, abs=0.15)
    known = [tuple(pair) for pair in json.loads(prepared.stdout)]
    assert outcomes(requests_of(prepared, protocol="MySQL")) == known
    assert outcomes(requests_of(served))[-len(known):] == known
    assert SECRET in log and SECRET not in typed.text + prepared.text + served.text


@pytest.mark.parametrize("version", ["-2", "-3"])
def test_both_ends_of_redis_agree_with_its_slow_log(redis, version):
    commands = ["SET k v", "GET k", "LPUSH k 1", "HSET h a 1 b 2", "HGETALL h",
                "RPUSH l message a b", "LRANGE l 0 -1", "MULTI", "INCR n", "EXEC", "GET none",
                "BLPOP jobs 0.3"]
    redis.command("CONFIG", "SET", "slowlog-log-slower-than", 0, "slowlog-max-len", 1000)
    server = attach(*AS_JSON, "-p", redis.pid)
    Path("script").write_text("\n".join([
        *commands, f"AUTH {SECRET}", f"HELLO 2 AUTH bob {SECRET}", f"ACL SETUSER bob >{SECRET}",
        f"CONFIG SET masterauth {SECRET}", f"EVAL 'return 1' 1 key {SECRET}", "PING"]))
    with open("script") as script:
        client = trace(*AS_JSON, "redis-cli", version, "-p", redis.port, stdin=script)
    served = server.interrupt()
    log = json.loads(redis.command("--json", "SLOWLOG", "GET", -1))
    # Whether it logs these two depends on its version.
    sure = [text for text in commands if text not in ("EXEC", "BLPOP jobs 0.3")]
    assert [text for entry in reversed(log) if (text := " ".join(entry[3])) in sure] == sure
    for result in client, served:
        requests = [r for r in requests_of(result) if r["kind"] != "COMMAND DOCS"][-18:]
        assert outcomes(requests) == [
            *((text, "WRONGTYPE" if text == "LPUSH k 1" else "ok") for text in commands),
            ("AUTH ?", "ERR"), ("HELLO 2 ?", "WRONGPASS"), ("ACL SETUSER bob ?", "ok"),
            ("CONFIG SET ?", "ok"), ("EVAL return 1 1 key ?", "ok"), ("PING", "ok")]
        assert requests[11]["duration_ns"] >= 0.29e9 and SECRET not in result.text


def test_every_command_of_a_deep_redis_pipeline_is_counted(redis):
    server = attach(*REPORT, "-p", redis.pid)
    client = trace(*REPORT, "redis-benchmark", "-p", redis.port, "-q",
                   *"-c 4 -n 6000 -P 500 -d 100 -t ping_inline,set,get,lpush".split())
    served = rows_of(server.interrupt())
    counted = dict(re.findall(r"cmdstat_(\w+):calls=(\d+)", redis.command("INFO", "commandstats")))
    for rows in rows_of(client), served:
        assert {row[4].split()[0].lower(): row[1] for row in rows if "CONFIG" not in row[4]} == {
            name: int(counted[name]) for name in ("ping", "set", "get", "lpush")}


def test_a_lookup_that_times_out_is_the_first_row_with_its_name():
    text = trace(*REPORT, "--record", "calls", "unshare", "--net", "--mount", sys.executable,
                 CLIENTS / "lookups.py")
    # The stub is traced too.
    (_, *ignored), (took, *waited) = sorted(rows_of(text)[:2], key=lambda row: row[2])
    assert waited == [1, "timeout", "DNS -> 127.0.0.1:53", "A billing.internal (2 tries)"]
    assert (ignored[1], ignored[3]) == ("ignored", waited[3])
    result = trace("--replay", "calls", *AS_JSON)
    asked = requests_of(result, role="client")
    assert outcomes(asked) == [
        ("A web.internal", "ok"), ("AAAA web.internal", "NODATA"),
        ("A absent.internal", "NXDOMAIN"), ("A large.internal", "truncated"),
        ("A large.internal", "ok"), ("A billing.internal", "timeout"),
        ("A closed.internal", "ECONNREFUSED")]
    assert outcomes(requests_of(result, role="server"))[:5] == outcomes(asked)[:5]
    assert asked[5]["unanswered"] and asked[5]["failed"] and took.startswith(">2.")
    assert 1.9e9 < asked[5]["duration_ns"] <= float(text.stdout) * 1e9


def test_tls_has_its_server_name_and_times_but_no_contents():
    subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
                   "-keyout key -subj /CN=a -out certificate".split(),
                   check=True, capture_output=True)
    with Nginx(f"listen unix:{Path.cwd()}/tls ssl; ssl_certificate {Path.cwd()}/certificate; "
               f"ssl_certificate_key {Path.cwd()}/key; ssl_protocols TLSv1.3; "
               "location /slow { limit_rate 20k; }") as nginx:
        (nginx.root / "slow").write_bytes(bytes(30_000))
        server = attach(*AS_JSON, "-p", nginx.pid)
        text = trace(*REPORT, "--record", "calls", "curl", "-sk", "--noproxy", "*", "--unix-socket",
                     "tls", "-w%{time_total} ", "-o#1", "https://shop.example/{index.html,slow}")
        served = server.interrupt()
    assert rows_of(text)[0][1:] == (
        2, "answered", "TLS -> tls", "shop.example (contents not readable)")
    for result in trace("--replay", "calls", *AS_JSON), served:
        requests = requests_of(result)
        assert [request["request"] for request in requests] == [
            "handshake shop.example", "shop.example", "shop.example"]
        assert requests == requests_of(result, protocol="TLS", server_name="shop.example",
                                       readable=False)
        seconds = float(text.stdout.split()[1])
        assert requests[2]["duration_ns"] / 1e9 == pytest.approx(seconds, abs=0.15)


HTTP2 = """
const http2 = require('http2');
const server = http2.createServer((request, response) => {
  if (request.url == '/reset') return request.stream.close(2), request.stream.on('error', () => {});
  setTimeout(() => response.end('done'), request.url == '/slow' ? 300 : 0);
}).listen(0, '127.0.0.1', async () => {
  const client = http2.connect(`http://127.0.0.1:${server.address().port}`);
  await Promise.all(['/slow', '/quick', '/reset'].map(path => new Promise(resolve =>
    client.request({':path': path}).on('error', () => {}).on('close', resolve).resume())));
  process.exit();
});
"""


def test_each_stream_of_http2_has_its_own_time():
    result = trace(*AS_JSON, "node", "-e", HTTP2)
    for role in "client", "server":
        requests = [request for request in result.json("request")
                    if (request["role"], request["protocol"]) == (role, "HTTP/2")]
        assert sorted(r["status"] for r in requests) == ["answered", "answered", "reset"]
        assert requests[-1]["duration_ns"] >= 0.29e9
        assert requests[0]["duration_ns"] < requests[-1]["duration_ns"]
