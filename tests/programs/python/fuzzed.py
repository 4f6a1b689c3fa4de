"""Blocks in several kinds of frames, for tests/fuzz/runtime_fuzzer.cpp."""

import asyncio
import sys
import threading

arrived = threading.Semaphore(0)


def block():
    arrived.release()
    threading.Event().wait()


def descend(depth):
    return descend(depth - 1) if depth else block()


def in_generator():
    yield descend(2)


def größe_测量(_):
    try:
        return [next(in_generator())
                for _ in range(1)]
    finally:
        arrived.release()


def through_c():
    sorted([1], key=größe_测量)


async def in_coroutine(depth):
    await in_coroutine(depth - 1) if depth else block()


jobs = [lambda: descend(8), through_c, lambda: asyncio.run(in_coroutine(2))]
for job in jobs:
    threading.Thread(target=job, daemon=True).start()
    arrived.acquire()
print("descend in_generator in_coroutine größe_测量", flush=True)
sys.stdin.read()
