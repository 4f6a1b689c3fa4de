"""The ways to watch a running process."""

import contextlib
import ctypes
import functools
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from conformance.references import find_references
from support import LIMIT, TRACER, Tracer, built, start_waiting, wait_for

from .measuring import Bar, Bench

CLONE_NEWNS = 0x20000
LATENCY_SUMMARY = """
tracepoint:raw_syscalls:sys_enter /pid == PID/ { @start[tid] = nsecs; @id[tid] = args->id; }
tracepoint:raw_syscalls:sys_exit /pid == PID && @start[tid]/ {
  @latency[@id[tid]] = stats(nsecs - @start[tid]); delete(@start[tid]);
}
interval:ms:200 { printf("attached\\n"); }
"""


@functools.cache
def mount_tracefs() -> None:
    """For perf and bpftrace, in a mount namespace that ends with this process."""
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNS) != 0:
        raise OSError(ctypes.get_errno(), "cannot make a mount namespace")
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    if not os.path.ismount("/sys/kernel/tracing"):
        subprocess.run(["mount", "-t", "tracefs", "tracefs", "/sys/kernel/tracing"], check=True)


def count_lines(path: Path, pattern: str) -> int:
    return int(subprocess.run(["grep", "-cE", pattern, path], stdout=subprocess.PIPE,
                              env={**os.environ, "LC_ALL": "C"}).stdout)


# Each starter takes a pid, and a function that makes the process call something.
Starter = Callable[[int, Callable[[], object]], Tracer | None]


def attached(tracer: Tracer) -> Tracer:
    tracer.wait_until_attached()
    return tracer


def pfx_trace(*options: str, tracer: str = TRACER, hooks: str = "") -> Starter:
    """`hooks` forces one of the ways to attach them."""
    environment = {**os.environ, "PFX_TRACE_HOOKS": hooks}
    return lambda pid, _: attached(Tracer(*options, "-p", pid, tracer=tracer, env=environment))


def recorder(pid: int, _poke: object) -> Tracer:
    return attached(Tracer("--record", "/dev/null", "-p", pid, to_file=False))


def beside_another(*options: str, **keywords: str) -> Starter:
    return lambda _pid, poke: pfx_trace(*options, **keywords)(start_waiting("cat").pid, poke)


def empty_hooks(*programs: str) -> Starter:
    return lambda _pid, _poke: attached(Tracer(built("tests/bench/floor.bpf.o"), *programs,
                                               tracer=built("tests/bench/floor"), to_file=False))


def strace(pid: int, _poke: object) -> Tracer:
    references = find_references()
    return attached(Tracer("-f", "-p", pid, tracer=references.current or references.system))


def strace_with_stacks(pid: int, _poke: object) -> Tracer:
    return attached(Tracer("-k", "-p", pid, tracer=find_references().system))


def perf_trace(pid: int, poke: Callable[[], object]) -> Tracer:
    mount_tracefs()
    tracer = Tracer("-p", pid, wrapper=("perf",), tracer="trace")

    def printing() -> bool:  # It does not say when it is ready.
        assert tracer.process.poll() is None, f"perf trace failed: {tracer.stderr}"
        poke()
        return tracer.output.exists() and tracer.output.stat().st_size > 0

    wait_for(printing, "perf trace to print")
    return tracer


def bpftrace(pid: int, _poke: object) -> Tracer:
    mount_tracefs()
    tracer = Tracer("-B", "none", "-e", LATENCY_SUMMARY.replace("PID", str(pid)), tracer="bpftrace",
                    to_file=False)
    wait_for(lambda: "attached" in tracer.stdout or tracer.process.poll() is not None, "bpftrace")
    return tracer


@dataclass(frozen=True)
class Contender:
    label: str
    start: Starter
    bars: dict[str, Bar] | None = None  # By loop, for the time added to a call, in floors.
    streams: bool = False  # It must print every call.
    slowness: int = 1  # It gets this many times fewer calls.

    @contextlib.contextmanager
    def watching(self, pid: int, poke: Callable[[], object]) -> Iterator[Tracer | None]:
        tracer = self.start(pid, poke)
        yield tracer
        if tracer:
            assert tracer.process.poll() is None, f"{self.label} ended early: {tracer.stderr}"
            # Ctrl-C may skip a backlog, which would pass for speed.
            if self.streams:
                wait_until_quiet(tracer.output)
            tracer.process.send_signal(signal.SIGINT)
            tracer.process.wait(LIMIT)
            assert not (self.bars and "lost" in tracer.stderr), tracer.stderr


def wait_until_quiet(path: Path) -> None:
    """Until the file grows by no more than an idle server's timer adds."""
    size = -1 << 20
    while path.stat().st_size - size > 20000:
        size = path.stat().st_size
        time.sleep(0.08)


def bars(getppid: float, file: float) -> dict[str, Bar]:
    return {"getppid": Bar(getppid), "file": Bar(file)}


CONTENDERS = {
    "none": Contender("no tracer", lambda _pid, _poke: None),
    "floor": Contender("the floor", empty_hooks("floor_enter", "floor_exit")),
    "exit-floor": Contender("an empty exit hook", empty_hooks("floor_exit")),
    "stream": Contender("every call to a file", pfx_trace(), bars(1.3, 2.0), streams=True),
    "timed": Contender("with -tt -T", pfx_trace("-tt", "-T"), bars(1.6, 2.3), streams=True),
    "json": Contender("as JSON", pfx_trace("--format=json"), bars(1.6, 2.3), streams=True),
    "recorded": Contender("--record", recorder, bars(1.6, 2.3)),
    "labelled": Contender("with -yy", pfx_trace("-yy"), bars(1.3, 3.0), streams=True),
    "summary": Contender("-c", pfx_trace("-c"), bars(1.4, 1.4)),
    "time": Contender("--report time", pfx_trace("--report=time")),
    "threads": Contender("--summary-by thread", pfx_trace("--summary-by=thread"), bars(1.4, 1.4)),
    "bystander": Contender("an untraced process", beside_another(), bars(1.1, 1.1)),
    **{report: Contender(f"untraced, beside {report}", beside_another(f"--report={report}"),
                         bars(bar, bar))
       for report, bar in (("tree", 0.1), ("seccomp", 0.75), ("inventory", 0.75))},
    "filtered": Contender("a call the filter drops", pfx_trace("-e", "chdir"), bars(1.1, 1.1)),
    "where": Contender("dropped on a register", pfx_trace("--where", "fd == 999 || dirfd == 999"),
                       bars(1.25, 1.25)),
    "perf-stream": Contender("perf-style: every call", pfx_trace(hooks="perf"), streams=True),
    "perf-summary": Contender("perf-style: -c", pfx_trace("-c", hooks="perf")),
    "perf-bystander": Contender("perf-style: untraced", beside_another(hooks="perf")),
    "copies-stream": Contender("copies: every call", pfx_trace(hooks="copies"), streams=True),
    "copies-bystander": Contender("copies: untraced", beside_another(hooks="copies")),
    "bpftrace": Contender("bpftrace, latency summary", bpftrace, slowness=3),
    "perf": Contender("perf trace", perf_trace, slowness=10),
    "strace": Contender("strace", strace, slowness=50),
}
PREEMPTIBLE = [name for name in CONTENDERS if name.startswith(("perf-", "copies-"))]
PEERS = ["bpftrace", "perf", "strace"]


def chosen(bench: Bench, names: list[str]) -> dict[str, Contender]:
    return {name: CONTENDERS[name] for name in names if name in (bench.only or names)}
