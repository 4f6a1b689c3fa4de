"""A workload runs under its own profile from --report seccomp in real Docker and Podman."""

import errno
import json
import tarfile
from pathlib import Path

import pytest
from test_runtimes import containerd, docker, podman, run  # noqa: F401

from support import program, trace


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """The runtimes' fixtures import it as "puppets"."""
    path = tmp_path_factory.mktemp("image") / "image.tar"
    with tarfile.open(path, "w") as archive:
        archive.add(program("confined_work"), "work")
    return path


@pytest.mark.parametrize("runtime", ["podman", "docker"])
def test_the_workload_runs_and_one_further_call_is_refused(request, runtime):
    request.getfixturevalue(runtime)
    profile = Path("profile.json").absolute()
    profile.write_text(trace("--report", "seccomp", program("confined_work")).text)
    assert not any("sysinfo" in rule["names"]
                   for rule in json.loads(profile.read_text())["syscalls"])

    def work(seccomp, *arguments):
        return int(run(runtime, "run", "--rm", "--network=none", "--security-opt=no-new-privileges",
                       f"--security-opt=seccomp={seccomp}", "puppets", "/work", *arguments))

    assert work(profile) == 0
    assert work("unconfined", "further") == 0
    # Some runtimes answer a call that is numbered above all those in the profile with ENOSYS.
    assert work(profile, "further") in (errno.EPERM, errno.ENOSYS)
