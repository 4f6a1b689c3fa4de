"""--record, --keep-last and --replay."""

import os
import pty
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support import (TRACER, Tracer, attach, blocked_in, program, run_tracer, start, trace,
                     wait_for)

RECORDING = Path("calls")


def record(*options):
    return trace("--record", RECORDING, "-f", *options, program("format_sample"))


def replay(*options, **keywords):
    return trace("--replay", RECORDING, *options, **keywords)


def refusal(*arguments):
    result = run_tracer(*arguments)
    assert result.status == 1 and result.stderr.count("\n") == 1, result.stderr
    return result.stderr


@pytest.mark.core
@pytest.mark.parametrize("options", [
    "", "-ttt -T -v -s 200 -Y -n", "-r -i -e read=all -e write=all", "-yy", "-C", "-c",
    "-C --summary-by thread --interval 100ms", "--summary-by file", "--format json -C -y",
    "--format perfetto", "-Z -e %file", "--slower-than 100ms -T", "-P /dev/zero",
    "--syscall-limit 9", "-e raw=openat -e verbose=none"])
def test_a_replay_prints_what_the_live_run_did(options):
    live = record(*options.split())
    replayed = replay("-f", *options.split())
    assert replayed.text == live.text != ""
    assert replayed.stderr == ""


@pytest.mark.parametrize("options", [
    "-e openat,close", "-e !read", "--errno ENOENT", "-P /dev/zero", "-e signal=none", "-s 4",
    "--syscall-limit 9", "--slower-than 100ms", "-e raw=openat", "-e trace-fds=all"])
def test_a_replay_takes_the_recordings_filters_by_default(options):
    assert record(*options.split()).text == replay().text


def test_a_busy_trace_of_many_processes_replays_alike():
    script = f"for i in 1 2 3 4; do {program('call_loop')} 30000 & ls -l /usr & done; wait"
    live = trace("--record", RECORDING, "-f", "-ttt", "-T", "sh", "-c", script)
    assert replay("-ttt", "-T").text == live.text


def test_alone_it_prints_nothing_and_makes_a_small_private_file():
    RECORDING.write_text("x" * 10**6)
    RECORDING.chmod(0o666)
    result = run_tracer("--record", RECORDING, program("call_loop"), 50000)
    assert (result.status, result.stderr) == (0, "")
    assert RECORDING.stat().st_mode & 0o777 == 0o600
    replayed = replay()
    assert len(replayed.calls("getppid")) + replayed.lost == 50000
    assert RECORDING.stat().st_size * 4 < len(replayed.text)


def test_max_output_ends_the_trace_and_leaves_a_whole_recording():
    target = start(program("call_loop"), 10**10)
    result = run_tracer("--record", RECORDING, "--max-output", "10K", "-q", "-p", target.pid)
    assert result.status == 0 and target.poll() is None
    assert 9 * 1024 < RECORDING.stat().st_size <= 10 * 1024
    replayed = replay()
    assert "cut short" not in replayed.stderr
    assert set(replayed.texts()) == {f"getppid() = {os.getpid()}"}


def test_every_filter_applies_to_a_replay():
    record("-y")

    def names(*options):
        return [call.name for call in replay(*options).calls()]

    assert names("-e", "writev,kill") == ["writev", "kill"]
    assert names("-e", "chdir", "-z") == names("--errno", "EFAULT") == ["chdir"]
    assert names("-Z")[-3:] == ["openat", "openat", "chdir"]
    assert names("-P", "/dev/zero", "-e", "!%%stat") == ["openat", "pread64"]
    assert "clock_nanosleep" in names("--slower-than", "300ms")
    assert "kill" not in names("--slower-than", "300ms")
    assert names("--syscall-limit", "1") == ["execve"]
    assert [line.split()[1] for line in replay("-e", "signal=CHLD").signals] == ["SIGCHLD"]
    assert replay("-c", "-e", "chdir").summary["chdir"] == (2, 1)
    assert '"hel"...' in replay("-s", "3").texts("writev")[0]


