"""--blocked on Java's locks, against the JVM's own answer. PFX_SEED chooses other scenes."""

import os
import random
import re
from pathlib import Path

import pytest

from support import start, trace, wait_for
from support.blocked import children_of, look, name_of
from support.build import built, program
from support.cues import cue, run
from support.processes import blocked_in, spinning, threads_of
from support.runtimes import JDKS, SOURCES

pytestmark = pytest.mark.heavy

# See LockScene.java for the form.
EVERY_KIND = """
    mon-a:monitor1:enter:inflated1  mon-b:inflated1:enter:monitor1  mon-behind::enter:monitor1
    aqs-a:unfair1:lock:fair1  aqs-b:fair1:lock:write1  aqs-c:write1:try:unfair1
    mix-a:class1:lock:unfair2  mix-b:unfair2:enter:class1
    back-a:array1:wait:notified1  back-b:notified1:enter:array1
    sleeper:monitor2,monitor3,fair2,write2:sleep:  enters::enter:monitor2  polls::poll:monitor2
    reads::read:write2  waits::wait:monitor3  awaits::await:fair2
""".split()
ITS_CYCLES = {("mon-a", "mon-b"), ("aqs-a", "aqs-b", "aqs-c"), ("mix-a", "mix-b"),
              ("back-a", "back-b")}

# Each with the first and the last release that has it.
SETTINGS = {
    "wide": ("-XX:+UseParallelGC -XX:-UseCompressedOops -XX:-UseCompressedClassPointers", 17, 25),
    "compiled": ("-XX:+UseG1GC -Xmx31g -Xcomp -XX:-TieredCompilation "
                 "-XX:CompileCommand=quiet -XX:CompileCommand=compileonly,LockScene*::*", 17, 99),
    "shenandoah": ("-XX:+UseShenandoahGC -XX:+UnlockDiagnosticVMOptions "
                   "-XX:ShenandoahGCHeuristics=aggressive", 17, 99),
    "z": ("-XX:+UseZGC -XX:ZFragmentationLimit=0", 17, 99),
    "generational-z": ("-XX:+UseZGC -XX:+ZGenerational -XX:ZFragmentationLimit=0 "
                       "-XX:+UnlockExperimentalVMOptions -XX:LockingMode=2", 21, 23),
    "stack-locks": ("-XX:+UseSerialGC -XX:LockingMode=1", 23, 25),
    "compact": ("-XX:+UnlockExperimentalVMOptions -XX:+UseCompactObjectHeaders", 24, 99),
}


def settings_of_each_jdk():
    for jdk in JDKS:
        # A guest without Java still collects these tests.
        named = re.search(r"(?:java|openjdk)-(\d+)", str((jdk.values[0] / "java").resolve()))
        release = int(named[1]) if named else 17
        for name, (options, first, last) in SETTINGS.items():
            if first <= release <= last:
                yield pytest.param(jdk.values[0], options.split(), id=f"{jdk.id}-{name}")


def classes_of(name):
    return Path(built(f"tests/programs/java/{name}.class")).parent


def stage(jdk, actors, options=(), wrapper=()):
    """Returns the program and the JVM's pid, when every actor has gone to sleep."""
    java = start(*wrapper, jdk / "java", "-Xmx64m", "-XX:-UsePerfData", "-Xlog:disable", *options,
                 "-cp", classes_of("LockScene"), "LockScene", *actors)
    assert java.read_line() == ""
    pid = children_of(java.pid)[0] if wrapper else java.pid
    names = {actor.split(":")[0] for actor in actors}
    for tid in threads_of(pid):
        wait_for(lambda: not is_among(tid, names) or blocked_in(tid), "an actor to sleep")
    return java, pid


def is_among(tid, names):
    try:
        return name_of(tid) in names
    except (FileNotFoundError, ProcessLookupError):
        return False


def from_its_least(cycle):
    first = cycle.index(min(cycle))
    return tuple(cycle[first:] + cycle[:first])


def seen(pid):
    """By waiter, its holder and its lock; and the cycles."""
    result = look("-p", pid)
    assert "may be missing" not in result.stderr
    lines = result.json("blocked")
    cycles = {from_its_least([party["comm"] for party in line["cycle"]])
              for line in result.json("deadlock")}
    assert {line["comm"] for line in lines if line["deadlock"]} == set().union(*cycles)
    waits = {}
    for line in lines:
        if "lock" in line:
            [holder] = line["waits_for"]
            assert (line["relation"], holder["pid"]) == ("mutex", pid)
            waits[line["comm"]] = (holder["comm"], line["lock"])
    return waits, cycles


def cycles_among(holders):
    cycles = set()
    for name in holders:
        path = [name]
        while path[-1] in holders and holders[path[-1]] not in path:
            path.append(holders[path[-1]])
        if holders.get(path[-1]) == name:
            cycles.add(from_its_least(path))
    return cycles


