"""Netlink lines against strace's. Both tracers run in the program's own network namespace,
because strace finds a socket's protocol nowhere else."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from conformance.references import current_strace, find_references
from support import TRACER, built, trace

pytestmark = pytest.mark.conda


@pytest.mark.parametrize("options", ["", "-v", "-X raw", "-X verbose"])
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


def test_an_unbound_socket_is_decoded_as_strace_decodes_a_bound_one():
    def request(tracer, binds):
        script = ("import socket, struct; s = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW)\n"
                  f"if {binds}: s.bind((0, 0))\n"
                  "s.send(struct.pack('IHHIIB7x', 24, 22, 0x301, 1, 0, socket.AF_INET))")
        return trace("-qq", "-e", "sendto", sys.executable, "-c", script, tracer=tracer).lines

    references = find_references()
    strace = references.current or references.system
    assert request(TRACER, binds=False) == request(strace, binds=True)


def test_json_has_a_bridge_timer_in_seconds_too():
    text = trace("--format=json", "-e", "sendto", built("tests/programs/netlink_route")).lines
    # The program sets each attribute to 1, and the kernel counts these in hundredths.
    assert any('_comment":"0.01 s"' in line for line in text)
