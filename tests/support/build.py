"""Finds what the build made.

PFX_BUILD is the build folder and PFX_TRACE the tracer. PFX_PREBUILT=1 says never to run make,
as in a guest that has no compiler.
"""

import functools
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PFX_BUILD", ROOT / "build")).resolve()
TRACER = os.path.abspath(os.environ.get("PFX_TRACE", BUILD / "pfx-trace"))


def make(goal: str) -> None:
    subprocess.run(["make", "-s", f"O={os.path.relpath(BUILD, ROOT)}", goal], cwd=ROOT, check=True,
                   stdout=subprocess.DEVNULL)


@functools.cache
def built(name: str) -> str:
    """The path of a file under the build folder, brought up to date."""
    if not os.environ.get("PFX_PREBUILT"):
        make(os.path.relpath(BUILD / name, ROOT))
    return str(BUILD / name)


def program(name: str, bits: int = 64) -> str:
    """The executable of tests/programs/NAME.c, or its 32-bit twin."""
    return built(f"tests/programs/{name}{'-32' if bits == 32 else ''}")