@pytest.mark.parametrize("recorded, asked, named", [
    ("", "-y", "-y"), ("", "-yy", "-y"), ("", "-s 33", "-s 33"), ("", "-v", "-v"), ("", "-i", "-i"),
    ("", "-P /dev/zero", "-P"), ("", "--summary-by file", "--summary-by file"),
    ("", "-e read=3", "-e read="), ("", "-e write=3", "-e write="), ("-Z", "-z", "-z"),
    ("-z", "--errno ENOENT", "--errno"), ("--errno EFAULT", "--errno ENOENT", "ENOENT"),
    ("--slower-than 10ms", "--slower-than 1ms", "--slower-than"),
    ("-e openat", "-e openat,close", "close"), ("-e signal=INT", "-e signal=INT,TERM", "SIGTERM"),
    ("-e signal=none", "-e signal=!INT", "SIGHUP"), ("", "--annotate", "again with --annotate"),
    ("", "-kk", "again with -kk")])
def test_what_was_not_captured_is_refused_by_name(recorded, asked, named):
    trace("--record", RECORDING, *recorded.split(), "true")
    message = refusal("--replay", RECORDING, *asked.split())
    assert named in message and "record again" in message


def test_a_negated_signal_set_shows_the_rest_of_the_recording():
    record("-e", "signal=USR1,CHLD")
    assert [line.split()[1] for line in replay("-e", "signal=!USR1").signals] == ["SIGCHLD"]


def test_a_replays_timeout_counts_the_time_of_the_trace():
    script = "import os, time; os.chdir('/'); time.sleep(1); os.chdir('/dev')"
    trace("--record", RECORDING, "-e", "chdir", sys.executable, "-c", script)
    [total] = replay("-c", "--format", "json").json("summary")
    start_ns = int(total["time_ns"]) - total["elapsed_ns"]
    first = replay("--format", "json").json("syscall")[0]
    timeout_ns = int(first["time_ns"]) + first["duration_ns"] - start_ns + 500_000_000
    assert replay("--timeout", f"{timeout_ns}ns").lines == ['chdir("/") = 0']
    [part] = replay("-c", "--format", "json", "--timeout", f"{timeout_ns}ns").json("summary")
    assert (part["calls"], part["elapsed_ns"]) == (1, timeout_ns)
    assert len(replay("--timeout", "1h").calls()) == 2


def test_a_replay_needs_no_root_and_none_of_the_traced_files():
    shutil.copy(program("format_sample", 32), "gone")
    live = trace("--record", RECORDING, "-f", "-y", "./gone")
    os.remove("gone")
    with tempfile.TemporaryDirectory() as folder, RECORDING.open("rb") as file:
        os.chmod(folder, 0o755)
        result = run_tracer("--replay", "-", "-y", "-o", "-", tracer=shutil.copy(TRACER, folder),
                            stdin=file, user=65534, group=65534, extra_groups=[], cwd="/")
    assert (result.status, result.stdout) == (0, live.text)


def test_a_killed_tracer_leaves_what_it_had_seen():
    target = start(program("call_loop"), 1000, "gate")
    tracer = attach("--record", RECORDING, "-p", target.pid, to_file=False)
    target.send()
    wait_for(lambda: len(replay().calls("getppid")) == 1000)
    tracer.interrupt(signal.SIGKILL)
    result = replay("-c")
    assert result.summary["getppid"] == (1000, 0)
    assert "was cut short" in result.stderr


def test_a_full_disk_ends_the_trace_and_leaves_whole_blocks():
    os.mkdir("disk")
    target = start(program("call_loop"), 10**10)
    script = 'mount -t tmpfs -o size=1M none disk && "$@"; s=$?; cp disk/calls .; exit $s'
    result = run_tracer("--record", "disk/calls", "-q", "-p", target.pid,
                        wrapper=("unshare", "--mount", "sh", "-c", script, "sh"))
    assert result.status == 1 and "'disk/calls': No space left on device" in result.stderr
    assert target.poll() is None
    replayed = replay("-c")
    assert replayed.summary["getppid"][0] > 10000 and "was cut short" in replayed.stderr


