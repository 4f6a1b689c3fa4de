"""Calls whose every field is known, for testing expressions.

Run as a program, it makes them, each under a thread name of its own: call0, call1 and so on.
"""

import contextlib
import ctypes
import os
import socket
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

FILE, OTHER, CLOSED, FOLDER, SOCKET = 70, 71, 72, 73, 74
PR_SET_NAME = 15
SLOW_SECONDS = 0.4


@dataclass
class Made:
    """`fields` holds a list of values for each field that the call has."""

    name: str
    make: Callable[[], object]
    fields: dict[str, list[Any]] = field(default_factory=dict)


def made(name: str, make: Callable[[], object], **fields: Any) -> Made:
    fields = {"ret": -1 if "errno" in fields else 0, "duration": 0, "name": name, **fields}
    return Made(name, make, {key: value if isinstance(value, list) else [value]
                             for key, value in fields.items()})


def scene(here: str, ports: tuple[int, int]) -> list[Made]:
    """`here` is the working directory. The socket is bound to the first port."""
    libc = ctypes.CDLL(None)
    one, two, sub = f"{here}/one", f"{here}/sub/two", f"{here}/sub"
    own, far = ports

    def udp() -> socket.socket:
        return SOCKETS[0]

    def opens(path: str, flags: int, **others: Any) -> Callable[[], object]:
        return lambda: os.open(path, flags, 0o640, **others)

    reading, creating = os.O_RDONLY | os.O_CLOEXEC, os.O_WRONLY | os.O_CREAT | os.O_CLOEXEC
    return [
        made("openat", opens(one, reading), path=one, flags=reading, dirfd=-100, ret=3),
        made("openat", opens("two", creating, dir_fd=FOLDER), path=two, flags=creating,
             dirfd=FOLDER, mode=0o640, ret=4),
        made("openat", opens("/no/such/file", creating), path="/no/such/file", flags=creating,
             dirfd=-100, mode=0o640, errno=2),
        made("openat", opens(f"/etc/..{here}//sub/./two/x", reading), path=f"{two}/x",
             flags=reading, dirfd=-100, errno=20),
        made("chdir", lambda: os.chdir("sub/../one"), path=one, errno=20),
        made("chdir", lambda: os.chdir(f"{here}/"), path=here),
        made("chdir", lambda: os.chdir("/no/" + "long/" * 60 + "../x"),
             path="/no/" + "long/" * 59 + "x", errno=2),
        made("renameat", lambda: os.rename("/no/such/file", "new", dst_dir_fd=FOLDER),
             path=["/no/such/file", f"{sub}/new"], errno=2),
        made("symlinkat", lambda: os.symlink("/no/such/file", one, dir_fd=FOLDER), path=one,
             errno=17),
        made("pwrite64", lambda: os.pwrite(FILE, b"GET /a\0b", 1 << 33), fd=FILE, path=one, count=8,
             offset=1 << 33, data=b"GET /a\0b", ret=8),
        made("pread64", lambda: os.pread(FILE, 3, 1 << 33), fd=FILE, path=one, count=3,
             offset=1 << 33, data=b"GET", ret=3),
        made("pread64", lambda: os.pread(CLOSED, 2 << 20, 0), fd=CLOSED, count=2 << 20, offset=0,
             errno=9),
        made("writev", lambda: os.writev(OTHER, [b"GE", b"T /b"]), fd=OTHER, path=two,
             data=b"GET /b", ret=6),
        made("lseek", lambda: os.lseek(OTHER, -5, os.SEEK_CUR), fd=OTHER, path=two, offset=-5,
             ret=1),
        made("fsync", lambda: libc.fsync(-1), fd=-1, errno=9),
        made("connect", lambda: udp().connect(("127.0.0.2", far)), path="socket:[N]",
             port=[own, far], host=["127.0.0.1", "127.0.0.2"]),
        made("sendto", lambda: udp().send(b"PING", socket.MSG_MORE), path="socket:[N]",
             port=[own, far], host=["127.0.0.1", "127.0.0.2"], flags=socket.MSG_MORE,
             data=b"PING", ret=4),
        made("getppid", os.getppid, ret=os.getpid()),
        made("clock_nanosleep", lambda: time.sleep(SLOW_SECONDS), flags=1, duration=SLOW_SECONDS),
    ]


SOCKETS: list[socket.socket] = []


def main() -> None:
    own, far = map(int, sys.argv[1:])
    os.makedirs("sub", exist_ok=True)
    for path, fd in ("one", FILE), ("sub/two", OTHER), ("sub", FOLDER):
        flags = os.O_RDONLY if fd == FOLDER else os.O_RDWR | os.O_CREAT | os.O_TRUNC
        os.dup2(opened := os.open(path, flags), fd)
        os.close(opened)
    with socket.socket(type=socket.SOCK_DGRAM) as first:
        first.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        first.bind(("127.0.0.1", own))
        SOCKETS.append(socket.socket(fileno=os.dup2(first.fileno(), SOCKET)))
    libc = ctypes.CDLL(None)
    os.closerange(3, FILE)  # The scene counts on these being free, and a newer Python holds one.
    for number, call in enumerate(scene(os.getcwd(), (own, far))):
        libc.prctl(PR_SET_NAME, f"call{number}".encode())
        with contextlib.suppress(OSError):
            call.make()
    libc.prctl(PR_SET_NAME, b"done")


if __name__ == "__main__":
    main()
