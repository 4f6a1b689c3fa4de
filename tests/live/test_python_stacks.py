"""Python's frames, against what `traceback` tells in the program itself."""

import os
import shutil
import signal
import sysconfig
import urllib.request
from pathlib import Path

import pytest

from support import attach, program, start, trace, wait_for
from support.blocked import children_of, waits
from support.cues import cue, run as output_of
from support.processes import LIMIT, blocked_in, state_of, threads_of
from support.python_stacks import (MARKING_CALLS, SCRIPTS, assert_as_told, environment,
                                   marked_stacks, python_frames, told)
from support.redis import free_port, listening
from support.runtimes import PYTHONS
from support.tracer import Tracer

STACKS = "-f", "-k", "--format=json", "-e", MARKING_CALLS
ONE_MARK = "-c", "import marks; marks.mark()"
SYSTEM = "/usr/bin/python3"
every_python = pytest.mark.parametrize("tools", PYTHONS)


def names(stack):
    return [frame.get("function") for frame in stack]


def get(port, path):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    opener.open(f"http://127.0.0.1:{port}{path}", timeout=LIMIT).close()


@every_python
def test_every_way_to_a_call(tools):
    run = trace(*STACKS, tools / "python3", SCRIPTS / "scenes.py", ".", env=environment())
    assert_as_told(run, least=270)
    assert run.stderr == ""
    # A callback's frames are inside the C function that calls it, and its caller's are outside.
    [stack] = [stack for stack in marked_stacks(run).values() if "callbacks" in names(stack)]
    sorting = next(at for at, name in enumerate(names(stack)) if name and "sort" in name)
    assert names(stack).index("<lambda>") < sorting < names(stack).index("callbacks")
    assert names(stack)[-1] == "_start"


def trace_while_stopped(*command):
    """The command starts and ends while the tracer can look at nothing."""
    shell = start("sh", "-c", 'read go; "$@"; echo', "sh", *command, env=environment())
    wait_for(lambda: blocked_in(shell.pid, 0))
    tracer = attach(*STACKS, "-p", shell.pid)
    tracer.process.send_signal(signal.SIGSTOP)
    wait_for(lambda: state_of(tracer.pid) == "T")
    cue(shell, "go")
    tracer.process.send_signal(signal.SIGCONT)
    return tracer.wait()


@every_python
def test_a_script_that_has_ended_keeps_its_names(tools):
    assert_as_told(trace_while_stopped(tools / "python3", *ONE_MARK))


def test_so_does_one_in_libpython():
    library = sysconfig.get_config_var("INSTSONAME")
    assert_as_told(trace_while_stopped(program("python_library"), library, SYSTEM, *ONE_MARK))


def test_an_interpreter_under_another_name_in_namespaces_of_its_own():
    Path("bin").mkdir()
    script = f'mount -t tmpfs none bin; cp {SYSTEM} bin/service; bin/service "$@"; true'
    waits_until_seen = f"{ONE_MARK[1]}; input()"
    tracer = Tracer(*STACKS, "unshare", "-mpf", "sh", "-c", script, "sh", "-c", waits_until_seen,
                    env=environment(), stdin=-1)
    tracer.wait_for_text("/mark/")
    tracer.process.send()
    assert_as_told(tracer.wait())


def test_a_stack_taken_at_the_exit_is_recorded_and_replayed():
    trace("-f", "-k", "-Z", "-e", MARKING_CALLS, "--record", "calls.pfx", SYSTEM, *ONE_MARK,
          env=environment())
    assert_as_told(trace("--replay", "calls.pfx", "-k", "--format=json"))
    [[(_, file, line), _]] = told().values()
    assert f"\n > mark ({file}:{line})\n > <module> (<string>:1)\n" in trace(
        "--replay", "calls.pfx", "-k").text


def test_the_stack_of_an_exec_and_of_a_signal():
    script = ("import os, signal\ndef leave(*_): os.execv('/bin/true', ['true'])\n"
              "signal.signal(10, leave)\nsignal.raise_signal(10)")
    run = trace("-k", "--format=json", "-e", "execve", SYSTEM, "-c", script)
    assert python_frames(run.json("signal")[0]["stack"]) == [["<module>", "<string>", 4]]
    assert python_frames(run.json("syscall")[-1]["stack"]) == [
        ["leave", "<string>", 2], ["<module>", "<string>", 4]]


