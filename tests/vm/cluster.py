"""A Kubernetes cluster of two nodes inside the guest. The tests play its scheduler.

Each node has its own kubelet and containerd, in a mount namespace with its own /run and /var, and
its own branch of the cgroup tree. They share the kernel.
"""

import contextlib
import json
import os
import ssl
import subprocess
import time
import urllib.request
from pathlib import Path

from support import TRACER

MADE = Path(TRACER).with_name("kubernetes")  # By mk/kubernetes.mk.
CERTIFICATE, KEY = MADE / "tls.pem", MADE / "key.pem"
SERVER = "https://127.0.0.1:6443"
NODES = {"node-a": "10.0.0.1", "node-b": "10.0.0.2"}
TRACER_IMAGE, WORKLOAD_IMAGE = "localhost/pfx-trace:test", "localhost/heartbeat:test"
USERS = {"admin": "system:masters", "developer": "pfx-trace-users", "visitor": "visitors"}

CONTAINERD = f"""
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{WORKLOAD_IMAGE}"
disable_apparmor = true
cni = {{ bin_dir = "/opt/cni/bin", conf_dir = "/opt/cni" }}
"""
# The guest has no network, so a pod is only told of an address.
CNI_PLUGIN = """#!/bin/sh
echo '{"cniVersion": "0.3.1", "interfaces": [{"name": "'$CNI_IFNAME'"}],
  "ips": [{"version": "4", "address": "10.9.0.2/24", "interface": 0}]}'
"""
NODE = f"""
set -e
for folder in /run /var/lib /var/log; do mkdir -p $folder; mount -t tmpfs tmpfs $folder; done
mount --make-rshared /
containerd --config containerd.toml &
until [ -S /run/containerd/containerd.sock ]; do sleep 1; done
ctr --timeout 100s --connect-timeout 100s --namespace k8s.io images import {MADE}/images.tar
exec kubelet "$@"
"""


def until(condition, what, limit=300):
    """Polls gently, since the whole cluster shares one emulated CPU."""
    began = time.monotonic()
    while not (value := condition()):
        assert time.monotonic() - began < limit, f"waited {limit} s for {what}"
        time.sleep(2)
    print(f"[{time.monotonic():4.0f} s] {what}", flush=True)
    return value


