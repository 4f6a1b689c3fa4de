"""The kinds of node and their flags. C++ gets its enums and named views from these tables."""

from typing import NamedTuple


class Kind(NamedTuple):
    """What a node means, the names of its operands, and the C++ type and name of its variety."""

    meaning: str
    operands: tuple[str, ...] = ()
    variety: str = ""


EXPRESSIONS = {
    "number": Kind("A constant", ("low", "high")),
    "argument": Kind("One of the call's registers", ("index",)),
    "field": Kind("A field of an enclosing struct", ("offset", "size"), "uint8_t level"),
    "field_address": Kind("Where such a field lies", ("offset", "size"), "uint8_t level"),
    "load": Kind("A number in memory", ("address", "offset")),
    "binary": Kind("An operation on two numbers", ("left", "right"), "Operator operation"),
    "swapped": Kind("A number in the other byte order", ("operand",)),
    "netlink": Kind("The protocol of a netlink socket", ("descriptor",)),
    "unreadable": Kind("Whether a copy of some memory met a fault", ("address", "size")),
    "in_phase": Kind("An expression over one phase's memory", ("operand",), "Phase phase"),
    "result": Kind("The call's result"),
    "failed": Kind("Whether the call failed"),
    "verbose": Kind("Whether -v applies"),
    "raw": Kind("Whether -X raw applies"),
    "own_value": Kind("The value of the member being shown"),
    "available": Kind("The stated size of the enclosing struct"),
    "string_limit": Kind("The value of -s"),
    "stack_pointer": Kind("The caller's stack pointer"),
    "subcall": Kind("The selector of a multiplexer"),
}
CONDITIONALS = {
    "choice": Kind("One of two types, members or outcomes", ("condition", "then", "otherwise")),
    "select": Kind("One of several, by value", ("subject", "cases", "otherwise")),
}
# is_plain_number() relies on the first four standing together.
TYPES = {
    "integer": Kind("A number", (), "Radix radix"),
    "address": Kind("A pointer that is not followed"),
    "descriptor": Kind("A file descriptor", (), "bool is_directory_base"),
    "process_id": Kind("A thread, process, process group or session", (), "IdKind id_kind"),
    "enumeration": Kind("A named constant", ("entries", "hint", "otherwise"), "Radix radix"),
    "flags": Kind("Named bits", ("entries", "hint"), "Radix radix"),
    "text": Kind("A string or buffer", ("length",), "TextKind text_kind"),
    "pointer": Kind("A pointer that is followed", ("target",), "Direction direction"),
    "array": Kind("Elements of one type", ("element", "count", "stride")),
    "structure": Kind("A C struct", ("members", "stated_size", "size"), "uint8_t level"),
    "braces": Kind("Braces around computed members", ("members",)),
    "macro": Kind("A number shown as a macro's call", ("members", "name"), "Radix radix"),
    "literal": Kind("Fixed words", ("words",)),
    "then": Kind("A value shown at entry and again at exit", ("at_entry", "at_exit")),
    "sharing": Kind("A type whose buffers share one length", ("type", "total_length")),
    "formatter": Kind(
        "A shape that C++ prints", ("shape", "index", "first_parameter"), "uint8_t parameter_count"
    ),
}
MEMBERS = {
    "block": Kind("Several members", ("first_link", "count")),
    "member": Kind("An argument or field", ("name", "type", "source"), "Role role"),
    "at_exit": Kind("Members that are read when the call returns", ("members",)),
    "ellipsis": Kind("The mark of an abbreviated struct"),
    "extra_bytes": Kind("The bytes past a struct's known fields"),
}
OUTCOMES = {
    "outcome": Kind("What a call returns", ("type", "note")),
    "either": Kind("An outcome, and another if that selects none", ("first", "fallback")),
}
ENTRY_PARTS = {
    "entries": Kind("A run of names or cases", ("first", "count", "first_without_node")),
    "shifted_bits": Kind("Among flags, a number that is shifted left", ("shift",)),
    "unknown_bits": Kind("Among flags, where bits without a name are shown"),
    "new_number": Kind("Among flags, where -X raw starts another number"),
}
KINDS = {
    "none": Kind("Nothing; the node with id 0"),
    **EXPRESSIONS, **CONDITIONALS, **TYPES, **MEMBERS, **OUTCOMES, **ENTRY_PARTS,
}

# By the spelling in a description.
OPERATOR_NAMES = {
    "+": "add", "-": "subtract", "*": "multiply", "/": "divide", "&": "bit_and", "|": "bit_or",
    "<<": "shift_left", ">>": "shift_right", "min": "min", "==": "equal", "!=": "not_equal",
    "<": "less", ">=": "not_less", "&&": "both", "||": "any",
}
FLAG_NAMES = {
    "signed": "is_signed",
    "late": "late",  # shown only once the call has returned
    "hidden": "hidden",
    "verbose": "verbose",
    "nonzero": "nonzero",
    "labelled": "labelled",
    "changed": "changed",
    "inline": "inlined",
    "spelled": "spelled",  # by name whatever -X says, except that -X raw leaves it out
    "whole": "whole",  # not cut at -s; of a macro, a call whatever -X says
    "null": "null_terminated",
    "pair": "pair",  # two 32-bit registers
    "padded": "padded",  # fields beyond a struct's stated size show as zero
    "boxed": "boxed",  # a pointer's target, or a struct, shows in brackets
    "cut": "cut",  # cut at -s, although it is a field
    "ended": "ended",  # a string's length counts its NUL
    "marked": "marked",  # a string that fills its length shows as cut
}
TEXTS = ("bytes", "data", "hexbytes", "zbytes", "blob", "string", "path")
DIRECTIONS = ("in", "out", "inout", "after")

# What may lie at or beneath a node. "exit" is memory that is read when the call returns.
HOLDINGS = ("pointer", "descriptor", "exit", "path", "data", "result", "process_id")
HOLDS = {name: 1 << bit for bit, name in enumerate(HOLDINGS)}

# What a member is to its call. docs/adding-a-syscall.md says what each means.
ROLES = (
    "none",
    # Descriptors
    "source", "destination", "closed", "first_closed", "last_closed", "made", "foreign",
    "base", "connecting", "accepting", "bound", "listening", "epoll_set", "poll_list",
    "descriptor_set", "injected", "mapped",
    # Paths. From "path" to "executed", they name files.
    "path", "opened", "created", "deleted", "modified", "executed", "name",
    # Sockets
    "peer_address", "own_address", "message", "messages", "option_value",
    # Other numbers
    "open_flags", "creation_mode", "descriptor_flags", "namespaces", "unshared", "lock",
    "futex_operation", "file_lock", "record_lock", "awaited_pid", "awaited_id_type", "awaited_id",
    "request_id", "requester",
)
ROLE_BITS = {name: 1 << bit for bit, name in enumerate(ROLES) if bit}

# pfx/decode/value_sink.hpp declares these two; the generated code asserts that they agree.
RADIX_NAMES = {"decimal": "decimal", "signed": "signed_decimal", "hex": "hex", "octal": "octal"}
RADIXES = tuple(RADIX_NAMES)
ID_KINDS = {"tid": "thread", "pid": "process", "pgid": "process_group", "sid": "session"}
