"""Reads the stacks that -k prints."""

import re
from dataclasses import dataclass

from .build import ROOT
from .lines import Trace

SOURCE = ROOT / "tests/programs/stacks.c"
PLAIN = ["innermost", "outer", "main", "_start"]  # The stack of its `plain` scenario.
MARKED = "close(4242)"
# From glibc 2.41, a wrapper such as close makes its call through these.
CANCELLATION = r"_*(?:internal_)?syscall_cancel\w*"
FRAME = re.compile(r" > (?P<module>[^(]*)\((?P<function>.*?)(?:\+0x[0-9a-f]+)?\) "
                   r"\[(?P<address>0x[0-9a-f]+|0)\](?: at (?P<source>\S+))?(?P<rest>.*)")


@dataclass(frozen=True)
class Frame:
    module: str
    function: str  # For a cut, the whole line.
    address: int = 0
    source: str | None = None
    rest: str = ""


def parse_frame(line: str) -> Frame:
    if found := FRAME.fullmatch(line):
        return Frame(found["module"], found["function"], int(found["address"], 16),
                     found["source"], found["rest"].strip())
    return Frame("", line.removeprefix(" > "))


def without_cancellation(text: str) -> str:
    """Drops those frames from stacks, plain or folded, so that a test fits any glibc."""
    return re.sub(rf"^ > [^(\n]*\({CANCELLATION}.*\n|;{CANCELLATION}", "", text, flags=re.MULTILINE)


def stacks_of(run: Trace, call: str = MARKED, whole: bool = False) -> list[list[Frame]]:
    """The stack under each line that holds this text; unless `whole`, without cancellation."""
    stacks: list[list[Frame]] = []
    wanted = False
    begun: dict[str, str] = {}  # by thread: a call that is preempted for long has two lines
    for line in (run.text if whole else without_cancellation(run.text)).split("\n"):
        if not line.startswith(" > "):
            thread = line.partition(" ")[0]
            if line.endswith("<unfinished ...>"):
                begun[thread] = line
            elif " resumed>" in line:
                line = begun.pop(thread, "") + line
            wanted = call in line and not line.endswith("<unfinished ...>")
            stacks += [[]] if wanted else []
        elif wanted:
            stacks[-1].append(parse_frame(line))
    return stacks


def own_functions(stack: list[Frame], module: object) -> list[str]:
    return [frame.function for frame in stack if frame.module == str(module)]


def line_of(mark: str) -> int:
    """The line of stacks.c that ends with "// line: MARK"."""
    lines = SOURCE.read_text().split("\n")
    return next(at for at, line in enumerate(lines, 1) if line.endswith(f"// line: {mark}"))
