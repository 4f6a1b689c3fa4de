"""Targets that are a v2 cgroup: --cgroup, --container, --container-of and --pod."""

import os
import secrets
import uuid
from pathlib import Path

import pytest

from support import attach, blocked_in, program, run_tracer, trace, wait_for
from support.puppet import Puppet, calls_by, marks, marks_by_thread


def new_id(prefix=""):
    return (prefix + secrets.token_hex(32))[:64]


@pytest.fixture
def tools(tmp_path):
    """Makes stand-ins for the runtimes' tools, and gives an environment with no others."""
    folder = tmp_path / "tools"
    folder.mkdir()

    def environment(**scripts):
        for name, script in scripts.items():
            (folder / name).write_text(f"#!/bin/sh\n{script}\n")
            (folder / name).chmod(0o755)
        return {**os.environ, "PATH": str(folder)}
    return environment


@pytest.mark.core
def test_only_the_group_and_its_descendants_are_traced(cgroup):
    target = cgroup.child("target")
    inside, below = Puppet(target), Puppet(target.child("a").child("b"))
    beside, above, outside = Puppet(cgroup.child("target2")), Puppet(cgroup), Puppet()
    tracer = attach("-e", "close", "--cgroup", target.path)
    for number, puppet in enumerate([inside, below, beside, above, outside]):
        puppet.mark(number)
    child = inside.mark(5, "fork")
    assert marks_by_thread(tracer.interrupt()) == [(inside.pid, 0), (below.pid, 1), (child, 5)]


@pytest.mark.parametrize("spelling", ["{name}", "/{name}", "{path}/", "{path}/x/..", "./{name}"])
def test_spellings_of_a_path(cgroup, spelling):
    puppet = Puppet(cgroup.child("x"))
    path = spelling.format(name=cgroup.path.name, path=cgroup.path)
    tracer = attach("-e", "close", "--cgroup", path,
                    cwd=cgroup.path.parent if path.startswith(".") else None)
    puppet.mark(1)
    assert marks(tracer.interrupt()) == [1]


def test_membership_counts_at_the_time_of_the_call(cgroup):
    target, elsewhere = cgroup.child("target"), cgroup.child("elsewhere")
    puppet = Puppet(elsewhere)
    tracer = attach("-e", "close", "--cgroup", target.path)
    later = target.child("made").child("later")
    puppet.mark(0)
    puppet.mark(1, "into", later.path)
    later.add(puppet.pid)
    puppet.mark(2)
    puppet.mark(3, "into", elsewhere.path)
    elsewhere.add(puppet.pid)
    puppet.mark(4)
    puppet.mark(5, "fork")
    target.add(puppet.pid)
    puppet.mark(6)
    assert marks(tracer.interrupt()) == [1, 2, 6]


def test_a_call_that_began_inside_is_finished_and_nothing_follows(cgroup):
    target = cgroup.child("target")
    puppet = Puppet(target)
    wait_for(lambda: blocked_in(puppet.pid, 0))
    tracer = attach("-e", "read", "--cgroup", target.path)
    puppet.mark(1)
    wait_for(lambda: blocked_in(puppet.pid, 0))
    cgroup.add(puppet.pid)
    puppet.mark(2)
    puppet.mark(3)
    puppet.process.end()
    result = tracer.interrupt()
    assert [call.args.split('"')[1] for call in result.calls()] == [
        r"close 4001\n", r"close 4002\n"]
    assert "+++" not in result.text


def test_several_targets_of_several_kinds(cgroup):
    groups = [cgroup.child(str(number)) for number in range(17)]
    puppets = [Puppet(groups[0]), Puppet(groups[15]), Puppet(groups[16]), Puppet()]
    options = [word for group in reversed(groups) for word in ("--cgroup", group.path)]
    tracer = attach("-e", "close", "-p", puppets[3].pid, *options[2:])
    for number, puppet in enumerate(puppets):
        puppet.mark(number)
    assert marks(tracer.interrupt()) == [0, 1, 3]

    refused = run_tracer(*options)
    assert (refused.status, refused.stderr) == (
        1, "pfx-trace: too many cgroups: the limit is 16; name a common parent\n")


def test_an_empty_group_is_waited_through_and_a_removed_one_ends_the_trace(cgroup):
    tracer = attach("-e", "close", "--cgroup", cgroup.path)
    for number in range(2):
        puppet = Puppet(cgroup)
        puppet.mark(number)
        puppet.process.end()
        wait_for(lambda: tracer.text.count("+++ killed by SIGKILL +++") == number + 1)
    cgroup.remove()
    result = tracer.wait()
    assert (result.status, marks(result)) == (0, [0, 1])
    assert "has been removed" in result.stderr


def test_a_command_bounds_the_trace(cgroup):
    trace("--cgroup", cgroup.path, "sh", "-c", "exit 7", status=7)


def test_narrowing_by_name_user_and_pid(cgroup):
    wanted, misnamed, root, excluded = puppets = [Puppet(cgroup) for _ in range(4)]
    for puppet in puppets:
        puppet.do("name", "other" if puppet is misnamed else "web-1")
        if puppet is not root:
            puppet.do("user", 65534)
    tracer = attach("-e", "close", "--cgroup", cgroup.path, "--comm", "web-[0-9]", "--comm", "*job",
                    "--uid", "7,nobody", "--exclude-pid", excluded.pid)
    for number, puppet in enumerate(puppets):
        puppet.mark(number)
    wanted.mark(4, "thread", "helper")
    misnamed.mark(5, "thread", "a-very-long-job")
    misnamed.mark(6, "thread", "job-less")
    excluded.mark(7, "thread", "web-2")
    excluded.mark(8, "fork")
    wanted.do("name", "web-10")
    wanted.mark(9)
    assert marks(tracer.interrupt()) == [0, 4, 5, 8]


