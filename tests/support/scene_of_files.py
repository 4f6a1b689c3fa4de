"""A program that uses files in every way, and prints the inventory that it expects.

    python3 scene_of_files.py FOLDER SEED

Each step runs in a child, in its own folder under FOLDER, which `prepare` has filled. The seed
chooses the order of the uses, and how each names its files.
"""

import ctypes
import errno
import os
import random
import socket
import struct
import sys

AT_FDCWD, AT_EMPTY_PATH, AT_SYMLINK_FOLLOW, AT_EXECVE_CHECK = -100, 0x1000, 0x400, 0x10000
RENAME_NOREPLACE, RENAME_EXCHANGE, RENAME_WHITEOUT = 1, 2, 4
RESOLVE_BENEATH, RESOLVE_IN_ROOT, SYS_OPENAT2 = 8, 16, 437
NOBODY = 65534
STYLES = "absolute", "relative", "descriptor", "from below", "chroot", "above the root"
ROUNDS = 3
USES = []
libc = ctypes.CDLL(None, use_errno=True)


class Place:
    """A step's folder. It gives a name as a path, or as a descriptor and a path."""

    def __init__(self, folder, style):
        self.folder, self.style = folder, style
        self.descriptor = os.open(folder, os.O_PATH)
        os.chdir(folder + "/sub" if style == "from below" else folder)
        if style in ("chroot", "above the root"):
            os.chroot(folder)

    def path(self, name):
        return {"absolute": self.folder + "/", "from below": "../", "chroot": "/",
                "above the root": ".././../"}.get(self.style, "").encode() + name.encode()

    def at(self, name):
        return self.descriptor if self.style == "descriptor" else AT_FDCWD, self.path(name)

    def address(self, name):
        """An absolute path may be too long for a socket."""
        return name if self.style == "absolute" else self.path(name)

    def open(self, name, flags):
        return succeeds(libc.openat(*self.at(name), flags, 0o644))

    def expect(self, kinds, *names):
        for kind in kinds.split():
            for name in names:
                print(f"{kind:7} {self.folder}/{name}", flush=True)

    def expect_doubt(self, kind, first, second):
        print(f"Incomplete: a call did not say which of its paths was {kind}: "
              f"{self.folder}/{first} or {self.folder}/{second}", flush=True)


def succeeds(result):
    assert result >= 0, os.strerror(ctypes.get_errno())
    return result


def fails(result, *errors):
    assert result < 0 and ctypes.get_errno() in errors, (result, ctypes.get_errno())


def openat2(directory, path, flags, resolve):
    how = struct.pack("3Q", flags, 0, resolve)
    return libc.syscall(SYS_OPENAT2, directory, path, how, ctypes.c_size_t(len(how)))


def execveat(directory, path, flags):
    arguments = (ctypes.c_char_p * 2)(b"program", None)
    return libc.execveat(directory, path, arguments, (ctypes.c_char_p * 1)(), flags)


def use(function):
    USES.append(function)


@use
def open_to_read_and_write(place):
    place.open("file", os.O_RDONLY)
    place.open("other", os.O_RDWR)
    place.open("new", os.O_WRONLY | os.O_CREAT)
    place.expect("read", "file", "other")
    place.expect("write", "other", "new")
    place.expect("create", "new")


@use
def only_look(place):
    place.open("file", os.O_PATH | os.O_RDWR | os.O_CREAT | os.O_TRUNC)
    os.stat(place.path("other"))
    os.readlink(place.path("link"))
    execveat(*place.at("program"), AT_EXECVE_CHECK)
    fails(libc.mkdirat(*place.at("sub"), 0o755), errno.EEXIST)


@use
def take_a_file_for_a_folder(place):
    fails(libc.openat(*place.at("file"), os.O_DIRECTORY), errno.ENOTDIR)
    fails(libc.access(place.path("file/"), 0), errno.ENOTDIR)
    fails(libc.rmdir(place.path("file")), errno.ENOTDIR)
    fails(libc.chdir(place.path("file")), errno.ENOTDIR)
    fails(libc.renameat(*place.at("sub/deep"), *place.at("file")), errno.ENOTDIR)
    fails(libc.access(place.path("file/below"), 0), errno.ENOTDIR)
    place.expect("missing", "file/below")


