"""-y and -P know what a descriptor was at the time of the call."""

import os
import re
import sys

import pytest

from support import attach, blocked_in, start, stopped, trace, wait_for

REUSE = """
import os, sys
sys.stdin.readline()
fd = os.open("file", os.O_RDONLY)
os.read(fd, 4)
os.close(fd)
reader, writer = os.pipe()
os.write(writer, b"pipe")
os.read(reader, 4)
print(fd, reader, os.fstat(reader).st_ino)
"""


@pytest.fixture(autouse=True, params=["direct", "by_helper"])
def way_of_reading(request, monkeypatch):
    """Kernels before 6.2 read every field through a helper."""
    if request.param == "by_helper":
        monkeypatch.setenv("PFX_TRACE_NO_DIRECT_READS", "1")


def test_names_of_every_length_at_any_depth(tmp_path):
    path = tmp_path.joinpath(*("n" * length for length in [*range(1, 42), 255]))
    path.parent.mkdir(parents=True)
    path.touch()
    assert f"close(3<{path}>) = 0" in trace("-y", "-e", "close", "cat", path).texts()


def test_a_reused_descriptor_of_a_process_that_has_gone(tmp_path):
    (tmp_path / "file").write_text("file")
    target = start(sys.executable, "-c", REUSE)
    wait_for(lambda: blocked_in(target.pid, 0))
    tracer = attach("-y", "-e", "read", "-p", target.pid)
    with stopped(tracer.pid):
        target.send()
        file, pipe, inode = target.read_line().split()
        target.wait()
        (tmp_path / "file").unlink()
    assert file == pipe
    assert tracer.wait().texts()[-2:] == [f'read({file}<{tmp_path}/file>, "file", 4) = 4',
                                          f'read({pipe}<pipe:[{inode}]>, "pipe", 4) = 4']


def test_a_call_blocked_before_the_attach_has_its_label():
    target = start("cat")
    wait_for(lambda: blocked_in(target.pid, 0))
    tracer = attach("-y", "-p", target.pid)
    tracer.wait_for_text(f"read(0<pipe:[{os.fstat(target.stdin.fileno()).st_ino}]>")


def test_close_shows_what_it_closes_and_open_what_it_opened(tmp_path):
    (tmp_path / "file").write_text("")
    texts = trace("-y", "cat", "file").texts()
    assert f'openat(AT_FDCWD<{tmp_path}>, "file", O_RDONLY) = 3<{tmp_path}/file>' in texts
    assert f"close(3<{tmp_path}/file>) = 0" in texts


def test_a_path_is_as_its_own_mount_namespace_sees_it(tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "source/file").write_text("text")
    (tmp_path / "view").mkdir()
    result = trace("-f", "-y", "-e", "close", "unshare", "-m", "sh", "-c",
                   "mount --bind source view && cat view/file")
    assert f"close(3<{tmp_path}/view/file>) = 0" in result.texts()


def test_the_path_filter_follows_descriptors(tmp_path):
    for name in "wanted", "other":
        (tmp_path / name).write_text(name)
    result = trace("-P", tmp_path / "wanted", "-e", "read", "head", "other", "wanted")
    assert [re.search('"(.*)"', text)[1] for text in result.texts()] == ["wanted", ""]
