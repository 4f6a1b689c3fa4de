"""--report time, on programs whose slowness was planted."""

import json
import os
import re
import signal
import time
from pathlib import Path

import pytest

from support import attach, blocked_in, program, run_tracer, start, state_of, trace, wait_for
from support.servers import Postgres
from support.time_report import (SLOW, TIME, TIME_JSON, answer_for, by_thread, functions,
                                 on_one_cpu, total)

MS = 1_000_000
SPINNING_REGEXP = """
function validateName(name) { return /^(a+)+$/.test(name); }
function handle() {
  for (let length = 16, took = 0; took < 300; length++) {
    const began = Date.now();
    validateName("a".repeat(length) + "!");
    took = Date.now() - began;
  }
}
console.log(process.pid);
setTimeout(handle, 500);
"""


def stolen_ns():
    """What a hypervisor has taken from all CPUs since the boot."""
    ticks = int(Path("/proc/stat").read_text().split()[8])
    return ticks * 1000 * MS // os.sysconf("SC_CLK_TCK")


def slow_ports(*delays):
    return start(*SLOW, "peers", *delays).read_line().split()


@pytest.mark.core
def test_a_slow_import():
    answer = answer_for(*SLOW, "slow_import")
    line, row = answer.first()
    assert re.match(r"on a CPU .*build_index \(slow_index.py:\d+\) < <module> \(slow_index", line)
    assert row["kind"] == "cpu" and {"build_index", "slow_import"} <= set(functions(row))
    computing = [row for row in answer.rows if "build_index" in functions(row)]
    assert total(computing, kind="cpu") > 350 * MS
    assert "sampled every 10" in answer.text and len(answer.text.splitlines()) <= 24


def test_a_synchronous_call_in_an_event_loop():
    [port] = slow_ports(0.5)
    answer = answer_for(*SLOW, "synchronous_call", port)
    line, row = answer.first()
    assert re.match(rf"waiting for TCP 127.0.0.1:{port} .*ask \(slow.py:\d+\) < fetch_user", line)
    assert (row["kind"], row["name"], row["subject"]) == ("call", "poll", f"127.0.0.1:{port}")
    assert 490 * MS < row["ns"] <= answer.known["ns"]
    assert total(answer.rows, idle="event_loop") > 500 * MS and total(answer.rows, idle="pool")


def test_a_long_computation_in_an_event_loop():
    answer = answer_for(*SLOW, "long_computation")
    line, row = answer.first()
    assert re.match(r"on a CPU .*render_page \(slow.py", line) and "render_page" in functions(row)
    stall = answer.json.json("stall")[0]
    assert "render_page" in functions(stall) and stall["tid"] == stall["pid"]
    assert 400 * MS < stall["duration_ns"] < answer.known["ns"] + 50 * MS
    assert re.search(r"without a call:\n.*render_page", answer.text)


def test_a_regular_expression_that_spins_in_node():
    Path("app.js").write_text(SPINNING_REGEXP)
    answer = answer_for("node", "--perf-basic-prof", "--interpreted-frames-native-stack", "app.js")
    os.unlink(f"/tmp/perf-{answer.known}.map")
    line, row = answer.first()
    assert re.match(r"on a CPU .*RegExp.*\(a\+\)\+\$ < .*validateName", line), answer.text
    assert "(a+)+$" in functions(row)[0] and any("validateName" in name for name in functions(row))


@pytest.mark.needs("disk")
def test_a_cold_mapped_file():
    with open("model.bin", "wb") as file:
        file.write(bytes(48 << 20))
        os.fsync(file.fileno())
    path = str(Path("model.bin").resolve())
    answer = answer_for(*SLOW, "cold_file", path)
    line, row = answer.first()
    assert re.match(rf"page faults on {path} \(\d+\) .*touch_pages", line), answer.text
    assert (row["kind"], row["subject"], functions(row).count("touch_pages")) == ("fault", path, 1)
    counted = sum(row["count"] for row in answer.rows if row["kind"] == "fault")
    assert counted == pytest.approx(answer.known["faults"], rel=0.02) and counted > 10_000


def test_a_slow_postgresql_server_seen_from_its_client():
    with Postgres() as server:
        answer = answer_for(*server.psql, *["-cselect pg_sleep(0.02)"] * 20)
    line, row = answer.first()
    port = next(word[2:] for word in server.psql if word.startswith("-p"))
    assert re.match(rf"waiting for TCP 127.0.0.1:{port} .*PQ", line), answer.text
    assert row["subject"] == f"127.0.0.1:{port}" and row["ns"] > 300 * MS


def test_a_neighbour_that_takes_the_cpu():
    for _ in range(3):
        start(*on_one_cpu(), "sh", "-c", "while :; do :; done")
    # In the tracer's session, its weight against theirs would vary with the tracer's work.
    answer = answer_for("setsid", *on_one_cpu(), *SLOW, "starved", 0.2)
    line, row = answer.first(with_runq=True)
    assert re.search(r"waiting for a CPU  .*compute \(slow.py", line), answer.text
    assert row["kind"] == "runq" and "compute" in functions(row)
    assert not total(answer.rows, throttled=True)
    assert total(answer.rows, kind="runq") == pytest.approx(answer.known["runq_ns"], abs=200 * MS)


