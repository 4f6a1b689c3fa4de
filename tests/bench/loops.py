"""Drives loops.c."""

from support import built, start_waiting

LOOP_CALLS = {  # What a loop's lines match, in text or JSON.
    "getppid": r'^([0-9:.]+ )?getppid\(|"syscall".*"getppid"',
    "file": r'^([0-9:.]+ )?(openat|fstat|read\(3|close)|"syscall".*("openat"|"fd":3)',
}


class Loops:
    def __init__(self) -> None:
        self.process = start_waiting(built("tests/bench/loops"))
        self.pid = self.process.pid
        self.made = dict.fromkeys(LOOP_CALLS, 0)

    def run(self, loop: str, calls: int) -> int:
        """Returns the nanoseconds that the calls took."""
        self.process.send(f"{loop} {calls}\n")
        self.made[loop] += calls
        return int(self.process.read_line())

    def poke(self) -> None:
        self.run("getppid", 200)

    def finish(self) -> None:
        self.process.communicate()
