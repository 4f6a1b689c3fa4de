"""Lays out pods as the kubelet does: their cgroups, and their logs in a /var/log of their own."""

import secrets
import uuid
from pathlib import Path

from .cgroup import Cgroup
from .puppet import Puppet


def seeing_logs(folder: Path) -> tuple[str | Path, ...]:
    """A wrapper, under which a command finds the folder at /var/log."""
    return "unshare", "--mount", "sh", "-c", 'mount --bind "$0" /var/log && exec "$@"', folder


class Pod:
    """A pod of the namespace "shop". If `split`, its containers lie outside its slice."""

    def __init__(self, cgroup: Cgroup, logs: Path, name: str, split: bool = False) -> None:
        self.name, self.uid = name, str(uuid.uuid4())
        self.logs = logs / f"pods/shop_{name}_{self.uid}"
        self.links = logs / "containers"
        self.logs.mkdir(parents=True)
        self.links.mkdir(exist_ok=True)
        self.group = cgroup.child(f"kubepods-burstable-pod{self.uid.replace('-', '_')}.slice")
        self.parent = cgroup if split else self.group
        self.pattern = (f"{self.group.path.name}:cri-containerd:{{}}" if split
                        else "cri-containerd-{}.scope")
        self.ids: dict[str, str] = {}
        self.sandbox = self._run("")

    def _run(self, name: str) -> Puppet:
        self.ids[name] = secrets.token_hex(32)
        return Puppet(self.parent.child(self.pattern.format(self.ids[name])))

    def start(self, name: str, linked: bool = True) -> Puppet:
        """The kubelet links to a container's log only after it has started."""
        folder = self.logs / name
        folder.mkdir(exist_ok=True)
        log = folder / f"{len(list(folder.iterdir()))}.log"
        log.touch()
        puppet = self._run(name)
        if linked:
            (self.links / f"{self.name}_shop_{name}-{self.ids[name]}.log").symlink_to(
                "/var/log" / log.relative_to(self.links.parent))
        return puppet
