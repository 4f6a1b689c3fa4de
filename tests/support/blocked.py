"""What the tests of --blocked share."""

import re
import sys
from pathlib import Path
from typing import Any

from .build import program
from .lines import Trace
from .processes import blocked_in, start, state_of, threads_of, wait_for
from .tracer import trace


def name_of(tid: int) -> str:
    return Path(f"/proc/{tid}/comm").read_text().strip()


def party(tid: int, pid: int | None = None) -> dict[str, Any]:
    return {"pid": pid or tid, "tid": tid, "comm": name_of(tid)}


def sleeps_at(tid: int, place: str) -> Any:
    return state_of(tid) == "S" and re.search(place, Path(f"/proc/{tid}/wchan").read_text())


def children_of(pid: int) -> list[int]:
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def settled(pid: int, count: int) -> dict[str, int]:
    """Waits until the process has this many threads, all asleep for good. Returns them by name."""
    def switches() -> list[list[str]]:
        return [re.findall(r"ctxt_switches:\s+(\d+)", Path(f"/proc/{tid}/status").read_text())
                for tid in threads_of(pid)]

    def is_settled() -> bool:
        try:
            before = switches()
            asleep = all(blocked_in(tid) for tid in threads_of(pid))
            return len(before) == count and asleep and switches() == before
        except (FileNotFoundError, ProcessLookupError):  # A thread has just ended.
            return False

    wait_for(is_settled, "the threads to block")
    return {name_of(tid): tid for tid in threads_of(pid)}


def hang(scenario: str, kind: int = 0, threads: int = 3,
         bits: int = 64) -> tuple[int, dict[str, int]]:
    pid = start(program("hangs", bits), scenario, kind).pid
    return pid, settled(pid, threads)


def python(script: str, place: str, *wrapper: str) -> Any:
    """Starts a script, which prints a line just before it blocks at `place`."""
    script = "import fcntl, os, select, socket\n" + script
    child: Any = start(*wrapper, sys.executable, "-uc", script)
    child.said = child.read_line()
    wait_for(lambda: sleeps_at(child.pid, place))
    return child


def look(*options: Any) -> Trace:
    return trace("--blocked", "--format", "json", *options)


def waits(*options: Any) -> dict[int, Any]:
    return {line["tid"]: line for line in look(*options).json("blocked")}
