"""The kubectl plugin, with real tracers behind a mock of kubectl. `make test-kubernetes` has a real
cluster."""

import json
import os
import re
import signal
import sys
from pathlib import Path

import pytest

from live.test_pods import wait_until_traced
from support import ROOT, TRACER, Tracer, state_of, trace, wait_for
from support.kubelet import Pod

PLUGIN = ROOT / "kubernetes/kubectl_pfx_trace.py"


class Cluster:
    def __init__(self, cgroup):
        self.cgroup = cgroup
        for folder in "bin", "pods", "made", "refuse", "fault":
            Path(folder).mkdir()
        Path("server").write_text("https://cluster.example")
        Path("bin/pfx-trace").symlink_to(TRACER)
        Path("bin/kubectl").write_text(f"#!{sys.executable} -IS\n"
                                       + Path(__file__).with_name("mock_kubectl.py").read_text())
        Path("bin/kubectl").chmod(0o755)

    def add_pod(self, name, node):
        """Returns its container "app"."""
        self.pod = Pod(self.cgroup, Path(node).resolve(), name)
        app = self.pod.start("app")
        Path("new").write_text(json.dumps({
            "kind": "Pod", "metadata": {"name": name, "namespace": "shop", "uid": self.pod.uid},
            "spec": {"nodeName": node, "containers": [{"name": "app"}, {"name": "side"}]},
            "status": {"phase": "Running"}}))
        Path("new").rename(f"pods/{name}")
        return app

    def plugin(self, *words, attached=()):
        environment = {**os.environ, "PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}",
                       "PFX_TRACE_IMAGE": "tracer", "KUBERC": "kuberc"}
        plugin = Tracer(PLUGIN, "--kubeconfig", "mock", *words, tracer=sys.executable,
                        to_file=False, env=environment)
        for pod in attached:
            plugin.wait_for_text(f"{pod} attached")
        return plugin


@pytest.fixture
def cluster(cgroup):
    return Cluster(cgroup)


def asked(verb):
    return [words[2:] for words in map(json.loads, Path("asked").read_text().splitlines())
            if words[1] == verb]


def tracer_on(node):
    return int(Path(f"{node}.pid").read_text())


def test_a_workload_is_followed_onto_a_new_node_and_kept(cluster):
    odd = "b $(touch ran)\x1b'\""
    first = cluster.add_pod("web-0", "a")
    plugin = cluster.plugin("deploy/web", "--", "-e", "close", "--record", "kept.pfx", "-o", "out",
                            attached=["web-0"])
    first.mark(1)
    second, third = cluster.add_pod("web-1", odd), cluster.add_pod("web-2", "a")
    for pod in "web-1", "web-2":
        plugin.wait_for_text(f"{pod} attached")
    for number, puppet in enumerate([second, third, second, first], 2):
        puppet.mark(number)
    wait_for(lambda: Path("out").exists() and "4005" in Path("out").read_text(), "a live line")
    os.killpg(plugin.pid, signal.SIGINT)
    result = plugin.wait()

    assert result.status == 0 and "\x1b" not in result.stderr and not Path("ran").exists()
    assert Path("out").read_text() == trace("--replay", "kept.pfx").text
    calls = trace("--replay", "kept.pfx", "--format=json").json("syscall")
    assert [(call["args"]["fd"] - 4000, call["node"], call["pod"]) for call in calls] == [
        (1, "a", "shop/web-0"), (2, odd, "shop/web-1"), (3, "a", "shop/web-2"),
        (4, odd, "shop/web-1"), (5, "a", "shop/web-0")]
    assert "labelSelector=app%3Dweb%2Ctier+in+%28a%2Cb%29" in asked("get")[1][1]
    job, *pods = sorted((json.loads(path.read_text()) for path in Path("made").iterdir()),
                        key=lambda made: made["kind"])
    assert [pod["metadata"]["ownerReferences"][0]["uid"] for pod in pods] == (
        [job["metadata"]["uid"]] * 2)
    assert f"job/{job['metadata']['name']}" in asked("delete")[0]


