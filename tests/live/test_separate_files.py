"""Each file of -ff reads correctly without the others."""

import re
import sys
from pathlib import Path

from support import program, run_tracer

TWO_PACES = """
import os, threading, time
def work(pause, times):
    for _ in range(times):
        os.getppid()
        time.sleep(pause)
threading.Thread(target=work, args=(0.01, 20)).start()
threading.Timer(0.3, os.execv, ["/bin/true", ["true"]]).start()
work(0.1, 600)
"""


def test_relative_times_count_from_the_line_above_in_the_same_file():
    run_tracer("-ff", "-oout", "--timestamps=unix,ns", "--relative-timestamps=ns",
               "-egetppid,execve", sys.executable, "-c", TWO_PACES)
    files = list(Path().glob("out.*"))
    assert len(files) == 3
    for path in files:
        latest = None
        for line in path.read_text().splitlines():
            time, elapsed = (int(number.replace(".", "")) for number in
                             re.match(r"(\S+) \(\+ *(\S+)\)", line).groups())
            assert elapsed == max(time - (latest or time), 0), (path, line)
            latest = max(time, latest or time)


def test_a_reused_id_adds_to_its_file_and_an_earlier_trace_is_replaced():
    result = run_tracer("-ff", "-oout", "-e", "none", "--record", "calls",
                        program("same_pid_twice"))
    path = Path(f"out.{result.stdout.split()[0]}")
    assert path.read_text() == "+++ exited with 0 +++\n" * 2
    run_tracer("-ff", "-oout", "--replay", "calls")
    assert path.read_text() == "+++ exited with 0 +++\n" * 2
