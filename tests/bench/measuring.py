"""Rounds, medians and bars."""

import random
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
Figures = dict[str, float]


def time_and_memory(*command: str | Path, folder: Path | None = None) -> Figures:
    """The wall time and peak memory of a command that must succeed."""
    # A child of this process would start with Python's memory as its peak; one of time does not.
    began = time.perf_counter()
    result = subprocess.run(["time", "-f", "%M", *command], cwd=folder, stderr=subprocess.PIPE,
                            check=True)
    return {"seconds": time.perf_counter() - began, "MiB": int(result.stderr.split()[-1]) / 1024}


def median_and_error(values: list[float]) -> tuple[float, float]:
    """The median, and its standard error by the bootstrap."""
    dice = random.Random(1)
    again = [statistics.median(dice.choices(values, k=len(values))) for _ in range(500)]
    return statistics.median(values), statistics.pstdev(again)


@dataclass(frozen=True)
class Bar:
    """A goal. Missing one is listed, and fails nothing."""

    goal: float
    at_least: bool = False

    def met_by(self, value: float) -> bool:
        return value >= self.goal if self.at_least else value <= self.goal

    def judge(self, value: float) -> str:
        verdict = "ok" if self.met_by(value) else "MISSED"
        return f"goal {'>=' if self.at_least else '<='} {self.goal:g}: {verdict}"


@dataclass
class Bench:
    """The settings of one run, and what it missed."""

    rounds: int | None
    scale: float
    only: list[str]
    baseline: str
    missed: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)

    def count(self, full: int) -> int:
        """A scaled number of calls; a multiple of the file loop's four."""
        return max(1, int(full * self.scale) // 4) * 4

    def samples(self, items: Mapping[str, Item], measure: Callable[[Item], Figures],
                rounds: int) -> dict[str, dict[str, list[float]]]:
        """Measures every item in each round, starting one further on, so that drift hits all."""
        samples: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in items}
        order = list(items)
        for _ in range(self.rounds or rounds):
            for name in order:
                for figure, value in measure(items[name]).items():
                    samples[name][figure].append(value)
            order = order[1:] + order[:1]
        return samples

    def medians(self, items: Mapping[str, Item], measure: Callable[[Item], Figures],
                rounds: int) -> dict[str, Figures]:
        return {name: {figure: statistics.median(values) for figure, values in figures.items()}
                for name, figures in self.samples(items, measure, rounds).items()}

    def show(self, label: str, value: float, unit: str, bar: Bar | None = None,
             detail: str = "") -> None:
        verdict = bar.judge(value) if bar else ""
        print(f"  {label:<34} {value:9.2f} {unit:<8} {detail:<24} {verdict}".rstrip(), flush=True)
        if bar and not bar.met_by(value):
            self.missed.append(label)