@pytest.mark.core
def test_the_shares_of_each_thread_add_up_to_its_time():
    stolen_before = stolen_ns()
    result = trace(*TIME_JSON, *SLOW, "mixed_threads")
    stolen, rows = stolen_ns() - stolen_before, result.json("time")
    for tid, known in json.loads(result.stdout).items():
        own = [row for row in rows if row["tid"] == int(tid)]
        assert known["least_ns"] <= total(own) <= known["most_ns"]
        late_ns = known["most_ns"] - known["least_ns"]
        # The scheduler dates a wait from just before the switch. If a hypervisor takes the CPU in
        # between, the scheduler counts that as waiting, and the report as time on a CPU.
        assert -0.02 * total(own) - stolen <= total(own, kind="runq") - known["runq_ns"] <= late_ns
        on_cpu = total(own) - total(own, kind="runq") - sum(row.get("asleep_ns", 0) for row in own)
        # The thread's own clock leaves out what a hypervisor takes.
        assert known["cpu_ns"] - 0.02 * total(own) <= on_cpu < 2 * known["cpu_ns"] + 100 * MS


def test_short_waits_are_shared_out_among_their_peers():
    ports = slow_ports(0.002, 0.0005)
    result = trace(*TIME_JSON, *SLOW, "short_waits", *ports)
    known, rows = json.loads(result.stdout), result.json("time")
    for port, ns in zip(ports, known["ns"]):
        assert total(rows, subject=f"127.0.0.1:{port}") == pytest.approx(
            ns, abs=0.15 * sum(known["ns"]) + known["runq_ns"])


def test_each_place_has_the_line_that_called_it():
    answer = answer_for(*SLOW, "two_places")
    first, second = answer.known
    assert re.search(rf"compute \(slow.py:\d+\) < two_places \(slow.py:{first}\)", answer.text)
    assert f"two_places (slow.py:{second})" in answer.text, answer.text


def test_threads_that_only_wait_do_not_drown_the_one_that_is_waited_for():
    line, row = answer_for(*SLOW, "among_sleepers").first()
    assert re.match(r"in clock_nanosleep +nap \(slow.py", line) and "nap" in functions(row)


def test_an_attach_covers_a_call_that_outlasts_it_and_a_stop():
    waiter, stopped = start("cat"), start("sh", "-c", "kill -STOP $$")
    wait_for(lambda: blocked_in(waiter.pid, 0) and state_of(stopped.pid) == "T")
    pipe = os.readlink(f"/proc/{waiter.pid}/fd/0")
    result = trace(*TIME_JSON, "--timeout", "300ms", "-p", waiter.pid, "-p", stopped.pid)
    rows, [sampling] = result.json("time"), result.json("sampling")
    assert total(rows, pid=waiter.pid, name="read", subject=pipe) > 290 * MS
    assert total(rows, pid=stopped.pid, kind="stopped") > 290 * MS
    assert "__libc_start_main" in functions(next(row for row in rows if row["pid"] == waiter.pid))
    for ns in by_thread(rows).values():
        assert ns == pytest.approx(sampling["elapsed_ns"], abs=100 * MS)


def test_a_process_that_joins_a_cgroup_counts_from_then_on(cgroup):
    spinner = start("sh", "-c", "while :; do :; done")
    tracer = attach(*TIME_JSON, "--cgroup", cgroup.path)
    began = time.monotonic_ns()
    cgroup.add(spinner.pid)
    time.sleep(0.3)
    spinner.send_signal(signal.SIGKILL)
    spinner.wait()
    took = time.monotonic_ns() - began
    rows = tracer.interrupt().json("time")
    assert 0 < total(rows, kind="cpu") and total(rows) <= took


@pytest.mark.parametrize("bits", [64, 32])
def test_a_flame_graph_has_all_of_the_time(bits):
    trace(*TIME, "--record", "time.pfx", "-e", "trace=none", program("call_loop", bits), 300_000)
    lines = trace(*TIME, "--format", "folded", "--replay", "time.pfx").text.splitlines()
    weights = {stack: int(ns) for stack, ns in (line.rsplit(" ", 1) for line in lines)}
    assert sum(weights.values()) == total(trace(*TIME_JSON, "--replay", "time.pfx").json("time"))
    assert any(re.search(r";main;.*;getppid$", stack) for stack in weights), weights
    assert any(stack.endswith(";[cpu]") for stack in weights)


def perf_events_of(tracer):
    return [link for link in Path(f"/proc/{tracer.pid}/fd").iterdir()
            if "perf_event" in os.readlink(link)]


def test_only_a_trace_that_asks_for_samples_takes_them():
    waiter = start("cat")
    plain = {**os.environ, "PFX_TRACE_HOOKS": "plain"}
    assert not perf_events_of(attach("-k", "--why", "-C", "-p", waiter.pid, env=plain))
    assert perf_events_of(attach(*TIME, "-p", waiter.pid, env=plain))


def test_a_filter_of_calls_is_said_to_leave_the_time_whole():
    result = run_tracer(*TIME, "-e", "openat", "sleep", "0.1")
    assert "no effect" in result.stderr and "in clock_nanosleep" in result.stderr