@use
def miss(place):
    fails(libc.openat(*place.at("absent"), os.O_RDONLY), errno.ENOENT)
    fails(libc.unlinkat(*place.at("sub/absent"), 0), errno.ENOENT)
    fails(libc.fchownat(place.descriptor, b"", 0, 0, 0), errno.ENOENT)
    place.expect("missing", "absent", "sub/absent")


@use
def climb_out_of_a_link(place):
    place.open("link/../inner", os.O_RDONLY)
    place.expect("read", "sub/inner")
    fails(libc.access(place.path("link/../file"), 0), errno.ENOENT)
    place.expect("missing", "link/../file")


@use
def resolve_in_root(place):
    root = place.open("sub", os.O_PATH)
    succeeds(openat2(root, b"/inner", os.O_WRONLY, RESOLVE_IN_ROOT))
    succeeds(openat2(root, b"../../inner", os.O_RDONLY, RESOLVE_IN_ROOT))
    fails(openat2(root, b"/../file", os.O_RDONLY, RESOLVE_IN_ROOT), errno.ENOENT)
    fails(openat2(root, b"../file", os.O_RDONLY, RESOLVE_BENEATH), errno.EXDEV)
    place.expect("read write", "sub/inner")
    place.expect("missing", "sub/file")


@use
def open_by_handle(place):
    handle = ctypes.create_string_buffer(struct.pack("I", 128), 136)
    if libc.name_to_handle_at(*place.at("file"), handle, ctypes.byref(ctypes.c_int()), 0) == 0:
        succeeds(libc.open_by_handle_at(AT_FDCWD, handle, os.O_WRONLY))
        place.expect("write", "file")


@use
def name_an_unnamed_file(place):
    unnamed = libc.openat(*place.at("sub"), os.O_TMPFILE | os.O_WRONLY, 0o600)
    if unnamed < 0:
        return fails(unnamed, errno.EOPNOTSUPP)
    os.fchmod(unnamed, 0o644)
    succeeds(libc.linkat(unnamed, b"", *place.at("new"), AT_EMPTY_PATH))
    place.expect("create write", "sub/(unnamed)")
    place.expect("create", "new")


@use
def make_names(place):
    succeeds(libc.mkdirat(*place.at("folder"), 0o755))
    succeeds(libc.mkfifoat(*place.at("fifo"), 0o644))
    succeeds(libc.symlinkat(b"nowhere", *place.at("soft")))
    succeeds(libc.linkat(*place.at("file"), *place.at("hard"), AT_SYMLINK_FOLLOW))
    place.expect("create", "folder", "fifo", "soft", "hard")


@use
def delete(place):
    succeeds(libc.unlinkat(*place.at("file"), 0))
    os.unlink(place.path("link"))
    os.rmdir(place.path("sub/deep"))
    place.expect("delete", "file", "link", "sub/deep")


@use
def rename(place):
    os.rename(place.path("file"), place.path("new"))
    os.rename(place.path("program"), place.path("program"))
    fails(libc.renameat2(*place.at("other"), *place.at("link"), RENAME_NOREPLACE), errno.EEXIST)
    place.expect("delete", "file")
    place.expect("create", "new")


@use
def exchange(place):
    succeeds(libc.renameat2(*place.at("file"), *place.at("other"), RENAME_EXCHANGE))
    place.expect("write", "file", "other")


@use
def leave_a_whiteout(place):
    if libc.renameat2(*place.at("file"), *place.at("new"), RENAME_WHITEOUT) == 0:
        place.expect("delete create", "file")
        place.expect("create", "new")


@use
def miss_the_old_name(place):
    fails(libc.renameat(*place.at("absent"), *place.at("new")), errno.ENOENT)
    fails(libc.linkat(*place.at("sub/absent"), *place.at("new"), 0), errno.ENOENT)
    place.expect("missing", "absent", "sub/absent")


@use
def miss_either_name(place):
    fails(libc.renameat(*place.at("file"), *place.at("nowhere/new")), errno.ENOENT)
    place.expect_doubt("missing", "file", "nowhere/new")
    fails(libc.access(place.path("nowhere/new"), 0), errno.ENOENT)
    place.expect("missing", "nowhere/new")
    fails(libc.renameat2(*place.at("other"), *place.at("absent"), RENAME_EXCHANGE), errno.ENOENT)
    place.expect_doubt("missing", "other", "absent")


