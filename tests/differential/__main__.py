"""Compares pfx-trace with strace on generated calls, none of which runs.

    make differential                                  the quick seed
    make differential D='--seed 7 --rounds 40'         a long run
    make differential D='ioctl --request EVIOC --with=-v --bits 64'
"""

import argparse
import re
import shlex
import sys
from collections.abc import Iterator
from random import Random

from conformance.compare import Pair, confirmed
from conformance.references import VERSION, References, find_references
from conformance.subjects import own_names, runnable_bits
from support import end_children

from .calls import Call, lines_of
from .constants import every_constant
from .known import Exceptions
from .network import NetworkMaker
from .report import describe
from .schema import Schema, Syscall, schema_of
from .sweep import every_request, requests_of
from .values import Maker

OPTION_SETS = ["", "-v", "-X raw", "-X verbose", "-y -s 5"]
# seccomp lets the probes' calls through, and the others do not return to their caller.
NEVER_MADE = {"uretprobe", "uprobe", "exit", "exit_group", "sigreturn", "rt_sigreturn",
              "restart_syscall"}
# A tracer would take their success for a new program or process.
ALWAYS_FAILING = {"execve", "execveat", "fork", "vfork", "clone", "clone3"}
NETLINK_CALLS = 1500
OTHER_SEEDS_BAR = 99.5  # The quick seed allows no line without an exception.


def parse_arguments(words: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="differential", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("names", nargs="*", help="syscalls, `netlink` or `requests`; all by default")
    add("--seed", type=int, default=1)
    add("--rounds", type=float, default=0.5, help="how often to try each case of each description")
    add("--oddness", type=float, default=0.08, help="the chance of each bad pointer and length")
    add("--bits", type=int, choices=[32, 64], help="only this ABI")
    add("--with", dest="options", action="append", help="options for both tracers; repeatable")
    add("--constants", action="store_true", help="try every value of each enum and flag set")
    add("--request", default="", metavar="REGEX", help="only these requests of ioctl")
    add("--match", default="", metavar="REGEX", help="judge only these of strace's lines")
    add("--show", type=int, default=20, metavar="N", help="kinds of difference to print")
    return parser.parse_args(words)


def ioctls(schema: Schema, ioctl: Syscall, arguments: argparse.Namespace,
           seed: str) -> Iterator[Maker]:
    """Each request has its own stream of numbers, as each syscall has."""
    for name, (request, weight) in requests_of(schema, ioctl.description.node).items():
        if not re.search(arguments.request, name):
            continue
        random = Random(f"{seed} {name}")
        for _ in range(int(arguments.rounds * weight + random.random())):
            maker = NetworkMaker(schema, random, ioctl.number, arguments.oddness)
            maker.call.arguments[1] = request(random)
            maker.settled.add(("register", 1))
            maker.members(ioctl.description.node)
            yield maker


def made_up(schema: Schema, name: str, syscall: Syscall, arguments: argparse.Namespace,
            seed: str) -> Iterator[Maker]:
    """Each syscall has its own stream of numbers, so naming it alone makes the same calls."""
    if name == "ioctl":
        yield from ioctls(schema, syscall, arguments, seed)
        return
    random = Random(f"{seed} {name}")
    weight = NETLINK_CALLS if name == "netlink" else 4 + schema.weight(syscall.description.node)
    for _ in range(round(arguments.rounds * weight)):
        maker = NetworkMaker(schema, random, syscall.number, arguments.oddness)
        if name in ALWAYS_FAILING:
            maker.call.result = -9
        if name == "netlink":
            maker.send_netlink()
        else:
            maker.members(syscall.description.node)
        yield maker


def generate(bits: int, arguments: argparse.Namespace, seed: str) -> list[Call]:
    schema = schema_of(bits)
    direct = {call.name: call for call in schema.syscalls
              if call.description and not call.subcall and call.name not in NEVER_MADE}
    direct["netlink"] = direct["sendto"]
    if unknown := set(arguments.names) - {"requests", *direct}:
        raise SystemExit(f"no syscall to generate is named {', '.join(unknown)}")
    names = arguments.names or [*direct, "requests"]
    makers = (maker for name in names if name != "requests"
              for maker in made_up(schema, name, direct[name], arguments, seed))
    if arguments.constants:
        return list(every_constant(schema, makers))
    requests = every_request(schema, direct["ioctl"].number) if "requests" in names else []
    return [maker.call for maker in makers] + requests


def compare(calls: list[Call], bits: int, options: str, references: References) -> list[Pair]:
    def pairs_under(strace: str) -> list[Pair]:
        lines = lines_of(calls, bits, shlex.split(options), strace)
        return [Pair(theirs, ours, theirs == ours) for theirs, ours in lines]

    pairs = pairs_under(references.current)
    if bits == 64:
        return pairs
    return [Pair(new.strace, new.ours, confirmed(new, old), old.strace)
            for new, old in zip(pairs, pairs_under(references.system))]


def main() -> int:
    arguments = parse_arguments()
    references = find_references()
    if not references.current or not own_names():
        print(f"left out: the generated calls, as they need x86_64 and strace {VERSION}")
        return 0
    is_quick_seed = arguments == parse_arguments([f"--show={arguments.show}"])
    bar = 100 if is_quick_seed else OTHER_SEEDS_BAR
    exceptions = Exceptions(with_rare=not is_quick_seed)
    passed = True
    for bits in [arguments.bits] if arguments.bits else runnable_bits():
        for options in arguments.options or (OPTION_SETS if bits == 64 else OPTION_SETS[:1]):
            calls = generate(bits, arguments, f"{arguments.seed} {options}")
            pairs = [pair for pair in compare(calls, bits, options, references)
                     if re.search(arguments.match, pair.strace)]
            differing = [pair for pair in pairs if not pair.right]
            tags = {f"@{bits}", *(f"@{word}" for word in options.split())}
            wrong = [pair for pair in differing if not exceptions.excuse(pair, tags)]
            percent = 100 - 100 * len(wrong) / max(len(pairs), 1)
            passed &= bool(pairs) and percent >= bar
            print(f"{'ok  ' if percent >= bar else 'FAIL'} {bits}-bit {options or 'default':<12}"
                  f"{percent:6.2f}% of {len(pairs)} lines, {len(differing) - len(wrong)} excepted")
            if wrong and arguments.show:
                print(describe(wrong, arguments.show), flush=True)
    if is_quick_seed and 32 in runnable_bits():
        for exception in sorted(exceptions.unused):
            print(f"FAIL this exception matches nothing: {exception}")
            passed = False
    return 0 if passed else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    finally:
        end_children()
