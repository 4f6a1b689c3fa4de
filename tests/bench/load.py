"""Floods, stalls and crowds."""

import os
import signal
import subprocess
import time

from support import LIMIT, TRACER, attach, program, start, wait_for

from .contenders import count_lines
from .loops import LOOP_CALLS, Loops
from .measuring import Bar, Bench, Figures, time_and_memory


def sustained(bench: Bench) -> None:
    """One thread at full speed, streamed to a file"""
    count = bench.count(10_000_000)
    for loop, pattern in LOOP_CALLS.items():
        loops = Loops()
        tracer = attach("-p", loops.pid)
        seconds = loops.run(loop, count) / 1e9
        loops.finish()
        tracer.process.wait(LIMIT)
        bench.show(f"{loop}: lost of {count:,}", count - count_lines(tracer.output, pattern),
                   "calls", Bar(0), f"{count / seconds / 1e6:.2f} million calls/s")


def stall(bench: Bench) -> None:
    """A flood, with the default buffers"""
    count = bench.count(1_000_000)
    loops = Loops()
    tracer = attach("-o", "-", "-p", loops.pid, to_file=False, stdout=subprocess.PIPE)
    loops.run("getppid", count)
    time.sleep(5)
    loops.finish()
    assert tracer.process.stdout
    printed = tracer.process.stdout.read().count(b"getppid()")
    bench.show("lost while a pipe stalls for 5 s", count - printed, "calls", Bar(0),
               f"of {count:,}")

    def measure(options: list[str]) -> Figures:
        target = start(program("call_loop"), 2_000_000_000)
        tracer = attach(*options, "-p", target.pid)
        wait_for(lambda: tracer.output.stat().st_size > 20 << 20, "a flood")
        began = time.perf_counter()
        tracer.process.send_signal(signal.SIGINT)
        tracer.process.wait()
        seconds = time.perf_counter() - began
        target.end()
        return {"seconds": seconds}

    formats = {"text": [], "JSON": ["--format=json"]}
    for name, figures in bench.medians(formats, measure, rounds=3).items():
        bench.show(f"Ctrl-C ends {name} in", figures["seconds"], "s", Bar(1.2))


def growth(bench: Bench) -> None:
    """Ten times the threads or processes, summarised"""
    def measure(arguments: list[str]) -> Figures:
        return time_and_memory(TRACER, "-o", os.devnull, "-f", *arguments)

    crowds = {
        "live threads": (["--summary-by=thread", program("thread_crowd"), "crowd"], 10_000),
        "short processes": (["-c", program("pairing"), "vfork_children"], 100_000)}
    for name, (arguments, count) in crowds.items():
        sizes = {"one": 1, "few": bench.count(count // 10), "many": bench.count(count)}
        one, few, many = bench.medians({size: [*arguments, str(number)]
                                        for size, number in sizes.items()}, measure, 3).values()
        added = [figures["seconds"] - one["seconds"] for figures in (few, many)]
        bench.show(f"{sizes['many']:,} {name}: time", added[1] / added[0], "x", Bar(20),
                   f"{added[0]:.2f} s, {added[1]:.2f} s")
        bench.show(f"{sizes['many']:,} {name}: memory", many["MiB"] / few["MiB"], "x",
                   Bar(10 if "live" in name else 1.5), f"{few['MiB']:.0f}, {many['MiB']:.0f} MiB")
