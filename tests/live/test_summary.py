"""-c, -C, --summary-by, --histogram and --interval, against what the traced programs do."""

import re
import signal
import subprocess
import sys

import pytest

from support import attach, blocked_in, program, start, stopped, trace, wait_for
from support.summaries import call_counts, summary_groups

# A limit makes user space count the stream of calls, in place of the kernel.
SOURCES = pytest.mark.parametrize("source", [[], ["--syscall-limit", 10**9]],
                                  ids=["kernel", "stream"])


@pytest.mark.core
@SOURCES
def test_threads_keep_their_counts_under_their_last_names(source):
    run = trace("-f", "--summary-by", "thread", *source, program("summary_threads"))
    pid, worker, child = run.stdout.split()
    main = f"thread {pid} (main) of process {pid}"
    assert call_counts(run.text, "getppid") == {
        main: 100,
        f"thread {worker} (late\\033) of process {pid}": 50,
        f"thread {child} (child) of process {child}": 7,
    }
    rows = summary_groups(run.text)[main]
    assert (rows["chdir"]["errors"], rows["chdir"]["errnos"]) == ("2", "ENOENT:1 ENOTDIR:1")
    assert "exit_group" not in rows


@SOURCES
def test_a_process_adds_up_its_threads(source):
    run = trace("-f", "--summary-by", "process", *source, program("summary_threads"))
    pid, _, child = run.stdout.split()
    assert call_counts(run.text, "getppid") == {
        f"process {pid} (main)": 150, f"process {child} (child)": 7}


@SOURCES
def test_an_exec_from_a_thread_loses_no_calls(source):
    run = trace("--summary-by", "process", *source, program("summary_threads"), "exec")
    title = f"process {run.stdout.split()[0]} (main)"
    assert call_counts(run.text, "getppid") == {title: 155}
    assert call_counts(run.text, "execve") == {title: 2}


def test_the_kernels_statistics_are_those_of_the_printed_calls():
    run = trace("-C", "--summary-by", "process", "--syscall-times=ns", "-e", "getppid",
                program("call_loop"), 1000)
    times = sorted(float(time) * 1e6 for time in re.findall(r"<([\d.]+)>$", run.text, re.M))
    [rows] = summary_groups(run.text).values()
    row = {heading: float(cell) for heading, cell in rows["getppid"].items() if "(" in heading}
    mean = sum(times) / 1000
    deviation = (sum((time - mean) ** 2 for time in times) / 1000) ** 0.5
    assert len(times) == int(rows["getppid"]["calls"]) == 1000
    assert [row[f"{name}(us)"] for name in ("min", "mean", "max", "stddev")] == pytest.approx(
        [times[0], mean, times[-1], deviation], abs=0.0011)
    assert [row["p50(us)"], row["p99(us)"]] == pytest.approx([times[499], times[989]], rel=0.126)


def test_the_kernel_squares_a_call_longer_than_4_point_3_seconds():
    run = trace("-f", "--summary-by", "container", "-e", "/nanosleep",
                "sh", "-c", "sleep 4.4 & sleep 0.01; wait")
    [rows] = summary_groups(run.text).values()
    [row] = rows.values()
    half_range = (float(row["max(us)"]) - float(row["min(us)"])) / 2
    assert row["calls"] == "2" and float(row["max(us)"]) > 4.3e6
    assert float(row["stddev(us)"]) == pytest.approx(half_range, abs=0.002)


@pytest.mark.parametrize("options", [
    ["-U", "calls,errors", "-S", "name"],
    ["-U", "name,errors,count", "-S", "calls"],
    ["-U", "errors", "-S", "errors", "-e", "%file"],
    ["-U", "calls", "-S", "none"],
])
def test_the_table_is_straces(options):
    command = ["sh", "-c", "cd /nonexistent; chrt -m; true"]
    subprocess.run(["strace", "-c", "-o", "expected", *options, *command], check=True,
                   stdin=subprocess.DEVNULL, capture_output=True)
    with open("expected") as expected:
        assert trace("-c", *options, *command).text == expected.read()


