"""What --report requests costs a server, against streaming its every call."""

import time
from collections.abc import Callable

from support import Redis
from support.servers import Nginx

from .contenders import CONTENDERS, Contender, pfx_trace
from .measuring import Bar, Bench, Figures
from .servers import show_share

REPORT = Contender("--report requests", pfx_trace("--report=requests"))


def compare(bench: Bench, name: str, pid: int, load: Callable[[], float],
            served: Callable[[], int], request: str, rounds: int) -> None:
    """`served` gives the server's own count of such requests."""
    def measure(contender: Contender) -> Figures:
        before = served()
        with contender.watching(pid, lambda: None) as tracer:
            rate = load()
        if contender is not REPORT:
            return {"rate": rate}
        assert tracer and "Incomplete" not in tracer.text, tracer and tracer.text
        rows = [line.split() for line in tracer.text.splitlines() if request in line]
        counted = sum(int(row[row.index(status) - 1]) for row in rows
                      for status in {"ok", "200"} & set(row))
        return {"rate": rate, "missing": abs(served() - before - counted)}

    samples = bench.samples({"stream": CONTENDERS["stream"], "report": REPORT}, measure, rounds)
    show_share(bench, f"{name}: {REPORT.label}", samples["report"]["rate"],
               samples["stream"]["rate"], "% streamed", Bar(95, at_least=True))
    bench.show(f"{name}: requests miscounted", max(samples["report"]["missing"]), "requests", Bar(0))


def requests(bench: Bench) -> None:
    """--report requests on Redis and on nginx under wrk, against every call to a file"""
    with Redis() as redis:
        def sets() -> int:
            calls = redis.command("INFO", "commandstats").partition("cmdstat_set:calls=")[2]
            return int(calls.partition(",")[0] or 0)

        compare(bench, "Redis", redis.pid, lambda: redis.benchmark(bench.count(12_000)), sets,
                " SET ", 60)
    with Nginx("access_log log timed buffer=1m flush=10ms;") as nginx:
        def gets() -> int:
            time.sleep(0.1)
            return (nginx.root / "log").read_bytes().count(b" 200 ")

        compare(bench, "nginx", nginx.pid, nginx.benchmark, gets, " GET /index.html", 20)
