"""io_uring's operations, which the catalog lists as subcalls of io_uring_enter."""

from typing import Iterator, NamedTuple

from .env import Binding, Env
from .lowering import Lowered, Lowering
from .syntax import Tree
from .tables import Node, flags_of

MULTIPLEXER = "io_uring_enter"
TRAIT = "ring_operation"
# Its members follow those of each operation, and its result is theirs unless they have one.
COMMON = "every_operation"
# These two and the fields are as in pfx/records/uring.h.
SPECIAL_SUBCALLS = {"unknown": 126, "completion": 127}
# The argument that holds each field, its first bit there, and its bits.
FIELDS = {
    "sqe_fd": (0, 0, 32), "sqe_flags": (0, 32, 8), "sqe_opcode": (0, 40, 8),
    "sqe_ioprio": (0, 48, 16), "sqe_addr": (1, 0, 64), "sqe_len": (2, 0, 32),
    "sqe_file_index": (2, 32, 32), "sqe_off": (3, 0, 64), "sqe_op_flags": (4, 0, 32),
    "sqe_buf_index": (4, 32, 16), "cqe_flags": (4, 48, 16), "sqe_addr3": (5, 0, 64),
}


class Operation(NamedTuple):
    name: str
    subcall: int
    stands_for: list[str]  # syscalls; it has the classes and traits of the first
    description: Lowered


def field_node(lowering: Lowering, name: str) -> int:
    tables = lowering.tables
    index, shift, bits = FIELDS[name]
    if shift == 0:
        flags = flags_of("signed" * (name == "sqe_fd"))
        return tables.add(Node("argument", 0, bits // 8, flags=flags).of(index=index))
    whole = tables.add(Node("argument", 0, 8).of(index=index))
    shifted = lowering.binary(">>", whole, tables.number(shift))
    if shift + bits == 64:
        return shifted
    return lowering.binary("&", shifted, tables.number((1 << bits) - 1))


def operations_of(lowering: Lowering) -> Iterator[Operation]:
    library = lowering.library
    declared = {
        name: trees[0] for (space, name), trees in library.declared.items() if space == "operation"
    }
    opcodes = library.find("type", "ring_operation", lowering.abi)
    if not opcodes or COMMON not in declared:
        return
    subcalls = SPECIAL_SUBCALLS | {
        item.name.removeprefix("IORING_OP_").lower(): item.value + 1
        for item in lowering.items(opcodes)
    }
    common = declared.pop(COMMON).children[0]
    unsigned = Tree("named", common.where, "u64")
    env = Env({name: Binding(field_node(lowering, name), unsigned) for name in FIELDS})
    for name, tree in declared.items():
        if name not in subcalls:
            raise tree.error(f"ring_operation has no IORING_OP_{name.upper()}")
        own, *syscalls = tree.children
        body = Tree("block", tree.where, "", own.children + common.children)
        description = lowering.syscall(body, env)._replace(registers=6)
        yield Operation(name, subcalls[name], [item.text for item in syscalls], description)
