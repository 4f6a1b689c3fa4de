"""What tracing costs the traced program and the machine."""

import re
import subprocess
import time
from pathlib import Path
from statistics import mean, pstdev

from support import TRACER, Redis, fdinfo_of, start_waiting

from .contenders import CONTENDERS, PEERS, Contender, chosen, mount_tracefs
from .measuring import Bar, Bench, Figures


def redis(bench: Bench) -> None:
    """Redis SET throughput, 50 clients on loopback"""
    def rate_under(contender: Contender, server: Redis) -> float:
        with contender.watching(server.pid, lambda: server.benchmark(100)):
            return server.benchmark(bench.count(12_000) // min(contender.slowness, 4))

    # One run's rate varies by a tenth, so it takes many short ones, each beside the floor's.
    for names, rounds in (["none", "stream", "labelled", "summary"], 100), (PEERS, 5):
        contenders = chosen(bench, names)
        if not contenders:
            continue
        with Redis() as server:
            samples = bench.samples({"floor": CONTENDERS["floor"], **contenders},
                                    lambda item: {"rate": rate_under(item, server)}, rounds)
        floor = samples["floor"]["rate"]
        for name, contender in contenders.items():
            rates = samples[name]["rate"]
            share = sum(rates) / sum(floor)
            error = pstdev(rate - share * base for rate, base in zip(rates, floor)) / (
                mean(floor) * len(rates) ** 0.5)
            bench.show(f"Redis: {contender.label}", 100 * share, "% floor",
                       Bar(98, at_least=True) if contender.streams else None,
                       f"±{100 * error:.1f}, of {mean(floor):.0f}/s")


def bpf_bytes(pid: int) -> int:
    """Kernel memory of a process's maps and programs."""
    sizes = {}
    for text in fdinfo_of(pid):
        info = {key: int(value) for key, value in re.findall(r"(\w+):\s+(\d+)$", text, re.M)}
        if "memlock" in info:
            sizes[info.get("map_id"), info.get("prog_id")] = info["memlock"]
    return sum(sizes.values())


def resident_bytes(pid: int) -> int:
    """Without mapped BPF memory, which bpf_bytes counts."""
    mappings = re.findall(r"^[0-9a-f]+-[0-9a-f]+ ([^\n]*).*?^Rss: +(\d+)",
                          Path(f"/proc/{pid}/smaps").read_text(), re.M | re.S)
    return sum(1024 * int(size) for name, size in mappings if "bpf-map" not in name)


def memory(bench: Bench) -> None:
    """Memory of an idle trace, buffer and maps included"""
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
