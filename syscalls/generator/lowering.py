"""Lowers types, members and syscalls to nodes, for one ABI."""

from dataclasses import replace
from typing import Callable, Iterator, NamedTuple

from .expressions import WORDS, Absent
from .facts import SOURCELESS_TYPES, size_key, stored_members
from .library import applies
from .parser import POINTERS
from .scope import ENDLESS_TYPE, RADIXES, SCALARS, TEXTS, Binding, Scope
from .sets import Sets
from .syntax import Tree
from .tables import (
    HOLDS_DATA, HOLDS_DESCRIPTOR, HOLDS_EXIT, HOLDS_PATH, HOLDS_POINTER, HOLDS_RESULT, Node,
    flags_of,
)

BOXED_KINDS = (
    "integer", "address", "descriptor", "process_id", "enumeration", "flags", "pointer", "macro",
)
MAX_REGISTERS = 6
MAX_PARAMETERS = 3


class Lowered(NamedTuple):
    """Members, the result that they select (0 for none), and the next free register."""

    node: int
    result: int = 0
    registers: int = 0


def own_members(block: Tree) -> Iterator[Tree]:
    """The members of a block that no condition guards."""
    for tree in block.children:
        if tree.kind == "at_exit":
            yield from own_members(tree.children[0])
        elif tree.kind == "member":
            yield tree


