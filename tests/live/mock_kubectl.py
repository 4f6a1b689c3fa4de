"""Stands in for kubectl. The cluster is the working directory, and `exec` runs the real tracer.

    pods/NAME    a pod of the workload       made/NAME    what the plugin has created
    NODE/        that node's /var/log        refuse/WORD  what to answer a command that has WORD
    server       the server's address        fault/WORD   a shell script to run in place of that
"""

import json
import os
import sys
import time
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

OUT_OF_CPU = ("Pod was rejected: Node didn't have enough resource: cpu, requested: 250, "
              "used: 1900, capacity: 2000")
WEB = {"kind": "Deployment", "spec": {"selector": {
    "matchLabels": {"app": "web"},
    "matchExpressions": [{"key": "tier", "operator": "In", "values": ["a", "b"]}]}}}


def pods_at(url):
    name = parse_qs(url.query).get("fieldSelector", ["=*"])[0].partition("=")[2]
    folder = "made" if "/pfx-trace/" in url.path else "pods"
    return [json.loads(path.read_text()) for path in Path(folder).glob(name)]


def get_raw(url):
    if "watch" not in parse_qs(url.query):
        return print(json.dumps({"metadata": {"resourceVersion": "1"}, "items": pods_at(url)}))
    parent, seen = os.getppid(), []
    while os.getppid() == parent:
        for pod in pods_at(url):
            if pod not in seen:
                seen.append(pod)
                print(json.dumps({"type": "ADDED", "object": pod}), flush=True)
        time.sleep(0.05)


def create(body):
    name = body["metadata"].get("name") or body["metadata"]["generateName"] + str(os.getpid())
    body["metadata"].update(name=name, uid=f"uid-{name}")
    if body["kind"] == "Pod":
        absent = body["spec"]["containers"][0]["image"] == "absent"
        state = {"waiting": {"reason": "ErrImagePull"}} if absent else {"running": {}}
        body["status"] = {"containerStatuses": [{"state": state}]}
        cpu = body["spec"]["containers"][0]["resources"]["requests"]["cpu"]
        if body["spec"]["nodeName"] == "full" and cpu != "0":
            body["status"] = {"phase": "Failed", "reason": "OutOfcpu", "message": OUT_OF_CPU}
    Path("made", name).write_text(json.dumps(body))
    print(json.dumps(body))


def run_in(pod, command):
    spec = json.loads(Path("made", pod).read_text())["spec"]
    granted = spec["containers"][0]["securityContext"]["capabilities"]["add"]
    Path(f"{spec['nodeName']}.pid").write_text(str(os.getpid()))
    os.execvp("unshare", [
        "unshare", "--mount", "sh", "-c", 'mount --bind "$0" /var/log && exec "$@"',
        spec["nodeName"], "setpriv", ",+".join(["--bounding-set=-all", *granted]).lower(),
        *command])


def main(words):
    with open("asked", "a") as log:
        log.write(json.dumps(words) + "\n")
    assert words.pop(0) == "--kubeconfig=mock"
    body = sys.stdin.read() if words[0] == "create" else ""
    for refusal in Path("refuse").iterdir():
        if refusal.name in " ".join([*words, body]):
            sys.exit(refusal.read_text())
    for fault in Path("fault").iterdir():
        if fault.name in " ".join([*words, body]):
            os.execvp("sh", ["sh", fault])
    assert os.environ["KUBERC"] == "off"
    if words[0] == "config":
        print(Path("server").read_text() if "server" in words[-1] else "shop", end="")
    elif words[:2] == ["get", "--raw"]:
        get_raw(urlsplit(words[2]))
    elif words[0] == "get":
        kind, name = words[-1].split("/")
        print(json.dumps(WEB) if kind == "deploy" else Path("pods", name).read_text())
    elif words[0] == "create":
        create(json.loads(body))
    elif words[0] == "exec":
        run_in(words[words.index("--") - 1], words[words.index("--") + 1:])


if __name__ == "__main__":
    main(sys.argv[1:])
