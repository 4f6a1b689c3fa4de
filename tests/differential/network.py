"""Makes up the bytes that formatters frame: socket addresses, control messages and netlink."""

import struct

from .calls import FIRST_NETLINK_FD
from .expressions import Slot
from .schema import Node
from .values import Maker

NETLINK_ROUTE, NETLINK_SOCK_DIAG, NETLINK_NETFILTER = 0, 4, 12
NETLINK_UEVENT, NETLINK_GENERIC = 15, 16
NETLINK_PROTOCOLS = [0] * 14 + [4] * 4 + [6, 7, 9, 12, 12, 15, 16, 16, 16, 2]
COMMON_FAMILIES = [2, 2, 10, 10, 7, 7, 0, 1, 16, 17, 43, 45, 128, 129, 200]
LINK_KINDS = [b"bridge\0", b"tun\0", b"can\0"]
DEEPEST_NESTING = 6
LENGTHS = [1, 2, 4, 6, 8, 10, 12, 14, 16, 23, 32, 36, 200]


def selector(kind: int, group: int = 0, context: int = 0, length: int = 0) -> int:
    """As Selector::packed in pfx/decode/network.hpp."""
    return context << 48 | group << 40 | kind << 24 | length


def padded(data: bytes, alignment: int = 4) -> bytes:
    return data + bytes(-len(data) % alignment)


