"""The cost of --why, and the speed of --blocked."""

import time
from statistics import median

from support import TRACER, built, end_children, program, start, start_waiting, trace
from support.goroutines import start_go

from .contenders import CONTENDERS, Contender, pfx_trace
from .loops import Loops
from .measuring import Bar, Bench, Figures

BURSTS = 5
TRACERS = {"none": CONTENDERS["none"], "floor": CONTENDERS["floor"],
           "timed": Contender("-T", pfx_trace("-T")), "why": Contender("--why", pfx_trace("--why"))}


def why(bench: Bench) -> None:
    """Time that --why adds beyond -T"""
    def measure(contender: Contender) -> Figures:
        calls = bench.count(8000)
        loops = Loops()
        with contender.watching(loops.pid, loops.poke):
            awake = median(loops.run("getppid", calls) for _ in range(BURSTS)) / calls

        trips = bench.count(1000)
        players = start_waiting(built("tests/bench/ping_pong"))

        def play() -> int:
            players.send(f"{trips}\n")
            return int(players.read_line())

        with contender.watching(players.pid, play):
            sleeping = median(play() for _ in range(BURSTS)) / trips
        end_children()
        return {"awake": awake, "sleeping": sleeping}

    medians = bench.medians(TRACERS, measure, rounds=60)
    none, floor, timed, split = (medians[name]["awake"] for name in TRACERS)
    bench.show("getppid: --why over -T", (split - timed) / (floor - none), "x floor", Bar(0.3),
               f"{split - timed:+.0f} ns")
    none, _, timed, split = (medians[name]["sleeping"] for name in TRACERS)
    bench.show("pipe ping-pong: --why over -T", (split - timed) / 1000, "us/trip", None,
               f"untraced {none:.0f}, -T {timed:.0f}, --why {split:.0f} ns")


def blocked(bench: Bench) -> None:
    """--blocked on 1,000 threads and on 100,000 goroutines, from start to exit"""
    target = start_waiting(program("hangs"), "crowd", 1000)

    def measure(pid: int) -> Figures:
        began = time.perf_counter()
        assert "1000 threads have this stack" in trace("--blocked", "-p", pid).text
        return {"s": time.perf_counter() - began}

    seconds = bench.medians({"ours": target.pid}, measure, rounds=5)["ours"]["s"]
    bench.show("--blocked: 1,000 threads", seconds, "s", Bar(2))
    for depth in 3, 30:
        end_children()
        blocked_goroutines(bench, depth)


def blocked_goroutines(bench: Bench, depth: int) -> None:
    count = 100_000
    target = start_go(built("tests/programs/go/goroutines-stripped"), "crowd", count, depth)

    def measure(pid: int) -> Figures:
        began = time.perf_counter()
        tracer = start(TRACER, "--blocked", "--format", "json", "-o", "/dev/stdout", "-p", pid)
        assert tracer.stdout
        listed = sum(line.count(b'"main.descend"') == depth for line in tracer.stdout)
        assert tracer.wait() == 0 and listed == count
        return {"s": time.perf_counter() - began}

    seconds = bench.medians({"ours": target.pid}, measure, rounds=3)["ours"]["s"]
    bench.show(f"--blocked: 100,000 goroutines, {depth} deep", seconds, "s", Bar(5))
