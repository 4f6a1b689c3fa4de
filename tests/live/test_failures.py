"""--report failures: which calls it lists, in what order, and with which cause."""

import errno
import os
import re
import shutil
import socket
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from support import attach, free_port, program, start, start_waiting, stopped, trace

REPORT = ["--report", "failures"]
AS_33 = "setpriv --reuid 33 --regid 33 --clear-groups"


def report(*command, status=None, **keywords):
    return trace(*REPORT, "--format=json", *command, status=status, **keywords)


def rows(result):
    return [row for row in result.json("failure") if not row.get("optional")]


def causes(result):
    """By error and subject, with the test's folder left out of all paths."""
    def local(text):
        return text and text.replace(f"{Path.cwd()}/", "")
    return {(row["error"], local(row["subject"])): local(row.get("cause")) for row in rows(result)}


def make(path, mode, owner=0, group=0, text="secret\n"):
    """Makes a file, or a folder if the path ends in a slash."""
    os.chmod(".", 0o755)
    os.mkdir(path) if path.endswith("/") else Path(path).write_text(text)
    os.chown(path, owner, group)
    os.chmod(path, mode)


def allow_by_acl(path, uid):
    """Gives a 0750 folder the ACL that `setfacl -m u:UID:rx` would."""
    nobody = 2**32 - 1
    entries = [(1, 7, nobody), (2, 5, uid), (4, 5, nobody), (0x10, 5, nobody), (0x20, 0, nobody)]
    os.setxattr(path, "system.posix_acl_access",
                struct.pack("I", 2) + b"".join(struct.pack("HHI", *entry) for entry in entries))


def compile_c(source, *options):
    subprocess.run(["cc", "-x", "c", "-", "-x", "none", *options], input=source.encode(),
                   check=True)


@pytest.mark.core
def test_a_missing_library_is_one_row_and_the_first():
    compile_c("int f(void) { return 0; }", "-shared", "-Wl,-soname,libgone.so.2", "-olibgone.so")
    compile_c("int f(void); int main(void) { return f(); }", "libgone.so", "-oapp")
    os.mkdir("lib")
    result = report("env", f"LD_LIBRARY_PATH={Path.cwd()}/lib", "LD_DEBUG=libs",
                    "LD_DEBUG_OUTPUT=tried", "./app", status=127)
    tried = [line.split("=")[1] for line in next(Path().glob("tried.*")).read_text().splitlines()
             if "trying file=" in line and "libgone" in line]
    [row], [death] = rows(result), result.json("death")
    assert (row["name"], row["errno"], row["subject"]) == ("openat", errno.ENOENT, "libgone.so.2")
    assert (row["count"], row["cause"]) == (len(tried), f"looked for in {len(set(tried))} folders")
    assert f"{Path.cwd()}/lib" in row["folders"]
    assert (death["pid"], death["status"]) == (row["pid"], 127)
    assert death["last_failure"]["subject"] == "libgone.so.2"
    assert death["stderr"] == result.stderr.strip()


@pytest.mark.core
def test_a_closed_folder_two_levels_above_the_file():
    make("app/", 0o750, group=7)
    make("app/conf/", 0o755)
    make("app/conf/db.ini", 0o644)
    # As in a /tmp that has long been in use, the kernel's cache has many newer names here.
    assert not any(os.path.exists(str(number)) for number in range(20_000))
    lines = trace(*REPORT, *AS_33.split(), "cat", "app/conf/db.ini", status=1).text.splitlines()
    here = Path.cwd()
    assert lines[1].split()[:2] == ["1", "EACCES"]
    assert lines[1].endswith(f"openat {here}/app/conf/db.ini  "
                             f"uid 33 may not enter {here}/app (root:7 0750)")
    assert lines[2] == "" and lines[3].endswith(" (cat) exited with 1")


