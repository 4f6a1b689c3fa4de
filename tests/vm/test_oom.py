"""--report failures with the OOM killer, and with this kernel's own layout of names and mounts."""

import shutil

from live.test_failures import AS_33, causes, make, report


def test_an_oom_kill_is_told_from_another_sigkill_and_a_denial_has_its_cause(cgroup):
    (cgroup.path.parent / "cgroup.subtree_control").write_text("+memory")
    (cgroup.path / "memory.max").write_text("4M")
    shutil.copy("/bin/dd", "pfx-starved")
    make("closed/", 0o750)
    result = report("sh", "-c", f"""
        (echo 0 >{cgroup.path}/cgroup.procs; exec ./pfx-starved if=/dev/zero of=/dev/null bs=64M)
        sh -c 'kill -9 $$'
        ln -s closed link; {AS_33} cat link/file; true""")
    other, starved, _ = result.json("death")
    assert "oom_kill 1\n" in (cgroup.path / "memory.events").read_text()
    assert (starved["comm"], starved["signal"], starved["sender"]) == (
        "pfx-starved", "SIGKILL", "oom")
    assert other["sender"]["pid"] == other["pid"]
    assert causes(result)["EACCES", "link/file"] == "uid 33 may not enter closed (root:root 0750)"
