"""Steers tests/programs/java/Stacks.java, and compares stacks with what it says of them."""

import functools
from pathlib import Path
from typing import Any

from .build import built
from .lines import Trace
from .processes import Child, blocked_in, threads_of, wait_for
from .tracer import Tracer, trace

Frame = tuple[str, str, int]
UNKNOWN: Frame = ("", "", 0)
CARRIER = "jdk.internal.vm.Continuation.run"
DELETES = ("-e", "trace=unlink,unlinkat")
# Code is compiled at known points, and none of it is freed while a slow tracer catches up.
STEADY = ("-Xbatch", "-XX:ReservedCodeCacheSize=1g")
AS_JSON = ("-f", "-k", "--format=json", *DELETES)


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


def play_and_catch_up(java: Child, tracer: Tracer, scenario: str) -> dict[str, list[Frame]]:
    """Returns once the tracer has decoded the scenario's calls."""
    done = f"/done/{scenario.split()[0]}"
    before = tracer.text.count(done)
    expected = play(java, scenario)
    wait_for(lambda: tracer.text.count(done) > before, f"the tracer to show {done}")
    return expected


def java_frames(event: dict[str, Any]) -> list[Frame]:
    return [(frame.get("function", ""), frame.get("file", ""), frame.get("line", 0))
            for frame in event["stack"] if frame.get("language") == "java"]


def marked_calls(run: Trace, kind: str = "marker") -> list[tuple[str, dict[str, Any]]]:
    """Each deletion of a file that is named after a stack, with that name."""
    return [(path, call) for call in run.json("syscall") for path in call["args"].values()
            if str(path).startswith(f"/{kind}/")]


def above_delete(call: dict[str, Any]) -> list[Frame]:
    """The frames that called File.delete; if that is unknown, all outside its package."""
    frames = java_frames(call)
    functions = [function for function, _, _ in frames]
    wanted = "java.io.File.delete"
    if wanted in functions:
        return frames[functions.index(wanted) + 1:]
    return [frame for frame in frames if not frame[0].startswith("java.io.")]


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


def assert_whole_stacks(run: Trace, expected: dict[str, list[Frame]]) -> None:
    """For the scenario `work`."""
    calls = marked_calls(run)
    assert {name for name, _ in calls} == {name for name in expected if "marker" in name}
    # On an emulated CPU, a copy of the stack can run out of time.
    calls = [(name, call) for name, call in calls if not call.get("cut_short")]
    for name, call in calls:
        assert above_delete(call) == expected[name], (above_delete(call), expected[name])
        assert "stack_truncated" not in call and "libc.so" in call["stack"][-1]["module"]
    inlined = {frame["function"] for _, call in calls for frame in call["stack"]
               if frame.get("inlined")}
    assert inlined and "java.lang.Thread.run" not in inlined

    # The JVM runs a class's initialiser from its native code.
    stack = next(call["stack"] for name, call in calls if expected[name][1][0].endswith("<clinit>"))
    at = next(at for at, frame in enumerate(stack) if "<clinit>" in frame.get("function", ""))
    assert stack[at + 1]["function"] == "call_stub" and "libjvm.so" in stack[at + 2]["module"]


def assert_null_checks(run: Trace, expected: dict[str, list[Frame]]) -> None:
    """For the scenario `faults`, which has one in the code of each tier."""
    stacks = [java_frames(signal) for signal in run.json("signal")]
    own = {tuple(stack) for stack in stacks if len(stack) > 1 and all(
        frame == UNKNOWN or frame[0].startswith(("Stacks.read", "Stacks.fault", "Stacks.main"))
        for frame in stack)}
    assert own == {tuple(stack) for name, stack in expected.items() if "fault" in name}, own


def assert_blocked_stacks(java: Child, pid: int) -> None:
    expected = play(java, "block")
    waiters = ["cold", "deoptimized", "parked", "compiled"]
    for tid in threads_of(pid):
        if Path(f"/proc/{pid}/task/{tid}/comm").read_text().strip() in waiters:
            wait_for(functools.partial(blocked_in, tid), "the thread to sleep")
    run = trace("--blocked", "--format=json", "-p", pid)
    threads = {thread["comm"]: thread for thread in run.json("blocked")}
    for name in waiters:
        assert java_frames(threads[name]) == expected[name], (threads[name], expected[name])
        assert "stack_truncated" not in threads[name]
