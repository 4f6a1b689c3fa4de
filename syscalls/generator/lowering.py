"""Lowers types, members and syscalls to nodes, for one ABI."""

from dataclasses import replace
from typing import Callable, Iterator, NamedTuple

from .expressions import WORDS, Absent
from .facts import SOURCELESS_TYPES, size_key, stored_members
from .library import applies
from .env import ENDLESS_TYPE, SCALARS, Binding, Env
from .sets import Sets
from .syntax import Tree
from .tables import Node, flags_of
from .vocabulary import DIRECTIONS, HOLDS, RADIXES, ROLE_BITS, ROLES, TEXTS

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

    def type(self, tree: Tree, env: Env) -> int:
        tables = self.tables
        first = tree.children[0] if tree.children else tree
        match tree.kind:
            case "named":
                try:
                    return self.named_type(tree, env)
                except RecursionError:
                    raise tree.error(ENDLESS_TYPE) from None
            case "pointer":
                return self.pointer(tree, self.type(first, replace(env, in_memory=True)), env)
            case "array":
                return self.array(tree, env)
            case "if" | "switch":
                return self.conditional(tree, env, lambda t: Lowered(self.type(t, env))).node
            case "with":
                return self.type(first, env.rebinding(tree))
            case "literal":
                literal = Node("literal", flags=flags_of(*tree.marks))
                return tables.add(literal.of(words=tables.name(tree.text)))
            case "group" | "macro":
                body = self.members(first, env, tree.kind == "group").node
                width = self.scalar_width(tree, "long", env)
                if tree.kind == "group":
                    return tables.add(Node("braces", width=width).of(members=body), body)
                radix = RADIXES.index(tree.marks.get("radix", "hex"))
                node = Node("macro", radix, width, flags=flags_of(*tree.marks))
                return tables.add(node.of(members=body, name=tables.name(tree.text)), body)
            case "format":
                return self.formatter(tree, env)
            case "block":
                raise tree.error("a case with members cannot be used as a type")
        inner = self.type(first, env)
        row = tables.nodes[inner]
        if tree.kind == "as":
            return tables.add(row._replace(width=self.scalar_width(tree, tree.text, env)))
        if tree.kind == "bare":
            return inner
        if tree.kind == "cut":
            return tables.add(row._replace(flags=row.flags | flags_of("cut")))
        if tree.kind == "then":
            after = self.type(tree.children[1], env)
            late = row.flags & flags_of("late")
            node = Node("then", 0, row.width, HOLDS["exit"], late)
            return tables.add(node.of(at_entry=inner, at_exit=after), inner, after)
        operand = self.expression(tree.children[1], env)
        if tree.kind == "sharing":
            late = flags_of("late") if tables.nodes[operand].holds & HOLDS["result"] else 0
            node = Node("sharing", flags=late).of(type=inner, total_length=operand)
            return tables.add(node, inner, operand)
        if row.kind != "structure":
            raise tree.error(f"only a struct can be {tree.kind}")
        node = row._replace(flags=row.flags | flags_of(tree.kind)).of(stated_size=operand)
        return tables.add(node, operand)

    def named_type(self, tree: Tree, env: Env) -> int:
        name = self.type_name(tree, env)
        if name == "none":
            return 0
        if name in TEXTS:
            holds = {"path": HOLDS["path"], "data": HOLDS["data"]}.get(name, 0)
            return self.tables.add(Node("text", TEXTS.index(name), holds=holds))
        if name in SCALARS:
            kind, variety, _, signed = SCALARS[name]
            holds = HOLDS[kind] if kind in ("descriptor", "process_id") else 0
            width = self.scalar_width(tree, name, env)
            flags = flags_of("signed") if signed else 0
            return self.tables.add(Node(kind, variety, width, holds, flags))
        declaration = self.declaration(tree, env)
        if declaration.kind == "struct":
            return self.struct(declaration, env)
        if declaration.kind != "type":
            return self.constant_set(declaration, env)
        body, *parameters = declaration.children
        if len(parameters) != len(tree.children):
            raise tree.error(f"'{name}' takes {len(parameters)} parameters")
        bound = {
            parameter.text: Binding(self.expression(argument, env))
            for parameter, argument in zip(parameters, tree.children)
        }
        return self.type(body, replace(env, names=env.names | bound) if bound else env)

    def pointer(self, tree: Tree, target: int, env: Env) -> int:
        direction, row = tree.text, self.tables.nodes[target]
        boxed = row.kind in BOXED_KINDS and tree.children[0].kind != "bare"
        late = direction in ("out", "after") or (direction == "inout" and boxed)
        flags = flags_of("boxed" * boxed, "late" * late) | row.flags & flags_of("late")
        holds = HOLDS["pointer"] | (0 if direction == "in" else HOLDS["exit"])
        width = self.scalar_width(tree, "addr", env)
        node = Node("pointer", DIRECTIONS.index(direction), width, holds, flags).of(target=target)
        holds_own = row.holds & HOLDS["descriptor"] and not row.roles & ROLE_BITS["foreign"]
        hands_back = direction in ("out", "after") and holds_own
        return self.tables.add(node._replace(roles=ROLE_BITS["made"] if hands_back else 0), target)

    def array(self, tree: Tree, env: Env) -> int:
        element = self.type(tree.children[0], replace(env, in_memory=True))
        row = self.tables.nodes[element]
        count = self.expression(tree.children[1], env) if len(tree.children) > 1 else 0
        late = "late" * bool(self.tables.nodes[count].holds & HOLDS["result"])
        flags = flags_of(*tree.marks, late)
        if row.kind == "text" and not row.operand("length"):
            return self.tables.add(row._replace(flags=flags).of(length=count), count)
        size = self.node_size(element)
        if not size:
            raise tree.error("an array's elements need a fixed size")
        node = Node("array", flags=flags).of(element=element, count=count, stride=size)
        return self.tables.add(node, element, count)

    def formatter(self, tree: Tree, env: Env) -> int:
        tables = self.tables
        shape = self.type(tree.children[0], env)
        parameters = [self.expression(child, env) for child in tree.children[1:]]
        if len(parameters) > MAX_PARAMETERS:
            raise tree.error(f"a formatter takes at most {MAX_PARAMETERS} parameters")
        late = any(tables.nodes[parameter].holds & HOLDS["result"] for parameter in parameters)
        row = tables.nodes[shape]
        flags = row.flags | flags_of("late" * late)
        node = Node("formatter", len(parameters), row.width, 0, flags).of(
            shape=shape,
            index=tables.formatters.setdefault(tree.text, len(tables.formatters)),
            first_parameter=tables.link_run(parameters),
        )
        return tables.add(node, shape, *parameters)

    def node_size(self, node: int) -> int:
        row = self.tables.nodes[node]
        match row.kind:
            case "structure":
                return row.operand("size")
            case "formatter":
                return self.node_size(row.operand("shape"))
            case "sharing":
                return self.node_size(row.operand("type"))
            case "choice":
                return max(self.node_size(row.operand(name)) for name in ("then", "otherwise"))
            case "select":
                run = self.tables.nodes[row.operand("cases")]
                first = run.operand("first")
                cases = self.tables.entries[first:first + run.operand("count")]
                bodies = [row.operand("otherwise"), *(case.node for case in cases)]
                return max(map(self.node_size, bodies))
            case "array":
                return (self.tables.value_of(row.operand("count")) or 0) * row.operand("stride")
            case "text":
                return self.tables.value_of(row.operand("length")) or 0
        return row.width

    def size_of(self, tree: Tree, env: Env) -> int:
        shape = self.underlying(tree, env)
        if shape.kind == "struct":
            return self.struct_size(shape)
        return self.node_size(self.type(tree, replace(env, in_memory=True)))

    def struct_size(self, struct: Tree) -> int:
        size = self.library.layout_fact(struct, size_key(struct.marks[self.abi]), self.abi)
        if size is None:
            raise Absent(struct, self.abi)
        return int(size, 0)

    def struct_env(self, struct: Tree, env: Env) -> Env:
        sources = {m: self.field(struct, m, env.level) for m in stored_members(struct)}
        names = {m.text: Binding(node, m.children[0]) for m, node in reversed(sources.items())}
        return Env(env.names | names, env.rebound, True, env.level + 1, sources)

    def struct(self, struct: Tree, env: Env) -> int:
        size = self.struct_size(struct)
        body = self.members(struct.children[0], self.struct_env(struct, env), True).node
        first = struct.children[0].children[:1]
        late = flags_of("late") if first and first[0].kind == "at_exit" else 0
        listed = flags_of("boxed") if "listed" in struct.marks else 0
        node = Node("structure", env.level, flags=late | listed).of(members=body, size=size)
        return self.tables.add(node, body)

    def conditional(self, tree: Tree, env: Env, lower: Callable[[Tree], Lowered]) -> Lowered:
        tables = self.tables
        subject = self.expression(tree.children[0], env)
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

    def members(self, block: Tree, env: Env, labelled: bool, register: int = -1) -> Lowered:
        """With a register, these are arguments that start at that one."""
        if block.kind != "block":
            raise block.error("a case with a type cannot be used among members")
        computed = {
            m.text: Binding(0, m.children[0], m.children[1])
            for m in own_members(block) if len(m.children) > 1 and m.text not in env.names
        }
        if computed:
            env = replace(env, names=env.names | computed)
        nodes, result = [], 0
        for index, tree in enumerate(block.children):
            if register >= 0 and tree not in env.sources:
                env, register = self.take_registers(block.children[index:], env, register)
            if tree.kind == "member":
                nodes.append(self.member(tree, env, labelled))
            elif tree.kind == "result":
                result = self.fill_result(result, self.result(tree, env))
            elif tree.kind in ("...", "extra_bytes"):
                nodes.append(self.tables.add(Node(tree.kind.replace("...", "ellipsis"))))
            else:
                inner = self.nested(tree, env, labelled, register)
                nodes.append(inner.node)
                result = self.fill_result(result, inner.result)
                register = max(register, inner.registers) if register >= 0 else register
        return Lowered(self.tables.block(nodes), result, register)

    def nested(self, tree: Tree, env: Env, labelled: bool, register: int) -> Lowered:
        if tree.kind != "at_exit":
            return self.conditional(
                tree, env, lambda branch: self.members(branch, env, labelled, register)
            )
        rest = self.members(tree.children[0], env, labelled, register)
        node = Node("at_exit", holds=HOLDS["exit"]).of(members=rest.node)
        return rest._replace(node=self.tables.add(node, rest.node))

    def take_registers(self, trees: list[Tree], env: Env, register: int) -> tuple[Env, int]:
        """Gives registers to a run of members at once, so that each can name those after it."""
        names, sources = {}, {}
        for member in trees:
            if member.kind != "member":
                break
            sources[member] = 0
            if len(member.children) > 1 or member.children[0].kind in SOURCELESS_TYPES:
                continue
            width, signed = self.measure(member.children[0], env)
            pair = width > self.register_size
            register += register % 2 if pair and self.abi == "arm" else 0
            if register + pair >= MAX_REGISTERS:
                raise member.error(f"{self.abi} has no register left for '{member.text}'")
            whole = Node("argument", 0, 8 if pair else self.register_size).of(index=register)
            whole = whole._replace(flags=flags_of("pair" * pair))
            narrow = whole._replace(width=width, flags=flags_of("pair" * pair, "signed" * signed))
            sources[member] = self.tables.add(whole)
            names[member.text] = Binding(self.tables.add(narrow), member.children[0])
            register += 1 + pair
        if sources:
            env = replace(env, names=env.names | names, sources=env.sources | sources)
        return env, register

    def member(self, tree: Tree, env: Env, labelled: bool) -> int:
        tables = self.tables
        shape = tree.children[0]
        if len(tree.children) > 1:
            source = self.expression(tree.children[1], env)
        elif shape.kind in SOURCELESS_TYPES:
            source = tables.number(0)
        else:
            source = env.sources.get(tree, tables.add(WORDS["value"]))
            if not source:
                return 0
        row = tables.nodes[source]
        size = row.operand("size") if row.kind == "field" else None
        if shape.kind == "named" and shape.text == "auto":
            if size not in (None, 1, 2, 4, 8) and "hidden" not in tree.marks:
                raise tree.error(f"'{tree.text}' is no integer, so it needs a type")
            name = "hex" if row.kind == "argument" else "i64" if row.flags & 1 else "u64"
            shape = Tree("named", tree.where, name)
        node = self.type(shape, env)
        if size == 0:  # a flexible array lies beyond its struct
            source = self.address_of(source)
            node = self.pointer(Tree("pointer", tree.where, "in", [shape]), node, env)
        labelled = "named" in tree.marks or (labelled and "unnamed" not in tree.marks)
        late = "changed" in tree.marks or bool(row.holds & HOLDS["result"])
        flags = flags_of(*tree.marks, "labelled" * labelled, "late" * late)
        role = tree.marks.get("role", self.implied_role(node, env))
        member = Node("member", ROLES.index(role), flags=flags, roles=ROLE_BITS.get(role, 0)).of(
            name=tables.name(tree.text), type=node, source=source
        )
        return tables.add(member, node, source) if node else 0

    def implied_role(self, node: int, env: Env) -> str:
        """An argument of the type `dirfd` is a base, and one of `in path` is a path."""
        row = self.tables.nodes[node if env.level == 0 else 0]
        if row.kind == "descriptor" and row.variety:
            return "base"
        if row.kind != "pointer" or DIRECTIONS[row.variety] != "in":
            return "none"
        text = self.tables.nodes[row.operand("target")]
        is_path = text.kind == "text" and TEXTS[text.variety] == "path"
        return "path" if is_path and not text.operand("length") else "none"

    # Syscalls

    def result(self, tree: Tree, env: Env) -> int:
        value = self.type(tree.children[0], env)
        note = self.members(tree.children[1], env, False).node
        # A note only comments on the result, so its other roles are not the call's.
        is_made = (self.tables.nodes[value].holds & HOLDS["descriptor"]
                   or self.tables.nodes[note].roles & ROLE_BITS["made"])
        outcome = Node("outcome", holds=self.tables.nodes[note].holds).of(type=value, note=note)
        return self.tables.add(outcome._replace(roles=ROLE_BITS["made"] if is_made else 0), value)

    def fill_result(self, chosen: int, fallback: int) -> int:
        """The result that `chosen` selects, or else `fallback`."""
        if not chosen or not fallback:
            return chosen or fallback
        return self.tables.add(Node("either").of(first=chosen, fallback=fallback), chosen, fallback)

    def syscall(self, body: Tree, env: Env) -> Lowered:
        if body.kind == "with":
            return self.syscall(body.children[0], env.rebinding(body))
        if body.kind == "block":
            return self.members(body, env, False, 0)
        found = self.library.declared.get(("syscall", body.text), [])
        general = [tree for tree in found if tree.abis is None]
        model = self.library.find("syscall", body.text, self.abi)
        if model and any(tree is body for tree in model.walk()):
            model = general[0] if general and general[0] is not model else None
        if not model:
            raise body.error(f"'{body.text}' has no description on {self.abi}")
        return self.syscall(model.children[0], env)
