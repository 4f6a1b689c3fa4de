"""The tracer inside namespaces of its own, with few privileges, and --check."""

import os
import re
import shutil
import tempfile
import time
from pathlib import Path

import pytest

from support import TRACER, attach, program, run_tracer, start, trace, wait_for
from support.puppet import Puppet, marks, marks_by_thread

NEW_PIDS = ("unshare", "--pid", "--fork", "--kill-child", "--mount-proc")
NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
ONLY_BPF = (*NOBODY, "--inh-caps=+bpf,+perfmon", "--ambient-caps=+bpf,+perfmon")


def ids_of(pid):
    """From the test's pid namespace inwards."""
    line = re.search(r"NSpid:(.*)", Path(f"/proc/{pid}/status").read_text())[1]
    return [int(word) for word in line.split()]


def only_child_of(pid):
    return int(wait_for(Path(f"/proc/{pid}/task/{pid}/children").read_text))


def entering(pid):
    return ("nsenter", "--target", pid, "--pid", "--mount")


def mounted(script):
    """A wrapper that changes mounts in a private namespace."""
    return ("unshare", "--mount", "sh", "-ec", f'{script}; exec "$@"', "-")


@pytest.fixture
def public_tracer():
    """A copy that any user can run."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield shutil.copy(TRACER, folder)


@pytest.fixture
def namespace():
    """The first process of a new pid namespace."""
    first = only_child_of(start(*NEW_PIDS, "cat").pid)
    wait_for(lambda: Path(f"/proc/{first}/comm").read_text() == "cat\n")
    return first


def test_pids_are_those_of_the_tracers_namespace(namespace):
    beside = Puppet(None, *entering(namespace), program("puppet"))
    below = Puppet(None, *entering(namespace), *NEW_PIDS, program("puppet"))
    _, below_pid, innermost = ids_of(only_child_of(only_child_of(below.pid)))
    assert innermost == 1
    tracer = attach("-f", "-e", "close", "-p", beside.own_pid, "-p", below_pid,
                    wrapper=entering(namespace))
    beside.mark(1)
    below.mark(2)
    child = beside.mark(3, "fork")
    for puppet in (beside, below):
        puppet.process.stdin.close()
    assert marks_by_thread(tracer.wait()) == [(beside.own_pid, 1), (below_pid, 2), (child, 3)]


def test_a_launched_command_in_a_pid_namespace():
    result = trace("-f", "-e", "getpid", "sh", "-c", "echo $$", wrapper=NEW_PIDS)
    assert {(call.tid, call.result) for call in result.calls()} == {
        (int(result.stdout), result.stdout.strip())}


def test_a_groups_processes_outside_the_namespace_are_counted_not_shown(namespace, cgroup):
    visible, hidden = Puppet(None, *entering(namespace), program("puppet")), Puppet(cgroup)
    cgroup.add(only_child_of(visible.pid))
    tracer = attach("-e", "close", "--cgroup", cgroup.path, wrapper=entering(namespace))
    visible.mark(1)
    hidden.mark(2)
    cgroup.remove()
    result = tracer.wait()
    assert marks_by_thread(result) == [(visible.own_pid, 1)]
    assert "outside this pid namespace" in result.stderr


@pytest.mark.needs("time_namespaces")
def test_times_are_right_in_a_time_namespace():
    before = time.time()
    result = trace("-ttt", "-T", "-e", "clock_nanosleep,nanosleep", "sleep", "0.2",
                   wrapper=("unshare", "--time", "--fork", "--monotonic=86400", "--boottime=999"))
    began, took = map(float, re.search(r"(\d+\.\d+) .*<([\d.]+)>", result.text).groups())
    assert before <= began and began + took <= time.time() and took >= 0.2


def test_a_container_is_found_from_another_cgroup_namespace(cgroup):
    puppet = Puppet(cgroup.child("docker-" + os.urandom(32).hex() + ".scope").child("inner"))
    neighbour, own = Puppet(cgroup.child("neighbour")), cgroup.child("tracer")
    tracer = attach("-e", "close", "--container-of", puppet.pid, wrapper=("unshare", "--cgroup"),
                    preexec_fn=lambda: own.add(0))
    puppet.mark(1)
    neighbour.mark(2)
    assert marks(tracer.interrupt()) == [1]


def test_a_path_is_relative_to_the_mount_of_a_cgroup_namespace(cgroup):
    inside, outside = Puppet(cgroup.child("app")), Puppet(cgroup.child("other"))
    remount = mounted("mount -t tmpfs none /sys/fs/cgroup; mount -t cgroup2 none /sys/fs/cgroup")
    tracer = attach("-e", "close", "--cgroup", "/app", wrapper=("unshare", "--cgroup", *remount),
                    preexec_fn=lambda: cgroup.add(0))
    inside.mark(1)
    outside.mark(2)
    assert marks(tracer.interrupt()) == [1]


@pytest.mark.parametrize("bits", [64, 32])
def test_cap_bpf_and_cap_perfmon_are_enough(public_tracer, cgroup, bits):
    roots = Puppet(cgroup, program("puppet", bits))
    for target in (["-p", roots.pid], ["--cgroup", cgroup.path]):
        tracer = attach("-e", "close", *target, tracer=public_tracer, to_file=False,
                        wrapper=("prlimit", "--memlock=65536", *ONLY_BPF))
        roots.mark(1)
        assert marks(tracer.interrupt()) == [1]


def test_check_passes_here():
    result = run_tracer("--check")
    assert (result.status, result.stderr) == (0, "")
    assert os.uname().release in result.stdout and result.stdout.endswith("can trace.\n")


def test_check_says_what_symbols_need(public_tracer):
    result = run_tracer("--check", tracer=public_tracer, wrapper=ONLY_BPF)
    assert result.status == 0 and "CAP_SYS_PTRACE" in result.stdout


@pytest.mark.parametrize("wrapper, cause", [
    (NOBODY, "needs root, or CAP_BPF and CAP_PERFMON; run it with sudo"),
    ((*NOBODY, "--inh-caps=+bpf", "--ambient-caps=+bpf"), "CAP_BPF and CAP_PERFMON; run"),
    pytest.param(("unshare", "--map-root-user"), "outside any user namespace",
                 marks=pytest.mark.needs("user_namespaces")),
    (mounted("mount -t tmpfs none /sys/kernel/btf"), "BTF is missing"),
    (mounted("mount --bind /dev/null /sys/kernel/btf/vmlinux"), "cannot read the kernel's BTF"),
], ids=["nobody", "half", "userns", "no-btf", "masked-btf"])
def test_each_obstacle_is_named_and_the_command_is_not_started(public_tracer, wrapper, cause):
    launched = run_tracer("echo", "ran", tracer=public_tracer, wrapper=wrapper)
    checked = run_tracer("--check", tracer=public_tracer, wrapper=wrapper)
    for result in (launched, checked):
        assert result.status == 1 and result.stderr.count("\n") == 1 and cause in result.stderr
    assert launched.stdout == "" and checked.stdout.endswith("cannot trace.\n")
