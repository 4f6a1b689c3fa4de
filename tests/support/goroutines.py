"""Compares the goroutines of --blocked with those of runtime.Stack."""

import re
from typing import Any

from .blocked import look
from .processes import Child, start, wait_for

Goroutines = dict[int, dict[str, Any]]

HEADER = re.compile(r"goroutine (\d+) \[([^,\]]+)")
FRAME = re.compile(r"^(?:created by (\S+).*|(\S+)\((.*)\))\n\t(.+):(\d+)", re.MULTILINE)


def start_go(*command: Any, **popen: Any) -> Child:
    """Starts a program of tests/programs/go."""
    child = start(*command, **popen)
    assert child.read_line() == "ready"
    return child


def own_answer(child: Child) -> Goroutines:
    """What runtime.Stack says of each goroutine but the one that asks, in the form of our JSON."""
    child.send()
    lines = []
    while (line := child.read_line()) != "end":
        assert child.poll() is None
        lines.append(line)
    found: Goroutines = {}
    for text in "\n".join(lines).strip().split("\n\n")[1:]:
        header = HEADER.match(text)
        assert header
        goroutine: dict[str, Any] = {"wait_reason": header[2].removesuffix(" (scan)"), "stack": []}
        for creator, function, arguments, file, number in FRAME.findall(text):
            frame = {"function": creator or function, "file": file, "line": int(number)}
            if creator:
                goroutine["created_by"] = frame
            else:
                inlined = {"inlined": True} if arguments == "..." else {}
                goroutine["stack"].append({"language": "go", **frame, **inlined})
        found[int(header[1])] = goroutine
    return found


def programs_own(objects: list[dict[str, Any]]) -> Goroutines:
    """The same from our JSON. The main goroutine is the one that asks."""
    return {item["id"]: {key: item[key] for key in ("wait_reason", "stack", "created_by")
                         if key in item}
            for item in objects if item["id"] != 1 and not item.get("runtime")}


def while_still(child: Child, action: Any) -> tuple[Goroutines, Any]:
    """The program's own answer, and what `action` returned while that held."""
    def attempt() -> Any:
        before = own_answer(child)
        if any(each["wait_reason"] in ("running", "runnable") for each in before.values()):
            return None
        result = action()
        return (before, result) if own_answer(child) == before else None

    answers: tuple[Goroutines, Any] = wait_for(attempt, "the goroutines to hold still")
    return answers


def goroutines(*options: Any) -> list[dict[str, Any]]:
    return look(*options).json("goroutine")


def check_waits(child: Child, pid: int | None = None) -> list[dict[str, Any]]:
    """Checks `goroutines waits`, and returns the objects."""
    expected, found = while_still(child, lambda: goroutines("-p", pid or child.pid))
    assert programs_own(found) == expected
    assert {item["pid"] for item in found} == {pid or child.pid}
    assert {item["wait_reason"] for item in found} >= {
        "chan receive", "chan send", "chan receive (nil chan)", "select", "select (no cases)",
        "sleep", "sync.Cond.Wait", "IO wait", "syscall", "GC sweep wait"}
    assert any(frame.get("inlined") for item in found for frame in item["stack"])
    return list(found)


def check_churn(objects: list[dict[str, Any]]) -> set[str]:
    """Checks each stack of `goroutines churn`, and returns the states of those that were known."""
    assert len({item["id"] for item in objects}) == len(objects) > 27
    states = set()
    for item in objects:
        names = [frame.get("function") for frame in item["stack"]]
        recursion = [name for name in names if name in ("main.left", "main.right")]
        assert None not in names or names == [None], item
        assert len(set(recursion)) <= 1, item
        if recursion:
            assert names[-1] in ("main.alternate", recursion[0]), item
            states.add("spinning" if "main.spin" in names else item["wait_reason"])
        if "main.spin" in names:
            assert len(recursion) == 301
    return states
