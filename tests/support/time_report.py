"""Runs --report time, and reads its answer."""

import json
import os
import re
import sys
from collections import Counter
from dataclasses import dataclass
from typing import Any

from .lines import Trace
from .runtimes import SOURCES
from .tracer import trace

SLOW = sys.executable, "-BS", SOURCES / "python" / "slow.py"
TIME = "--report", "time"
TIME_JSON = *TIME, "--format", "json"
Row = dict[str, Any]


def functions(row: Row) -> list[str]:
    return [frame.get("function", "") for frame in row["stack"]]


def total(rows: list[Row], **fields: Any) -> int:
    return sum(row["ns"] for row in rows if fields.items() <= row.items())


def by_thread(rows: list[Row]) -> Counter[int]:
    return Counter({tid: total(rows, tid=tid) for tid in {row["tid"] for row in rows}})


@dataclass
class Answer:
    """One run's report, as text and as JSON, and what the program printed."""

    text: str
    json: Trace
    stdout: str

    @property
    def rows(self) -> list[Row]:
        return self.json.json("time")

    @property
    def known(self) -> Any:
        return json.loads(self.stdout)

    def first(self, with_runq: bool = False) -> tuple[str, Row]:
        """The first row of each. A busy machine rightly adds a wait for a CPU to any program."""
        shares = re.findall(r"^ +[\d.]+ [mu]?s +\d+% +(.*)", self.text, re.M)
        return (next(line for line in shares if with_runq or "waiting for a CPU" not in line),
                next(row for row in self.rows if with_runq or row["kind"] != "runq"))


def answer_for(*command: Any, **options: Any) -> Answer:
    """The text is that of the live run, and the JSON that of its recording."""
    live = trace(*TIME, "--record", "time.pfx", "-e", "trace=none", *command, **options)
    replayed = trace(*TIME_JSON, "--replay", "time.pfx")
    assert "Incomplete" not in live.text, live.text
    return Answer(live.text, replayed, live.stdout)


def on_one_cpu() -> tuple[str, ...]:
    return "taskset", "-c", str(max(os.sched_getaffinity(0)))
