"""Stacks of Go, Java and Node, by the recipes of docs/stacks.md."""

import os
import subprocess
from pathlib import Path

import pytest

from support import attach, start, trace
from support.cues import cue, run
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

JAVA = """import java.io.*;

public class App {
  static void leaf(boolean marked) { if (marked) new File("/marker").delete(); }
  static void middle(boolean marked) { leaf(marked); }
  static void outer(boolean marked) { middle(marked); }

  public static void main(String[] words) throws IOException {
    for (int round = 0; round < 30000; round++) outer(round % 100 == 0);
    for (var input = new BufferedReader(new InputStreamReader(System.in));
         input.readLine() != null; System.out.println()) outer(true);
  }
}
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


@pytest.fixture(scope="module")
def java_classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("java")
    (folder / "App.java").write_text(JAVA)
    run("javac", folder / "App.java")
    return folder


def java_stack(classes, *options, writes_map):
    java = start("java", *options, "-Xbatch", "-XX:-Inline", "-XX:TieredStopAtLevel=1", "-cp",
                 classes, "App")
    cue(java, "go")
    try:
        if writes_map:
            run("jcmd", java.pid, "Compiler.perfmap")
        tracer = attach("-k", "-e", "unlink,unlinkat", "-p", java.pid)
        cue(java, "go", "go")
        tracer.wait_for_text("/marker")
        result = tracer.interrupt()
    finally:
        java.stdin.close()
        java.wait()
        Path(f"/tmp/perf-{java.pid}.map").unlink(missing_ok=True)
    return stacks_of(result, "/marker")[0], result.stderr


def test_java_by_the_recipe_is_whole(java_classes):
    stack, said = java_stack(java_classes, "-XX:+PreserveFramePointer", writes_map=True)
    assert in_order(stack, "App.leaf", "App.middle", "App.outer") == [
        "App.leaf", "App.middle", "App.outer"]
    assert "stack cut" not in stack[-1].function and "libjli" in str(stack)
    assert "[jit]" not in said


def test_java_without_it_is_cut_and_gives_one_hint(java_classes):
    stack, said = java_stack(java_classes, writes_map=False)
    assert [frame.module for frame in stack].count("[jit]") == 1
    assert stack[-1].function == "... stack cut: java was run without -XX:+PreserveFramePointer"
    assert said.count("Compiler.perfmap") == 1


def test_node_by_the_recipe_is_whole():
    Path("app.js").write_text(NODE + "console.log(process.pid);")
    result = trace("-k", "-e", "access,faccessat,faccessat2", "node", "--perf-basic-prof",
                   "--interpreted-frames-native-stack", "app.js")
    os.unlink(f"/tmp/perf-{result.stdout.strip()}.map")
    [stack] = stacks_of(result, "/marker")
    assert in_order(stack, "leaf ", "middle ", "outer ") == ["leaf ", "middle ", "outer "]
    assert stack[-1].function == "_start"
