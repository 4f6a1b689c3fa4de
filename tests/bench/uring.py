"""The cost of --io-uring."""

from statistics import median

from support import built, end_children, start_waiting

from .contenders import CONTENDERS, Contender, count_lines, pfx_trace
from .measuring import Bar, Bench, Figures

BURSTS = 5
BATCH = 32  # as in ring_reads.c
TRACERS = {"none": CONTENDERS["none"],
           "uring": Contender("--io-uring -T", pfx_trace("--io-uring", "-T"), streams=True)}


def uring(bench: Bench) -> None:
    """Time added to an io_uring read, beside that added to a read call with -T"""
    count = max(1, bench.count(8000) // BATCH) * BATCH

    def measure(contender: Contender) -> Figures:
        reader = start_waiting(built("tests/bench/ring_reads"))

        def read(way: str) -> float:
            reader.send(f"{way} {count}\n")
            return int(reader.read_line()) / count

        with contender.watching(reader.pid, lambda: None) as tracer:
            figures = {way: median(read(way) for _ in range(BURSTS))
                       for way in ("calls", "operations")}
        if tracer:
            assert count_lines(tracer.output, r"^uring:read\(.* = 64 ") == BURSTS * count
        end_children()
        return figures

    medians = bench.medians(TRACERS, measure, rounds=15)
    call, operation = (medians["uring"][way] - medians["none"][way]
                       for way in ("calls", "operations"))
    bench.show("an operation over a call", operation / call, "x", Bar(1),
               f"{operation:+.0f} ns, {call:+.0f} ns")
