"""--where keeps the same calls in the kernel, in user space, in a summary and in a replay.

The expected calls come from applying each expression, as this file restates it, to what the program
is known to do. PFX_SEED chooses other expressions.
"""

import errno
import fnmatch
import ipaddress
import operator
import os
import random
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from support import (Tracer, attach, blocked_in, free_port, program, run_tracer, scene_of_calls,
                     start, start_waiting, stopped, trace, wait_for)

ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def comparison(field, text, passes, inverted=False):
    def holds(call):
        values = call.fields.get(field, [])
        return bool(values) and any(map(passes, values)) != inverted
    return f"{field} {text}", holds


def named_flag(flag, names):
    text, holds = comparison("flags", f"& {flag}", lambda value: value & getattr(os, flag))
    return text, lambda call: call.name in names and holds(call)


def random_comparison(dice, here, ports):
    inverted = dice.random() < 0.3
    numbers = {"fd": [-1, 70, 71, 72], "dirfd": [-100, 73], "count": [3, 8, 1 << 20],
               "offset": [-5, 0, 1 << 33], "mode": [0o640, 0o600], "port": [*ports, 1],
               "errno": [errno.ENOENT, errno.EBADF, errno.ENOTDIR], "ret": [-1, 0, 3, 6]}
    field = dice.choice([*numbers, *"path path path flags name host data duration".split()])
    if field in numbers and dice.random() < 0.5:
        sign, limit = dice.choice(list(ORDERS)), dice.choice(numbers[field])
        return comparison(field, f"{sign} {limit}", lambda value: ORDERS[sign](value, limit))
    if field in numbers or field == "name":
        some = dice.sample(numbers.get(field, ["openat", "chdir", "pread64", "sendto"]), 2)
        text = f"{'not ' * inverted}in ({some[0]}, {some[1]})"
        return comparison(field, text, lambda value: value in some, inverted)
    if field == "path":
        glob = dice.choice([f"{here}/*", f"{here}/one", here, f"{here}/s?b/*o", "/no/*", "/etc/*",
                            "*/two", "/no/*/long/x", "socket:*"])
        return comparison(field, f"{'!' * inverted}~ '{glob}'",
                          lambda value: fnmatch.fnmatchcase(value, glob), inverted)
    if field == "flags":
        return dice.choice([named_flag("O_CREAT", ["openat"]),
                            comparison(field, "& 0x8001", lambda value: value & 0x8001),
                            comparison(field, "& 3 == 0", lambda value: value & 3 == 0)])
    if field == "host":
        network = ipaddress.ip_network(dice.choice(["127.0.0.2/31", "127.0.0.0/8", "10.0.0.0/8"]))
        return comparison(field, f"{'not ' * inverted}in {network}",
                          lambda value: ipaddress.ip_address(value) in network, inverted)
    if field == "data":
        text, part = dice.choice([("GET /", b"GET /"), ("a\\0b", b"a\0b"), ("IN", b"IN")])
        return comparison(field, f'contains "{text}"', lambda value: part in value)
    sign = dice.choice(list(ORDERS))
    return comparison(field, f"{sign} 350ms", lambda value: ORDERS[sign](value, 0.35))


def random_expression(dice, depth, *facts):
    """Its text, and the test that it stands for."""
    kind = dice.choice(["&&", "||", "||", "!"]) if depth else None
    if kind is None or dice.random() < 0.15:
        return random_comparison(dice, *facts)
    parts = [random_expression(dice, depth - 1, *facts) for _ in range(1 if kind == "!" else 2)]
    if kind == "!":
        return f"!({parts[0][0]})", lambda call: not parts[0][1](call)
    combine = all if kind == "&&" else any
    return (f"({parts[0][0]} {kind} {parts[1][0]})",
            lambda call: combine(holds(call) for _, holds in parts))


