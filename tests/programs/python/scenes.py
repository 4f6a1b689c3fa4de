"""Reaches mark() in every way that the interpreter has."""

import asyncio
import ctypes
import gc
import importlib.util
import os
import signal
import sys
import threading

from marks import mark


def generator():
    try:
        yield mark()
    except KeyError:
        yield mark()


def delegating():
    yield from generator()


async def leaf():
    await asyncio.sleep(0)
    mark()


async def coroutine():
    await leaf()


class Shape:
    def __init__(self):
        mark()

    def __del__(self):
        mark()

    def __getitem__(self, _):
        return mark()


def größe_大きさ():
    mark()


def deep(depth):
    return deep(depth - 1) if depth else mark()


def deep_through_c(depth):
    return next(map(deep_through_c, [depth - 1])) if depth else mark()


def callbacks():
    libc = ctypes.CDLL(None)
    compare = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    libc.qsort((ctypes.c_int * 2)(), 2, 4, compare(lambda *_: mark() or 0))

    # The thread gets a state of its own for each callback, and has none between them.
    start = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: mark())
    for _ in range(3):
        thread = ctypes.c_ulong()
        libc.pthread_create(ctypes.byref(thread), None, start, None)
        libc.pthread_join(thread, None)


def threads():
    gate = threading.Barrier(40)
    crowd = [threading.Thread(target=lambda depth=depth: (gate.wait(), deep(depth)))
             for depth in range(gate.parties)]
    for thread in crowd:
        thread.start()
    for thread in crowd:
        thread.join()


def fork():
    if os.fork() == 0:
        mark()
        os._exit(0)
    os.wait()


def reused_addresses():
    """Each function is freed before the next is made, and they differ in one part at a time."""
    for number in range(90):
        name, file, gap = ((number if number % 3 == part else 0) + 10 for part in range(3))
        names = {"mark": mark}
        exec(compile(f"def made_{name}():" + "\n" * gap + " mark()", f"<{file}>", "exec"), names)
        names[f"made_{name}"]()
        names.clear()
        gc.collect(0)


def imported(folder):
    path = os.path.join(folder, os.fsdecode(b"caf\xc3\xa9-\xff.py"))
    with open(path, "w") as source:
        source.write("from marks import mark\n" + "long = [1, 2] + [len(__name__)]\n\n" * 1500
                     + "mark()\n")
    spec = importlib.util.spec_from_file_location("module", path)
    spec.loader.exec_module(importlib.util.module_from_spec(spec))


def main():
    steps = delegating()
    next(steps)
    steps.throw(KeyError)
    asyncio.run(coroutine())
    # The interpreter takes shorter ways once code has run often.
    for _ in range(70):
        Shape()[0]
    größe_大きさ()
    [sorted([1], key=lambda _: mark()) for _ in range(2)]
    deep(900)
    deep_through_c(150)
    callbacks()
    threads()
    signal.signal(signal.SIGUSR1, lambda *_: mark())
    signal.raise_signal(signal.SIGUSR1)
    fork()
    forking = threading.Thread(target=fork)
    forking.start()
    forking.join()
    reused_addresses()
    imported(sys.argv[1])


main()
