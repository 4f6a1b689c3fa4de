"""Makes up the arguments and memory of one call by walking its description."""

import errno
from random import Random

from .calls import AREA_BYTES, BAD_POINTER, MASK64, Call
from .expressions import Expressions, Slot
from .schema import TEXTS, Node, Schema
from .sweep import relatives_of

SMALL = [0, 1, 1, 2, 2, 3, 4, 5, 7, 8, 16, 31, 32, 33, 40]
EDGES = [-1, -2, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 1 << 32, 1 << 63, 0xBADC0DEDFACEDA7A]
# Numbers that name no process, so that the lines do not depend on what else runs.
PROCESS_IDS = [0, -1, 0x7FFFFFF0, 0xFACEFEED, 5000000]
DESCRIPTORS = [-1, -1, -100, 3, 3, 77, 0xFACEFEED]
FAILURES = [-9, -9, -22, -14]
LONGEST_ARRAY = 40
COUNTING = bytes(range(0x80, 0xFF))
LETTERS = (b'abcdefghijklmnop01 /"\n\xfe' * 12)[:256]


class Maker(Expressions):
    """`oddness` is the chance of each bad pointer, cut struct and stray upper half."""

    def __init__(self, schema: Schema, random: Random, number: int, oddness: float) -> None:
        result = random.choice([0, 0, 0, 1, 3, *FAILURES[:2], random.choice(FAILURES)])
        arguments = [random.choice([0, 0, 1, EDGES[-1]]) for _ in range(6)]
        super().__init__(schema, random, Call(number, arguments, result))
        self.oddness = oddness
        self.named_slots: list[tuple[Node, Slot]] = []

    def odd(self) -> bool:
        return self.random.random() < self.oddness

    def spoils(self) -> bool:
        """Whether to make some memory unreadable, after which the call most often fails."""
        is_odd = self.odd()
        if is_odd and self.random.random() < 0.8 and self.is_free(Slot("result", 0, 8)):
            self.call.result = -errno.EFAULT
        return is_odd

    def noise(self, size: int) -> bytes:
        """What lies in the bytes that the description does not mention."""
        kind = self.random.randrange(4)
        counting = (COUNTING * (size // len(COUNTING) + 1))[:size] if kind == 2 else b""
        return bytes(size) if kind < 2 else counting or self.random.randbytes(size)

    def text(self, size: int) -> bytes:
        letters = bytearray(self.random.randbytes(size).translate(LETTERS))
        if size and self.random.random() < 0.7:
            letters[self.random.choice([size - 1, self.random.randrange(min(size, 12))])] = 0
        return bytes(letters)

    def number(self, node: Node) -> int:
        random = self.random
        if node.kind in ("descriptor", "process_id"):
            return random.choice(DESCRIPTORS if node.kind == "descriptor" else PROCESS_IDS)
        entries = node.kind in ("enumeration", "flags") and self.schema.entries(node.operands[0])
        chance = random.random()
        if not entries or chance < 0.15:
            return random.choice(random.choice([SMALL, SMALL, EDGES, [random.getrandbits(64)]]))
        if chance < 0.25 and (values := relatives_of(self.schema.name(random.choice(entries)))):
            return random.choice(values)
        if node.kind == "enumeration":
            known = random.choice(entries).value
            return known if chance < 0.75 else random.choice([known + 1, max(entries).value + 1])
        if chance < 0.35:
            return 1 << random.randrange(8 * (node.width or 4))
        bits = 0
        for entry in random.sample(entries, min(len(entries), random.choice([1, 1, 2, 3, 64]))):
            bits |= self.number(self.nodes[entry.node]) & entry.value if entry.node else entry.value
        return bits

    def resolve(self, index: int) -> int:
        """The branch that a conditional takes, after steering it towards a random one."""
        node = self.nodes[index]
        if node.kind == "choice":
            self.steer_to_edge(node.operand("condition"))
            taken = "then" if self.evaluate(node.operand("condition")) else "otherwise"
            return self.resolve(node.operand(taken))
        if node.kind != "select":
            return index
        subject, cases = node.operand("subject"), self.schema.entries(node.operand("cases"))
        if self.random.random() < 0.9:
            sums = self.schema.summed_weights(node.operand("cases"))
            self.steer(subject, self.random.choices(cases, cum_weights=sums)[0].value)
        mask = (1 << 8 * (self.nodes[subject].width or 8)) - 1
        value = self.evaluate(subject) & mask
        taken = (case.node for case in cases if case.value & mask == value)
        return self.resolve(next(taken, node.operand("otherwise")))

    def length(self, expression: int, choices: list[int]) -> int:
        if self.random.random() < 0.9:
            self.steer(expression, self.random.choice(choices))
        return self.evaluate(expression) & MASK64

    def size_of(self, index: int) -> int:
        """The bytes that a resolved type takes behind a pointer."""
        node = self.nodes[index]
        match node.kind:
            case "formatter" | "sharing":
                return self.size_of(self.resolve(node.operands[0]))
            case "text":
                length = node.operand("length")
                return self.length(length, SMALL) if length else self.random.choice(SMALL) + 1
            case "array":
                count = node.operand("count")
                count = self.length(count, SMALL[:8] + [33]) if count else self.random.randint(1, 4)
                return min(count, LONGEST_ARRAY) * node.operand("stride")
            case "structure" if node.operand("stated_size"):
                size = node.operand("size")
                cuts = [size, size, size + 8, size - 1, self.random.randint(0, size) & ~3]
                return self.length(node.operand("stated_size"), cuts)
            case "structure":
                return node.operand("size")
        return node.width

    def pointee(self, target: int) -> int:
        """The address of a new value of this type."""
        target = self.resolve(target)
        if self.spoils():
            return self.random.choice([0, BAD_POINTER])
        size = min(self.size_of(target) if target else 16, AREA_BYTES // 2)
        # A flexible array or a tail that we do not know of may follow.
        slack = self.random.choice([0, 0, 256]) if self.nodes[target].kind == "structure" else 0
        cut = self.random.choice([size - 1, self.random.randrange(size)]) if size else None
        address = self.call.place(self.noise(size + slack), cut if self.spoils() else None)
        self.fill(target, Slot("memory", address, size))
        return address

    def fill(self, index: int, slot: Slot | None) -> None:
        """Puts a value of a type in a slot."""
        if slot and self.nodes[index].kind in ("choice", "select") and self.own == slot:
            self.set(slot, self.number(self.nodes[self.any_branch(index)]))
        index = self.resolve(index)
        node = self.nodes[index]
        in_memory = slot is not None and slot.space == "memory"
        match node.kind:
            case "formatter":
                self.fill_formatted(node, slot)
            case "sharing" | "then":
                self.fill(node.operands[0], slot)
            case "braces":
                self.members(node.operand("members"))
            case "pointer":
                if self.is_free(slot):
                    self.set(slot, self.pointee(node.operand("target")))
                    self.settled.add(slot[:2])
                elif slot:
                    target = self.resolve(node.operand("target"))
                    self.fill(target, Slot("memory", self.get(slot), self.size_of(target)))
            case "structure" if in_memory:
                outer = self.frames, self.available
                self.frames, self.available = self.frames | {node.variety: slot.at}, slot.width
                self.members(node.operand("members"))
                self.frames, self.available = outer
            case "array" if in_memory:
                self.fill_array(index, slot)
            case "text" if in_memory and TEXTS[node.variety] != "blob":
                if node.operand("length"):
                    self.length(node.operand("length"), SMALL)
                self.call.write(slot.at, self.text(min(slot.width, AREA_BYTES)))
            case "none" | "literal" | "text" | "array" | "structure":
                pass
            case "address" if slot and self.is_free(slot) and self.random.getrandbits(1):
                # What we leave an address, strace may follow.
                self.set(slot, self.call.place(self.noise(256)))
            case _ if slot:
                value = self.number(node)
                if node.kind in ("enumeration", "flags"):
                    self.named_slots.append((node, slot))
                if not in_memory and node.width == 4:
                    value = value & 0xFFFFFFFF | (0xBADC0DED << 32 if self.odd() else 0)
                self.set(slot, value)

    def any_branch(self, index: int) -> int:
        node = self.nodes[index]
        if node.kind == "choice":
            return self.any_branch(self.random.choice(node.operands[1:]))
        return self.any_branch(node.operand("otherwise")) if node.kind == "select" else index

    def fill_formatted(self, node: Node, slot: Slot | None) -> None:
        self.fill(node.operand("shape"), slot)
        if self.schema.formatter_name(node) == "signal_set":
            # Under -X verbose, strace dies of a set that lists many signals.
            few = sum({1 << self.random.randrange(64) for _ in range(self.random.randrange(6))})
            self.set(slot, self.random.choice([few, ~few]))

    def fill_array(self, index: int, slot: Slot) -> None:
        node, outer = self.nodes[index], self.own
        stride = node.operand("stride")
        if node.operand("count"):
            self.length(node.operand("count"), SMALL[:8])
        for offset in range(0, min(slot.width, LONGEST_ARRAY * stride) - stride + 1, stride):
            self.own = Slot("memory", slot.at + offset, stride)
            self.fill(node.operand("element"), self.own)
        if self.schema.tables.has(index, "null") and not self.odd():
            self.call.write(slot.at + slot.width - stride, bytes(stride))
        self.own = outer

    def members(self, index: int) -> None:
        node = self.nodes[self.resolve(index)]
        if node.kind == "block":
            for member in self.schema.links(*node.operands[:2]):
                self.members(member)
        elif node.kind == "at_exit":
            self.members(node.operand("members"))
        elif node.kind == "member":
            outer, source = self.own, node.operand("source")
            if self.nodes[source].kind == "field_address":
                address = self.evaluate(source)
                target = self.resolve(self.nodes[node.operand("type")].operands[0])
                self.fill(target, Slot("memory", address, min(self.size_of(target), 256)))
            elif slot := self.slot_of(source):
                self.own = slot
                self.fill(node.operand("type"), slot)
            self.own = outer
