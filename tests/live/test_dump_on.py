"""--dump-on catches a rare event, with what led to it."""

import http.server
import re
import socket
import sys
import threading
import time
import urllib.request
from pathlib import Path

import pytest

from support import Tracer, attach, free_port, start, start_waiting, trace, wait_for

# Each line of its input is a statement to run.
ACTOR = """
import os, sys, time
def mark(number): os.access(f"/mark/{number}", 0)
def fail(): os.access("/etc/passwd/x", 0)
for line in sys.stdin:
    exec(line)
    print(flush=True)
"""


class Scene:
    def __init__(self, *options, window="1M"):
        self.actor = start_waiting(sys.executable, "-c", ACTOR)
        self.tracer = attach("--record", "x.pfx", "--keep-last", window, *options,
                             "-p", self.actor.pid, to_file=False)

    def do(self, statement):
        self.actor.send(statement + "\n")
        self.actor.read_line()

    def snapshot(self, number):
        self.tracer.wait_for_text(f"wrote 'x.pfx.{number}'")
        return trace("--replay", f"x.pfx.{number}")


def marks(result):
    return list(map(int, re.findall(r'"/mark/(\d+)"', result.text)))


@pytest.mark.core
def test_each_match_writes_the_calls_before_it():
    scene = Scene("--dump-on", "errno == ENOTDIR")
    scene.do("mark(1); fail(); mark(2)")
    first = scene.snapshot(1)
    scene.do("mark(3); fail()")
    assert (marks(first), marks(scene.snapshot(2))) == ([1], [1, 2, 3])
    assert "ENOTDIR" in first.texts()[-1]
    scene.tracer.interrupt()
    assert sorted(path.name for path in Path().iterdir()) == ["x.pfx", "x.pfx.1", "x.pfx.2"]
    assert Path("x.pfx.1").stat().st_mode & 0o777 == 0o600


def test_a_delay_adds_the_calls_after_it():
    scene = Scene("--dump-on", "ret == 12345", "--dump-on", "path == /etc/passwd/x",
                  "--dump-after", "1s")
    scene.do("mark(1); fail(); mark(2); time.sleep(1.05); mark(3)")
    assert marks(scene.snapshot(1)) == [1, 2]


def test_a_snapshot_that_is_due_is_written_when_the_trace_ends():
    result = trace("--record", "x.pfx", "--keep-last", "1M", "--dump-on", "name == exit_group",
                   "--dump-after", "1h", "true", to_file=False)
    assert "wrote 'x.pfx.1': exit_group in thread" in result.text
    assert trace("--replay", "x.pfx.1").lines[-1] == "+++ exited with 0 +++"


def test_a_hang_is_caught_while_it_lasts_and_only_once():
    scene = Scene("--dump-on", "duration > 200ms && fd == 50")
    scene.actor.send("os.dup2(0, 50); mark(1); os.read(50, 1)\n")
    snapshot = scene.snapshot(1)
    assert marks(snapshot) == [1] and snapshot.texts()[-1].startswith("read(50")
    scene.do("")
    assert "x.pfx.2" not in scene.tracer.interrupt().text


def test_a_flood_does_not_push_the_match_out():
    scene = Scene("--dump-on", "errno == ENOTDIR", "--dump-after", "1h", window="64K")
    scene.do("mark(1); fail(); [mark(2) for _ in range(5000)]")
    snapshot = scene.snapshot(1)
    assert marks(snapshot)[:2] == [1, 2] and "ENOTDIR" in snapshot.text
    assert "raise --keep-last" in scene.tracer.text


def test_a_storm_stops_at_the_limit_and_every_match_is_counted():
    scene = Scene("--dump-on", "errno == ENOTDIR", window="16K")
    scene.do("[fail() for _ in range(3000)]; mark(1)")
    scene.actor.stdin.close()
    said = scene.tracer.wait().text
    assert len(list(Path().glob("x.pfx.*"))) == 16
    assert "skipped 2984 matches" in said and "limit of 16 snapshots" in said


def test_the_rename_that_caused_a_rare_enoent_is_in_the_snapshot():
    Path("config").write_text("x")
    Path("reader.py").write_text("""
import itertools, time
for turn in itertools.count():
    open("config").close()
    if turn == 100: open("go", "w").close()
    time.sleep(0.002)""")
    script = (f"{sys.executable} reader.py 2>/dev/null & until [ -e go ]; do sleep .02; done; "
              "mv config config.old; wait; mv config.old config")
    tracer = Tracer("-f", "--record", "x.pfx", "--keep-last", "64M", "--dump-on",
                    "errno == ENOENT && path ~ '*/config'", "sh", "-c", script, to_file=False)
    assert tracer.wait().status == 0
    where = f"path == {Path.cwd()}/config && (name ~ rename* || errno == ENOENT)"
    calls = trace("--replay", "x.pfx.1", "--where", where).calls()
    assert sorted((call.name[:6], call.result[:9]) for call in calls)[:2] == [
        ("openat", "-1 ENOENT"), ("rename", "0")]


class Backend(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(1.5 if self.path == "/item/37" else 0)
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_the_one_slow_url_of_fifty_behind_nginx_is_found():
    with http.server.HTTPServer(("127.0.0.1", 0), Backend) as backend:
        threading.Thread(target=backend.serve_forever, daemon=True).start()
        port = free_port()
        folders = " ".join(f"{kind}_temp_path tmp;"
                           for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        Path("nginx.conf").write_text(f"""
            daemon off; user root; worker_processes 1; pid nginx.pid; events {{}}
            http {{ access_log off; {folders} server {{ listen 127.0.0.1:{port};
              location / {{ proxy_pass http://127.0.0.1:{backend.server_port}; }} }} }}""")
        nginx = start("nginx", "-p", Path.cwd(), "-e", "log", "-c", "nginx.conf")
        wait_for(lambda: is_listening(port))
        tracer = attach("--tree", nginx.pid, "-ttt", "--where", f"port == {backend.server_port} && "
                        '(data ~ "GET *" || data ~ "HTTP/*")')
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for item in range(50):
            direct.open(f"http://127.0.0.1:{port}/item/{item}").close()
        wait_for(lambda: tracer.text.count('"HTTP/') == 50)
        lines = re.findall(r'([\d.]+) \w+\(.*?"(?:GET (\S+)|HTTP)', tracer.interrupt().text)
        backend.shutdown()
    waits = {url: float(answered) - float(asked)
             for (asked, url), (answered, _) in zip(lines[::2], lines[1::2])}
    assert len(waits) == 50
    assert max(waits, key=waits.get) == "/item/37" and waits["/item/37"] >= 1.5
