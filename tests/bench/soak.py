"""Whether memory and time follow what is alive, in every mode."""

import os
import shutil
import tempfile
from pathlib import Path

from support import TRACER, program

from .measuring import Bar, Bench, Figures, time_and_memory

MODES = [
    "", "-yy -Y -T", "--format=json", "--format=perfetto", "--format=folded", "-k", "-kk --symbols",
    "--annotate -c", "--why", "--io-uring", "--where=ret<0", "-c", "--summary-by=thread",
    "--summary-by=process", "--summary-by=file", "--summary-by=stack", "--report=tree",
    "--report=seccomp", "--report=time", "--report=requests", "--report=failures",
    "-e%faults,all", "--record=calls", "--record=calls --keep-last=1M"]
# How many of each make the larger run.
CHURNS = {"processes": 5000, "threads": 10_000, "names": 20_000, "executables": 4000}
# These have a line for each thread, process or name, up to a limit that the runs do not reach.
GROWING = {
    "--format=folded": {"names"}, "--summary-by=file": {"names"}, "--report=failures": {"names"},
    "--summary-by=thread": {"processes", "threads", "executables"},
    "--summary-by=process": {"processes", "executables"},
    "--report=time": {"processes", "threads", "executables"},
    "--report=tree": {"processes", "executables"}}


def measure(mode: str, churn: str, count: int, folder: Path) -> Figures:
    # Small queues, so that a backlog does not pass for a leak.
    queues = ["--spool-size=2M", "--buffer-size=4M"]
    return time_and_memory(TRACER, "-f", "-o", os.devnull, *queues, *mode.split(),
                           folder / "churn", churn, str(count), folder, folder=folder)


def soak(bench: Bench) -> None:
    """Every mode under ten times the churn; the worst of the four kinds"""
    with tempfile.TemporaryDirectory(prefix="pfx-soak-") as name:
        folder = Path(name)
        shutil.copy(program("churn"), folder)
        for mode in MODES:
            slowing, growth = {}, {}
            for churn, full in CHURNS.items():
                few, many = (measure(mode, churn, bench.count(count), folder)
                             for count in (full // 10, full))
                slowing[churn] = many["seconds"] / few["seconds"]
                added = many["MiB"] - few["MiB"]
                if churn in GROWING.get(mode, ()):
                    bench.show(f"{mode}: {churn}", added * 1024 / (bench.count(full) * 0.9),
                               "KiB each", Bar(4))
                else:
                    growth[churn] = added
            for figure, values, unit, bar in [("time", slowing, "x", Bar(15)),
                                              ("memory", growth, "MiB more", Bar(15))]:
                worst = max(values, key=values.__getitem__)
                bench.show(f"{mode or 'text'}: {figure}", values[worst], unit, bar, worst)
