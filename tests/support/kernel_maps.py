"""Looks into a running tracer's BPF maps."""

import ctypes
import os
import platform
import struct
from pathlib import Path

BPF = 280 if platform.machine() == "aarch64" else 321
GET_NEXT_KEY, GET_FD_BY_ID = 4, 14
SUMMARY_MAP = {"map_type": "1", "key_size": "12"}


def _bpf(command: int, attributes: bytes) -> int:
    return int(ctypes.CDLL(None).syscall(BPF, command, attributes, len(attributes)))


def summary_rows(pid: int) -> int:
    """The number of rows in the kernel's summary."""
    described = []
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        try:
            pairs = (line.partition(":") for line in path.read_text().splitlines())
        except FileNotFoundError:
            continue
        described.append({name: value.strip() for name, _, value in pairs})
    [found] = {info["map_id"] for info in described if SUMMARY_MAP.items() <= info.items()}
    rows = _bpf(GET_FD_BY_ID, struct.pack("III", int(found), 0, 0))
    assert rows >= 0
    key = ctypes.create_string_buffer(12)
    address, count = ctypes.addressof(key), 0
    while _bpf(GET_NEXT_KEY, struct.pack("IQQ", rows, address if count else 0, address)) == 0:
        count += 1
    os.close(rows)
    return count