def assert_agreement(java, looks):
    """The JVM is asked last, since that could change how it keeps its locks."""
    java.send("answer\n")
    words, deadlocked = (part.split() for part in java.read_line().split("|"))
    expected = {waiter: (owner, kind) for waiter, owner, kind in (w.split(":") for w in words)}
    holders = {waiter: owner for waiter, (owner, _) in expected.items()}
    for waits, cycles in looks:
        assert {waiter: (holder, re.fullmatch(r"<0x\w{16}> \(a ([^ )]+).*\)", lock)[1])
                for waiter, (holder, lock) in waits.items()} == expected
        assert cycles == cycles_among(holders)
        # Its list also has some that are merely stuck behind a cycle.
        for name in deadlocked:
            for _ in holders:
                name = holders[name]
            assert any(name in cycle for cycle in cycles)


def random_actors(dice, count):
    """Each holds up to three locks, and most want one that another holds."""
    kinds = ["monitor", "monitor", "inflated", "notified", "array", "unfair", "fair", "write"]
    held = [[f"{dice.choice(kinds)}{100 + 3 * actor + place}"
             for place in range(dice.randint(1, 3))] for actor in range(count)]
    actors = []
    for actor in range(count):
        # Small circles of neighbours make cycles likely.
        holder = dice.choice([other for other in range(count)
                              if other != actor and other // 4 == actor // 4])
        wanted = dice.choice(held[holder])
        is_monitor = not wanted.startswith(("unfair", "fair", "write"))
        ways = ["enter"] * 3 if is_monitor else ["lock", "lock", "try"]
        if wanted.startswith("write"):
            ways.append("read")
        if holder > actor:  # so it can have the lock before its holder does
            ways += ["wait", "poll"] if is_monitor else ["await"]
        actors.append([f"t{actor}", ",".join(held[actor]), dice.choice(ways + ["sleep"]), wanted])
    return [":".join(actor) for actor in actors]


@pytest.mark.parametrize("jdk", JDKS)
def test_every_kind_of_lock_as_jstack_has_it(jdk):
    java, pid = stage(jdk, EVERY_KIND)
    waits, cycles = seen(pid)
    text = trace("--blocked", "-p", pid)
    assert cycles == ITS_CYCLES
    assert "waits" not in waits and "awaits" not in waits
    assert sum(line.startswith("DEADLOCK") for line in text.text.splitlines()) == len(ITS_CYCLES)
    dump = run(jdk / "jstack", pid)
    for waiter, (_, lock) in waits.items():
        stack = dump.split(f'\n"{waiter}" #')[1].split("\n\n")[0]
        assert re.search(r"- (waiting to|parking to).* " + re.escape(lock), stack)
    assert_agreement(java, [(waits, cycles)])


@pytest.mark.parametrize("jdk, options", settings_of_each_jdk())
def test_random_scenes_before_and_after_objects_move(jdk, options):
    dice = random.Random(f"{os.environ.get('PFX_SEED', 1)} {options}")
    java, pid = stage(jdk, EVERY_KIND + random_actors(dice, 24), options)
    cue(java, "collect")
    looks = [seen(pid)]
    cue(java, "churn")
    assert_agreement(java, looks + [seen(pid)])


def test_objects_that_keep_moving_on_a_crowded_machine():
    java, pid = stage(Path("/usr/bin"), EVERY_KIND, SETTINGS["z"][0].split())
    cue(java, "churn")
    spinning(program("spinners"), "crowd", len(os.sched_getaffinity(0)))
    assert_agreement(java, [seen(pid) for _ in range(4)])


@pytest.mark.parametrize("jdk", JDKS)
@pytest.mark.parametrize("options", ["", SETTINGS["z"][0]], ids=["default", "z"])
def test_a_busy_program_has_no_deadlock_and_no_stranger_for_a_holder(jdk, options):
    java, pid = stage(jdk, ["holder:fair1:sleep:", "waiter::lock:fair1"], options.split())
    cue(java, "contend")
    for _ in range(2):
        waits, cycles = seen(pid)
        assert (waits.pop("waiter")[0], cycles) == ("holder", set())
        for waiter, (holder, _) in waits.items():
            assert holder != waiter and holder.split("-")[0] == waiter.split("-")[0]


def test_a_jvm_in_its_own_pid_namespace():
    java, pid = stage(Path("/usr/bin"), EVERY_KIND,
                      wrapper=["unshare", "--pid", "--fork", "--mount-proc"])
    assert_agreement(java, [seen(pid)])


def test_cycles_that_go_on_through_a_mutex_and_a_pipe():
    run("cc", "-shared", "-fPIC", SOURCES / "java/native_cycles.c", "-o", "native.so")
    java = start("java", "-XX:-UsePerfData", "-cp", classes_of("NativeCycles"), "NativeCycles",
                 Path("native.so").resolve())
    child = int(java.read_line())
    expected = {("wants-monitor", "wants-mutex"), ("child", "wants-lock", "wants-bytes")}
    wait_for(lambda: blocked_in(child) and seen(java.pid)[1] == expected, "both deadlocks")
