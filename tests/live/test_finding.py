"""Targets that are found by name, by descent or by unit."""

import os
import shutil
import sys
import urllib.request
import uuid
from pathlib import Path

import pytest
from support import TRACER, attach, free_port, program, run_tracer, start, state_of, wait_for
from support.puppet import Puppet, marks

CONFIGURATION = """
daemon off; worker_processes 2; pid nginx.pid; error_log stderr;
events {}
http {
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
  scgi_temp_path .;
  server { listen 127.0.0.1:%d; return 200 "hello"; }
}
"""


def unique_name():
    return "pfx" + uuid.uuid4().hex[:9]


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


class Nginx:
    def __init__(self):
        self.name, self.port = unique_name(), free_port()
        shutil.copy(shutil.which("nginx"), self.name)
        Path("nginx.conf").write_text(CONFIGURATION % self.port)
        self.pid = start(f"./{self.name}", "-p", os.getcwd(), "-c", "nginx.conf", "-e",
                         "stderr").pid
        wait_for(lambda: len(children_of(self.pid)) == 2, "the workers")
        self.workers = children_of(self.pid)

    def served_by(self, tracer):
        """The threads that the tracer saw read a request."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert direct.open(f"http://127.0.0.1:{self.port}/wanted").read() == b"hello"
        return [call.tid for call in tracer.interrupt().calls("recvfrom")
                if "GET /wanted" in call.args]


def test_a_name_takes_the_master_and_its_workers():
    nginx = Nginx()
    tracer = attach("-p", nginx.name)
    [worker] = nginx.served_by(tracer)
    assert worker in nginx.workers
    pids, messages = sorted([nginx.pid, *nginx.workers]), tracer.stderr.splitlines()
    assert messages[:len(pids)] == [f"pfx-trace: Process {pid} attached" for pid in pids]
    assert sorted(messages[len(pids):]) == sorted(
        f"pfx-trace: Process {pid} detached" for pid in pids)


@pytest.mark.parametrize("by", ["pid", "name"])
def test_a_tree_takes_the_running_workers(by):
    nginx = Nginx()
    [worker] = nginx.served_by(attach("--tree", getattr(nginx, by)))
    assert worker in nginx.workers


def test_following_a_master_names_the_option_for_its_workers():
    nginx = Nginx()
    tracer = attach("-f", "-p", nginx.pid)
    assert nginx.served_by(tracer) == []
    assert (f"has 2 running children, which -f does not trace; use --tree {nginx.pid}"
            in tracer.stderr)


def test_every_kind_of_name_is_found_and_a_near_one_is_offered():
    name = unique_name() + "-longer-than-the-kernel-keeps"
    shutil.copy(program("puppet"), name)
    shutil.copy(program("puppet"), name + "2")
    alias, title = unique_name(), unique_name() + ": a b"
    puppet = Puppet(None, "bash", "-c", f"exec -a {alias} ./{name}")
    other = Puppet(None, f"./{name}2")
    puppet.do("name", title[:13])
    for spelling in name, f"./{name}", os.path.abspath(name), alias, title[:13]:
        tracer = attach("-p", spelling)
        puppet.mark(1), other.mark(2)
        assert marks(tracer.interrupt()) == [1], spelling
    result = run_tracer("-p", name.replace("than", "then"))
    assert result.status == 1
    assert "no process is named" in result.text and f"did you mean {name}" in result.text


def test_missing_processes_are_named_and_the_rest_are_traced():
    gone, zombie, puppet = start("true"), start("true"), Puppet()
    gone.wait()
    wait_for(lambda: state_of(zombie.pid) == "Z")
    tracer = attach("-p", f"{gone.pid},{zombie.pid},{unique_name()}", "-p", puppet.pid)
    puppet.mark(1)
    puppet.process.stdin.close()
    result = tracer.wait()
    assert (result.status, marks(result)) == (0, [1])
    for complaint in (f"no such process: {gone.pid}", f"cannot attach to process {zombie.pid}",
                      "no process is named"):
        assert complaint in result.stderr
    assert result.stderr.count(" attached") == 1
    for pid in gone.pid, zombie.pid:
        assert run_tracer("-p", pid).status == 1


# Two generations fork without pause until told to stop. Then each process marks itself.
FORKERS = """
import os, select, time
def told(seconds):
    return select.select([0], [], [], seconds)[0]
def finish():
    told(None)
    os.access("/mark", 0)
    os.write(1, b"%d\\n" % os.getpid())
    os._exit(0)
for _ in range(3):
    if os.fork() == 0:
        for _ in range(150):
            if told(0.004):
                break
            if os.fork() == 0:
                os.fork()
                finish()
        finish()
finish()
"""


def test_no_child_born_during_the_attach_is_missed():
    root = start(sys.executable, "-S", "-c", FORKERS)
    wait_for(lambda: children_of(root.pid))
    tracer = attach("--tree", root.pid, "-e", "access,faccessat")
    root.stdin.close()
    born = {int(line) for line in root.stdout}
    assert len(born) > 4
    assert {call.tid for call in tracer.wait().calls() if "/mark" in call.args} == born


def test_a_tree_leaves_out_the_tracer_and_what_carries_its_output():
    shell = start("bash", "-c", f"{TRACER} --tree $$ --timeout 1s -o - | cat > out; exit")
    assert shell.wait(30) == 0
    assert {line.split()[0] for line in Path("out").read_text().splitlines()} == {str(shell.pid)}


def test_a_tree_does_not_widen_the_other_targets():
    nginx, puppet = Nginx(), Puppet()
    assert nginx.served_by(attach("--tree", puppet.pid, "-p", nginx.pid)) == []


def test_a_unit_is_found_in_the_cgroup_tree(cgroup):
    name = unique_name()
    inside, outside = Puppet(cgroup.child(f"{name}.service")), Puppet(cgroup)
    for spelling in name, f"{name}.service":
        tracer = attach("--unit", spelling)
        inside.mark(1), outside.mark(2)
        assert marks(tracer.interrupt()) == [1]
    assert f"did you mean {name}.service?" in run_tracer("--unit", name[:-1]).text


@pytest.mark.parametrize("first_line", [
    "/bin/sh -e", "/usr/bin/env sh", "/usr/bin/env -S bash -euo pipefail",
    f"/usr/bin/env -S {sys.executable} -u -W ignore"])
def test_a_script_is_found_under_env_with_flags_and_past_15_bytes(first_line):
    script = Path(unique_name() + "-queue-worker")
    body = "print('up'); input()" if "python" in first_line else "echo up; read line"
    script.write_text(f"#!{first_line}\n{body}\n")
    script.chmod(0o755)
    target = start(f"./{script}")
    target.read_line()
    # These only mention it.
    start("tail", "-f", script)
    start("sh", "-c", "read line", script)
    for name in script, script.absolute():
        run = run_tracer("-p", name, "-e", "none", "--timeout", "1ms")
        assert [line for line in run.lines if "attached" in line] == [
            f"pfx-trace: Process {target.pid} attached"]
