"""Makes a call whose path holds a number, and tells Python's own stack under that number."""

import itertools
import json
import os
import sys
import traceback

numbers = itertools.count()


def stack_from(frame):
    return [[entry.f_code.co_name, entry.f_code.co_filename, line]
            for entry, line in traceback.walk_stack(frame)]


def tell(path, stack):
    with open(os.environ["MARKS"], "a") as marks:
        marks.write(json.dumps([path, stack]) + "\n")


def mark():
    path = f"/mark/{os.getpid()}/{next(numbers)}"
    tell(path, (os.access(path, 0), stack_from(sys._getframe()))[1])
