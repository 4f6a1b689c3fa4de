"""The most time that tracing adds to a single call."""

import subprocess
import tempfile

from support import program, trace

from .measuring import Bar, Bench

# Scenarios of heavy_calls.c. The number is a depth of folders, or whether the memory was touched.
CALLS = [("select", 5), ("select", 2040), ("poll", 2040), ("messages", 0), ("messages", 1),
         ("arguments", 0), ("arguments", 1)]
BARS_MS = {"": 2, "-yy": 2, "-yy -k -v -s 1M -e write=all": 20}


def budget(bench: Bench) -> None:
    """CPU time added to the heaviest calls"""
    with tempfile.TemporaryDirectory() as folder:
        commands = {f"{name} {number}": [str(program("heavy_calls")), name, str(number)]
                    for name, number in CALLS}
        untraced = {name: int(subprocess.check_output(command, cwd=folder))
                    for name, command in commands.items()}
        for options, bar in BARS_MS.items():
            added = {}
            for name, command in commands.items():
                run = trace(*options.split(), "-e", "pselect6,ppoll,sendmmsg,execve", *command,
                            cwd=folder)
                added[name] = (int(run.stdout) - untraced[name]) / 1000
            worst = max(added, key=lambda name: added[name])
            bench.show(options or "default options", added[worst], "ms", Bar(bar), worst)
