"""What `make deps` asks apt for, where the packages are not Debian's."""

import os
import subprocess

import pytest

from support import ROOT


def installed_by_deps(folder, lacking):
    """With an apt that only answers, and knows every package but those that it is `lacking`."""
    scripts = {"apt-get": 'echo "$@"',
               "apt-cache": f'case " {lacking} " in *" $2 "*) ;; *) echo "Version: 1" ;; esac'}
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return subprocess.check_output(
        ["make", "-s", "deps", "FOR=run"], cwd=ROOT, text=True,
        env={"PATH": f"{folder}:{os.environ['PATH']}"}).split()


@pytest.mark.parametrize("lacking, wanted", [("", "bpftool"), ("bpftool", "linux-tools-generic")])
def test_bpftool_comes_from_linux_tools_where_it_is_no_package(tmp_path, lacking, wanted):
    packages = installed_by_deps(tmp_path, lacking)
    assert {"bpftool", "linux-tools-generic"} & set(packages) == {wanted}
    assert "libbpf-dev" in packages
