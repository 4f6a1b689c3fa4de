"""Many busy tasks, with the hooks attached as the tracer finds that this kernel needs."""

import os
from pathlib import Path

import pytest

from live.test_swarms import (  # noqa: F401
    TASKS, swarm, test_a_parallel_build_shows_as_many_calls_as_the_kernel_counts,
    test_every_call_is_counted_while_the_summary_is_being_read,
    test_every_call_of_busy_threads_is_shown, test_every_child_has_its_stack,
    test_every_child_is_seen_to_exec_call_and_exit_once, test_every_operation_is_shown,
    test_every_signal_is_shown_once_with_its_sender, test_why_accounts_for_every_sleep)

CONFINED = "setpriv", "--bounding-set=-all,+bpf,+perfmon"


@pytest.fixture
def upstream_perf_policy():
    """Debian's own, 3, keeps perf events from all who lack CAP_SYS_ADMIN."""
    policy = Path("/proc/sys/kernel/perf_event_paranoid")
    before = policy.read_text()
    policy.write_text("2")
    yield
    policy.write_text(before)


def test_two_capabilities_and_no_tracefs_suffice(upstream_perf_policy):
    assert not os.path.ismount("/sys/kernel/tracing")
    result = swarm("threads", 2000, "-c", "-e", "lseek", wrapper=CONFINED)
    assert result.summary["lseek"] == (2 * TASKS * 2000, 0)
