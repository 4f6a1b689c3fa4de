"""What is made in the cluster: an idle pod on each node, and the Job that owns them."""

from __future__ import annotations

import contextlib
import json
import re
import secrets
import time

from .failures import Failure, say
from .kubectl import Kubectl
from .objects import Object

LEASE_SECONDS = 60
START_SECONDS = 180
# A pod that asks for no CPU gets the smallest share of a busy node, and then loses calls. A node
# refuses a pod that asks for more than it has left, so each of these is tried in turn.
CPU_REQUESTS = ["1", "250m", "0"]
# In the words of a kubelet, of a ResourceQuota and of a LimitRange.
NO_CPU_LEFT = r"enough resource: cpu|exceeded quota.*cpu|less than or equal to cpu limit"
IMAGE_FAULTS = {"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"}
HOST_FOLDERS = {"cgroups": "/sys/fs/cgroup", "pods": "/var/log/pods",
                "containers": "/var/log/containers"}
LABELS = {"app.kubernetes.io/name": "pfx-trace"}


class Lease:
    """A Job that runs nothing and owns the tracer pods. Its deadline is put off while this program
    lives. Once that passes, Kubernetes deletes the Job, and with it the pods."""

    def __init__(self, kubectl: Kubectl, namespace: str, image: str) -> None:
        self.kubectl, self.namespace = kubectl, namespace
        # It is named here, so that it can be deleted even if the answer is lost.
        self.name = f"pfx-trace-{secrets.token_hex(5)}"
        unused = {"restartPolicy": "Never", "containers": [{"name": "unused", "image": image}]}
        try:
            self.name, uid = kubectl.create({
                "apiVersion": "batch/v1", "kind": "Job",
                "metadata": {"name": self.name, "namespace": namespace, "labels": LABELS},
                "spec": {"parallelism": 0, "completions": 1, "ttlSecondsAfterFinished": 0,
                         "activeDeadlineSeconds": LEASE_SECONDS, "template": {"spec": unused}}})
        except Failure:
            with contextlib.suppress(Failure):
                self.give_up()
            raise
        self.began = time.monotonic()
        self.owner = {"apiVersion": "batch/v1", "kind": "Job", "name": self.name, "uid": uid}

    def act(self, verb: str, *words: str) -> None:
        self.kubectl.run(verb, f"--namespace={self.namespace}", f"job/{self.name}", *words)

    def renew(self) -> None:
        seconds = int(time.monotonic() - self.began) + LEASE_SECONDS
        self.act("patch", "--type=merge",
                 "--patch=" + json.dumps({"spec": {"activeDeadlineSeconds": seconds}}))

    def give_up(self) -> None:
        self.act("delete", "--wait=false", "--ignore-not-found")


class TracerPods:
    def __init__(self, lease: Lease, image: str, capabilities: list[str]) -> None:
        self.lease, self.image, self.capabilities = lease, image, capabilities

    def start(self, node: str) -> str:
        """Returns the pod's name once it runs."""
        for cpu in CPU_REQUESTS[:-1]:
            try:
                return self.start_with(node, cpu)
            except Failure as failure:
                if not re.search(NO_CPU_LEFT, str(failure)):
                    raise
        say(f"{node}: no CPU is left to reserve for its tracer, which may lose calls")
        return self.start_with(node, CPU_REQUESTS[-1])

    def start_with(self, node: str, cpu: str) -> str:
        kubectl, namespace = self.lease.kubectl, self.lease.namespace
        name, _ = kubectl.create(self.manifest(node, cpu))
        deadline = time.monotonic() + START_SECONDS
        for pods in kubectl.follow_pods(namespace, {"fieldSelector": f"metadata.name={name}"}):
            if not pods:
                raise Failure(f"its tracer was deleted; see 'kubectl events -n {namespace}'")
            pod = pods[0]
            if pod.is_running:
                break
            if pod.reason in IMAGE_FAULTS:
                raise Failure(f"cannot pull {self.image} ({pod.reason}); push it where the node "
                              "can reach it, or give another --image")
            if pod.has_ended or time.monotonic() > deadline:
                detail = pod.message or pod.reason or "the node does not answer"
                raise Failure(f"its tracer did not start: {detail}; see 'kubectl events -n "
                              f"{namespace}'")
        return name

    def manifest(self, node: str, cpu: str) -> Object:
        security = {
            "runAsUser": 0, "allowPrivilegeEscalation": False, "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"], "add": self.capabilities},
            "seccompProfile": {"type": "RuntimeDefault"}}
        annotations = {}
        # A runtime's default AppArmor profile lets a process read only those of the same profile,
        # which a privileged pod's are not. Kubernetes before 1.30 knows only the annotation.
        if "SYS_PTRACE" in self.capabilities:
            security["appArmorProfile"] = {"type": "Unconfined"}
            annotations["container.apparmor.security.beta.kubernetes.io/tracer"] = "unconfined"
        container = {
            "name": "tracer", "image": self.image,
            # The image has no `sleep`. This waits on a stdin that nothing writes to.
            "command": ["pfx-trace", "--replay", "-"], "stdin": True,
            "resources": {"requests": {"cpu": cpu}}, "securityContext": security,
            "volumeMounts": [{"name": name, "mountPath": f"/host{path}", "readOnly": True}
                             for name, path in HOST_FOLDERS.items()]}
        return {
            "apiVersion": "v1", "kind": "Pod",
            "metadata": {"generateName": f"{self.lease.name}-", "namespace": self.lease.namespace,
                         "labels": LABELS, "annotations": annotations,
                         "ownerReferences": [self.lease.owner]},
            "spec": {"nodeName": node, "hostPID": True, "restartPolicy": "Never",
                     "automountServiceAccountToken": False, "enableServiceLinks": False,
                     "terminationGracePeriodSeconds": 1, "tolerations": [{"operator": "Exists"}],
                     "containers": [container],
                     "volumes": [{"name": name, "hostPath": {"path": path}}
                                 for name, path in HOST_FOLDERS.items()]}}
