"""Writes the C++ enums and views that the generator and the decoder must agree on."""

from typing import Iterable

from .vocabulary import (
    DIRECTIONS, FLAG_NAMES, HOLDINGS, ID_KINDS, KINDS, OPERATOR_NAMES, RADIX_NAMES, ROLES, TEXTS,
    Kind,
)

BANNER = "// Generated from the syscall descriptions.\n"
PREAMBLE = f"{BANNER}#pragma once\n#include <cstdint>\n"


def enum(head: str, names: Iterable[str]) -> str:
    return f"enum {head} {{\n" + "".join(f"  {name},\n" for name in names) + "};\n"


def bits(names: Iterable[str]) -> list[str]:
    return [f"{name} = 1ULL << {bit}" for bit, name in enumerate(names)]


def node_enums() -> str:
    return f"{PREAMBLE}namespace pfx::schema {{\n" + "".join((
        enum("class Kind : uint8_t", KINDS),
        enum("class Operator : uint8_t", OPERATOR_NAMES.values()),
        enum("class TextKind : uint8_t", TEXTS),
        enum("class Direction : uint8_t", DIRECTIONS),
        enum("Holds : uint8_t", bits(f"holds_{name}" for name in HOLDINGS)),
        enum("class Flag : uint32_t", bits(FLAG_NAMES.values())),
    )) + "}\n"


def view(name: str, kind: Kind) -> str:
    title = name.title().replace("_", "")
    text = (
        f"// {kind.meaning}.\nstruct {title} : View {{\n"
        f"  {title}(const Node& viewed) : View{{viewed}} {{}}\n"
    )
    for index, operand in enumerate(kind.operands):
        text += f"  uint32_t {operand}() const {{ return node.operands[{index}]; }}\n"
    if kind.variety:
        type_name = kind.variety.split()[0]
        text += f"  {kind.variety}() const {{ return static_cast<{type_name}>(node.variety); }}\n"
    return text + "};\n"


def node_views() -> str:
    """For pfx/decode/schema.hpp, which declares Node and View before it includes this."""
    views = (view(name, kind) for name, kind in KINDS.items() if kind.operands or kind.variety)
    checks = (
        f"static_assert(static_cast<int>({enum_name}::{name}) == {value});\n"
        for enum_name, names in (("Radix", RADIX_NAMES), ("IdKind", ID_KINDS))
        for value, name in enumerate(names.values())
    )
    return f"{PREAMBLE}namespace pfx::schema::view {{\n{''.join(views)}{''.join(checks)}}}\n"


def meaning_enums(traits: Iterable[str], effects: Iterable[str]) -> str:
    return f"{PREAMBLE}namespace pfx {{\n" + "".join((
        enum("class Trait : uint64_t", bits(traits)),
        enum("class Role : uint8_t", ROLES),
        enum("class Effect : uint32_t", bits(effects)),
    )) + "}\n"
