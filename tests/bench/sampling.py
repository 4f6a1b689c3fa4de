"""What --report time takes from a program that computes, and from a server that makes calls."""

import statistics
import sys

from support import Redis, start

from .contenders import CONTENDERS, Contender
from .measuring import Bar, Bench, Figures, median_and_error
from .servers import show_share

# It times each round itself, 30 frames deep.
COMPUTING = """
import sys, time
def work(depth):
    return work(depth - 1) if depth else sum(number * number for number in range(2_000_000))
for _ in sys.stdin:
    began = time.perf_counter()
    work(30)
    print(time.perf_counter() - began, flush=True)
"""


def sampling(bench: Bench) -> None:
    """--report time on a Python program that computes, and on Redis beside -c"""
    program = start(sys.executable, "-c", COMPUTING)

    def compute() -> float:
        program.send("\n")
        return float(program.read_line())

    def time_under(contender: Contender) -> Figures:
        with contender.watching(program.pid, compute):
            compute()
            return {"seconds": compute()}

    runs = bench.samples({name: CONTENDERS[name] for name in ("none", "time")}, time_under, 150)
    plain = runs["none"]["seconds"]
    percent, error = median_and_error(
        [100 * (ours / base - 1) for ours, base in zip(runs["time"]["seconds"], plain)])
    bench.show("added to computing", percent, "%", Bar(2),
               f"±{error:.1f}, of {statistics.median(plain):.2f} s")

    with Redis() as server:
        def rate_under(contender: Contender) -> Figures:
            with contender.watching(server.pid, lambda: server.benchmark(100)):
                return {"rate": server.benchmark(bench.count(20_000))}

        runs = bench.samples({name: CONTENDERS[name] for name in ("none", "summary", "time")},
                             rate_under, 100)
    rates = {name: figures["rate"] for name, figures in runs.items()}
    for name in ("summary", "time"):
        show_share(bench, f"Redis: {CONTENDERS[name].label}", rates[name], rates["none"],
                   "% untraced")
    show_share(bench, "Redis: --report time", rates["time"], rates["summary"], "% of -c",
               Bar(95, at_least=True))