def test_one_container_is_summed_on_each_node_until_the_timeout(cluster):
    apps = [cluster.add_pod("web-0", "a"), cluster.add_pod("web-1", "b")]
    side = cluster.pod.start("side")
    plugin = cluster.plugin("-l", "app=web", "-c", "app", "--", "--summary-by", "container", "-e",
                            "close", "--timeout", "5s", "--format", "json", "-o", "-",
                            attached=["web-0/app", "web-1/app"])
    for puppet in *apps, apps[1], side:
        puppet.mark(1)
    result = plugin.wait()
    rows = [row for row in map(json.loads, result.stdout.splitlines()) if row["type"] == "summary"]
    assert result.status == 0
    assert sorted((r["node"], r["pod"], r["container_name"], r["calls"]) for r in rows) == [
        ("a", "shop/web-0", "app", 1), ("b", "shop/web-1", "app", 2)]


def test_nodes_that_fail_die_or_stall_are_named_and_the_rest_go_on(cluster):
    healthy, *_ = (cluster.add_pod(f"web-{node}", node) for node in "abcd")
    Path("refuse/--node=d").write_text("pfx-trace: Linux 5.4 lacks CAP_BPF; boot Linux 6.1")
    plugin = cluster.plugin("deploy/web", "--", "-e", "close", "--patience=3s",
                            attached=["web-a", "web-b", "web-c"])
    wait_until_traced(plugin, healthy)
    os.kill(tracer_on("b"), signal.SIGKILL)
    os.kill(tracer_on("c"), signal.SIGSTOP)
    plugin.wait_for_text("going on without c: it has fallen behind")
    healthy.mark(1)
    plugin.wait_for_text("close(4001)")
    result = plugin.interrupt()
    assert result.status == 1 and "going on without b: its recording broke off" in result.stderr
    assert "pfx-trace: d: Linux 5.4 lacks CAP_BPF; boot Linux 6.1\n" in result.stderr
    wait_for(lambda: state_of(tracer_on("c")) in "Z", "the stalled tracer to be ended")


def test_a_tracer_reserves_a_cpu_unless_its_node_has_none_left(cluster):
    cluster.add_pod("web-0", "a"), cluster.add_pod("web-1", "full")
    result = cluster.plugin("deploy/web", "--", "-e", "close",
                            attached=["web-0", "web-1"]).interrupt()
    made = [json.loads(path.read_text())["spec"] for path in Path("made").iterdir()]
    tracers = [(spec["nodeName"], spec["containers"][0]) for spec in made if "nodeName" in spec]
    assert sorted((node, tracer["resources"]["requests"]["cpu"]) for node, tracer in tracers) == [
        ("a", "1"), ("full", "0"), ("full", "1"), ("full", "250m")]
    assert all("SYS_NICE" in tracer["securityContext"]["capabilities"]["add"]
               for _, tracer in tracers)
    assert result.status == 0 and re.findall(r"(\w+): no CPU is left", result.stderr) == ["full"]


def test_kill_9_ends_the_tracers_and_completes_the_output(cluster):
    app = cluster.add_pod("web-0", "a")
    plugin = cluster.plugin("web-0", "--", "--record", "kept.pfx", attached=["web-0"])
    app.mark(1)
    wait_for(lambda: Path("kept.pfx").exists()
             and re.findall(r"close\((4\d{3})\)", trace("--replay", "kept.pfx").text) == ["4001"])
    plugin.process.kill()
    wait_for(lambda: state_of(tracer_on("a")) in "Z", "the tracer to end")
    wait_for(lambda: "cut short" not in trace("--replay", "kept.pfx").stderr, "the merge to end")


