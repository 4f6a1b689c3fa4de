"""The conformance check accepts only what a reference confirms."""

import pytest

from conformance.compare import across_runs, by_either
from conformance.runs import Run


@pytest.mark.parametrize("ours, right", [
    ("f(NEW_FLAG, {a=1, b=2}) = 0", True),
    ("f(NEW_FLAG, {a=1, b=3}) = 0", False),
    ("f(NEW_FLAG, {a=1}) = 0", False),
    ("f(WRONG_FLAG, {a=1, b=2}) = 0", False),
    ("f(NEW_FLAG, {a=1, b=2}) = 1", False),
    ("f(NEW_FLAG, 0xffd0) = 0", False),
])
def test_each_field_of_a_32_bit_line_needs_one_of_the_two_straces(ours, right):
    current = Run({"1": ["f(NEW_FLAG, 0xffd0) = 0"]}, {"1": [ours]})
    older = Run({"1": ["f(0x8, {a=1, b=2}) = 0"]}, {"1": [ours]})
    assert [pair.right for pair in by_either(current, older)] == [right]


@pytest.mark.parametrize("alone, wrong", [
    (['open("/a", 0x7f99) = 5'], 0),
    (['open("", 0x7f99) = 5'], 1),
    (["open(0x7f00, 0x7f99) = 5"], 1),
    ([], 1),
    (['open("/a", 0x7f99) = 5', "--- SIGKILL ---"], 1),
])
def test_a_run_without_strace_may_differ_in_numbers_only(alone, wrong):
    pairs = across_runs([{"1": ['open("/a", 0x7f10) = 3']}], {"1": alone})
    assert sum(not pair.right for pair in pairs) == wrong
