"""One run of kubectl, which may hang, flood or die at any point."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import subprocess
import time
from subprocess import PIPE

from .failures import Failure, failure_of

MOST_OUTPUT_BYTES = 512 << 20  # All the pods of a large cluster take a fraction of this.
KEPT_STDERR_BYTES = 64 << 10


class Silence(Failure):
    """A command has not answered in time."""


class Command:
    """It has `seconds` for all its output, unless `deadline` is moved."""

    def __init__(self, name: str, words: list[str], environment: dict[str, str], seconds: float,
                 uses_terminal: bool) -> None:
        self.name, self.seconds, self.uses_terminal = name, seconds, uses_terminal
        self.deadline = time.monotonic() + seconds
        try:
            self.process = subprocess.Popen(
                words, bufsize=0, stdin=None if uses_terminal else PIPE, stdout=PIPE, stderr=PIPE,
                env=environment, start_new_session=not uses_terminal)
        except OSError as error:
            raise Failure(f"cannot run kubectl: {error.strerror}; install it on PATH") from None
        assert self.process.stdout and self.process.stderr
        self.stdout, self.stderr = self.process.stdout.fileno(), self.process.stderr.fileno()
        self.open_pipes = {self.stdout, self.stderr}
        self.complaint = b""  # the end of its stderr

    def send(self, data: bytes) -> None:
        """All of its input, which must fit in a pipe."""
        if self.process.stdin:
            with contextlib.suppress(BrokenPipeError), self.process.stdin as stdin:
                stdin.write(data)

    def read_some(self, seconds: float) -> bytes:
        """Waits that long for either pipe, and returns what stdout had."""
        if time.monotonic() > self.deadline:
            raise Silence(f"{self.name} got no answer in {self.seconds:g} s; check the connection, "
                          "or raise -- --patience")
        # A process that it left behind may hold its pipes open.
        has_exited = self.process.poll() is not None
        pipes = select.poll()
        for pipe in self.open_pipes:
            pipes.register(pipe, select.POLLIN)
        ready = pipes.poll(0 if has_exited else 1000 * seconds if self.open_pipes else 5)
        if has_exited and not ready:
            self.open_pipes.clear()
        output = b""
        for pipe, _ in ready:
            data = os.read(pipe, 1 << 16)
            if not data:
                self.open_pipes.remove(pipe)
            elif pipe == self.stdout:
                output = data
            else:
                self.complaint = (self.complaint + data)[-KEPT_STDERR_BYTES:]
        return output

    def has_ended(self) -> bool:
        return not self.open_pipes and self.process.poll() is not None

    def read_into(self, output: bytearray) -> None:
        output += self.read_some(0.5)
        if len(output) > MOST_OUTPUT_BYTES:
            raise Failure(f"{self.name} prints without end; check kubectl")

    def check_status(self) -> None:
        if self.process.returncode != 0:
            raise failure_of(self.name, self.process.returncode, self.complaint)

    def kill(self) -> None:
        """With whatever it has started, such as the real kubectl behind a wrapper."""
        if self.process.returncode is None:
            with contextlib.suppress(OSError):
                (os.kill if self.uses_terminal else os.killpg)(self.process.pid, signal.SIGKILL)
