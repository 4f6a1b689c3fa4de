"""The verifier accepts the programs whichever sources are on, and keeps its own ranges sound.

PFX_EVERY_COMBINATION=1 tries all of them, and not only enough for each pair to meet.
"""

import itertools
import os

import pytest

from support import trace

OUTPUTS = ["-q", "-c", "--format=json"]
SOURCES = ["-k", "-yy -Y", "--where=fd>0||path~'/etc/*'", "--why", "--io-uring", "--cgroup",
           "-e%faults,all", "--report=time --record=time.pfx", "--report=failures,requests"]
# Any two sources are on together, off together, and each on alone. The reports go
# together, since their own tests load each alone.
PAIRWISE = ["000000000", "111111000", "111000111", "100110111", "010101100", "001011011"]


def combinations():
    if os.environ.get("PFX_EVERY_COMBINATION"):
        rows = itertools.product(OUTPUTS, itertools.product("01", repeat=len(SOURCES)))
    else:
        rows = [*zip(itertools.cycle(reversed(OUTPUTS)), PAIRWISE),
                ("--format=json", "1" * len(SOURCES))]
    return [" ".join([output, *(source for source, is_on in zip(SOURCES, row) if is_on == "1")])
            for output, row in rows]


def check_loading(options, cgroup, **keywords):
    words = options.replace("--cgroup", f"--cgroup={cgroup.path} --timeout=100ms").split()
    environment = {**os.environ, "PFX_TRACE_STRICT_VERIFIER": "1", "PFX_TRACE_DEBUG": "1"}
    result = trace("-f", *words, "head", "-c1", "/etc/passwd", env=environment, **keywords)
    assert result.text or "--cgroup" in options


@pytest.mark.needs("linux_7", "io_uring")
@pytest.mark.parametrize("path", ["plain", "perf", "copies"])
@pytest.mark.parametrize("options", combinations())
def test_each_way_of_attaching_loads(options, path, cgroup, monkeypatch):
    monkeypatch.setenv("PFX_TRACE_HOOKS", path)
    check_loading(options, cgroup)
