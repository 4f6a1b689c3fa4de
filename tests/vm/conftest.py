"""These tests trace the whole machine and change it for good, so they run in a guest only."""

import os

import pytest

from live.conftest import cgroup, clean_slate  # noqa: F401


@pytest.fixture(autouse=True, scope="session")
def in_a_guest():
    if not os.environ.get("PFX_GUEST"):
        pytest.exit("these tests need a throwaway machine; run them with 'make test-vm'", 1)
