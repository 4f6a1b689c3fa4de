"""`kubectl pfx-trace` and `kubectl debug`, on a real API server, kubelets and containerd.

The tests share one cluster and one Deployment, and run in order.
"""

import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import pytest

from cluster import TRACER_IMAGE, WORKLOAD_IMAGE, Cluster, run, until
from support import ROOT, TRACER, Tracer, trace

WEB = "/apis/apps/v1/namespaces/shop/deployments"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    os.symlink(ROOT / "kubernetes/kubectl_pfx_trace.py", "/usr/bin/kubectl-pfx_trace")
    os.symlink(TRACER, "/usr/bin/pfx-trace")
    cluster.start_control_plane()
    cluster.start_nodes()
    run("kubectl", "create", "--validate=false", "--filename", ROOT / "kubernetes/rbac.yaml")
    cluster.call("/api/v1/namespaces", {"metadata": {
        "name": "shop", "labels": {"pod-security.kubernetes.io/enforce": "baseline"}}})
    cluster.call(WEB, {"metadata": {"name": "web"}, "spec": {
        "selector": {"matchLabels": {"app": "web"}},
        "template": {"metadata": {"labels": {"app": "web"}}, "spec": {
            "securityContext": {"runAsUser": 1000},
            "containers": [{"name": name, "image": WORKLOAD_IMAGE, "args": [name]}
                           for name in ("app", "side")]}}}})
    cluster.first_pod = cluster.schedule("shop", "node-a")
    try:
        until(lambda: cluster.pods("shop")[0]["status"]["phase"] == "Running", "the first pod")
        yield cluster
    finally:
        print(cluster.logs())


def plugin(*words, user="developer", image=TRACER_IMAGE):
    """Under emulation, kubectl and the tracers need more patience."""
    return Tracer("pfx-trace", "--context", user, "--image", image, "-n", "shop", *words,
                  *["--"] * ("--" not in words), "--patience=100s", tracer="kubectl", to_file=False)


def lines_of(tracer, kind="syscall"):
    whole = tracer.stdout.rpartition("\n")[0].splitlines()
    return [line for line in map(json.loads, whole) if line["type"] == kind]


def wait_for_call(tracer, path, node):
    def seen():
        assert tracer.process.poll() is None, tracer.stderr
        return [call for call in lines_of(tracer)
                if path in call["args"].values() and call["node"] == node]
    return until(seen, f"{path} on {node}")[0]


def processes_with(word):
    found = subprocess.run(["grep", "-lxzs", "--", word, *Path("/proc").glob("[0-9]*/cmdline")],
                           stdout=subprocess.PIPE, text=True).stdout
    return [int(path.split("/")[2]) for path in found.split()]


AS_JSON = "--", "--format=json", "-o", "-"


def test_a_workload_is_followed_through_a_restart_and_onto_another_node(cluster):
    tracer = plugin("deploy/web", *AS_JSON, "-e", "access", "--record", "kept.pfx")
    app, side, sandbox = (wait_for_call(tracer, f"/beat/{name}", "node-a")
                          for name in ("app", "side", "sandbox"))
    [pod] = cluster.pods("shop")
    assert {call["pod"] for call in (app, side, sandbox)} == {f"shop/{cluster.first_pod}"}
    assert {call["container_name"]: call["container"] for call in (app, side)} == {
        status["name"]: status["containerID"].partition("://")[2][:12]
        for status in pod["status"]["containerStatuses"]}
    assert sandbox["sandbox"] and "sandbox" not in app
    for pid in processes_with("--stream"):
        if Path(f"/proc/{pid}/comm").read_text() == "pfx-trace\n":
            status = Path(f"/proc/{pid}/status").read_text()
            assert f"CapEff:\t{1 << 38 | 1 << 39:016x}" in status and "Seccomp:\t2" in status

    os.kill(app["pid"], signal.SIGKILL)
    cluster.call(f"{WEB}/web", {"spec": {"replicas": 2}}, "PATCH")
    second_pod = cluster.schedule("shop", "node-b")
    reborn = wait_for_call(tracer, "/born/app", "node-a")
    assert reborn["container_name"] == "app" and reborn["container"] != app["container"]
    assert wait_for_call(tracer, "/beat/app", "node-b")["pod"] == f"shop/{second_pod}"

    os.killpg(tracer.pid, signal.SIGINT)
    result = tracer.wait(200)
    print(result.stderr)
    assert result.status == 0
    assert trace("--replay", "kept.pfx", "--format=json").json("syscall") == lines_of(tracer)
    until(lambda: not cluster.pods("pfx-trace"), "the tracer pods to be deleted")


def test_stacks_of_one_container_and_what_is_left_after_kill_9(cluster):
    tracer = plugin("-l", "app=web", "-c", "app", *AS_JSON, "-e", "access,clock_nanosleep", "-k",
                    "--why")
    for node in "node-a", "node-b":
        assert "main" in json.dumps(wait_for_call(tracer, "/beat/app", node)["stack"])
    until(lambda: any("nanosleep" in call.get("wait_in", "") for call in lines_of(tracer)),
          "a sleep to be explained", 30)
    assert {call["container_name"] for call in lines_of(tracer)} == {"app"}
    assert {"type": "Unconfined"} in [
        pod["spec"]["containers"][0]["securityContext"].get("appArmorProfile")
        for pod in cluster.pods("pfx-trace")]
    print(tracer.stderr)
    tracer.process.kill()
    until(lambda: not processes_with("--stream"), "the tracers to end", 60)
    assert len(cluster.pods("pfx-trace")) == 2


@pytest.mark.parametrize("words, options, cause, remedy", [
    ([], {"user": "visitor"}, 'User "visitor" cannot get resource "deployments"', "rbac.yaml"),
    (["--tracer-namespace=shop"], {"user": "admin"}, "PodSecurity", "enforce=privileged")],
    ids=["rights", "pod-security"])
def test_a_refusal_is_one_line(cluster, words, options, cause, remedy):
    result = plugin("deploy/web", *words, **options).wait(200)
    [line] = result.stderr.splitlines()
    assert result.status == 1 and cause in line and remedy in line


def test_an_image_that_cannot_be_pulled_is_one_line(cluster):
    result = plugin(cluster.first_pod, image="localhost/absent:1").wait(200)
    [line] = result.stderr.splitlines()
    assert result.status == 1 and "node-a: cannot pull localhost/absent:1" in line


def test_the_recipe_with_kubectl_debug(cluster):
    """As in docs/containers.md."""
    _, terminal = pty.openpty()
    debug = Tracer("debug", "node/node-a", "-it", "--profile=sysadmin", f"--image={TRACER_IMAGE}",
                   "--", "pfx-trace", "--pod", f"shop/{cluster.first_pod}", "--timeout=5s",
                   tracer="kubectl", to_file=False, stdin=terminal)
    uncoloured = re.sub(r"\x1b\[\d+m", "", debug.wait(200).stdout)
    assert 'access("/beat/app", F_OK)' in uncoloured, debug.stderr


def test_nothing_outlives_its_lease(cluster):
    until(lambda: not cluster.pods("pfx-trace"), "the lease to end", 90)
    assert not cluster.call("/apis/batch/v1/jobs")["items"]
