"""Samples a spinning program, and holds its stacks against the calls that its source can make."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from .time_report import TIME_JSON
from .tracer import trace

Stack = tuple[str, ...]  # outermost first
UNKNOWN, CUT = "(unknown)", "(cut)"


def _stack(row: dict[str, Any]) -> Stack:
    names = [frame.get("function") or (UNKNOWN if "language" in frame else "")
             for frame in row["stack"]]
    return tuple(reversed(names + [CUT] * ("stack_truncated" in row)))


def sample(pid: int, seconds: float, thread: str | None = None) -> Counter[Stack]:
    """The number of samples with each stack, of the main thread or of those with that name."""
    result = trace(*TIME_JSON, "--timeout", seconds, "-p", pid)
    stacks: Counter[Stack] = Counter()
    for row in result.json("time"):
        is_chosen = row["comm"] == thread if thread else row["tid"] == pid
        if is_chosen and row["kind"] == "cpu" and row["stack"]:
            stacks[_stack(row)] += row["ns"]
    return stacks


@dataclass
class CallGraph:
    """Which of a program's functions each one calls. The first is the root."""

    callees: dict[str, list[str]]

    def own(self, stack: Stack) -> list[str]:
        known = set(self.callees).union(*self.callees.values())
        return [name for name in stack if name in known or name in (UNKNOWN, CUT)]

    def reaches(self, caller: str, callee: str, by_inlining: bool) -> bool:
        direct = self.callees.get(caller, [])
        return callee in direct or (
            by_inlining and any(self.reaches(name, callee, True) for name in direct))

    def is_wrong(self, stack: Stack, by_inlining: bool = False) -> bool:
        own = self.own(stack)
        if own and own[0] not in (next(iter(self.callees)), UNKNOWN, CUT):
            return True
        return any(not {caller, callee} & {UNKNOWN, CUT}
                   and not self.reaches(caller, callee, by_inlining)
                   for caller, callee in zip(own, own[1:]))

    def is_whole(self, stack: Stack) -> bool:
        own = self.own(stack)
        return bool(own) and not {UNKNOWN, CUT} & set(own)
