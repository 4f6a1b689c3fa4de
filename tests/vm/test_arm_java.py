"""Java's frames on arm64, against the JVM's own stack traces."""

from pathlib import Path

from support import attach, start
from support.java import (AS_JSON, STEADY, assert_blocked_stacks, assert_null_checks,
                          assert_whole_stacks, java_command, play, play_and_catch_up)


def test_calls_signals_and_blocked_threads():
    java = start(*java_command(Path("/usr/bin"), *STEADY))
    play(java, "wait")
    tracer = attach(*AS_JSON, "-p", java.pid)
    play(java, "faults")
    expected = play_and_catch_up(java, tracer, "work 4")
    run = tracer.interrupt()
    assert_whole_stacks(run, expected)
    assert_null_checks(run, expected)
    assert_blocked_stacks(java, java.pid)
