"""What --report requests costs a server, and whether it counts every request."""

import time
from collections.abc import Callable

from support import Redis
from support.requests import rows_of
from support.servers import Nginx

from .contenders import CONTENDERS, Contender, pfx_trace
from .measuring import Bar, Bench, Figures
from .servers import show_share

REPORT = Contender("--report requests", pfx_trace("--report=requests"))


def compare(bench: Bench, name: str, pid: int, load: Callable[[], float], rounds: int) -> None:
    def measure(contender: Contender) -> Figures:
        with contender.watching(pid, lambda: None) as tracer:
            rate = load()
        assert tracer and "lost" not in tracer.stderr, "calls were lost"
        assert contender is not REPORT or "Incomplete" not in tracer.text, tracer.text
        return {"rate": rate}

    samples = bench.samples({"stream": CONTENDERS["stream"], "report": REPORT}, measure, rounds)
    show_share(bench, f"{name}: {REPORT.label}", samples["report"]["rate"],
               samples["stream"]["rate"], "% streamed", Bar(95, at_least=True))


def count(bench: Bench, name: str, pid: int, load: Callable[[], object],
          served: Callable[[], int]) -> None:
    """`served` gives the server's own count, of all that it has had."""
    with REPORT.watching(pid, lambda: None) as tracer:
        load()
        time.sleep(0.2)  # The server has yet to see the last clients go.
    counted = sum(row[1] for row in rows_of(tracer) if row[4].startswith(("SET ", "GET /")))
    bench.show(f"{name}: miscounted", abs(served() - counted), "requests", Bar(0),
               f"of {served():,}")


def requests(bench: Bench) -> None:
    """--report requests on Redis and on nginx under wrk, against every call to a file"""
    with Redis() as redis:
        count(bench, "Redis", redis.pid, lambda: redis.benchmark(bench.count(200_000)),
              lambda: int(redis.command("INFO", "commandstats")
                          .partition("cmdstat_set:calls=")[2].partition(",")[0]))
        compare(bench, "Redis", redis.pid, lambda: redis.benchmark(bench.count(12_000)), 60)
    with Nginx("access_log log timed buffer=1m flush=10ms;") as logging:
        count(bench, "nginx", logging.pid, lambda: [logging.benchmark() for _ in range(3)],
              lambda: (logging.root / "log").read_bytes().count(b"\n"))
    with Nginx() as nginx:
        compare(bench, "nginx", nginx.pid, nginx.benchmark, 20)
