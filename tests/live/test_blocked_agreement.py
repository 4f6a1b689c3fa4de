"""--blocked against random webs of waits, whose holders and deadlocks are known from their plans.

PFX_SEED chooses other webs.
"""

import itertools
import os
import random
import re
from pathlib import Path

import pytest

from support import program, start, threads_of, trace, wait_for

WATCHING = ["poll", "select", "epoll"]
WAYS = {
    "mutex": ["plain", "recursive", "checking", "robust", "orphan-robust", "pi", "pi", "robust-pi"],
    "join": ["join"],
    "file": ["flock", "ofd", "posix"],
    "empty": ["read", "vmsplice", "splice-from", "tee-from", "read", "poll"],
    "full": ["write", "vmsplice", "splice-to", "tee-to", "sendfile"],
    "child": ["waitpid", "waitid", "pidfd", "any", "any"],
    "unix": ["read", "splice-from", *WATCHING],
    "tcp": ["read", "splice-from", *WATCHING],
    "fifo": ["read", "splice-from", *WATCHING],
    "terminal": ["read", "write", "poll"],
    "nobody": ["semaphore", "condition", "pause"],
}
WEIGHTS = [12, 4, 6, 3, 3, 8, 1, 1, 1, 1, 1]


class Web:
    """Draws a plan for tests/programs/wait_web.c. Threads and processes go by their indexes.

    `named` is what each thread waits for. `obstacles` has a set of threads for each thing that
    keeps it waiting and that only they can remove.
    """

    def __init__(self, dice, inherits_priority):
        self.dice, self.inherits_priority = dice, inherits_priority
        self.processes = range(dice.randint(1, 4))
        self.parents = [dice.randrange(process) if process else -1 for process in self.processes]
        self.timers = {process for process in self.processes if dice.random() < 0.1}
        self.homes = [*self.processes, *dice.choices(self.processes, k=dice.randint(0, 3))]
        self.in_namespace = dice.random() < 0.3
        self.parts, self.named, self.obstacles = [], [], []
        while len(self.parts) < len(self.homes):
            self.draw_wait(len(self.parts))

    def threads_in(self, processes):
        return {thread for thread, home in enumerate(self.homes) if home in processes}

    def children_of(self, parent):
        return {child for child in self.processes if self.parents[child] == parent}

    def draw_wait(self, thread):
        """Adds nothing if what it draws cannot be."""
        dice, home = self.dice, self.homes[thread]
        [wait] = dice.choices(list(WAYS), WEIGHTS)
        how, flag = dice.choice(WAYS[wait]), dice.random() < 0.15
        one, other = (set(dice.choices(self.processes, k=dice.choice(sizes)))
                      for sizes in ([1, 1, 2], [0, 0, 1]))
        a, b = (sum(1 << process for process in group) for group in (one, other))
        groups, threads = [], set()  # of processes that can remove an obstacle; of threads
        if wait in ("mutex", "join"):
            a = dice.randrange(len(self.homes))
            flag &= "pi" not in how
            if a == thread and how in ("recursive", "checking"):
                return
            if "pi" in how and not self.inherits_priority:
                return
            joined = [part[3] for part in self.parts if part[1] == "join"]
            if wait == "join" and (self.homes[a] != home or a <= thread or a in joined):
                return
            named = {a}
        elif wait == "child":
            named = self.children_of(home)
            if not named:
                return
            a = dice.choice(sorted(named))
            named = named if how == "any" else {a}
            adopts_all = how == "any" and home == 0 and self.in_namespace
            groups = [set(self.processes[1:]) if adopts_all else named]
            threads = self.threads_in({home}) - {thread} if how == "any" else set()
        elif how == "posix":
            # The kernel would refuse the wait that closes a cycle of these.
            if home in one | other or any(part[2] == "posix" for part in self.parts):
                return
            named, groups = one | other, [{process} for process in one | other]
        elif wait == "file":
            named, groups = one | other, [set() if flag else one, other]
        else:
            named = set() if wait == "nobody" else one
            if wait in ("empty", "full") and how not in WATCHING and not flag and home not in one:
                groups = [one]
        obstacles = [self.threads_in(group) | threads for group in groups
                     if group and not self.timers & (group | {home})]
        self.parts.append((home, wait, how, a, b, int(flag)))
        self.named.append(named)
        self.obstacles.append([named] if wait in ("mutex", "join") and not flag else obstacles)

    def is_deadlock(self, threads):
        """Whether each of them needs one of them, and through that all of them."""
        reach = {thread: set().union(*(each for each in self.obstacles[thread] if each <= threads))
                 for thread in threads}
        for _ in threads:
            reach = {thread: near.union(*map(reach.get, near)) for thread, near in reach.items()}
        return all(reached == threads for reached in reach.values())

    def deadlocked(self):
        everyone = range(len(self.homes))
        return {thread for size in everyone for some in itertools.combinations(everyone, size + 1)
                if self.is_deadlock(set(some)) for thread in some}

    def start(self, executable):
        self.words = [*(f"{parent} {int(process in self.timers)}"
                        for process, parent in enumerate(self.parents)),
                      "--", *(" ".join(map(str, part)) for part in self.parts)]
        wrapper = ["unshare", "--pid", "--fork"] if self.in_namespace else []
        self.root = start(*wrapper, executable, *self.words).pid

    def sleepers(self):
        """For each thread that sleeps in its wait: its id, and how often it has left a CPU."""
        found, pids = {}, [self.root]
        for pid in pids:
            pids += map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
            for tid in threads_of(pid):
                status = Path(f"/proc/{tid}/status").read_text()
                if sleeper := re.match(r"Name:\twaits (\d+)\n.*State:\tS", status, re.S):
                    found[int(sleeper[1])] = tid, re.findall(r"ctxt_switches.*", status)
        return found

    def is_settled(self):
        try:
            found = self.sleepers()
            self.tids = [tid for _, (tid, _) in sorted(found.items())]
            return len(found) == len(self.homes) and self.sleepers() == found
        except (FileNotFoundError, ProcessLookupError):  # a thread that leaves a mutex orphaned
            return False

    def check(self, lines, cycles, traced):
        deadlocked = self.deadlocked()
        index_of = {tid: thread for thread, tid in enumerate(self.tids)}
        for thread, (home, wait, how, _, _, flag) in enumerate(self.parts):
            line = lines.get(self.tids[thread])
            if home not in traced and line is None:
                continue
            assert ({index_of.get(party["tid"]) for party in line["waits_for"]}, line["deadlock"],
                    line.get("unaccepted", False), line.get("untraced", False)) == (
                self.named[thread], thread in deadlocked, wait in ("unix", "tcp") and bool(flag),
                home not in traced), (thread, self.in_namespace, self.words, line)
        own = [[index_of[tid] for tid in cycle] for cycle in cycles if cycle[0] in index_of]
        assert own or not deadlocked & self.threads_in(traced)
        for cycle in own:
            for waiter, holder in zip(cycle, cycle[1:] + cycle):
                assert waiter in deadlocked and holder in set().union(*self.obstacles[waiter])


def compare_with_plans(bits, count):
    dice = random.Random(f"{os.environ.get('PFX_SEED', 1)} {bits}")
    # On 32-bit Arm, glibc forgets which such mutex it wanted once the kernel has refused the wait.
    inherits_priority = (os.uname().machine, bits) != ("aarch64", 32)
    webs = [Web(dice, inherits_priority) for _ in range(count)]
    for web in webs:
        web.start(program("wait_web", bits))
    for web in webs:
        wait_for(web.is_settled, f"{web.words} to block")
    traced = [{process for process in web.processes if dice.random() < 0.8} for web in webs]
    pids = [str(web.tids[process]) for web, some in zip(webs, traced) for process in some]
    result = trace("--blocked", "--format", "json", "-p", ",".join(pids))
    lines = {line["tid"]: line for line in result.json("blocked")}
    cycles = [[party["tid"] for party in line["cycle"]] for line in result.json("deadlock")]
    for web, some in zip(webs, traced):
        web.check(lines, cycles, some)
    assert 0 < sum(bool(web.deadlocked()) for web in webs) < len(webs)


@pytest.mark.parametrize("bits", [64, 32])
def test_holders_and_deadlocks_are_those_of_the_plan(bits):
    compare_with_plans(bits, 60)
