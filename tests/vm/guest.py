"""Boots one QEMU guest, with no network, runs a shell command in it and exits with its status.
It fails too if the kernel has logged a warning, or its taint has changed.

The guest sees this folder's project at the same path, and nothing else of the host.
"""
import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import debian

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parents[1]

# Multi-threaded emulation of x86 hangs when tracepoints are attached. On arm64, syscalls run ten
# times faster without address randomisation and mitigations.
# The check of the timer fails when the host is busy.
# With ERMS and FSRM, memory is copied by an instruction that QEMU emulates one byte at a time.
MACHINES = {
    "amd64": (["qemu-system-x86_64"], "max,-erms,-fsrm",
              "console=ttyS0 syscall.x32=y no_timer_check"),
    "arm64": (["qemu-system-aarch64", "-M", "virt"], "cortex-a72", "console=ttyAMA0 nokaslr"),
}
COMMON_LINE = "quiet panic=-1 mitigations=off cryptomgr.notests apparmor=0 log_buf_len=4M"
# How a WARN, a BUG, an oops or a stall begins or goes on.
WARNING = re.compile(r"WARNING:|BUG:|Oops|cut here|Call [Tt]race:|verifier bug")
# The OOM killer logs a stack too, and one test provokes it on purpose.
PROVOKED = re.compile(r"pfx-starved invoked oom-killer(.*\n){1,4}?.*Call [Tt]race:")


def harm_to_kernel(results):
    """What shows that the guest's kernel did not come through unharmed."""
    log = PROVOKED.sub("", (results / "log").read_text(errors="replace"))
    harm = [line for line in log.splitlines() if WARNING.search(line)]
    before, after = (results / "taint").read_text().split()
    return harm + ([f"its taint changed from {before} to {after}"] if before != after else [])


def write_initramfs(scratch, arch, kernel):
    tree = scratch / "initramfs"
    shutil.copytree(kernel / "modules", tree / "modules")
    shutil.copy(debian.root_of(arch) / "bin/busybox", tree)
    shutil.copy(HERE / "init", tree)
    (tree / "project.path").write_text(str(PROJECT))
    names = "\n".join(str(path.relative_to(tree)) for path in sorted(tree.rglob("*")))
    subprocess.run(["cpio", "--quiet", "-o", "-H", "newc", "-O", scratch / "initrd"],
                   input=names, text=True, cwd=tree, check=True)
    return scratch / "initrd"


def share(tag, folder, options=""):
    path = str(folder).replace(",", ",,")
    return ["-virtfs", f"local,mount_tag={tag},path={path},security_model=none{options}"]


def boot(options, scratch):
    kernel = debian.kernel(options.arch, options.kernel, options.suite)
    emulator, cpu, kernel_line = MACHINES[options.arch]
    results = scratch / "results"
    results.mkdir()
    (results / "job").write_text(options.command)
    command = [
        "timeout", "--foreground", str(options.seconds), *emulator, "-cpu", options.cpu or cpu,
        "-accel", "tcg,thread=single", "-smp", str(options.cpus), "-m", str(options.memory),
        "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot", "-serial", "stdio",
        "-kernel", kernel / "vmlinuz", "-initrd", write_initramfs(scratch, options.arch, kernel),
        "-append", f"{kernel_line} {COMMON_LINE} {options.append}",
        *share("root", debian.root_of(options.arch), ",readonly=on"),
        *share("project", PROJECT, ",readonly=on"),
        *share("results", results),
    ]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True,
                          errors="replace") as qemu:
        for line in qemu.stdout:
            if not line.rstrip().endswith("reboot: Power down"):
                print(f"{options.name}| {line.rstrip()}", flush=True)
    # QEMU exits with 0 after a panic too.
    status = results / "status"
    if not status.exists() or not status.read_text().strip():
        sys.exit(f"{options.name}: the guest crashed, or ran past {options.seconds} s")
    if harm := harm_to_kernel(results):
        sys.exit("\n".join(f"{options.name}: the kernel was harmed: {line}" for line in harm))
    if options.keep and (results / options.keep.name).exists():
        shutil.move(results / options.keep.name, options.keep)
    return int(status.read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--name", required=True, help="shown before each line of output")
    parser.add_argument("--arch", required=True, choices=MACHINES)
    parser.add_argument("--kernel", required=True,
                        help="Debian's metapackage, or a regular expression with a +")
    parser.add_argument("--suite", help="of Debian, if the kernel is not in the machine's own")
    parser.add_argument("--append", default="", help="to the kernel's command line")
    parser.add_argument("--cpu", help="QEMU's model, in place of the usual one")
    parser.add_argument("--cpus", type=int, default=2)
    parser.add_argument("--memory", type=int, default=2048, help="in MiB")
    parser.add_argument("--seconds", type=int, default=1800)
    parser.add_argument("--keep", type=Path, help="where to put the file of this name in /results")
    parser.add_argument("command")
    with tempfile.TemporaryDirectory() as scratch:
        return boot(parser.parse_args(), Path(scratch))


if __name__ == "__main__":
    sys.exit(main())
