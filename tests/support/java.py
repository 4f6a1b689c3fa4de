"""Steers tests/programs/java/Stacks.java, and compares stacks with what it says of them."""

from pathlib import Path
from typing import Any

from .build import built
from .lines import Trace
from .processes import Child

Frame = tuple[str, str, int]
UNKNOWN: Frame = ("", "", 0)
CARRIER = "jdk.internal.vm.Continuation.run"
DELETES = ("-e", "trace=unlink,unlinkat")


def java_command(folder: Path, *options: str) -> list[Any]:
    classes = Path(built("tests/programs/java/Stacks.class")).parent
    return [folder / "java", *options, "-cp", classes, "Stacks"]


def play(java: Child, scenario: str) -> dict[str, list[Frame]]:
    """Returns the JVM's own stacks so far, by their names."""
    java.send(f"{scenario}\n")
    stacks = {}
    while line := java.read_line():
        name, *frames = line.split(" ")
        parts = (frame.split(":") for frame in frames)
        stacks[name] = [(function, file, int(number)) for function, file, number in parts]
    return stacks


def java_frames(event: dict[str, Any]) -> list[Frame]:
    return [(frame.get("function", ""), frame.get("file", ""), frame.get("line", 0))
            for frame in event["stack"] if frame.get("language") == "java"]


def marked_calls(run: Trace, kind: str = "marker") -> list[tuple[str, dict[str, Any]]]:
    """Each deletion of a file that is named after a stack, with that name."""
    return [(path, call) for call in run.json("syscall") for path in call["args"].values()
            if str(path).startswith(f"/{kind}/")]


def above_delete(call: dict[str, Any]) -> list[Frame]:
    """The frames that called File.delete; all of them if that one is unknown."""
    frames = java_frames(call)
    functions = [function for function, _, _ in frames]
    wanted = "java.io.File.delete"
    return frames[functions.index(wanted) + 1:] if wanted in functions else frames


def above_carrier(frames: list[Frame]) -> list[Frame]:
    """A virtual thread's own frames."""
    return frames[:[function for function, _, _ in frames].index(CARRIER)]


def agrees(found: list[Frame], expected: list[Frame]) -> bool:
    """Whether they are equal, if each unknown frame may stand for any number of them."""
    if UNKNOWN not in found:
        return found == expected
    known = found.index(UNKNOWN)
    return found[:known] == expected[:known] and any(
        agrees(found[known + 1:], expected[start:]) for start in range(known, len(expected) + 1))
