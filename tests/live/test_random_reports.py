"""Each report on a random program, against what that program or the kernel knows.

PFX_SEED chooses other programs.
"""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import attach, program, scene_of_files, start, start_waiting, trace, wait_for
from support.reports import confined, leaked_files, open_files

SEED = int(os.environ.get("PFX_SEED", 1))
JSON = ("--format", "json")


def processes_in(proc):
    """By pid: the name, the state and the parent's pid."""
    found = {}
    for path in proc.glob("[0-9]*/stat"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            name, state, parent = re.search(r"\((.*)\) (.) (\d+)", path.read_text()).groups()
            found[int(path.parent.name)] = name, state, int(parent)
    return found


def test_the_tree_has_the_kernels_parents_and_cpu_times():
    shell = start("unshare", "--pid", "--kill-child", "--mount-proc", "sh", "-c",
                  '"$0" "$1"; echo end $?; read cue', program("family"), SEED)
    while (line := shell.read_line()) != "ready":
        assert line.startswith("used")
    proc = Path(f"/proc/{shell.pid}/root/proc")
    wait_for(lambda: all(state in "SZ" for _, state, _ in processes_in(proc).values()))
    before = processes_in(proc)
    [root] = [pid for pid, (name, _, _) in before.items() if name == "family"]
    parents = {name: before[parent][0] for pid, (name, state, parent) in before.items()
               if state == "S" and pid > root}

    enter = "nsenter", f"--pid=/proc/{shell.pid}/ns/pid_for_children", "--mount", "-t", shell.pid
    tracer = attach("--report", "tree", *JSON, "--tree", root, wrapper=enter)
    shell.send()
    said = {"born": {}, "used": {}, "reaped": {}}
    while (words := shell.read_line().split())[0] != "end":
        said[words[0]][words[1]] = words[2:]
    assert words == ["end", "0"]
    parents |= {name: parent for name, [parent] in said["born"].items()}

    # Pids are reused, so the parent is the process that had its pid at the child's start.
    nodes = tracer.wait().json("process_node")
    found = {}
    for place, node in enumerate(nodes[1:], 1):
        holders = [other for other in nodes[:place] if other["pid"] == node["ppid"]
                   and int(other["time_ns"]) <= int(node["time_ns"])]
        found[node["comm"]] = holders[-1]["comm"]
    assert found == parents

    last_spins_ns = predicted_ns = 0
    for node in nodes[1:]:
        used_ns, spin_ns = map(int, said["used"][node["comm"]])
        [reaped_ns] = map(int, said["reaped"][node["comm"]])
        # wait4 can come before the process's last switch, and so lack up to a tick.
        assert used_ns <= node["cpu_ns"] < 1.01 * reaped_ns + 10e6
        last_spins_ns += node["cpu_ns"] - used_ns
        predicted_ns += spin_ns
    assert last_spins_ns > 0.6 * predicted_ns
    assert sum(node["cpu_ns"] for node in nodes[1:]) < 1.1 * sum(
        int(reaped) for [reaped] in said["reaped"].values())


@pytest.mark.parametrize("others", [[], ["--record", "calls"]], ids=["one hook", "recorded"])
def test_the_inventory_is_what_the_program_expects(tmp_path, others):
    root = tmp_path / "scene"
    scene_of_files.prepare(root, shutil.copy(program("nothing"), tmp_path))
    result = trace("--report", "inventory", *others, sys.executable, "-ISB",
                   scene_of_files.__file__, root, SEED)
    # A name of the scene's outside it is wrong, too. A static program's start-up looks in /proc.
    of_scene = re.compile(rf"{root}|^Incomplete|/(sub|file|other|inner|new|absent|program)$")
    found = {line for line in result.lines if of_scene.search(line) and "/proc/" not in line}
    assert found == set(result.stdout.splitlines())
    if others:
        assert trace("--replay", "calls", "--report", "inventory").text == result.text


@pytest.mark.parametrize("bits", [64, 32])
@pytest.mark.parametrize("execs", [False, True], ids=["attached", "after an exec"])
def test_the_leaks_are_what_proc_lists(bits, execs):
    target = start_waiting(program("descriptor_mix", bits), SEED)
    tracer = attach("--report", "leaks", "-f", *JSON, "-p", target.pid)
    for _ in range(1 + execs):
        target.send()
        assert target.read_line() == str(target.pid)
    expected = open_files(target.pid)
    result = tracer.interrupt()
    assert len(expected) > 50 and leaked_files(result, target.pid) == expected
    assert all(re.search("fanotify|io_uring", gap["reason"]) for gap in result.json("incomplete"))


@pytest.mark.parametrize("bits", [64, 32])
def test_the_profile_has_what_strace_sees_and_suffices_without_the_vdso(bits):
    command = program("call_mix", bits), str(SEED)
    Path("profile").write_text(trace("--report", "seccomp", *command).text)
    subprocess.run(["strace", "-f", "-n", "-o", "reference", *command], check=True)
    called = re.findall(r"^\d+ +\[ *(\d+)\] (\w+)\(", Path("reference").read_text(), re.MULTILINE)
    # A filter sees the multiplexer, where strace names the call within.
    is_i386 = bits == 32 and os.uname().machine == "x86_64"
    renamed = {"102": "socketcall", "117": "ipc"} if is_i386 else {}
    assert json.loads(Path("profile").read_text())["syscalls"][0]["names"] == sorted(
        {renamed.get(number, name.replace("sync_file_range2", "arm_sync_file_range"))
         for number, name in called})
    subprocess.run(confined("profile", *command, "bare"), check=True)
