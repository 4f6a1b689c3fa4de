"""Finds the builds of strace that serve as references."""

import os
import shutil
import subprocess
from dataclasses import dataclass

from support.build import BUILD

VERSION = "7.2"


@dataclass(frozen=True)
class References:
    current: str | None  # The release whose text we print. It may not know 32-bit structs.
    system: str


def version_of(strace: str) -> str:
    return subprocess.check_output([strace, "-V"], text=True).splitlines()[0].split()[-1]


def current_strace() -> str | None:
    """$STRACE7 (empty for none), or a copy from conda-forge in the build folder."""
    if "STRACE7" in os.environ:
        return os.environ["STRACE7"] or None
    prefix = BUILD / f"strace-{VERSION}"
    strace = prefix / "bin/strace"
    if not strace.exists() and shutil.which("micromamba"):
        subprocess.run(["micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge",
                        f"strace={VERSION}"], check=False)
    return str(strace) if strace.exists() else None


def find_references() -> References:
    system = shutil.which("strace")
    if not system:
        raise SystemExit("strace is not installed; run `make deps`")
    current = system if version_of(system) == VERSION else current_strace()
    if os.environ.get("PFX_REQUIRE_STRACE7") and not (current and version_of(current) == VERSION):
        raise SystemExit(f"strace {VERSION} is missing; install micromamba, or set STRACE7 to it")
    return References(current, system)
