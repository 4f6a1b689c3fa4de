"""Fails if a folder includes one that stands above it, if headers of bpf/ include each other, or
if two headers define one type.

Run it from the project's root.
"""

import re
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Iterator

# From the bottom up. A folder includes only itself and those before it.
LAYERS = """
    base
    records syscalls events
    decode plan target capture process store
    io symbols runtimes filter
    formats formats/text formats/json formats/perfetto summary top
    reports requests failures blocked
    sources control
    session
    cli
""".split()
INCLUDE = re.compile(r'^#include "pfx/(.+)/[^/]+"', re.MULTILINE)
DEFINITION = re.compile(r"^(namespace|class|struct|enum class) ([\w:]+) [^;\n]*?{", re.MULTILINE)


def rank_of(folder: str) -> int | None:
    """A subfolder that is not listed counts as its parent."""
    while folder and folder not in LAYERS:
        folder = folder.rpartition("/")[0]
    return LAYERS.index(folder) if folder else None


def faults_under(root: Path) -> Iterator[str]:
    for path in sorted(root.glob("*/**/*.[ch]*")):
        folder = str(path.parent.relative_to(root))
        rank = rank_of(folder)
        if rank is None:
            yield f"{path}: the folder {folder} is not in LAYERS; give it a place there"
            continue
        for included in INCLUDE.findall(path.read_text()):
            if (rank_of(included) or 0) > rank:
                yield f"{path}: {folder} includes {included}, which stands above it"


def cycles_among(folder: Path) -> Iterator[str]:
    includes = {
        path.name: re.findall(r'^#include "([^/]+)"', path.read_text(), re.MULTILINE)
        for path in folder.glob("*.h")
    }
    try:
        TopologicalSorter(includes).prepare()
    except CycleError as cycle:
        yield f"{folder}: these include each other: {', '.join(sorted(set(cycle.args[1])))}"


def twin_types_under(root: Path) -> Iterator[str]:
    """The linker would silently give both the constructors of one."""
    homes: dict[str, Path] = {}
    for path in sorted(root.glob("**/*.hpp")):
        namespace = ""
        for kind, name in DEFINITION.findall(path.read_text()):
            if kind == "namespace":
                namespace = name
            elif (home := homes.setdefault(f"{namespace}::{name}", path)) != path:
                yield f"{path}: {home} defines {name} too"


if __name__ == "__main__":
    faults = [*faults_under(Path("include/pfx")), *faults_under(Path("src")),
              *cycles_among(Path("bpf")), *twin_types_under(Path("include/pfx"))]
    sys.exit("\n".join(faults) or None)
