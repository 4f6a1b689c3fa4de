"""Finds the syscalls that the programs do not make, both succeeding and failing.

coverage/*.txt list those that cannot be, as `no-success|no-failure|not-made NAME...: reason`.
A call that this kernel answers with ENOSYS needs no entry.
"""

import re
import subprocess
from collections import defaultdict
from pathlib import Path

from support import TRACER

from .compare import Pair
from .exceptions import reasoned_lines

ABIS = {64: "x86_64", 32: "i386"}
TABLE_ROW = re.compile(r"^ *\d+\s+(\w+)", re.MULTILINE)


class Coverage:
    def __init__(self) -> None:
        self._outcomes: dict[tuple[int, str], set[str]] = defaultdict(set)

    def add(self, bits: int, pairs: list[Pair]) -> None:
        for pair in pairs:
            line = pair.ours if pair.name.startswith("syscall_0x") else pair.strace
            result = line.rpartition(") = ")[2]
            outcomes = self._outcomes[bits, line.partition("(")[0]]
            outcomes.add("failure" if result.startswith(("-1 E", "? E")) else "success")
            if result.startswith("-1 ENOSYS"):
                outcomes.add("success")

    def gaps(self) -> dict[str, list[str]]:
        """Syscall names by what they lack."""
        excused: dict[str, set[str]] = defaultdict(set)
        for path in (Path(__file__).parent / "coverage").glob("*.txt"):
            for kind, *names in reasoned_lines(path):
                excused[kind].update(names)
        gaps: dict[str, list[str]] = defaultdict(list)
        for bits, abi in ABIS.items():
            table = subprocess.check_output([TRACER, f"--list-syscalls={abi}"], text=True)
            names = TABLE_ROW.findall(table)
            assert names, f"no syscalls in {table[:200]!r}"
            for name in names:
                missing = {"success", "failure"} - self._outcomes[bits, name]
                if missing and name not in excused["not-made"]:
                    kind = "not-made" if len(missing) == 2 else f"no-{missing.pop()}"
                    if name not in excused[kind]:
                        gaps[f"{abi} {kind}"].append(name)
        return gaps
