"""--report failures on what only a guest can spare: the OOM killer."""

from live.test_failures import REPORT
from support import trace


def test_an_oom_kill_is_told_from_another_sigkill(cgroup):
    (cgroup.path.parent / "cgroup.subtree_control").write_text("+memory")
    (cgroup.path / "memory.max").write_text("8M")
    script = (f"(echo 0 >{cgroup.path}/cgroup.procs; exec dd if=/dev/zero of=/dev/null bs=64M);"
              "sh -c 'kill -9 $$'; true")
    other, starved = trace(*REPORT, "--format=json", "sh", "-c", script).json("death")
    assert "oom_kill 1\n" in (cgroup.path / "memory.events").read_text()
    assert (starved["comm"], starved["signal"], starved["sender"]) == ("dd", "SIGKILL", "oom")
    assert other["sender"]["pid"] == other["pid"]
