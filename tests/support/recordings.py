"""Reads what a recording stores, without the tracer."""

import ctypes
import struct
from pathlib import Path

FILE_HEADER_BYTES = 16
BLOCK_HEADER = struct.Struct("<5I")


def stored_bytes(path: Path | str) -> bytes:
    """The contents of all its blocks."""
    decompress = ctypes.CDLL("libzstd.so.1").ZSTD_decompress
    decompress.argtypes = [ctypes.c_char_p, ctypes.c_size_t] * 2
    decompress.restype = ctypes.c_size_t
    rest, contents = Path(path).read_bytes()[FILE_HEADER_BYTES:], []
    while rest:
        _, _, stored, length, _ = BLOCK_HEADER.unpack_from(rest)
        content = ctypes.create_string_buffer(length)
        assert decompress(content, length, rest[BLOCK_HEADER.size:], stored) == length
        contents.append(content.raw)
        rest = rest[BLOCK_HEADER.size + stored:]
    return b"".join(contents)
