"""--format json."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter

import pytest

from support import attach, blocked_in, program, start, stopped, trace, wait_for

ODD_PATH = b"/no/\033[1m\r\n\x9b\xff/\xc3\xa9"


def sample(*options, bits=64):
    return trace("--format", "json", "-f", *options, program("format_sample", bits))


def calls(result, name):
    return [call for call in result.json("syscall") if call["name"] == name]


def values(call):
    return list(call["args"].values())


def jq(script, text):
    return subprocess.run(["jq", "-r", script], input=text, text=True, capture_output=True,
                          check=True).stdout.splitlines()


@pytest.mark.core
@pytest.mark.parametrize("bits", [64, 32])
def test_a_call_is_an_object_with_named_arguments(bits):
    before = time.time_ns()
    result = sample(bits=bits)
    missing, odd, zero = calls(result, "openat")[-3:]
    [getpid] = calls(result, "getpid")
    assert missing["args"]["pathname"] == "/no/such/file"
    assert missing["args"]["flags"]["names"][:2] == ["O_WRONLY", "O_APPEND"]
    assert missing["args"]["flags"]["value"] & 0o7777 == os.O_WRONLY | os.O_APPEND
    assert (missing["ret"], missing["error"], missing["errno"]) == (-1, "ENOENT", 2)
    assert missing["pid"] == missing["tid"] == getpid["ret"]
    assert missing["comm"].startswith("format_sample")
    assert missing["abi"] in (("x86_64", "aarch64") if bits == 64 else ("i386", "arm"))
    assert before - 10**8 < int(missing["time_ns"]) < time.time_ns() + 10**8
    assert missing["time_us"] == int(missing["time_ns"]) // 1000
    assert "error" not in zero and zero["ret"] == values(calls(result, "pread64")[-1])[0]
    assert calls(result, "wait4")[0]["duration_ns"] > 0
    assert values(calls(result, "writev")[0])[1] == [
        {"iov_base": "hello, ", "iov_len": 7},
        {"iov_base": "a text of more than thirty-two b", "iov_base_truncated": True, "iov_len": 36}]
    assert values(calls(result, "chdir")[-1]) == [{"address": "0x1000"}]
    assert [call["ret"] for call in calls(result, "exit_group")] == [None, None]

    assert re.fullmatch(r"[ -~\n]*", result.text)
    assert odd["args"]["pathname"] == ODD_PATH.decode(errors="replace")
    assert bytes.fromhex(odd["args"]["pathname_hex"]) == ODD_PATH
    assert bytes.fromhex(result.json("exit")[0]["comm_hex"]) == b"odd\033\xff"


def test_wide_values_and_times_survive_jq():
    result = sample()
    offsets = jq('select(.type == "syscall" and .name == "pread64") | [.args[]][-1]', result.text)
    assert offsets[-1] == str(0x4000000000000001)
    times = [f"{line['time_ns']} {line['time_us']}" for line in result.json()]
    assert jq(r'"\(.time_ns) \(.time_us)"', result.text) == times


def test_processes_signals_and_exits():
    result = sample(bits=32)
    [getpid] = calls(result, "getpid")
    pid = getpid["ret"]
    process = [line for line in result.json("process") if line["pid"] == pid][-1]
    assert (process["abi"], process["elf_class"], process["source"]) == (getpid["abi"], 32, "exe")
    assert (process["e_machine"], process["e_flags"] != 0) in ((3, False), (40, True))
    usr1, child = result.json("signal")
    assert (usr1["tid"], usr1["signal"], usr1["info"]["si_pid"]) == (pid, "SIGUSR1", pid)
    assert (child["signal"], child["info"]["si_status"]) == ("SIGCHLD", 3)
    assert [(line["pid"] == pid, line["status"]) for line in result.json("exit")] == [
        (False, 3), (True, 0)]


def test_a_hang_shows_at_once_and_a_kill_is_named():
    target = start("cat")
    wait_for(lambda: blocked_in(target.pid, 0))
    tracer = attach("--format", "json", "-p", target.pid)
    tracer.wait_for_text('"unfinished"')
    target.send_signal(signal.SIGTERM)
    result = tracer.wait()
    [blocked] = result.json("unfinished")
    assert (blocked["name"], blocked["args"], blocked["entry_unseen"]) == ("read", {"fd": 0}, True)
    assert "ret" not in blocked
    assert calls(result, "read")[0]["duration_ns"] is None
    [end] = result.json("exit")
    assert (end["signal"], end["core_dumped"]) == ("SIGTERM", False)


def test_shown_and_lost_calls_add_up():
    target = start(program("call_loop"), 20000, "gate")
    tracer = attach("--format", "json", "--buffer-size", "64K", "-e", "getppid", "-p", target.pid)
    with stopped(tracer.pid):
        target.send()
        assert target.read_line() == "done"
    result = tracer.interrupt()
    lost = sum(line["calls"] for line in result.json("lost"))
    assert lost > 0 and lost + len(result.json("syscall")) == 20000


def test_a_summary_agrees_with_the_calls():
    result = sample("-C", "--summary-by", "thread", "--histogram", "-e", "openat,chdir")
    made = result.json("syscall")
    assert len(result.json("summary")) == 2
    for row in result.json("summary"):
        own = [call for call in made if (call["tid"], call["name"]) == (row["tid"], row["name"])]
        times = [call["duration_ns"] for call in own]
        assert row["errnos"] == Counter(call["error"] for call in own if "error" in call)
        assert (row["calls"], row["errors"]) == (len(own), sum(row["errnos"].values()))
        assert (row["total_ns"], row["min_ns"], row["max_ns"]) == (
            sum(times), min(times), max(times))
        for bucket in row["histogram"]:
            assert bucket["calls"] == sum(
                bucket["from_ns"] <= ns < bucket["below_ns"] for ns in times)


def test_descriptors_are_described_beside_their_numbers():
    result = sample("-y")
    assert calls(result, "openat")[-1]["ret_path"] == "/dev/zero"
    assert calls(result, "pread64")[-1]["args"]["fd_path"] == "/dev/zero"
    assert calls(result, "writev")[0]["args"]["fd_path"].startswith("pipe:[")


def test_data_dumps_are_whole():
    [write] = calls(sample("-e", "write=all"), "writev")
    data = b"".join(bytes.fromhex(part["hex"]) for part in write["data"])
    assert data == b"hello, a text of more than thirty-two bytes"


def test_every_call_of_a_real_program_parses_without_repeated_keys():
    def unique(pairs):
        assert len(dict(pairs)) == len(pairs), pairs
        return dict(pairs)

    script = "import asyncio, subprocess; subprocess.run(['ls', '-l', '/']); " \
        "asyncio.run(asyncio.sleep(0.01))"
    result = trace("--format", "json", "-f", "-v", sys.executable, "-c", script)
    lines = [json.loads(line, object_pairs_hook=unique) for line in result.text.splitlines()]
    assert len(lines) > 500
    for line in lines:
        if line["type"] == "syscall":
            assert line["ret"] is None or int(line["ret"]) >= -1 or "sigreturn" in line["name"]


def test_qq_hides_an_exit_but_not_a_death_by_signal():
    options = "--format", "json", "-qq", "-e", "none"
    assert trace(*options, "true").json("exit") == []
    [death] = trace(*options, "sh", "-c", "kill -TERM $$", status=-signal.SIGTERM).json("exit")
    assert death["signal"] == "SIGTERM"
