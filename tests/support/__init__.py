"""What the live tests, the conformance check and the benchmarks share."""

from .build import ROOT, TRACER, built, program
from .cgroup import Cgroup
from .lines import Call, Trace
from .processes import (LIMIT, Child, blocked_in, end_children, fdinfo_of, memory_of, start,
                        start_waiting, state_of, stopped, threads_of, wait_for)
from .redis import Redis, free_port
from .tracer import Tracer, attach, run_tracer, trace

__all__ = [
    "LIMIT", "ROOT", "TRACER", "Call", "Cgroup", "Child", "Redis", "Trace", "Tracer", "attach",
    "blocked_in", "built", "end_children", "fdinfo_of", "free_port", "memory_of", "program",
    "run_tracer", "start", "start_waiting", "state_of", "stopped", "threads_of", "trace",
    "wait_for",
]
