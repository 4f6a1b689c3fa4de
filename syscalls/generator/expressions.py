"""Lowers expressions to nodes, folding what is constant on the ABI."""

import operator
from dataclasses import replace
from typing import Callable

from .facts import field_key, stored_members
from .library import Library
from .env import Env, Shapes
from .syntax import ABI_GROUPS, Tree
from .tables import RESULT, Node, Tables, flags_of
from .vocabulary import HOLDS, OPERATOR_NAMES

OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.floordiv,
    "&": operator.and_,
    "|": operator.or_,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "min": min,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">=": operator.ge,
    "&&": lambda a, b: bool(a and b),
    "||": lambda a, b: bool(a or b),
}
OPERATOR_CODES = {name: code for code, name in enumerate(OPERATOR_NAMES)}
MIRRORED = {">": "<", "<=": ">="}
WORDS = {
    "ret": RESULT,
    "failed": Node("failed", holds=HOLDS["result"]),
    "verbose": Node("verbose"),
    "raw": Node("raw"),
    "subcall": Node("subcall"),
    "value": Node("own_value"),
    "available": Node("available"),
    "string_limit": Node("string_limit"),
    "stack_pointer": Node("stack_pointer"),
}


class Absent(Exception):
    """A constant or field that this ABI lacks."""

    def __init__(self, tree: Tree, abi: str) -> None:
        self.error = tree.error(f"{abi} has no '{tree.text}'; guard its use with @ABI")


