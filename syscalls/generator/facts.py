"""Constants, sizes and offsets, learned by compiling the kernel's headers for each ABI."""

import os
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Iterator

from .syntax import ABIS, Tree

# By key, a value for each ABI: a number, "offset:size" with an "s" if signed, or ABSENT.
Facts = dict[str, list[str]]
ABSENT = "-"

# Each names a clang target and the folder of a linux-libc-dev-*-cross package.
TARGETS = {
    "x86_64": "x86_64-linux-gnu",
    "i386": "i686-linux-gnu",
    "x32": "x86_64-linux-gnux32",
    "aarch64": "aarch64-linux-gnu",
    "arm": "arm-linux-gnueabihf",
    "riscv64": "riscv64-linux-gnu",
}
# Some kernel headers include these; headers/libc.h has what they want from them.
LIBC_HEADERS = (
    "sys/types.h", "sys/socket.h", "sys/time.h", "sys/ioctl.h", "stdlib.h", "string.h", "time.h",
    "unistd.h", "endian.h", "netinet/in.h", "arpa/inet.h",
)
IS_SIGNED = "_Generic({}, signed char: 1, short: 1, int: 1, long: 1, long long: 1, default: 0)"
MACRO_DEPTH = 4
SOURCELESS_TYPES = ("group", "literal")


class FactsError(Exception):
    pass


def facts_path(description: Path) -> Path:
    return description.parent / "facts" / f"{description.stem}.facts"


def stored_members(tree: Tree) -> Iterator[Tree]:
    """The members of a struct's block that name a C field."""
    if tree.kind == "member":
        if tree.children[0].kind == "group":
            yield from stored_members(tree.children[0].children[0])
        elif len(tree.children) == 1 and tree.children[0].kind not in SOURCELESS_TYPES:
            yield tree
    else:
        for child in tree.children:
            yield from stored_members(child)


def size_key(c_type: str) -> str:
    return f"sizeof({c_type})"


def field_key(c_type: str, member: Tree) -> str:
    return f"{c_type}.{member.marks.get('path', member.text)}"


def questions(declarations: list[Tree]) -> dict[str, list[str]]:
    """The C expressions that make up each fact."""
    asked = {}
    for declaration in declarations:
        if declaration.kind in ("class", "trait"):
            continue
        for tree in declaration.walk():
            if tree.kind == "constant":
                asked[tree.text] = [tree.text]
        if declaration.kind != "struct":
            continue
        for c_type in {declaration.marks[abi] for abi in ABIS}:
            asked[size_key(c_type)] = [size_key(c_type)]
            for member in stored_members(declaration):
                path = member.marks.get("path", member.text)
                access = f"(({c_type}*)0)->{path}"
                asked[field_key(c_type, member)] = [
                    f"__builtin_offsetof({c_type}, {path})",
                    f"sizeof({access})",
                    IS_SIGNED.format(access),
                ]
    return asked


