"""What tracing costs the traced program and the machine."""

import re
import subprocess
import time
from pathlib import Path
from statistics import mean, median, pstdev

from support import TRACER, Redis, end_children, fdinfo_of, start_waiting

from .contenders import CONTENDERS, PEERS, Contender, count_lines, mount_tracefs
from .loops import LOOP_CALLS, Loops
from .measuring import Bar, Bench, Figures

BPF_MAP_TYPE_RINGBUF = 27
# A turn is the median of short bursts, so that a hiccup of the machine spoils only one.
BURSTS = 5


def chosen(bench: Bench, names: list[str]) -> dict[str, Contender]:
    return {name: CONTENDERS[name] for name in names if name in (bench.only or names)}


def time_loops(bench: Bench, names: list[str], rounds: int, judged: bool = True) -> None:
    def time_under(contender: Contender, loops: Loops) -> Figures:
        calls = bench.count(8000 // contender.slowness)
        before = dict(loops.made)
        with contender.watching(loops.pid, loops.poke) as tracer:
            figures = {loop: median(loops.run(loop, calls) for _ in range(BURSTS)) / calls
                       for loop in LOOP_CALLS}
        if tracer and contender.streams:
            printed = {loop: count_lines(tracer.output, LOOP_CALLS[loop]) for loop in LOOP_CALLS}
            made = {loop: loops.made[loop] - before[loop] for loop in LOOP_CALLS}
            assert printed == made, f"made {made}, printed {printed}"
        return figures

    def measure(contender: Contender) -> Figures:
        """A shared machine's speed changes within seconds, so each turn has its own baselines."""
        loops = Loops()
        traced = time_under(contender, loops)
        untraced = time_under(CONTENDERS["none"], loops)
        floor = time_under(CONTENDERS["floor"], loops)
        end_children()
        figures = {}
        for loop in LOOP_CALLS:
            figures[f"{loop} untraced"] = untraced[loop]
            figures[f"{loop} floor"] = floor[loop] - untraced[loop]
            figures[loop] = traced[loop] - untraced[loop]
        return figures

    medians = bench.medians(chosen(bench, names), measure, rounds)
    for loop in LOOP_CALLS:
        untraced, floor = (median(figures[f"{loop} {what}"] for figures in medians.values())
                           for what in ("untraced", "floor"))
        print(f" {loop} loop: {untraced:.0f} ns a call untraced, and the floor adds {floor:.0f} ns")
        for name, figures in medians.items():
            bench.show(f"{loop}: {CONTENDERS[name].label}", figures[loop] / floor, "x floor",
                       CONTENDERS[name].bar if judged else None, f"{figures[loop]:+.0f} ns")


def calls(bench: Bench) -> None:
    """Time added to each call"""
    time_loops(bench, ["stream", "timed", "summary", "threads", "bystander", "filtered"],
               rounds=25)


def peers(bench: Bench) -> None:
    """Time added to each call, beside other tracers"""
    time_loops(bench, ["stream", "summary", *PEERS], rounds=3, judged=False)  # Too few rounds.


def redis(bench: Bench) -> None:
    """Redis SET throughput, 50 clients on loopback"""
    def rate_under(contender: Contender, server: Redis) -> float:
        with contender.watching(server.pid, lambda: server.benchmark(100)):
            return server.benchmark(bench.count(12_000) // min(contender.slowness, 4))

    # One run's rate varies by a tenth, so it takes many short ones, each beside an untraced one.
    for names, rounds in (["floor", "stream", "summary"], 100), (PEERS, 5):
        contenders = chosen(bench, names)
        if not contenders:
            continue
        with Redis() as server:
            samples = bench.samples({"none": CONTENDERS["none"], **contenders},
                                    lambda item: {"rate": rate_under(item, server)}, rounds)
        untraced = samples["none"]["rate"]
        for name, contender in contenders.items():
            rates = samples[name]["rate"]
            share = sum(rates) / sum(untraced)
            error = pstdev(rate - share * base for rate, base in zip(rates, untraced)) / (
                mean(untraced) * len(rates) ** 0.5)
            bench.show(f"Redis: {contender.label}", 100 * share, "%",
                       Bar(93, 85, at_least=True) if name == "stream" else None,
                       f"±{100 * error:.1f}, of {mean(untraced):.0f}/s")


def bpf_bytes(pid: int) -> int:
    """Kernel memory of a process's maps and programs."""
    sizes = {}
    for text in fdinfo_of(pid):
        info = {key: int(value) for key, value in re.findall(r"(\w+):\s+(\d+)$", text, re.M)}
        # Before Linux 6.4, a ring's pages are missing from `memlock`.
        ring = info["max_entries"] if info.get("map_type") == BPF_MAP_TYPE_RINGBUF else 0
        if "memlock" in info:
            sizes[info.get("map_id"), info.get("prog_id")] = max(info["memlock"], ring)
    return sum(sizes.values())


def resident_bytes(pid: int) -> int:
    """Without mapped BPF memory, since a ring is mapped twice over."""
    mappings = re.findall(r"^[0-9a-f]+-[0-9a-f]+ ([^\n]*).*?^Rss: +(\d+)",
                          Path(f"/proc/{pid}/smaps").read_text(), re.M | re.S)
    return sum(1024 * int(size) for name, size in mappings if "bpf-map" not in name)


def memory(bench: Bench) -> None:
    """Memory of an idle trace, rings and maps included"""
    for name in "stream", "summary":
        with CONTENDERS[name].watching(start_waiting("cat").pid, lambda: None) as tracer:
            assert tracer
            time.sleep(0.5)
            user, kernel = resident_bytes(tracer.pid) / 2**20, bpf_bytes(tracer.pid) / 2**20
        bench.show(f"idle: {CONTENDERS[name].label}", user + kernel, "MiB", Bar(64),
                   f"{user:.1f} user, {kernel:.1f} kernel")


def startup(bench: Bench) -> None:
    """Tracing `true`, from start to exit"""
    def measure(command: list[str]) -> Figures:
        began = time.perf_counter()
        subprocess.run([*command, "true"], stderr=subprocess.DEVNULL, check=True)
        return {"ms": 1000 * (time.perf_counter() - began)}

    mount_tracefs()
    medians = bench.medians({"ours": [TRACER], "perf": ["perf", "trace"]}, measure, rounds=7)
    ours, perf = medians["ours"]["ms"], medians["perf"]["ms"]
    bench.show("start-up", ours / perf, "x perf", Bar(0.5, 1), f"{ours:.0f} ms, {perf:.0f} ms")
