"""Measures pfx-trace and prints each figure beside its goal.

Exits with 1 if a figure is worse than the last release's, or a tracer's output is wrong.

    make bench                                       everything
    make bench BENCH='calls --only stream,summary'   two ratios
"""

import argparse
import os
import platform
import sys
import time

from support import end_children

from .budget import budget
from .calls import calls, peers, preemptible
from .contenders import CONTENDERS
from .crowds import crowds
from .load import growth, stall, sustained
from .losses import losses, minute
from .measuring import Bench
from .overhead import memory, startup
from .release import release
from .replay import merge, replay
from .reports import reports
from .requests import requests
from .sampling import sampling
from .servers import nginx, postgres, redis
from .soak import soak
from .stacks import stacks
from .uring import uring
from .waiting import blocked, why

SECTIONS = {section.__name__: section for section in [
    release, calls, preemptible, peers, redis, nginx, postgres, memory, startup, sustained, losses,
    minute, stall, growth, crowds, replay, merge, reports, requests, stacks, sampling, why, blocked,
    uring, budget, soak]}


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--only", type=lambda text: text.split(","), default=[],
                        help=f"contenders, with commas: {', '.join(CONTENDERS)}")
    parser.add_argument("--rounds", type=int, help="in place of each section's own number")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of calls")
    parser.add_argument("--baseline", required=True, help="the build that `release` compares with")
    arguments = parser.parse_args()
    if unknown := (set(arguments.sections) - set(SECTIONS)) | set(arguments.only) - set(CONTENDERS):
        parser.error(f"unknown: {', '.join(unknown)}")

    bench = Bench(arguments.rounds, arguments.scale, arguments.only, arguments.baseline)
    print(f"Linux {platform.release()}, {platform.machine()}, {len(os.sched_getaffinity(0))} CPUs, "
          f"load {os.getloadavg()[0]:.1f}; medians of interleaved rounds")
    for name in arguments.sections or SECTIONS:
        print(f"\n{name}: {SECTIONS[name].__doc__}", flush=True)
        began = time.monotonic()
        try:
            SECTIONS[name](bench)
        except (AssertionError, TimeoutError) as error:
            print(f"  FAILED: {error or 'a check of the output'}")
            bench.failed.append(name)
        finally:
            end_children()
        print(f"  ({time.monotonic() - began:.0f} s)")
    print(f"\nShort of the goal: {'; '.join(bench.missed) or 'nothing'}")
    print(f"Failed: {'; '.join(bench.failed) or 'nothing'}")
    return 1 if bench.failed else 0


if __name__ == "__main__":
    sys.exit(main())
