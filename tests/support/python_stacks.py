"""Compares Python frames with what the programs in tests/programs/python tell of themselves."""

import json
import os
from pathlib import Path
from typing import Any

from .lines import Trace
from .runtimes import SOURCES

SCRIPTS = SOURCES / "python"
MARKING_CALLS = "access,faccessat,faccessat2"


def environment() -> dict[str, str]:
    return {**os.environ, "MARKS": str(Path("marks").resolve()), "PYTHONPATH": str(SCRIPTS),
            "PYTHONDONTWRITEBYTECODE": "1", "PYTHONUTF8": "1", "PYTHONWARNINGS": "ignore"}


def told() -> dict[str, Any]:
    """By the path of each mark."""
    path = Path("marks")
    return dict(map(json.loads, path.read_text().split("\n")[:-1])) if path.exists() else {}


def text_of(frame: Any, key: str) -> Any:
    hexadecimal = frame.get(f"{key}_hex")
    return os.fsdecode(bytes.fromhex(hexadecimal)) if hexadecimal else frame.get(key)


def python_frames(stack: Any) -> list[list[Any]]:
    return [[text_of(frame, "function"), text_of(frame, "file"), frame.get("line")]
            for frame in stack if frame.get("language") == "python"]


def marked_stacks(run: Trace) -> dict[str, Any]:
    return {path: call["stack"] for call in run.json("syscall") for path in call["args"].values()
            if str(path).startswith("/mark/")}


def assert_as_told(run: Trace, least: int = 1) -> None:
    seen = {path: python_frames(stack) for path, stack in marked_stacks(run).items()}
    expected = {path: stack for path, stack in told().items() if path.startswith("/mark/")}
    assert seen.keys() == expected.keys() and len(seen) >= least
    for path, stack in expected.items():
        assert seen[path] == stack, path
