"""Recordings of one machine, made one after another or overlapping, replayed as one.

PFX_SEED chooses another program and other times to record it.
"""

import os
import random
import re
import signal
import sys
from pathlib import Path

import pytest

from live.test_merging import NODE
from support import TRACER, attach, blocked_in, program, start, trace, wait_for
from support.puppet import Puppet, marks
from support.uring import ended_operations

# Runs each line of its input, and answers with the line's value.
OBEDIENT = """
import os, signal, sys, threading
signal.signal(signal.SIGUSR1, lambda *_: None)
def mark(number):
    os.access(f"/mark/{number}", os.F_OK)
def in_thread(number):
    thread = threading.Thread(target=mark, args=[number])
    thread.start(), thread.join()
def in_child(number):
    if not (pid := os.fork()):
        mark(number), os._exit(0)
    return os.waitpid(pid, 0)[0]
def run_again():
    os.execv(sys.executable, [sys.executable, "-S", *sys.argv])
def say(value):
    os.write(1, f"{value}\\n".encode())
say("ready")
while line := os.read(0, 4096):
    say(eval(line))
"""


class Obedient:
    def __init__(self):
        Path("obedient.py").write_text(OBEDIENT)
        self.process = start(sys.executable, "-S", "obedient.py")
        self.pid = self.process.pid
        self.process.read_line()

    def do(self, line):
        self.process.send(line + "\n")
        return self.process.read_line().strip()

    def open(self, name, survives_exec=True):
        fd = self.do(f"os.open('{name}', os.O_CREAT)")
        self.do(f"os.set_inheritable({fd}, {survives_exec})")
        return fd

    def open_files(self):
        paths = (path.resolve() for path in Path(f"/proc/{self.pid}/fd").iterdir())
        return sorted(str(path) for path in paths if path.parent == Path.cwd())


def recorder(name, pid, *options):
    return attach("--record", f"{name}.pfx", *options, "-p", pid, to_file=False)


def leaked_files(*replays):
    rows = trace(*replays, "--report=leaks", "--format=json").json("leak")
    return sorted(row["file"] for row in rows if row["file"].startswith(os.getcwd()))


def test_a_random_program_is_one_story_however_it_was_recorded():
    dice = random.Random(int(os.environ.get("PFX_SEED", 1)))
    subject = Obedient()
    recorders, files, recorded_marks, children = [], {}, [], []
    numbers = iter(range(10**6))
    signals = pauses = 0

    def step():
        nonlocal signals
        number = next(numbers)
        kinds = ["mark", "burst", "in_thread", "in_child", "signal", "run_again"]
        kind = dice.choice(kinds + ["open", "open", "close"] * bool(recorders))
        made = [number] * (kind in ("mark", "in_thread", "in_child"))
        if kind == "open":
            survives_exec = dice.random() < 0.7
            files[subject.open(f"file-{number}", survives_exec)] = survives_exec
        elif kind == "close" and files:
            fd = dice.choice(sorted(files))
            subject.do(f"os.close({fd})")
            del files[fd]
        elif kind == "burst":
            made = [number] * 300
            subject.do(f"any(mark({number}) for _ in range(300))")
        elif kind == "signal":
            subject.do("os.kill(os.getpid(), signal.SIGUSR1)")
            signals += bool(recorders)
        elif kind == "run_again":
            subject.do("run_again()")
            for fd in [fd for fd, survives_exec in files.items() if not survives_exec]:
                del files[fd]
        elif made:
            answer = subject.do(f"{kind}({number})")
            if kind == "in_child" and recorders:
                children.append(int(answer))
        recorded_marks.extend(made * bool(recorders))

    names = list("abcd")
    while names or recorders:
        if names and (not recorders or dice.random() < 0.5):
            pauses += not recorders and len(names) < 4
            recorders.append(recorder(names.pop(), subject.pid, "-f", "-y"))
        else:
            recorders.pop(dice.randrange(len(recorders))).interrupt()
        for _ in range(6 if names or recorders else 0):
            step()

    replays = [f"--replay={name}.pfx" for name in dice.sample("abcd", 4)]
    trace(*replays[:2], "--record", "kept.pfx", to_file=False)
    for given in replays, [*replays[2:], "--replay=kept.pfx"]:
        lines = trace(*given).text
        assert list(map(int, re.findall(r'"/mark/(\d+)"', lines))) == recorded_marks
        assert lines.count("--- SIGUSR1") == signals
        rows = trace(*given, "--summary-by=process", "-e", "access,faccessat",
                     "--format=json").json("summary")
        assert sorted(row["pid"] for row in rows) == sorted(
            [subject.pid] * any(row["pid"] == subject.pid for row in rows) + children)
        tree = trace(*given, "--report=tree", "--format=json").json("process_node")
        assert sorted(row["pid"] for row in tree) == sorted([subject.pid, *children])
        own = trace(*given, "--report=leaks", "-p", subject.pid).text
        assert sorted(re.findall(rf"{re.escape(os.getcwd())}/\S+", own)) == subject.open_files()
        for answer in own, trace(*given, "-c").text:
            assert ("\nNot recorded: " in answer) == bool(pauses) and "Incomplete" not in answer


