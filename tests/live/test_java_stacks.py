"""Java's frames, against the JVM's own stack traces."""

import re
import subprocess
from pathlib import Path

import pytest

from support import attach, start, trace, wait_for
from support.java import (AS_JSON, DELETES, STEADY, UNKNOWN, above_carrier, above_delete, agrees,
                          assert_blocked_stacks, assert_null_checks, assert_whole_stacks,
                          java_command, java_frames, marked_calls, play, play_and_catch_up)
from support.processes import blocked_in, resident_kib, stopped, threads_of
from support.runtimes import JDKS
from support.stacks import stacks_of
from support.tracer import Tracer

SMALL_CODE_CACHE = "-XX:ReservedCodeCacheSize=4m"


def started(*command):
    java = start(*command)
    play(java, "wait")
    return java


def feature_version(jdk):
    said = subprocess.run([jdk / "java", "--full-version"], capture_output=True, text=True).stdout
    return int(re.search(r"\d+", said)[0])


@pytest.mark.parametrize("jdk", JDKS)
def test_a_launched_pool_through_every_tier(jdk):
    tracer = Tracer(*AS_JSON, *java_command(jdk, *STEADY), stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE)
    play_and_catch_up(tracer.process, tracer, "faults")
    expected = play_and_catch_up(tracer.process, tracer, "work 6")
    tracer.process.stdin.close()
    run = tracer.wait()
    assert_whole_stacks(run, expected)
    assert_null_checks(run, expected)
    assert run.stderr == ""


@pytest.mark.parametrize("jdk", JDKS)
def test_code_and_classes_that_are_replaced_are_right_or_unknown(jdk):
    java = started(*java_command(jdk, SMALL_CODE_CACHE))
    tracer = attach(*AS_JSON, "-p", java.pid)
    play_and_catch_up(java, tracer, "churn 12")
    # The tracer then reads code that is newer than the stacks, whose own has been freed.
    for rounds in 1, 2, 3, 6, 6, 12:
        with stopped(tracer.pid):
            play(java, f"churn {rounds}")
        play_and_catch_up(java, tracer, "wait")
    expected = play_and_catch_up(java, tracer, "wait")
    calls = marked_calls(tracer.interrupt())
    assert {name for name, _ in calls} == set(expected)
    for name, call in calls:
        assert agrees(above_delete(call), expected[name]), (above_delete(call), expected[name])
    known = {function for _, call in calls for function, _, _ in java_frames(call)}
    assert {"Stacks.loop", "java.lang.Thread.run", UNKNOWN[0]} <= known


@pytest.mark.parametrize("jdk", JDKS)
def test_blocked_threads_in_namespaces_of_their_own(jdk):
    # The JDK is at a path that the tracer does not have.
    home = (jdk / "java").resolve().parents[1]
    Path("jdk").mkdir()
    command = java_command(Path("jdk/bin").resolve(), "-Xbatch")
    outer = started("unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh",
                    "-c", 'mount --bind "$0" jdk && exec "$@"', home, *command)
    pid = int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())
    assert_blocked_stacks(outer, pid)


def test_no_page_of_the_archived_classes_is_faulted_in():
    java = started(*java_command(Path("/usr/bin")))
    wait_for(lambda: any(blocked_in(tid, 0) for tid in threads_of(java.pid)))
    before = resident_kib(java.pid, ".jsa")
    assert "java.io.BufferedReader.readLine" in trace("--blocked", "-p", java.pid).text
    assert resident_kib(java.pid, ".jsa") == before > 0


def test_text_of_a_recording_once_the_jvm_has_gone():
    java = started(*java_command(Path("/usr/bin"), "-XX:-UsePerfData", "-Xmn512m"))
    tracer = attach("-f", "-k", *DELETES, "--record", "app.pfx", "-p", java.pid)
    expected = play(java, "work 1")
    tracer.interrupt()
    java.end()
    run = trace("--replay", "app.pfx", "-k")
    assert len(expected) > 1
    for name, frames in expected.items():
        for stack in stacks_of(run, f'"{name}"') or [[]]:
            lines = [frame.function.removesuffix(" (inlined)") for frame in stack
                     if not frame.module]
            assert lines[-len(frames):] == [
                f"{function} ({file}:{line})" if line else f"{function} ({file})"
                for function, file, line in frames]


WITH_VIRTUAL_THREADS = [jdk for jdk in JDKS if feature_version(jdk.values[0]) >= 21]


@pytest.mark.parametrize("jdk", WITH_VIRTUAL_THREADS)
def test_virtual_threads_are_above_their_carrier(jdk):
    java = started(*java_command(jdk))
    tracer = attach(*AS_JSON, "-p", java.pid)
    expected = play_and_catch_up(java, tracer, "virtual")
    run = tracer.interrupt()
    marked, resumed = marked_calls(run), marked_calls(run, "resumed")
    assert marked and resumed
    for name, call in marked:
        assert above_carrier(above_delete(call)) == expected[name]
    # After a yield, the outer frames stay in the heap until they are returned to.
    for name, call in resumed:
        frames = above_delete(call)
        assert frames[0] == expected[name][0] and agrees(above_carrier(frames), expected[name])
        assert frames[-1][0] == "java.util.concurrent.ForkJoinWorkerThread.run"


# Debian 12's Java has none, so there only `make test-runtimes` has this test.
test_virtual_threads_are_above_their_carrier.__test__ = bool(WITH_VIRTUAL_THREADS)


def test_another_jvm_gets_its_native_frames_and_one_hint():
    Path("jvm.c").write_text("#include <unistd.h>\nvoid interpret(void) { close(4242); }\n")
    Path("main.c").write_text("void interpret(void);\nint main(void) { interpret(); interpret(); }")
    subprocess.run("cc -shared -fPIC jvm.c -o libjvm.so && cc main.c ./libjvm.so -o java",
                   shell=True, check=True)
    run = trace("-k", "-e", "close", "./java")
    assert [[frame.function for frame in stack[1:3]] for stack in stacks_of(run)] == [
        ["interpret", "main"]] * 2
    assert run.stderr.count("only the native frames of this kind of JVM") == 1
