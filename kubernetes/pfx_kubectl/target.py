"""The pods that the user means."""

from __future__ import annotations

import argparse
from collections.abc import Iterator

from .failures import Failure
from .kubectl import Kubectl
from .objects import Object, Pod, field

TERM_FORMS = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}


def term_of(expression: object) -> str:
    operator = field(expression, "operator", str)
    if operator not in TERM_FORMS:
        raise Failure(f"the selector has the unknown operator '{operator}'; give labels with -l")
    values = ",".join(map(str, field(expression, "values", list, [])))
    return TERM_FORMS[operator].format(field(expression, "key", str), values)


def selector_of(workload: Object) -> str:
    selector = field(workload, "spec.selector", dict, {})
    if not selector.keys() & {"matchLabels", "matchExpressions"}:
        selector = {"matchLabels": selector}  # A Service's is a plain map.
    terms = [f"{key}={value}" for key, value in field(selector, "matchLabels", dict, {}).items()]
    terms += map(term_of, field(selector, "matchExpressions", list, []))
    if not terms:
        raise Failure(f"this {workload['kind']} selects no pods; give its pods' labels with -l")
    return ",".join(terms)


class Target:
    def __init__(self, kubectl: Kubectl, options: argparse.Namespace) -> None:
        self.kubectl = kubectl
        self.container: str | None = options.container
        self.namespace: str = "" if options.all_namespaces else (
            options.namespace or kubectl.namespace())
        self.query = {"labelSelector": options.selector}
        if options.target:
            name = options.target if "/" in options.target else f"pod/{options.target}"
            found = kubectl.ask("get", f"--namespace={self.namespace}", "--output=json", name)
            if field(found, "kind", str) == "Pod":
                name = field(found, "metadata.name", str)
                self.query = {"fieldSelector": f"metadata.name={name}"}
            else:
                self.query = {"labelSelector": selector_of(found)}

        pods = next(kubectl.follow_pods(self.namespace, self.query))
        if not pods and not options.target:
            raise Failure(f"no pod in {self.namespace or 'any namespace'} matches "
                          f"'{options.selector}'; check -l and -n")
        names = sorted({name for pod in pods for name in pod.containers})
        if pods and self.container and self.container not in names:
            raise Failure(f"no pod has a container '{self.container}'; give -c one of: "
                          + ", ".join(names))
        self.first = self.by_node(pods)

    def follow(self) -> Iterator[dict[str, list[str]]]:
        return map(self.by_node, self.kubectl.follow_pods(self.namespace, self.query))

    def by_node(self, pods: list[Pod]) -> dict[str, list[str]]:
        """Names for --pods-from."""
        nodes: dict[str, list[str]] = {}
        for pod in pods:
            if pod.node and not pod.has_ended:
                parts = pod.namespace, pod.name, self.container
                nodes.setdefault(pod.node, []).append("/".join(filter(None, parts)))
        return nodes
