"""The portable conformance programs on arm64.

strace 7.2 is not packaged for it, so they are judged as on any machine that has an older one.
"""

import shutil

import pytest

from conformance.__main__ import mostly_identical
from conformance.checks import Check
from conformance.references import References
from conformance.subjects import own_subject
from support.build import BUILD


@pytest.mark.timeout(1000)  # One test runs every program, on an emulated CPU.
def test_calls_and_results_are_straces_and_most_lines_are_identical():
    names = sorted(path.stem for path in (BUILD / "tests/conformance/programs").glob("*.d"))
    references = References(None, shutil.which("strace"))
    verdicts = [verdict for name in names
                for verdict in Check(own_subject(name, 64), "", references, False, None).verdicts()]
    failures = [verdict.describe(3) for verdict in verdicts if not verdict.passed]
    assert not failures, "\n".join(failures)
    assert mostly_identical(verdicts)
