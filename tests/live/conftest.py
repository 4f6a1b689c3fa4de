"""Fixtures of the live tests. The plain helpers are in tests/support."""

import os
import platform
import signal

import pytest

from support import Cgroup, Redis, end_children
from support.features import why_absent


def pytest_sessionstart():
    # A background job starts with these ignored, and the traced programs would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in signal.SIGQUIT, signal.SIGHUP:
        signal.signal(number, signal.SIG_DFL)


LEFT_OUT = []


def why_left_out(item):
    if item.get_closest_marker("x86") and platform.machine() != "x86_64":
        return "it is about x86"
    features = [feature for marker in item.iter_markers("needs") for feature in marker.args]
    return next(filter(None, map(why_absent, features)), None)


def pytest_collection_modifyitems(items):
    reasons = {item: why_left_out(item) for item in items}
    LEFT_OUT.extend(f"left out {item.name}: {why}" for item, why in reasons.items() if why)
    items[:] = [item for item in items if not reasons[item]]


def pytest_terminal_summary(terminalreporter):
    for line in LEFT_OUT:
        terminalreporter.write_line(line)


@pytest.fixture(autouse=True)
def clean_slate(tmp_path, monkeypatch):
    """Each test runs in its own folder, and leaves none of its processes behind."""
    if os.geteuid() != 0:
        pytest.fail("the live tests load BPF programs; run them as root", pytrace=False)
    monkeypatch.chdir(tmp_path)
    yield
    end_children()


@pytest.fixture
def cgroup():
    """A new, empty v2 cgroup."""
    with Cgroup.create() as group:
        yield group


@pytest.fixture
def redis():
    """A Redis server on a free loopback port."""
    with Redis() as server:
        yield server
