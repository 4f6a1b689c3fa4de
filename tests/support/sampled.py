"""Samples a spinning program, and holds its stacks against the calls that its source can make."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from .processes import Child, wait_for
from .time_report import TIME_JSON, Row
from .tracer import attach

CPU_TICKS = 30  # of 10 ms, so about as many samples
Chain = tuple[str, ...]  # outermost first
UNKNOWN = "?"


@dataclass
class CallGraph:
    """Which of a program's functions each one calls. The first is the root."""

    callees: dict[str, list[str]]
    pattern: str = "(.*)"  # takes a function's name out of its frame's

    def chain_of(self, row: Row) -> Chain:
        """The program's own functions, and a mark where frames are missing."""
        own = set(self.callees).union(*self.callees.values())
        chain = [UNKNOWN] if "stack_truncated" in row else []
        for frame in reversed(row["stack"]):
            name = re.fullmatch(self.pattern, frame.get("function", ""))
            if name and name[1] in own:
                chain.append(name[1])
            elif "language" in frame and "function" not in frame:
                chain.append(UNKNOWN)
        return tuple(chain)

    def is_possible(self, chain: Chain) -> bool:
        return chain[0] in (next(iter(self.callees)), UNKNOWN) and all(
            UNKNOWN in (caller, callee) or callee in self.callees.get(caller, [])
            for caller, callee in zip(chain, chain[1:]))


def _user_ticks(pid: int) -> int:
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11])


def assert_sampled(child: Child, graph: CallGraph, function: str, share: float = 0.05) -> None:
    """No stack is wrong, nearly all are whole, and that share of the time is under the function."""
    tracer = attach(*TIME_JSON, "-p", child.pid)
    end = _user_ticks(child.pid) + CPU_TICKS
    wait_for(lambda: _user_ticks(child.pid) >= end)
    rows = [row for row in tracer.interrupt().json("time") if row["kind"] == "cpu" and row["stack"]]
    child.end()
    # The runtime's own threads have none of the program's functions.
    working = {row["tid"] for row in rows if set(graph.chain_of(row)) - {UNKNOWN}}
    times: Counter[Chain] = Counter()
    for row in rows:
        if row["tid"] in working:
            times[graph.chain_of(row) or (UNKNOWN,)] += row["ns"]
    assert all(map(graph.is_possible, times)), times
    whole = {chain: ns for chain, ns in times.items() if UNKNOWN not in chain}
    assert sum(whole.values()) > 0.8 * times.total(), times
    under_function = sum(ns for chain, ns in whole.items() if function in chain)
    assert under_function > share * times.total(), times
