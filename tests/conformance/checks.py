"""One subject with one set of options: which runs it takes, and its verdict."""

import re
import shlex
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from . import compare
from .compare import Pair
from .exceptions import excuses_of
from .references import References
from .runs import Run, RunFailed, Subject, Threads, run

REAL_PROGRAM_BAR = 99.5
ALONE_ATTEMPTS = 3


@dataclass
class Verdict:
    subject: Subject
    mode: str
    pairs: list[Pair] = field(default_factory=list)
    error: str = ""
    wrong: list[Pair] = field(init=False)

    def __post_init__(self) -> None:
        excuses = excuses_of(self.subject.name) if self.subject.own else []
        tags = {f"@{self.subject.bits}", f"@{self.mode}"}
        self.wrong = [pair for pair in self.pairs if not pair.right
                      and not any(excuse.covers(pair, tags) for excuse in excuses)]

    @property
    def percent(self) -> float:
        return 100 - 100 * len(self.wrong) / len(self.pairs) if self.pairs else 0

    @property
    def passed(self) -> bool:
        return self.percent >= (100 if self.subject.own else REAL_PROGRAM_BAR)

    def describe(self, examples: int) -> str:
        """One line, then up to `examples` differences for each syscall."""
        title = (f"{'ok  ' if self.passed else 'FAIL'} {self.subject.name:<18} "
                 f"{self.subject.bits}-bit {self.mode:<8}")
        if self.error:
            return f"{title} {self.error}"
        excused = sum(not pair.right for pair in self.pairs) - len(self.wrong)
        lines = [f"{title} {self.percent:6.2f}% of {len(self.pairs)} lines"
                 + (f", {excused} excepted" if excused else "")]
        by_name: dict[str, list[Pair]] = defaultdict(list)
        for pair in self.wrong:
            by_name[pair.name].append(pair)
        for name, pairs in by_name.items() if examples else []:
            lines.append(f"  {name}: {len(pairs)} wrong")
            for pair in pairs[:examples]:
                lines.append(f"    strace    {pair.strace[:2000] or '(no line)'}")
                lines += [f"    older     {pair.older[:2000]}"] if pair.older else []
                lines.append(f"    pfx-trace {pair.ours[:2000] or '(no line)'}")
        return "\n".join(lines)


@dataclass(frozen=True)
class Check:
    subject: Subject
    options: str
    references: References
    also_alone: bool
    keep: Path | None

    def verdicts(self) -> list[Verdict]:
        mode = self.options or "default"
        try:
            pairs, seen = self._together()
            verdicts = [Verdict(self.subject, mode, pairs)]
            return verdicts + [self._alone(seen)] if self.also_alone else verdicts
        except RunFailed as error:
            return [Verdict(self.subject, mode, error=str(error))]

    def _run(self, strace: str | None, label: str) -> Run:
        name = re.sub(r"\s", "", f"{self.subject.name}-{self.subject.bits}{self.options}.{label}")
        return run(self.subject, shlex.split(self.options), strace,
                   self.keep / name if self.keep else None)

    def _together(self) -> tuple[list[Pair], list[Threads]]:
        """The pairs, and what a run without strace should look like.

        Where no one strace has the right text, that is our own, which the pairs have just judged.
        """
        current, system = self.references.current, self.references.system
        if not current:
            only = self._run(system, "system")
            return compare.loosely(only), [only.ours]
        first = self._run(current, "current")
        if self.subject.bits == 64:
            return compare.exactly(first), [first.strace]
        second = self._run(system, "system")
        return compare.by_either(first, second), [first.ours, second.ours]

    def _alone(self, seen: list[Threads]) -> Verdict:
        """A difference may be chance, so it calls for more runs of both kinds."""
        for attempt in range(ALONE_ATTEMPTS):
            if attempt:
                seen += self._together()[1]
            pairs = compare.across_runs(seen, self._run(None, "alone").ours)
            verdict = Verdict(self.subject, "alone", pairs)
            if verdict.passed:
                break
        return verdict
