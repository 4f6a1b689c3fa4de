"""--blocked lists goroutines as runtime.Stack does."""

import functools
import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support import trace, wait_for
from support.blocked import children_of, look
from support.goroutines import (check_churn, check_waits, goroutines, own_answer, programs_own,
                                start_go, while_still)
from support.processes import resident_kib, stopped
from support.runtimes import GO_TOOLCHAINS, SOURCES

SYSTEM_GO = Path("/usr/bin")
STRIPPED = "-ldflags=-s -w"
LIBRARY_FUNCTION = "example.com/library%2ev2.idle"


@pytest.fixture(scope="module")
def go_build(tmp_path_factory):
    @functools.cache
    def build(toolchain, source, *options):
        output = tmp_path_factory.mktemp("go") / "app"
        path = SOURCES / "go" / source
        subprocess.run([toolchain / "go", "build", "-buildvcs=false", *options, "-o", output,
                        "." if path.is_dir() else path.name],
                       cwd=path if path.is_dir() else path.parent, check=True,
                       env={**os.environ, "CC": "gcc", "CGO_ENABLED": "1", "GOPROXY": "off"})
        return output
    return build


@pytest.fixture
def app(go_build):
    return go_build(SYSTEM_GO, "goroutines.go", STRIPPED)


@pytest.mark.parametrize("toolchain", GO_TOOLCHAINS)
@pytest.mark.parametrize("options", [(), (STRIPPED,)], ids=["plain", "stripped"])
def test_every_kind_of_wait_and_stuck_http_handlers(go_build, toolchain, options):
    found = check_waits(start_go(go_build(toolchain, "goroutines.go", *options), "waits"))
    [main] = [item for item in found if item["id"] == 1]
    assert main["stack"][-1]["function"] == "main.main"

    def rank(item):
        frames = [*item["stack"], item.get("created_by", {})]
        return (item.get("runtime", False),
                not any(frame.get("function", "").startswith("main.") for frame in frames))

    ranks = [rank(item) for item in found]
    assert ranks == sorted(ranks) and len(set(ranks)) == 3


def builds_with_c():
    for toolchain in GO_TOOLCHAINS:
        yield pytest.param(*toolchain.values,
                           ("-buildmode=pie", f"{STRIPPED} -extldflags=-fuse-ld=lld"),
                           id=f"{toolchain.id}-lld")
    # These compile the standard library anew, so only the last of the further toolchains does them.
    for toolchain in GO_TOOLCHAINS[1:][-1:]:
        yield pytest.param(*toolchain.values, ("-trimpath",), id=f"{toolchain.id}-trimpath")
        yield pytest.param(*toolchain.values, ("-gcflags=all=-N -l",), id=f"{toolchain.id}-debug")


@pytest.mark.parametrize("toolchain, options", list(builds_with_c()))
def test_calls_to_c_and_back(go_build, toolchain, options):
    child = start_go(go_build(toolchain, "calls_c", *options))
    expected, objects = while_still(child, lambda: goroutines("-p", child.pid))
    found = programs_own(objects)
    assert {number: found[number] for number in expected} == expected
    innermost = Counter((item["stack"][0]["function"], item["wait_reason"])
                        for item in found.values())
    # runtime.Stack leaves out the goroutine of a thread that C has started.
    assert innermost == {("main._Cfunc_pause", "syscall"): 1, ("time.Sleep", "sleep"): 1,
                         ("main.waitInGo", "select (no cases)"): 2,
                         (LIBRARY_FUNCTION, "select (no cases)"): 3}
    # The largest group comes last, as the only one without any of the program's own code.
    assert list(innermost)[-1][0] == LIBRARY_FUNCTION


@pytest.mark.parametrize("toolchain", GO_TOOLCHAINS)
def test_stacks_are_right_or_unknown_while_they_change(go_build, toolchain):
    child = start_go(go_build(toolchain, "goroutines.go", STRIPPED), "churn",
                     env={"GOMAXPROCS": "2"})
    states = set()

    def has_seen_enough():
        run = look("-p", child.pid)
        assert not run.json("unlisted_fibers")
        states.update(check_churn(run.json("goroutine")))
        return {"runnable", "spinning"} <= states

    wait_for(has_seen_enough)


