"""Random mixes of io_uring operations, against what their program knows of each.

PFX_SEED chooses other mixes.
"""

import os
from collections import Counter
from pathlib import Path

import pytest

from support import trace
from support.uring import Mix

pytestmark = pytest.mark.needs("io_uring")

SEED = 3 * int(os.environ.get("PFX_SEED", 1))
# A seed's remainder chooses the kind of ring.
SEEDS = pytest.mark.parametrize("seed", range(SEED, SEED + 3), ids=["plain", "sqpoll", "deferred"])


def check_summary(mix):
    rows = trace("--io-uring", "--replay", "calls", "-c", "--format=json").json("summary")
    ended = [line for line in mix.expected.elements() if line.outcome != "left"]
    failed = Counter(line.name for line in ended if line.outcome.startswith("-"))
    assert {row["name"]: (row["calls"], row["errors"]) for row in rows} == {
        name: (calls, failed[name]) for name, calls in Counter(line.name for line in ended).items()}

    rows = trace("--io-uring", "--replay", "calls", "--summary-by", "file",
                 "--format=json").json("summary")
    [row] = [row for row in rows if row["file"] == str(Path("written").resolve())]
    assert row["bytes_written"] == Path("written").stat().st_size


@SEEDS
def test_lines_and_summaries_are_what_the_program_did(seed):
    mix = Mix(seed, 60, "-e", "%uring", "-y", "--record", "calls")
    mix.check_lines()
    check_summary(mix)


def test_an_operation_is_right_without_the_rest_of_its_link():
    mix = Mix(SEED, 60, "-e", "uring:write")
    assert mix.shown == Counter(line for line in mix.expected.elements()
                                if line.name == "uring:write")


@SEEDS
def test_shown_plus_lost_equals_submitted(seed):
    Mix(seed, 150, "-e", "%uring", "--buffer-size", "4K").check_loss()
