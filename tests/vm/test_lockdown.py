"""Lockdown cannot be lifted, so this is a guest's last test."""

from pathlib import Path

from support import run_tracer, trace


def test_integrity_allows_tracing_and_confidentiality_is_named():
    mode = Path("/sys/kernel/security/lockdown")
    mode.write_text("integrity")
    assert trace("-e", "write", "echo", "ran").texts() == [r'write(1, "ran\n", 4) = 4']

    mode.write_text("confidentiality")
    launched, checked = run_tracer("echo", "ran"), run_tracer("--check")
    # A container has no securityfs to read the mode from.
    unmounted = run_tracer("echo", "ran", wrapper=(
        "unshare", "--mount", "sh", "-c", 'umount /sys/kernel/security; exec "$@"', "-"))
    for result in (launched, checked, unmounted):
        assert result.status == 1 and result.stderr.count("\n") == 1
        assert "lockdown=integrity" in result.stderr
    assert launched.stdout == ""