class Expressions(Shapes):
    def __init__(self, library: Library, abi: str, tables: Tables) -> None:
        super().__init__(library, abi)
        self.tables = tables
        self.entry_runs: dict[Tree, int] = {}

    def size_of(self, tree: Tree, env: Env) -> int:
        raise NotImplementedError

    def constant(self, tree: Tree) -> int | None:
        """The value of a constant expression; None if the ABI lacks part of it."""
        try:
            value = self.tables.value_of(self.expression(tree, Env()))
        except Absent:
            return None
        if value is None:
            raise tree.error("this must be constant")
        return value

    def expression(self, tree: Tree, env: Env) -> int:
        tables = self.tables
        match tree.kind:
            case "number":
                octal = tree.text[0] == "0" and tree.text.isdigit()
                try:
                    return tables.number(int(tree.text, 8 if octal else 0))
                except ValueError:
                    raise tree.error(f"'{tree.text}' is no number") from None
            case "abi":
                return tables.number(self.abi in ABI_GROUPS[tree.text])
            case "define":
                return self.expression(tree.children[0], env)
            case "constant" if tree.text not in env.names:
                found = self.library.constant(tree, self.abi)
                if found is None:
                    raise Absent(tree, self.abi)
                if isinstance(found, Tree):
                    return self.expression(found, Env())
                return tables.number(found)
            case "sizeof":
                return tables.number(self.size_of(tree.children[0], env))
            case "unary":
                operand = self.expression(tree.children[0], env)
                if tree.text == "!":
                    return self.binary("==", operand, tables.number(0))
                return self.binary("-", tables.number(0 if tree.text == "-" else -1), operand)
            case "binary" | "function":
                return self.operation(tree, env)
            case "pointee":
                return self.pointee(tree, env)
            case "address_of":
                field = self.named(tree, env)
                if tables.nodes[field].kind != "field":
                    raise tree.error(f"'{tree.text}' is no field")
                return self.address_of(field)
        return self.named(tree, env)

    def address_of(self, field: int) -> int:
        return self.tables.add(self.tables.nodes[field]._replace(kind="field_address"))

    def named(self, tree: Tree, env: Env) -> int:
        if binding := env.names.get(tree.text):
            if binding.computed:
                names = {name: it for name, it in env.names.items() if name != tree.text}
                return self.expression(binding.computed, replace(env, names=names))
            if not binding.node:
                raise Absent(tree, self.abi)
            return binding.node
        if tree.text in WORDS:
            return self.tables.add(WORDS[tree.text])
        if tree.text in [f"arg{index}" for index in range(6)]:
            argument = Node("argument", width=self.register_size)
            return self.tables.add(argument.of(index=int(tree.text[3])))
        raise tree.error(f"no argument or field is named '{tree.text}' here")

    def operation(self, tree: Tree, env: Env) -> int:
        takes_two = tree.kind == "binary" or tree.text in ("min", "unreadable")
        if len(tree.children) != 1 + takes_two:
            raise tree.error(f"wrong number of operands for {tree.text}")
        left = self.expression(tree.children[0], env)
        if tree.text in ("entry", "exit"):
            at_exit = int(tree.text == "exit")
            flags = self.tables.nodes[left].flags & flags_of("signed")
            holds = HOLDS["result"] | HOLDS["exit"] if at_exit else 0
            node = Node("in_phase", at_exit, 0, holds, flags).of(operand=left)
            return self.tables.add(node, left)
        if tree.text == "netlink":
            return self.tables.add(Node("netlink", width=4).of(descriptor=left), left)
        if tree.text in ("swap16", "swap32"):
            node = Node("swapped", width=int(tree.text[4:]) // 8).of(operand=left)
            return self.tables.add(node, left)
        known = self.tables.value_of(left)
        if tree.text in ("&&", "||") and known is not None and bool(known) == (tree.text == "||"):
            return self.tables.number(bool(known))
        right = self.expression(tree.children[1], env)
        if tree.text == "unreadable":
            return self.tables.add(Node("unreadable").of(address=left, size=right), left, right)
        if tree.text in ("/", "<<", ">>") and self.tables.value_of(right) is None:
            raise tree.error(f"the right side of {tree.text} must be constant")
        if tree.text in MIRRORED:
            return self.binary(MIRRORED[tree.text], right, left)
        return self.binary(tree.text, left, right)

    def binary(self, name: str, left: int, right: int) -> int:
        tables = self.tables
        a, b = tables.value_of(left), tables.value_of(right)
        if a is not None and b is not None:
            return tables.number(int(OPERATORS[name](a, b)))
        signed = tables.has(left, "signed") or tables.has(right, "signed")
        flags = flags_of("signed") if signed and name not in ("&", "|", ">>") else 0
        node = Node("binary", OPERATOR_CODES[name], 0, 0, flags).of(left=left, right=right)
        return tables.add(node, left, right)

    def field(self, struct: Tree, member: Tree, level: int) -> int:
        """The node that reads a member's C field; 0 if this ABI has no such field."""
        key = field_key(struct.marks[self.abi], member)
        fact = self.library.layout_fact(member, key, self.abi)
        if fact is None:
            if not any(
                self.library.layout_fact(member, field_key(struct.marks[abi], member), abi)
                for abi in ABI_GROUPS["32"] | ABI_GROUPS["64"]
            ):
                raise member.error(f"no ABI has the field {key}; is its header included?")
            return 0
        offset, size = map(int, fact.rstrip("s").split(":"))
        signed = fact.endswith("s")
        shape = self.underlying(member.children[0], Env())
        if shape.kind == "named" and shape.text != "auto":
            signed = self.measure(shape, Env())[1]
        flags = flags_of("signed") if signed else 0
        node = Node("field", level, min(size, 8), 0, flags)
        return self.tables.add(node.of(offset=offset, size=size))

    def pointee(self, tree: Tree, env: Env) -> int:
        """*name, or name->field."""
        address = self.named(tree, env)
        declared = env.names[tree.text].type if tree.text in env.names else None
        pointer = self.underlying(declared, env) if declared else None
        if not pointer or pointer.kind != "pointer":
            raise tree.error(f"'{tree.text}' must have a pointer type, so that it is captured")
        if not tree.children:
            width, signed = self.measure(pointer.children[0], replace(env, in_memory=True))
            flags = flags_of("signed") if signed else 0
            return self.tables.add(Node("load", 0, width, 0, flags).of(address=address), address)
        struct = self.underlying(pointer.children[0], env)
        if struct.kind == "if":
            struct = self.underlying(struct.children[1], env)
        for member in stored_members(struct) if struct.kind == "struct" else ():
            if member.text == tree.children[0].text:
                row = self.tables.nodes[self.field(struct, member, 0)]
                if row.kind == "none":
                    raise Absent(member, self.abi)
                load = Node("load", 0, row.width, 0, row.flags)
                offset = row.operand("offset")
                return self.tables.add(load.of(address=address, offset=offset), address)
        raise tree.error(f"'{tree.text}' points to no field '{tree.children[0].text}'")
