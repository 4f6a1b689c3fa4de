"""Carries one node's recording to the merge."""

from __future__ import annotations

import contextlib
import math
import select
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO

from .command import Command
from .failures import ASIDE, Failure, Refusal, cause_of, say, unexpected
from .local_tracer import Merge
from .tracer_pods import TracerPods

RECORDING_MAGIC = b"\x89PFX\r\n\x1a\n"


@dataclass
class Shared:
    """What all the nodes of a trace use."""
    tracer_pods: TracerPods
    arguments: list[str]
    merge: Merge
    ended: threading.Event
    fail: Callable[[str], None]


def has_no_reader(pipe: IO[bytes]) -> bool:
    errors = select.poll()
    errors.register(pipe, 0)
    return bool(errors.poll(0))


class Node:
    """It runs on a thread of its own."""

    def __init__(self, shared: Shared, name: str, pods: list[str]) -> None:
        self.shared, self.name, self.pods = shared, name, pods
        self.news = threading.Event()
        self.has_joined = self.has_completed = self.has_failed = False
        self.command: Command | None = None
        self.thread = threading.Thread(target=self.run, daemon=True)
        self.thread.start()

    def assign(self, pods: list[str]) -> None:
        self.pods = pods
        self.news.set()

    def is_active(self) -> bool:
        return self.thread.is_alive() and not self.has_failed

    def drop(self, cause: str) -> None:
        self.fail(Failure(cause))
        if self.command:
            self.command.kill()

    def fail(self, error: Exception) -> None:
        if not self.has_failed:
            self.has_failed = True
            cause = cause_of(error)
            self.shared.fail(cause if isinstance(error, Refusal) else f"{self.name}: {cause}")

    def run(self) -> None:
        try:
            self.stream(self.shared.tracer_pods.start(self.name))
        except BrokenPipeError:
            pass  # The merge has ended, or has said why it left this node behind.
        except Exception as error:
            if self.has_joined or not self.shared.ended.is_set():
                self.fail(error)

    def stream(self, pod: str) -> None:
        if self.has_failed:
            return
        lease = self.shared.tracer_pods.lease
        with lease.kubectl.running(
                "exec", "--stdin", f"--namespace={lease.namespace}", "--container=tracer", pod,
                "--", "pfx-trace", "--stream", "--pods-from=-", f"--node={self.name}",
                *self.shared.arguments) as command:
            self.command = command
            threading.Thread(target=self.send_pods, args=[command.process.stdin],
                             daemon=True).start()
            # The merge waits for each recording that it has, so one joins only once it flows.
            head = self.read_head(command)
            with self.shared.merge.join(self.name) as merge:
                self.has_joined = True
                self.copy(command, head, merge)
            command.deadline = time.monotonic() + command.seconds
            while not command.has_ended():
                command.read_some(0.5)
            self.show_messages(command)
            command.check_status()
            self.has_completed = True

    def read_head(self, command: Command) -> bytes:
        head = b""
        while len(head) < len(RECORDING_MAGIC) and not command.has_ended():
            head += command.read_some(0.5)
        if head.startswith(RECORDING_MAGIC):
            return head
        if command.has_ended():
            command.check_status()
        raise unexpected(command.name, head, "a recording")

    def copy(self, command: Command, data: bytes, merge: IO[bytes]) -> None:
        command.deadline = math.inf  # The merge decides when a node has fallen behind.
        while True:
            merge.write(data)
            merge.flush()
            self.show_messages(command)
            if command.stdout not in command.open_pipes:
                return
            if has_no_reader(merge):
                raise BrokenPipeError
            data = command.read_some(0.1)

    def send_pods(self, stdin: IO[bytes]) -> None:
        """The tracer ends when these lines do, so they repeat."""
        with contextlib.suppress(OSError, ValueError), stdin:
            while not self.shared.ended.is_set():
                self.news.clear()
                stdin.write(" ".join(self.pods).encode(errors="replace") + b"\n")
                self.news.wait(0.5)

    def show_messages(self, command: Command) -> None:
        *lines, command.complaint = command.complaint.split(b"\n")
        for line in (line.decode(errors="replace").strip() for line in lines):
            if line and not ASIDE.match(line):
                say(f"{self.name}: {line.removeprefix('pfx-trace: ')}")
