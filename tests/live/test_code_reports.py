"""--symbols, --annotate, and stacks in the summaries, formats and recordings."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import program, run_tracer, trace
from support.stacks import CANCELLATION, line_of, without_cancellation
from support.summaries import call_counts
from test_perfetto import Timeline


def futex_names(path):
    run = trace("--symbols", "-e", "futex", path, "locks")
    assert " > " not in run.text
    return [re.match(r"0x[0-9a-f]+(?: /\* (.*?) \*/)?,", call.args)[1] for call in run.calls()]


@pytest.mark.parametrize("bits", [64, 32])
def test_a_pointer_into_a_global_is_named_by_its_member(bits):
    assert futex_names(program("stacks", bits)) == ["queue.lock"] * 3 + ["table[3].count"] * 2


@pytest.mark.parametrize("strip, names", [
    ("--strip-debug", {"queue+0x8", "table+0x3c"}), ("--strip-all", {None})])
def test_without_dwarf_it_is_a_symbol_and_an_offset(strip, names):
    subprocess.run(["objcopy", strip, program("stacks"), "app"], check=True)
    assert set(futex_names("./app")) == names


def test_a_declaration_is_found_by_the_symbols_name():
    declaration = "struct pool { long size; int waiters[4]; }; extern struct pool pool;"
    Path("pool.c").write_text(declaration + "struct pool pool;")
    Path("main.c").write_text(
        declaration + "long syscall(long, ...);"
        "int main(void) { return syscall(202, &pool.waiters[2], 1, 1); }")
    subprocess.run("gcc -c pool.c && gcc -g main.c pool.o -o app", shell=True, check=True)
    assert futex_names("./app") == ["pool.waiters[2]"]


def test_cpp_variables_keep_their_scope_and_hide_the_librarys_members():
    Path("app.cpp").write_text("""
        #include <unistd.h>
        #include <mutex>
        struct Base { long id; std::mutex lock; };
        namespace jobs { struct Queue : Base { int grid[3][5]; } queue; }
        int main() {
          syscall(202, &jobs::queue.lock, 1, 1);
          syscall(202, &jobs::queue.grid[2][1], 1, 1);
        }""")
    subprocess.run(["g++", "-g", "app.cpp", "-o", "app"], check=True)
    assert futex_names("./app") == ["jobs::queue.lock", "jobs::queue.grid[2][1]"]


@pytest.mark.parametrize("bits", [64, 32])
def test_code_pointers_get_function_names(bits):
    run = trace("--symbols", "-i", "-e", "rt_sigaction,close", program("stacks", bits), "signal")
    assert re.search(r"sa_handler=0x[0-9a-f]+ /\* on_signal \*/", run.text)
    caller = f"(close|{CANCELLATION})" if bits == 64 else "__kernel_vsyscall"
    assert re.search(rf"\[[0-9a-f]+ /\* {caller}\+0x\w+ \*/\] close\(4242\)", run.text)


def test_a_summary_by_stack_counts_each_path():
    run = trace("--summary-by", "stack", "-e", "close", program("stacks"), "busy")
    counts = call_counts(run.text, "close")
    assert [calls for stack, calls in counts.items() if "(busy+" in stack] == [300]
    assert [calls for stack, calls in counts.items() if "(innermost+" in stack] == [1]


def test_futex_waits_are_grouped_by_their_lock():
    run = trace("--summary-by", "stack", "--symbols", "-e", "futex", program("stacks"), "locks")
    counts = call_counts(run.text, "futex")
    assert {re.search(r"lock (.*)", stack)[1]: calls for stack, calls in counts.items()} == {
        "queue.lock": 3, "table[3].count": 2}


def folded(*options):
    run = trace("--format", "folded", *options, "-e", "close", program("stacks"), "busy")
    assert run.stderr == ""
    return {stack: int(weight) for stack, weight in
            (line.rsplit(" ", 1) for line in run.text.splitlines())}


def test_folded_stacks_are_weighted_by_calls():
    weights = {re.sub(r"_start;.*main;", "", without_cancellation(stack)): calls
               for stack, calls in folded("-S", "calls").items() if ";main;" in stack}
    assert weights == {"stacks;busy;close;close": 300, "stacks;outer;innermost;close;close": 1}


def test_max_output_does_not_cut_folded_stacks():
    weights = folded("-S", "calls", "--max-output", "10")
    assert sum(calls for stack, calls in weights.items() if ";main;" in stack) == 301


def test_folded_stacks_are_weighted_by_time():
    weights = folded("--record", "recording")
    calls = trace("--replay", "recording", "--format", "json").json("syscall")
    assert sum(weights.values()) == sum(call["duration_ns"] for call in calls) > 0


@pytest.mark.parametrize("bits", [64, 32])
def test_annotate_shows_the_busiest_site_with_its_source(bits):
    run = trace("--annotate", "-c", "-S", "calls", "-e", "close", program("stacks", bits), "busy")
    site = run.text.split("call site ")[1]
    assert site.startswith("1 of 2: 300 close\n") and "(busy+0x" in site
    assert f"stacks.c:{line_of('busy')}  close(marker);" in site
    assert re.search(r"^ +300 +300 +0\.\d{6} +[0-9a-f]+: call", site, re.M)
    assert "# marker (volatile int)" in site and "# close@plt" in site
    assert bits == 32 or "# table[3].count (int)" in site  # i386 reaches it through an index.
    assert run.summary["close"] == (303, 301)


def test_annotate_reads_a_stripped_program():
    subprocess.run(["objcopy", "--strip-all", program("stacks"), "app"], check=True)
    run = trace("--annotate", "-S", "calls", "-e", "close", "./app", "busy")
    assert re.search(r"^ +300 +300 +0\.\d{6} +[0-9a-f]+: call.* # close@plt", run.text, re.M)


def test_annotate_reads_a_stripped_static_program():
    Path("app.c").write_text('int main() { asm volatile("syscall" : : "a"(39) : "rcx", "r11"); }')
    subprocess.run(["gcc", "-O2", "-static", "-s", "-o", "app", "app.c"], check=True)
    run = trace("--annotate", "-c", "-e", "getpid", "./app")
    assert re.search(r"^ +1 .*[0-9a-f]+: syscall", run.text, re.M), run.text


def test_json_has_stacks_and_names():
    path = program("stacks")
    call = trace("--format", "json", "-kk", "--symbols", "-e", "futex", path, "locks").json(
        "syscall")[0]
    assert call["args"]["uaddr"]["symbol"] == "queue.lock" and "stack_truncated" not in call
    own = [frame for frame in call["stack"] if frame["module"] == str(path)]
    assert [frame["function"] for frame in own] == ["wait_on", "main", "_start"]
    assert own[0]["file"] == "tests/programs/stacks.c"
    cut = trace("--format", "json", "-k", "--stack-size", "1K", "-e", "close", path, "deep")
    assert cut.json("syscall")[-1]["stack_truncated"]


def test_perfetto_has_stacks_and_names():
    result = run_tracer("--format", "perfetto", "-o", "timeline", "-k", "--symbols", "-e", "futex",
                        program("stacks"), "locks")
    assert result.status == 0
    assert "queue.lock" in Timeline().slices[0]["args"]["uaddr"]
    assert b"stacks(wait_on+0x" in Path("timeline").read_bytes()


def test_perfetto_has_the_stack_of_a_signal():
    text = trace("-kk", "--record", "recording", "-e", "none", program("stacks"), "crash",
                 status=None).text
    trace("-kk", "--replay", "recording", "--format", "perfetto", "-o", "timeline", to_file=False)
    stack = Timeline().named("SIGSEGV")[0]["args"]["stack"]
    assert "(crash+0x" in stack[0]
    assert stack == re.findall(r"^ > (.*)", text, re.M)


@pytest.mark.parametrize("options", [
    "-k", "-kk --symbols", "--annotate", "--format folded", "-C --summary-by stack --symbols",
    "-kk --symbols --format json"])
def test_a_recording_replays_without_the_program(options):
    shutil.copy(program("stacks"), "gone")
    live = trace("--record", "recording", *options.split(), "./gone", "locks")
    os.remove("gone")
    assert "wait_on" in live.text
    assert trace("--replay", "recording", *options.split()).text == live.text


def test_a_replay_shows_only_what_is_asked_for():
    trace("--record", "recording", "-kk", "--symbols", program("stacks"), "plain")
    assert " > " not in trace("--replay", "recording").text
    text = trace("--replay", "recording", "-k").text
    assert "(outer+" in text and "folded_in" not in text and " at " not in text


@pytest.mark.parametrize("recorded, asked", [
    ("-f", "-k"), ("-k", "-kk"), ("-k", "--symbols"), ("-k", "--annotate")])
def test_what_a_recording_lacks_is_refused(recorded, asked):
    trace("--record", "recording", recorded, "true")
    result = run_tracer("--replay", "recording", asked)
    assert result.status == 1 and f"record again with {asked}\n" in result.stderr
