"""Private v2 cgroups."""

import tempfile
from pathlib import Path
from typing import Any

from .processes import Child, start, wait_for


def cgroup2_mount() -> Path:
    for line in Path("/proc/self/mounts").read_text().splitlines():
        _, folder, kind = line.split()[:3]
        if kind == "cgroup2":
            return Path(folder)
    raise RuntimeError("no cgroup2 file system is mounted")


class Cgroup:
    """A group of our own making. Leaving its `with` block kills its tasks and removes it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @staticmethod
    def create() -> "Cgroup":
        return Cgroup(Path(tempfile.mkdtemp(prefix="pfx-test-", dir=cgroup2_mount())))

    def child(self, name: str) -> "Cgroup":
        (self.path / name).mkdir()
        return Cgroup(self.path / name)

    def add(self, pid: int) -> None:
        """Moves a process in; 0 is the caller."""
        (self.path / "cgroup.procs").write_text(str(pid))

    def start(self, *command: Any, **popen: Any) -> Child:
        """Starts a command that is in the group from before its execve."""
        return start(*command, preexec_fn=lambda: self.add(0), **popen)

    def remove(self) -> None:
        if not self.path.exists():
            return
        (self.path / "cgroup.kill").write_text("1")
        wait_for(lambda: "populated 0" in (self.path / "cgroup.events").read_text(),
                 "the cgroup to empty")
        for members in sorted(self.path.rglob("cgroup.procs"), key=lambda p: -len(p.parts)):
            members.parent.rmdir()

    def __enter__(self) -> "Cgroup":
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()
