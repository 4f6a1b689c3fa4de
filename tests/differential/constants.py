"""Tries every plausible value of each enum and flag set, to find names that only one tracer has."""

from collections import Counter
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace

from .calls import Call
from .expressions import Expressions
from .schema import Node, Schema
from .sweep import relatives_of
from .values import Maker

# A place may go unprinted, as it does behind a bad pointer, so a second one is tried.
PLACES_PER_SET = 2
BEYOND_KNOWN = 24


def candidates(schema: Schema, node: Node) -> list[int]:
    entries = schema.entries(node.operand("entries"))
    if node.kind == "flags":
        return [0, -1, *(1 << bit for bit in range(64))]
    known = {entry.value for entry in entries}
    run_ends = {value for value in known | {0} if value + 1 not in known}
    beyond = {value + step for value in sorted(run_ends)[-12:] for step in range(BEYOND_KNOWN)}
    relatives = {value for entry in entries for value in relatives_of(schema.name(entry))}
    return sorted({-1, 1 << 32} | known | beyond | relatives)


def every_constant(schema: Schema, makers: Iterable[Maker]) -> Iterator[Call]:
    """Repeats a call that holds a constant, with each candidate in that constant's place."""
    tried: Counter[int] = Counter()
    for maker in (maker for maker in makers if maker.call.result >= 0):
        for node, slot in dict(maker.named_slots).items():
            tried[node.operand("entries")] += 1
            if tried[node.operand("entries")] > PLACES_PER_SET:
                continue
            for value in candidates(schema, node):
                if value < 1 << 8 * (8 if slot.space == "register" else slot.width):
                    call = replace(maker.call, arguments=copy(maker.call.arguments),
                                   pieces=[(at, copy(data)) for at, data in maker.call.pieces])
                    width = schema.word if slot.space == "register" else slot.width
                    Expressions(schema, maker.random, call).set(slot._replace(width=width), value)
                    yield call
