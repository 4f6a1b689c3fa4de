"""Finds the syscalls that the programs do not make, both succeeding and failing.

coverage/*.txt list those that cannot be, as `no-success|no-failure|not-made NAME...: reason`.
A call that this kernel answers with ENOSYS needs no entry. Two more kinds of line name a
feature from support/features.py: `needs FEATURE SYSCALL...` for calls that cannot succeed without
it, and `program-needs FEATURE PROGRAM...` for programs that cannot run without it.
"""

import re
import subprocess
from collections import defaultdict
from pathlib import Path

from support import TRACER
from support.features import why_absent

from .compare import Pair
from .exceptions import reasoned_lines

ABIS = {64: "x86_64", 32: "i386"}
TABLE_ROW = re.compile(r"^ *\d+\s+(\w+)", re.MULTILINE)


def listed(kind: str) -> list[list[str]]:
    """The words of each line of this kind in the lists."""
    paths = sorted((Path(__file__).parent / "coverage").glob("*.txt"))
    return [words[1:] for path in paths for words in reasoned_lines(path) if words[0] == kind]


def lacking(kind: str) -> dict[str, str]:
    """The syscalls or programs whose feature this machine lacks, each with the reason."""
    return {name: reason for feature, *names in listed(kind)
            if (reason := why_absent(feature)) for name in names}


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

    def gaps(self, bits: int) -> dict[str, list[str]]:
        """Syscall names by what they lack."""
        excused = {kind: {name for names in listed(kind) for name in names}
                   for kind in ("no-success", "no-failure", "not-made")}
        table = subprocess.check_output([TRACER, f"--list-syscalls={ABIS[bits]}"], text=True)
        names = TABLE_ROW.findall(table)
        assert names, f"no syscalls in {table[:200]!r}"
        gaps: dict[str, list[str]] = defaultdict(list)
        for name in names:
            missing = {"success", "failure"} - self._outcomes[bits, name]
            if missing and name not in excused["not-made"]:
                kind = "not-made" if len(missing) == 2 else f"no-{missing.pop()}"
                if name not in excused[kind]:
                    gaps[kind].append(name)
        return gaps


def judge_gaps(abi: str, gaps: dict[str, list[str]]) -> bool:
    """Prints the gaps, and returns whether a missing feature explains each of them."""
    cannot_succeed = lacking("needs")
    programs_left_out = " ".join(lacking("program-needs"))
    by_label: dict[str, list[str]] = defaultdict(list)
    for kind, names in sorted(gaps.items()):
        for name in names:
            if kind == "no-success" and name in cannot_succeed:
                label = f"left out: {abi} successes, as {cannot_succeed[name]}"
            elif programs_left_out:
                label = f"left out: {abi} {kind}, as {programs_left_out} did not run"
            else:
                label = f"FAIL coverage, {abi} {kind}"
            by_label[label].append(name)
    for label, names in by_label.items():
        print(f"{label} ({len(names)}): {' '.join(names)}")
    return not any(label.startswith("FAIL") for label in by_label)
