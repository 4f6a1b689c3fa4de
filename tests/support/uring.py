"""Checks of --io-uring that every kernel must pass; the live tests and the guests both run them."""

import os
import re
from collections import Counter
from typing import Any, NamedTuple

from .build import program
from .processes import start
from .tracer import attach, trace

SQPOLL, SQE128 = 2, 1024
# The scenarios of tests/programs/uring.c that predict their lines.
SCENES = [("files", 0), ("files", SQPOLL), ("files", SQE128), ("fixed", 0), ("links", 0),
          ("waits", 0), ("namesakes", 0), ("sockets", 0), ("overflow", 0)]


def ended_operations(result):
    return [line for line in result.lines if line.startswith("uring:") and line[-4:] != "...>"]


def check_scene(executable, scene, flags):
    result = trace("-y", "-e", "%uring", executable, scene, flags)
    # A multishot operation is still there when its program ends.
    shown = [line for line in ended_operations(result) if "<unfinished ...>" not in line]
    predicted = result.stdout.splitlines()
    assert predicted and sorted(shown) == sorted(predicted), result.text


def check_attach():
    """One round of reads was submitted before the attach, and the next is left waiting."""
    target = start(program("uring"), "pending", 2)
    pipe = target.read_line()
    tracer = attach("-e", "%uring", "-p", target.pid)
    target.send("x")
    target.read_line()
    tracer.wait_for_text("<unfinished ...>")
    result = tracer.interrupt()
    assert [line for line in result.lines if "<unfinished" not in line] == [
        "uring:completion(<submission not seen>, opcode=IORING_OP_READ, user_data=0x2a) = 1"
    ] * 2 + [f"uring:read({pipe} <detached ...>"] * 2, result.text


OPCODES = {-1: "completion", 0: "nop", 6: "poll_add", 7: "poll_remove", 11: "timeout",
           14: "async_cancel", 15: "link_timeout", 22: "read", 23: "write", 26: "send", 27: "recv",
           31: "provide_buffers", 36: "unlinkat", 40: "msg_ring", 47: "send_zc"}
# Before Linux 6.4, the buffers of a buffer ring are not shown.
SHOWS_RING_BUFFERS = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (6, 4)


class MixLine(NamedTuple):
    user_data: int
    name: str
    outcome: str  # A result, "?" or "left".
    data: str


class Mix:
    """One run of tests/programs/uring_mix.c: the lines that it expects, and those of its trace."""

    def __init__(self, seed: int, scenes: int, *options: str) -> None:
        self.result = trace("-f", "--format=json", *options, program("uring_mix"), seed, scenes)
        self.expected: Counter[MixLine] = Counter()
        for line in self.result.stdout.splitlines():
            user_data, opcode, outcome, data = line.split(" ")
            name = f"uring:{OPCODES[int(opcode)]}"
            data = data if SHOWS_RING_BUFFERS or name == "uring:read" else ""
            self.expected[MixLine(int(user_data), name, outcome, data)] += 1
        left = [item for item in self.result.json("io_uring_pending") if item.get("detached")]
        self.shown = Counter(map(self.line_of, self.result.json("io_uring") + left))

    def line_of(self, item: dict[str, Any]) -> MixLine:
        user_data, name = int(item["user_data"]) % 2**32, item["name"]
        if item.get("detached"):
            outcome = "left"
        elif "errno" in item:
            outcome = str(-item["errno"])
        else:
            outcome = "?" if item["ret"] is None else str(item["ret"])
        line = MixLine(user_data, name, outcome, "")
        # The program tells the data of only some.
        return line if line in self.expected else line._replace(data=str(item["args"].get("buf")))

    def excuse_closed_rings(self) -> None:
        """On a slow machine a process can end while its closed ring is being freed. A no-op that
        had ended unreported in that ring may then show as left waiting."""
        for line in self.shown - self.expected:
            ended = line._replace(outcome="?", data="")
            if (line.name, line.outcome) == ("uring:nop", "left") and ended in self.expected:
                self.shown[ended] += self.shown.pop(line)

    def check_lines(self) -> None:
        false, missing = self.shown - self.expected, self.expected - self.shown
        assert not false and not missing, f"false: {list(false)}, missing: {list(missing)}"

    def check_loss(self) -> None:
        lost = sum(item["calls"] for item in self.result.json("lost"))
        false, missing = self.shown - self.expected, self.expected - self.shown
        assert not false, f"false: {list(false)}"
        assert lost == missing.total(), f"lost {lost}, and {missing.total()} are missing"
        assert not lost or f"lost {lost} calls" in self.result.stderr, self.result.stderr
