"""Netlink lines against strace's. Both tracers run in the program's own network namespace,
because strace finds a socket's protocol nowhere else."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from conformance.references import current_strace
from support import built


@pytest.mark.parametrize("options", ["", "-v"])
@pytest.mark.parametrize("name", ["netlink", "netlink_diag", "netlink_route"])
def test_lines_match_strace(name, options):
    reference = current_strace() or ""  # It may be fetched, so not from inside the namespace.
    check = subprocess.run(
        ["unshare", "--net", sys.executable, "-m", "conformance", f"--with={options}", "--",
         "env", "PFX_NETWORK=1", built(f"tests/programs/{name}")],
        env={**os.environ, "PYTHONPATH": str(Path(__file__).parents[1]), "STRACE7": reference},
        capture_output=True, text=True)
    assert check.returncode == 0, check.stdout + check.stderr
    assert "100.00% of" in check.stdout, check.stdout