class Lowering(Sets):
    # Types

    def type(self, tree: Tree, scope: Scope) -> int:
        tables = self.tables
        first = tree.children[0] if tree.children else tree
        match tree.kind:
            case "named":
                try:
                    return self.named_type(tree, scope)
                except RecursionError:
                    raise tree.error(ENDLESS_TYPE) from None
            case "pointer":
                return self.pointer(tree, self.type(first, replace(scope, in_memory=True)), scope)
            case "array":
                return self.array(tree, scope)
            case "if" | "switch":
                return self.conditional(tree, scope, lambda t: Lowered(self.type(t, scope))).node
            case "with":
                return self.type(first, scope.rebinding(tree))
            case "literal":
                return tables.add(Node("literal", a=tables.name(tree.text)))
            case "group" | "macro":
                body = self.members(first, scope, tree.kind == "group").node
                width = self.scalar_width(tree, "long", scope)
                radix = RADIXES.index(tree.marks.get("radix", "hex"))
                node = Node(tree.kind, radix, width, a=body, b=tables.name(tree.text))
                return tables.add(node, body)
            case "format":
                return self.formatter(tree, scope)
            case "block":
                raise tree.error("a case with members cannot be used as a type")
        inner = self.type(first, scope)
        row = tables.nodes[inner]
        if tree.kind == "as":
            return tables.add(row._replace(width=self.scalar_width(tree, tree.text, scope)))
        if tree.kind == "then":
            after = self.type(tree.children[1], scope)
            late = row.flags & flags_of("late")
            node = Node("then", 0, row.width, HOLDS_EXIT, late, inner, after)
            return tables.add(node, inner, after)
        operand = self.expression(tree.children[1], scope)
        if tree.kind == "sharing":
            late = flags_of("late") if tables.nodes[operand].holds & HOLDS_RESULT else 0
            return tables.add(Node("sharing", flags=late, a=inner, b=operand), inner, operand)
        if row.kind != "structure":
            raise tree.error(f"only a struct can be {tree.kind}")
        return tables.add(row._replace(b=operand, flags=row.flags | flags_of(tree.kind)), operand)

    def named_type(self, tree: Tree, scope: Scope) -> int:
        name = self.type_name(tree, scope)
        if name == "none":
            return 0
        if name in TEXTS:
            holds = {"path": HOLDS_PATH, "data": HOLDS_DATA}.get(name, 0)
            return self.tables.add(Node("text", TEXTS.index(name), holds=holds))
        if name in SCALARS:
            kind, variety, _, signed = SCALARS[name]
            holds = HOLDS_DESCRIPTOR if kind == "descriptor" else 0
            width = self.scalar_width(tree, name, scope)
            flags = flags_of("signed") if signed else 0
            return self.tables.add(Node(kind, variety, width, holds, flags))
        declaration = self.declaration(tree, scope)
        if declaration.kind == "struct":
            return self.struct(declaration, scope)
        if declaration.kind != "type":
            return self.constant_set(declaration, scope)
        body, *parameters = declaration.children
        if len(parameters) != len(tree.children):
            raise tree.error(f"'{name}' takes {len(parameters)} parameters")
        bound = {
            parameter.text: Binding(self.expression(argument, scope))
            for parameter, argument in zip(parameters, tree.children)
        }
        return self.type(body, replace(scope, names=scope.names | bound) if bound else scope)

    def pointer(self, tree: Tree, target: int, scope: Scope) -> int:
        direction, row = tree.text, self.tables.nodes[target]
        boxed = row.kind in BOXED_KINDS
        late = direction in ("out", "after") or (direction == "inout" and boxed)
        flags = flags_of("boxed" * boxed, "late" * late) | row.flags & flags_of("late")
        holds = HOLDS_POINTER | (0 if direction == "in" else HOLDS_EXIT)
        width = self.scalar_width(tree, "addr", scope)
        node = Node("pointer", POINTERS.index(direction), width, holds, flags, target)
        return self.tables.add(node, target)

    def array(self, tree: Tree, scope: Scope) -> int:
        element = self.type(tree.children[0], replace(scope, in_memory=True))
        row = self.tables.nodes[element]
        count = self.expression(tree.children[1], scope) if len(tree.children) > 1 else 0
        late = "late" * bool(self.tables.nodes[count].holds & HOLDS_RESULT)
        flags = flags_of(*tree.marks, late)
        if row.kind == "text" and not row.b:
            return self.tables.add(row._replace(b=count, flags=flags), count)
        size = self.node_size(element)
        if not size:
            raise tree.error("an array's elements need a fixed size")
        node = Node("array", flags=flags, a=element, b=count, c=size)
        return self.tables.add(node, element, count)

    def formatter(self, tree: Tree, scope: Scope) -> int:
        tables = self.tables
        shape = self.type(tree.children[0], scope)
        parameters = [self.expression(child, scope) for child in tree.children[1:]]
        if len(parameters) > MAX_PARAMETERS:
            raise tree.error(f"a formatter takes at most {MAX_PARAMETERS} parameters")
        late = any(tables.nodes[parameter].holds & HOLDS_RESULT for parameter in parameters)
        row = tables.nodes[shape]
        return tables.add(Node(
            "formatter", len(parameters), row.width, 0, row.flags | flags_of("late" * late), shape,
            tables.formatters.setdefault(tree.text, len(tables.formatters)),
            tables.link_run(parameters),
        ), shape, *parameters)

    def node_size(self, node: int) -> int:
        row = self.tables.nodes[node]
        match row.kind:
            case "structure":
                return row.c
            case "formatter" | "sharing":
                return self.node_size(row.a)
            case "choice":
                return max(self.node_size(row.b), self.node_size(row.c))
            case "select":
                run = self.tables.nodes[row.b]
                cases = self.tables.entries[run.a:run.a + run.b]
                return max(map(self.node_size, [row.c, *(case.node for case in cases)]))
            case "array" | "text":
                return (self.tables.value_of(row.b) or 0) * (row.c or 1)
        return row.width

    def size_of(self, tree: Tree, scope: Scope) -> int:
        shape = self.underlying(tree, scope)
        if shape.kind == "struct":
            return self.struct_size(shape)
        return self.node_size(self.type(tree, replace(scope, in_memory=True)))

    def struct_size(self, struct: Tree) -> int:
        size = self.library.layout_fact(struct, size_key(struct.marks[self.abi]), self.abi)
        if size is None:
            raise Absent(struct, self.abi)
        return int(size, 0)

    def struct_scope(self, struct: Tree, scope: Scope) -> Scope:
        sources = {m: self.field(struct, m, scope.level) for m in stored_members(struct)}
        names = {m.text: Binding(node, m.children[0]) for m, node in reversed(sources.items())}
        return Scope(scope.names | names, scope.rebound, True, scope.level + 1, sources)

    def struct(self, struct: Tree, scope: Scope) -> int:
        size = self.struct_size(struct)
        body = self.members(struct.children[0], self.struct_scope(struct, scope), True).node
        first = struct.children[0].children[:1]
        late = flags_of("late") if first and first[0].kind == "at_exit" else 0
        return self.tables.add(Node("structure", scope.level, 0, 0, late, body, 0, size), body)

    def conditional(self, tree: Tree, scope: Scope, lower: Callable[[Tree], Lowered]) -> Lowered:
        tables = self.tables
        subject = self.expression(tree.children[0], scope)
        known = tables.value_of(subject)
        if tree.kind == "if":
            if known is not None:
                return lower(tree.children[1 if known else 2])
            then, otherwise = map(lower, tree.children[1:])
            return Lowered(
                tables.choice(subject, then.node, otherwise.node),
                tables.choice(subject, then.result, otherwise.result),
                max(then.registers, otherwise.registers),
            )
        bodies: dict[int, Lowered] = {}
        default = Lowered(0)
        for case in self.cases(tree):
            keys = [key for key in map(self.constant, case.children[1:]) if key is not None]
            if keys:
                bodies = dict.fromkeys(keys, lower(case.children[0])) | bodies
            elif len(case.children) == 1:
                default = lower(case.children[0])
        return Lowered(
            tables.select(subject, {k: body.node for k, body in bodies.items()}, default.node),
            tables.select(subject, {k: body.result for k, body in bodies.items()}, default.result),
            max(body.registers for body in (default, *bodies.values())),
        )

    def cases(self, switch: Tree) -> list[Tree]:
        """Those for this ABI in particular come first, and the first with a key wins."""
        cases = switch.children[1:]
        if switch.text:
            variants = self.library.all("variant", switch.text, self.abi)
            if ("variant", switch.text) not in self.library.declared:
                raise switch.error(f"no variant is named '{switch.text}'")
            cases = [case for variant in variants for case in variant.children]
        return sorted((c for c in cases if applies(c, self.abi)), key=lambda c: c.abis is None)

    # Members

    def members(self, block: Tree, scope: Scope, labelled: bool, register: int = -1) -> Lowered:
        """With a register, these are arguments that start at that one."""
        if block.kind != "block":
            raise block.error("a case with a type cannot be used among members")
        computed = {
            m.text: Binding(0, m.children[0], m.children[1])
            for m in own_members(block) if len(m.children) > 1 and m.text not in scope.names
        }
        if computed:
            scope = replace(scope, names=scope.names | computed)
        nodes, result = [], 0
        for index, tree in enumerate(block.children):
            if register >= 0 and tree not in scope.sources:
                scope, register = self.take_registers(block.children[index:], scope, register)
            if tree.kind == "member":
                nodes.append(self.member(tree, scope, labelled))
            elif tree.kind == "result":
                result = self.fill_result(result, self.result(tree, scope))
            elif tree.kind in ("...", "extra_bytes"):
                nodes.append(self.tables.add(Node(tree.kind.replace("...", "ellipsis"))))
            else:
                inner = self.nested(tree, scope, labelled, register)
                nodes.append(inner.node)
                result = self.fill_result(result, inner.result)
                register = max(register, inner.registers) if register >= 0 else register
        return Lowered(self.tables.block(nodes), result, register)

    def nested(self, tree: Tree, scope: Scope, labelled: bool, register: int) -> Lowered:
        if tree.kind != "at_exit":
            return self.conditional(
                tree, scope, lambda branch: self.members(branch, scope, labelled, register)
            )
        rest = self.members(tree.children[0], scope, labelled, register)
        node = self.tables.add(Node("at_exit", holds=HOLDS_EXIT, a=rest.node), rest.node)
        return rest._replace(node=node)

    def take_registers(self, trees: list[Tree], scope: Scope, register: int) -> tuple[Scope, int]:
        """Gives registers to a run of members at once, so that each can name those after it."""
        names, sources = {}, {}
        for member in trees:
            if member.kind != "member":
                break
            sources[member] = 0
            if len(member.children) > 1 or member.children[0].kind in SOURCELESS_TYPES:
                continue
            width, signed = self.measure(member.children[0], scope)
            pair = width > self.register_size
            register += register % 2 if pair and self.abi == "arm" else 0
            if register + pair >= MAX_REGISTERS:
                raise member.error(f"{self.abi} has no register left for '{member.text}'")
            whole = Node("argument", 0, 8 if pair else self.register_size, a=register)
            whole = whole._replace(flags=flags_of("pair" * pair))
            narrow = whole._replace(width=width, flags=flags_of("pair" * pair, "signed" * signed))
            sources[member] = self.tables.add(whole)
            names[member.text] = Binding(self.tables.add(narrow), member.children[0])
            register += 1 + pair
        if sources:
            scope = replace(scope, names=scope.names | names, sources=scope.sources | sources)
        return scope, register

    def member(self, tree: Tree, scope: Scope, labelled: bool) -> int:
        tables = self.tables
        shape = tree.children[0]
        if len(tree.children) > 1:
            source = self.expression(tree.children[1], scope)
        elif shape.kind in SOURCELESS_TYPES:
            source = tables.number(0)
        else:
            source = scope.sources.get(tree, tables.add(WORDS["value"]))
            if not source:
                return 0
        row = tables.nodes[source]
        if shape.kind == "named" and shape.text == "auto":
            if row.kind == "field" and row.b not in (1, 2, 4, 8) and "hidden" not in tree.marks:
                raise tree.error(f"'{tree.text}' is no integer, so it needs a type")
            name = "hex" if row.kind == "argument" else "i64" if row.flags & 1 else "u64"
            shape = Tree("named", tree.where, name)
        node = self.type(shape, scope)
        if row.kind == "field" and row.b == 0:  # a flexible array lies beyond its struct
            source = self.address_of(source)
            node = self.pointer(Tree("pointer", tree.where, "in"), node, scope)
        labelled = "named" in tree.marks or (labelled and "unnamed" not in tree.marks)
        late = "changed" in tree.marks or bool(row.holds & HOLDS_RESULT)
        flags = flags_of(*tree.marks, "labelled" * labelled, "late" * late)
        member = Node("member", flags=flags, a=tables.name(tree.text), b=node, c=source)
        return tables.add(member, node, source) if node else 0

    # Syscalls

    def result(self, tree: Tree, scope: Scope) -> int:
        value = self.type(tree.children[0], scope)
        note = self.members(tree.children[1], scope, False).node
        return self.tables.add(Node("outcome", a=value, b=note), value, note)

    def fill_result(self, chosen: int, fallback: int) -> int:
        """The result that `chosen` selects, or else `fallback`."""
        if not chosen or not fallback:
            return chosen or fallback
        return self.tables.add(Node("either", a=chosen, b=fallback), chosen, fallback)

    def syscall(self, body: Tree, scope: Scope) -> Lowered:
        if body.kind == "with":
            return self.syscall(body.children[0], scope.rebinding(body))
        if body.kind == "block":
            return self.members(body, scope, False, 0)
        found = self.library.declared.get(("syscall", body.text), [])
        general = [tree for tree in found if tree.abis is None]
        model = self.library.find("syscall", body.text, self.abi)
        if model and any(tree is body for tree in model.walk()):
            model = general[0] if general and general[0] is not model else None
        if not model:
            raise body.error(f"'{body.text}' has no description on {self.abi}")
        return self.syscall(model.children[0], scope)
