"""Constants straight from the kernel's headers, since a description cannot show what it lacks."""

import functools
import re
from collections import defaultdict
from pathlib import Path

from .calls import Call
from .schema import Schema

DEFINITION = re.compile(
    r"^\s*(?:#\s*define\s+)?([A-Z]\w+)\s+(?:=\s*)?\(?(0x[0-9a-fA-F]+|[1-9]\d*)[UL]*"
    r"(?:\s*<<\s*(\d+))?", re.MULTILINE)


@functools.cache
def _by_prefix() -> dict[str, list[int]]:
    values = defaultdict(list)
    for header in sorted(Path("/usr/include/linux").glob("*.h")):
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
        memory = calls[-1].place(bytes(1 + index % 255 for index in range(4096)))
        calls[-1].arguments[:3] = -1, entry.value, memory
    return calls
