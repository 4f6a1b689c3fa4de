"""The pfx-trace on this machine, which checks the options and merges the recordings."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from subprocess import DEVNULL, PIPE
from typing import IO

from .failures import Failure, ending_of


def local_tracer() -> str:
    beside = shutil.which("pfx-trace", path=os.path.dirname(os.path.abspath(sys.argv[0])))
    found = beside or shutil.which("pfx-trace")
    if not found:
        raise Failure("pfx-trace is not on PATH; install it beside this plugin")
    return found


def capabilities_for(arguments: list[str]) -> list[str]:
    """Also has both ends check the options, before anything is made in the cluster."""
    for role in ["--replay-from=-"], ["--stream", "--pods-from=-"]:
        answer = subprocess.run([local_tracer(), "--capabilities", *role, *arguments],
                                stdin=DEVNULL, stdout=PIPE, text=True)
        if answer.returncode < 0:
            raise Failure(f"{local_tracer()} {ending_of(answer.returncode)}")
        if answer.returncode != 0 or not re.fullmatch(r"(CAP_\w+\n)*", answer.stdout):
            print(answer.stdout, end="")  # As from --help.
            sys.exit(answer.returncode)
    return [name.removeprefix("CAP_") for name in answer.stdout.split()]


class Merge:
    """It starts with the first recording."""

    def __init__(self, arguments: list[str]) -> None:
        self.arguments = arguments
        self.lock = threading.Lock()
        self.process: subprocess.Popen[bytes] | None = None
        self.is_closed = False

    def join(self, node: str) -> IO[bytes]:
        """Returns where to write one more recording. Raises BrokenPipeError if it is too late."""
        with tempfile.TemporaryDirectory(prefix="pfx-trace-") as folder:
            # The merge's messages name a recording by its path.
            path = os.path.join(folder, "node-" + re.sub(r"[^\w.-]", "_", node)[:60])
            os.mkfifo(path)
            with self.lock:
                if self.is_closed:
                    raise BrokenPipeError
                self.process = self.process or subprocess.Popen(
                    [local_tracer(), "--replay-from=-", *self.arguments], stdin=PIPE, bufsize=0,
                    start_new_session=True)
                assert self.process.stdin
                self.process.stdin.write(os.fsencode(path) + b"\n")
            return open(path, "wb")

    def has_ended(self) -> bool:
        return self.process is not None and self.process.poll() is not None

    def close(self) -> None:
        """It then ends with the recordings that it has."""
        with self.lock:
            self.is_closed = True
            if self.process and self.process.stdin:
                self.process.stdin.close()

    def wait(self) -> bool:
        """Returns whether all went well. If not, the merge has said why."""
        status = self.process.wait() if self.process else 0
        if status < 0:
            raise Failure(f"the merge of the nodes' recordings {ending_of(status)}")
        return status == 0

    def kill(self) -> None:
        if self.process:
            self.process.kill()
