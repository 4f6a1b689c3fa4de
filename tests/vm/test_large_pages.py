"""A kernel with pages of 16 KiB. It runs no 32-bit programs."""

import mmap

from live.test_thread_fates import test_showing_a_blocked_call_faults_in_no_page  # noqa: F401
from support import program, run_tracer, trace


def test_the_pages_are_large_and_the_programs_load():
    assert mmap.PAGESIZE == 16384
    assert run_tracer("--check").stdout.endswith("This machine can trace.\n")


def test_a_program_gives_the_lines_that_it_predicts():
    result = trace(program("predicted"))
    predicted = result.stdout.splitlines()
    assert predicted and [line for line in result.texts() if line in predicted] == predicted


def test_labels_stacks_and_the_summary():
    result = trace("-C", "-y", "-k", "-e", "getppid,openat", program("call_loop"), 3000)
    assert (len(result.calls("getppid")), result.lost) == (3000, 0)
    assert result.summary["getppid"] == (3000, 0)
    assert "AT_FDCWD</" in result.text and "(main+0x" in result.text
