"""Stacks that begin at any instruction, against the calls that each program's source can make."""

import os
import subprocess
from pathlib import Path

import pytest

from support import built, program
from support.processes import spinning
from support.runtimes import GO_TOOLCHAINS, JDKS, PYTHONS, SOURCES
from support.sampled import CallGraph, assert_sampled

NATIVE = CallGraph({
    "main": ["calls"], "calls": ["middle", "read_clock", "on_timer"],
    "middle": ["leaf", "on_timer"], "leaf": ["on_timer"], "read_clock": ["on_timer"],
    "on_timer": ["leaf"]})
JAVA = CallGraph({
    "main": ["repeat"], "repeat": ["calls", "inlined", "stubs"], "calls": ["middle"],
    "middle": ["leaf", "area"], "inlined": ["hot", "cold"],
    "stubs": ["copy", "power", "clock", "ask", "allocate"]}, r"Spinning[\w$]*\.(\w+)")
GO = CallGraph({"main": ["calls"], "calls": ["middle"], "middle": ["leaf"]}, r"main\.(\w+)")
PYTHON = CallGraph({
    "<module>": ["calls"], "calls": ["middle", "relay", "outer", "key"], "middle": ["leaf"],
    "relay": ["numbers"], "numbers": ["leaf"], "outer": ["inner"],
    "inner": ["__init__", "__await__"]}, r"(?:Pause\.)?(.*)")
NODE = CallGraph({"main": ["calls"], "calls": ["middle"], "middle": ["leaf"]},
                 r"(?:JS|LazyCompile|Function):\W?(\w+) .*spinning\.js.*")

pytestmark = pytest.mark.heavy


def java(folder, *arguments):
    classes = Path(built("tests/programs/java/Spinning.class")).parent
    return spinning(folder / "java", "-Xbatch", "-cp", classes, *arguments)


def test_native_leaves_the_plt_and_the_vdso():
    assert_sampled(spinning(program("spinners"), "calls"), NATIVE, "read_clock")


@pytest.mark.parametrize("folder", JDKS)
@pytest.mark.parametrize("option, work, function", [
    ("-XX:-Inline", "calls", "middle"), ("-XX:-Inline", "stubs", "copy"),
    ("-Xint", "calls", "middle")])
def test_java_between_safepoints(folder, option, work, function):
    assert_sampled(java(folder, option, "Spinning", work), JAVA, function)


@pytest.mark.parametrize("folder", JDKS)
def test_java_that_records_where_it_inlines(folder):
    options = "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"
    assert_sampled(java(folder, *options, "Spinning", "inlined"), JAVA, "hot", share=0.8)


@pytest.mark.parametrize("toolchain", GO_TOOLCHAINS)
def test_go(toolchain):
    subprocess.run([toolchain / "go", "build", "-o", "app", SOURCES / "go/spinning.go"], check=True)
    assert_sampled(spinning("./app", "calls"), GO, "middle")


@pytest.mark.parametrize("folder", PYTHONS)
def test_python_that_pushes_and_pops_frames(folder):
    child = spinning(folder / "python3", SOURCES / "python/spinning.py", "calls")
    assert_sampled(child, PYTHON, "outer")


@pytest.mark.parametrize("tier", ["--no-turbo-inlining", "--no-opt"])
def test_node_in_code_without_a_frame(tier):
    child = spinning("node", "--perf-basic-prof", "--interpreted-frames-native-stack", tier,
                     SOURCES / "node/spinning.js", "calls")
    try:
        assert_sampled(child, NODE, "middle")
    finally:
        os.unlink(f"/tmp/perf-{child.pid}.map")
