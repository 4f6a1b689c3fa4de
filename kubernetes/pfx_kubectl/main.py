"""Sets a trace up, and clears it away however it ends."""

from __future__ import annotations

import signal
from collections.abc import Callable

from .failures import Failure, cause_of, say
from .kubectl import Kubectl
from .local_tracer import capabilities_for
from .options import duration_of, parse
from .target import Target
from .trace import Trace
from .tracer_pods import LEASE_SECONDS, Lease, TracerPods

DEFAULT_PATIENCE = 15  # as pfx-trace's
LEAST_PATIENCE = 5  # kubectl can take seconds just to start and log in.


class Interruption(Exception):
    """A signal has come while there is nothing in the cluster to clear away."""


def raise_interruption(number: int, _: object) -> None:
    raise Interruption(number)


def on_stop_signals(handler: Callable[[int, object], None]) -> None:
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, handler)


def run(words: list[str]) -> bool:
    split = words.index("--") if "--" in words else len(words)
    options, arguments = parse(words[:split]), words[split + 1:]
    capabilities = capabilities_for(arguments)
    patience = max(duration_of("--patience", arguments) or DEFAULT_PATIENCE, LEAST_PATIENCE)
    kubectl = Kubectl(options.kubectl, patience)
    trace = Trace(Target(kubectl, options), arguments, duration_of("--timeout", arguments))

    kubectl.uses_terminal = False
    on_stop_signals(trace.interrupt)
    lease = Lease(kubectl, options.tracer_namespace, options.image)
    try:
        went_well = trace.run(TracerPods(lease, options.image, capabilities))
    except Exception as error:
        say(cause_of(error))
        went_well = False
    kubectl.stop()
    try:
        lease.give_up()
    except Failure as failure:
        raise Failure(f"the tracer pods are left to expire in {LEASE_SECONDS} s: {failure}")
    return went_well


def main(words: list[str]) -> int:
    on_stop_signals(raise_interruption)
    try:
        return 0 if run(words) else 1
    except Interruption as interruption:
        number: int = interruption.args[0]
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        return 128 + number
    except Exception as error:
        say(cause_of(error))
        return 1
