"""-k shows the recursion behind a stack overflow, wherever that has left the stack pointer."""

import pytest

from support import program, trace
from support.stacks import stacks_of

DEEPER = "... stack cut: deeper than --stack-size"


def overflow(place, frame_bytes, *options, bits=64):
    return trace("-f", "-k", "-e", "close", *options, program("overflowing", bits), place,
                 frame_bytes, status=0 if place == "handler" else -11)


def functions_under(result, event="--- SIGSEGV"):
    [stack] = stacks_of(result, event)
    return [frame.function for frame in stack]


@pytest.mark.parametrize("bits", [64, 32])
@pytest.mark.parametrize("place,frame_bytes", [
    ("main", 1000), ("main", 20000), ("thread", 1000), ("thread", 20000), ("neighbour", 20000),
    ("handler", 1000)])
def test_the_recursion_fills_the_copy(place, frame_bytes, bits):
    *frames, last = functions_under(overflow(place, frame_bytes, bits=bits))
    assert set(frames) == {"dive"} and last == DEEPER
    assert len(frames) >= 65536 // (frame_bytes + 100)


@pytest.mark.parametrize("place,frame_bytes,caller", [
    ("main", 10 << 20, "main"), ("main", 60 << 20, "main"), ("thread", 4 << 20, "dive_in_thread")])
def test_one_frame_that_is_larger_than_the_stack(place, frame_bytes, caller):
    frames = functions_under(overflow(place, frame_bytes))
    assert frames[0] == "dive" and caller in frames
    assert not frames[-1].startswith("...")


def test_a_larger_copy_reaches_the_start_of_the_recursion():
    frames = functions_under(overflow("thread", 20000, "--stack-size=2M"))
    assert frames.index("dive_in_thread") in range(50, 54)


def test_a_handler_on_another_stack_is_not_blamed_on_the_size_of_the_copy():
    frames = functions_under(overflow("handler", 1000), "close(4242)")
    assert "handle_overflow" in frames
    assert frames[-2:] == ["dive", "... stack cut: the rest could not be read"]
