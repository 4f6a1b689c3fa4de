"""The descriptions of one ABI, as the nodes that the tracer itself interprets."""

import functools
import sys
from itertools import accumulate

from support import ROOT

sys.path.insert(0, str(ROOT))
from syscalls.generator.catalog import Syscall, syscalls_of  # noqa: E402
from syscalls.generator.env import Env  # noqa: E402
from syscalls.generator.library import Library  # noqa: E402
from syscalls.generator.lowering import Lowering  # noqa: E402
from syscalls.generator.syntax import Tree  # noqa: E402
from syscalls.generator.tables import Entry, Node, Tables  # noqa: E402
from syscalls.generator.vocabulary import OPERATOR_NAMES, TEXTS  # noqa: E402

__all__ = ["OPERATORS", "TEXTS", "Node", "Schema", "Syscall", "schema_of"]
OPERATORS = list(OPERATOR_NAMES)
# The operands through which one type or member leads to others.
INNER = {
    "choice": ("then", "otherwise"), "select": ("otherwise",), "pointer": ("target",),
    "array": ("element",), "structure": ("members",), "braces": ("members",),
    "then": ("at_entry", "at_exit"), "sharing": ("type",), "formatter": ("shape",),
    "member": ("type",), "at_exit": ("members",),
}
# What a formatter adds to the variety of its shape; see network.py.
FORMATTER_WEIGHTS = {"socket_address": 30, "control_messages": 30}


class Schema:
    def __init__(self, library: Library, abi: str) -> None:
        self.tables = Tables()
        self.nodes = self.tables.nodes
        self.lowering = Lowering(library, abi, self.tables)
        self.syscalls = syscalls_of(self.lowering)
        self.word = self.lowering.pointer_size
        self._names: dict[int, str] = {}
        self.weight = functools.cache(self._weight)
        self.summed_weights = functools.cache(self._summed_weights)
        self.type = functools.cache(self._type)

    def _type(self, name: str) -> int:
        found = self.lowering.library.find("type", name, self.lowering.abi)
        return self.lowering.type(Tree("named", found.where, name), Env(in_memory=True))

    def constant(self, name: str) -> int | None:
        return self.lowering.constant(self.lowering.library.defines[name][0])

    def name(self, entry: Entry) -> str:
        if len(self._names) != len(self.tables.names):
            self._names = {packed: text for text, packed in self.tables.names.items()}
        return self._names[entry.name]

    def formatter_name(self, node: Node) -> str:
        return list(self.tables.formatters)[node.operand("index")]

    def entries(self, run: int) -> list[Entry]:
        first, count, _ = self.nodes[run].operands
        return self.tables.entries[first:first + count]

    def links(self, first: int, count: int) -> list[int]:
        return self.tables.links[first:first + count]

    def _summed_weights(self, cases: int) -> list[int]:
        return list(accumulate(self.weight(case.node) for case in self.entries(cases)))

    def _weight(self, index: int) -> int:
        """Roughly how many calls it takes to see every case and name beneath a node."""
        node = self.nodes[index]
        inner = [node.operand(name) for name in INNER.get(node.kind, ())]
        if node.kind == "select":
            inner += [entry.node for entry in self.entries(node.operand("cases"))]
        if node.kind == "block":
            return max(map(self.weight, self.links(*node.operands[:2])))
        if node.kind in ("enumeration", "flags"):
            return 2 + min(len(self.entries(node.operand("entries"))) // 8, 8)
        own = FORMATTER_WEIGHTS.get(self.formatter_name(node), 0) if node.kind == "formatter" else 0
        return max(own + (node.kind == "pointer") * 2 + sum(map(self.weight, inner)), 1)


@functools.cache
def _library() -> Library:
    return Library(sorted((ROOT / "syscalls").glob("*.sys")))


@functools.cache
def schema_of(bits: int) -> Schema:
    return Schema(_library(), {64: "x86_64", 32: "i386"}[bits])
