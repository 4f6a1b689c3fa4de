"""Finds what descriptions export and no C++ uses. Each export costs tables and rebuilds."""

import re
from pathlib import Path

from .facts import stored_members
from .parser import parse
from .syntax import Tree

CPP_NAME = re.compile(r"\b(?:type|field|constant)::\w+")


def unused_names(declaration: Tree, used: set[str]) -> list[str]:
    if declaration.kind == "const":
        names = [item.text for item in declaration.children]
        return [name for name in names if f"constant::{name.lower()}" not in used]
    name = declaration.text
    fields = (f"field::{name}_{member.text}" for member in stored_members(declaration))
    return [name] if used.isdisjoint([f"type::{name}", *fields]) else []


def unused_exports(descriptions: list[Path], sources: list[Path]) -> list[str]:
    used = {name for source in sources for name in CPP_NAME.findall(source.read_text())}
    return [
        f"{declaration.where}: no C++ uses '{name}'; do not export it"
        for path in descriptions
        for declaration in parse(path) if "export" in declaration.marks
        for name in unused_names(declaration, used)
    ]
