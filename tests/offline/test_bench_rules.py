"""The benchmark fails on a regression, and on nothing else that it measures."""

import itertools

import pytest

from bench.measuring import Bar, Bench
from bench.release import compare


def failures_of(ours, release):
    bench = Bench(None, 1, [], "the release")
    turns = {True: itertools.cycle(release), False: itertools.cycle(ours)}
    compare(bench, "", "s", lambda tracer: {"replay": next(turns[tracer == bench.baseline])}, 21)
    return bench.failed


@pytest.mark.parametrize("ours, failures", [
    ([1.10, 1.11, 1.12], ["replay regressed"]), ([1.02, 1.00, 1.01], []), ([0.5], []),
    ([0.7, 1.1, 1.5, 0.9, 1.3], [])])
def test_only_a_difference_beyond_the_noise_is_a_regression(ours, failures):
    assert failures_of(ours, [1.00, 1.01, 0.99]) == failures


def test_a_missed_goal_is_listed_and_fails_nothing():
    bench = Bench(None, 1, [], "the release")
    bench.show("slow", 3, "x", Bar(2))
    assert (bench.missed, bench.failed) == (["slow"], [])