# The refusals are in the words of Kubernetes 1.34.
@pytest.mark.parametrize("words, refused, refusal, remedy", [
    ([], "exec", 'Error from server (Forbidden): pods "x" is forbidden: User "u" cannot create '
     'resource "pods/exec" in API group "" in the namespace "pfx-trace"', "rbac.yaml"),
    ([], "hostPID", 'Error from server (Forbidden): error when creating "STDIN": pods "x" is '
     'forbidden: violates PodSecurity "baseline:latest": host namespaces', "enforce=privileged"),
    ([], "create", 'Error from server (NotFound): namespaces "pfx-trace" not found', "rbac.yaml"),
    (["-c", "ap"], "", "", "one of: app, side"),
    (["--", "--top"], "", "", "--summary-by thread"),
    (["--", "touch", "ran"], "", "", "leave out the command"),
    (["-Z"], "", "", "go after --")])
def test_a_refusal_is_one_line(cluster, words, refused, refusal, remedy):
    cluster.add_pod("web-0", "a"), cluster.add_pod("web-1", "b")
    if refused:
        Path("refuse", refused).write_text(refusal)
    result = cluster.plugin("deploy/web", *words).wait()
    assert result.status == 1 and result.stderr.count("\n") == 1 and remedy in result.stderr
    assert not Path("ran").exists()


@pytest.mark.parametrize("word, script, cause", [
    ("labelSelector", "echo '<html>'", "kubectl get printed '<html>' in place of"),
    ("labelSelector", """echo '{"metadata": {"resourceVersion": "1"}, "items": [7]}'""",
     "kubectl's answer has no valid"),
    ("deploy", r"printf 'Warning: old\n\377 error:\n  no\nWarning: x\n' >&2; exit 3",
     "kubectl get failed: \ufffd error: no\n"),
    ("Job", "", "kubectl create printed nothing"),
    ("hostPID", "kill -SEGV $$", "a: kubectl create was killed by signal 11"),
    ("--stream", "echo '<html>'", "a: kubectl exec printed '<html>' in place of a recording"),
    ("--stream", "exit 0", "a: kubectl exec printed nothing"),
    ("--stream", "sleep 100 & exit 7", "a: kubectl exec exited with status 7")])
def test_whatever_kubectl_does_is_one_line(cluster, word, script, cause):
    cluster.add_pod("web-0", "a")
    Path("fault", word).write_text(script)
    result = cluster.plugin("deploy/web").wait()
    assert result.status == 1 and result.stderr.count("\n") == 1 and cause in result.stderr
    jobs = len(asked("create")[:1])
    assert len(asked("delete")) == jobs and all("job/pfx-trace-" in words[1]
                                                for words in asked("delete"))


def test_a_missing_kubectl_is_one_line(cluster):
    Path("bin/kubectl").unlink()
    result = Tracer(PLUGIN, "--image=i", "web-0", tracer=sys.executable, to_file=False,
                    env={"PATH": "bin"}).wait()
    assert result.status == 1 and result.stderr.count("\n") == 1
    assert "cannot run kubectl" in result.stderr


def test_nodes_that_hang_at_any_stage_do_not_outlast_the_timeout(cluster):
    for node in "a", "mute", "stalled", "unmade":
        cluster.add_pod(f"web-{node}", node)
    options = "-e", "close", "--timeout=0.5s", "--patience=2s"
    trace("--record", "whole.pfx", "--node=stalled", *options, "true", to_file=False)
    hang = "echo $$ >>hanging; exec sleep 100"
    Path("fault/--node=mute").write_text(hang)
    Path("fault/--node=stalled").write_text(f"head -c -40 whole.pfx; {hang}")
    Path('fault/"unmade"').write_text(hang)
    result = cluster.plugin("deploy/web", "--", *options).wait()
    assert result.status == 1 and asked("delete")
    for line in "mute: ", "going on without stalled", "unmade: ":
        assert result.stderr.count(f"pfx-trace: {line}") == 1
    assert all(state_of(int(pid)) in "Z" for pid in Path("hanging").read_text().split())


