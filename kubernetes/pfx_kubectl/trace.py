"""Runs the tracers on all the nodes, and decides when the trace is over."""

from __future__ import annotations

import math
import threading
import time

from .failures import Failure, cause_of, say
from .local_tracer import Merge
from .node import Node, Shared
from .target import Target
from .tracer_pods import LEASE_SECONDS, TracerPods

POLL_SECONDS = 0.1


class Trace:
    def __init__(self, target: Target, arguments: list[str], timeout: float | None) -> None:
        self.target, self.arguments, self.timeout = target, arguments, timeout
        self.patience = target.kubectl.patience
        self.merge = Merge(arguments)
        self.lock = threading.Lock()
        self.ended = threading.Event()
        self.interrupted = self.failed = False
        self.said: set[str] = set()
        self.nodes: dict[str, Node] = {}
        self.first_nodes: list[Node] = []

    def interrupt(self, *_: object) -> None:
        if self.interrupted:
            self.merge.kill()
        self.interrupted = True

    def fail(self, message: str) -> None:
        with self.lock:
            self.failed = True
            if message not in self.said:
                self.said.add(message)
                say(message)

    def assign(self, shared: Shared, pods_by_node: dict[str, list[str]]) -> None:
        with self.lock:
            for name, node in self.nodes.items():
                node.assign(pods_by_node.get(name, []))
            for name, pods in pods_by_node.items():
                if name not in self.nodes and not self.ended.is_set():
                    self.nodes[name] = Node(shared, name, pods)
            self.first_nodes = self.first_nodes or list(self.nodes.values())

    def all_nodes(self) -> list[Node]:
        with self.lock:
            return list(self.nodes.values())

    def follow_target(self, shared: Shared) -> None:
        while not self.ended.is_set():
            try:
                for pods_by_node in self.target.follow():
                    self.assign(shared, pods_by_node)
            except Exception as error:
                if not self.ended.is_set():
                    self.fail(f"new pods may be missed: {cause_of(error)}")
                self.ended.wait(5)

    def keep_lease(self, shared: Shared) -> None:
        while not self.ended.wait(LEASE_SECONDS / 4):
            try:
                shared.tracer_pods.lease.renew()
            except Exception as error:
                if not self.ended.is_set():
                    self.fail(f"cannot keep the tracers alive: {cause_of(error)}")

    def wait_for_a_node(self) -> None:
        if not self.first_nodes:
            say("none of the pods is running on a node; waiting for one")
        deadline = time.monotonic() + (self.timeout or math.inf)
        while not self.first_nodes and not self.interrupted:
            if time.monotonic() > deadline:
                raise Failure("no pod came to run before --timeout; see 'kubectl get pods'")
            time.sleep(POLL_SECONDS)

    def wait_for_the_end(self) -> None:
        """Each node keeps its own --timeout, so one that joined late must not prolong the trace."""
        deadline = math.inf  # for the nodes that have not begun when another is done
        while not self.interrupted and not self.merge.has_ended():
            nodes = self.all_nodes()
            is_any_done = any(node.has_completed for node in nodes)
            if not any(node.is_active() for node in (self.first_nodes if is_any_done else nodes)):
                return
            if is_any_done:
                deadline = min(deadline, time.monotonic() + self.patience)
            if time.monotonic() > deadline:
                self.drop_unbegun("its tracer has not begun, and the other nodes are done; raise "
                                  "-- --patience")
            time.sleep(POLL_SECONDS)
        if not self.merge.has_ended():
            self.drop_unbegun("its tracer had not begun when the trace was interrupted")
            if not self.first_nodes:
                self.fail("the trace was interrupted before any pod ran")

    def drop_unbegun(self, cause: str) -> None:
        for node in self.first_nodes:
            if node.is_active() and not node.has_joined:
                node.drop(cause)

    def end_the_tracers(self) -> None:
        self.ended.set()
        self.merge.close()
        deadline = time.monotonic() + self.patience
        for node in self.all_nodes():
            if node.has_joined:
                node.thread.join(max(deadline - time.monotonic(), 0))
                if node.is_active():
                    node.drop("its tracer did not stop in time; raise -- --patience")

    def run(self, tracer_pods: TracerPods) -> bool:
        """Returns whether all went well. If not, it has said why."""
        shared = Shared(tracer_pods, self.arguments, self.merge, self.ended, self.fail)
        try:
            self.assign(shared, self.target.first)
            for work in self.keep_lease, self.follow_target:
                threading.Thread(target=work, args=[shared], daemon=True).start()
            self.wait_for_a_node()
            self.wait_for_the_end()
            self.end_the_tracers()
            return self.merge.wait() and not self.failed
        finally:
            self.ended.set()
