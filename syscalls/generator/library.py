"""All description files together: declarations and facts by name."""

from collections import defaultdict
from pathlib import Path

from . import facts
from .parser import parse
from .syntax import ABIS, Tree, is_constant_name

TYPE_KINDS = ("type", "struct", "enum", "flags")


def applies(tree: Tree, abi: str) -> bool:
    return tree.abis is None or abi in tree.abis


class Library:
    def __init__(self, paths: list[Path]) -> None:
        self.files = {path: parse(path) for path in paths}
        self.facts = {path: facts.load(path) for path in paths}
        self.declared: dict[tuple[str, str], list[Tree]] = defaultdict(list)
        self.defines: dict[str, list[Tree]] = defaultdict(list)
        self.known_anywhere: facts.Facts = {}
        for path, declarations in self.files.items():
            for declaration in declarations:
                self.add(declaration)
            self.known_anywhere = facts.present(self.facts[path]) | self.known_anywhere

    def add(self, declaration: Tree) -> None:
        space = "type" if declaration.kind in TYPE_KINDS else declaration.kind
        namesakes = self.declared[space, declaration.text]
        for other in namesakes if space in ("type", "syscall") else []:
            shared = other.abis and declaration.abis and other.abis & declaration.abis
            if shared or other.abis == declaration.abis:
                raise declaration.error(f"'{declaration.text}' is also declared at {other.where}")
        namesakes.append(declaration)
        for tree in declaration.walk():
            if tree.kind == "define" and is_constant_name(tree.text):
                self.defines[tree.text].append(tree)

    def find(self, space: str, name: str, abi: str) -> Tree | None:
        """A declaration for this ABI in particular wins over one for all."""
        found = sorted(self.all(space, name, abi), key=lambda tree: tree.abis is None)
        return found[0] if found else None

    def all(self, space: str, name: str, abi: str) -> list[Tree]:
        return [tree for tree in self.declared.get((space, name), []) if applies(tree, abi)]

    def own_fact(self, user: Tree, key: str) -> list[str]:
        path = user.where.path
        if key not in self.facts[path]:
            raise user.error(f"no facts about '{key}' yet; run `make facts-{path.stem}`")
        return self.facts[path][key]

    def layout_fact(self, user: Tree, key: str, abi: str) -> str | None:
        values = self.own_fact(user, key)
        value = values[ABIS.index(abi)]
        return None if value == facts.ABSENT else value

    def constant(self, user: Tree, abi: str) -> int | Tree | None:
        """From the file's own headers, else a value written in any file, else any's headers."""
        values = self.facts[user.where.path].get(user.text, [facts.ABSENT])
        if set(values) == {facts.ABSENT}:
            if user.text in self.defines:
                written = [tree for tree in self.defines[user.text] if applies(tree, abi)]
                return written[0].children[0] if written else None
            if user.text not in self.known_anywhere:
                self.own_fact(user, user.text)
                raise user.error(f"no header has {user.text}; include one, or write {user.text}=N")
            values = self.known_anywhere[user.text]
        value = values[ABIS.index(abi)]
        return None if value == facts.ABSENT else int(value, 0)
