"""The packaged tracers run with nothing from the checkout."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import program, trace
from support.build import BUILD, ROOT, make

pytestmark = pytest.mark.heavy


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_the_debian_package_holds_a_working_tracer(tmp_path):
    make("deb")
    [package] = BUILD.glob("pfx-trace_*.deb")
    output_of("dpkg", "-x", package, "root")
    assert "libbpf1" in output_of("dpkg", "-f", package, "Depends")
    for name in "man/man1/pfx-trace.1.gz", "zsh/vendor-completions/_pfx-trace":
        assert Path("root/usr/share", name).stat().st_size > 0
    tracer = tmp_path / "root/usr/bin/pfx-trace"
    run = trace("-e", "getppid", program("call_loop"), 3, tracer=tracer)
    assert len(run.calls("getppid")) == 3


def test_the_static_tracer_runs_in_the_root_that_the_containerfile_makes():
    make("static")
    root = Path("image")
    for folder in "proc", "sys":
        (root / folder).mkdir(parents=True)
    for source, folder in re.findall("^COPY build/(.*) /(.*)$",
                                     (ROOT / "Containerfile").read_text(), re.M):
        (root / folder).mkdir(parents=True)
        shutil.copy(BUILD / source, root / folder)
    shutil.copy(program("pairing"), root)  # It is static too.
    script = ("mount -t proc proc image/proc && mount --bind /sys image/sys && chroot image "
              "/usr/bin/pfx-trace -o - -u 1234:1234 -e write --annotate /pairing "
              "spawn_each_way 4242")
    output = output_of("unshare", "-m", "sh", "-c", script)
    assert 'write(1, "' in output
    assert re.search(r"[0-9a-f]+: (syscall|svc|callq?|bl)\b", output)
    notices = (root / "usr/share/doc/pfx-trace/NOTICES").read_text()
    for package in "libbpf-dev", "libelf-dev", "libc6-dev", "libfmt-dev", "common-licenses/LGPL-3":
        assert re.search(f"^======== .*{package}", notices, re.M)