@use
def find_out_which_name_is_missing(place):
    fails(libc.linkat(*place.at("absent"), *place.at("sub/deep/new"), 0), errno.ENOENT)
    fails(libc.access(place.path("absent"), 0), errno.ENOENT)
    place.expect("missing", "absent")


@use
def change_by_path(place):
    os.truncate(place.path("file"), 1)
    succeeds(libc.fchmodat(*place.at("other"), 0o600, 0))
    succeeds(libc.utimensat(*place.at("sub/inner"), None, 0))
    succeeds(libc.fchownat(*place.at("sub"), 0, 0, 0))
    place.expect("write", "file", "other", "sub/inner", "sub")


@use
def change_by_descriptor(place):
    os.fchmod(place.open("file", os.O_RDONLY), 0o600)
    os.utime(place.open("other", os.O_RDONLY))
    succeeds(libc.fchownat(place.open("sub", os.O_PATH), b"", 0, 0, AT_EMPTY_PATH))
    os.fchmod(os.pipe()[0], 0o600)
    os.ftruncate(os.memfd_create("memory"), 1)
    place.expect("read write", "file", "other")
    place.expect("write", "sub")


@use
def change_after_a_rename(place):
    opened = place.open("file", os.O_WRONLY)
    os.rename(place.path("file"), place.path("new"))
    os.ftruncate(opened, 1)
    place.expect("write delete", "file")
    place.expect("create write", "new")


@use
def be_denied(place):
    opened = place.open("other", os.O_RDONLY)
    os.setuid(NOBODY)
    fails(libc.openat(*place.at("file"), os.O_WRONLY), errno.EACCES)
    fails(libc.fchmod(opened, 0o666), errno.EPERM)
    fails(libc.renameat(*place.at("link"), *place.at("sub/new")), errno.EACCES)
    place.expect("read denied", "other")
    place.expect("denied", "file")
    place.expect_doubt("denied", "link", "sub/new")


@use
def run_by_path(place):
    fails(execveat(*place.at("absent"), 0), errno.ENOENT)
    fails(execveat(*place.at("file"), 0), errno.EACCES)
    place.expect("missing", "absent")
    place.expect("denied", "file")
    place.expect("exec", "program")
    succeeds(execveat(*place.at("program"), 0))


@use
def miss_an_interpreter(place):
    script = succeeds(libc.openat(*place.at("script"), os.O_WRONLY | os.O_CREAT, 0o755))
    os.write(script, b"#!nowhere\n")
    os.close(script)
    fails(execveat(*place.at("script"), 0), errno.ENOENT)
    os.read(place.open("file", os.O_RDONLY), 1)
    fails(execveat(*place.at("absent"), 0), errno.ENOENT)
    place.expect("create write", "script")
    place.expect("read", "file")
    place.expect("missing", "script (interpreter)", "absent")


@use
def run_by_descriptor(place):
    place.expect("exec", "program")
    succeeds(execveat(place.open("program", os.O_PATH | os.O_CLOEXEC), b"", AT_EMPTY_PATH))


@use
def use_stream_sockets(place):
    server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
    server.bind(place.address("server"))
    client.bind(place.address("client"))
    server.listen()
    client.connect(place.address("server"))
    assert socket.socket(socket.AF_UNIX).connect_ex(place.address("absent")) == errno.ENOENT
    place.expect("create", "server", "client")
    place.expect("listen connect", "server")
    place.expect("missing", "absent")


@use
def use_datagram_sockets(place):
    servers = [socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) for _ in range(2)]
    for server, name in zip(servers, ("first", "second")):
        server.bind(place.address(name))
    servers[0].sendto(b"x", place.address("second"))
    servers[1].sendmsg([b"x"], [], 0, place.address("first"))
    place.expect("create listen connect", "first", "second")


def prepare(root, program):
    """`program` is static, and on the same file system."""
    for step in range(ROUNDS * len(USES)):
        folder = root / str(step)
        (folder / "sub/deep").mkdir(parents=True)
        for name in "file", "other", "sub/inner":
            (folder / name).touch(0o644)
        (folder / "link").symlink_to("sub/deep")
        os.link(program, folder / "program")


def main(root, seed):
    dice = random.Random(seed)
    for step, function in enumerate(dice.sample(ROUNDS * USES, ROUNDS * len(USES))):
        style = dice.choice(STYLES)
        if (child := os.fork()) == 0:
            function(Place(f"{root}/{step}", style))
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0, (function.__name__, style)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
