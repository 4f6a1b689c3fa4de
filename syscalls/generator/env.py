"""What names mean at one place in a description, and what is known of a type before lowering."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from .library import Library
from .syntax import ABI_GROUPS, Tree
from .vocabulary import ID_KINDS, RADIXES, TEXTS

MAX_ALIASES = 200
ENDLESS_TYPE = "this type is defined in terms of itself; only a formatter can recur"


class Scalar(NamedTuple):
    kind: str
    variety: int
    width: int | str  # bytes, "long", "klong" or "pointer"
    signed: bool = False


def integer(radix: str, width: int | str) -> Scalar:
    return Scalar("integer", RADIXES.index(radix), width, radix == "signed")


SCALARS = {
    **{f"i{bits}": integer("signed", bits // 8) for bits in (8, 16, 32, 64)},
    **{f"u{bits}": integer("decimal", bits // 8) for bits in (8, 16, 32, 64)},
    **{f"hex{bits}": integer("hex", bits // 8) for bits in (8, 16, 32, 64)},
    "int": integer("signed", 4),
    "uint": integer("decimal", 4),
    "long": integer("signed", "long"),
    "ulong": integer("decimal", "long"),
    "size": integer("decimal", "long"),
    "klong": integer("signed", "klong"),
    "kulong": integer("decimal", "klong"),
    "hex": integer("hex", "long"),
    "octal": integer("octal", 4),
    "addr": Scalar("address", 0, "long"),
    "fd": Scalar("descriptor", 0, 4, True),
    "dirfd": Scalar("descriptor", 1, 4, True),
    **{name: Scalar("process_id", index, 4, True) for index, name in enumerate(ID_KINDS)},
}


class Binding(NamedTuple):
    """What a name in an expression stands for: a node, or a tree still to be lowered."""

    node: int = 0
    type: Tree | None = None
    computed: Tree | None = None


@dataclass(frozen=True)
class Env:
    names: dict[str, Binding] = field(default_factory=dict)
    rebound: dict[str, str] = field(default_factory=dict)
    in_memory: bool = False
    level: int = 0  # how many structs enclose this place
    sources: dict[Tree, int] = field(default_factory=dict)  # the node that each member reads

    def rebinding(self, tree: Tree) -> "Env":
        target = tree.children[1].text
        return replace(self, rebound=self.rebound | {tree.text: self.rebound.get(target, target)})


class Shapes:
    """Looks through aliases, for one ABI."""

    def __init__(self, library: Library, abi: str) -> None:
        self.library = library
        self.abi = abi
        self.register_size = 4 if abi in ABI_GROUPS["32"] else 8
        self.pointer_size = 4 if abi == "x32" else self.register_size

    def type_name(self, tree: Tree, env: Env) -> str:
        return env.rebound.get(tree.text, tree.text)

    def declaration(self, tree: Tree, env: Env) -> Tree:
        name = self.type_name(tree, env)
        found = self.library.find("type", name, self.abi)
        if not found:
            raise tree.error(f"no type is named '{name}' on {self.abi}")
        return found

    def scalar_width(self, user: Tree, name: str, env: Env) -> int:
        if name not in SCALARS:
            raise user.error(f"'{name}' is no integer type")
        width = SCALARS[name].width
        if isinstance(width, int):
            return width
        return self.pointer_size if width == "long" and env.in_memory else self.register_size

    def underlying(self, tree: Tree, env: Env) -> Tree:
        """The type behind aliases and formatters; a named one is built in."""
        for _ in range(MAX_ALIASES):
            if tree.kind in ("type", "format", "then", "sized", "padded"):
                tree = tree.children[0]
            elif tree.kind == "with":
                tree, env = tree.children[0], env.rebinding(tree)
            elif tree.kind != "named":
                return tree
            elif (name := self.type_name(tree, env)) in (*SCALARS, *TEXTS, "auto", "none"):
                return Tree("named", tree.where, name)
            else:
                tree = self.declaration(tree, env)
        raise tree.error(ENDLESS_TYPE)

    def measure(self, tree: Tree, env: Env) -> tuple[int, bool]:
        """The width of a type as a number, and whether it is signed."""
        tree = self.underlying(tree, env)
        name, signed = "ulong", False
        if tree.kind in ("enum", "flags"):
            name, signed = tree.marks.get("width", "uint"), "signed" in tree.marks
        elif tree.kind in ("as", "named") and tree.text in SCALARS:
            name = tree.text
        width = self.scalar_width(tree, name, env)
        return width, signed or SCALARS[name].signed
