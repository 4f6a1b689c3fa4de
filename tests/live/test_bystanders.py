"""The command cannot tell that it is traced, and no other process is touched."""

import os
import select
import signal
import subprocess
from pathlib import Path

import pytest

from support import LIMIT, Tracer, program, start, state_of, trace, wait_for


def pid_in(name):
    path = Path(name)
    return int(wait_for(lambda: path.exists() and path.read_text().strip()))


def test_kill_on_exit_spares_the_next_holder_of_a_pid():
    for name in "trace", "go":
        os.mkfifo(name)
    reader = os.open("trace", os.O_RDONLY | os.O_NONBLOCK)
    script = "trap '' HUP; echo $$ >shell; head -c1 go & echo $! >child; " \
             "dd if=/dev/zero of=/dev/null bs=1 count=5000; echo 1 >busy; wait; exec sleep 99"
    tracer = Tracer("-f", "--kill-on-exit", "-o", "trace", "sh", "-c", script, to_file=False)
    shell, child = pid_in("shell"), pid_in("child")
    pid_in("busy")

    def hooks():
        folder = Path(f"/proc/{tracer.pid}/fdinfo")
        return subprocess.run(["grep", "-rs", "link_type:.*tracing", folder],
                              capture_output=True).stdout

    # The trace stops, but the tracer cannot end until its output is read.
    tracer.process.send_signal(signal.SIGHUP)
    wait_for(lambda: not hooks(), "the detach")
    Path("go").write_text("x")
    wait_for(lambda: not state_of(child))
    stranger = start(program("bystander"), "take", child)
    assert stranger.read_line() == "taken"
    os.set_blocking(reader, True)
    while os.read(reader, 1 << 20):
        pass
    os.close(reader)
    tracer.wait()
    stranger.stdin.close()
    assert stranger.read_line() == "0"
    wait_for(lambda: state_of(shell) in "Z", "the traced shell to be killed")


@pytest.mark.parametrize("closing", ["exec >&-", "exec 1>&- 0<&-"])
def test_a_pipe_ends_when_the_command_closes_it(closing):
    tracer = Tracer("sh", "-c", f"{closing}; exec sleep 99", stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE)
    assert select.select([tracer.process.stdout], [], [], LIMIT)[0]
    assert tracer.process.stdout.read() == b""
    if "0<" in closing:
        watch = select.poll()
        watch.register(tracer.process.stdin, select.POLLERR)
        assert watch.poll(LIMIT * 1000)
    assert tracer.process.poll() is None


def test_so_does_a_pipe_on_another_descriptor():
    reader, writer = os.pipe()
    tracer = Tracer("bash", "-c", f"exec {writer}>&-; exec sleep 99", pass_fds=[writer])
    os.close(writer)
    assert select.select([reader], [], [], LIMIT)[0]
    os.close(reader)
    assert tracer.process.poll() is None


def test_a_sibling_of_the_command_is_reaped():
    assert trace(program("bystander"), "sibling").calls("kill")[-1].text.count("ESRCH") == 1


def test_the_command_is_reaped_while_other_targets_run_on():
    other = start("cat")
    tracer = Tracer("-p", other.pid, "sh", "-c", "echo $$ >pid; exit 3")
    command = pid_in("pid")
    wait_for(lambda: not state_of(command), "the zombie to go")
    assert tracer.process.poll() is None
    other.stdin.close()
    assert tracer.wait().status == 3


@pytest.mark.parametrize("to_file", [True, False])
@pytest.mark.parametrize("sender", ["group", "one by one"])
def test_a_shared_sigterm_comes_once_and_the_shutdown_is_traced(sender, to_file):
    tracer = Tracer("-e", "close", "sh", "-c", 'echo $$ >pid; exec "$0" term', program("bystander"),
                    to_file=to_file)
    tracer.wait_for_text("close(4241)")
    command = pid_in("pid")
    if sender == "group":
        os.killpg(tracer.pid, signal.SIGTERM)
    else:
        os.kill(command, signal.SIGTERM)
        os.kill(tracer.pid, signal.SIGTERM)
    run = tracer.wait()
    assert (run.stdout, run.status) == ("1\n", 7)
    assert "close(4242)" in run.text
