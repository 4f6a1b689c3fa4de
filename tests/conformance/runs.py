"""Runs a command under one or two tracers."""

import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support import LIMIT, TRACER, Trace, Tracer, blocked_in, start, wait_for

SPAWN = re.compile(r"(?:clone3?|v?fork)\(.*\) = (\d+)")
GATE = 'read -r _; exec "$@" </dev/null'

# Each thread's lines. A thread is named by descent ("1.2" is the second child of the first
# process), which, unlike its id, is the same in every run.
Threads = dict[str, list[str]]


class RunFailed(Exception):
    pass


@dataclass(frozen=True)
class Subject:
    """A command to trace."""

    name: str
    command: list[str]
    bits: int = 64
    own: bool = False  # One of programs/*.c.
    repeatable: bool = True  # Its calls do not depend on timing.


@dataclass(frozen=True)
class Run:
    strace: Threads
    ours: Threads


def by_thread(trace: Trace, root: int, folder: str) -> Threads:
    """The lines from the first execve on."""
    lines: dict[int, list[str]] = {}
    for tid, line in trace.tid_lines:
        if (lines or line.startswith("execve(")) and not line.startswith("[ Process"):
            lines.setdefault(tid or 0, []).append(line)
    threads: Threads = {}
    pending = [(root, "1")]
    while pending:
        tid, name = pending.pop()
        threads[name] = [line.replace(folder, "pfx-conformance") for line in lines.pop(tid, [])]
        children = [int(found[1]) for found in map(SPAWN.match, threads[name]) if found]
        pending += [(child, f"{name}.{n}") for n, child in enumerate(children, 1) if child in lines]
    # A parent in a pid namespace knows its children by other numbers.
    threads.update({f"orphan {n}": lines[tid] for n, tid in enumerate(sorted(lines), 1)})
    return threads


def run(subject: Subject, options: list[str], strace: str | None, keep: Path | None) -> Run:
    """Traces one run with pfx-trace and, if one is given, with strace too."""
    with (tempfile.TemporaryDirectory(prefix="pfx-", dir="/tmp") as scratch,
          open(os.devnull, "wb") as null, tempfile.TemporaryFile() as errors):
        os.chmod(scratch, 0o777)
        # The system's programs come first, and the servers that `make deps` unpacked after them.
        environment = {"PATH": f"/usr/bin:/bin:/usr/sbin:/sbin:{os.environ['PATH']}",
                       "LANG": "C.UTF-8", "HOME": scratch, "PFX_SCRATCH": "1",
                       "PYTHONHASHSEED": "0"}
        program = shutil.which(subject.command[0], path=environment["PATH"])
        if not program:
            raise RunFailed(f"{subject.command[0]} is not installed; run `make deps`")
        target = start("/bin/sh", "-c", GATE, "sh", program, *subject.command[1:], cwd=scratch,
                       env=environment, stdout=null, stderr=errors)
        tracers: list[Tracer] = []
        try:
            wait_for(lambda: blocked_in(target.pid, 0), "the gate")
            for path in filter(None, [TRACER, strace]):
                tracers.append(Tracer("-f", *options, "-p", target.pid, tracer=path))
                tracers[-1].wait_until_attached()
            target.send()
            status = target.wait(LIMIT)
            traces = [tracer.wait() for tracer in tracers]
        except (AssertionError, TimeoutError, subprocess.TimeoutExpired) as error:
            raise RunFailed(str(error)) from error
        finally:
            for process in [target, *(tracer.process for tracer in tracers)]:
                process.end()
        errors.seek(0)
        complaint = errors.read()[-500:].decode(errors="replace")
    for trace, suffix in zip(traces, ["pfx-trace", "strace"]):
        if keep:
            Path(f"{keep}.{suffix}").write_text(trace.text, errors="surrogateescape")
        if trace.status:
            raise RunFailed(f"{suffix} ended with status {trace.status}: {trace.stderr[-500:]}")
    if status:
        raise RunFailed(f"the program ended with status {status}: {complaint}")
    ours, *theirs = (by_thread(trace, target.pid, Path(scratch).name) for trace in traces)
    return Run(theirs[0] if theirs else {}, ours)
