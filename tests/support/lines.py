"""Reads text in strace's syntax."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

PREFIX = re.compile(r"(?:\[pid +(\d+)(?:<.*?>)?\] |(\d+)(?:<.*?>)? +)?(?: *\d[\d:.]* )?")
UNFINISHED = re.compile(r" <(?:unfinished|pid changed to \d+) \.\.\.>$")
RESUMED = re.compile(r"<\.\.\. \S+ resumed>")
SUPERSEDED = re.compile(r"\+\+\+ superseded by execve in pid (\d+)")
PADDING = re.compile(r"\) {2,}= ")
CALL = re.compile(r"([a-z_][\w#]*)\((.*)")
LOST = re.compile(r"\+\+\+ lost (?:at least )?(\d+) calls? \+\+\+")
SUMMARY_ROW = re.compile(r" *[\d.]+ +[\d.]+ +\d+ +(\d+) +(?:(\d+) +)?(\S+)")


def whole_lines(text: str) -> list[tuple[int | None, str]]:
    """(tid, line) pairs with split lines joined, and without times or the padding before "="."""
    lines: list[tuple[int | None, str]] = []
    open_line: dict[int | None, int] = {}
    for raw in text.split("\n"):
        prefix = PREFIX.match(raw)
        assert prefix
        tid = int(prefix[1] or prefix[2] or 0) or None
        line = raw[prefix.end():]
        if not line:
            continue
        if (superseded := SUPERSEDED.match(line)) and int(superseded[1]) in open_line:
            open_line[tid] = open_line.pop(int(superseded[1]))
        resumed = RESUMED.match(line)
        # On stderr, lines have a pid only while there are several threads.
        owner = tid if tid in open_line else None if tid else next(iter(open_line), None)
        if resumed and owner in open_line:
            index = open_line.pop(owner)
            line = UNFINISHED.sub("", lines[index][1]) + line[resumed.end():]
            lines[index] = (lines[index][0], line)
        else:
            index = len(lines)
            lines.append((tid, line))
        if line.endswith(" ...>") and UNFINISHED.search(line):
            open_line[tid] = index
    return [(tid, PADDING.sub(") = ", line)) for tid, line in lines]


@dataclass(frozen=True)
class Call:
    tid: int | None  # None if the line has no pid.
    name: str
    args: str  # 'AT_FDCWD, "x", O_RDONLY'
    result: str | None  # '-1 ENOENT (No such file or directory)'; None if unfinished.
    text: str  # 'openat(AT_FDCWD, "x", O_RDONLY) = 3'


@dataclass
class Trace:
    """One finished run of the tracer."""

    text: str  # The trace as written.
    status: int = 0
    stdout: str = ""
    stderr: str = ""

    @cached_property
    def tid_lines(self) -> list[tuple[int | None, str]]:
        return whole_lines(self.text)

    @property
    def lines(self) -> list[str]:
        """Every line, joined, without its pid, time or padding."""
        return [line for _, line in self.tid_lines]

    def calls(self, *names: str) -> list[Call]:
        """The calls with these names, or all of them."""
        calls = []
        for tid, line in self.tid_lines:
            if (call := CALL.match(line)) and (not names or call[1] in names):
                args, finished, result = call[2].rpartition(") = ")
                calls.append(Call(tid, call[1], args, result, line) if finished else
                             Call(tid, call[1], UNFINISHED.sub("", result), None, line))
        return calls

    def texts(self, *names: str) -> list[str]:
        return [call.text for call in self.calls(*names)]

    @property
    def marks(self) -> list[int]:
        """The numbers that the traced program gave to mark(), from tests/programs/scenario.h."""
        return [int(call.args) for call in self.calls("close") if "EBADF" in call.text]

    @property
    def signals(self) -> list[str]:
        return [line for line in self.lines if line.startswith("--- ")]

    @property
    def lost(self) -> int:
        return sum(map(int, LOST.findall(self.text)))

    @property
    def summary(self) -> dict[str, tuple[int, int]]:
        """(calls, errors) by name from the default -c tables, added up over the ABIs."""
        rows: dict[str, tuple[int, int]] = {}
        for line in self.text.split("\n"):
            if row := SUMMARY_ROW.fullmatch(line):
                calls, errors = rows.get(row[3], (0, 0))
                rows[row[3]] = (calls + int(row[1]), errors + int(row[2] or 0))
        return rows

    def json(self, kind: str | None = None) -> list[dict[str, Any]]:
        """The objects of --format json with this `type`, or all of them."""
        objects = [json.loads(line) for line in self.text.split("\n") if line]
        return [item for item in objects if kind in (None, item["type"])]