def test_random_expressions_agree():
    dice = random.Random(int(os.environ.get("PFX_SEED", 1)))
    facts = os.getcwd(), (free_port(), free_port())
    calls = scene_of_calls.scene(*facts)
    command = sys.executable, "-I", scene_of_calls.__file__, *facts[1]
    common = "--format=json", "-e", ",".join({call.name for call in calls}), "--where=comm ~ call*"
    trace("-y", "--record", "all.pfx", *command, to_file=False)
    kept = 0
    for turn in range(int(os.environ.get("PFX_TURNS", 20))):
        text, holds = random_expression(dice, turn % 4, *facts)
        expected = [(f"call{n}", call.name) for n, call in enumerate(calls) if holds(call)]
        for source in command, ("--replay", "all.pfx"):
            lines = trace(*common, "--where", text, *source).json("syscall")
            assert [(line["comm"], line["name"]) for line in lines] == expected, (text, source)
        if turn % 5 == 0:
            rows = trace(*common, "--where", text, "-c", *command).json("summary")
            counts = {row["name"]: row["calls"] for row in rows}
            assert counts == Counter(name for _, name in expected), text
        kept += len(expected)
    assert kept > 40


FLOOD = """
import os, socket, sys
quiet, loud = socket.socket(), socket.socket()
quiet.bind(("127.0.0.1", 0)), loud.bind(("127.0.0.1", int(sys.argv[1])))
os.dup2(loud.fileno(), 77)
sys.stdin.readline()
for _ in range(20000):
    {dropped}
{kept}
print(flush=True)
sys.stdin.readline()
"""


@pytest.mark.core
@pytest.mark.parametrize("expression, dropped, kept", [
    ("fd == 77", "os.get_inheritable(0)", "os.get_inheritable(77)"),
    ("errno == ENOENT", "os.access('/', 0)", "os.access('/no/such', 0)"),
    ("duration > 1s && name != read", "os.getppid()", "__import__('time').sleep(1.1)"),
    ("path ~ '/no/*'", "os.access('/etc/.hidden', 0)", "os.access('/no/such', 0)"),
    ("name == %file && path !~ '/etc/*'", "os.access('/etc/passwd', 0)", "os.access('/no', 0)"),
    ("port == {port}", "quiet.getsockopt(1, 2)", "loud.getsockopt(1, 2)"),
])
def test_the_kernel_does_not_send_what_it_can_decide(expression, dropped, kept):
    port = free_port()
    target = start_waiting(sys.executable, "-c", FLOOD.format(dropped=dropped, kept=kept), port)
    tracer = attach("--buffer-size=256K", "--where", expression.format(port=port), "-p", target.pid)
    with stopped(tracer.pid):
        target.send()
        target.read_line()
    tracer.wait_for_text(" = ")
    result = tracer.interrupt()
    assert (len(result.calls()), result.lost) == (1, 0)
    assert "lost" not in result.stderr


@pytest.mark.x86
@pytest.mark.parametrize("expression, names", [
    ("fd == 71 && errno == EBADF", ["write"]),
    ("path ~ '*/two' && name != %desc", ["chdir"]),
    ("fds.fd == 71", ["ppoll"]),
])
def test_a_32_bit_program_is_filtered(expression, names):
    for name in "one", "two":
        Path(name).write_text("x")
    calls = trace("--where", expression, program("mixed_calls", 32)).calls()
    assert [call.name for call in calls] == names


def test_a_member_of_a_struct_and_an_element_of_an_array_are_fields():
    Path("big").write_bytes(bytes(3 << 20))
    inode = Path("big").stat().st_ino
    where = (f"statxbuf.stx_size >= 3M && statxbuf.stx_ino == {inode} && "
             "statxbuf.stx_mode & S_IFMT == S_IFREG || argv == big")
    calls = trace("--where", where, "stat", "big", "/etc/passwd").calls()
    assert [call.name for call in calls] == ["execve", "statx"]


