"""Writes the C++: constant tables that need no relocation, and a header for each file."""

from pathlib import Path
from typing import Iterable

from .catalog import Syscall
from .expressions import Absent
from .facts import stored_members
from .headers import BANNER
from .lowering import Lowered, Lowering
from .env import Env
from .syntax import ABIS, Tree
from .tables import MASK64, Tables

FORMATTER = "void {}(Walker& walker, const Subject& subject);\n"


def rows(values: Iterable[str]) -> str:
    return "{\n" + "".join(f"{value},\n" for value in values) + "}"


def braced(values: Iterable[object]) -> str:
    return "{" + ",".join(map(str, values)) + "}"


def namespace(name: str, body: str) -> str:
    return f"namespace pfx::{name} {{\n{body}}}\n" if body else ""


class Exports:
    """The names that one description file offers to formatters."""

    def __init__(self, declarations: list[Tree], lowerings: list[Lowering]) -> None:
        self.lowerings = lowerings
        self.types: dict[str, list[int]] = {}
        self.fields: dict[str, list[int]] = {}
        self.constants: dict[str, list[int]] = {}
        trees = (tree for declaration in declarations for tree in declaration.walk())
        self.formatters = sorted({tree.text for tree in trees if tree.kind == "format"})
        for declaration in declarations:
            if "export" in declaration.marks:
                for column, lowering in enumerate(lowerings):
                    self.add(declaration, column, lowering)

    def add(self, declaration: Tree, column: int, lowering: Lowering) -> None:
        def put(table: dict[str, list[int]], name: str, value: int) -> None:
            table.setdefault(name, [0] * len(ABIS))[column] = value

        if declaration.kind == "const":
            for item in declaration.children:
                value = lowering.constant(item)
                put(self.constants, item.text.lower(), MASK64 if value is None else value & MASK64)
            return
        name = declaration.text
        self.types.setdefault(name, [0] * len(ABIS))
        found = lowering.library.find("type", name, lowering.abi)
        if not found:
            return
        env = Env(in_memory=True)
        try:
            put(self.types, name, lowering.type(Tree("named", found.where, name), env))
        except Absent:
            return
        if found.kind == "struct":
            inner = lowering.struct_env(found, env)
            for member in reversed(list(stored_members(found))):
                try:
                    put(self.fields, f"{name}_{member.text}", lowering.member(member, inner, True))
                except Absent:
                    continue

    def header(self) -> str:
        constants = "".join(
            f"inline constexpr uint64_t {name} = {values[0]}U;\n" if len(set(values)) == 1 else
            f"inline constexpr PerAbi {name}{{{braced(f'{value}U' for value in values)}}};\n"
            for name, values in self.constants.items()
        )
        return (
            f'{BANNER}#pragma once\n#include "pfx/decode/walker.hpp"\n'
            + namespace("type", "".join(f"extern const TypeId {n};\n" for n in self.types))
            + namespace("field", "".join(f"extern const FieldId {n};\n" for n in self.fields))
            + namespace("constant", constants)
            + namespace("format", "".join(map(FORMATTER.format, self.formatters)))
        )

    def definitions(self) -> str:
        return "".join(
            namespace(space, "".join(
                f"extern const {kind} {name}{{{braced(nodes)}}};\n" for name, nodes in table.items()
            ))
            for space, kind, table in (
                ("type", "TypeId", self.types), ("field", "FieldId", self.fields)
            )
        )


def schema_source(
    tables: Tables, descriptions: list[Lowered], exports: Iterable[Exports], effects: dict[str, int]
) -> str:
    exports = list(exports)
    types = (braced([braced(nodes)]) for export in exports for nodes in export.types.values())
    nodes = (
        braced((f"Kind::{node.kind}", *node[1:5], braced(node.operands))) for node in tables.nodes
    )
    effects_by_name = {tables.names[name]: bits for name, bits in effects.items()}
    entry_effects = (str(effects_by_name.get(entry.name, 0)) for entry in tables.entries)
    entries = (f"{{{entry.value}U,{entry.name},{entry.node}}}" for entry in tables.entries)
    names = "".join(f'"{name}"\n'.replace("?", r"\?") for name in tables.names)
    cases = "".join(
        f"case {index}: return format::{name}(walker, subject);\n"
        for name, index in tables.formatters.items()
    )
    return (
        f'{BANNER}#include "pfx/decode/schema.hpp"\n'
        + namespace("format", "".join(map(FORMATTER.format, tables.formatters)))
        + namespace("schema", (
            f"const Node nodes[] = {rows(nodes)};\n"
            f"const NodeId links[] = {rows(map(str, tables.links))};\n"
            f"const Entry entries[] = {rows(entries)};\n"
            f"const uint32_t entry_effects[] = {rows(entry_effects)};\n"
            f"const char name_pool[] = {names};\n"
            f"const Description descriptions[] = {rows(map(braced, descriptions))};\n"
            f"const TypeId all_types[] = {rows(types)};\n"
            "const std::span<const TypeId> exported_types = all_types;\n"
            "void run_formatter(uint32_t index, [[maybe_unused]] Walker& walker,\n"
            "[[maybe_unused]] const Subject& subject) {\n"
            f"switch (index) {{\n{cases}}}\n}}\n"
        ))
        + "".join(export.definitions() for export in exports)
    )


def catalog_source(
    catalog: dict[str, list[Syscall]], descriptions: dict[Lowered, int], errnos: dict[str, int],
    tables: Tables,
) -> str:
    """The rows that src/syscalls/catalog.cpp includes."""
    def roles_of(call: Syscall) -> int:
        arguments, result, _ = call.description or Lowered(0)
        return tables.nodes[arguments].roles | tables.nodes[result].roles

    text = BANNER
    for abi, calls in catalog.items():
        text += f"constexpr Syscall {abi}_calls[] = " + rows(
            braced((
                call.traits, roles_of(call), call.number, call.classes, index,
                descriptions[call.description] if call.description else 0, call.subcall,
                len(call.name), f'{{"{call.name}"}}',
            ))
            for index, call in enumerate(calls)
        ) + ";\n"
    stand_ins = sorted({
        (call.subcall, name)
        for calls in catalog.values() for call in calls for name in call.stands_for
    })
    stand_in_rows = rows(f'{{{subcall}, "{name}"}}' for subcall, name in stand_ins)
    text += f"constexpr StandIn stand_ins[] = {stand_in_rows};\n"
    errno_rows = rows(f'{{{number}, "{name}"}}' for name, number in errnos.items())
    return text + f"constexpr ErrnoName errno_names[] = {errno_rows};\n"


def write_if_changed(path: Path, text: str) -> None:
    """Leaving a file alone spares all that depends on it a rebuild."""
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
