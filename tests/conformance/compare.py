"""Decides which lines are right."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import zip_longest

from .runs import Run, Threads

FIELD_BREAK = re.compile(r", |\) = |\|")
MASKS = [(re.compile(pattern), mask) for pattern, mask in [
    (r'"(?:[^"\\]|\\.)*"(?:\.\.\.)?', lambda text: '"BYTES"' if "\\" in text[0] else text[0]),
    (r" /\* (\d{4}-\d\d-\d\dT\S+|[\d.]+ s) \*/", lambda _: ""),
    (r"-?\b(0x[0-9a-f]+|[a-f]*\d[0-9a-f]*)\b", lambda _: "N"),
]]

# A thread, a syscall and how many of those came before: the same call in another run.
Place = tuple[str, str, int]


@dataclass(frozen=True)
class Pair:
    """One line from each tracer; empty where a tracer printed none."""

    strace: str
    ours: str
    right: bool
    older: str = ""  # What the system's strace printed in another run.

    @property
    def name(self) -> str:
        return name_of(self.strace or self.ours)


def name_of(line: str) -> str:
    return {"---": "signal-line", "+++": "exit-line"}.get(line[:3]) or line.partition("(")[0]


def side_by_side(wanted: list[str], got: list[str]) -> Iterator[tuple[str, str]]:
    wanted_names, got_names = list(map(name_of, wanted)), list(map(name_of, got))
    if wanted_names == got_names:
        yield from zip(wanted, got)
        return
    matcher = SequenceMatcher(None, wanted_names, got_names, autojunk=len(wanted) > 3000)
    for _, a0, a1, b0, b1 in matcher.get_opcodes():
        yield from zip_longest(wanted[a0:a1], got[b0:b1], fillvalue="")


def placed_pairs(run: Run) -> dict[Place, Pair]:
    pairs: dict[Place, Pair] = {}
    for thread in sorted(run.strace.keys() | run.ours.keys()):
        seen: Counter[str] = Counter()
        for wanted, got in side_by_side(run.strace.get(thread, []), run.ours.get(thread, [])):
            name = name_of(got or wanted)
            pairs[thread, name, seen[name]] = Pair(wanted, got, wanted == got)
            seen[name] += 1
    return pairs


def exactly(run: Run) -> list[Pair]:
    return list(placed_pairs(run).values())


def loosely(run: Run) -> list[Pair]:
    """For another release of strace, whose style differs: the same calls with the same results."""
    def outcome(line: str) -> tuple[str, str]:
        result = re.split("[ <]", line.rpartition(") = ")[2])[0]
        return name_of(line), str(int(result, 16)) if result.startswith("0x") else result

    def agree(pair: Pair) -> bool:
        too_new = pair.strace.startswith("syscall_0x") and pair.ours != ""
        return too_new or outcome(pair.strace) == outcome(pair.ours)

    return [replace(pair, right=agree(pair)) for pair in exactly(run)]


def disputed(pair: Pair) -> set[float]:
    """The numbers of our fields that strace's line contradicts; a half is a gap between two."""
    matcher = SequenceMatcher(None, FIELD_BREAK.split(pair.strace), FIELD_BREAK.split(pair.ours),
                              autojunk=False)
    fields: set[float] = set()
    for tag, a0, a1, b0, b1 in matcher.get_opcodes():
        if tag != "equal":
            fields.update(range(b0, b1))
            if a1 - a0 != b1 - b0:
                fields.update(gap - 0.5 for gap in range(b0, b1 + 1))
    return fields


def confirmed(new: Pair, old: Pair) -> bool:
    if new.right:
        # Agreeing on a bare address is not enough if the older build shows a struct there.
        # Its braces around epoll's data are only a matter of style.
        return old.ours.count("{") >= old.strace.count("{") - old.strace.count("data={u32=")
    same_shape = len(FIELD_BREAK.split(new.ours)) == len(FIELD_BREAK.split(old.ours))
    return old.right or (same_shape and all([new.strace, new.ours, old.strace])
                         and not disputed(new) & disputed(old))


def by_either(current: Run, older: Run) -> list[Pair]:
    """For 32-bit programs, where the current strace has the style and the older one the layouts.

    A process has one ptracer, so each watches its own run. Every field of a line must be
    confirmed by one of the two.
    """
    second = placed_pairs(older)
    return [replace(new, right=confirmed(new, second[place]), older=second[place].strace)
            if place in second else new for place, new in placed_pairs(current).items()]


def masked_lines(threads: Threads) -> Counter[str]:
    lines: Counter[str] = Counter()
    for thread in threads.values():
        for line in thread:
            for pattern, mask in MASKS:
                line = pattern.sub(mask, line)
            lines[line] += 1
    return lines


def across_runs(references: list[Threads], alone: Threads) -> list[Pair]:
    """Compares a run without ptrace with others, ignoring order, numbers and binary data.

    Only lines on which all the references agree are expected.
    """
    runs = list(map(masked_lines, references))
    expected, possible = runs[0].copy(), runs[0].copy()
    for lines in runs[1:]:
        expected &= lines
        possible |= lines
    got = masked_lines(alone)
    pairs = [Pair(line, line, True) for line in (expected & got).elements()]
    unexpected = list((got - possible).elements())
    varying = Counter(map(name_of, (possible - expected).elements()))
    for line in (expected - got).elements():
        other = next((ours for ours in unexpected if name_of(ours) == name_of(line)), "")
        if other:
            unexpected.remove(other)
        pairs.append(Pair(line, other, False))
    return pairs + [Pair("", line, False) for line in unexpected if name_of(line) not in varying]
