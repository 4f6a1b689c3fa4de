"""Drives tests/programs/puppet.c, whose calls show who is in a trace and who is not."""

from typing import Any

from .build import program
from .cgroup import Cgroup
from .lines import Trace
from .processes import start

FIRST_MARK = 4000


class Puppet:
    """A running puppet: in `group` if one is given, and started by `command` if one is given."""

    def __init__(self, group: Cgroup | None = None, *command: Any) -> None:
        self.process = (group.start if group else start)(*(command or [program("puppet")]))
        self.pid = self.process.pid
        self.own_pid = self.do("close", -1)

    def do(self, *words: Any) -> int:
        """Returns once it is done, with the id of the thread that did it."""
        self.process.send(" ".join(map(str, words)) + "\n")
        tid = int(self.process.read_line())
        assert tid > 0, words
        return tid

    def mark(self, number: int, how: str = "close", *operands: Any) -> int:
        return self.do(how, FIRST_MARK + number, *operands)


def marks_by_thread(result: Trace) -> list[tuple[int | None, int]]:
    closed = [(call.tid, int(call.args.partition("<")[0])) for call in result.calls("close")]
    return [(tid, fd - FIRST_MARK) for tid, fd in closed if fd >= FIRST_MARK]


def marks(result: Trace) -> list[int]:
    return [number for _, number in marks_by_thread(result)]


def calls_by(key: str, result: Trace, name: str = "close") -> dict[Any, int]:
    """From a JSON summary."""
    return {row[key]: row["calls"] for row in result.json("summary") if row["name"] == name}
