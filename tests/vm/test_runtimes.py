"""Real Docker, Podman and containerd."""

import contextlib
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from support import TRACER, attach, program, wait_for
from support.build import ROOT
from support.puppet import Puppet, marks, marks_by_thread


def run(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE,
                          **options).stdout.strip()


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    path = tmp_path_factory.mktemp("image") / "image.tar"
    with tarfile.open(path, "w") as archive:
        archive.add(program("puppet"), "puppet")
        archive.add(program("puppet", 32), "puppet-32")
    return path


@contextlib.contextmanager
def daemon(folder, ready, *command):
    log = folder / f"{command[0]}.log"
    with log.open("w") as sink, subprocess.Popen(command, stdout=sink, stderr=sink) as process:
        try:
            wait_for(lambda: ready in log.read_text() or process.poll() is not None, command[0])
            assert process.poll() is None, log.read_text()
            yield
        finally:
            process.terminate()


# Started apart, because dockerd gives its own too little time for an emulated CPU.
@pytest.fixture(scope="module")
def containerd(image):
    with daemon(image.parent, "successfully booted", "containerd"):
        yield


@pytest.fixture(scope="module")
def docker(image, containerd):
    with daemon(image.parent, "API listen", "dockerd", "--iptables=false", "--bridge=none",
                "--ip-forward=false", "--ip-masq=false",
                "--containerd=/run/containerd/containerd.sock"):
        run("docker", "import", image, "puppets")
        yield


@pytest.fixture(scope="module")
def podman(image):
    Path("/etc/containers/containers.conf").write_text(
        '[engine]\ncgroup_manager = "cgroupfs"\nevents_logger = "file"\n')
    run("podman", "import", "--quiet", image, "puppets")


def contained(runtime, name):
    return Puppet(None, runtime, "run", "--interactive", "--rm", "--network=none", "--name", name,
                  "puppets", "/puppet")


@pytest.mark.parametrize("runtime", ["podman", "docker"])
def test_a_container_by_name_by_id_and_by_process(request, runtime):
    request.getfixturevalue(runtime)
    name = f"web-{runtime}"
    first, neighbour, host = contained(runtime, name), contained(runtime, "other"), Puppet()
    identifier, pid = run(runtime, "inspect", "--format={{.Id}} {{.State.Pid}}", name).split()

    by_name = attach("-e", "close", "--container", name, "--format=json")
    by_id = attach("-e", "close,clone", "--container", identifier[:12], "-Y", "--pidns-translation")
    first.mark(1)
    neighbour.mark(2)
    host.mark(3)
    Puppet(None, runtime, "exec", "--interactive", name, "/puppet-32").mark(4)
    child = first.mark(5, "fork")

    assert [(call["args"]["fd"], call["container"], call["abi"])
            for call in by_name.interrupt().json("syscall") if call["args"]["fd"] > 4000] == [
        (4001, name, "x86_64"), (4004, name, "i386"), (4005, name, "x86_64")]
    result = by_id.interrupt()
    assert marks(result) == [1, 4, 5]
    child_outside, _ = marks_by_thread(result)[2]
    assert re.search(rf"= {child}(<puppet>)? /\* {child_outside} in .* PID NS", result.text)

    by_process = attach("-e", "close", "--container-of", pid)
    first.mark(6)
    neighbour.mark(7)
    assert marks_by_thread(by_process.interrupt()) == [(int(pid), 6)]
    for puppet in (first, neighbour):
        puppet.process.stdin.close()


def test_a_containerd_task_by_the_id_that_its_user_chose(containerd, tmp_path):
    shutil.copy(program("puppet"), tmp_path)
    task = Puppet(None, "ctr", "run", "--rm", "--rootfs", tmp_path, "cache", "/puppet")
    tracer = attach("-e", "close", "--container", "cache")
    task.mark(1)
    Puppet().mark(2)
    assert marks(tracer.interrupt()) == [1]


# Docker 20.10 does not know the two narrow capabilities by name.
@pytest.mark.parametrize("runtime, capabilities", [
    ("podman", ["BPF", "PERFMON"]), ("docker", ["SYS_ADMIN"])], ids=["podman", "docker"])
def test_the_tracer_runs_in_a_container(request, runtime, capabilities):
    """The recipe in docs/containers.md."""
    request.getfixturevalue(runtime)
    target = contained(runtime, "target")
    identifier = run(runtime, "inspect", "--format={{.Id}}", "target")
    shutil.copytree(Path(TRACER).parent / "static", "context/build/static")
    shutil.copy(ROOT / "Containerfile", "context")
    run(runtime, "build", "--network=none", "--file=context/Containerfile", "--tag=pfx-trace",
        "context")
    tracer = attach(
        "-e", "close", "--container", identifier[:12], tracer="pfx-trace", to_file=False,
        wrapper=(runtime, "run", "--rm", "--network=none", "--pid=host", "--cgroupns=host",
                 "--cap-drop=ALL", *(f"--cap-add={name}" for name in capabilities),
                 "--security-opt=seccomp=unconfined", "pfx-trace"))
    target.mark(1)
    target.process.stdin.close()
    assert marks(tracer.wait()) == [1]
