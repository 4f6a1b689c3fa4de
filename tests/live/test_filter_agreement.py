"""Any mix of filters keeps the same calls in the stream, in the kernel's summary and in a replay.

The expected calls come from applying the filters, as this file restates them, to what the program
is known to do. PFX_SEED chooses other mixes.
"""

import os
import random
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest

from support import Tracer, attach, blocked_in, program, start, trace, wait_for


class Made(NamedTuple):
    name: str
    error: str | None = None
    path: str | None = None
    fd: int | None = None
    slow: bool = False


MADE = [
    *(call for path, fd in (("one", 70), ("two", 71)) for call in (
        Made("dup3", None, path, fd), Made("write", "EBADF", path, fd),
        Made("chdir", "ENOTDIR", path))),
    Made("dup3", "EBADF", None, 72), Made("write", "EBADF", None, 72),
    Made("chdir", "ENOENT", "missing"), Made("ppoll", None, "two", 71),
    Made("nanosleep", slow=True), Made("rt_sigtimedwait", "EAGAIN", slow=True),
]
NAMES = sorted({call.name for call in MADE})


def random_filters(dice):
    """Options, each with the test that it stands for."""
    names = dice.sample(NAMES, dice.randint(3, len(NAMES)))
    errors = dice.sample(["EBADF", "ENOTDIR", "ENOENT", "EAGAIN"], 2)
    path, fd = dice.choice(["one", "two", "missing"]), dice.choice([70, 71, 72])
    kinds = [
        [(["-z"], lambda call: not call.error), (["-Z"], lambda call: call.error),
         (["--errno", ",".join(errors)], lambda call: call.error in errors),
         (["--errno", "!" + ",".join(errors)], lambda call: call.error not in [None, *errors])],
        [(["-P", path], lambda call: call.path == path),
         (["--trace-fds", fd], lambda call: call.fd == fd),
         (["--slower-than", "200ms"], lambda call: call.slow)],
        [(["-s", dice.choice([0, 1, 32])], lambda call: True)],
    ]
    return [(["-e", ",".join(names)], lambda call: call.name in names),
            *(dice.choice(kind) for kind in kinds if dice.random() < 0.6)]


def counted_lines(run):
    return Counter((line["name"], line.get("error")) for line in run.json("syscall"))


def counted_rows(run):
    counts = Counter()
    for row in run.json("summary"):
        counts[row["name"], None] += row["calls"] - row["errors"]
        counts.update({(row["name"], error): calls for error, calls in row["errnos"].items()})
    return +counts


@pytest.fixture(autouse=True)
def files(clean_slate):
    for name in "one", "two":
        Path(name).write_text("x")


def test_random_filters_agree():
    dice = random.Random(int(os.environ.get("PFX_SEED", 1)))
    command = program("mixed_calls")
    trace("-y", "-s", 64, "--record", "all.pfx", command, to_file=False)
    kept = 0
    for _ in range(16):
        filters = random_filters(dice)
        options = ["--format=json", *(word for words, _ in filters for word in words)]
        expected = Counter((call.name, call.error) for call in MADE
                           if all(passes(call) for _, passes in filters))
        stream, summary = Tracer(*options, command), Tracer(*options, "-c", command)
        assert counted_lines(stream.wait()) == expected, options
        assert counted_rows(summary.wait()) == expected, options
        assert counted_lines(trace(*options, "--replay", "all.pfx")) == expected, options
        assert counted_rows(trace(*options, "-c", "--replay", "all.pfx")) == expected, options
        kept += expected.total()
    assert kept > 16


@pytest.mark.parametrize("option", ["-Ptwo", "--trace-fds=71"])
def test_a_descriptor_past_the_string_limit_still_matches(option):
    assert len(trace("-s1", option, "-e", "ppoll", program("mixed_calls")).calls()) == 1


def test_a_call_from_before_the_attach_is_judged_slow_once():
    target = start(sys.executable, "-c", "import os, time; os.read(0, 1); time.sleep(1.5)")
    wait_for(lambda: blocked_in(target.pid, 0))
    tracer = attach("--slower-than", "1s", "--syscall-limit", 1, "-p", target.pid)
    target.send()
    assert [call.name for call in tracer.wait().calls()] == ["clock_nanosleep"]
