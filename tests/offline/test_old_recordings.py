"""Recordings of tests/programs/format_sample.c from earlier builds replay on every host.

What is expected is what that program does, and holds however richly a later decoder prints it.
"""

import re

import pytest

from support import ROOT, trace

SAMPLES = ROOT / "tests/recordings"
MACHINES = {"x86_64": (62, 64), "i386": (3, 32), "aarch64": (183, 64), "arm": (40, 32)}


@pytest.fixture(params=MACHINES)
def abi(request):
    return request.param


def test_the_text_shows_what_the_program_did(abi):
    result = trace("--replay", SAMPLES / f"{abi}.pfx", "-y")
    assert result.stderr == ""
    text = "\n".join(result.lines)
    for expected in [
        'chdir("/") = 0',
        'openat(AT_FDCWD</>, "/no/such/file", O_WRONLY|O_APPEND',
        r'"/no/\33[1m\r\n\233\377/\303\251"',
        "chdir(0x1000) = -1 EFAULT (Bad address)",
        r'</dev/zero>, "\0\0\0\0", 4, 4611686018427387905) = 4',
        '[{iov_base="hello, ", iov_len=7}, '
        '{iov_base="a text of more than thirty-two b"..., iov_len=36}], 2) = 43',
        "--- SIGUSR1 {si_signo=SIGUSR1, si_code=SI_USER,",
        "+++ exited with 3 +++",
        "+++ exited with 0 +++",
    ]:
        assert expected in text
    assert re.search(r"pipe2\(\[\d<pipe:\[(\d+)\]>, \d<pipe:\[\1\]>\], O_CLOEXEC\) = 0", text)


def test_the_abi_and_times_are_the_recordings_own(abi):
    result = trace("--replay", SAMPLES / f"{abi}.pfx", "--format", "json", "-C")
    process = result.json("process")[-1]
    assert (process["e_machine"], process["elf_class"]) == MACHINES[abi]
    calls = {call["name"]: call for call in result.json("syscall")}
    assert {call["abi"] for call in calls.values()} == {abi}
    assert calls["wait4"]["ret"] == process["pid"]
    assert 10**8 < calls["wait4"]["duration_ns"] < 10**10
    [chdir] = (row for row in result.json("summary") if row["name"] == "chdir")
    assert (chdir["calls"], chdir["errnos"]) == (2, {"EFAULT": 1})
