"""Downloads Debian's packages and unpacks them into a cache. Nothing is installed.

Usage: debian.py ARCH PACKAGE...  adds packages to the root file system of that architecture.
"""
import compileall
import contextlib
import fcntl
import lzma
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CACHE = Path(os.environ.get("VM_CACHE") or Path.home() / ".cache/pfx-trace")
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
MODULES = ("virtio_pci", "9pnet_virtio", "9p", "overlay", "unix_diag", "vhost_net")


def root_of(arch):
    return CACHE / arch / "root"


@contextlib.contextmanager
def locked(arch):
    (CACHE / arch).mkdir(parents=True, exist_ok=True)
    with open(CACHE / arch / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


class Apt:
    """The machine's package sources, as seen from an empty system of one architecture.

    With a `suite`, the only source is that suite of the machine's Debian archive.
    """

    def __init__(self, arch, suite=None):
        self.state = CACHE / arch / (f"apt-{suite}" if suite else "apt")
        self.archives = self.state / "archives"
        for folder in ("lists/partial", "archives/partial"):
            (self.state / folder).mkdir(parents=True, exist_ok=True)
        (self.state / "status").touch()
        # Read in place of apt.conf.d's hooks, which act on the machine's own package cache.
        (self.state / "apt.conf").write_text(f"""
            #clear APT::Update::Post-Invoke;
            #clear APT::Update::Post-Invoke-Success;
            #clear APT::Architectures;
            APT::Architecture "{arch}";
            APT::Architectures {{ "{arch}"; }};
            APT::Install-Recommends "false";
            APT::Sandbox::User "root";
            Dir::State "{self.state}";
            Dir::State::status "{self.state}/status";
            Dir::Cache "{self.state}";
            Dir::Cache::pkgcache "pkgcache.bin";
        """)
        if suite:
            self.use_only(suite)
        self.run("apt-get", "update")

    def use_only(self, suite):
        archive = subprocess.check_output(
            ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"], text=True)
        (self.state / "sources.list").write_text(
            f"deb [signed-by={KEYRING}] {archive.split()[0]} {suite} main\n")
        with open(self.state / "apt.conf", "a") as settings:
            settings.write(f"""
                Dir::Etc::SourceList "{self.state}/sources.list";
                Dir::Etc::SourceParts "-";
            """)

    def run(self, tool, *args, cwd=None):
        command = [tool, "-c", self.state / "apt.conf", "-q", *args]
        return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE,
                              cwd=cwd).stdout

    def fetch_with_dependencies(self, packages):
        self.run("apt-get", "install", "--yes", "--download-only", *packages)
        plan = self.run("apt-get", "install", "--simulate", *packages)
        return [self.archives / f"{name}_{version.replace(':', '%3a')}_{arch}.deb"
                for name, version, arch in re.findall(r"^Inst (\S+) \((\S+) .*?\[(\w+)\]\)", plan,
                                                      re.MULTILINE)]


def unpack(deb, folder, *patterns):
    with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", deb], stdout=subprocess.PIPE) as source:
        subprocess.run(["tar", "-x", "--keep-directory-symlink", "--wildcards", "-C", folder,
                        *patterns], stdin=source.stdout, check=True)
    if source.returncode:
        sys.exit(f"cannot unpack {deb}; delete it and try again")


def make_links_relative(root):
    """A linker would follow an absolute link out of the sysroot."""
    for folder, _, names in os.walk(root / "usr/lib"):
        for link in (Path(folder, name) for name in names):
            if link.is_symlink() and (target := os.readlink(link)).startswith("/"):
                link.unlink()
                link.symlink_to(os.path.relpath(f"{root}{target}", folder))


def add_packages(arch, packages):
    root = root_of(arch)
    ledger = CACHE / arch / "unpacked"
    done = set(ledger.read_text().split()) if ledger.exists() and root.exists() else set()
    if done.issuperset(packages):
        return
    print(f"  FETCH  {root}", flush=True)
    for name in ("bin", "sbin", "lib", "lib32", "lib64", "libx32"):
        (root / "usr" / name).mkdir(parents=True, exist_ok=True)
        if not (root / name).is_symlink():
            (root / name).symlink_to(f"usr/{name}")
    for deb in Apt(arch).fetch_with_dependencies(packages):
        if deb.name not in done:
            unpack(deb, root, "--exclude=./usr/share/doc/*", "--exclude=./usr/share/locale/*")
            done.add(deb.name)
    make_links_relative(root)
    # Under emulation, compiling pytest at each boot would take longer than the tests.
    for folder in root.glob("usr/lib/python3*"):
        compileall.compile_dir(folder, quiet=2)
    ledger.write_text("\n".join(sorted(done.union(packages))))


def copy_module(name, available, folder):
    """Writes a module after those it needs, numbered in loading order. Some are built in."""
    path = available.pop(name.replace("-", "_"), None)
    if path is None:
        return
    image = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
    for needed in re.search(rb"\0depends=([^\0]*)", image)[1].decode().split(","):
        copy_module(needed, available, folder)
    (folder / f"{len(os.listdir(folder)):02}-{name}.ko").write_bytes(image)


def modules_of(package):
    """From Linux 6.19, the image and the modules are two packages."""
    return package.replace("linux-binary-", "linux-modules-")


def kernel_packages(apt, name):
    """What a metapackage stands for, or the newest package that matches a regular expression."""
    if "+" not in name:
        return [re.search(r"Depends: (\S+)", apt.run("apt-cache", "depends", name))[1]]
    listed = re.findall(r"^\S+", apt.run("apt-cache", "search", "--names-only", "^linux-"), re.M)
    found = [package for package in listed
             if re.fullmatch(name, package) and modules_of(package) in listed]
    if not found:
        sys.exit(f"no package matches {name}; add Debian's security archive to apt's sources")
    newest = max(found, key=lambda package: [int(part) for part in re.findall(r"\d+", package)])
    return sorted({newest, modules_of(newest)})


def kernel(arch, name, suite=None):
    """A folder that holds `vmlinuz` and the `modules` that a guest needs."""
    folder = CACHE / arch / re.sub(r"[^\w.-]+", "x", name)
    with locked(arch), tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        if folder.exists():
            return folder
        print(f"  FETCH  {folder}", flush=True)
        apt = Apt(arch, suite)
        apt.run("apt-get", "download", *kernel_packages(apt, name), cwd=scratch)
        tree = Path(scratch)
        for package in list(tree.glob("*.deb")):
            unpack(package, tree)
        available = {path.name.split(".")[0].replace("-", "_"): path
                     for path in tree.rglob("*.ko*")}
        (tree / "kept/modules").mkdir(parents=True)
        for name in MODULES:
            copy_module(name, available, tree / "kept/modules")
        shutil.copy(next(tree.rglob("vmlinuz*")), tree / "kept/vmlinuz")
        (tree / "kept").rename(folder)
    return folder


if __name__ == "__main__":
    with locked(sys.argv[1]):
        add_packages(sys.argv[1], sys.argv[2:])
