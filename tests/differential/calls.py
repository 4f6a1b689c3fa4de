"""A call with its memory, and the run in which both tracers watch caller.c make a list of them."""

import resource
import struct
import subprocess
import tempfile
from dataclasses import dataclass, field

from support import TRACER, Tracer, blocked_in, built, start, wait_for

# These agree with caller.c. Each area is followed by unmapped memory.
FIRST_AREA, AREA_BYTES, AREA_STEP, AREAS = 0x20000000, 0x4000, 0x10000, 48
FIRST_NETLINK_FD = 100
BAD_POINTER = FIRST_AREA - 0x1000
MASK64 = (1 << 64) - 1
# These end a run in which a tracer prints without end.
RUN_SECONDS, MOST_TRACE_BYTES = 600, 200 << 20


@dataclass
class Call:
    number: int
    arguments: list[int] = field(default_factory=lambda: [0] * 6)
    result: int = 0
    # For each area in use: the address and bytes of a piece, which may run past the area's end.
    pieces: list[tuple[int, bytearray]] = field(default_factory=list)

    def place(self, content: bytes, readable: int | None = None) -> int:
        """The address of a copy, of which only the first `readable` bytes are mapped."""
        if len(self.pieces) == AREAS:
            return BAD_POINTER
        readable = min(len(content) if readable is None else readable, AREA_BYTES)
        address = FIRST_AREA + len(self.pieces) * AREA_STEP + AREA_BYTES - readable
        self.pieces.append((address, bytearray(content)))
        return address

    def _find(self, address: int) -> tuple[bytearray, int]:
        index = (address - FIRST_AREA) // AREA_STEP
        if not 0 <= index < len(self.pieces) or address < self.pieces[index][0]:
            return bytearray(), 0
        return self.pieces[index][1], address - self.pieces[index][0]

    def read(self, address: int, size: int) -> int:
        content, offset = self._find(address)
        return int.from_bytes(content[offset:offset + size], "little")

    def write(self, address: int, data: bytes) -> None:
        content, offset = self._find(address)
        data = data[:max(len(content) - offset, 0)]
        content[offset:offset + len(data)] = data

    def encoded(self) -> bytes:
        words = [self.number, self.result, *self.arguments, len(self.pieces)]
        encoded = struct.pack("<9Q", *(word & MASK64 for word in words))
        for address, content in self.pieces:
            readable = AREA_BYTES - address % AREA_STEP
            encoded += struct.pack(f"<I{readable}s", readable, bytes(content))
        return encoded


def lines_of(calls: list[Call], bits: int, options: list[str],
             strace: str) -> list[tuple[str, str]]:
    """strace's line and ours for each call."""
    with tempfile.NamedTemporaryFile(prefix="pfx-calls-") as listing:
        listing.write(b"".join(call.encoded() for call in calls))
        listing.flush()
        caller = start(built(f"tests/differential/caller{'-32' if bits == 32 else ''}"),
                       listing.name, stdout=subprocess.DEVNULL)
        tracers: list[Tracer] = []
        try:
            wait_for(lambda: blocked_in(caller.pid, 0))
            for path in (strace, TRACER):
                tracers.append(Tracer(*options, "-p", caller.pid, tracer=path))
                resource.prlimit(tracers[-1].pid, resource.RLIMIT_FSIZE, (MOST_TRACE_BYTES,) * 2)
                tracers[-1].wait_until_attached()
            caller.send()
            assert caller.wait(RUN_SECONDS) == 0, "the caller failed"
            traces = [tracer.wait() for tracer in tracers]
        finally:
            for process in [caller, *(tracer.process for tracer in tracers)]:
                process.end()
    columns = []
    for name, trace in zip(["strace", "pfx-trace"], traces):
        lines = [line for line in trace.lines if not line.startswith(("[ Process", "+++", " | "))]
        first = next(n for n, line in enumerate(lines) if line.startswith("getppid(")) + 1
        columns.append(lines[first:-1])
        assert len(columns[-1]) == len(calls), (
            f"{name} printed {len(columns[-1])} of {len(calls)} calls: {trace.stderr[-500:]}")
    return list(zip(*columns))