def test_a_denial_names_what_the_kernel_checked():
    for name in "team/", "linked/":
        make(name, 0o750, group=7)
        make(name + "file", 0o600, owner=5)
    for name, allowed in ("mine/", 33), ("theirs/", 34):
        make(name, 0o750)
        make(name + "file", 0o600)
        allow_by_acl(name, allowed)
    make("open/", 0o755)
    make("sticky/", 0o1777)
    make("sticky/file", 0o666, owner=5)
    make("own", 0o077, owner=33)
    make("data", 0o644)
    os.symlink("open/../linked", "link")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("socket")
        os.chmod("socket", 0o755)
        result = report("sh", "-c", f"""
            setpriv --reuid 33 --regid 33 --groups 4,7,9 cat team/file
            {AS_33} --inh-caps +dac_read_search --ambient-caps +dac_read_search tee linked/file
            {AS_33} sh -c 'cat link/other own mine/file theirs/none; env -C team true; : >open/file'
            {AS_33} sh -c 'mkdir open/new; unlink sticky/file; ./data'
            {AS_33} {sys.executable} -ISc 'import socket; socket.socket(1).connect("socket")'""")
    # The shell also looks at its working folder, which only root can reach by its whole path.
    assert {key: cause for key, cause in causes(result).items() if key[1][0] != "/"} == {
        ("EACCES", "team/file"): "uid 33 may not read team/file (5:root 0600)",
        ("EACCES", "linked/file"): "uid 33 may not write to linked/file (5:root 0600)",
        ("EACCES", "link/other"): "uid 33 may not enter linked (root:7 0750)",
        ("EACCES", "team"): "uid 33 may not enter team (root:7 0750)",
        ("EACCES", "mine/file"): "uid 33 may not read mine/file (root:root 0600)",
        ("EACCES", "theirs/none"): None,  # The ACL decided, and not the mode.
        ("EACCES", "own"): "uid 33 may not read own (33:root 0077)",
        ("EACCES", "open/new"): "uid 33 may not add to open (root:root 0755)",
        ("EACCES", "open/file"): "uid 33 may not add to open (root:root 0755)",
        ("EACCES", "data"): "uid 33 may not execute data (root:root 0644)",
        ("EACCES", "socket"): "uid 33 may not write to socket (root:root 0755)",
        ("EPERM", "sticky/file"):
            "uid 33 may not remove a file of 5 from the sticky folder sticky (root:root 1777)"}


@pytest.mark.needs("user_namespaces")
def test_root_of_a_user_namespace_overrides_only_the_files_that_it_maps():
    make("mapped/", 0o000)
    make("mapped/foreign", 0o600, owner=5)
    assert causes(report("unshare", "--map-root-user", "cat", "mapped/foreign")) == {
        ("EACCES", "mapped/foreign"): "uid 0 may not read mapped/foreign (5:root 0600)"}


@pytest.mark.needs("namespaces")
def test_the_mounts_of_a_namespace_that_ends_with_the_process():
    make("mount/", 0o755)
    make("mount/gone/", 0o755)  # It is there for the tracer, and hidden from the script.
    result = report("unshare", "-m", "sh", "-c", f"""
        mount -t tmpfs -o size=4k,mode=755,noexec none mount; cd mount
        mkdir -m 700 closed; ln -s nowhere/file link; : >file; chmod +x file
        head -c 99999 /dev/zero >big
        {AS_33} cat closed/file
        cat gone/file file/below link ../mount/../absent/file; ./file
        mount -o remount,ro .; exec mkdir new""")
    assert causes(result) == {
        ("ENOSPC", "mount/big"): "the file system at mount is full",
        ("EACCES", "mount/closed/file"): "uid 33 may not enter mount/closed (root:root 0700)",
        ("ENOENT", "mount/gone/file"): "mount/gone does not exist",
        ("ENOTDIR", "mount/file/below"): "mount/file is not a folder",
        ("ENOENT", "mount/link"): "it is a link, and mount/nowhere does not exist",
        ("ENOENT", "mount/../absent/file"): "absent does not exist",
        ("EACCES", "mount/file"): "mount/file is on a mount with noexec",
        ("EROFS", "mount/new"): "mount is mounted read-only"}


@pytest.mark.needs("namespaces", "overlay")
def test_links_and_acls_on_an_overlay():
    for name in "lower/", "upper/", "work/", "merged/":
        make(name, 0o755)
    for name in "lower/closed/", "lower/allowed/":
        make(name, 0o750)
        make(name + "file", 0o640)
    allow_by_acl("lower/allowed", 33)
    os.symlink("closed", "lower/old")
    result = report("unshare", "-m", "sh", "-c", f"""
        mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none merged; cd merged
        ln -s allowed new; exec {AS_33} cat old/file new/file""")
    assert causes(result) == {
        ("EACCES", "merged/old/file"): "uid 33 may not enter merged/closed (root:root 0750)",
        ("EACCES", "merged/new/file"): "uid 33 may not read merged/allowed/file (root:root 0640)"}


