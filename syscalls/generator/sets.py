"""Lowers enums and flag sets."""

from fnmatch import fnmatchcase
from typing import NamedTuple

from .expressions import Expressions
from .library import applies
from .env import Env
from .syntax import Tree
from .tables import LONGEST_NAME, MASK64, Entry, Node, flags_of
from .vocabulary import RADIXES

MARKERS = {"rest": "unknown_bits", "|": "new_number"}


class Item(NamedTuple):
    name: str
    value: int
    tree: Tree


class Sets(Expressions):
    def type(self, tree: Tree, env: Env) -> int:
        raise NotImplementedError

    def items(self, declaration: Tree) -> list[Item]:
        """A set's items in order, with globs and subsets expanded."""
        extensions = self.library.all("extend", declaration.text, self.abi)
        lists = [declaration.children[1:], *(extension.children for extension in extensions)]
        return [item for trees in lists for item in self.listed_items(trees)]

    def listed_items(self, trees: list[Tree]) -> list[Item]:
        """Those between one pair of braces, which is as far as a `!PATTERN` reaches."""
        items: list[Item] = []
        for tree in (tree for tree in trees if applies(tree, self.abi)):
            if tree.kind == "exclude":
                items = [item for item in items if not fnmatchcase(item.name, tree.text)]
            elif tree.kind == "glob":
                items += self.matches(tree)
            elif tree.kind == "requests":
                items += self.matches(Tree("glob", tree.where, "*"))
            elif tree.kind == "subset":
                items += self.items(self.declaration(tree, Env()))
            elif tree.kind in ("constant", "define"):
                if (value := self.constant(tree)) is not None:
                    items.append(Item(tree.text, value, tree))
            else:
                items.append(Item("", 0, tree))
        return items

    def matches(self, glob: Tree) -> list[Item]:
        path = glob.where.path
        prefix = glob.text.partition("*")[0]
        names = [
            name for name in self.library.facts[path]
            if name.startswith(prefix) and name.isidentifier() and fnmatchcase(name, glob.text)
        ]
        if not names:
            raise glob.error(f"nothing matches {glob.text}; run `make facts-{path.stem}`")
        values = {name: self.constant(Tree("constant", glob.where, name)) for name in names}
        found = [Item(name, value, glob) for name, value in values.items() if value is not None]
        return sorted(found, key=lambda item: item.value & MASK64)

    def constant_set(self, declaration: Tree, env: Env) -> int:
        marks = declaration.marks
        radix = next((name for name in RADIXES if name in marks), "hex")
        width, signed = self.measure(declaration, env)
        if declaration not in self.entry_runs:
            items = self.items(declaration)
            is_enum = declaration.kind == "enum"
            entries = self.names(items, "joined" in marks) if is_enum else self.parts(items)
            self.entry_runs[declaration] = self.tables.entry_run(entries)
        otherwise = self.type(declaration.children[0], env)
        kind = "enumeration" if declaration.kind == "enum" else "flags"
        node = Node(kind, RADIXES.index(radix), width, 0, flags_of("signed") if signed else 0).of(
            entries=self.entry_runs[declaration], hint=self.tables.name(marks.get("hint", ""))
        )
        return self.tables.add(node if kind == "flags" else node.of(otherwise=otherwise), otherwise)

    def names(self, items: list[Item], joined: bool) -> list[Entry]:
        by_value: dict[int, list[str]] = {}
        for item in items:
            if not item.name:
                raise item.tree.error(f"'{item.tree.kind}' belongs in flags, not in an enum")
            by_value.setdefault(item.value & MASK64, []).append(item.name)
            if len(" or ".join(set(by_value[item.value & MASK64]))) > LONGEST_NAME and joined:
                raise item.tree.error(f"with {item.name}, the joined names are too long")
        return [
            Entry(value, self.tables.name(" or ".join(sorted(set(n))) if joined else n[0]), 0)
            for value, n in sorted(by_value.items())
        ]

    def parts(self, items: list[Item]) -> list[Entry]:
        entries = []
        for name, value, tree in items:
            node = 0
            if tree.kind == "field":
                value = self.constant(tree.children[0]) or 0
                node = self.type(tree.children[1], Env())
                if self.tables.nodes[node].kind not in ("enumeration", "integer"):
                    raise tree.error("a field of flags is an enum or an integer")
            elif tree.kind == "shifted":
                shift, mask = (self.constant(child) or 0 for child in tree.children)
                name, value = tree.children[0].text, mask << shift
                node = self.tables.add(Node("shifted_bits").of(shift=shift))
            elif not name:
                node = self.tables.add(Node(MARKERS[tree.kind]))
            bits = value & (0xFFFFFFFF if -(1 << 31) <= value < 0 else MASK64)
            entries.append(Entry(bits, self.tables.name(name), node))
        return entries
