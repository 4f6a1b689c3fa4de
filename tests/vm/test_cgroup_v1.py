"""Hosts with cgroup v1, alone or beside v2."""

import secrets
import subprocess
from pathlib import Path

import pytest

from support import Cgroup, attach, run_tracer
from support.puppet import Puppet, calls_by, marks

TOP = Path("/sys/fs/cgroup")
HIERARCHIES = {"pids": "pids", "cpu,cpuacct": "cpu,cpuacct", "systemd": "none,name=systemd"}


def mount(kind, folder, options="rw"):
    folder.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", kind, "-o", options, "none", folder], check=True)


@pytest.fixture(scope="module", params=["v1", "hybrid"])
def layout(request):
    subprocess.run(["umount", TOP], check=True)
    mount("tmpfs", TOP)
    for name, options in HIERARCHIES.items():
        mount("cgroup", TOP / name, options)
    if request.param == "hybrid":
        mount("cgroup2", TOP / "unified")
    yield request.param
    subprocess.run(["umount", "--recursive", TOP], check=True)
    mount("cgroup2", TOP)


def new_group(hierarchy, name=None):
    return Cgroup(TOP / hierarchy).child(name or secrets.token_hex(4))


@pytest.mark.parametrize("hierarchies", [["pids"], list(HIERARCHIES)], ids=["one", "each"])
def test_only_the_chosen_groups_are_traced(layout, hierarchies):
    targets = [new_group(name) for name in hierarchies]
    # Ids are counted by hierarchy, so these have those of targets elsewhere.
    strangers = [Puppet(new_group(name)) for name in HIERARCHIES for _ in range(2)] + [Puppet()]
    # Together these make the deepest chains of BPF functions.
    tracer = attach("-yy", "-k", "-e", "close", *(f"--cgroup={group.path}" for group in targets))
    for stranger in strangers:
        stranger.mark(99)
    for number, group in enumerate(targets):
        puppet = Puppet(group.child("made").child("later"))
        puppet.mark(number)
        Cgroup(group.path.parent).add(puppet.pid)
        puppet.mark(99)
    assert marks(tracer.interrupt()) == list(range(len(targets)))


def test_a_container_that_is_only_in_v1_is_found_and_named(layout):
    identifier = secrets.token_hex(32)
    inside, outside = Puppet(), Puppet()
    for name in HIERARCHIES:
        new_group(name).child(identifier).add(inside.pid)
    for target, expected in ((["--container-of", inside.pid], {}), (["--all"], {None: 1})):
        tracer = attach("-e", "close", "--comm=puppet", "--summary-by=container", "--format=json",
                        *target)
        inside.mark(1)
        outside.mark(2)
        assert calls_by("container", tracer.interrupt()) == {identifier[:12]: 1, **expected}


def test_a_process_at_the_root_is_not_widened_to_the_machine(layout):
    result = run_tracer("--container-of", Puppet().pid)
    assert result.status == 1 and "not in a container" in result.stderr