def test_a_tracer_in_the_group_leaves_out_itself_and_its_reader(cgroup):
    puppet = Puppet(cgroup)
    with open("copy", "wb") as copy:
        reader = cgroup.start("cat", stdout=copy)
    tracer = attach("-o", "-", "--cgroup", cgroup.path, to_file=False, stdout=reader.stdin,
                    preexec_fn=lambda: cgroup.add(0))
    puppet.mark(1)
    wait_for(lambda: "close(4001)" in Path("copy").read_text())
    assert f"carries this output: cat ({reader.pid})\n" in tracer.interrupt().stderr
    reader.stdin.close()
    reader.wait()
    assert {line.split()[0] for line in Path("copy").read_text().splitlines()} == {str(puppet.pid)}


def test_a_container_by_id_by_name_and_by_process(cgroup, tools):
    identifier = new_id()
    container = cgroup.child(f"libpod-{identifier}.scope")
    puppet = Puppet(container.child("container"))
    monitor = Puppet(cgroup.child(f"libpod-conmon-{identifier}.scope"))
    environment = tools(docker="echo 'No such container' >&2; exit 1", podman=f"echo {identifier}")
    for target in (["--container", identifier], ["--container", identifier[:12]],
                   ["--container", "web"], ["--container-of", puppet.pid]):
        tracer = attach("-e", "close", *target, env=environment)
        puppet.mark(1)
        monitor.mark(2)
        Puppet(container.child(uuid.uuid4().hex)).mark(3)
        assert marks(tracer.interrupt()) == [1, 3], target


def test_an_ambiguous_or_unknown_id_lists_the_candidates(cgroup, tools):
    prefix = secrets.token_hex(4)
    identifiers = [new_id(prefix + digit) for digit in "01"]
    for identifier in identifiers:
        cgroup.child(f"docker-{identifier}.scope")
    ambiguous = run_tracer("--container", prefix, env=tools())
    assert ambiguous.status == 1 and ambiguous.stderr.count("\n") == 1
    assert all(identifier[:12] in ambiguous.stderr for identifier in identifiers)
    unknown = run_tracer("--container", prefix + "2", env=tools())
    assert unknown.status == 1 and "give the id of one that is: " in unknown.stderr


def test_a_pod_covers_restarted_containers_and_sums_each(cgroup, tools):
    pod = cgroup.child(f"kubepods-burstable-pod{str(uuid.uuid4()).replace('-', '_')}.slice")
    sandbox, first, restarted = new_id(), new_id(), new_id()
    pod.child(f"cri-containerd-{sandbox}.scope")
    old = pod.child(f"cri-containerd-{first}.scope")
    puppet, stranger = Puppet(old), Puppet(cgroup.child(f"cri-containerd-{new_id()}.scope"))
    tracer = attach("-e", "close", "--pod", "shop/web-0", "--summary-by", "container", "-C",
                    "--format", "json", env=tools(crictl=f"echo {sandbox}"))
    puppet.mark(1)
    stranger.mark(1)
    old.remove()
    new = pod.child(f"cri-containerd-{restarted}.scope")
    for group in (new, new.child("nested")):
        group.add(stranger.pid)
        stranger.mark(2)
    assert calls_by("container", tracer.interrupt()) == {first[:12]: 1, restarted[:12]: 2}


@pytest.mark.parametrize("options, message", [
    (["--cgroup", "/no/such/group"], "'/no/such/group' is not a cgroup that exists"),
    (["--cgroup", "/usr"], "'/usr' is not a cgroup"),
    (["--cgroup", ""], "--cgroup"),
    (["--container=--help"], "is not a container's name or id"),
    (["--container", "$(touch ran)"], "is not a container's name or id"),
    (["--container-of", "4194303"], "no such process: 4194303"),
    (["--pod", "web-0"], "give NAMESPACE/NAME"),
    (["--comm", "x"], "--comm narrows --all"),
    (["--exclude-pid", "1"], "--exclude-pid narrows --all"),
    (["--cgroup", "/no/such/group", "--kill-on-exit"], "--kill-on-exit is for a command alone"),
    (["--cgroup", "/no/such/group", "-b", "execve"], "-b cannot take a process out"),
])
def test_a_bad_target_is_one_line_and_starts_nothing(options, message, tools):
    result = run_tracer(*options, "/bin/touch", "ran", env=tools())
    assert result.status == 1 and result.stderr.count("\n") == 1 and message in result.stderr
    assert not Path("ran").exists()


def test_a_32_bit_process_in_a_group(cgroup):
    tracer = attach("-e", "close", "--format", "json", "--cgroup", cgroup.path)
    cgroup.start(program("puppet", 32)).communicate(b"close 4001\n")
    last = tracer.interrupt().json("syscall")[-1]
    host = os.uname().machine
    assert (last["abi"], last["error"]) == ({"x86_64": "i386", "aarch64": "arm"}[host], "EBADF")


def test_without_a_cgroup_file_system_no_container_is_named():
    unmounting = ("unshare", "--mount", "sh", "-c", 'umount -R /sys/fs/cgroup && exec "$@"', "-")
    calls = trace("--format=json", "true", wrapper=unmounting).json("syscall")
    assert calls and not any("container" in call for call in calls)
