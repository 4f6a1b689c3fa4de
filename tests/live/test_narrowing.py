"""Replays that are narrowed by process, name, container and time."""

import datetime
import os
import shutil

import pytest
from support import attach, program, run_tracer, trace
from support.puppet import Puppet, marks

WEB, DB = "a1" * 32, "b2" * 32


def replay(*arguments):
    return trace("--replay", "all.pfx", *arguments)


def test_threads_are_chosen_as_a_live_trace_would(cgroup):
    web, db = Puppet(cgroup.child(f"docker-{WEB}.scope")), Puppet(cgroup.child(f"libpod-{DB}"))
    recorder = attach("--record", "all.pfx", "--cgroup", cgroup.path, to_file=False)
    web.mark(1), db.mark(2)
    worker = web.mark(3, "thread", "worker-1")
    child = web.mark(4, "fork")
    db.do("name", "renamed")
    db.mark(5)
    db.do("name", "again")
    db.mark(6)
    recorder.interrupt()

    for options, expected in [
            (["-p", web.pid], [1, 3]), (["-f", "-p", web.pid], [1, 3, 4]),
            (["--tree", web.pid], [1, 3, 4]), (["-p", f"{child},{db.pid}"], [2, 4, 5, 6]),
            (["-p", "again"], [6]), (["--tid", worker], [3]), (["--tid", web.pid], [1]),
            (["--comm", "work*"], [3]), (["--comm", "renamed"], [5]),
            (["--comm", "puppet"], [1, 2, 3, 4]), (["--container", DB], [2, 5, 6]),
            (["--container", WEB[:6], "--comm", "w*"], [3]),
            (["--exclude-pid", web.pid], [2, 4, 5, 6])]:
        assert marks(replay(*options)) == expected, options
    rows = replay("-p", child, "--summary-by", "process", "--format", "json").json("summary")
    assert {row["pid"] for row in rows} == {child}
    assert {line["pid"] for line in replay("-p", db.pid, "--format", "json").json()} == {db.pid}
    assert f"puppet ({web.pid})" in replay("-p", "absent").stderr
    assert DB[:12] in replay("--container", "absent").stderr


def test_a_program_is_chosen_from_the_call_after_its_execve():
    shutil.copy("/bin/true", "chosen")
    trace("--record", "all.pfx", "-f", "sh", "-c", "./chosen; /bin/true; exit")
    whole = replay().calls()
    [tid] = [call.tid for call in whole if call.args.startswith('"./chosen", [')]
    names = [call.name for call in whole if call.tid == tid]
    chosen = replay("--comm", "chosen")
    assert [call.name for call in chosen.calls()] == names[names.index("execve") + 1:]
    assert chosen.text.count("+++ exited") == 1


@pytest.fixture
def times():
    """Records marks 1 to 3, and gives a Unix time between each pair."""
    puppet = Puppet(None, program("puppet"))
    recorder = attach("--record", "all.pfx", "-p", puppet.pid, to_file=False,
                      env={**os.environ, "TZ": "XXX-5:30"})
    between = []
    for number in 1, 2, 3:
        puppet.mark(number)
        between.append(datetime.datetime.now(datetime.timezone.utc))
    recorder.interrupt()
    return between[:2]


def test_times_in_every_spelling(times):
    zone = datetime.timezone(datetime.timedelta(hours=5, minutes=30))
    for spell in [lambda time: f"{time.astimezone(zone):%H:%M:%S.%f}",
                  lambda time: f"{time.astimezone(zone):%Y-%m-%d %H:%M:%S.%f}",
                  lambda time: f"{time:%Y-%m-%dT%H:%M:%S.%fZ}",
                  lambda time: time.astimezone(zone).isoformat(),
                  lambda time: f"{time.timestamp():.6f}"]:
        first, second = map(spell, times)
        assert marks(replay("--since", first)) == [2, 3], first
        assert marks(replay("--until", second)) == [1, 2]
        assert marks(replay("--since", first, "--until", second)) == [2]
    assert marks(replay("--since", "+0", "--until", "+1h")) == [1, 2, 3]
    late = replay("--since", "+1h")
    assert late.text == "" and "nothing was recorded after" in late.stderr


def test_a_narrowed_replay_can_be_kept(times):
    since = ["--since", f"{times[0].timestamp():.6f}"]
    trace("--replay", "all.pfx", *since, "--record", "part.pfx", to_file=False)
    assert trace("--replay", "part.pfx", "-tt").text == replay(*since, "-tt").text


@pytest.mark.parametrize("options, cause", [
    (["--since", "25:00"], "expected a time"), (["--since", "90"], "+90s"),
    (["--until", "2026-02-30 10:00"], "expected a time"),
    (["--since", "+2s", "--until", "+1s"], "before --since"),
    (["--until", "2001-01-01"], "before the recording began"),
    (["--record", "./all.pfx"], "would overwrite")])
def test_bad_times_are_refused(options, cause):
    trace("--record", "all.pfx", "true")
    result = run_tracer("--replay", "all.pfx", *options)
    assert result.status == 1 and cause in result.text