def test_paths_and_interpreters_under_chroot():
    make("jail/", 0o755)
    make("jail/script", 0o755, text="#!/bin/sh\n")
    os.symlink("/etc/passwd", "jail/link")
    result = report(sys.executable, "-Sc", """import os
os.chroot("jail")
try: open("/../link")
finally: os.execv("/script", ["script"])""")
    assert causes(result) == {
        ("ENOENT", "jail/link"): "it is a link, and jail/etc does not exist",
        ("ENOENT", "jail/script"): "its interpreter /bin/sh does not exist"}


@pytest.mark.core
def test_a_wrong_first_line_of_a_script():
    make("script", 0o755, text="#! /usr/bin/pythn3 -u\n")
    row = report("./script", status=1).json()[0]
    assert (row["name"], row["subject"]) == ("execve", f"{Path.cwd()}/script")
    assert row["cause"] == "its interpreter /usr/bin/pythn3 does not exist"


def test_what_else_an_exec_can_lack():
    compile_c("int main(void) { return 0; }", "-Wl,--dynamic-linker=/lib/ld-gone.so.1", "-oapp")
    make("dos", 0o755, text="#!/bin/sh\r\n")
    make("nested", 0o755, text="#!app\n")
    assert causes(report("bash", "-c", "./app; ./dos; ./nested; true")) == {
        ("ENOENT", "app"): "its loader /lib/ld-gone.so.1 does not exist",
        ("ENOENT", "dos"): "its interpreter /bin/sh\r does not exist; the #! line has a DOS ending",
        ("ENOENT", "nested"):
            "its interpreter app needs the loader /lib/ld-gone.so.1, which does not exist"}


def test_a_mistyped_command_is_one_row_and_a_search_that_succeeds_is_none():
    result = report("-s0", "env", "PATH=/first:/second:/usr/bin:/bin", "sh", "-c", "env true; lss")
    [row] = rows(result)
    assert (row["subject"], row["count"]) == ("lss", 4)
    assert row["folders"] == ["/first", "/second", "/usr/bin", "/bin"]
    assert "not found" in result.stderr and "stderr" not in result.json("death")[0]  # For -s0.


def test_healthy_programs_show_no_row():
    Path("app.c").write_text("#include <stdio.h>\nint main(void) { return puts(\"\") < 0; }\n")
    script = ("cc app.c && git init -q --template= && git status && ls -l && "
              "cat /proc/version >copy && cp copy /dev/null && yes | head -1 && "
              f"{{ grep -q absent app.c || (command -v absent) || "
              f"{sys.executable} -c 'import asyncio'; }}")
    first, left_out = trace(*REPORT, "sh", "-c", script).text.splitlines()
    assert first == "No failures to show."
    assert left_out.startswith("Left out: ") and "3 quiet exits" in left_out


def test_the_failure_that_ended_a_program_comes_before_later_and_harmless_ones():
    result = report(sys.executable, "-Sc", """import contextlib, os
def attempt(path, mode="r"):
    with contextlib.suppress(OSError): open(path, mode).close()
attempt("later"); attempt("later", "w"); attempt("/none/log", "w")
try: open("settings")
finally: attempt("extra"); os.path.exists("probe")""")
    here = Path.cwd()
    assert [row["subject"] for row in rows(result)] == [
        f"{here}/settings", "/none/log", f"{here}/extra"]
    optional = [row["subject"] for row in result.json("failure")[3:]]
    assert optional[0] == f"{here}/probe" and f"{here}/later" not in optional
    assert result.json("death")[0]["stderr"] == result.stderr.splitlines()[-1]


def test_a_refusal_that_comes_by_so_error_is_the_connects():
    port = free_port()
    result = report("curl", "-q", "--noproxy", "*", "-s", f"http://127.0.0.1:{port}/", status=7)
    assert [(row["name"], row["errno"], row["subject"], row["count"]) for row in rows(result)] == [
        ("connect", errno.ECONNREFUSED, f"127.0.0.1:{port}", 1)]


