"""--blocked shows the stacks of threads that are running."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support import TRACER, built, program, run_tracer, start_waiting, state_of, trace, wait_for
from support.blocked import look, name_of
from support.processes import spinning
from support.runtimes import GO_TOOLCHAINS, JDKS, PYTHONS, SOURCES

NODE = """function countForever() { for (let count = 0; ; count = (count + 1) % 1000); }
function hold() { require("fs").writeSync(1, "ready\\n"); countForever(); }
hold();
"""


def kinds(bits=64):
    child = spinning(program("spinners", bits), "kinds")
    wait_for(lambda: "futex" in Path(f"/proc/{child.pid}/wchan").read_text())
    return child


def running(result):
    return [line for line in result.json("thread") if line["state"] == "running"]


def functions(line):
    return [frame.get("function", "") for frame in line["stack"]]


def first_suspect(text):
    return re.search(r"^suspect: .*", text, re.M)[0]


def line_of(source, text):
    lines = (SOURCES / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def check_kinds(lines):
    by_name = {line["comm"]: line for line in lines}
    assert functions(by_name["holder"])[:2] == ["spin", "balance_books"]
    assert "ask_for_parent" in functions(by_name["asker"])
    assert "read_noise" in functions(by_name["reader"]) and by_name["reader"]["name"] == "read"
    assert len(by_name) == 3 and "name" not in by_name["holder"]
    assert not any("stack_truncated" in line for line in lines)


@pytest.mark.core
def test_own_code_short_calls_and_a_long_one():
    first, second = kinds(), kinds(32)
    text = trace("--blocked", "--record", "one", "--node", "one", "-p", first.pid).text
    first.end()
    assert re.fullmatch(r"suspect: \d+ \(holder\) at spin: running; keeps 1 thread waiting",
                        first_suspect(text))
    assert re.search(r"^thread \d+ \(reader\) is running in read\n( > .*\n)* > .*\(read_noise\+",
                     text, re.M)
    assert trace("--blocked", "--replay", "one").text == text

    live = look("--record", "two", "--node", "two", "--timeout", "0.05", "-p", second.pid)
    second.end()
    check_kinds(running(live))
    merged = running(look("--replay", "one", "--replay", "two"))
    for node in "one", "two":
        check_kinds([line for line in merged if line["node"] == node])


@pytest.mark.heavy
def test_each_of_a_crowd_has_its_own_stack(cgroup):
    child = spinning(program("spinners"), "crowd", 200, preexec_fn=lambda: cgroup.add(0))
    lines = [line for line in running(look("--record", "crowd", "--cgroup", cgroup.path))
             if line["tid"] != child.pid]
    assert [functions(line).count("descend") for line in lines] == [
        int(name_of(line["tid"])) for line in lines]
    child.end()
    assert len(lines) == 200
    text = trace("--blocked", "--replay", "crowd").text
    assert text.count(" 40 threads are in these functions: ") == 5
    assert first_suspect(text).endswith(" and 39 more threads at spin: running")


@pytest.mark.parametrize("folder", PYTHONS)
def test_python_that_keeps_a_lock_and_the_gil(folder):
    child = spinning(folder / "python3", SOURCES / "python/spinning.py")
    wait_for(lambda: state_of(child.pid) == "S")
    place = f"count_forever (spinning.py:{line_of('python/spinning.py', 'count += 1')})"
    # At times it has just handed over the GIL.
    wait_for(lambda: f" at {place}: running" in first_suspect(
        trace("--blocked", "-p", child.pid).text))


@pytest.mark.heavy
@pytest.mark.parametrize("folder", JDKS)
def test_java_that_keeps_a_monitor(folder):
    classes = Path(built("tests/programs/java/Spinning.class")).parent
    child = spinning(folder / "java", "-Xint", "-cp", classes, "Spinning")
    line = line_of("java/Spinning.java", "count++")
    verdict = f"Spinning.countForever (Spinning.java:{line}): running; keeps 1 thread waiting"
    # The main thread spins for a while too, before it waits.
    wait_for(lambda: first_suspect(trace("--blocked", "-p", child.pid).text).endswith(verdict))


@pytest.mark.heavy
@pytest.mark.parametrize("toolchain", GO_TOOLCHAINS)
def test_go_as_a_command(toolchain):
    subprocess.run([toolchain / "go", "build", "-o", "app", SOURCES / "go/spinning.go"], check=True)
    options = "--blocked", "--kill-on-exit", "--timeout", "0.2"
    # At times it is still starting, or is in the scheduler.
    wait_for(lambda: re.search(r"^suspect: \d+ \(app\) at main\.countForever: running$",
                               trace(*options, "./app", status=None).text, re.M))


@pytest.mark.heavy
def test_node_with_its_perf_map():
    Path("app.js").write_text(NODE)
    child = spinning("node", "--perf-basic-prof", "--interpreted-frames-native-stack", "app.js")
    try:
        wait_for(lambda: re.search(r"countForever .*app\.js:1\b.*: running$", first_suspect(
            trace("--blocked", "-p", child.pid).text)))
    finally:
        os.unlink(f"/tmp/perf-{child.pid}.map")


def test_no_clock_is_started_unless_a_thread_runs():
    def opens_clock(pid):
        calls = trace("-f", "-v", "-e", "perf_event_open", TRACER, "--blocked", "-p", pid).text
        return "PERF_COUNT_SW_CPU_CLOCK" in calls

    assert not opens_clock(start_waiting("cat").pid)
    assert opens_clock(spinning(program("spinners"), "crowd", 1).pid)


def test_where_perf_events_are_refused():
    refusing = {"wrapper": (program("without_perf_events"),)}
    child = kinds()
    text = trace("--blocked", "--record", "refused", "-p", child.pid, **refusing).text
    child.end()
    assert re.search(r"^no stack for .* and 1 more: perf events are refused: .*seccomp", text, re.M)
    assert first_suspect(text).endswith(" (holder): running; keeps 1 thread waiting")
    lines = running(look("--replay", "refused"))
    assert len(lines) == 3
    assert all("stack" not in line and "refused" in line["no_stack"] for line in lines)

    Path("old").write_text("kept")
    result = run_tracer("--report", "time", "-o", "old", "touch", "ran", **refusing)
    assert result.status == 1 and "perf_event_open in the seccomp profile" in result.stderr
    assert Path("old").read_text() == "kept" and not Path("ran").exists()

    result = run_tracer("--check", **refusing)
    assert result.status == 0 and re.search(r"samples .*--report time.*seccomp", result.stdout)
