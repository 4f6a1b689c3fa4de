"""Optional features of the CPU and the kernel, each found by trying it.

PFX_WITHOUT=NAME,NAME treats features as absent, to see how the tests fare on a lesser machine.
"""

import ctypes
import functools
import os
import subprocess
import sys
from pathlib import Path


def _succeeds(*command: str) -> bool:
    try:
        return subprocess.run(command, capture_output=True, check=False).returncode == 0
    except OSError:
        return False


def _call_succeeds(number: int, arguments: str) -> bool:
    """Makes the syscall in a process of its own, since it may leave something behind."""
    code = f"import ctypes, sys; sys.exit(ctypes.CDLL(None).syscall({number}, {arguments}) < 0)"
    return _succeeds(sys.executable, "-c", code)


def _has_file_system(name: str) -> bool:
    return name in Path("/proc/filesystems").read_text().split()


def _has_protection_keys() -> bool:
    libc = ctypes.CDLL(None)
    key = libc.pkey_alloc(0, 0)
    return key >= 0 and libc.pkey_free(key) == 0


# For each feature, its probe and what is said if that fails.
_PROBES = {
    "pkeys": (_has_protection_keys, "the CPU has no protection keys"),
    "io_uring": (lambda: _call_succeeds(425, "1, bytes(120)"), "io_uring is absent or disabled"),
    "fuse": (lambda: os.path.exists("/dev/fuse") and _has_file_system("fuse"),
             "the kernel has no FUSE"),
    "overlay": (lambda: _has_file_system("overlay"), "the kernel has no overlayfs"),
    "user_namespaces": (lambda: _succeeds("unshare", "--user", "true"),
                        "user namespaces are absent or disabled"),
    "time_namespaces": (lambda: _succeeds("unshare", "--time", "true"),
                        "the kernel has no time namespaces"),
}


@functools.cache
def why_absent(feature: str) -> str | None:
    """None if this machine has the feature."""
    probe, reason = _PROBES[feature]
    if feature in os.environ.get("PFX_WITHOUT", "").split(","):
        return f"{reason} (PFX_WITHOUT)"
    return None if probe() else reason