def test_a_daemon_that_is_attached_meets_a_busy_port_and_its_limit():
    with socket.create_server(("127.0.0.1", 0)) as gone:
        lingering = gone.getsockname()[1]
        with socket.create_connection(gone.getsockname()) as client:
            gone.accept()[0].close()
            client.recv(1)
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        daemon = start_waiting(sys.executable, "-Suc", f"""import os, resource, socket
resource.setrlimit(resource.RLIMIT_NOFILE, (9, 9))
input()
for port in {port}, {lingering}:
    try: socket.socket().bind(("127.0.0.1", port))
    except OSError: pass
try:
    while True: os.open("/dev/null", 0)
except OSError: print("done")
input()""")
        tracer = attach(*REPORT, "--format=json", "-p", daemon.pid)
        daemon.send()
        assert daemon.read_line() == "done"
        result = tracer.interrupt()
    comm = Path("/proc/self/comm").read_text().strip()
    assert causes(result) == {
        ("EADDRINUSE", f"127.0.0.1:{port}"): f"{os.getpid()} ({comm}) holds the port",
        ("EADDRINUSE", f"127.0.0.1:{lingering}"): "closed connections hold the port, in TIME_WAIT",
        ("EMFILE", "/dev/null"): "it has reached its limit of 9 descriptors"}
    assert not result.json("death")


@pytest.mark.parametrize("bits", [64, pytest.param(32, marks=pytest.mark.needs("i386"))])
def test_a_refusal_by_seccomp_and_a_last_line_in_pieces(bits):
    result = trace(*REPORT, program("endings", bits), "seccomp-pieces", status=29)
    _, refused, denied, _, _, _, last_line, _ = result.text.splitlines()
    assert re.search("EPERM .*/refused +a seccomp filter refused the call$", refused)
    assert re.search("EPERM .*/linked$", denied)
    assert last_line == r"  last on stderr: last \033[2Jwords"


def test_threads_and_processes_share_rows_and_limit_cuts_them():
    command = ["sh", "-c", f"{program('endings')} threads; {program('endings')} threads"]
    result = report("--limit", "3", *command)
    assert [(row["count"], row["other_processes"]) for row in rows(result)] == [(3200, True)] * 3
    assert result.json("failures_left_out")[0]["further_failures"] >= 1


@pytest.mark.heavy
def test_a_flood_of_missing_files_leaves_room_for_a_denial():
    result = report("--limit=1", "--buffer-size=128M", program("endings"), "flood")
    assert causes(result) == {("EACCES", "/dev/null"): "/dev/null is not a regular file"}
    assert "to bound memory" in result.json("incomplete")[0]["reason"]


@pytest.mark.needs("io_uring")
def test_an_operation_that_failed_is_listed():
    result = report("--io-uring", program("uring"), "files")
    assert ("uring:openat", f"{Path.cwd()}/missing") in [
        (row["name"], row["subject"]) for row in rows(result)]


@pytest.mark.needs("fuse")
def test_a_mount_that_hangs_costs_only_the_name_of_the_interpreter():
    for name in "served/", "mount/":
        make(name, 0o755)
    make("served/script", 0o755, text="#!/nowhere/sh\n")
    server = start("unshare", "-m", program("stalling_fs"), "served", "mount", "stall")
    assert server.read_line() == "mounted"
    shell = start_waiting("nsenter", "-m", "-w", "-t", server.pid, "sh", "-c",
                          "read cue; mount/script; : >stall; echo done; read cue")
    tracer = attach(*REPORT, "--format=json", "-p", shell.pid)
    with stopped(tracer.pid):
        shell.send()
        assert shell.read_line() == "done"
    result = tracer.interrupt()
    assert causes(result) == {("ENOENT", "mount/script"): "its interpreter or loader is missing"}
    assert "too long to look up" in result.json("incomplete")[0]["reason"]


@pytest.mark.core
def test_a_replay_gives_the_same_answer_after_the_files_have_gone():
    make("closed/", 0o700)
    make("closed/script", 0o755, text="#!/nowhere/sh\n")
    script = f"closed/script; {AS_33} cat closed/file; {program('endings')} fault; exit 3"
    live = trace("--report", "failures,tree", "--record", "trace", "sh", "-c", script, status=3)
    shutil.rmtree("closed")
    assert trace("--report", "failures,tree", "--replay", "trace").text == live.text
    bounded = trace(*REPORT, "-s0", "--replay", "trace")
    for words in "may not enter", "/nowhere/sh does not", "write_to_bad_address", "WALL":
        assert words in live.text
    assert "on stderr" in live.text and "on stderr" not in bounded.text


def test_a_recording_without_the_facts_still_lists_its_failures():
    trace("-f", "--record", "trace", "sh", "-c",
          f"cat /none/file; {program('endings')} fault; true")
    result = report("--replay", "trace")
    assert causes(result) == {("ENOENT", "/none/file"): None}
    assert [(death["signal"], death.get("address")) for death in result.json("death")] == [
        ("SIGSEGV", "0x1230"), (None, None)]
    assert "record with --report failures" in result.json("incomplete")[0]["reason"]