def run(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.tls = ssl.create_default_context(cafile=CERTIFICATE)
        self.servers = {}
        # The emulator can then reuse what it has translated of a program.
        Path("/proc/sys/kernel/randomize_va_space").write_text("0")
        os.environ.update(PATH=f"/opt/kubernetes/bin:{os.environ['PATH']}", GOGC="400",
                          KUBECONFIG=str(folder / "kubeconfig"))
        self.write("kubeconfig", {
            "apiVersion": "v1", "kind": "Config", "current-context": "admin",
            "clusters": [{"name": "guest", "cluster": {
                "server": SERVER, "certificate-authority": str(CERTIFICATE)}}],
            "users": [{"name": user, "user": {"token": user}} for user in USERS],
            "contexts": [{"name": user, "context": {"cluster": "guest", "user": user}}
                         for user in USERS]})

    def write(self, name, content):
        text = content if isinstance(content, str) else json.dumps(content)
        (self.folder / name).write_text(text)

    def serve(self, name, *command):
        with (self.folder / f"{name}.log").open("w") as log:
            self.servers[name] = subprocess.Popen(command, stdout=log, stderr=log, cwd=self.folder,
                                                  start_new_session=True)

    def logs(self):
        return "\n".join(f"{name}: {line[:400]}" for name in self.servers for line in
                         (self.folder / f"{name}.log").read_text().splitlines()[-12:])

    def call(self, path, body=None, method=None):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        request = urllib.request.Request(
            SERVER + path, body and json.dumps(body).encode(), method=method,
            headers={"Authorization": "Bearer admin", "Content-Type": kind})
        with urllib.request.urlopen(request, context=self.tls) as answer:
            text = answer.read()
        return json.loads(text) if text.startswith(b"{") else text

    def answers(self, path):
        assert all(server.poll() is None for server in self.servers.values()), self.logs()
        with contextlib.suppress(OSError):
            return self.call(path)

    def pods(self, namespace):
        return self.call(f"/api/v1/namespaces/{namespace}/pods")["items"]

    def schedule(self, namespace, node):
        """Gives the pod that is waiting for a node to this one, and returns its name."""
        [name] = until(lambda: [pod["metadata"]["name"] for pod in self.pods(namespace)
                                if "nodeName" not in pod["spec"]], "a new pod")
        self.call(f"/api/v1/namespaces/{namespace}/pods/{name}/binding",
                  {"metadata": {"name": name}, "target": {"kind": "Node", "name": node}})
        return name

    def start_control_plane(self):
        for address in NODES.values():  # The API server will not advertise loopback.
            run("busybox", "ip", "address", "add", f"{address}/32", "dev", "lo")
        self.write("tokens", "".join(f"{user},{user},{user},{group}\n"
                                     for user, group in USERS.items()))
        self.serve("etcd", "etcd", "--data-dir=etcd", "--heartbeat-interval=500",
                   "--election-timeout=2500")
        until(lambda: "ready to serve" in (self.folder / "etcd.log").read_text(), "etcd")
        self.serve(
            "apiserver", "kube-apiserver", "--etcd-servers=http://127.0.0.1:2379",
            "--advertise-address=10.0.0.1", "--service-cluster-ip-range=10.96.0.0/24",
            f"--tls-cert-file={CERTIFICATE}", f"--tls-private-key-file={KEY}",
            f"--service-account-key-file={CERTIFICATE}",
            f"--service-account-signing-key-file={KEY}",
            "--service-account-issuer=guest", "--token-auth-file=tokens", "--allow-privileged",
            "--authorization-mode=RBAC", "--disable-admission-plugins=ServiceAccount",
            "--kubelet-preferred-address-types=InternalIP", "--enable-priority-and-fairness=false")
        until(lambda: self.answers("/readyz"), "the API server", 600)
        self.serve("controllers", "kube-controller-manager", "--kubeconfig=kubeconfig",
                   "--leader-elect=false", "--secure-port=0",
                   "--controllers=deployment,replicaset,job,ttl-after-finished,garbagecollector")

    def start_nodes(self):
        self.write("containerd.toml", CONTAINERD)
        Path("/opt/cni/bin").mkdir(parents=True)
        Path("/opt/cni/net.conf").write_text('{"cniVersion": "0.3.1", "name": "n", "type": "none"}')
        for name in "none", "loopback":
            Path("/opt/cni/bin", name).write_text(CNI_PLUGIN)
            Path("/opt/cni/bin", name).chmod(0o755)
        cgroups = Path("/sys/fs/cgroup")
        (cgroups / "cgroup.subtree_control").write_text(
            " ".join(f"+{name}" for name in (cgroups / "cgroup.controllers").read_text().split()))
        for node, address in NODES.items():
            (cgroups / node).mkdir()
            self.write(f"{node}.json", {
                "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
                "address": address, "healthzPort": 0, "cgroupDriver": "cgroupfs",
                "cgroupRoot": f"/{node}", "failSwapOn": False, "resolvConf": "",
                "localStorageCapacityIsolation": False, "makeIPTablesUtilChains": False,
                "tlsCertFile": str(CERTIFICATE), "tlsPrivateKeyFile": str(KEY),
                "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
                "authorization": {"mode": "AlwaysAllow"}})
            self.serve(node, "unshare", "--mount", "bash", "-c", NODE, "-", f"--config={node}.json",
                       "--kubeconfig=kubeconfig", f"--hostname-override={node}",
                       f"--node-ip={address}", "--housekeeping-interval=5m")
        for node in NODES:
            until(lambda: self.answers(f"/api/v1/nodes/{node}"), node, 600)
