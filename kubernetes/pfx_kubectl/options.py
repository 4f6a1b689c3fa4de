"""Traces a pod, a workload or a selector on all its nodes, and prints one trace.

  kubectl pfx-trace -n shop deploy/web -- -Z -e %net
  kubectl pfx-trace -l app=web -c app -- --summary-by container --timeout 30s

What follows -- are pfx-trace's own options.
"""

from __future__ import annotations

import argparse
import os
import re

from .failures import Failure

KUBECTL_OPTIONS = """--kubeconfig --context --cluster --user --server --token --as --as-group
    --as-uid --certificate-authority --client-certificate --client-key --tls-server-name
    --cache-dir""".split()
# By how a unit's name begins. The first that fits counts.
UNIT_SECONDS = {"n": 1e-9, "u": 1e-6, "\u00b5": 1e-6, "\u03bc": 1e-6, "ms": 1e-3, "m": 60,
                "h": 3600, "d": 86400, "": 1}


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="kubectl pfx-trace", usage="%(prog)s [options] (POD | TYPE/NAME | -l SELECTOR) [-- "
        "OPTION...]", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="These go to kubectl: " + ", ".join(KUBECTL_OPTIONS), allow_abbrev=False)
    add = parser.add_argument
    add("target", nargs="?", help="a pod, or a workload such as deploy/web or svc/web")
    add("-l", "--selector", help="trace the pods with these labels")
    add("-c", "--container", help="trace only this container of each pod")
    add("-n", "--namespace", help="where the pods are (default: the context's)")
    add("-A", "--all-namespaces", action="store_true", help="with -l, look everywhere")
    add("--image", default=os.environ.get("PFX_TRACE_IMAGE"),
        help="the tracer's image (default: $PFX_TRACE_IMAGE)")
    add("--tracer-namespace", default="pfx-trace", metavar="NAMESPACE",
        help="where the tracer pods run (default: pfx-trace)")
    for name in KUBECTL_OPTIONS:
        add(name, dest="kubectl", action="append", default=[], type=f"{name}={{}}".format,
            help=argparse.SUPPRESS)
    options, unknown = parser.parse_known_args(words)
    if unknown:
        raise Failure(f"unexpected '{unknown[0]}'; pfx-trace's own options go after --")
    if bool(options.target) == bool(options.selector):
        raise Failure("give one pod, workload or selector, such as web-0, deploy/web or -l app=web")
    if options.all_namespaces and options.target:
        raise Failure("-A goes with -l; for a pod or a workload, give -n")
    if not options.image:
        raise Failure("name the tracer's image with --image or PFX_TRACE_IMAGE; the project's "
                      "Containerfile builds it")
    return options


def duration_of(option: str, arguments: list[str]) -> float | None:
    """The seconds that one of pfx-trace's options gives. pfx-trace has checked their form."""
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False)
    parser.add_argument(option, dest="text")
    try:
        text = parser.parse_known_args(arguments)[0].text
    except argparse.ArgumentError:
        return None  # The word was the value of another option.
    terms = re.findall(r"([\d.]+(?:e[-+]?\d+)?)\s*([^\d.\s]*)", (text or "").lower())
    return sum(float(number) * next(seconds for start, seconds in UNIT_SECONDS.items()
                                    if unit.startswith(start)) for number, unit in terms) or None