def test_a_trace_that_never_began_has_failed(cluster):
    cluster.add_pod("web-0", "")
    result = cluster.plugin("web-0", "--", "--timeout=100ms").wait()
    assert result.status == 1 and "no pod came to run" in result.stderr
    cluster.add_pod("web-1", "a")
    Path("fault/--stream").write_text("touch hanging; exec sleep 100")
    plugin = cluster.plugin("web-1")
    wait_for(Path("hanging").exists)
    result = plugin.interrupt(signal.SIGTERM)
    assert result.status == 1 and result.stderr.count("\n") == 1
    assert "a: its tracer had not begun" in result.stderr and len(asked("delete")) == 2


@pytest.mark.parametrize("version, prefix", [("v1.33.4-eks", "/k8s/c-1"), ("v1.34.0", "")])
def test_a_gateways_path_is_added_if_kubectl_would_drop_it(cluster, version, prefix):
    Path("server").write_text("https://gateway.example:8443/k8s/c-1/")
    answer = json.dumps({"clientVersion": {"gitVersion": version}})
    Path("fault/version").write_text(f"echo '{answer}'")
    assert "no pod in shop" in cluster.plugin("-l", "a=b").wait().stderr
    assert asked("get")[0][1].startswith(f"{prefix}/api/v1/namespaces/shop/pods?")


def test_a_server_needs_no_context_and_a_kuberc_may_forbid_the_login(cluster):
    Path("refuse/config").write_text("error: current-context must exist in order to minify")
    assert "no pod in default" in cluster.plugin("-l", "a=b").wait().stderr
    Path("kuberc").write_text("credentialPluginPolicy: DenyAll")
    Path("fault/version").write_text('echo "KUBERC=$KUBERC forbids it" >&2; exit 1')
    assert "KUBERC=kuberc forbids it" in cluster.plugin("-l", "a=b").wait().stderr


def test_only_a_tracer_that_reads_programs_leaves_apparmor(cluster):
    cluster.add_pod("web-0", "a")
    for options, profile in ([], None), (["-k"], {"type": "Unconfined"}):
        cluster.plugin("web-0", "--image=absent", "--", *options).wait()
        [path] = (path for path in Path("made").iterdir() if "hostPID" in path.read_text())
        pod = json.loads(path.read_text())
        path.unlink()
        assert pod["spec"]["containers"][0]["securityContext"].get("appArmorProfile") == profile
        assert list(pod["metadata"]["annotations"].values()) == ["unconfined"] * bool(profile)


def test_an_image_that_cannot_be_pulled_is_one_line(cluster):
    cluster.add_pod("web-0", "a")
    result = cluster.plugin("web-0", "--image=absent").wait()
    assert result.status == 1 and result.stderr.count("\n") == 1
    assert "a: cannot pull absent" in result.stderr and asked("delete")


@pytest.mark.parametrize("form", ["text", "json", "folded"])
def test_time_is_reported_for_each_node(cluster, form):
    apps = {node: cluster.add_pod(f"web-{node}", node) for node in "ab"}
    plugin = cluster.plugin("-l", "app=web", "-c", "app", "--", "--report", "time", "--format",
                            form, "-o", "out", attached=["web-a/app", "web-b/app"])
    for app in apps.values():
        app.mark(1)
    assert plugin.interrupt().status == 0
    lines = Path("out").read_text().splitlines()
    if form == "json":
        assert {(row["node"], row["pod"], row["pid"]) for row in map(json.loads, lines)
                if row.get("name") == "read"} == {
            (node, f"shop/web-{node}", app.pid) for node, app in apps.items()}
    elif form == "folded":
        assert any(re.fullmatch(r"puppet;.*;read;.* \d+", line) for line in lines)
    else:
        assert "in 2 threads" in lines[0] and "Incomplete" not in "".join(lines)
