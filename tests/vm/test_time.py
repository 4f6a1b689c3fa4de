"""--report time under a CPU limit, which needs the controller that a guest can spare."""

import re

from support.time_report import SLOW, answer_for, functions, total


def test_a_cpu_limit_is_named(cgroup):
    (cgroup.path.parent / "cgroup.subtree_control").write_text("+cpu")
    # As in Kubernetes, the limit is on a group above the process's own.
    (cgroup.path / "cpu.max").write_text("40000 100000")
    (cgroup.path / "cgroup.subtree_control").write_text("+cpu")
    members = cgroup.child("app").path / "cgroup.procs"
    answer = answer_for("sh", "-c", f'echo 0 >{members}; exec "$@"', "sh", *SLOW, "starved", 0.5)
    line, _ = answer.first(with_runq=True)
    assert "waiting for a CPU: throttled by its cgroup's limit of 0.4 CPUs" in line
    limited = [row for row in answer.rows if row.get("throttled")]
    assert {(row["kind"], row["cpu_limit"]) for row in limited} == {("runq", 0.4)}
    assert any("compute" in functions(row) for row in limited)
    throttled_ns = 1000 * int(re.findall(r"throttled_usec (\d+)",
                                         (cgroup.path / "cpu.stat").read_text())[0])
    assert 0.7 * throttled_ns < total(limited) < 1.02 * throttled_ns
