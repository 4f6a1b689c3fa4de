"""Speed, scaling and size of recordings."""

import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from support import TRACER, attach

from .contenders import count_lines
from .loops import LOOP_CALLS, Loops
from .measuring import Bar, Bench, Figures


def record(path: Path, calls: int) -> Path:
    loops = Loops()
    tracer = attach("--record", path, "-p", loops.pid, to_file=False)
    loops.run("file", calls)
    loops.finish()
    assert "lost" not in tracer.wait().stderr, tracer.stderr
    return path


def time_replay(*arguments: str | Path) -> Figures:
    # A child of this process would start with Python's memory as its peak; one of time does not.
    began = time.perf_counter()
    result = subprocess.run(["time", "-f", "%M", TRACER, "-o", "/dev/null", "--replay", *arguments],
                            stderr=subprocess.PIPE, check=True)
    return {"s": time.perf_counter() - began, "KiB": int(result.stderr.split()[-1])}


def replay(bench: Bench) -> None:
    """Replay of the file loop"""
    calls = 10 * bench.count(200_000)
    with tempfile.TemporaryDirectory() as scratch:
        small, large = record(Path(scratch, "s"), calls // 10), record(Path(scratch, "l"), calls)
        loops = Loops()
        runs: dict[str, Callable[[], Figures]] = {
            "untraced": lambda: {"s": loops.run("file", calls) / 1e9},
            "small": lambda: time_replay(small),
            "text": lambda: time_replay(large),
            "JSON": lambda: time_replay(large, "--format", "json"),
        }
        medians = bench.medians(runs, lambda measure: measure(), rounds=3)
        text = Path(scratch, "text")
        subprocess.run([TRACER, "--replay", large, "-o", text], check=True)
        assert count_lines(text, LOOP_CALLS["file"]) == calls
        recorded, printed = large.stat().st_size, text.stat().st_size
    for name, bar in ("text", 2), ("JSON", 1.2):
        seconds = medians[name]["s"]
        bench.show(f"replay to {name}", medians["untraced"]["s"] / seconds, "x loop",
                   Bar(bar, at_least=True), f"{calls / seconds / 1e6:.2f} million calls/s")
    # Peak memory varies by a few percent from one run to the next.
    for figure, label, bar in ("s", "time", 12), ("KiB", "memory", 1.05):
        before, after = medians["small"][figure], medians["text"][figure]
        bench.show(f"10 times the calls: {label}", after / before, "x", Bar(bar),
                   f"{before:.5g} to {after:.5g} {figure}")
    bench.show("recording size", 100 * recorded / printed, "% text", Bar(25),
               f"{recorded / calls:.1f} bytes a call")
