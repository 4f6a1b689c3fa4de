"""The portable conformance programs on arm64.

strace 7.2 is not packaged for it, so the reference is the guest's older one, whose style differs.
"""

import shutil

import pytest

from conformance.__main__ import LOOSE_BAR
from conformance.checks import Check
from conformance.references import References
from conformance.subjects import own_subject
from support.build import BUILD

NAMES = sorted(path.stem for path in (BUILD / "tests/conformance/programs").glob("*.d"))
assert NAMES, "the conformance programs were not built"


@pytest.mark.parametrize("name", NAMES)
def test_calls_and_results_are_straces_and_most_lines_are_identical(name):
    references = References(None, shutil.which("strace"))
    [verdict] = Check(own_subject(name, 64), "", references, False, None).verdicts()
    assert verdict.passed, verdict.describe(3)
    identical = sum(pair.strace == pair.ours for pair in verdict.pairs)
    print(f"{name}: {identical} of {len(verdict.pairs)} lines are identical")
    assert 100 * identical / len(verdict.pairs) >= LOOSE_BAR
