"""--report failures: how a process died."""

import os
import signal
from pathlib import Path

import pytest

from live.test_failures import REPORT, report
from support import attach, blocked_in, program, start, start_waiting, stopped, trace, wait_for


def functions(death):
    return [frame.get("function") for frame in death["stack"]]


@pytest.mark.core
def test_a_crash_leads_the_text_with_its_address_and_stack():
    lines = trace(*REPORT, program("endings"), "fault", status=-signal.SIGSEGV).text.splitlines()
    assert " (endings) was killed by SIGSEGV at address 0x1230" in lines[0]
    assert "endings(write_to_bad_address+" in lines[1] and "endings(main+" in lines[2]


def test_each_kind_of_crash():
    ways = ["handled-fault", "abort", "overflow", "seccomp-kill"]
    result = report("sh", "-c", "".join(f"{program('endings')} {way};" for way in ways) + "true")
    handled, aborted, overflowed, refused = reversed(result.json("death"))
    assert (handled["signal"], handled["address"], handled["sender"]) == ("SIGSEGV", "0x1230", None)
    assert handled["raised_again"] and functions(handled)[:2] == ["write_to_bad_address", "main"]
    assert (aborted["signal"], aborted["sender"]["pid"]) == ("SIGABRT", aborted["pid"])
    assert "abort" in functions(aborted)
    assert overflowed["signal"] == "SIGSEGV" and functions(overflowed)[:20] == ["recurse"] * 20
    assert (refused["signal"], refused["refused_call"]) == ("SIGSYS", "mkdirat")


@pytest.mark.core
def test_a_sigkill_from_a_script_that_has_ended_before_the_tracer_looks():
    shell = start_waiting("sh", "-c", f"read cue; {program('endings')} wait; read cue")
    tracer = attach(*REPORT, "--format=json", "-p", shell.pid)
    shell.send()
    victim = shell.read_line()
    Path("reap").write_text(f"/bin/kill -9 {victim} & echo $!; wait\n")
    with stopped(tracer.pid):
        script = start("sh", "reap")
        killer = int(script.read_line())
        script.wait()
    shell.send()
    [death] = tracer.wait().json("death")
    assert (death["pid"], death["signal"]) == (int(victim), "SIGKILL")
    assert death["sender"] == {
        "pid": killer, "comm": "kill", "argv": ["/bin/kill", "-9", victim], "uid": 0,
        "parent": {"pid": script.pid, "comm": "sh", "argv": ["sh", "reap"]}}


def test_a_handler_that_raises_the_signal_again_does_not_hide_its_sender():
    victim = start(program("endings"), "wait")
    victim.read_line()
    tracer = attach(*REPORT, "-p", victim.pid)
    # The parent sleeps on, so only /proc can tell its command line.
    parent = start("sh", "-c", f"kill {victim.pid} & echo $!; read cue", "my-script")
    killer, text = parent.read_line(), tracer.wait().text
    assert text.startswith(f"{victim.pid} (endings) was killed by SIGTERM from {killer} (sh -c ")
    assert f"a child of {parent.pid} (sh -c " in text
    assert "my-script); it caught the signal and raised it again\n" in text


def test_a_kill_by_timeout():
    command = ["timeout", "999", "sh", "-c", "echo $$; exec sleep 999"]
    parent = start(*command)
    child = parent.read_line()
    wait_for(lambda: blocked_in(parent.pid), "timeout to wait")
    tracer = attach(*REPORT, "--format=json", "-p", f"{parent.pid},{child}")
    parent.send_signal(signal.SIGALRM)  # Its time is up.
    killed, timeout = tracer.wait().json("death")
    assert (killed["pid"], killed["signal"]) == (int(child), "SIGTERM")
    assert (killed["sender"]["pid"], killed["sender"]["argv"]) == (parent.pid, command)
    assert (timeout["signal"], timeout["status"], timeout["stack"]) == (None, 124, [])


def test_a_quiet_child_is_shown_only_if_its_parent_fails_next():
    reader, writer = os.pipe()
    os.close(reader)
    result = report("bash", "-c", "/bin/false; /bin/true; yes; exit", stdout=writer, status=141)
    os.close(writer)
    assert [(death["comm"], death["signal"]) for death in result.json("death")] == [
        ("yes", "SIGPIPE"), ("bash", None)]
    assert result.json("failures_left_out")[0]["quiet_exits"] == 1


def test_a_scripts_last_words_lead_and_not_an_earlier_failure():
    script = "cat absent; /bin/true; printf '%0999d\\n' 7 >&2; echo output; exit 3"
    first = report("sh", "-c", script).json()[0]
    assert (first["type"], first["status"], first["stderr"]) == ("death", 3, f"...{7:0511}")
