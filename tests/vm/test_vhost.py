"""From Linux 6.4, a vhost device adds a thread to its owner. That thread never makes a call."""

import sys

from support import attach, blocked_in, start, threads_of, wait_for

OWNER = """
import fcntl, os
VHOST_SET_OWNER = 0xAF01
while os.read(0, 1):
    fcntl.ioctl(os.open("/dev/vhost-net", os.O_RDWR), VHOST_SET_OWNER)
"""


def add_worker(owner):
    before = len(threads_of(owner.pid))
    owner.send()
    wait_for(lambda: len(threads_of(owner.pid)) > before and blocked_in(owner.pid, 0), "a worker")


def test_workers_from_before_and_after_the_attach_show_no_call():
    owner = start(sys.executable, "-SIc", OWNER)
    add_worker(owner)
    tracer = attach("-f", "-p", owner.pid)
    tracer.wait_for_text("read(0")
    add_worker(owner)
    tracer.wait_for_text("VHOST_SET_OWNER")
    owner.communicate()
    run = tracer.wait()
    assert {tid for tid, _ in run.tid_lines} == {owner.pid}
    assert [call.name for call in run.calls()][:4] == ["read", "openat", "ioctl", "read"]
    assert run.tid_lines[-1] == (owner.pid, "+++ exited with 0 +++")
