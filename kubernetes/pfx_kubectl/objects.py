"""Reads the cluster's JSON, which may have any shape."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any, TypeVar

from .failures import Failure, unexpected

Object = dict[str, Any]
T = TypeVar("T")


def parse_object(command: str, output: bytes) -> Object:
    try:
        found = json.loads(output)
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict):
        raise unexpected(command, output, "a JSON object")
    return found


def field(parent: object, path: str, kind: type[T], default: T | None = None) -> T:
    """The value at a path such as "metadata.name". It must be there, unless it has a default."""
    value = parent
    keys = path.split(".")
    while keys and isinstance(value, dict):
        value = value.get(keys.pop(0))
    if value is None and default is not None:
        return default
    if keys or not isinstance(value, kind):
        raise Failure(f"kubectl's answer has no valid '{path}'; check kubectl, and any proxy on "
                      "the way to the cluster")
    return value


@dataclass
class Pod:
    uid: str
    namespace: str
    name: str
    node: str  # empty until it is scheduled
    containers: set[str]
    has_ended: bool
    is_running: bool  # this and the next two are about its first container
    reason: str
    message: str

    @staticmethod
    def of(found: object) -> Pod:
        first, *_ = field(found, "status.containerStatuses", list, []) or [{}]
        state = field(first, "state", dict, {})
        why = state.get("waiting") or state.get("terminated") or field(found, "status", dict, {})
        return Pod(
            uid=field(found, "metadata.uid", str),
            namespace=field(found, "metadata.namespace", str),
            name=field(found, "metadata.name", str),
            node=field(found, "spec.nodeName", str, ""),
            containers={field(container, "name", str)
                        for kind in ("containers", "initContainers", "ephemeralContainers")
                        for container in field(found, f"spec.{kind}", list, [])},
            has_ended=field(found, "status.phase", str, "") in ("Succeeded", "Failed"),
            is_running="running" in state,
            reason=field(why, "reason", str, ""),
            message=field(why, "message", str, ""))
