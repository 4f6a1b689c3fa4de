"""Known differences from strace, listed in programs/NAME.exceptions:

    SYSCALL [@32|@64] [@alone] [TEXT...]: the reason

@alone means the run without strace. Each TEXT must occur in one tracer's line. Signals and exits
are `signal-line` and `exit-line`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .compare import Pair

PROGRAMS = Path(__file__).parent / "programs"


def reasoned_lines(path: Path) -> Iterator[list[str]]:
    """The words before the reason on each line of a list."""
    for line in path.read_text().splitlines():
        if line.strip() and not line.startswith("#"):
            words, _, reason = line.partition(": ")
            if not reason.strip():
                raise SystemExit(f"{path}: no reason after a colon in {line!r}")
            yield words.split()


@dataclass(frozen=True)
class Excuse:
    syscall: str
    conditions: list[str]

    def covers(self, pair: Pair, tags: set[str]) -> bool:
        return pair.name == self.syscall and all(
            word in tags if word.startswith("@") else word in pair.strace or word in pair.ours
            for word in self.conditions)


def excuses_of(program: str) -> list[Excuse]:
    path = PROGRAMS / f"{program}.exceptions"
    return [Excuse(words[0], words[1:]) for words in reasoned_lines(path)] if path.exists() else []