def test_a_32_bit_program_has_its_own_table():
    run = trace("-c", "-e", "execve,getppid", program("call_loop", 32), 9)
    native, compat = run.text.split("System call usage summary for 32 bit mode:\n")
    assert re.search(r" 1 +execve\n", native) and re.search(r" 9 +getppid\n", compat)


def test_counts_are_exact_while_the_tracer_is_stopped():
    target = start(program("call_loop"), 500_000, "gate")
    tracer = attach("-c", "-p", target.pid)
    with stopped(tracer.pid):
        target.send()
        assert target.read_line() == "done"
    assert tracer.interrupt().summary["getppid"] == (500_000, 0)
    assert target.poll() is None


def test_snapshots_do_not_count_calls_twice():
    target = start(program("call_loop"), 1000, "gate")
    tracer = attach("--interval", "100ms", "-e", "getppid", "-p", target.pid)
    target.send()
    wait_for(lambda: len(re.findall(r" 1000 +getppid", tracer.text)) >= 2, "two summaries")
    target.stdin.close()
    final = tracer.wait().text.split("Final summary after ")[1]
    assert re.search(r" 1000 +total\n$", final)


@SOURCES
def test_sigusr1_prints_the_summary_so_far(source):
    target = start(program("call_loop"), 1000, "gate")
    tracer = attach("-c", *source, "-p", target.pid)
    target.send()
    assert target.read_line() == "done"
    tracer.process.send_signal(signal.SIGUSR1)
    tracer.wait_for_text("total\n")
    assert re.match(r"Summary after .* 1000 +getppid\n", tracer.text, re.S)

    def lists_the_last_read():
        tracer.process.send_signal(signal.SIGUSR1)
        return re.search(r"\(call_loop\w*\) in read for \d", tracer.text)

    wait_for(lists_the_last_read, "the blocked call")
    assert tracer.process.poll() is None


@SOURCES
def test_a_call_still_blocked_at_the_end_is_listed(source):
    target = start("cat")
    wait_for(lambda: blocked_in(target.pid, 0))
    run = attach("-c", *source, "--timeout", "300ms", "-p", target.pid).wait()
    waited = re.fullmatch(
        rf"Still blocked:\n  thread {target.pid} \(cat\) in read for at least ([\d.]+) s\n",
        run.text)
    assert waited and float(waited[1]) >= 0.29, run.text


def test_the_histogram_holds_every_call():
    run = trace("--histogram", "-e", "getppid", program("call_loop"), 5000)
    assert run.summary["getppid"] == (5000, 0)
    assert sum(map(int, re.findall(r"(\d+) \|#* *\|", run.text))) == 5000


@SOURCES
@pytest.mark.parametrize("only, failures", [(["-Z"], 2), (["--errno", "ENOTDIR"], 1)])
def test_a_filter_on_results_narrows_the_summary(source, only, failures):
    run = trace("-c", *source, *only, "-e", "chdir,getppid", program("summary_threads"))
    assert run.summary == {"chdir": (failures, failures), "total": (failures, failures)}


def test_a_limit_bounds_the_summary():
    run = trace("-c", "--syscall-limit", 40, "-e", "getppid", program("call_loop"), 5000)
    assert run.summary["getppid"] == (40, 0)


@pytest.fixture
def files(tmp_path):
    """The tables of summary_files, by the part that each file plays in it."""
    (tmp_path / "link").symlink_to("data")
    run = trace("--summary-by", "file", program("summary_files"))
    pipe, sender, receiver = run.stdout.split()
    labels = {
        "data": tmp_path / "data",
        "copy": tmp_path / "copy\\033",
        "missing": tmp_path / "missing",
        "closed": "(unknown)",
        "pipe": f"pipe:[{pipe}]",
        "sender": f"UDP:[127.0.0.1:{sender}->127.0.0.1:{receiver}]",
        "receiver": f"UDP:[127.0.0.1:{receiver}]",
    }
    groups = summary_groups(run.text)
    return {part: groups[f"file {label}"] for part, label in labels.items()}


