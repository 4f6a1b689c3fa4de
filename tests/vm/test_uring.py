"""io_uring's tracepoints and types differ from kernel to kernel."""

import pytest

from support import program, trace
from support.uring import SCENES, Mix, check_attach, check_scene


@pytest.mark.parametrize("scene,flags", SCENES)
def test_each_scene_gives_the_lines_that_its_program_predicts(scene, flags):
    check_scene(program("uring"), scene, flags)


@pytest.mark.parametrize("seed", [3, 4, 5], ids=["plain", "sqpoll", "deferred"])
def test_a_mix_of_operations_adds_up(seed):
    mix = Mix(seed, 60, "-e", "%uring")
    mix.excuse_closed_rings()
    mix.check_lines()


def test_a_32_bit_program():
    check_scene(program("uring", 32), "files", 0)


def test_a_ring_from_before_the_attach():
    check_attach()


def test_the_hooks_load_with_stacks():
    result = trace("-k", "-y", "-e", "uring:nop", program("uring"), "links")
    assert "uring:nop()" in result.text and "(links+0x" in result.text


def test_a_trace_without_the_option_says_what_it_missed():
    assert "add --io-uring" in trace("-e", "none", program("uring"), "links").stderr
