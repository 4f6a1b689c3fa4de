"""Compares the lines of pfx-trace with strace's. With no subject, checks everything.

    make conformance C='basics'                     one program: both ABIs, every option
    make conformance C='basics --bits 64 --with='   one run, with no options
    make conformance C='git --with=-yy --show 9'    a real program
    make conformance C='-- ip address'              any command
"""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import end_children
from support.features import why_absent

from .checks import Check, Verdict
from .coverage import ABIS, Coverage, judge_gaps, lacking
from .references import VERSION, find_references, version_of
from .runs import Subject
from .subjects import own_names, own_subject, real_subjects, runnable_bits

OPTION_SETS = ["", "-v", "-y", "-s 200"]
MORE_OPTIONS = {"descriptors": ["-yy"]}
# The share of all lines that must still be identical under another release of strace.
LOOSE_BAR = 75


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="conformance", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("subjects", nargs="*", help="names of programs, or `own` or `real` for all of a kind")
    add("--bits", type=int, choices=[32, 64], help="only this build of the project's programs")
    add("--with", dest="options", action="append", help="options for both tracers; repeatable")
    add("--alone", action="store_true", help="after --with, also compare a run without strace")
    add("--show", type=int, metavar="N", help="differences to print for each syscall")
    add("--keep", type=Path, metavar="FOLDER", help="leave the traces here")
    add("--coverage", action="store_true", help="list the syscalls that the subjects leave out")
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    arguments = parser.parse_args(words[:split])
    arguments.command = words[split + 1:]
    return arguments


def choose_subjects(arguments: argparse.Namespace) -> list[Subject]:
    if arguments.command:
        program, *rest = arguments.command
        command = [os.path.abspath(program) if "/" in program else program, *rest]
        return [Subject(Path(program).name, command, arguments.bits or 64)]
    wanted = set(arguments.subjects or ["own", "real"])
    real = real_subjects()
    known = ["own", "real", *own_names(), *(subject.name for subject in real)]
    if unknown := wanted.difference(known):
        raise SystemExit(f"no subject {', '.join(unknown)}; there are {', '.join(known)}")
    own = [name for name in own_names() if wanted & {"own", name}]
    left_out = {name: reason for name, reason in lacking("program-needs").items() if name in own}
    for name, reason in left_out.items():
        print(f"left out: the program {name}, as {reason}")
    if own and 32 not in runnable_bits():
        print(f"left out: the 32-bit programs, as {why_absent('i386')}")
    return [own_subject(name, bits) for name in own if name not in left_out
            for bits in runnable_bits() if arguments.bits in (None, bits)
            ] + [subject for subject in real if wanted & {"real", subject.name}]


def covered(verdicts: list[Verdict]) -> bool:
    coverage = Coverage()
    for verdict in verdicts:
        if verdict.subject.own and verdict.mode != "alone":
            coverage.add(verdict.subject.bits, verdict.pairs)
    return all([judge_gaps(ABIS[bits], coverage.gaps(bits)) for bits in runnable_bits()])


def mostly_identical(verdicts: list[Verdict]) -> bool:
    same = [pair.strace == pair.ours for verdict in verdicts for pair in verdict.pairs]
    percent = 100 * sum(same) / max(len(same), 1)
    print(f"{percent:.2f}% of all lines are identical; the bar is {LOOSE_BAR}%")
    return percent >= LOOSE_BAR


def main() -> int:
    arguments = parse_arguments()
    everything = not arguments.subjects and not arguments.command
    references = find_references()
    if not references.current:
        print(f"strace {VERSION} is not available (set STRACE7, or install micromamba). Using "
              f"{version_of(references.system)}, and judging lines by name and result only.")
    if arguments.keep:
        arguments.keep.mkdir(parents=True, exist_ok=True)
    checks = [Check(subject, options, references,
                    subject.repeatable and (arguments.alone if arguments.options else not options),
                    arguments.keep)
              for subject in choose_subjects(arguments)
              for options in arguments.options or OPTION_SETS + MORE_OPTIONS.get(subject.name, [])]
    verdicts: list[Verdict] = []
    with ThreadPoolExecutor(min(4, len(os.sched_getaffinity(0)))) as pool:
        for results in pool.map(Check.verdicts, checks):
            for verdict in results:
                examples = 0 if everything and verdict.passed else 3
                print(verdict.describe(examples if arguments.show is None else arguments.show),
                      flush=True)
            verdicts += results
    failed = sum(not verdict.passed for verdict in verdicts)
    print(f"{len(verdicts) - failed} of {len(verdicts)} comparisons passed")
    if arguments.coverage or (everything and own_names()):
        failed += not covered(verdicts)
    if everything and not references.current:
        failed += not mostly_identical(verdicts)
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    finally:
        end_children()
