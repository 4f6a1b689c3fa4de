"""Tokens and trees of the description language."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator

ABIS = ("x86_64", "i386", "x32", "aarch64", "arm", "riscv64")
ABI_GROUPS = {
    **{abi: {abi} for abi in ABIS},
    "32": {"i386", "arm"},
    "64": {"x86_64", "x32", "aarch64", "riscv64"},
    "x86": {"x86_64", "i386", "x32"},
}

TOKEN = re.compile(
    r"""\s+ | \#.* | ( "[^"\n]*" | <[\w/.-]+\.h> | @\w+ | \w+ | \.\.\. | -> | => | [=!<>]= | &&
    | \|\| | << | >> | \S )""",
    re.VERBOSE,
)
GLOB = re.compile(r"[\w*]+")


@dataclass(frozen=True)
class Where:
    path: Path
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


class DescriptionError(Exception):
    def __init__(self, where: Where, message: str) -> None:
        super().__init__(f"{where}: {message}")


@dataclass(eq=False)
class Tree:
    """An expression, type, member or declaration. The parser says what each kind holds."""

    kind: str
    where: Where
    text: str = ""
    children: list["Tree"] = field(default_factory=list)
    marks: dict[str, str] = field(default_factory=dict)
    abis: frozenset[str] | None = None

    def error(self, message: str) -> DescriptionError:
        return DescriptionError(self.where, message)

    def walk(self) -> Iterator["Tree"]:
        yield self
        for child in self.children:
            yield from child.walk()


def is_constant_name(word: str) -> bool:
    return word[0].isupper() or word[0] == "_"


def is_name(word: str) -> bool:
    return word[:1].isalpha() or word[:1] == "_"


class Tokens:
    """A cursor over one file. Line ends mean nothing."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.source = path.read_text()
        self.tokens: list[tuple[str, int, int]] = []
        line = 1
        for match in TOKEN.finditer(self.source):
            if match[1]:
                self.tokens.append((match[1], line, match.start()))
            else:
                line += match[0].count("\n")
        self.tokens += [("", line, len(self.source))] * 3
        self.position = 0

    def where(self) -> Where:
        return Where(self.path, self.tokens[self.position][1])

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.position + ahead][0]

    def take(self) -> str:
        if not self.peek():
            raise self.unexpected("more")
        self.position += 1
        return self.peek(-1)

    def accept(self, token: str) -> bool:
        found = self.peek() == token
        self.position += found
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.unexpected(f"'{token}'")

    def name(self) -> str:
        if not is_name(self.peek()):
            raise self.unexpected("a name")
        return self.take()

    def glob(self) -> str:
        """A name that may hold '*', and so span several tokens."""
        match = GLOB.match(self.source, self.tokens[self.position][2])
        if not match:
            raise self.unexpected("a constant's name")
        while self.tokens[self.position][2] < match.end():
            self.position += 1
        return match[0]

    def quoted(self) -> str | None:
        return self.take()[1:-1] if self.peek().startswith('"') else None

    def unexpected(self, wanted: str) -> DescriptionError:
        found = f"'{self.peek()}'" if self.peek() else "the end of the file"
        return DescriptionError(self.where(), f"expected {wanted}, found {found}")
