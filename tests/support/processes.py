"""Starts processes, waits on conditions and cleans up."""

import contextlib
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

# Seconds after which any wait fails. An emulated guest needs more.
LIMIT = float(os.environ.get("PFX_TIME_LIMIT", 40))

Value = TypeVar("Value")
_children: list["Child"] = []


def wait_for(condition: Callable[[], Value], what: str = "a condition",
             limit: float = LIMIT) -> Value:
    """Polls until `condition` returns something true, and returns that."""
    began = time.monotonic()
    while not (value := condition()):
        if (waited := time.monotonic() - began) > limit:
            raise TimeoutError(f"waited {limit:g} s for {what}")
        time.sleep(min(0.005 + waited / 20, 0.2))  # Polling is dear on an emulated CPU.
    return value


class Child(subprocess.Popen[bytes]):
    """A process that leads its own process group, which `end_children` kills."""

    def __init__(self, command: list[Any], **popen: Any) -> None:
        super().__init__([word if isinstance(word, bytes) else str(word) for word in command],
                         start_new_session=True, **popen)
        _children.append(self)

    def send(self, text: str = "\n") -> None:
        assert self.stdin
        self.stdin.write(text.encode())
        self.stdin.flush()

    def read_line(self) -> str:
        assert self.stdout
        return self.stdout.readline().decode().rstrip("\n")

    def keep(self) -> None:
        """Spares it from `end_children`, for a fixture that outlasts one test."""
        _children.remove(self)

    def end(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            if self.returncode is None or not Path(f"/proc/{self.pid}").exists():
                os.killpg(self.pid, signal.SIGKILL)  # Never a newcomer that has the same pid.
        self.wait()
        for pipe in (self.stdin, self.stdout, self.stderr):
            if pipe:
                with contextlib.suppress(BrokenPipeError):
                    pipe.close()


def start(*command: Any, **popen: Any) -> Child:
    """Starts an untraced command, by default with pipes for `send` and `read_line`."""
    return Child(list(command), **{"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, **popen})


def spinning(*command: Any, **popen: Any) -> Child:
    """Starts a command and waits until it says that its threads are busy."""
    child = start(*command, **popen)
    assert child.read_line() in ("0", "ready")
    return child


def start_waiting(*command: Any, **popen: Any) -> Child:
    """Starts a command and waits until it blocks in a read of stdin."""
    child = start(*command, **popen)
    wait_for(lambda: blocked_in(child.pid, 0), "the command to read its stdin")
    return child


def end_children() -> None:
    while _children:
        _children.pop().end()


def state_of(tid: int) -> str:
    """The letter that ps shows: R, S, T, Z and so on; empty once the task is gone."""
    try:
        return Path(f"/proc/{tid}/stat").read_bytes().rpartition(b")")[2].split()[0].decode()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def threads_of(pid: int) -> list[int]:
    return sorted(int(name) for name in os.listdir(f"/proc/{pid}/task"))


def blocked_in(tid: int, first_argument: int | None = None) -> bool:
    """Whether the thread sleeps in a syscall; `blocked_in(pid, 0)` fits a read of stdin."""
    fields = Path(f"/proc/{tid}/syscall").read_text().split()
    return (state_of(tid) == "S" and len(fields) > 3
            and first_argument in (None, int(fields[1], 16)))


def fdinfo_of(pid: int) -> Iterator[str]:
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):  # Closed since the listing.
            yield path.read_text()


def memory_of(pid: int, field: str) -> int:
    """Bytes under a heading of /proc/PID/status, such as RssAnon or VmHWM."""
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0])


def resident_kib(pid: int, file: str) -> int:
    """How much of the mapped files whose names end so the process has touched."""
    mappings = Path(f"/proc/{pid}/smaps").read_text()
    return sum(map(int, re.findall(rf"{re.escape(file)}\n(?:.*\n)+?Rss: +(\d+)", mappings)))


@contextlib.contextmanager
def stopped(pid: int) -> Iterator[None]:
    """Holds a process under SIGSTOP."""
    os.kill(pid, signal.SIGSTOP)
    try:
        wait_for(lambda: all(state_of(tid) in "TZ" for tid in threads_of(pid)), "SIGSTOP to act")
        yield
    finally:
        os.kill(pid, signal.SIGCONT)