def test_frames_beyond_the_bound_are_marked_as_unknown():
    script = ("import os, sys\nsys.setrecursionlimit(99999)\n"
              "def deep(n): return deep(n - 1) if n else os.access('/mark/', 0)\ndeep(20000)")
    [stack] = marked_stacks(trace(*STACKS, SYSTEM, "-c", script)).values()
    *known, last = [frame for frame in stack if "language" in frame]
    assert len(known) > 1000 and {frame["function"] for frame in known} == {"deep"}
    assert last == {"language": "python", "unknown": True}


@every_python
def test_an_asyncio_server_has_frames_from_the_first_call_after_the_attach(tools):
    server = start(tools / "python3", SCRIPTS / "asyncio_server.py", env=environment())
    port = server.read_line()
    tracer = attach(*STACKS, "-p", server.pid)
    tracer.process.send_signal(signal.SIGSTOP)
    for _ in range(3):
        get(port, "/")
    tracer.process.send_signal(signal.SIGCONT)
    assert_as_told(tracer.interrupt(), least=3)


@pytest.mark.parametrize("kind", ["sync", "gthread"])
def test_gunicorn_with_flask(kind, cgroup):
    port = free_port()
    master = cgroup.start(SYSTEM, "-m", "gunicorn", "-k", kind, "-w2", "--log-level=error", "-b",
                          f"127.0.0.1:{port}", "flask_app:app", env=environment())
    wait_for(lambda: listening(port) and len(children_of(master.pid)) == 2, "the workers")
    tracer = attach(*STACKS, "--cgroup", cgroup.path)
    for _ in range(6):
        get(port, "/mark")
    assert_as_told(tracer.interrupt(), least=6)

    start("curl", "-s", "--noproxy", "*", f"127.0.0.1:{port}/hang")
    [(path, stack)] = wait_for(lambda: [item for item in told().items() if "hang" in item[0]])
    worker = int(path.rpartition("/")[2])
    wait_for(lambda: all(blocked_in(tid) for tid in threads_of(worker)))
    assert stack in [python_frames(wait["stack"]) for wait in waits("--tree", master.pid).values()]


@every_python
def test_threads_that_were_blocked_before_the_attach(tools):
    child = start(tools / "python3", SCRIPTS / "waiting.py", env=environment())
    wait_for(lambda: sum(map(bool, map(blocked_in, threads_of(child.pid)))) == 5)

    def agrees():
        """The thread that polls may be running, and the others may still be on their way."""
        cue(child, "tell")
        return told() == {f"/thread/{tid}": python_frames(wait["stack"])
                          for tid, wait in waits("-p", child.pid).items() if tid != child.pid}
    assert any(agrees() for _ in range(10)) and len(told()) == 4


def unknown_pythons():
    folder = os.environ.get("PFX_RUNTIMES")
    others = Path(folder).glob("unknown-python-*") if folder else []
    return [pytest.param(None, id="system"),
            *(pytest.param(other / "bin/python3", id=other.name) for other in others)]


@pytest.mark.parametrize("python", unknown_pythons())
def test_an_unknown_version_gets_native_frames_and_one_hint(python):
    if not python:
        python = Path(shutil.copy(SYSTEM, "service")).resolve()
        claim_version(python, 0x036300f0)
    run = trace(*STACKS, "sh", "-c", '"$@"; "$@"', "sh", python, *ONE_MARK, env=environment())
    stacks = marked_stacks(run).values()
    assert len(stacks) == 2 and all(names(stack)[-1] == "_start" for stack in stacks)
    assert '"language"' not in run.text
    assert run.stderr.count("only the native frames of Python 3.") == 1


def claim_version(path, version):
    address = int(next(line for line in output_of("nm", "-D", path).split("\n")
                       if line.endswith(" Py_Version")).split()[0], 16)
    segments = [[int(word, 16) for word in line.split()[1:5]]
                for line in output_of("readelf", "-lW", path).split("\n") if " LOAD " in line]
    with path.open("r+b") as file:
        file.seek(next(offset + address - start for offset, start, _, size in segments
                       if 0 <= address - start < size))
        file.write(version.to_bytes(4, "little"))
