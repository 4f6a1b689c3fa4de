"""A module that computes as it is imported."""

import time


def build_index():
    total, until = 0, time.thread_time() + 0.4
    while time.thread_time() < until:
        for number in range(200_000):
            total += number * number
    return total


INDEX = build_index()
