"""Stacks get their names from the file that was mapped, and from no other."""

import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import TRACER, attach, blocked_in, program, start, stopped, trace, wait_for
from support.stacks import PLAIN, own_functions, stacks_of


def run(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True,
                          check=True).stdout


def copy(name, *changes):
    run("objcopy", *changes, program("stacks"), name)
    return Path(name).resolve()


def namesake(name):
    """The same code under other names, and without a build-id."""
    return copy(name, "--redefine-sym=innermost=impostor", "--remove-section=.note.gnu.build-id")


def marked_stack(*command, options=("-k",)):
    [stack] = stacks_of(trace(*options, "-f", "-e", "close", *command))
    return stack


def stack_after_the_end(script):
    """Runs the script, with the tracer stopped until it has ended."""
    shell = start("sh", "-c", f"read line; {script}")
    wait_for(lambda: blocked_in(shell.pid, 0))
    tracer = attach("-k", "-f", "-e", "close", "-p", shell.pid)
    with stopped(tracer.pid):
        shell.send("\n")
        assert shell.wait() == 0
    [stack] = stacks_of(tracer.wait())
    return stack


def test_a_bind_mount_in_a_vanished_namespace_gets_its_own_symbols():
    path, real = namesake("app"), copy("real")
    stack = stack_after_the_end(f"unshare -m sh -c 'mount --bind {real} {path}; {path} plain'")
    assert own_functions(stack, path) == PLAIN


@pytest.mark.core
def test_a_file_out_of_reach_shows_its_build_id_and_offset():
    os.mkdir("bin")
    path, real = namesake("bin/app"), program("stacks")
    stack = stack_after_the_end(
        f"unshare -m sh -c 'mount -t tmpfs none bin; cp {real} {path}; {path} plain'")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", real))[1]
    expected = marked_stack(real, "plain")[1].address
    assert [(frame.module, frame.function, frame.address, frame.rest) for frame in stack[1:]] == [
        (str(path), "", expected, f"build-id {build_id}"),
        ("", "... stack cut: no unwind information", 0, "")]


def test_a_copy_with_the_same_build_id_serves():
    os.mkdir("bin")
    path = copy("bin/app")
    stack = stack_after_the_end(
        f"unshare -m sh -c 'mount -t tmpfs none bin; cp {program('stacks')} {path}; {path} plain'")
    assert own_functions(stack, path) == PLAIN


def test_a_living_neighbour_leads_into_the_namespace():
    os.mkdir("bin")
    path = namesake("bin/app")
    shell = start("unshare", "-m", "sh", "-c", f"mount -t tmpfs none bin; cp {program('stacks')} "
                  f"{path}; read line; {path} plain; touch ended; read line")
    wait_for(lambda: blocked_in(shell.pid, 0))
    tracer = attach("-k", "-f", "-e", "close", "-p", shell.pid)
    with stopped(tracer.pid):
        shell.send("\n")
        wait_for(Path("ended").exists)
    tracer.wait_for_text("close(4242)")
    assert own_functions(stacks_of(tracer.interrupt())[0], path) == PLAIN


def test_a_file_overwritten_in_place_is_not_believed():
    path, other = copy("app"), namesake("other")
    stack = stack_after_the_end(f"{path} plain; cat {other} > {path}")
    assert own_functions(stack, path) == [""]


def test_a_fifo_in_the_files_place_does_not_hang_the_tracer():
    path = copy("app")
    assert own_functions(stack_after_the_end(f"{path} plain; rm app; mkfifo app"), path) == [""]


def test_a_deleted_program_keeps_its_symbols():
    path = copy("app")
    target = start(path, "wait")
    wait_for(lambda: blocked_in(target.pid, 0))
    os.rename(namesake("other"), path)
    tracer = attach("-k", "-e", "close", "-p", target.pid)
    target.send("x")
    tracer.wait_for_text("_start")
    assert own_functions(stacks_of(tracer.interrupt())[0], path) == PLAIN


def test_a_program_with_several_code_segments_is_mapped_whole():
    Path("app.c").write_text("""int close(int);
        __attribute__((section(".middle"))) void middle(void) { close(4242); }
        __attribute__((section(".last"))) void last(void) { middle(); }
        int main(void) { last(); }""")
    run("gcc", "-no-pie", "-Wl,--section-start=.middle=0x800000,--section-start=.last=0x900000",
        "app.c", "-o", "app")
    assert own_functions(marked_stack("./app"), Path("app").resolve()) == [
        "middle", "last", "main", "_start"]


