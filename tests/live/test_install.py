"""`make install`, the man page and shell completion."""

import os
import pty
import re
import select
import subprocess

import pytest

from support import LIMIT, ROOT, Child, TRACER


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    stage = tmp_path_factory.mktemp("a stage")
    build = os.path.relpath(os.path.dirname(TRACER), ROOT)
    subprocess.run(["make", "-C", ROOT, "install", f"O={build}", f"DESTDIR={stage}", "PREFIX=/usr"],
                   check=True)
    return stage / "usr"


def output_of(*command):
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stderr == ""
    return result.stdout


def test_the_installed_tracer_traces(prefix):
    assert output_of(prefix / "bin/pfx-trace", "-o-", "-a0", "-qq", "-eexit_group", "true") == (
        "exit_group(0) = ?\n")


def test_the_plugin_is_installed_with_its_roles(prefix):
    assert "usage: kubectl pfx-trace" in output_of(prefix / "bin/kubectl-pfx_trace", "--help")
    assert "kind: ClusterRole" in (prefix / "share/pfx-trace/rbac.yaml").read_text()


def test_the_man_page_has_every_option_of_the_help(prefix):
    page = output_of("groff", "-ww", "-man", "-Tascii", "-rHY=0", "-P-cbou",
                     prefix / "share/man/man1/pfx-trace.1")
    option = re.compile(r"--[a-z][a-z0-9-]+")
    options = set(option.findall(output_of(prefix / "bin/pfx-trace", "--help")))
    assert "--slower-than" in options and options <= set(option.findall(page))


COMPLETIONS = [
    ("--where dura", "--where duration"),
    ("--slow", "--slower-than"),
    ("-fe pipe2,epoll_pwait2,getppi", "-fe pipe2,epoll_pwait2,getppid"),
    ("-e trace=read,%mem", "-e trace=read,%memory"),
    ("-e signal=SIGWIN", "-e signal=SIGWINCH"),
    ("--color=ne", "--color=never"),
    ("-X verb", "-X verbose"),
    ("-o some-", "-o some-file"),
    ("-f -s 9 sha224s", "-f -s 9 sha224sum"),
    ("cat some-", "cat some-file"),
]


@pytest.mark.parametrize("shell, set_up", [
    ("bash --norc", "source {}/share/bash-completion/completions/pfx-trace"),
    ("zsh -f", "fpath+=({}/share/zsh/site-functions); autoload compinit; compinit -u -D"),
])
def test_tab_completes(prefix, tmp_path, shell, set_up):
    (tmp_path / "some-file").touch()
    keyboard, terminal = pty.openpty()
    Child(shell.split(), stdin=terminal, stdout=terminal, stderr=terminal,
          env={"PATH": os.defpath, "TERM": "dumb", "HOME": str(tmp_path)})

    def enter(line):
        os.write(keyboard, f"{line}\n".encode())
        shown = b""
        while not (found := re.search(rb"<<(.*)>>", shown)):
            assert select.select([keyboard], [], [], LIMIT)[0], shown
            shown += os.read(keyboard, 4096)
        return found[1].decode()

    enter(set_up.format(f"'{prefix}'") + r"; pfx-trace() { printf '<\74%s>\76\n' " + '"$*"; }'
          + "; pfx-trace")
    completed = [enter(f"pfx-trace {typed}\t").rstrip("=") for typed, _ in COMPLETIONS]
    os.close(keyboard)
    os.close(terminal)
    assert completed == [whole for _, whole in COMPLETIONS]