def test_an_exec_between_recordings_closes_files_and_the_time_is_told():
    subject = Obedient()
    subject.do("threading.Thread(target=threading.Event().wait, daemon=True).start()")
    first = recorder("a", subject.pid, "-f", "-y")
    subject.open("kept"), subject.open("closed-by-exec", survives_exec=False)
    wait_for(lambda: blocked_in(subject.pid, 0))
    first.interrupt()
    subject.do("run_again()")
    wait_for(lambda: blocked_in(subject.pid, 0))
    recorder("b", subject.pid, "-f", "-y").interrupt()
    both = "--replay=b.pfx", "--replay=a.pfx"
    assert leaked_files(*both) == subject.open_files() == [str(Path("kept").resolve())]
    summary = trace(*both, "-c", "--format=json")
    [gap] = summary.json("incomplete")
    assert "not recorded" in gap["reason"] and gap["reason"] in summary.stderr
    assert [row["tid"] for row in summary.json("blocked")].count(subject.pid) == 1


def test_overlapping_recordings_with_other_filters_add_up():
    puppet = Puppet()
    recorders = [recorder("a", puppet.pid, "-e", "close,prctl"),
                 recorder("b", puppet.pid, "-e", "close,getpid")]
    puppet.mark(1), puppet.do("name", "spliced")
    for each in recorders:
        each.interrupt()
    merged = trace("--replay=a.pfx", "--replay=b.pfx", "--format=json")
    assert [call["name"] for call in merged.json("syscall")] == [
        "close", "getpid", "prctl", "getpid"]
    assert "not recorded" not in merged.stderr


@pytest.mark.needs("io_uring")
def test_an_operation_that_two_recordings_hold_is_shown_once():
    options = "-f", "-y", "-e", "%uring"
    predicted = trace("--record=a.pfx", *options, TRACER, "--record=b.pfx", *options,
                      program("uring"), "waits", 0, to_file=False).stdout.splitlines()
    merged = trace("--replay=a.pfx", "--replay=b.pfx", "-y", "-e", "%uring")
    merged.text = re.sub(r"(?m)^\S+ +\d+ +", "", merged.text)
    assert predicted and sorted(line for line in ended_operations(merged)
                                if "<unfinished ...>" not in line) == sorted(predicted)


def test_snapshots_of_a_flight_recorder_share_their_calls():
    puppet = Puppet()
    flight = recorder("last", puppet.pid, "--keep-last=1M")
    puppet.mark(1)
    wait_for(lambda: flight.process.send_signal(signal.SIGUSR2) or (
        Path("last.pfx").exists() and marks(trace("--replay=last.pfx"))))
    Path("first.pfx").write_bytes(Path("last.pfx").read_bytes())
    puppet.mark(2)
    flight.interrupt()
    merged = trace("--replay=last.pfx", "--replay=first.pfx").text
    assert re.findall(r"close\((400\d)\)", merged) == ["4001", "4002"]


def test_a_pid_that_another_process_has_taken_stays_apart():
    for name in "ab":  # Each is cut off while its file is open, under the same pid.
        trace("--record", f"{name}.pfx", "-y", "--syscall-limit=1", "-e", "dup2,dup3", "sh", "-c",
              "exec 7</dev/null", wrapper=NODE, to_file=False)
    both = "--replay=a.pfx", "--replay=b.pfx"
    rows = trace(*both, "--summary-by=process", "--format=json")
    first, second = rows.json("summary")
    assert first["pid"] == second["pid"] and "not recorded" not in rows.stderr
