"""Steers tests/programs/on_cue.c."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from .build import program
from .processes import Child, start


def run(*command: Any) -> str:
    return subprocess.run(list(map(str, command)), capture_output=True, text=True,
                          check=True).stdout


def copy_of_program(name: str) -> Path:
    return Path(shutil.copy(program("on_cue"), name)).resolve()


def library(name: str) -> Path:
    """A library whose one function has that name, and makes the marked call."""
    Path(f"{name}.c").write_text(f"#include <unistd.h>\nvoid {name}(void) {{ close(4242); }}\n")
    run("cc", "-shared", "-fPIC", f"{name}.c", "-o", f"{name}.so")
    return Path(f"{name}.so").resolve()


def cue(child: Child, *lines: str) -> None:
    """Returns when all have been done."""
    for line in lines:
        child.send(f"{line}\n" + ("wait\n" if line.startswith("exec") else ""))
        assert child.stdout and child.stdout.readline() == b"\n"


def start_on_cue(*command: Any) -> Child:
    child = start(*(command or [program("on_cue")]))
    cue(child, "wait")
    return child
