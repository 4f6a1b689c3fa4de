"""Arguments are shown as the program passed them, or as addresses; never as something else."""

import os
import re
import subprocess

import pytest

from support import Tracer, program, trace

both_widths = pytest.mark.parametrize("bits", [64, 32])
ENOENT = "-1 ENOENT (No such file or directory)"
EFAULT = "-1 EFAULT (Bad address)"
ODD_NAME = r"a\33[m\r\n\233\377z"


@both_widths
@pytest.mark.core
def test_paths_in_pages_that_were_never_touched(bits):
    run = trace(program("user_memory", bits), "untouched_paths")
    assert f'openat(AT_FDCWD, "/untouched/open", O_RDONLY) = {ENOENT}' in run.texts()
    assert run.texts("execve")[1:] == [f'execve("/untouched/exec", ["true"], NULL) = {ENOENT}',
                                       'execve("/bin/true", ["true"], NULL) = 0']


@both_widths
def test_a_bad_pointer_is_not_an_empty_string(bits):
    assert trace(program("user_memory", bits), "bad_pointers", 0xbad0).texts("chdir") == [
        f"chdir(0xbad0) = {EFAULT}", f"chdir(NULL) = {EFAULT}", f'chdir("") = {ENOENT}']


@pytest.mark.parametrize("length", [255, 256, 257, 4094, 4095, 4096, 5000])
def test_paths_are_whole_up_to_path_max(length):
    [call] = trace("-s", 8, program("user_memory"), "long_path", length).calls("chdir")
    path = ("/ppppppppp" * 500)[:length]
    assert call.args == (f'"{path}"' if length < 4096 else f'"{path[:4095]}"...')


@pytest.mark.parametrize("limit", [1, 32, 4096, 65536])
def test_buffers_have_dots_only_where_they_were_cut(limit):
    run = trace("-s", limit, program("user_memory"), "buffers_around", limit)
    shown = [f'3, "{"b" * (limit - 1)}", {limit - 1}, 0', f'3, "{"b" * limit}", {limit}, 0',
             f'3, "{"b" * limit}"..., {limit + 1}, 0']
    assert [call.args for call in run.calls("pwrite64")] == shown
    assert [call.args for call in run.calls("pread64")[-3:]] == shown


@pytest.mark.parametrize("unmap", [0, 1], ids=["overwritten", "unmapped"])
def test_memory_that_goes_away_during_a_call(unmap):
    os.mkfifo("fifo")
    tracer = Tracer(program("user_memory"), "pull_memory_away", unmap, stdin=subprocess.PIPE)
    tracer.wait_for_text('"fifo", O_RDONLY')
    tracer.wait_for_text("read(9")
    tracer.process.send()
    run = tracer.wait()
    assert re.search(r'^openat\(AT_FDCWD, "fifo", O_RDONLY\) = \d+$', "\n".join(run.lines), re.M)
    assert (f"read(9, {run.stdout.strip()}, 16) = {EFAULT}" if unmap
            else 'read(9, "data", 16) = 4') in run.texts()


@pytest.mark.core
@pytest.mark.parametrize("options", [
    "", "-f -yy -Y", "--summary-by thread", "--summary-by process", "--summary-by file",
    "--format json -yy", "--format json --summary-by thread", "--format folded"])
def test_control_bytes_never_reach_the_output(options):
    run = trace(*options.split(), program("user_memory"), "control_bytes")
    assert run.text
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\udc80-\udcff]", run.text + run.stderr)
    if "json" in options:
        assert run.json()
    elif "folded" in options:
        assert all(re.search(r" \d+$", line) for line in run.text.splitlines())


def test_control_bytes_are_escaped_as_in_c():
    run = trace(program("user_memory"), "control_bytes")
    assert run.texts("prctl") == [f'prctl(PR_SET_NAME, "{ODD_NAME}") = 0']
    assert run.texts("bind") == [f'bind(3, {{sa_family=AF_UNIX, sun_path="{ODD_NAME}"}}, 110) = 0']
    assert run.texts("write") == [f'write(4, "{ODD_NAME}", 9) = 9']