def test_libraries_that_take_turns_at_one_address_keep_their_own_names():
    libraries = [Path(f"{name}.so").resolve() for name in ("first", "other")]
    for library in libraries:
        Path("library.c").write_text(f"int close(int); void {library.stem}(void) {{ close(4242); }}"
                                     f"void run(void) {{ {library.stem}(); }}")
        run("gcc", "-shared", "-fPIC", "library.c", "-o", library)
    result = trace("-k", "-e", "close", program("stacks"), "libraries", *libraries * 2)
    assert [(stack[1].module, stack[1].function) for stack in stacks_of(result)] == [
        (str(library), library.stem) for library in libraries * 2]


@pytest.mark.parametrize("changes", [[], ["--remove-section=.note.gnu.build-id"]])
def test_a_debug_link_is_followed_and_checked(changes):
    whole = copy("whole", *changes)
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", whole, "app.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", whole, "app")
    path = Path("app").resolve()
    assert own_functions(marked_stack(path, "plain", options=["-kk"]), path) == [
        "innermost", "folded_in", "outer", "main", "_start"]
    namesake("app.debug")
    assert own_functions(marked_stack(path, "plain", options=["-kk"]), path) == [""] * 4


def test_debuginfod_is_not_asked():
    path = copy("app", "--strip-all")
    run("strace", "-f", "-o", "calls", "-e", "socket,openat", "-E",
        f"DEBUGINFOD_URLS=file://{os.getcwd()}", TRACER, "-kk", "-o",
        "trace", path, "plain")
    assert str(path) in Path("trace").read_text()
    assert "debuginfod" not in Path("calls").read_text().replace(os.getcwd(), "")


def test_damaged_files_degrade_to_addresses():
    whole = Path(program("stacks")).read_bytes()
    comment = re.search(r"\.comment +PROGBITS +\S+ (\S+)", run("readelf", "-SW", program("stacks")))
    unloaded = int(comment[1], 16)
    paths = []
    for seed in range(24):
        dice = random.Random(seed)
        damaged = bytearray(whole[:dice.randrange(unloaded, len(whole))] if seed < 4 else whole)
        for _ in range(10 * seed):
            damaged[dice.randrange(unloaded, len(damaged))] = dice.randrange(256)
        paths.append(shutil.copy(program("stacks"), f"./app{seed}"))
        Path(paths[-1]).write_bytes(damaged)
    script = "; ".join(f"{path} plain; {path} locks" for path in paths)
    result = trace("-f", "-kk", "--symbols", "--annotate", "-e", "close,futex", "sh", "-c", script)
    address = marked_stack(program("stacks"), "plain")[1].address
    assert [stack[1].address for stack in stacks_of(result)] == [address] * len(paths)


@pytest.mark.parametrize("options", [
    "-k --symbols --annotate", "--summary-by stack --symbols", "--format folded --symbols",
    "-k --symbols --format json"])
def test_control_bytes_in_names_stay_text(options):
    hostile = "\x1b[2J\r\n;\udc9b\udcff"
    path = copy("app" + hostile, "--strip-debug", f"--redefine-sym=wait_on=wait{hostile}",
                f"--redefine-sym=queue=queue{hostile}")
    result = trace(*options.split(), "-e", "futex", path, "locks")
    assert re.fullmatch(r"[ -~\n]*", result.text) and "\n;" not in result.text
    if "json" in options:
        assert result.json("syscall")[0]["stack"][1]["function"].startswith("wait\x1b[2J\r\n;")
    else:
        assert all(re.search(name + r"\\0?33\[2J", result.text) for name in ("wait", "queue"))


@pytest.mark.needs("overlay")
def test_a_program_on_an_overlay_has_the_path_that_it_was_run_by():
    for folder in "lower", "empty", "merged":
        os.mkdir(folder)
    copy("lower/app")
    path = Path("merged/app").resolve()
    script = f"mount -t overlay none -o lowerdir=lower:empty merged && exec {path} plain"
    assert own_functions(marked_stack("unshare", "-m", "sh", "-c", script), path) == PLAIN


def test_debug_files_that_dwz_has_merged_keep_lines_and_arrays():
    os.mkdir(".debug")
    for name in "app", "twin":
        run("objcopy", "--only-keep-debug", program("stacks"), f".debug/{name}.debug")
    run("dwz", "-m", ".debug/common", "-M", "common", ".debug/app.debug", ".debug/twin.debug")
    path = copy("app", "--strip-all", "--add-gnu-debuglink=.debug/app.debug")
    assert "folded_in" in own_functions(marked_stack(path, "plain", options=["-kk"]), path)
    assert "/* table[3].count */" in trace("--symbols", "-e", "futex", path, "locks").text
