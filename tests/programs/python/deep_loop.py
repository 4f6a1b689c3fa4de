"""Prints the nanoseconds that each of N calls takes, from under 30 Python frames."""

import os
import sys
import time


def loop(calls):
    began = time.perf_counter_ns()
    for _ in range(calls):
        os.getppid()
    print((time.perf_counter_ns() - began) / calls)


def recurse(calls, depth=27):
    return recurse(calls, depth - 1) if depth else loop(calls)


def chain():
    """Functions of 25 lines each, four to a file."""
    callee = loop
    body = "".join(f" step = calls + {line}\n" for line in range(24))
    for number in range(28):
        names = {"callee": callee}
        source = f"def level_{number}(calls):\n{body} callee(calls)"
        exec(compile(source, f"/{number // 4}{__file__}", "exec"), names)
        callee = names[f"level_{number}"]
    return callee


outermost = chain() if sys.argv[2] == "different" else recurse
outermost(int(sys.argv[1]))