def test_a_damaged_file_replays_up_to_the_damage():
    live = trace("--record", RECORDING, program("call_loop"), 50000)
    data = bytearray(RECORDING.read_bytes())
    data[len(data) // 2] ^= 0x55
    RECORDING.write_bytes(data)
    result = replay(status=1)
    assert "is damaged at byte" in result.stderr
    assert 0 < len(result.text) < len(live.text) and live.text.startswith(result.text)


def test_bad_files_and_options_are_refused():
    trace("--record", RECORDING, "true")
    whole = RECORDING.read_bytes()
    Path("newer").write_bytes(whole[:8] + b"\2" + whole[9:])
    Path("empty").touch()
    assert "use a newer pfx-trace" in refusal("--replay", "newer")
    assert "not a pfx-trace recording" in refusal("--replay", TRACER)
    assert "is empty" in refusal("--replay", "empty")
    assert "No such file" in refusal("--replay", "missing")
    assert "Is a directory" in refusal("--replay", ".")
    assert "would overwrite" in refusal("--replay", RECORDING, "-o", f"./{RECORDING}")
    assert "traces nothing" in refusal("--replay", RECORDING, "true")
    assert "--cgroup" in refusal("--replay", RECORDING, "--cgroup", "x")
    assert "add --record" in refusal("--keep-last", "1M", "true")
    assert "leave out --max-output" in refusal("--record", "x", "--keep-last", "1M",
                                               "--max-output", "1M", "true")
    assert "same file" in refusal("--record", "x", "-o", "./x", "true")
    assert "regular file" in refusal("--record", ".", "--keep-last", "1M", "true")
    assert "would mix" in refusal("--record", "-", "true")
    assert "cannot write to 'no/x'" in refusal("--record", "no/x", "touch", "started")
    assert RECORDING.read_bytes() == whole and not Path("started").exists()


@pytest.mark.parametrize("to_file", [True, False])
def test_progress_shows_on_a_terminal_that_the_trace_does_not_use(to_file):
    trace("--record", RECORDING, "-e", "exit_group", "true")
    near, far = pty.openpty()
    try:
        Tracer("--replay", RECORDING, to_file=to_file, stderr=far).wait()
        os.write(far, b"end")
        shown = b""
        while not shown.endswith(b"end"):
            shown += os.read(near, 4096)
    finally:
        os.close(near)
        os.close(far)
    assert (b"replaying" in shown and shown.endswith(b"\r\033[Kend")) == to_file
    assert (b"exit_group" in shown) != to_file


def test_a_recording_passes_through_a_pipe():
    target = start(program("call_loop"), 3, "gate")
    recorder = attach("--record", "-", "-p", target.pid, to_file=False, stdout=subprocess.PIPE)
    target.communicate(b"\n")
    assert len(trace("--replay", "-", stdin=recorder.process.stdout).calls("getppid")) == 3


def test_the_flight_recorder_keeps_the_newest_calls():
    live = trace("--record", RECORDING, "--keep-last", "256K", "-ttt",
                 program("call_loop", 32), 50000)
    kept = replay("-ttt").text
    assert 1000 < kept.count("getppid") < 3000
    assert live.text.endswith(kept[kept.index("\n", kept.index("getppid")):])
    last = replay("--format", "json").json("syscall")[-1]
    assert (last["comm"], last["abi"] in ("i386", "arm")) == ("call_loop-32", True)
    assert RECORDING.stat().st_mode & 0o777 == 0o600


def test_a_flight_record_of_many_processes_ends_as_the_live_trace_did():
    script = f"for i in $(seq 40); do {program('call_loop', 32)} 50 | cat; done"
    live = trace("--record", RECORDING, "--keep-last", "128K", "-f", "--format", "json",
                 "sh", "-c", script).json("syscall")
    kept = replay("--format", "json").json("syscall")
    assert 200 < len(kept) < len(live) / 4
    assert kept == live[-len(kept):]


def test_sigusr2_writes_the_flight_record_with_calls_blocked_since_before_it():
    sleeper = start("cat")
    wait_for(lambda: blocked_in(sleeper.pid, 0))
    target = start(program("call_loop"), 20000, "gate")
    tracer = attach("--record", RECORDING, "--keep-last", "64K",
                    "-p", f"{target.pid},{sleeper.pid}", to_file=False)
    target.send()
    assert target.read_line() == "done"
    assert replay().text == ""
    tracer.process.send_signal(signal.SIGUSR2)
    tracer.wait_for_text("wrote the newest calls")
    snapshot = replay("--format", "json")
    assert snapshot.stderr == "" and "done" in snapshot.text
    assert 100 < len(snapshot.json("syscall")) < 1000
    assert ("cat", "read") in [(line["comm"], line["name"]) for line in snapshot.json("unfinished")]

    sleeper.send("later\n")
    assert sleeper.read_line() == "later"
    tracer.interrupt()
    assert "later" in replay().text
    assert os.listdir() == [RECORDING.name]
