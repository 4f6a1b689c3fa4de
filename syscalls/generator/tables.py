"""The tables that pfx/decode/schema.hpp declares. Equal rows are shared, among ABIs too."""

from typing import NamedTuple

MASK64 = (1 << 64) - 1

# Node::holds
HOLDS_POINTER, HOLDS_DESCRIPTOR, HOLDS_EXIT, HOLDS_PATH, HOLDS_DATA, HOLDS_RESULT = (
    1 << bit for bit in range(6)
)
# Node::flags
FLAGS = {
    name: 1 << bit
    for bit, name in enumerate((
        "signed", "late", "hidden", "verbose", "nonzero", "labelled", "changed", "inline",
        "whole", "null", "pair", "padded", "boxed",
    ))
}


class Node(NamedTuple):
    kind: str
    variety: int = 0
    width: int = 0
    holds: int = 0
    flags: int = 0
    a: int = 0
    b: int = 0
    c: int = 0


class Entry(NamedTuple):
    value: int
    name: int
    node: int


def flags_of(*names: str) -> int:
    return sum(FLAGS[name] for name in set(names) if name in FLAGS)


RESULT = Node("result", width=8, holds=HOLDS_RESULT, flags=flags_of("signed"))


class Tables:
    def __init__(self) -> None:
        self.nodes = [Node("none"), RESULT]
        self.links: list[int] = []
        self.entries: list[Entry] = []
        self.names: dict[str, int] = {"": 0}
        self.formatters: dict[str, int] = {}
        self._name_bytes = 0
        self._node_ids = {node: index for index, node in enumerate(self.nodes)}
        self._link_runs: dict[tuple[int, ...], int] = {}
        self._entry_runs: dict[tuple[Entry, ...], int] = {}

    def add(self, node: Node, *children: int) -> int:
        """The id of a node, which also holds whatever its children hold."""
        holds = node.holds
        for child in children:
            holds |= self.nodes[child].holds
        if holds != node.holds:
            node = node._replace(holds=holds)
        index = self._node_ids.setdefault(node, len(self.nodes))
        if index == len(self.nodes):
            self.nodes.append(node)
        return index

    def has(self, node: int, flag: str) -> bool:
        return bool(self.nodes[node].flags & FLAGS[flag])

    def name(self, text: str) -> int:
        """Its offset in the pool, above eight bits of length."""
        if text not in self.names:
            self.names[text] = self._name_bytes << 8 | len(text)
            self._name_bytes += len(text)
        return self.names[text]

    def link_run(self, nodes: list[int]) -> int:
        if tuple(nodes) not in self._link_runs:
            self._link_runs[tuple(nodes)] = len(self.links)
            self.links += nodes
        return self._link_runs[tuple(nodes)]

    def entry_run(self, entries: list[Entry]) -> int:
        """A node for a run of entries."""
        if tuple(entries) not in self._entry_runs:
            self._entry_runs[tuple(entries)] = len(self.entries)
            self.entries += entries
        plain_from = max((i + 1 for i, entry in enumerate(entries) if entry.node), default=0)
        run = Node("entries", a=self._entry_runs[tuple(entries)], b=len(entries), c=plain_from)
        return self.add(run, *(entry.node for entry in entries))

    def number(self, value: int) -> int:
        bits = value & MASK64
        signed = flags_of("signed") if value < 0 else 0
        return self.add(Node("number", flags=signed, a=bits & 0xFFFFFFFF, b=bits >> 32))

    def value_of(self, node: int) -> int | None:
        """The value of an expression that is constant."""
        row = self.nodes[node]
        if row.kind != "number":
            return None
        return (row.b << 32 | row.a) - (1 << 64 if self.has(node, "signed") else 0)

    def block(self, members: list[int]) -> int:
        members = [member for member in members if member]
        if len(members) <= 1:
            return members[0] if members else 0
        return self.add(Node("block", a=self.link_run(members), b=len(members)), *members)

    def choice(self, condition: int, then: int, otherwise: int) -> int:
        if then == otherwise:
            return then
        node = Node("choice", a=condition, b=then, c=otherwise)
        return self.add(node, condition, then, otherwise)

    def select(self, subject: int, cases: dict[int, int], default: int) -> int:
        if all(body == default for body in cases.values()):
            return default
        run = self.entry_run(sorted(Entry(key & MASK64, 0, body) for key, body in cases.items()))
        return self.add(Node("select", a=subject, b=run, c=default), subject, run, default)
