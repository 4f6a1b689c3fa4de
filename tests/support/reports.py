"""What the tests of reports compare them with."""

import os
import re
import sys
from pathlib import Path

# Loads a profile's rules with libseccomp, as a runtime does, and runs a command under them.
CONFINE = """
import ctypes, errno, json, os, sys
profile, library = json.load(open(sys.argv[1])), ctypes.CDLL("libseccomp.so.2")
assert profile["defaultAction"] == "SCMP_ACT_ERRNO"
library.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(library.seccomp_init(0x50000 | errno.EPERM))
for name in profile["architectures"]:
    token = library.seccomp_arch_resolve_name(name.removeprefix("SCMP_ARCH_").lower().encode())
    assert token and library.seccomp_arch_add(rules, token) in (0, -errno.EEXIST)
for rule in profile["syscalls"]:
    for name in rule["names"]:
        number = library.seccomp_syscall_resolve_name(name.encode())
        assert library.seccomp_rule_add(rules, 0x7fff0000, number, 0) == 0, name
assert library.seccomp_load(rules) == 0
os.execv(sys.argv[2], sys.argv[2:])
"""


def confined(profile, *command):
    return [sys.executable, "-S", "-c", CONFINE, profile, *map(str, command)]


def open_files(pid):
    links = {int(fd.name): os.readlink(fd) for fd in Path(f"/proc/{pid}/fd").iterdir()}
    return {fd: re.sub(r"^(pipe|socket):.*| \(deleted\)", r"\1", link)
            for fd, link in links.items() if fd > 2}


def leaked_files(result, pid):
    return {fd: "socket" if "socket" in leak["file"] else leak["file"]
            for leak in result.json("leak") if leak["pid"] == pid for fd in leak["fds"]}
