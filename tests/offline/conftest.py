"""Tests that need no root: replays, the generator, and the project's own tools and pages."""

import pytest

from support import end_children


@pytest.fixture(autouse=True)
def clean_slate(tmp_path, monkeypatch):
    """Each test runs in its own folder, and leaves none of its processes behind."""
    monkeypatch.chdir(tmp_path)
    yield
    end_children()
