"""-k and -kk, against strace, gdb and eu-addr2line."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support import Trace, attach, blocked_in, program, start, trace, wait_for
from support.stacks import PLAIN, SOURCE, line_of, own_functions, stacks_of

VARIANTS = ["c-pie", "c-fixed", "c++-pie", "c++-fixed", "c-lld"]
CPP = """
#include <unistd.h>
namespace store {
template <typename T> struct Log {
  __attribute__((always_inline)) void append(T fd) { close(fd); }
  __attribute__((noipa)) void flush(T fd, const char*) { append(fd); }
};
}
int main() { store::Log<int>().flush(4242, ""); }
"""


def output(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)


@pytest.fixture(scope="module", params=VARIANTS)
def variant(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("variant")
    language, linking = request.param.split("-")
    (folder / "log.cpp").write_text(CPP)
    compiler = ["g++", folder / "log.cpp"] if language == "c++" else ["gcc", SOURCE]
    if linking == "lld":
        compiler = ["clang", "-fuse-ld=lld", SOURCE]
    output(*compiler, "-O2", "-g", "-fomit-frame-pointer", "-fno-optimize-sibling-calls",
           *(["-no-pie"] if linking == "fixed" else []), "-o", folder / "app")
    return folder / "app"


def places(run, call):
    return [[(frame.module, frame.address) for frame in stack]
            for stack in stacks_of(run, call, whole=True)]


def by_strace(*arguments):
    command = ["strace", "-k", "-f", *map(str, arguments)]
    return Trace(subprocess.run(command, capture_output=True, text=True).stderr)


def by_gdb(path, scenario):
    """The function names at the marked close, outermost last, as gdb reads them from symbols."""
    register = "$rdi" if Path(path).read_bytes()[4] == 2 else "$ebx"
    text = output("gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-iex",
                  "set debug-file-directory /nonexistent", "-ex", "handle SIGUSR1 nostop", "-ex",
                  "catch syscall close", "-ex", f"condition 1 {register} == 4242", "-ex",
                  "set backtrace past-main", "-ex", "run", "-ex", "backtrace", "--args", path,
                  scenario).stdout
    frame = r"^#\d+ +(?:0x[0-9a-f]+ in )?(<signal handler called>|.+?(?= \())"
    return re.findall(frame, text, re.M)


# strace loses its way in what lld has linked.
@pytest.mark.parametrize("variant", VARIANTS[:-1], indirect=True)
def test_frames_match_straces(variant):
    ours = places(trace("-k", "-e", "close", variant, "plain"), "close(")
    assert len(ours) >= 3 and ours == places(by_strace("-e", "close", variant, "plain"), "close(")


@pytest.mark.parametrize("scenario, call", [
    ("signal", "close"), ("thread", "close"), ("fork", "close"), ("deep", "close"),
    ("sparse", "close"), ("plain", "mmap")])
def test_frames_of_each_scenario_match_straces(scenario, call):
    arguments = ("-e", call, "-e", "signal=none", program("stacks"), scenario)
    ours = places(trace("-k", "-f", *arguments), call + "(")
    assert ours and ours == places(by_strace(*arguments), call + "(")


@pytest.mark.parametrize("scenario, line", [("signal", "--- SIGUSR1"), ("crash", "--- SIGSEGV")])
def test_a_signal_shows_where_it_struck(scenario, line):
    arguments = ("-e", "none", program("stacks"), scenario)
    ours = trace("-k", *arguments, status=None)
    assert places(ours, line) == places(by_strace(*arguments), line) != []
    stack = trace("-k", "--format=json", *arguments, status=None).json("signal")[0]["stack"]
    assert "main" in [frame.get("function") for frame in stack]


def test_a_crash_of_a_32_bit_program_is_unwound_and_replays():
    path = program("stacks", 32)
    live = trace("-k", "--record", "crash", "-e", "none", path, "crash", status=None)
    assert own_functions(stacks_of(live, "--- SIGSEGV")[0], path)[:2] == ["crash", "main"]
    assert trace("-k", "--replay", "crash").text == live.text


def test_pythons_native_frames_match_straces():
    arguments = ("-e", "chdir,getdents64", "/usr/bin/python3", "-BSc", "import os; os.chdir('/')")
    ours, theirs = trace("-k", *arguments), by_strace(*arguments)
    for call in ("chdir(", "getdents64("):
        native = [[place for place in stack if place[0]] for stack in places(ours, call)]
        assert native == places(theirs, call) != []


def test_redis_frames_match_straces(redis):
    ours = attach("-k", "-e", "write", "-p", redis.pid)
    theirs = attach("-k", "-e", "write", "-p", redis.pid, tracer="strace")
    output("redis-cli", "-h", "127.0.0.1", "-p", redis.port, "ping")
    for tracer in (ours, theirs):
        tracer.wait_for_text("(_start")
    [stack] = places(ours.interrupt(), "PONG")
    assert [stack] == places(theirs.interrupt(), "PONG") and len(stack) > 5


@pytest.mark.parametrize("bits", [64, 32])
@pytest.mark.parametrize("scenario", ["plain", "signal", "thread", "deep"])
def test_names_match_gdbs(bits, scenario):
    path = program("stacks", bits)
    [stack] = stacks_of(trace("-kk", "-f", "-e", "close", path, scenario), whole=True)
    # gdb was given no debug file for libc, so it knows nothing of what was inlined there.
    stack = [frame for frame in stack if frame.module == str(path) or not frame.rest]
    theirs = by_gdb(path, scenario)
    assert len(stack) == len(theirs), (stack, theirs)
    for frame, name in zip(stack, theirs):
        assert name in (frame.function, "??", "<signal handler called>")


def test_source_lines_match_addr2lines(variant):
    [stack] = stacks_of(trace("-kk", "-e", "close", variant, "plain"))
    segments = re.findall(r"LOAD +(\S+) +(\S+) .*R E", output("readelf", "-lW", variant).stdout)
    shift = int(segments[0][1], 16) - int(segments[0][0], 16)
    ours = [frame for frame in stack if frame.module == str(variant) and frame.source]
    addresses = dict.fromkeys(hex(frame.address + shift - 1) for frame in ours)
    # eu-addr2line needs .debug_aranges, which clang leaves out.
    tool = "eu-addr2line" if b".debug_aranges" in variant.read_bytes() else "addr2line"
    theirs = re.findall(r"([\w.]+:\d+)", output(tool, "-i", "-e", variant, *addresses).stdout)
    assert [os.path.basename(frame.source) for frame in ours] == theirs and len(theirs) >= 3


@pytest.mark.core
def test_kk_adds_inlined_frames_and_lines():
    path = program("stacks")
    [stack] = stacks_of(trace("-kk", "-e", "close", path, "plain"))
    own = [(frame.function, frame.source, frame.rest) for frame in stack
           if frame.module == str(path)]
    place = "tests/programs/stacks.c:{}".format
    assert own[1:3] == [("folded_in", place(line_of("folded_in")), "(inlined)"),
                        ("outer", place(line_of("outer")), "")]
    assert stack[0].function == "close" and "close.c:" in stack[0].source  # by its build-id


def test_names_are_demangled():
    Path("log.cpp").write_text(CPP)
    output("g++", "-O2", "-g", "-fno-optimize-sibling-calls", "log.cpp", "-o", "app")
    [stack] = stacks_of(trace("-kk", "-e", "close", "./app"))
    assert own_functions(stack, Path("app").resolve())[:2] == [
        "store::Log<int>::append(int)", "store::Log<int>::flush(int, char const*)"]


@pytest.mark.parametrize("bits", [64, 32])
@pytest.mark.parametrize("scenario, call, caller", [
    ("clock", "clock_gettime", "read_clock"), ("thread", "clone", "main"),
    ("signal", "sigreturn", "main")])
def test_unwinding_passes_through_hand_written_code(bits, scenario, call, caller):
    path = program("stacks", bits)
    [stack] = stacks_of(trace("-k", "-e", f"/{call}", path, scenario), call)
    functions = own_functions(stack, path)
    assert functions[0] == caller and stack[-1].function == "_start"
    assert scenario != "clock" or stack[0].module == "[vdso]"


def test_an_execve_shows_the_old_programs_stack():
    first, second = program("stacks"), program("stacks", 32)
    run = trace("-k", "-e", "execve,close", first, "exec", second)
    launch, execve = stacks_of(run, "execve(")
    assert launch == [] and own_functions(execve, first) == ["main", "_start"]
    assert own_functions(stacks_of(run)[0], second) == PLAIN


@pytest.mark.parametrize("bits", [64, 32])
def test_attaching_unwinds_a_call_that_was_already_blocked(bits):
    path = program("stacks", bits)
    target = start(path, "wait")
    wait_for(lambda: blocked_in(target.pid, 0))
    tracer = attach("-k", "-p", target.pid)
    target.send("x")
    tracer.wait_for_text("innermost")
    run = tracer.interrupt()
    assert own_functions(stacks_of(run, '"x"')[0], path) == ["main", "_start"]
    assert own_functions(stacks_of(run)[0], path) == PLAIN


@pytest.mark.parametrize("options", ["-Z", "--errno EBADF"])
def test_a_filter_on_the_result_keeps_the_stack(options):
    path = program("stacks")
    run = trace("-k", "-i", *options.split(), "-e", "close", path, "plain")
    assert own_functions(stacks_of(run)[0], path) == PLAIN
    assert re.search(r"\[[0-9a-f]+\] close\(4242\)", run.text)


def test_a_slow_call_is_shown_with_its_stack():
    target = start(program("stacks"), "wait")
    wait_for(lambda: blocked_in(target.pid, 0))
    tracer = attach("-k", "--slower-than", "10ms", "-e", "read", "-p", target.pid)
    tracer.wait_for_text("read(0")
    target.send("x")
    tracer.wait_for_text("_start")
    assert own_functions(stacks_of(tracer.interrupt(), '"x"')[0], program("stacks"))[0] == "main"


@pytest.mark.parametrize("option, reason, frames", [
    ("--stack-size=4K", "deeper than --stack-size", range(6, 12)),
    ("--stack-trace-frame-limit=3", "too many frames", [3])])
def test_a_cut_stack_says_so(option, reason, frames):
    [stack] = stacks_of(trace("-k", option, "-e", "close", program("stacks"), "deep"),
                        whole="frame-limit" in option)
    assert stack[-1].function == f"... stack cut: {reason}" and len(stack) - 1 in frames


def test_generated_code_is_named_by_its_perf_map():
    run = trace("-k", "-e", "close", program("stacks"), "generate")
    os.remove(run.stdout.strip())
    [stack] = stacks_of(run)
    assert [frame.function for frame in stack[1:5]] == [
        "innermost", "compiled function", "generate", "main"]


@pytest.mark.parametrize("bits", [64, 32])
def test_a_call_through_a_null_pointer_shows_its_caller(bits):
    path = program("stacks", bits)
    [stack] = stacks_of(trace("-k", "-e", "none", path, "stray", status=None), "--- SIGSEGV")
    assert stack[0].module == "[unknown]" and own_functions(stack, path) == ["main", "_start"]


def test_a_coroutines_stack_is_not_marked_as_cut():
    [stack] = stacks_of(trace("-k", "-e", "close", program("stacks"), "context"))
    assert [frame.function for frame in stack[1:]] == ["innermost", "outer", "__start_context"]


def test_frame_pointers_that_lead_past_the_copy_say_so():
    output("gcc", "-O0", "-fno-asynchronous-unwind-tables", "-o", "app", SOURCE)
    [stack] = stacks_of(trace("-k", "--stack-size=1K", "-e", "close", "./app", "deep"))
    assert stack[-1].function == "... stack cut: deeper than --stack-size"


@pytest.mark.parametrize("symbol", ["_ZN3app5flush17h0123456789abcdefE", "_RNvCs1234_3app5flush"])
def test_rust_names_are_demangled(symbol):
    output("objcopy", f"--redefine-sym=innermost={symbol}", "-g", program("stacks"), "app")
    [stack] = stacks_of(trace("-k", "-e", "close", "./app", "plain"))
    assert stack[1].function == "app::flush"
