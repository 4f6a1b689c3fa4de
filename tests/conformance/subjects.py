"""The commands that are traced."""

import platform
from pathlib import Path

from support import built
from support.features import why_absent

from .exceptions import PROGRAMS
from .runs import Subject

WORKLOADS = Path(__file__).parent / "workloads"
# Several processes or threads race in these, so no two runs make the same calls.
TIMING_DEPENDENT = {"bash", "curl", "git", "make", "python_threads", "redis", "ps"}


def own_names() -> list[str]:
    names = sorted(path.stem for path in PROGRAMS.glob("*.c"))
    return names if platform.machine() == "x86_64" else []


def runnable_bits() -> list[int]:
    return [64] if why_absent("i386") else [64, 32]


def own_subject(name: str, bits: int) -> Subject:
    path = built(f"tests/conformance/programs/{name}{'-32' if bits == 32 else ''}")
    return Subject(name, [path], bits, own=True)


def real_subjects() -> list[Subject]:
    commands = {
        "ls": ["ls", "-laR", "/usr/include/linux/netfilter", "/dev/null"],
        "find": ["find", "/usr/include/linux", "-name", "if_*", "-size", "+4k", "-ls"],
        "grep": ["grep", "-rc", "define", "/usr/include/asm-generic"],
        "ip": ["ip", "address"],
        "ps": ["ps", "-o", "pid,user,stat,args", "-p", "1"],
    }
    for script in sorted(WORKLOADS.glob("*.sh")):
        commands[script.stem] = ["bash", "-e", str(script)]
    for script in sorted(WORKLOADS.glob("python*.py")):
        commands[script.stem] = ["python3", "-B", str(script)]
    return [Subject(name, command, repeatable=name not in TIMING_DEPENDENT)
            for name, command in commands.items()]