def test_no_page_of_the_program_is_faulted_in(app):
    child = start_go(app, "waits")
    with stopped(child.pid):
        before = resident_kib(child.pid, "/app")
        assert programs_own(goroutines("-p", child.pid))
        assert resident_kib(child.pid, "/app") == before > 0


def test_in_namespaces_of_its_own(app):
    """Its clock is behind, so a wait that is reckoned by ours would be wrong."""
    child = start_go("unshare", "--pid", "--fork", "--mount-proc", "--time", "--monotonic=-1",
                     "sh", "-c", f"mount -t tmpfs x /mnt && cp {app} /mnt && exec /mnt/app waits")
    [pid] = children_of(child.pid)
    assert not any("waited_ns" in item for item in check_waits(child, pid))


def test_recordings_are_narrowed_and_merged(app):
    waits, crowd = start_go(app, "waits"), start_go(app, "crowd", 5000, 3)
    expected, _ = while_still(waits, lambda: trace(
        "--blocked", "--record", "both.pfx", "--node", "both", "-p", waits.pid, "-p", crowd.pid))
    trace("--blocked", "--record", "crowd.pfx", "--node", "crowd", "-p", crowd.pid)
    assert programs_own(goroutines("--replay", "both.pfx", "-p", waits.pid)) == expected

    merged = goroutines("--replay", "crowd.pfx", "--replay", "both.pfx")
    origins = {(item["node"], item["pid"]) for item in merged}
    assert origins == {("crowd", crowd.pid), ("both", crowd.pid), ("both", waits.pid)}
    answers = {waits.pid: expected, crowd.pid: own_answer(crowd)}
    assert len(answers[crowd.pid]) == 5000
    for node, pid in origins:
        assert programs_own([item for item in merged
                             if (item["node"], item["pid"]) == (node, pid)]) == answers[pid]


def test_folded_stacks_count_goroutines(app):
    child = start_go(app, "crowd", 70, 2)
    expected, run = while_still(child, lambda: trace(
        "--blocked", "--format", "folded", "-S", "calls", "-p", child.pid))
    frames = [f"{frame['function']} (goroutines.go:{frame['line']})"
              for frame in reversed(expected.popitem()[1]["stack"])]
    assert f"goroutine;{';'.join(frames)};[chan receive] 70" in run.text.split("\n")


@pytest.mark.parametrize("toolchain", GO_TOOLCHAINS)
def test_kk_has_lines_and_inlined_functions_without_dwarf(go_build, toolchain):
    """The same program with DWARF gives the answer."""
    def stack_of_write(*options):
        run = trace("-f", "-kk", "--format", "json", "-e", "write", "-e", "signal=none",
                    go_build(toolchain, "goroutines.go", *options), "crowd", 0, 0,
                    stdin=subprocess.DEVNULL)
        [write] = [item for item in run.json("syscall") if item["args"]["fd"] == 1]
        return [(frame["function"].removesuffix(".abi0"), Path(frame["file"]).name, frame["line"],
                 frame.get("inlined")) for frame in write["stack"]]

    stack = stack_of_write(STRIPPED)
    assert stack == stack_of_write() and any(inlined for *_, inlined in stack)


@pytest.mark.parametrize("options, frames", [((), 1024), (("--stack-trace-frame-limit", 5), 5)])
def test_a_deep_stack_is_cut(app, options, frames):
    child = start_go(app, "crowd", 1, 3000)

    def parked():
        return [item for item in goroutines(*options, "-p", child.pid)
                if item["wait_reason"] == "chan receive" and not item.get("runtime")]

    [deep] = wait_for(parked)
    assert deep["stack_truncated"] and frames - 4 < len(deep["stack"]) <= frames
    assert {frame["function"] for frame in deep["stack"]} == {"main.descend"}


def test_an_unknown_release_gets_one_hint(app):
    program = app.read_bytes()
    version = program.index(b"go1.", program.index(b"\xff Go buildinf:\x08"))
    Path("future").write_bytes(program[:version] + b"go1.99" + program[version + 6:])
    Path("future").chmod(0o755)
    one, other = (start_go("./future", "crowd", 1, 1) for _ in range(2))
    run = look("-p", one.pid, "-p", other.pid)
    assert run.json("blocked") and not run.json("goroutine")
    assert run.stderr.count("(go1.99") == 1 and "listed for Go 1.18 to" in run.stderr