def bytes_moved(files, *syscalls):
    return {(part, name): (int(rows[name]["read(B)"]), int(rows[name]["written(B)"]))
            for part, rows in files.items() for name in syscalls if name in rows}


def test_bytes_are_counted_for_files_pipes_and_sockets(files):
    assert bytes_moved(files, "read", "write", "writev", "pread64") == {
        ("data", "write"): (0, 1000), ("data", "writev"): (0, 500), ("data", "pread64"): (300, 0),
        ("pipe", "write"): (0, 11), ("pipe", "read"): (11, 0),
        ("sender", "write"): (0, 9), ("receiver", "read"): (9, 0),
    }


def test_opens_and_failures_count_under_their_file(files):
    assert files["data"]["openat"]["calls"] == files["copy"]["openat"]["calls"] == "1"
    assert {"socket", "bind", "connect"} <= set(files["sender"])
    assert files["missing"]["openat"]["errnos"] == "ENOENT:1"
    assert files["closed"]["close"]["errnos"] == "EBADF:1"


@pytest.mark.heavy
def test_files_past_the_limit_are_counted_together():
    script = "import os\nfor n in [*range(10500), 0]: os.access(f'/no/{n}', 0, effective_ids=True)"
    run = trace("--summary-by", "file", "-e", "faccessat2", sys.executable, "-c", script)
    counts = call_counts(run.text, "faccessat2")
    assert len(counts) == 10001
    assert (counts["file /no/0"], counts["file (others)"]) == (2, 500)


def test_a_symbolic_links_target_is_not_a_file_that_was_used(tmp_path):
    run = trace("--summary-by", "file", "-e", "symlinkat", "ln", "-s", "target", tmp_path / "link")
    assert call_counts(run.text, "symlinkat") == {f"file {tmp_path}/link": 1}


def test_a_path_filter_narrows_the_summary(tmp_path):
    (tmp_path / "link").symlink_to("data")
    run = trace("-c", "-P", tmp_path / "data", "-e", "/write,close", program("summary_files"))
    assert run.summary == {"write": (1, 0), "writev": (1, 0), "close": (1, 0), "total": (3, 0)}


def test_bytes_are_counted_between_two_files_and_in_batches(files):
    assert bytes_moved(files, "sendfile", "splice", "sendmmsg", "recvmmsg") == {
        ("data", "sendfile"): (70, 0), ("pipe", "sendfile"): (0, 70),
        ("pipe", "splice"): (70, 0), ("copy", "splice"): (0, 70),
        ("sender", "sendmmsg"): (0, 200), ("receiver", "recvmmsg"): (200, 0),
    }


def test_one_file_is_one_group_however_it_is_named(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "real/data").write_text("12345")
    (tmp_path / "link").symlink_to("real")
    script = ("import os; os.access('link/data', 0); os.chdir('real'); os.access('./data', 0); "
              "os.access('../real/data', 0); os.access(os.path.abspath('data'), 0); "
              "os.read(os.open('../link/data', 0), 9)")
    result = trace("--summary-by", "process,file", "--flat", "--format", "json",
                   sys.executable, "-c", script)
    [row] = (row for row in result.json("summary") if row["file"].endswith("/data"))
    assert (row["file"], row["calls"], row["bytes_read"]) == (f"{tmp_path}/real/data", 6, 5)
    assert row["argv"] == [sys.executable, "-c", script]


def test_namesakes_are_told_apart_and_the_rest_share_a_row():
    loop = program("call_loop")
    command = ("-f", "-e", "getppid", "-S", "calls", "--summary-by", "process",
               "sh", "-c", 'for calls in 100 400 200 300; do "$0" $calls; done', loop)
    assert re.findall(r"^\$ \S+ (\d+)\nprocess \d+ \(call_loop\)", trace(*command).text, re.M) == [
        "400", "300", "200", "100"]
    rows = trace("--flat", "--limit", "2", "-U", "calls", *command).text.splitlines()
    assert [(row.split()[0], row.split()[-1]) for row in rows[2:5] + rows[-1:]] == [
        ("400", "400"), ("300", "300"), ("301", "(others)"), ("1001", "total")]
