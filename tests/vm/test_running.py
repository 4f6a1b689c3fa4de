"""The stacks of running threads in --blocked, on this kernel and under a CPU limit."""

import pytest

from support import Cgroup, program, start, wait_for
from support.blocked import look, name_of
from support.cgroup import cgroup2_mount


def running(*options):
    return {line["tid"]: line for line in look(*options).json("thread")
            if line["state"] == "running"}


@pytest.fixture
def limited():
    (cgroup2_mount() / "cgroup.subtree_control").write_text("+cpu")
    with Cgroup.create() as group:
        yield group


def throttle(group, quota_us):
    (group.path / "cpu.max").write_text(f"{quota_us} 200000")
    wait_for(lambda: "nr_throttled 0\n" not in (group.path / "cpu.stat").read_text())


def test_own_code_short_calls_and_a_long_one():
    child = start(program("spinners"), "kinds")
    child.read_line()
    options = "--timeout", "0.1", "-e", "futex"  # An emulated CPU could not unwind every call.
    functions = {name_of(tid): [frame.get("function") for frame in line["stack"]]
                 for tid, line in running(*options, "-p", child.pid).items() if tid != child.pid}
    assert functions["holder"][:2] == ["spin", "balance_books"]
    assert "ask_for_parent" in functions["asker"] and "read_noise" in functions["reader"]


def test_a_throttled_crowd(limited):
    child = start(program("spinners"), "crowd", 20)
    child.read_line()
    limited.add(child.pid)
    throttle(limited, 1000)
    depths = {tid: [frame.get("function") for frame in line["stack"]].count("descend")
              for tid, line in running("--cgroup", limited.path).items() if tid != child.pid}
    assert len(depths) == 20 and depths == {tid: int(name_of(tid)) for tid in depths}


def test_throttled_python(limited):
    child = start("python3", "-uc", "def spin():\n  print()\n  while True: pass\nspin()")
    child.read_line()
    limited.add(child.pid)
    throttle(limited, 40000)  # It must get a CPU within a second, to read its own frames.
    stack = running("-p", child.pid)[child.pid]["stack"]
    assert [frame["function"] for frame in stack if "language" in frame] == ["spin", "<module>"]
