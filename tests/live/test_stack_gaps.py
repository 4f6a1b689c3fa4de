"""Stacks are right, or say that they are not known, where records, pages or tables are missing."""

import signal
from pathlib import Path

import pytest

from support import attach, blocked_in, program, start_waiting, stopped, trace, wait_for
from support.cues import copy_of_program, cue, library, run, start_on_cue
from support.stacks import PLAIN, own_functions, stacks_of


def stack_after_loss(target, before, unseen, after):
    """The `unseen` cues are given while the kernel's buffer is full."""
    tracer = attach("-k", "-f", "-e", "close", "--buffer-size", "64K", "-p", target.pid)
    cue(target, *before)
    tracer.wait_for_text("close(4242)")
    with stopped(tracer.pid):
        cue(target, "fork 1000", *unseen)
    wait_for(lambda: cue(target, after) or tracer.text.count("close(4242)") > 1)
    result = tracer.interrupt()
    assert "fork, exec or exit events" in result.stderr
    return stacks_of(result)[1]


def test_mappings_heal_after_a_lost_exec():
    first, second = copy_of_program("first"), copy_of_program("second")
    target = start_on_cue("setarch", "-R", first)
    stack = stack_after_loss(target, ["call"], [f"exec {second}"], "call")
    assert own_functions(stack, second) == ["marked_call", "main", "_start"]


def test_mappings_heal_after_a_library_was_replaced_unseen():
    old, new = library("old"), library("new")
    stack = stack_after_loss(start_on_cue(), [f"load {old}", "run old"], ["unload", f"load {new}"],
                             "run new")
    assert own_functions(stack, new) == ["new"] and not own_functions(stack, old)


@pytest.mark.parametrize("event", ["close(4242)", "--- SIGUSR1", "<detached ...>"])
def test_a_stack_goes_on_beyond_pages_that_are_not_there(event):
    target = start_on_cue()
    options = ["-k", "-e", "close,read", "-p", target.pid]
    tracer = attach(*options) if "detached" not in event else None
    cue(target, "holes")
    wait_for(lambda: blocked_in(target.pid, 0))
    tracer = tracer or attach(*options)
    stack = stacks_of(tracer.interrupt(signal.SIGTERM), event)[-1]
    assert own_functions(stack, program("on_cue"))[-5:] == ["beyond_holes"] * 3 + ["main", "_start"]


@pytest.mark.parametrize("linker", ["bfd", "lld"])
@pytest.mark.parametrize("dwarf", [4, 5])
def test_lines_do_not_come_from_code_that_the_linker_discarded(linker, dwarf):
    unused = "".join(f"  sum += sum * {number};\n" for number in range(1500))
    Path("app.c").write_text("#include <unistd.h>\nvolatile int sum;\n"
                             "static void inner(void) {\n  close(4242);\n}\n"
                             "int main(void) {\n  inner();\n  return sum;\n}\n"
                             f"void unused(void) {{\n{unused}}}\n")
    run("cc", f"-gdwarf-{dwarf}", "-fPIE", "-pie", "-ffunction-sections", "-Wl,--gc-sections",
        f"-fuse-ld={linker}", "app.c", "-o", "app")
    [stack] = stacks_of(trace("-kk", "-e", "close", "./app"))
    own = [(frame.function, frame.source) for frame in stack if frame.module.endswith("/app")]
    assert own == [("inner", "app.c:4"), ("main", "app.c:7"), ("_start", None)]


def test_a_stripped_program_is_named_by_its_gnu_debugdata():
    run("objcopy", "--only-keep-debug", program("stacks"), "symbols")
    run("objcopy", "--strip-debug", "symbols")
    run("xz", "symbols")
    run("objcopy", "--strip-all", "--add-section", ".gnu_debugdata=symbols.xz", program("stacks"),
        "app")
    [stack] = stacks_of(trace("-k", "-e", "close", "./app", "plain"))
    assert own_functions(stack, Path("app").resolve()) == PLAIN


@pytest.mark.parametrize("options", [[], ["-Z"]], ids=["copied at entry", "copied at exit"])
def test_a_stack_that_changed_during_a_loss_is_whole_after_it(options):
    target = start_waiting(program("two_chains"))

    def close_in_chain(chain, calls):
        target.send(f"{chain} {calls}\n")
        target.read_line()

    tracer = attach("-k", *options, "-e", "close", "--buffer-size=256K", "-p", target.pid)
    for chain in 1, 2, 1:
        close_in_chain(chain, 3)
    wait_for(lambda: tracer.text.count("close(4001") == 6)
    with stopped(tracer.pid):
        close_in_chain(1, 500)
        close_in_chain(2, 3)
    wait_for(lambda: close_in_chain(2, 1) or tracer.text.count("close(4002") > 4)
    run = tracer.interrupt()
    assert run.lost > 0
    for fd, name in (4001, "first"), (4002, "second"):
        shown = {tuple(frame.function for frame in stack[1:8])
                 for stack in stacks_of(run, f"close({fd}")}
        assert shown == {(name,) * 6 + ("main",)}
