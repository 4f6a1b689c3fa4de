"""The tracer neither waits for the storage that a target's files lie on, nor holds those files."""

import contextlib
import os
import shutil
import signal
from pathlib import Path

import pytest

from support import ROOT, attach, blocked_in, program, start, state_of, stopped, trace, wait_for
from support.cues import copy_of_program, cue, library, run, start_on_cue

STALL = Path("stall")


@pytest.fixture
def inside():
    """The start of a command that sees the folder `served` as `mount`, which hangs on STALL."""
    for name in "served", "mount":
        os.mkdir(name)
    server = start("unshare", "-m", program("stalling_fs"), "served", "mount", STALL)
    assert server.read_line() == "mounted"
    yield "nsenter", "-m", "-w", "-t", server.pid
    server.end()


def start_served(inside):
    copy_of_program("served/app")
    return start_on_cue(*inside, "mount/app")


@pytest.mark.needs("fuse")
@pytest.mark.parametrize("options", [[], ["-k"], ["-kk", "--annotate", "--symbols"]], ids=str)
@pytest.mark.parametrize("ending", ["timeout", "interrupt"])
def test_a_program_on_a_mount_that_hung_before_the_attach(inside, options, ending):
    target = start_served(inside)
    STALL.touch()
    tracer = attach(*options, *(["--timeout", "300ms"] * (ending == "timeout")), "-p", target.pid)
    tracer.wait_for_text("read(0")
    result = tracer.wait() if ending == "timeout" else tracer.interrupt()
    assert result.status == (0 if ending == "timeout" else -signal.SIGINT)
    assert ("libc.so.6(" in result.text) == bool(options)


@pytest.mark.needs("fuse")
def test_an_interpreter_on_a_hung_mount_does_not_hold_up_the_answer(inside):
    shutil.copy("/usr/bin/python3", "served/python3")
    python = start(*inside, "mount/python3", "-uc", "print('ready'); input()",
                   env={**os.environ, "PYTHONHOME": "/usr"})
    assert python.read_line() == "ready"
    wait_for(lambda: blocked_in(python.pid, 0), "the read of its input")
    STALL.touch()
    assert "read(0" in trace("--blocked", "-p", python.pid).text
    assert "waiting for pipe:" in trace("--report=time", "--timeout=100ms", "-p", python.pid).text
    STALL.unlink()
    assert "<module> (<string>:1)" in trace("--blocked", "-p", python.pid).text


@pytest.mark.needs("fuse")
def test_other_stacks_keep_their_names_and_the_rest_come_back_with_the_mount(inside):
    served, local = start_served(inside), start_on_cue()
    cue(served, "call")
    STALL.touch()
    tracer = attach("-k", "-e", "close", "-p", f"{served.pid},{local.pid}")
    cue(served, "call")
    cue(local, "call")
    tracer.wait_for_text("on_cue(marked_call")
    assert "app(marked_call" not in tracer.text and "app() [0x" in tracer.text
    STALL.unlink()
    wait_for(lambda: cue(served, "call") or "app(marked_call" in tracer.text, "the names")
    assert tracer.interrupt().stderr.count("a file system does not answer") == 1


@pytest.mark.needs("fuse")
def test_a_mount_that_hangs_while_its_file_is_open(inside):
    target = start_served(inside)
    tracer = attach("-k", "-e", "close", "-p", target.pid)
    cue(target, "call")
    tracer.wait_for_text("app(marked_call")
    STALL.touch()
    cue(target, "call")
    wait_for(lambda: tracer.text.count("app(marked_call") == 2)
    assert tracer.interrupt().status == -signal.SIGINT


@pytest.mark.needs("fuse")
@pytest.mark.parametrize("served", ["debug file", "source"])
def test_what_a_program_names_on_a_hung_mount(inside, served):
    shutil.copy(ROOT / "tests/programs/on_cue.c", "served")
    run("cc", "-g", "-fdebug-prefix-map=served=mount", "served/on_cue.c", "-o", "app")
    if served == "debug file":
        run("objcopy", "--only-keep-debug", "app", "served/app.debug")
        run("objcopy", "--strip-debug", "--add-gnu-debuglink=served/app.debug", "app")
        os.symlink("mount", ".debug")

    def annotation():
        target = start_on_cue(*inside, "./app")
        tracer = attach("--annotate", "-e", "close", "-p", target.pid)
        cue(target, "call")
        tracer.wait_for_text("close(4242)")
        return tracer.interrupt().text.split("call site")[1]

    assert "{ close(4242); }" in annotation()
    STALL.touch()
    text = annotation()
    assert "marked_call" in text and "{ close(4242); }" not in text


def file_server_of(tracer):
    children = Path(f"/proc/{tracer.pid}/task/{tracer.pid}/children").read_text().split()
    [pid] = [pid for pid in children if Path(f"/proc/{pid}/comm").read_text() == "pfx-files\n"]
    return int(pid)


def holds(tracer, path):
    links = []
    for pid in tracer.pid, file_server_of(tracer):
        for link in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                links.append(os.readlink(link))
    return any(link.startswith(str(path)) for link in links)


@pytest.mark.parametrize("how", ["exit", "exec", "unload", "lost exit", "stopped tracer"])
def test_a_file_is_let_go_when_nothing_maps_it(how):
    app, plugin = copy_of_program("app"), library("plugin")
    target, other = start_on_cue(app), start_on_cue()
    tracer = attach("-k", "-f", "-e", "close", "--buffer-size", "64K", "-p",
                    f"{target.pid},{other.pid}")
    cue(target, f"load {plugin}", "run plugin")
    tracer.wait_for_text("plugin.so(plugin")
    assert holds(tracer, app) and holds(tracer, plugin)
    with stopped(tracer.pid) if " " in how else contextlib.nullcontext():
        if how == "lost exit":
            cue(other, "fork 1000")
        if how in ("exec", "unload"):
            cue(target, f"exec {program('on_cue')}" if how == "exec" else "unload")
        else:
            target.end()
        if how == "stopped tracer":
            wait_for(lambda: not holds(tracer, app), "the file to expire")
    wait_for(lambda: not holds(tracer, plugin) and (how == "unload" or not holds(tracer, app)))


def test_a_file_that_was_let_go_is_opened_again():
    target = start_on_cue(copy_of_program("app"))
    tracer = attach("-k", "-e", "close", "-p", target.pid)
    wait_for(lambda: holds(tracer, Path("app").resolve()))
    os.unlink("app")
    with stopped(tracer.pid):
        wait_for(lambda: not holds(tracer, Path("app").resolve()))
    cue(target, "call")
    tracer.wait_for_text("app(marked_call")


def test_the_file_server_ends_with_a_killed_tracer():
    tracer = attach("-k", "-p", start_on_cue().pid)
    server = file_server_of(tracer)
    tracer.interrupt(signal.SIGKILL)
    wait_for(lambda: state_of(server) in "Z")


def test_a_file_that_was_forgotten_keeps_its_frames():
    """More files than are remembered run twice, and each is still one call site."""
    app = copy_of_program("app")
    for index in range(300):
        os.link(app, f"app{index}")
    script = "for round in 1 2; do for app in ./app?*; do echo call | $app; done; done >/dev/null"
    sites = trace("-f", "-e", "close", "--annotate", "-c", "sh", "-c", script).text
    assert 300 <= int(sites.split("call site 1 of ")[1].split(":")[0]) < 400
