"""Constants straight from the kernel's headers, since a description cannot show what it lacks."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from random import Random

from .calls import Call
from .schema import Schema

# Unlike the machine's own, these get no updates, which would change the calls that a seed makes.
HEADERS = Path("/usr/x86_64-linux-gnu/include/linux")
DEFINITION = re.compile(
    r"^\s*(?:#\s*define\s+)?([A-Z]\w+)\s+(?:=\s*)?\(?(0x[0-9a-fA-F]+|[1-9]\d*)[UL]*"
    r"(?:\s*<<\s*(\d+))?", re.MULTILINE)

# A request's direction, size and number, in the types whose arguments go by a rule.
SIZES = [0, 1, 3, 4, 8, 12, 20, 24, 32, 63, 64, 72, 80, 88, 96, 200]
TYPES = b"\x12\xb7\xfd\xffEEEEHMTUVjkz"
MOST_CALLS = 24
COUNTING = bytes(1 + index % 255 for index in range(4096))


@functools.cache
def _by_prefix() -> dict[str, list[int]]:
    values = defaultdict(list)
    for header in sorted(HEADERS.glob("*.h")):
        for name, number, shift in DEFINITION.findall(header.read_text(errors="replace")):
            values[name.rpartition("_")[0]].append(int(number, 0) << int(shift or 0))
    return values


def relatives_of(name: str) -> list[int]:
    """The values of the constants whose names differ from this one in their last word only."""
    return _by_prefix().get(name.rpartition("_")[0], [])


def every_request(schema: Schema, ioctl: int) -> list[Call]:
    """Each ioctl request that the headers define, with memory whose bytes count upwards."""
    calls = []
    for entry in schema.entries(schema.nodes[schema.type("ioctl_op")].operand("entries")):
        calls.append(Call(ioctl))
        memory = calls[-1].place(COUNTING)
        calls[-1].arguments[:3] = -1, entry.value, memory
    return calls


def requests_of(schema: Schema, ioctl: int) -> dict[str, tuple[Callable[[Random], int], int]]:
    """By name: what makes a request's number, and how many calls its argument deserves."""
    def sized(number: int) -> Callable[[Random], int]:
        return lambda random: number | random.choice(SIZES) << 16

    def unnamed(random: Random) -> int:
        return sized(random.getrandbits(2) << 30 | random.choice(TYPES) << 8
                     | random.getrandbits(random.choice([4, 6, 8])))(random)

    def exact(number: int) -> Callable[[Random], int]:
        return lambda _: number

    def names(enum: str) -> dict[int, str]:
        run = schema.nodes[schema.type(enum)].operand("entries")
        return {entry.value: schema.name(entry) for entry in schema.entries(run)}

    named = names("ioctl_op")
    switch = schema.nodes[schema.links(*schema.nodes[ioctl].operands[:2])[-1]]
    return {
        **{named.get(case.value, hex(case.value)):
           (exact(case.value), min(schema.weight(case.node), MOST_CALLS))
           for case in schema.entries(switch.operand("cases"))},
        **{name: (sized(number), 8) for number, name in names("sized_request").items()},
        "unnamed": (unnamed, 300),
    }
