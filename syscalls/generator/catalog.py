"""Which syscalls each ABI has, with their classes and descriptions."""

from fnmatch import fnmatchcase
from typing import NamedTuple

from .library import Library
from .lowering import Lowered, Lowering
from . import operations
from .env import Env
from .syntax import ABIS

# In the order of SyscallClass.
CLASSES = (
    "file", "desc", "net", "process", "signal", "ipc", "memory", "creds", "clock", "stat", "lstat",
    "fstat", "any_stat", "statfs", "fstatfs", "any_statfs", "pure", "wait",
)
# A page fault is listed as a call, with the number and subcall of pfx/records/faults.h.
FAULT = ("major_fault", 0xffffffff, 1)


class Syscall(NamedTuple):
    name: str
    number: int
    subcall: int
    classes: int
    traits: int
    description: Lowered | None
    stands_for: tuple[str, ...] = ()


def traits_of(library: Library) -> list[str]:
    return sorted(name for space, name in library.declared if space == "trait")


def effects_of(library: Library) -> list[str]:
    return sorted(name for space, name in library.declared if space == "effect")


def effect_bits(library: Library, constants: list[str]) -> dict[str, int]:
    """Of each effect's patterns, the last that matches a constant decides."""
    found: dict[str, int] = {}
    for bit, effect in enumerate(effects_of(library)):
        chosen: set[str] = set()
        for tree in library.declared["effect", effect]:
            for pattern in tree.children:
                glob = pattern.text.lstrip("!")
                matches = {name for name in constants if fnmatchcase(name, glob)}
                if not matches:
                    raise pattern.error(f"no enum or flags have a constant like {pattern.text}")
                chosen = chosen - matches if pattern.text.startswith("!") else chosen | matches
        found.update({name: found.get(name, 0) | 1 << bit for name in chosen})
    return found


def members_of(library: Library, space: str, name: str, abi: str) -> set[str]:
    return {item.text for tree in library.all(space, name, abi) for item in tree.children}


def bits(sets: list[set[str]], name: str) -> int:
    return sum(1 << bit for bit, members in enumerate(sets) if name in members)


def syscalls_of(lowering: Lowering) -> list[Syscall]:
    library, abi = lowering.library, lowering.abi
    class_members = [members_of(library, "class", name, abi) for name in CLASSES]
    trait_members = [members_of(library, "trait", name, abi) for name in traits_of(library)]

    def entry(name: str, number: int, subcall: int = 0, multiplexer: str = "") -> Syscall:
        classes, traits = bits(class_members, name), bits(trait_members, name)
        found = library.find("syscall", f"{multiplexer}.{name}", abi)
        found = found or library.find("syscall", name, abi)
        description = lowering.syscall(found.children[0], Env()) if found else None
        return Syscall(name, number, subcall, classes, traits, description)

    def operation_entry(operation: operations.Operation, number: int) -> Syscall:
        model = operation.stands_for[0] if operation.stands_for else ""
        traits = bits(trait_members, model) | 1 << traits_of(library).index(operations.TRAIT)
        return Syscall(
            f"uring:{operation.name}", number, operation.subcall, bits(class_members, model),
            traits, operation.description, tuple(operation.stands_for),
        )

    numbers = library.find("type", "syscall_numbers", abi)
    by_number: dict[int, str] = {}
    for item in lowering.items(numbers) if numbers else []:
        by_number.setdefault(item.value, item.name.partition("NR_")[2])
    direct = [entry(name, number) for number, name in sorted(by_number.items())]
    return direct + [
        entry(item.text, call.number, lowering.constant(item) or 0, call.name)
        for call in direct
        for subcalls in library.all("subcalls", call.name, abi)
        for item in subcalls.children
    ] + [
        operation_entry(operation, call.number)
        for call in direct if call.name == operations.MULTIPLEXER
        for operation in operations.operations_of(lowering)
    ] + ([entry(*FAULT)] if ("syscall", FAULT[0]) in library.declared else [])


def check_names(library: Library, catalog: dict[str, list[Syscall]]) -> None:
    known = {call.name for abi in ABIS for call in catalog[abi]}
    for (space, name), trees in library.declared.items():
        if space == "syscall" and name.rpartition(".")[2] not in known:
            raise trees[0].error(f"no ABI has a syscall named '{name}'")
        if space == "extend" and ("type", name) not in library.declared:
            raise trees[0].error(f"no enum or flags are named '{name}'")
        if space == "class" and name not in CLASSES:
            raise trees[0].error(f"no class is named '{name}'")
        for item in (item for tree in trees for item in tree.children if space == "trait"):
            if item.text not in known:
                raise item.error(f"no ABI has a syscall named '{item.text}'")
