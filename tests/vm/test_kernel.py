"""What every kernel and CPU must get right."""

import os
import re
from pathlib import Path

import pytest

from live.test_blocked_agreement import compare_with_plans
from live.test_blocked_holders import (  # noqa: F401
    test_clients_that_find_no_room_name_the_server,
    test_locks_that_only_look_like_a_mutex_have_no_holder,
    test_what_else_can_end_a_parents_wait_for_a_child_that_wants_its_lock)
from live.test_thread_fates import (  # noqa: F401
    test_one_thread_takes_a_stop_signal_and_each_stops_after_its_call,
    test_showing_a_blocked_call_faults_in_no_page,
    test_sigtstp_is_said_to_stop_a_process_only_if_it_does,
    test_the_call_that_seccomp_kills_a_thread_for_is_shown,
    test_threads_that_die_together_each_end_once_and_leave_no_rows)
from support import attach, blocked_in, fdinfo_of, program, run_tracer, start, trace, wait_for
from support.puppet import Puppet, marks

VERIFIER_BUDGET = 1_000_000
IS_ARM = os.uname().machine == "aarch64"
ABIS = {"aarch64": "", "arm": "-32"} if IS_ARM else {"x86_64": "", "i386": "-32", "x32": "-x32"}
BUILD = Path(os.environ.get("PFX_BUILD", "build"))
TRACERS = ["pfx-trace"] if IS_ARM else ["pfx-trace", "newest-clang/pfx-trace"]


def fields_of_descriptors(pid, name):
    return [int(value) for value in re.findall(rf"{name}:\s+(\d+)", "".join(fdinfo_of(pid)))]


@pytest.mark.parametrize("tracer", TRACERS)
def test_the_largest_programs_load_well_inside_the_verifiers_budget(cgroup, tracer):
    puppet = Puppet(cgroup)
    groups = [cgroup] + [cgroup.child(str(number)) for number in range(15)]
    running = attach("-C", "-yy", "-k", "-f", "-p", puppet.pid, "--tid", puppet.pid,
                     "--syscall-limit=999", "--comm=p*t", "--uid=0,1", "-e", "close",
                     *(f"--cgroup={group.path}" for group in groups), tracer=BUILD / tracer)
    costs = fields_of_descriptors(running.pid, "verified_insns")
    assert costs and max(costs) < VERIFIER_BUDGET / 3
    puppet.mark(1)
    assert marks(running.interrupt()) == [1]


# The verifier sees only the code that the options switch on.
@pytest.mark.parametrize("options", [
    "--why -k -Y --namespace=new --io-uring --format=json -yy -v --where=fd>0||path~'/etc/*'",
    "--why -c --slower-than=1ns", "--report=tree --report=leaks --report=connections,requests",
    "--report=time,failures -e%faults,all"])
@pytest.mark.parametrize("tracer", TRACERS)
def test_the_hooks_of_every_feature_load(options, tracer):
    assert trace(*options.split(), "head", "-c1", "/etc/passwd", tracer=BUILD / tracer).text


@pytest.mark.parametrize("options", ["-q", "-y"])
def test_two_capabilities_suffice_where_newer_kernel_functions_are_missing(options):
    confined = "setpriv", "--bounding-set=-all,+bpf,+perfmon"
    assert trace(options, "-e", "exit_group", "true", wrapper=confined).calls()


@pytest.mark.parametrize("abi", ABIS)
def test_each_abi_gives_the_lines_that_its_program_predicts(abi):
    result = trace(program("predicted") + ABIS[abi])
    predicted = result.stdout.splitlines()
    assert len(predicted) >= 12
    assert [line for line in result.texts() if line in predicted] == predicted, result.text


@pytest.mark.parametrize("abi", ABIS)
def test_each_abi_is_named_and_counted(abi):
    result = trace("-C", "--format=json", "-e", "pread64", program("predicted") + ABIS[abi])
    assert result.json("syscall")[-1]["abi"] == abi
    assert [(row["abi"], row["calls"]) for row in result.json("summary")] == [
        (abi, len(result.json("syscall")))]


def test_a_file_that_is_overwritten_for_another_abi_is_not_taken_for_the_old_one(tmp_path):
    file = tmp_path / "program"
    script = "".join(f"cp {program('predicted')}{suffix} {file}; {file}; "
                     for suffix in ABIS.values())
    result = trace("-f", "--format=json", "-e", "pread64", "sh", "-c", script)
    last_abi = {process["pid"]: process["abi"] for process in result.json("process")}
    runs = [end["pid"] for end in result.json("exit") if end["comm"] == file.name]
    assert [last_abi[pid] for pid in runs] == list(ABIS)


@pytest.mark.parametrize("bits", [64, 32])
def test_a_call_from_before_the_attach_keeps_its_first_argument(bits):
    puppet = Puppet(None, program("puppet", bits))
    wait_for(lambda: blocked_in(puppet.pid, 0))
    tracer = attach("-e", "read", "-p", puppet.pid)
    tracer.wait_for_text("read(0")
    puppet.mark(1)
    assert re.match(r'read\(0, "close 4001\\n", \d+\) = 11', tracer.interrupt().texts()[0])


def test_forks_threads_and_a_fatal_signal():
    puppet = Puppet()
    tracer = attach("-f", "-e", "close,%process", "-p", puppet.pid)
    child, thread = puppet.mark(1, "fork"), puppet.mark(2, "thread", "worker")
    puppet.process.terminate()
    result = tracer.wait()
    assert marks(result) == [1, 2]
    assert [call.result for call in result.calls("clone", "clone3")
            if "ENOSYS" not in call.result] == [str(child), str(thread)]
    assert f"si_pid={os.getpid()}" in result.signals[-1]
    assert result.lines[-1] == "+++ killed by SIGTERM +++"


def test_only_linux_7_is_found_to_preempt_hooks():
    is_linux_7 = int(os.uname().release.split(".")[0]) >= 7
    assert ("as perf events" if is_linux_7 else "does not preempt") in run_tracer("--check").stdout


def test_descriptors_are_labelled():
    Path("file").write_text("x")
    assert f'read(3<{Path("file").resolve()}>, "x"' in trace("-y", "head", "file").text


def test_calls_from_every_cpu_come_in_order_and_none_goes_missing(cgroup):
    cpus, rounds, flood = os.cpu_count(), 64, 2000
    puppets = [Puppet(cgroup) for _ in range(3)]
    tracer = attach("-e", "close,getppid", "--cgroup", cgroup.path)
    for number in range(rounds):
        puppet = puppets[number % len(puppets)]
        os.sched_setaffinity(puppet.pid, {number * 3 % cpus})
        puppet.mark(number)
    loops = [start("taskset", "-c", cpu, program("call_loop"), flood,
                   preexec_fn=lambda: cgroup.add(0)) for cpu in range(cpus)]
    assert [loop.wait() for loop in loops] == [0] * cpus
    cgroup.remove()
    result = tracer.wait()
    assert marks(result) == list(range(rounds))
    assert (len(result.calls("getppid")), result.lost) == (cpus * flood, 0)


@pytest.mark.parametrize("bits", [64, 32])
def test_blocked_reads_this_kernels_queues_and_counts(bits):
    compare_with_plans(bits, 20)
