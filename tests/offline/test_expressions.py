"""The language of --where, on the recordings of four ABIs, and what its mistakes are told."""

import pytest

from support import ROOT, run_tracer, trace


def replay(abi, expression):
    return trace("--replay", ROOT / f"tests/recordings/{abi}.pfx", "--where", expression)


def error_of(*options):
    result = run_tracer(*options, "touch", "started")
    assert result.status == 1 and result.text.count("\n") == 1
    return result.text


@pytest.mark.parametrize("abi", ["x86_64", "i386", "aarch64", "arm"])
@pytest.mark.parametrize("expression, names", [
    ("flags & O_APPEND", ["openat"]),
    ("(flags & O_ACCMODE) == O_WRONLY and not ret >= 0", ["openat"]),
    ("offset == 0x4000000000000001", ["pread64"]),
    ("errno = efault", ["chdir"]),
    ("iov.iov_len > 32", ["writev"]),
    ('data contains "hello, a text"', ["writev"]),
    ("data ~ 'hello*' && data != 'hello, '", ["writev"]),
    (r'pathname contains "\33[1m\r\n\x9b"', ["openat"]),
    ("signum in [SIGUSR1, SIGKILL,] && args.pid > 0", ["kill"]),
    ("name == %wait", ["wait4"]),
    ("dirfd == AT_FDCWD && errno == 0 && pathname == /dev/zero", ["openat"]),
    ("count != 4 && name == pread64 || duration > 1 h", []),
])
def test_expressions_select_on_every_abi(abi, expression, names):
    assert [call.name for call in replay(abi, expression).calls()] == names


@pytest.mark.parametrize("abi", ["i386", "arm"])
def test_a_constant_has_the_value_of_the_calling_abi(abi):
    """O_LARGEFILE is 0x8000 on i386, where Arm has O_NOFOLLOW."""
    opens = replay(abi, "name == openat").texts()
    assert replay(abi, "flags & O_LARGEFILE").texts() == [
        text for text in opens if "O_LARGEFILE" in text] != []
    assert replay(abi, "flags & O_NOFOLLOW").texts() == []


@pytest.mark.parametrize("expression, complaint", [
    ("", "column 1: expected a field"),
    ("fd == 1 && cuont > 9", "column 12: no call has the field 'cuont'; did you mean 'count'?"),
    ("st_size > 1", "did you mean 'statbuf.st_size'?"),
    ("statbuf.st_siez > 1", "did you mean 'statbuf.st_size'?"),
    ("syscall == read", "did you mean 'name'?"),
    ("name == opnat", "column 9: no syscall matches 'opnat'; did you mean 'openat'?"),
    ("name == open*", "a glob needs ~"),
    ("flags & O_CRAET", "column 9: 'O_CRAET' is no value of 'flags'; did you mean 'O_CREAT'?"),
    ("flags & O_RDONLY", "flags & O_ACCMODE == O_RDONLY"),
    ("whence == O_CREAT", "no call's 'whence' has the value 'O_CREAT'"),
    ("errno == ENOENY", "did you mean 'ENOENT'?"),
    ("ret == ENOENT", "write errno == ENOENT"),
    ("ret == -ENOENT", "write errno == ENOENT"),
    ("duration > 5", "column 12: expected a duration"),
    ("count > 99999999999999999999", "at most 64 bits"),
    ("count ~ 5", "column 7: 'count' is a number"),
    ("comm > 5", "column 6: 'comm' is text"),
    ("host == localhost", "expected an IP address"),
    ("host in 10.0.0.0/33", "the limit is 32"),
    ("path == passwd", 'write path ~ "*/passwd"'),
    ("path ~ /etc/", 'write path ~ "/etc/*"'),
    ("data contians x", "column 6: expected 'contains'"),
    ("comm == é && fd", "column 16: expected ==, !="),
    ("comm == 'x", "column 9: this string has no end"),
    ("(fd == 1", "column 9: expected ')' to close the '(' of column 1"),
    ("fd == 1)", "column 8: this ')' has no '('"),
    ("fd == 1 ret == 0", "column 9: expected && or ||"),
    ("fd == 1 | ret == 0", "write ||"),
    ("fd == 1, 2", "a list needs 'in'"),
    ("4096 < count", "the field comes first"),
    ("!" * 33 + "fd == 1", "column 33: the limit is 32 levels"),
    ("(" * 4000, "column 33: the limit is 32 levels"),
    ("||".join(["fd == 1"] * 65), "the limit is 64 comparisons"),
    ("fd in (" + "1," * 257 + ")", "the limit is 256 values"),
    ("fd == 1" + " " * 4090, "the limit is 4096 bytes"),
], ids=lambda text: text[:30])
def test_a_mistake_gets_its_column_and_a_remedy(expression, complaint, tmp_path):
    assert complaint in error_of("--where", expression)
    assert not (tmp_path / "started").exists()


@pytest.mark.parametrize("options, remedy", [
    (["-e", "open*"], "did you mean '/^open'?"),
    (["-e", "*stat"], "did you mean '/stat$'?"),
    (["--json"], "--format json"),
    (["--duration", "10"], "--slower-than 10ms"),
    (["--dump-on", "ret < 0"], "--keep-last"),
    (["--record=x", "--keep-last=1M", "--dump-after=1s"], "add --dump-on"),
    (["--dump-on", "rte < 0"], "for --dump-on; column 1:"),
])
def test_a_habit_from_another_tool_is_told_the_equivalent(options, remedy):
    assert remedy in error_of(*options)


@pytest.mark.parametrize("path", ["/etc/", "/etc/*"])
def test_a_folder_or_glob_for_a_path_points_to_where(path):
    result = trace("-P", path, "--replay", ROOT / "tests/recordings/x86_64.pfx")
    assert """use --where 'path ~ "/etc/*"'""" in result.stderr


def test_what_the_string_limit_hides_is_not_left_out_in_silence():
    result = replay("x86_64", "data == 'hello, a text of more than thirty-two bytes'")
    assert result.calls() == []
    assert "1 calls were left out" in result.stderr and "larger -s" in result.stderr
