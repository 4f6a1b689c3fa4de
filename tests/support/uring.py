"""Checks of --io-uring that every kernel must pass; the live tests and the guests both run them."""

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
