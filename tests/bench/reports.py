"""What --report tree and inventory add to a parallel C build."""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from support import trace

from .measuring import Bar, Bench, Figures, median_and_error

HEADERS = "".join(f"#include <{name}.h>\n" for name in (
    "stdio", "stdlib", "string", "unistd", "pthread", "signal", "sys/socket", "sys/stat"))
FUNCTION = 'int f{0}_{1}(char* s) {{ return snprintf(s, strlen(s), "%d", atoi(s) * {1}); }}\n'
# The build times itself, so that the tracer's start, which has its own bar, is left out.
TIMED_BUILD = """
import os, subprocess, sys, time
began = time.perf_counter()
subprocess.run(["make", "-sB", f"-j{len(os.sched_getaffinity(0))}", "-C", sys.argv[1]], check=True)
print(time.perf_counter() - began)
"""


def write_project(folder: Path, files: int) -> None:
    for index in range(files):
        functions = "".join(FUNCTION.format(index, number) for number in range(20))
        (folder / f"part{index}.c").write_text(HEADERS + functions)
    (folder / "Makefile").write_text(
        "CFLAGS = -O2 -fPIC\nall.so: $(patsubst %.c,%.o,$(wildcard *.c))\n\tgcc -shared $^ -o $@\n"
        "%.o: %.c\n\tgcc $(CFLAGS) -c $< -o $@\n")


def reports(bench: Bench) -> None:
    """A parallel C build under --report"""
    files = bench.count(32)
    with tempfile.TemporaryDirectory(prefix="pfx-bench-") as folder:
        write_project(Path(folder), files)
        build = [sys.executable, "-c", TIMED_BUILD, folder]

        def measure(report: str) -> Figures:
            if not report:
                return {"seconds": float(subprocess.check_output(build))}
            result = trace("--report", report, "--format", "json", *build)
            assert f"part{files - 1}.c" in result.text and not result.json("incomplete")
            return {"seconds": float(result.stdout)}

        measure("")
        samples = bench.samples({"none": "", "tree": "tree", "inventory": "inventory"}, measure,
                                rounds=60)
    plain = samples["none"]["seconds"]
    for name in ("tree", "inventory"):
        added = [100 * (ours / base - 1) for ours, base in zip(samples[name]["seconds"], plain)]
        percent, error = median_and_error(added)
        bench.show(f"--report {name}: added to a build", percent, "%", Bar(5),
                   f"±{error:.1f}, of {statistics.median(plain):.2f} s")
