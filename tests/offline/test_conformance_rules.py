"""The conformance check accepts only what a reference confirms."""

import pytest

from conformance import coverage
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


@pytest.mark.parametrize("without, gaps, passes, said", [
    ("pkeys", {"no-success": ["pkey_alloc"]}, True, "left out: x86_64 successes, as the CPU"),
    ("pkeys", {"no-success": ["pkey_alloc", "read"]}, False, "no-success (1): read"),
    ("pkeys", {"not-made": ["pkey_alloc"]}, False, "FAIL coverage, x86_64 not-made"),
    ("pseudo_terminals", {"not-made": ["ioctl"]}, True, "as terminal_ioctls did not run"),
])
def test_a_missing_feature_excuses_only_what_needs_it(monkeypatch, capsys, without, gaps, passes,
                                                      said):
    monkeypatch.setattr(coverage, "why_absent",
                        lambda feature: "the CPU has none" if feature == without else None)
    assert coverage.judge_gaps("x86_64", gaps) == passes
    assert said in capsys.readouterr().out
