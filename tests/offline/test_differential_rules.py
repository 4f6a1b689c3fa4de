"""The differential tester excuses only what its lists name."""

import pytest

from conformance.compare import Pair
from differential.known import Exceptions

UNNAMED = "ioctl(-1, _IOC(_IOC_NONE, 0x61, 0xe1, 0), 0) = 0"


@pytest.mark.parametrize("strace, ours, is_excused", [
    (UNNAMED, "ioctl(-1, ATMARPD_CTRL, 0) = 0", True),
    (UNNAMED, "ioctl(-1, MADE_UP, 0) = 0", False),
    (UNNAMED, "ioctl(-1, ATMARPD_CTRL, 1) = 0", False),
    ("ioctl(-1, FIONREAD, 0) = 0", "ioctl(-1, FIONREAD or MADE_UP, 0) = 0", False),
    ("getdents64(3, 0x20003fff /* 0+ entries */, 4) = 1",
     "getdents64(3, 0x20003fff /* 0 entries */, 4) = 1", True),
    ("getdents64(3, 0x20003000 /* 2 entries */, 99) = 48",
     "getdents64(3, 0x20003000 /* 1 entries */, 99) = 48", False),
    ('getdents64(3, [{d_ino=1, d_name="a"}], 99) = 24', "getdents64(3, [], 99) = 24", False),
])
def test_which_lines_are_excused(strace, ours, is_excused):
    assert Exceptions(with_rare=True).excuse(Pair(strace, ours, False), {"@64"}) == is_excused


def test_an_exception_is_unused_until_it_excuses_a_line():
    exceptions = Exceptions(with_rare=False)
    before = set(exceptions.unused)
    exceptions.excuse(Pair(UNNAMED, "ioctl(-1, ATMARPD_CTRL, 0) = 0", False), {"@64"})
    assert before - exceptions.unused == {"ours ATMARPD_CTRL"}
