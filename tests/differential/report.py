"""Groups the differing lines by what differs in them."""

import re
from collections import defaultdict
from os.path import commonprefix

from conformance.compare import Pair

NUMBERS = re.compile(r'"(?:[^"\\]|\\.)*"?|-?\b(?:0x[0-9a-f]+|\d+)\b')
LAST_NAME = re.compile(r"\b(?:nla_type=(\w+)|([A-Z]\w+|[a-z_0-9]+)=)")
SELECTING_CONSTANTS = re.compile(
    r"(?:ioctl|[gs]etsockopt|prctl|bpf|fcntl\d*|keyctl)\(.*?([A-Z]\w+)")
BEFORE, AFTER = 70, 110


def first_difference(pair: Pair) -> int:
    """Where the first word that differs begins."""
    same = commonprefix([pair.strace, pair.ours])
    return len(re.sub(r"[\w-]*$", "", same[-80:])) + max(len(same) - 80, 0)


def kind_of(pair: Pair) -> tuple[str, ...]:
    at = first_difference(pair)
    selected = SELECTING_CONSTANTS.match(pair.strace)
    names = LAST_NAME.findall(pair.strace[:at])
    starts = (re.sub(r"[A-Z]\w+", "C", NUMBERS.sub("N", line[at:at + 60]))[:2]
              for line in (pair.strace, pair.ours))
    last_name = "".join(names[-1]) if names else ""
    return (pair.name, selected[1] if selected else "", last_name, *starts)


def describe(wrong: list[Pair], most: int) -> str:
    """The shortest example of each kind of difference, cut to the part that differs."""
    kinds: dict[tuple[str, ...], list[Pair]] = defaultdict(list)
    for pair in wrong:
        kinds[kind_of(pair)].append(pair)
    commonest = sorted(kinds, key=lambda kind: -len(kinds[kind]))[:most]
    lines = []
    for kind in sorted(commonest):
        pair = min(kinds[kind], key=lambda pair: len(pair.strace))
        at = first_difference(pair)
        same = pair.strace[:at]
        same = same if at < BEFORE + 45 else f"{same[:44]}…{same[-BEFORE:]}"
        lines += [f"{len(kinds[kind])}x {same}", f"  strace {pair.strace[at:at + AFTER]}",
                  f"  ours   {pair.ours[at:at + AFTER]}"]
    return "\n".join(lines)
