"""What goes wrong, as one line for the user."""

from __future__ import annotations

import contextlib
import os
import re
import signal
from pathlib import Path

RBAC = Path(__file__).resolve().parents[1] / "rbac.yaml"
REMEDIES = {
    r"violates PodSecurity \S+(?=:)": "label the tracers' namespace "
    "pod-security.kubernetes.io/enforce=privileged, or give --tracer-namespace one that is",
    r'namespaces "[^"]*" not found': f"check -n and --tracer-namespace, or apply {RBAC}",
    r'User "[^"]*" cannot .*': f"ask an administrator to grant you the roles in {RBAC}",
}
# kubectl's warnings and log lines, and its remark on the status of a command that has explained it.
ASIDE = re.compile(r"Warning: |[IWE]\d{4} \d\d:\d\d:|command terminated with exit code")


class Failure(Exception):
    """Its text is one line: the cause, then the remedy."""


class Refusal(Failure):
    """The cluster said no, and would say the same for every node."""


def say(message: str) -> None:
    """Text from the cluster must not steer the terminal."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in message[:2000])
    with contextlib.suppress(OSError):
        os.write(2, f"pfx-trace: {text}\n".encode())


def cause_of(error: Exception) -> str:
    return str(error) if isinstance(error, (Failure, OSError)) else f"unexpected {error!r}"


def refusal_in(complaint: str) -> Refusal | None:
    for pattern, remedy in REMEDIES.items():
        if cause := re.search(pattern, complaint):
            return Refusal(f"the cluster refused: {cause[0]}; {remedy}")
    return None


def ending_of(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    return f"was killed by signal {-status} ({signal.strsignal(-status)})"


def failure_of(command: str, status: int, stderr: bytes) -> Failure:
    complaint = stderr.decode(errors="replace")
    if refusal := refusal_in(complaint):
        return refusal
    lines = [line.strip() for line in complaint.splitlines() if line.strip()]
    cause = " ".join(line for line in lines if not ASIDE.match(line))[:1000]
    if cause.startswith("pfx-trace: "):
        return Failure(cause.removeprefix("pfx-trace: "))
    if cause and status > 0:
        return Failure(f"{command} failed: {cause}")
    return Failure(": ".join([f"{command} {ending_of(status)}", *lines[-1:]]))


def unexpected(command: str, output: bytes, wanted: str) -> Failure:
    shown = repr(output.strip()[:60].decode(errors="replace")) if output.strip() else "nothing"
    return Failure(f"{command} printed {shown} in place of {wanted}; check kubectl, and any proxy "
                   "on the way to the cluster")
