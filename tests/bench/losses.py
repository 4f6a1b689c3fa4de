"""What is lost at the default sizes, under jobs that keep every CPU busy."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from support import Tracer, program, wait_for

from .contenders import count_lines
from .measuring import Bar, Bench

OUTPUTS = {"text": [], "JSON": ["--format=json"], "--record": ["--record=calls"],
           "connections": ["--report=connections"], "inventory": ["--report=inventory"],
           "requests": ["--report=requests"], "failures": ["--report=failures"],
           "by file": ["--summary-by=file"]}
LONGEST_S = 300


def lost_by(tracer: Tracer) -> int:
    assert tracer.process.wait(LONGEST_S) == 0, tracer.stderr
    return sum(map(int, re.findall(r"lost (?:at least )?(\d+)", tracer.stderr)))


def keep_busy(tracer: Tracer, seconds: float) -> int:
    """Drives busy.c, and returns its number of rounds."""
    wait_for(lambda: tracer.stdout, "the threads to start")
    tracer.process.send("x")
    time.sleep(seconds)
    tracer.process.send("x")
    wait_for(lambda: tracer.stdout.count("\n") == 2, "the threads to end")
    return int(tracer.stdout.split()[1])


def losses(bench: Bench) -> None:
    """Calls lost with no option, in the worst of eight outputs"""
    with tempfile.TemporaryDirectory(prefix="pfx-bench-") as folder:
        def start(*arguments: object) -> Tracer:
            return Tracer("-f", *arguments, cwd=folder, stdin=subprocess.PIPE,
                          to_file="--record=calls" not in arguments)

        def busy(scenario: str, threads: int, call: str) -> Callable[[list[str]], int]:
            def run(options: list[str]) -> int:
                tracer = start(*options, program("busy"), scenario, threads)
                made = keep_busy(tracer, 3 * bench.scale)
                lost = lost_by(tracer)
                assert options or lost or count_lines(tracer.output, f" {call}\\(") == made
                return lost
            return run

        def command(*words: str) -> Callable[[list[str]], int]:
            return lambda options: lost_by(start(*options, *words))

        with Path(folder, "random").open("wb") as file:
            for _ in range(640):
                file.write(os.urandom(1 << 20))
        copy = "-s", "65536", "dd", "if=random", "of=/dev/null", "bs=64k", "status=none"
        jobs = {**{f"{count} busy threads": busy("calls", count, "getppid")
                   for count in (8, 64, 512)},
                "16 parallel du": command("sh", "-c", "du -s /usr/share & " * 16 + "wait"),
                "echo, 256 threads each": busy("echo", 256, "sendto"),
                "dd of 64 MiB, -s 65536": command(*copy, "count=1024"),
                "dd of 640 MiB, -s 65536": command(*copy)}
        for label, job in jobs.items():
            lost = {output: job(options) for output, options in OUTPUTS.items()}
            bench.show(label, max(lost.values()), "calls", Bar(0),
                       ", ".join(output for output in lost if lost[output]))


def cpu_seconds(pid: int, name: str) -> float:
    return sum(int((task / "schedstat").read_text().split()[0]) / 1e9
               for task in Path(f"/proc/{pid}/task").iterdir()
               if (task / "comm").read_text() == name + "\n")


def minute(bench: Bench) -> None:
    """A minute of busy threads, to /dev/null"""
    seconds = 60 * bench.scale
    for threads, output in (64, "text"), (64, "JSON"), (512, "text"), (512, "JSON"):
        tracer = Tracer("-f", "-o", os.devnull, *OUTPUTS[output], "sh", "-c",
                        f"{program('busy')} calls {threads}; read cue", to_file=False,
                        stdin=subprocess.PIPE)
        made = keep_busy(tracer, seconds)
        draining = cpu_seconds(tracer.pid, "pfx-drain")
        ended = time.perf_counter()
        tracer.process.send("\n")
        label = f"{threads} threads, {output}"
        bench.show(f"{label}: lost", lost_by(tracer), "calls", Bar(0), f"of {made:,}")
        bench.show(f"{label}: backlog", time.perf_counter() - ended, "s", Bar(seconds / 10))
        bench.show(f"{label}: draining", 100 * draining / seconds, "% CPU", Bar(50))
