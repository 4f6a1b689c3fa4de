"""Prints the nanoseconds that each of N calls takes, from under 30 different Python frames."""

import os
import sys
import time


def loop(calls):
    began = time.perf_counter_ns()
    for _ in range(calls):
        os.getppid()
    print((time.perf_counter_ns() - began) / calls)


def make_caller(number, callee):
    """Its line table is as long as that of a function of some 25 lines."""
    body = "".join(f" step = calls + {line}\n" for line in range(24))
    names = {"callee": callee}
    exec(compile(f"def level_{number}(calls):\n{body} callee(calls)", f"/{number}{__file__}", "exec"),
         names)
    return names[f"level_{number}"]


outermost = loop
for level in range(28):
    outermost = make_caller(level, outermost)
outermost(int(sys.argv[1]))
