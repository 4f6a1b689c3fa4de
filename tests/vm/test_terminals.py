"""--all, watched through tmux and ssh."""

import re
import subprocess
from pathlib import Path

import pytest

from support import TRACER, start, wait_for
from support.puppet import Puppet

COMMAND = f"{TRACER} --all --color=never -Y -s 200 -e write,writev,sendto,sendmsg,close"
SSH = ["ssh", "-i", "key", "-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null"]


@pytest.fixture
def sshd(tmp_path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key"], check=True)
    Path("/run/sshd").mkdir(exist_ok=True)
    with open("/etc/passwd", "a") as users:
        users.write("sshd:x:999:65534::/run/sshd:/usr/sbin/nologin\n")
    with open("sshd.log", "w") as log:
        start("/usr/sbin/sshd", "-De", "-f", "/dev/null", "-h", tmp_path / "key",
              "-oListenAddress=127.0.0.1", "-oStrictModes=no", "-oUsePAM=no",
              f"-oAuthorizedKeysFile={tmp_path}/key.pub", stderr=log)
    wait_for(lambda: "listening" in Path("sshd.log").read_text())


@pytest.mark.parametrize("remote, carriers", [
    (["127.0.0.1", COMMAND], ["sshd", "ssh"]),
    (["-tt", "127.0.0.1", f"stty cols 300 rows 200; TERM=xterm tmux -u new-session '{COMMAND}'"],
     ["tmux: server", "sshd", "ssh"]),
], ids=["ssh", "tmux-in-ssh"])
def test_the_output_does_not_feed_on_itself(sshd, remote, carriers):
    puppet = Puppet()
    with open("screen", "wb") as screen:
        client = start(*SSH, *remote, stdout=screen, stderr=screen)

    def shown():
        return Path("screen").read_text(errors="replace")

    wait_for(lambda: "attached" in shown() or client.poll() is not None)
    assert "attached" in shown()
    for number in range(3):
        puppet.mark(number)
        wait_for(lambda: f"close(400{number})" in shown())
    for name in carriers:
        pids = re.findall(rf"\b{name} \((\d+)\)", shown())
        assert pids, shown()
        assert not any(f"{pid}<" in shown() for pid in pids)
    assert set(re.findall(r"\d<([^<>]+)>\] +(?:write|send)", shown())) <= {"puppet", "python3"}
    tracer = subprocess.check_output(["busybox", "pidof", "pfx-trace"]).split()
    subprocess.run(["busybox", "kill", *tracer], check=True)
