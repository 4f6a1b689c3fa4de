"""Java's locks on arm64."""

from pathlib import Path

from live.test_java_locks import EVERY_KIND, assert_agreement, seen, stage


def test_every_kind_of_lock():
    java, pid = stage(Path("/usr/bin"), EVERY_KIND)
    assert_agreement(java, [seen(pid)])
