"""Stacks of Go and Node, by the recipes of docs/stacks.md."""

import os
import subprocess
from pathlib import Path

import pytest

from support import trace
from support.stacks import stacks_of

GO = """package main

import (
  "syscall"
  "time"
)

//go:noinline
func leaf() { syscall.Close(4242) }

//go:noinline
func middle() { leaf(); time.Sleep(time.Millisecond) }

func main() { middle() }
"""

NODE = """const fs = require('fs');
function leaf() { fs.existsSync('/marker'); }
function middle() { leaf(); }
function outer() { middle(); }
outer();
"""


def names(stack):
    return [frame.function for frame in stack]


def in_order(stack, *wanted):
    """Those of the wanted names that the frames' names hold, innermost first."""
    return [name for function in names(stack) for name in wanted if name in function]


@pytest.fixture(scope="module")
def go_build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    (folder / "main.go").write_text(GO)

    def build(*options):
        subprocess.run([os.environ.get("GO", "go"), "build", *options, "-o", "app", "main.go"],
                       cwd=folder, check=True,
                       env={**os.environ, "GOCACHE": str(folder / "cache")})
        return folder / "app"
    return build


# lld leaves the address of the code out of the file, and puts it in a relocation.
@pytest.mark.parametrize("options", [
    [], ["-ldflags=-s -w"],
    ["-buildmode=pie", "-ldflags=-s -w -linkmode=external -extldflags=-fuse-ld=lld"]],
    ids=["plain", "stripped", "lld"])
def test_go(go_build, options):
    result = trace("-f", "-k", "-e", "signal=none", go_build(*options))
    [stack] = stacks_of(result)
    assert [name.removesuffix(".abi0") for name in names(stack)[-5:]] == [
        "main.leaf", "main.middle", "main.main", "runtime.main", "runtime.goexit"]
    assert "[unknown]" not in result.text
    for stack in stacks_of(result, "("):
        for at, name in enumerate(names(stack)):
            if name.startswith("runtime.systemstack"):
                assert names(stack)[at + 1:] == ["... stack cut: the rest could not be read"]


def test_node_by_the_recipe_is_whole():
    Path("app.js").write_text(NODE + "console.log(process.pid);")
    result = trace("-k", "-e", "access,faccessat,faccessat2", "node", "--perf-basic-prof",
                   "--interpreted-frames-native-stack", "app.js")
    os.unlink(f"/tmp/perf-{result.stdout.strip()}.map")
    [stack] = stacks_of(result, "/marker")
    assert in_order(stack, "leaf ", "middle ", "outer ") == ["leaf ", "middle ", "outer "]
    assert stack[-1].function == "_start"
