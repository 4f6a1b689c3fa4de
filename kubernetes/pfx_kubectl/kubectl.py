"""Asks the cluster through the user's kubectl, which knows how to reach it and to log in."""

from __future__ import annotations

import contextlib
import json
import os
import re
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, urlencode

from .command import Command, Silence
from .failures import Failure, Refusal, unexpected
from .objects import Object, Pod, field, parse_object

LOGIN_SECONDS = 180
WATCH_SECONDS = 60  # This also bounds how long a watch outlives a kill -9.


def restricts_logins() -> bool:
    """Whether the user's kuberc says which credential plugins may run."""
    try:
        kuberc = Path(os.environ.get("KUBERC") or os.path.expanduser("~/.kube/kuberc"))
        return b"credentialPlugin" in kuberc.read_bytes()
    except OSError:
        return False


class Kubectl:
    def __init__(self, options: list[str], patience: float) -> None:
        self.options, self.patience = options, patience
        self.lock = threading.Lock()
        self.commands: set[Command] = set()
        self.has_stopped = False
        # At first it may have to ask for a password. Later, Ctrl-C must not cut its streams.
        self.uses_terminal = os.isatty(0)
        self.environment = dict(os.environ)
        if restricts_logins():
            self.run("version")  # This logs in, and so fails if the kuberc forbids that.
        # A kuberc's defaults, such as a format or a question before deleting, are meant for people.
        self.environment["KUBERC"] = "off"
        self.url_prefix = self.path_that_raw_drops()

    @contextlib.contextmanager
    def running(self, *words: str, extra_seconds: float = 0) -> Iterator[Command]:
        seconds = max(self.patience, LOGIN_SECONDS if self.uses_terminal else 0) + extra_seconds
        with self.lock:
            if self.has_stopped and words[0] != "delete":
                raise Failure("the trace has ended")
            command = Command(f"kubectl {words[0]}", ["kubectl", *self.options, *words],
                              self.environment, seconds, self.uses_terminal)
            self.commands.add(command)
        with command.process:
            try:
                yield command
            finally:
                with self.lock:
                    command.kill()
                    self.commands.remove(command)

    def stop(self) -> None:
        """Kills every command. From here on, it only deletes."""
        with self.lock:
            self.has_stopped = True
            for command in self.commands:
                command.kill()

    def run(self, *words: str, body: Object | None = None) -> bytes:
        output = bytearray()
        with self.running(*words) as command:
            command.send(json.dumps(body).encode() if body else b"")
            while not command.has_ended():
                command.read_into(output)
            command.check_status()
        return bytes(output)

    def ask(self, *words: str, body: Object | None = None) -> Object:
        return parse_object(f"kubectl {words[0]}", self.run(*words, body=body))

    def create(self, body: Object) -> tuple[str, str]:
        """Returns the name and the uid."""
        made = self.ask("create", "--validate=false", "--output=json", "--filename=-", body=body)
        name = field(made, "metadata.name", str)
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise unexpected("kubectl create", ascii(name).encode(), "a name")
        return name, field(made, "metadata.uid", str)

    def option(self, name: str) -> str:
        """The last value that the user gave it."""
        return dict(option.split("=", 1) for option in self.options).get(name, "")

    def from_context(self, jsonpath: str) -> str:
        """Empty if there is no context, as --server allows."""
        try:
            output = self.run("config", "view", "--minify", f"--output=jsonpath={jsonpath}")
        except Failure as failure:
            if "current-context must exist" in str(failure):
                return ""
            raise
        return output.decode(errors="replace").strip()

    def namespace(self) -> str:
        name = self.from_context("{..namespace}") or "default"
        if not re.fullmatch(r"[\w.-]+", name):
            raise unexpected("kubectl config", name.encode(), "a namespace")
        return name

    def server(self) -> str:
        if self.option("--server"):
            return self.option("--server")
        if not self.option("--cluster"):
            return self.from_context("{.clusters[0].cluster.server}")
        cluster = f".clusters[?(@.name=={json.dumps(self.option('--cluster'))})]"
        output = self.run("config", "view", f"--output=jsonpath={{{cluster}.cluster.server}}")
        return output.decode(errors="replace")

    def path_that_raw_drops(self) -> str:
        """A gateway tells its clusters apart by the path in the server's address. Before 1.34,
        `kubectl get --raw` leaves that out, and so would ask another cluster."""
        address = re.fullmatch(r"[\w.:@%\[\]-]+(/\S*)", self.server().split("://", 1)[-1])
        path = address[1].rstrip("/") if address else ""
        if not path:
            return ""
        version = field(self.ask("version", "--client", "--output=json"),
                        "clientVersion.gitVersion", str)
        return path if [int(part) for part in re.findall(r"\d+", version)[:2]] < [1, 34] else ""

    def follow_pods(self, namespace: str, query: dict[str, str]) -> Iterator[list[Pod]]:
        """Yields the pods that match: now, at each change, and every WATCH_SECONDS or so."""
        scope = f"namespaces/{quote(namespace, safe='')}/" if namespace else ""
        url = f"{self.url_prefix}/api/v1/{scope}pods?{urlencode(query)}"
        while True:
            listing = self.ask("get", "--raw", url)
            version = field(listing, "metadata.resourceVersion", str)
            pods = {pod.uid: pod for pod in map(Pod.of, field(listing, "items", list))}
            yield list(pods.values())
            watch = {"watch": 1, "timeoutSeconds": WATCH_SECONDS, "resourceVersion": version}
            for event in self.watch(f"{url}&{urlencode(watch)}"):
                pod = Pod.of(field(event, "object", dict))
                pods[pod.uid] = pod
                if event["type"] == "DELETED":
                    del pods[pod.uid]
                yield list(pods.values())
            time.sleep(0.5)

    def watch(self, url: str) -> Iterator[Object]:
        """A watch that breaks just ends, since the listing that follows makes up for it."""
        unread = bytearray()
        with self.running("get", "--raw", url, extra_seconds=WATCH_SECONDS) as command:
            while not command.has_ended():
                searched = len(unread)
                try:
                    command.read_into(unread)
                except Silence:
                    return
                if unread.find(b"\n", searched) < 0:
                    continue
                *lines, unread = unread.split(b"\n")
                for line in lines:
                    event = parse_object("kubectl get", bytes(line))
                    if field(event, "type", str) == "ERROR":
                        return
                    yield event
            try:
                command.check_status()
            except Failure as failure:
                if isinstance(failure, Refusal):
                    raise
