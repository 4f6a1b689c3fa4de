"""Evaluates a description's expressions over a call that is being made up, and steers them."""

import operator
from random import Random
from typing import NamedTuple

from .calls import MASK64, Call
from .schema import OPERATORS, Schema

CALCULATIONS = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": lambda a, b: a // b if b else 0,
    "&": operator.and_, "|": operator.or_, "<<": operator.lshift, ">>": operator.rshift,
    "min": lambda a, b: min(a & MASK64, b & MASK64), "==": operator.eq, "!=": operator.ne,
    "<": operator.lt, ">=": operator.ge, "&&": lambda a, b: bool(a and b),
    "||": lambda a, b: bool(a or b),
}


class Slot(NamedTuple):
    """Where a number lies: in a `register`, a register `pair`, `memory` or the `result`."""

    space: str
    at: int
    width: int


class Expressions:
    """A slot may be set any number of times, until an expression has depended on its value."""

    def __init__(self, schema: Schema, random: Random, call: Call) -> None:
        self.schema, self.nodes, self.random, self.call = schema, schema.nodes, random, call
        self.settled: set[tuple[str, int]] = set()
        self.frames: dict[int, int] = {}  # The address of the enclosing struct of each level.
        self.own: Slot | int = 0  # What `value` means.
        self.available = 0

    def slot_of(self, index: int) -> Slot | None:
        node = self.nodes[index]
        match node.kind:
            case "argument":
                space = "pair" if self.schema.tables.has(index, "pair") else "register"
                return Slot(space, node.operand("index"), node.width)
            case "field":
                address = self.frames.get(node.variety, 0) + node.operand("offset")
                return Slot("memory", address, node.operand("size"))
            case "load":
                address = self.evaluate(node.operand("address")) + node.operand("offset")
                return Slot("memory", address, node.width)
            case "result":
                return Slot("result", 0, 8)
            case "in_phase":
                return self.slot_of(node.operand("operand"))
            case "own_value" if isinstance(self.own, Slot):
                return self.own
        return None

    def get(self, slot: Slot) -> int:
        if slot.space == "memory":
            return self.call.read(slot.at, min(slot.width, 8))
        if slot.space == "result":
            return self.call.result & MASK64
        high = self.call.arguments[slot.at + 1] << 32 if slot.space == "pair" else 0
        return (self.call.arguments[slot.at] | high) & ((1 << 8 * slot.width) - 1)

    def is_free(self, slot: Slot | None) -> bool:
        return slot is not None and slot[:2] not in self.settled

    def set(self, slot: Slot | None, value: int) -> None:
        if not slot or not self.is_free(slot):
            return
        width = min(slot.width, 8)
        value &= (1 << 8 * width) - 1
        if slot.space == "memory":
            self.call.write(slot.at, value.to_bytes(width, "little"))
        elif slot.space == "pair":
            self.call.arguments[slot.at:slot.at + 2] = value & 0xFFFFFFFF, value >> 32
        elif slot.space == "register":
            self.call.arguments[slot.at] = value
        elif self.call.result >= 0 and value < 1 << 31:
            self.call.result = value

    def evaluate(self, index: int) -> int:
        node = self.nodes[index]
        if slot := self.slot_of(index):
            self.settled.add(slot[:2])
            value, bits = self.get(slot), 8 * min(slot.width, 8)
            is_negative = self.schema.tables.has(index, "signed") and bits and value >> bits - 1
            return value - (1 << bits) if is_negative else value
        match node.kind:
            case "number":
                return self.schema.tables.value_of(index)
            case "binary":
                left, right = map(self.evaluate, node.operands[:2])
                return int(CALCULATIONS[OPERATORS[node.variety]](left, right))
            case "field_address":
                return self.frames.get(node.variety, 0) + node.operand("offset")
            case "in_phase":
                return self.evaluate(node.operand("operand"))
            case "failed":
                return self.call.result < 0
            case "verbose":
                return self.random.getrandbits(1)
            case "own_value":
                return self.own
            case "available":
                return self.available
        return 0

    def steer(self, index: int, wanted: int) -> None:
        """Sets what an expression reads so that it has this value, where that is simple."""
        node = self.nodes[index]
        if node.kind != "binary":
            return self.set(self.slot_of(index), wanted)
        name, (left, right, _) = OPERATORS[node.variety], node.operands
        constant = self.schema.tables.value_of(right)
        if name == "min":
            self.steer(left, wanted)
            self.steer(right, wanted + self.random.choice([0, 0, 0, 1, 64]))
        elif constant is not None and name == "&":
            slot = self.slot_of(left)
            self.steer(left, wanted | (self.get(slot) & ~constant if slot else 0))
        elif constant is not None and name in ("/", ">>", "+", "-"):
            inverse = {"/": "*", ">>": "<<", "+": "-", "-": "+"}[name]
            self.steer(left, CALCULATIONS[inverse](wanted, constant))

    def steer_to_edge(self, index: int) -> None:
        """Brings a condition close to where its outcome changes."""
        node = self.nodes[index]
        name = OPERATORS[node.variety] if node.kind == "binary" else ""
        if name in ("&&", "||"):
            for side in node.operands[:2]:
                self.steer_to_edge(side)
        elif name in ("==", "!=", "<", ">="):
            for side, other in (node.operands[:2], node.operands[1::-1]):
                bound = self.schema.tables.value_of(other)
                if bound is not None and self.random.random() < (0.8 if bound else 0.2):
                    self.steer(side, bound + self.random.choice([-1, 0, 0, 0, 1, 8]))