class Compiler:
    def __init__(self, abi: str, headers: Path, stubs: str, includes: list[str]) -> None:
        kernel_headers = Path("/usr", TARGETS[abi], "include")
        if not (kernel_headers / "linux").is_dir():
            raise FactsError(f"{kernel_headers} has no kernel headers; run `make deps`")
        self.abi = abi
        self.command = [
            os.environ.get("CLANG", "clang"), "-target", TARGETS[abi], "-ffreestanding", "-w",
            "-nostdlibinc", "-ferror-limit=0", "-fno-caret-diagnostics", f"-I{headers}",
            f"-I{stubs}", f"-I{kernel_headers}", "-xc", "-", "-o", "-",
        ]
        # A kernel header may exist on some ABIs only.
        self.prelude = '#include "libc.h"\n' + "".join(
            f"#if {'1' if name[0] != '<' else f'__has_include({name})'}\n#include {name}\n#endif\n"
            for name in includes
        )

    def run(self, source: str, *options: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [*self.command, *options], input=self.prelude + source, text=True, capture_output=True
        )

    def names_matching(self, globs: list[str]) -> set[str]:
        words = set(re.findall(r"\b[A-Z_]\w+", self.run("", "-E", "-dD", "-P").stdout))
        return {word for word in words if any(fnmatchcase(word, glob) for glob in globs)}

    def ioctl_requests(self) -> set[str]:
        """The macros that are built with _IOC, directly or through other macros."""
        definitions = self.run("", "-E", "-dM").stdout
        macros = re.findall(r"^#define (\w+)(\(.*?\))? (.*)", definitions, re.M)
        builders = {"_IOC"}
        requests: set[str] = set()
        for _ in range(MACRO_DEPTH):
            for name, parameters, body in macros:
                if (call := re.match(r"[(\s]*(\w+)\s*\(", body)) and call[1] in builders:
                    (builders if parameters else requests).add(name)
        return requests

    def evaluate(self, expressions: list[str]) -> dict[str, int]:
        """The values of those expressions that are integer constants here."""
        while True:
            lines = (f"long long v{i} = (long long)({e});\n" for i, e in enumerate(expressions))
            done = self.run('#line 1 "facts"\n' + "".join(lines), "-S", "-emit-llvm")
            if done.returncode == 0:
                found = re.findall(r"^@v(\d+) = .*global i64 (-?\d+)", done.stdout, re.MULTILINE)
                return {expressions[int(index)]: int(value) for index, value in found}
            errors = re.findall(r"^(\S+?):(\d+):\d+: (?:fatal )?error: (.*)", done.stderr, re.M)
            for path, line, message in errors:
                if path != "facts":
                    raise FactsError(f"{path}:{line}: on {self.abi}: {message}")
            if not errors:
                raise FactsError(done.stderr)
            failed = {int(line) - 1 for _, line, _ in errors}
            expressions = [e for index, e in enumerate(expressions) if index not in failed]


def answer(expressions: list[str], values: dict[str, int]) -> str:
    if expressions[0] not in values:
        return ABSENT
    if len(expressions) == 1:
        value = values[expressions[0]]
        return str(value) if value < 4096 else hex(value)
    offset, size, signed = (values.get(expression, 0) for expression in expressions)
    return f"{offset}:{size}{'s' if signed else ''}"


def extract(description: Path, declarations: list[Tree]) -> Facts:
    includes = [tree.text for tree in declarations if tree.kind == "include"]
    globs = [t.text for tree in declarations for t in tree.walk() if t.kind == "glob"]
    asked = questions(declarations)
    has_requests = any(t.kind == "requests" for tree in declarations for t in tree.walk())

    with tempfile.TemporaryDirectory() as stubs:
        for name in LIBC_HEADERS:
            Path(stubs, name).parent.mkdir(exist_ok=True)
            Path(stubs, name).touch()

        def ask(abi: str) -> dict[str, str]:
            compiler = Compiler(abi, description.parent / "headers", stubs, includes)
            matches = compiler.names_matching(globs) if globs else set()
            matches |= compiler.ioctl_requests() if has_requests else set()
            wanted = {name: [name] for name in sorted(matches)} | asked
            values = compiler.evaluate([e for each in wanted.values() for e in each])
            answers = {key: answer(expressions, values) for key, expressions in wanted.items()}
            return {key: text for key, text in answers.items() if text != ABSENT or key in asked}

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            columns = list(pool.map(ask, ABIS))
    keys = sorted({key for column in columns for key in column})
    return {key: [column.get(key, ABSENT) for column in columns] for key in keys}


def present(facts: Facts) -> Facts:
    """Those that some ABI has."""
    return {key: values for key, values in facts.items() if set(values) != {ABSENT}}


def render(description: Path, facts: Facts) -> str:
    lines = [
        f"# Written by `make facts-{description.stem}`. One value, or one for each of:",
        f"# {' '.join(ABIS)}",
    ]
    for key, values in facts.items():
        lines.append(f"{key} = {values[0] if len(set(values)) == 1 else ' '.join(values)}")
    return "\n".join(lines) + "\n"


def load(description: Path) -> Facts:
    path = facts_path(description)
    facts = {}
    for line in path.read_text().splitlines() if path.exists() else []:
        if not line.startswith("#"):
            key, _, text = line.partition(" = ")
            values = text.split()
            facts[key] = values * len(ABIS) if len(values) == 1 else values
    return facts
