"""The Pythons, JDKs and Go toolchains that the tests of language frames run on.

Those of the system come first. PFX_RUNTIMES names a folder with further ones, such as
`python-3.9`, `openjdk-25` and `go-1.26`, each with its `bin`.
"""

import os
from pathlib import Path

import pytest


def _bin_folders(package):
    folder = os.environ.get("PFX_RUNTIMES")
    others = sorted(Path(folder).glob(f"{package}-*")) if folder else []
    return [pytest.param(Path("/usr/bin"), id="system"),
            *(pytest.param(other / "bin", id=other.name) for other in others)]


PYTHONS = _bin_folders("python")
JDKS = _bin_folders("openjdk")
GO_TOOLCHAINS = _bin_folders("go")

SOURCES = Path(__file__).resolve().parents[1] / "programs"
