"""Times of day when the machine's clock is set."""

import re
import time

from support import attach, trace
from support.puppet import Puppet


def test_times_of_day_follow_the_clock_in_a_trace_and_in_its_replay():
    puppet = Puppet()
    tracer = attach("-ttt", "-e", "close", "--record", "trace.pfx", "-p", puppet.pid)
    spans = []
    for step in 0, 86400, -86400:
        time.clock_settime(time.CLOCK_REALTIME, time.time() + step)
        time.sleep(1)
        before = time.time()
        puppet.mark(1)
        spans.append((before - 0.01, time.time() + 0.01))
        time.sleep(1)
    live = tracer.interrupt().text
    shown = [float(stamp) for stamp in re.findall(r"([\d.]+) close\(4001", live)]
    assert [low < stamp < high for stamp, (low, high) in zip(shown, spans)] == [True] * 3
    assert trace("-ttt", "--replay", "trace.pfx").text == live

    # With itself as a second node, each line comes twice, at its own time of day.
    merged = trace("-ttt", "--replay", "trace.pfx", "--replay", "trace.pfx").text
    assert [float(stamp) for stamp in re.findall(r"([\d.]+) close\(4001", merged)] == [
        stamp for stamp in shown for _ in range(2)]
