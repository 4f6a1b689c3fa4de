"""The cost of -k, beside strace's."""

import functools
import os
import tempfile
import time
from pathlib import Path

from support import end_children, trace, wait_for
from support.runtimes import SOURCES

from .contenders import CONTENDERS, Contender, count_lines, pfx_trace, strace_with_stacks
from .loops import Loops
from .measuring import Bar, Bench, Figures
from .reports import write_project

BURSTS = 4
PYTHON = "/usr/bin/python3"
JAVA_SOURCE = "class Empty { public static void main(String[] words) {} }"


def tail(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 8192))
        return file.read()


def stacks(bench: Bench) -> None:
    """Stacks of the getppid loop"""
    def measure(contender: Contender) -> Figures:
        calls = bench.count(5000 // contender.slowness)
        loops = Loops()

        def burst() -> int:
            """Ends when the last stack is printed, which the loop's own report follows."""
            elapsed_ns = loops.run("getppid", calls)
            if tracer:
                output, report = tracer.output, f'write(1, "{elapsed_ns}'.encode()
                wait_for(lambda: report in tail(output), "the last stack")
            return elapsed_ns

        with contender.watching(loops.pid, loops.poke) as tracer:
            burst()
            began = time.perf_counter()
            elapsed_ns = sum(burst() for _ in range(BURSTS))
            seconds = time.perf_counter() - began
        assert not tracer or count_lines(tracer.output, "getppid_loop") == loops.made["getppid"]
        end_children()
        return {"ns": elapsed_ns / BURSTS / calls, "rate": BURSTS * calls / seconds}

    medians = bench.medians({"none": CONTENDERS["none"],
                             "ours": Contender("-k", pfx_trace("-k"), streams=True),
                             "strace": Contender("strace -k", strace_with_stacks, slowness=5)},
                            measure, rounds=3)
    ours, theirs = (medians[name]["ns"] - medians["none"]["ns"] for name in ("ours", "strace"))
    bench.show("-k: time added to a call", ours / theirs, "x strace", Bar(0.1),
               f"{ours:.0f} ns, {theirs:.0f} ns")
    ours, theirs = medians["ours"]["rate"], medians["strace"]["rate"]
    bench.show("-k: stacks a second", ours / theirs, "x strace", Bar(5, at_least=True),
               f"{ours:.0f}, {theirs:.0f}")
    show_python(bench)
    show_losses(bench)


def show_python(bench: Bench) -> None:
    """The native stack of the same call is that of an interpreter which is not recognised."""
    with tempfile.TemporaryDirectory(prefix="pfx-bench-") as name:
        unrecognised = Path(name, "service")
        program = Path(PYTHON).read_bytes().replace(b".PyRuntime", b".unnamed__")
        unrecognised.write_bytes(hide_symbol(program, b"_PyRuntime"))
        unrecognised.chmod(0o755)

        def measure(case: tuple[Path, str]) -> Figures:
            python, frames = case
            calls = bench.count(10000)
            script = SOURCES / "python/deep_loop.py"
            run = trace("-k", "-e", "getppid", python, script, calls, frames)
            assert run.text.count("getppid(") == calls
            assert run.text.count("deep_loop.py:") == (0 if python == unrecognised else 30 * calls)
            return {"ns": float(run.stdout)}

        cases = {"recursive": (Path(PYTHON), "recursive"), "different": (Path(PYTHON), "different")}
        medians = bench.medians({"native": (unrecognised, "different"), **cases}, measure, rounds=5)
    for frames in cases:
        native, python = medians["native"]["ns"], medians[frames]["ns"]
        bench.show(f"-k: 30 {frames} Python frames", (python - native) / 1000, "us more", Bar(10),
                   f"{python:.0f} ns, {native:.0f} ns")


def hide_symbol(program: bytes, symbol: bytes) -> bytes:
    """Spoils the symbol's entry in the table of hashes by which it is looked up."""
    hashed = functools.reduce(lambda value, byte: (value * 33 + byte) % 2**32, symbol, 5381)
    for last in 0, 1:
        entry = hashed & ~1 | last
        program = program.replace(entry.to_bytes(4, "little"), (entry ^ 2).to_bytes(4, "little"), 1)
    return program


def show_losses(bench: Bench) -> None:
    """Of programs that start with a burst of new code, at the default sizes."""
    with tempfile.TemporaryDirectory(prefix="pfx-bench-") as name:
        folder = Path(name)
        write_project(folder, bench.count(64))
        (folder / "Empty.java").write_text(JAVA_SOURCE)
        for label, command in {"a JVM's start": ["java", "Empty.java"],
                               "Python's import of asyncio": [PYTHON, "-c", "import asyncio"],
                               "a parallel build": ["make", "-sB", "-j8"]}.items():
            run = trace("-f", "-k", "--format=json", *command, cwd=folder)
            bench.show(f"-k: lost in {label}", sum(loss["calls"] for loss in run.json("lost")),
                       "calls", Bar(0), f"of {len(run.json('syscall')):,}")