class NetworkMaker(Maker):
    nesting = 0

    def selected(self, name: str, value: int) -> int:
        """The case of an exported type for a selector."""
        outer, self.own = self.own, value
        index = self.resolve(self.schema.type(name))
        self.own = outer
        return index

    def bytes_of(self, name: str, value: int, exact: bool = False) -> bytes:
        """A value of that case, at times too short or too long."""
        outer = self.own
        for length in self.random.sample(LENGTHS, len(LENGTHS)):
            if index := self.selected(name, value | length):
                break
        self.own = value | length
        node = self.nodes[index]
        if node.kind == "formatter" and self.schema.formatter_name(node) == "netlink_attributes":
            _, group, context = map(self.evaluate, self.schema.links(node.operands[2], 3))
            self.own = outer
            return self.attributes(group, context)
        if node.kind == "formatter" and self.schema.formatter_name(node) == "next_hops":
            self.own = outer
            return b"".join(self.next_hop(value >> 48) for _ in range(self.random.randint(1, 2)))
        size = self.schema.lowering.node_size(index) or min(length, 40)
        if node.kind in ("formatter", "array") and self.random.random() < 0.4:
            size *= self.random.choice([2, 3, 4]) if size <= 8 else 1
        if not exact and self.random.random() < 0.25:
            size = self.random.choice([size - 1, size + 1, size + 8, self.random.randint(0, size)])
        address = self.call.place(self.noise(size))
        self.fill(index, Slot("memory", address, size))
        self.own = outer
        self.settled = {slot for slot in self.settled if slot[1] < address}
        return bytes(self.call.pieces.pop()[1]) if self.call.pieces[-1][0] == address else b""

    def attributes(self, group: int, context: int) -> bytes:
        self.nesting += 1
        data = b""
        names = self.nodes[self.selected("attribute_name", selector(0, group, context))]
        for _ in range(self.random.choice([1, 1, 1, 2, 3]) * (self.nesting < DEEPEST_NESTING)):
            # Those that nest lead to many more, so they get further chances.
            for _ in range(3 if self.nesting < 3 else 1):
                kind = self.number(names) & 0x3FFF
                chosen = self.selected("attribute_value", selector(kind, group, context, 8))
                if self.nodes[chosen].kind == "formatter":
                    break
            if group == self.schema.constant("LINK_INFO_ATTRIBUTES") and kind in (2, 3, 5):
                number = self.random.randrange(len(LINK_KINDS))
                name, context = LINK_KINDS[number], (number + 1) << (8 if kind == 5 else 0)
                header = struct.pack("<HH", 4 + len(name), 4 if kind == 5 else 1)
                data = padded(data) + header + name
            value = self.bytes_of("attribute_value", selector(kind, group, context))
            has_tail = self.selected("attribute_tail", selector(kind, group))
            if has_tail and self.random.getrandbits(1):
                value += self.bytes_of("attribute_tail", selector(kind, group, context))
            length = 4 + len(value) + (self.random.choice([-1, 1, 9]) if self.odd() else 0)
            flags = self.random.choice([0x4000, 0x8000]) if self.odd() else 0
            data = padded(data) + struct.pack("<HH", length, kind | flags) + value
        self.nesting -= 1
        return data

    def next_hop(self, family: int) -> bytes:
        """Its length is always right, since strace never finishes a hop that is too short."""
        nested = self.attributes(self.schema.constant("ROUTE_ATTRIBUTES"), family)
        rest = self.noise(6) + padded(nested) * self.random.getrandbits(1)
        return struct.pack("<H", 2 + len(rest)) + rest

    def payload(self, protocol: int, kind: int, flags: int) -> bytes:
        if kind == 2:
            error = struct.pack("<i", self.random.choice([0, -13, 5, -5000]))
            return error + padded(self.message(protocol)) + self.attributes(1, 0)
        family = self.random.choice(COMMON_FAMILIES)
        if protocol == NETLINK_SOCK_DIAG:
            family = self.random.choice([family, 1, 2, 2, 10, 16, 17, 43])
        prefix = {NETLINK_ROUTE: "route", NETLINK_SOCK_DIAG: "diag"}.get(protocol, "other")
        value = selector(kind, protocol if prefix == "other" else flags & 1, family)
        header = self.bytes_of(f"{prefix}_header", value, exact=not self.odd())
        header = bytes([family]) + header[1:] if prefix != "other" else header
        if prefix == "other" and header:
            value = selector(kind, protocol, header[0])
        if self.random.random() < 0.15:
            return header
        return padded(header) + self.bytes_of(f"{prefix}_attributes", value)

    def message(self, protocol: int) -> bytes:
        names = self.selected("netlink_message_type", selector(16, protocol))
        kind = self.number(self.nodes[names]) & 0xFFFF
        if self.random.random() < 0.3:
            kind = self.random.choice([16, 16, 16, 16, 20, 24, 2, 3, self.random.getrandbits(12)])
        elif protocol == NETLINK_NETFILTER:
            command = self.random.randrange(self.random.choice([8, 36]))
            kind = self.random.randrange(14) << 8 | command
        elif protocol == NETLINK_GENERIC:
            kind = self.random.choice([16, self.random.randrange(16, 40)])
        names = self.selected("netlink_message_flags", selector(kind, protocol))
        flags = self.random.choice([0, 1, 1, 0xF01, self.number(self.nodes[names]) & 0xFFFF])
        payload = self.payload(protocol, kind, flags)
        length = 16 + len(payload) + (self.random.choice([-17, -1, 9]) if self.odd() else 0)
        return struct.pack("<IHHII", max(length, 0), kind, flags, 0, 0) + payload

    def control_message(self) -> bytes:
        level = self.random.choice([0, 0, 1, 1, 41, 263])
        kind = self.random.choice([1, 2, 3, 4, 7, 8, 11, 20, 29, 35, 37, 52, 63, 64, 65,
                                   self.random.randrange(90)])
        data = self.bytes_of("control_data", selector(kind, level & 0xFF))
        length = self.schema.word + 8 + len(data) + self.random.randint(-9, 9) * self.odd()
        return length.to_bytes(self.schema.word, "little") + struct.pack("<ii", level, kind) + data

    def framed(self, node: Node) -> bytes | None:
        match self.schema.formatter_name(node) if node.kind == "formatter" else "":
            case "socket_address":
                family = self.number(self.nodes[self.schema.type("address_family")]) & 0xFFFF
                if not self.selected("address_by_family", selector(family, length=32)):
                    family = self.random.choice([family, 1, 2, 3, 10, 17, 31, 31, 33, 39])
                rest = self.bytes_of("address_by_family", selector(family))[2:]
                return struct.pack("<H", family) + rest
            case "control_messages":
                first = padded(self.control_message(), self.schema.word)
                return first * self.random.getrandbits(1) + self.control_message()
        return None

    def place_cut(self, data: bytes) -> int:
        cut = self.random.choice([len(data) - 1, self.random.randrange(len(data))])
        return self.call.place(data, cut if self.odd() else None)

    def pointee(self, target: int) -> int:
        target = self.resolve(target)
        node = self.nodes[target]
        data = None if self.odd() else self.framed(node)
        if data is None:
            return super().pointee(target)
        self.length(self.schema.links(node.operand("first_parameter"), 1)[0], [len(data)])
        return self.place_cut(data)

    def fill_formatted(self, node: Node, slot: Slot | None) -> None:
        if slot and slot.space == "memory" and (data := self.framed(node)):
            return self.call.write(slot.at, data[:slot.width])
        super().fill_formatted(node, slot)

    def send_netlink(self) -> None:
        """Makes the call, which is sendto, send messages on a netlink socket."""
        protocol = self.random.choice(NETLINK_PROTOCOLS)
        data = self.message(protocol)
        if protocol == NETLINK_UEVENT and self.random.getrandbits(1):
            data = b"libudev\0" + self.noise(self.random.choice([31, 32, 40, 80]))
        if self.odd():
            data = padded(data) + self.message(protocol)[:self.random.choice([3, 16, 999])]
        self.call.arguments = [FIRST_NETLINK_FD + protocol, self.place_cut(data), len(data),
                               0, 0, 0]