def test_both_ends_of_a_connection_have_its_port():
    with socket.create_server(("::1", 0), family=socket.AF_INET6) as server:
        port = server.getsockname()[1]
        client = f"import socket; socket.create_connection(('::1', {port})).send(b'x')"
        result = trace("--where", f"port == {port} && host == ::1", "-e", "connect,sendto,close",
                       sys.executable, "-c", client)
    assert [call.name for call in result.calls()] == ["connect", "sendto", "close"]


def test_a_unix_socket_has_a_path():
    client = "import socket; socket.socket(socket.AF_UNIX).connect_ex('/no/such.sock')"
    calls = trace("--where", "path ~ /no/*.sock", sys.executable, "-c", client).calls()
    assert [call.name for call in calls] == ["connect"]


@pytest.mark.parametrize("attaches", [False, True])
def test_a_hang_matches_its_duration_while_it_lasts(attaches):
    options = "--where", "duration > 300ms && fd == 0"
    if attaches:
        tracer = attach(*options, "-p", (target := start_waiting("cat")).pid)
    else:
        target = (tracer := Tracer(*options, "cat", stdin=subprocess.PIPE)).process
    tracer.wait_for_text("read(0")
    target.send("x")
    tracer.wait_for_text('"x"')
    assert tracer.interrupt().calls()[0].result == "1"


@pytest.mark.parametrize("expression", ["ret == 2", "data == ab", "!(ret != 2)"])
def test_a_blocked_call_waits_for_the_result_that_decides_it(expression):
    target = start_waiting("cat")
    tracer = attach("-e", "read", "--where", expression, "-p", target.pid)
    for text in "\n", "ab":
        wait_for(lambda: blocked_in(target.pid, 0))
        target.send(text)
        target.stdout.read(len(text))
    tracer.wait_for_text('"ab"')
    returned = [call for call in tracer.interrupt().calls() if call.result]
    assert [call.args.split(", ")[1] for call in returned] == ['"ab"']


def test_the_syscall_limit_counts_matches():
    result = trace("--syscall-limit=2", "--where", "data contains x", "-e", "write", "sh", "-c",
                   "for word in a x1 b x2 x3; do echo $word; done", status=None)
    assert [call.args for call in result.calls()] == ['1, "x1\\n", 3', '1, "x2\\n", 3']


def test_a_replay_keeps_the_recorded_expression_and_adds_its_own():
    trace("--where=path == /etc/passwd", "--record=x.pfx", "cat", "/etc/passwd", to_file=False)
    assert all("</etc/passwd>" in line for line in trace("-y", "--replay", "x.pfx").texts())
    calls = trace("--replay", "x.pfx", "--where", "name in (openat, brk)").calls()
    assert [call.args for call in calls] == ['AT_FDCWD, "/etc/passwd", O_RDONLY']


def test_the_recipe_for_slow_calls_shows_a_hang_and_a_wait_but_no_exits():
    recipe = "--slower-than 10ms --why -yyqq"
    assert recipe in run_tracer("--help").stdout
    script = ("import os, select, threading; os.read(0, 1); "
              "poller = select.poll(); poller.register(0); "
              "thread = threading.Thread(target=poller.poll, args=[100]); "
              "thread.start(); thread.join(); print(flush=True); os.read(0, 1)")
    target = start(sys.executable, "-c", script)
    wait_for(lambda: blocked_in(target.pid, 0))
    tracer = Tracer(*recipe.split(), "-p", target.pid)
    tracer.wait_for_text("read(0<pipe:")
    target.send()
    target.read_line()
    wait_for(lambda: tracer.text.count("read(0<pipe:") == 2)
    target.send()
    result = tracer.wait()
    assert result.calls("read")[1].result.startswith("1 <")
    assert "poll([{fd=0<pipe:" in result.text and "+++" not in result.text


def test_the_old_spelling_of_follow_forks_follows():
    assert len(trace("-F", "-F", "-e", "execve", "sh", "-c", "/bin/true; :").calls()) == 2
