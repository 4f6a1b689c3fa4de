"""Who can read a trace, and which files an output may replace."""

import os
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

from support import TRACER, run_tracer, start, trace

USER, STRANGER = 4301, 4302
UNDER_SUDO = {**os.environ, "SUDO_UID": str(USER), "SUDO_GID": str(USER + 10)}
OUTPUTS = [["-o"], ["-A", "-o"], ["--record"], ["--keep-last", "1M", "--record"]]


def owner_and_mode(path):
    status = os.stat(path)
    return status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)


@pytest.fixture
def shared():
    folder = Path("shared")
    folder.mkdir()
    folder.chmod(0o1777)
    return folder


@pytest.mark.parametrize("umask", [0, 0o277])
def test_every_new_file_is_the_users_alone(umask):
    Path("out").mkdir()
    for options in (["-o", "out/text", "--record", "out/all"], ["-ff", "-A", "-o", "out/thread"],
                    ["--record", "out/last", "--keep-last", "1M", "--dump-on", "name == execve"]):
        assert run_tracer(*options, "true", env=UNDER_SUDO, umask=umask).status == 0
    run_tracer("--replay", "out/all", "--format", "perfetto", "-o", "out/timeline", "--record",
               "out/copy", env=UNDER_SUDO, umask=umask)
    assert list(map(owner_and_mode, Path("out").iterdir())) == [(USER, USER + 10, 0o600)] * 7


def test_an_old_text_file_keeps_its_mode_and_an_old_recording_does_not():
    for name in "text", "recording":
        Path(name).write_text("old" * 9999)
        Path(name).chmod(0o640)
    run_tracer("-o", "text", "--record", "recording", "true", env=UNDER_SUDO)
    assert owner_and_mode("text") == (0, 0, 0o640) and "old" * 2 not in Path("text").read_text()
    assert owner_and_mode("recording") == (USER, USER + 10, 0o600)


def plant(kind, folder, owner):
    """Returns a path to write to, and the file that it would reach."""
    victim, name = Path("victim"), folder / kind
    victim.write_text("precious")
    if kind == "file":
        victim = Path(shutil.move(victim, name))
    elif kind == "hard-link":
        os.link(victim, name)
        return name, victim
    elif kind == "own-link-to-link":
        name.symlink_to(plant("link", folder, owner)[0].name)
        return name, victim
    else:
        name.symlink_to(".." if kind == "folder-link" else "../victim")
    os.chown(name, owner, owner, follow_symlinks=False)
    return name / "victim" if kind == "folder-link" else name, victim


@pytest.mark.parametrize("kind", ["file", "link", "folder-link", "own-link-to-link", "hard-link"])
def test_what_another_user_planted_is_refused(shared, kind):
    path, victim = plant(kind, shared, STRANGER)
    trace("--record", "input", "true")
    for option in OUTPUTS:
        source = ["true"] if "--keep-last" in option else ["--replay", "input"]
        refused = run_tracer(*option, path, *source, env=UNDER_SUDO)
        assert refused.status == 1 and "planted" in refused.stderr
        assert victim.read_text() == "precious"


def test_a_planted_pipe_is_refused_without_waiting_for_its_reader(shared):
    os.mkfifo(shared / "pipe")
    os.chown(shared / "pipe", STRANGER, STRANGER)
    assert "planted" in run_tracer("-o", shared / "pipe", "true").stderr


def test_a_planted_file_of_one_thread_is_refused(shared):
    target = start("cat")
    path, victim = plant("link", shared, STRANGER)
    path.rename(shared / f"trace.{target.pid}")
    refused = run_tracer("-ff", "-o", shared / "trace", "--timeout", "100ms", "-p", target.pid)
    assert refused.status == 1 and "planted" in refused.stderr
    assert victim.read_text() == "precious"


@pytest.mark.parametrize("kind", ["file", "link", "folder-link"])
def test_the_users_own_links_and_files_are_written(shared, kind):
    path, reached = plant(kind, shared, USER)
    assert run_tracer("-o", path, "true", env=UNDER_SUDO).status == 0
    assert reached.read_text().startswith("execve(")


@pytest.mark.parametrize("path", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"])
def test_a_descriptors_name_is_written(path):
    piped = subprocess.run([TRACER, "-o", path, "true"], stdout=subprocess.PIPE, check=True)
    assert piped.stdout.startswith(b"execve(")


@pytest.mark.parametrize("command", [
    "{} --replay input -o link", "{} --replay other --replay link --record input",
    "{} --replay - -o input <input", "{} --replay /dev/stdin --record link <input",
    "{} --replay input -o - >>input", "{} --replay input --record - 1<>input",
    "{} --replay thread.7 -ff -o thread", "echo input | {} --replay-from - --record link",
    "(echo other; sleep .2; echo input) | {} --replay-from - -o input",
    "(echo other; sleep 1.2; echo input) | {} --replay-from - --record input",
    "{} --replay-from list -o list", "cat input | {} --replay - --record input",
    "{} -o ./program ./program"])
def test_no_output_replaces_an_input(command, inputs):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    refused = subprocess.run(["sh", "-c", command.format(TRACER)], capture_output=True, text=True)
    assert refused.returncode == 1 and "would overwrite" in refused.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("command", [
    "cat other | {} --replay - --record input", "echo other | {} --replay-from - --record input"])
def test_a_recording_that_is_no_input_is_replaced(command, inputs):
    subprocess.run(["sh", "-c", command.format(TRACER)], check=True)
    assert '["true", "other"]' in trace("--replay", "input").text


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    for name in "input", "other":
        trace("--record", folder / name, "true", name)
    return folder


@pytest.fixture
def inputs(clean_slate, recordings):
    shutil.copytree(recordings, ".", dirs_exist_ok=True)
    shutil.copy("/bin/true", "program")
    os.symlink("input", "link")
    os.link("input", "thread.7")
    Path("list").write_text("input\n")
