"""Runs the tracer.

    trace("-e", "getpid", program("int80")).texts()     # a launched command

    target = start("cat")                               # a running one
    tracer = attach("-p", target.pid)
    target.send("hello\\n")
    tracer.wait_for_text("hello")
    tracer.interrupt().calls("read")
"""

import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from .build import TRACER
from .lines import Trace
from .processes import LIMIT, Child, wait_for


def read_text(path: Path) -> str:
    return path.read_bytes().decode(errors="surrogateescape") if path.exists() else ""


class Tracer:
    """A running tracer. Its trace (by -o, if `to_file`), stdout and stderr go to files.

    `wrapper` is a command to run it under; other keywords go to Popen.
    """

    def __init__(self, *arguments: Any, tracer: str = TRACER, to_file: bool = True,
                 wrapper: tuple[Any, ...] = (), **popen: Any) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="pfx-test-")
        folder = Path(self._scratch.name)
        self._stdout, self._stderr = folder / "stdout", folder / "stderr"
        self.output = folder / "trace" if to_file else self._stderr
        command = [*wrapper, tracer, *(["-o", self.output] if to_file else []), *arguments]
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
            self.process = Child(command, **{**streams, **popen})
        self.pid = self.process.pid

    @property
    def text(self) -> str:
        """The trace so far."""
        return read_text(self.output)

    @property
    def stdout(self) -> str:
        return read_text(self._stdout)

    @property
    def stderr(self) -> str:
        return read_text(self._stderr)

    def _wait_in(self, path: Path, text: str) -> None:
        try:
            wait_for(lambda: self.process.poll() is not None or text in read_text(path))
        except TimeoutError:
            pass
        assert text in read_text(path), (
            f"no {text!r}; status {self.process.returncode}, stderr {self.stderr[-1000:]!r}, "
            f"trace {self.text[-1000:]!r}")

    def wait_until_attached(self) -> None:
        self._wait_in(self._stderr, "attached")

    def wait_for_text(self, text: str) -> None:
        self._wait_in(self.output, text)

    def wait(self, limit: float = LIMIT) -> Trace:
        """Waits for the tracer to end by itself."""
        status = self.process.wait(limit)
        stderr = self.stderr
        assert "Sanitizer" not in stderr and "runtime error:" not in stderr, stderr
        return Trace(self.text, status, self.stdout, stderr)

    def interrupt(self, number: int = signal.SIGINT) -> Trace:
        """Signals the tracer alone, and waits for it to end."""
        self.process.send_signal(number)
        return self.wait()


def trace(*arguments: Any, status: int | None = 0, **options: Any) -> Trace:
    """Runs the tracer to its end and checks its exit status, unless `status` is None."""
    result = Tracer(*arguments, **options).wait()
    assert status in (None, result.status), f"status {result.status}: {result.stderr[-2000:]}"
    return result


def run_tracer(*arguments: Any, **options: Any) -> Trace:
    """Runs the tracer with just these arguments; the result's text is its stderr."""
    return Tracer(*arguments, to_file=False, **options).wait()


def attach(*arguments: Any, **options: Any) -> Tracer:
    """Starts the tracer and waits until it says that it is attached."""
    tracer = Tracer(*arguments, **options)
    tracer.wait_until_attached()
    return tracer
