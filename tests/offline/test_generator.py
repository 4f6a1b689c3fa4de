"""A faulty description stops the build with one line that names its place and cause."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
NUMBERS = "enum syscall_numbers { __NR_read=0 }\n"


def generator(action, text):
    """Runs on a description of its own, whose second line is `text`."""
    path = Path("example.sys").resolve()
    path.write_text(NUMBERS + text)
    shutil.copytree(ROOT / "syscalls/headers", "headers", dirs_exist_ok=True)
    command = [sys.executable, "-B", "-m", "syscalls.generator", action, path]
    return subprocess.run(
        [*command, "--output", path.parent], cwd=ROOT, capture_output=True, text=True
    )


@pytest.mark.parametrize("text, cause", [
    ("read(fd: fd buf: addr)", "expected ',' or ')', found 'buf'"),
    ("read(fd: file)", "no type is named 'file'"),
    ("read(buf: out bytes[cuont], count: size)", "no argument or field is named 'cuont'"),
    ("raed(fd: fd)", "no ABI has a syscall named 'raed'"),
    ("read() read()", "'read' is also declared at"),
    ("read(a: i64, b: i64, c: i64, d: i64)", "i386 has no register left for 'd'"),
    ("enum e { O_CREAT } read(a: e)", "run `make facts-example`"),
    ("type a = b type b = a read(x: a)", "is defined in terms of itself"),
    ("type a = in a read(x: a)", "is defined in terms of itself"),
])
def test_a_fault_is_named(text, cause):
    done = generator("tables", text)
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    assert "example.sys:2: " in line and cause in line


def test_facts_come_from_each_abis_headers_and_drift_is_found():
    text = "include <linux/eventpoll.h> struct epoll_event { data } const { O_DIRECTORY }"
    assert generator("facts", text).returncode == 0
    facts = Path("facts/example.facts")
    assert "sizeof(struct epoll_event) = 12 12 12 16 16 16\n" in facts.read_text()
    assert "O_DIRECTORY = 0x10000 0x10000 0x10000 0x4000 0x4000 0x10000\n" in facts.read_text()
    assert generator("check-facts", text).returncode == 0

    facts.write_text(facts.read_text().replace("12 12 12", "16 16 16"))
    done = generator("check-facts", text)
    assert done.returncode == 1 and "is out of date" in done.stderr


def test_an_export_that_no_code_uses_is_named():
    done = generator("check-exports", "export type unheard_of = int export const { NLMSG_DONE=3 }")
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    assert "example.sys:2: no C++ uses 'unheard_of'" in line


def test_the_descriptions_export_only_what_code_uses():
    command = [sys.executable, "-B", "-m", "syscalls.generator", "check-exports"]
    done = subprocess.run([*command, *ROOT.glob("syscalls/*.sys")], cwd=ROOT, capture_output=True,
                          text=True)
    assert (done.returncode, done.stderr) == (0, "")
