"""The known differences in known/*.txt, which docs/differences.md explains:

    SYSCALL[,SYSCALL...] [@32|@64|@OPTION] [TEXT|/REGEX...]: the reason

Each TEXT or REGEX must occur in one tracer's line. @OPTION is a word of the tracers' options.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from conformance.compare import Pair
from conformance.exceptions import reasoned_lines

REQUEST = re.compile(r"(ioctl\([^,]*, (?:\w+ /\* )?)"  # -X verbose puts the names in a comment.
                     r"((?:_IOC\(.*?\)|[A-Z]\w*(?:\(.*?\))?| or )+)(.*)")


@dataclass(frozen=True)
class Known:
    syscalls: list[str]
    conditions: list[str]

    def covers(self, pair: Pair, tags: set[str]) -> bool:
        def holds(word: str) -> bool:
            pattern = word[1:] if word.startswith("/") else re.escape(word)
            lines = pair.strace, pair.ours
            return word in tags or any(re.search(pattern, line) for line in lines)

        return pair.name in self.syscalls and all(map(holds, self.conditions))


def known_differences() -> list[Known]:
    return [Known(words[0].split(","), words[1:])
            for path in sorted((Path(__file__).parent / "known").glob("*.txt"))
            for words in reasoned_lines(path)]


def differs_by_release(pair: Pair) -> bool:
    """Whether an ioctl differs only in names that one release of the kernel's headers lacks."""
    theirs, ours = REQUEST.match(pair.strace), REQUEST.match(pair.ours)
    if not theirs or not ours or theirs.group(1, 3) != ours.group(1, 3):
        return False
    is_dropped = theirs[2].startswith("_IOC(") and not ours[2].startswith("_IOC(")
    return is_dropped or bool(set(theirs[2].split(" or ")) & set(ours[2].split(" or ")))
