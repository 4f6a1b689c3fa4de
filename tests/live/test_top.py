"""--top in a real terminal: a tmux server of the test's own."""

import re
import shlex
import subprocess
import sys
import time

import pytest

from support import TRACER, program, run_tracer, start, wait_for


class Terminal:
    """Runs the tracer, then says how it ended and whether the terminal's modes are as before."""

    def __init__(self, *arguments):
        tracer = shlex.join(map(str, [TRACER, *arguments]))
        script = (f'trap : INT; echo before; modes=$(stty -g); {tracer}; status=$?; '
                  '[ "$modes" = "$(stty -g)" ] && echo "restored, status $status"; read line')
        self.server = start("tmux", "-S", "socket", "-f", "/dev/null", "-D")
        wait_for(lambda: subprocess.run(["tmux", "-N", "-S", "socket", "list-sessions"],
                                        capture_output=True).returncode == 0, "tmux")
        self.tmux("new-session", "-d", "-x", "120", "-y", "30", "sh", "-c", script)

    def tmux(self, *words):
        return subprocess.run(["tmux", "-N", "-S", "socket", *words], check=True, text=True,
                              capture_output=True).stdout

    @property
    def screen(self):
        return self.tmux("capture-pane", "-p")

    def press(self, key):
        self.tmux("send-keys", key)

    def wait_for(self, pattern):
        try:
            return wait_for(lambda: re.search(pattern, self.screen))
        except TimeoutError:
            pytest.fail(f"no {pattern!r} in:\n{self.screen}")

    def wait_until_restored(self):
        status = self.wait_for(r"(?s)\Abefore\n.*restored, status (\d+)")[1]
        assert self.tmux("display", "-p", "#{alternate_on} #{cursor_flag}") == "0 1\n"
        return int(status)


@pytest.fixture
def target():
    return start(program("summary_threads"), "live")


@pytest.fixture
def top(target):
    terminal = Terminal("--top", "--interval", "200ms", "-p", target.pid)
    terminal.wait_for(r"TID .*\n *\d+ ticker +[1-9]")
    return terminal


@pytest.mark.core
def test_shows_rates_errors_and_waits_until_q(top, target):
    top.wait_for(r"ticker .* clock_nanosleep")
    top.wait_for(r"failer +[\d.]+ +[1-9]")
    top.wait_for(rf"{target.pid} waiter .* read >?[\d.]+ m?s")
    top.wait_for(r"SYSCALL .*\ngetppid +[1-9]")
    top.press("q")
    assert top.wait_until_restored() == 0
    assert target.poll() is None


def test_keys_sort_regroup_and_pause(top, target):
    top.press("s")
    top.wait_for(r"(?s)TID [^\n]*\n *\d+ failer .*sort: errors")
    top.press("g")
    top.wait_for(rf"PID .*\n *{target.pid} waiter +[1-9]")

    top.press("p")
    paused = top.wait_for(r"(?s)\A([^\n]*)\n.*PAUSED")[1]
    time.sleep(0.6)  # Three refreshes, any of which would change the count of calls.
    assert top.screen.startswith(paused + "\n")
    top.press("p")
    wait_for(lambda: not top.screen.startswith(paused + "\n"), "the view to move on")


def test_follows_a_resize(top):
    for width, height in (20, 3), (80, 12), (150, 40):
        top.tmux("resize-window", "-x", str(width), "-y", str(height))
        top.wait_for(rf"\Apfx-trace (.*\n){{{height - 1}}}q quit")
    top.wait_for("BUSIEST")


def test_ctrl_c_restores_the_terminal(top, target):
    top.press("C-c")
    top.wait_until_restored()
    assert target.poll() is None


def test_ends_with_its_target(top, target):
    target.stdin.close()
    assert top.wait_until_restored() == 0


def test_without_a_terminal_the_command_is_not_started(tmp_path):
    run = run_tracer("--top", "touch", "started")
    assert run.status == 1 and "--top needs a terminal" in run.stderr
    assert not (tmp_path / "started").exists()


def test_groups_by_file_and_by_peer():
    target = start(sys.executable, "-c", """if True:
        import socket, time
        server = socket.create_server(("127.0.0.1", 0))
        client, zero = socket.create_connection(server.getsockname()), open("/dev/zero", "rb", 0)
        print(server.getsockname()[1], flush=True)
        while client.send(zero.read(1)):
            time.sleep(0.01)""")
    port = target.read_line()
    top = Terminal("--top", "--summary-by", "file", "--interval", "200ms", "-p", target.pid)
    top.wait_for(r"read +/dev/zero")
    top.press("g")
    top.wait_for(rf"sendto +127.0.0.1:{port}")
