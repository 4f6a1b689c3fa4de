"""The known differences in known/, which docs/differences.md explains. A line of each list is:

    SYSCALL[,SYSCALL...] [@32|@64|@OPTION] [TEXT|/REGEX...]: the reason

Each TEXT or REGEX must occur in one tracer's line; after `strace:` or `ours:`, in that tracer's.
@OPTION is a word of the tracers' options. But requests.txt has the names that one tracer lacks:

    strace|ours NAME...: the reason

The quick seed must meet every line of general.txt and every name of requests.txt. It cannot use
rare.txt, which holds what only longer runs meet, and need not meet machine.txt.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from conformance.compare import Pair
from conformance.exceptions import reasoned_lines

FOLDER = Path(__file__).parent / "known"
REQUEST = re.compile(r"(ioctl\([^,]*, (?:\w+ /\* )?)"  # -X verbose puts the names in a comment.
                     r"((?:_IOC\(.*?\)|[A-Z]\w*(?:\(.*?\))?| or )+)(.*)")


@dataclass(frozen=True)
class Known:
    words: tuple[str, ...]

    def covers(self, pair: Pair, tags: set[str]) -> bool:
        def holds(word: str) -> bool:
            side, text = re.fullmatch(r"(?:(strace|ours):)?(.*)", word).groups()
            pattern = text[1:] if text.startswith("/") else re.escape(text)
            lines = [getattr(pair, side)] if side else [pair.strace, pair.ours]
            return word in tags or any(re.search(pattern, line) for line in lines)

        return pair.name in self.words[0].split(",") and all(map(holds, self.words[1:]))


def lone_names(pair: Pair) -> set[str]:
    """If an ioctl differs in nothing else: each name that one tracer lacks, after who has it."""
    theirs, ours = REQUEST.match(pair.strace), REQUEST.match(pair.ours)
    if not theirs or not ours or theirs.group(1, 3) != ours.group(1, 3):
        return set()
    strace, own = ({name for name in request[2].split(" or ") if not name.startswith("_IOC(")}
                   for request in (theirs, ours))
    return {f"strace {name}" for name in strace - own} | {f"ours {name}" for name in own - strace}


class Exceptions:
    """Excuses lines, and remembers which exceptions it has needed."""

    def __init__(self, with_rare: bool) -> None:
        def listed(name: str) -> list[Known]:
            return [Known(tuple(words)) for words in reasoned_lines(FOLDER / name)]

        general = listed("general.txt")
        self.known = general + listed("machine.txt") + (listed("rare.txt") if with_rare else [])
        self.names = {f"{side} {name}" for side, *names in reasoned_lines(FOLDER / "requests.txt")
                      for name in names}
        self.unused = {*self.names, *(" ".join(known.words) for known in general)}

    def excuse(self, pair: Pair, tags: set[str]) -> bool:
        names = lone_names(pair)
        used = names if names and names <= self.names else {
            " ".join(known.words) for known in self.known if known.covers(pair, tags)}
        self.unused -= used
        return bool(used)
