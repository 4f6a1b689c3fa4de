"""Each call is read with the table and the registers of the ABI that made it."""

import os
import shutil

import pytest

from support import attach, program, start_waiting, stopped, trace

EBADF = "-1 EBADF (Bad file descriptor)"


@pytest.mark.x86
@pytest.mark.core
def test_int80_in_a_64_bit_program_uses_the_i386_table():
    run = trace("-e", "getpid,writev", program("abi_calls"), "int80")
    assert run.texts() == [f"getpid() = {run.stdout.strip()}"] * 3


@pytest.mark.x86
@pytest.mark.parametrize("names, calls", [("writev", 0), ("getpid@32", 1), ("getpid@64", 2)])
def test_filters_follow_the_gate(names, calls):
    assert len(trace("-e", f"trace={names}", program("abi_calls"), "int80").calls()) == calls


@pytest.mark.x86
def test_summaries_follow_the_gate():
    rows = trace("-c", program("abi_calls"), "int80").summary
    assert rows["getpid"] == (3, 0)
    assert "writev" not in rows


@pytest.mark.x86
def test_x32_and_unknown_numbers_are_shown():
    run = trace(program("abi_calls"), "odd_numbers", 6)
    x32, unknown, negative = run.calls()[-4:-1]
    assert x32.name == "getpid"
    rest = "(0x1, 0x2, 0x3, 0x4, 0x5, 0x6) = -1 ENOSYS (Function not implemented)"
    assert unknown.text == f"syscall_0x270f{rest}"
    assert negative.text == f"syscall_0xffffffffffffffff{rest}"


@pytest.mark.x86
def test_x32_and_unknown_numbers_are_counted():
    def total(scenario):
        return trace("-c", program("abi_calls"), scenario, status=None).summary["total"][0]

    assert total("odd_numbers") == total("nothing") + 3


def test_an_exec_into_32_bits_is_decoded_after_both_programs_are_gone():
    shutil.copy("/bin/sh", "first")
    shutil.copy(program("call_loop", 32), "second")
    target = start_waiting("./first", "-c", "read cue; echo before; exec ./second 2")
    tracer = attach("-p", target.pid)
    with stopped(tracer.pid):
        target.send()
        assert target.wait() == 0
        os.remove("first")
        os.remove("second")
    run = tracer.wait()
    assert run.texts("write") == [r'write(1, "before\n", 7) = 7']
    [execve] = run.calls("execve")
    assert execve.args.startswith('"./second", ["./second", "2"], ')
    assert execve.result == "0"
    assert run.texts()[-3:] == [f"getppid() = {os.getpid()}"] * 2 + ["exit_group(0) = ?"]


@pytest.mark.x86
def test_socketcall_and_ipc_are_decoded_and_filtered_by_the_inner_call():
    command = program("abi_calls", 32), "multiplexed", 0x7f3a51c9
    assert trace("-e", "socketpair,msgget", *command).texts() == [
        "socketpair(AF_UNIX, SOCK_STREAM, 0, [3, 4]) = 0",
        "msgget(0x7f3a51c9, 0600) = -1 ENOENT (No such file or directory)",
    ]
    rows = trace("-c", *command).summary
    assert [rows["socketpair"], rows["listen"], rows["msgget"]] == [(1, 0), (1, 1), (1, 1)]


@pytest.mark.parametrize("bits", [64, 32])
def test_64_bit_arguments_are_whole_and_do_not_shift_later_ones(bits):
    run = trace("-e", "/pread|pwrite|ftruncate|fadvise", program("abi_calls", bits), "wide_offset",
                77)
    assert [(call.args, call.result) for call in run.calls()[-4:]] == [
        ('77, "abc", 3, 4294967298', EBADF),
        ("77, 0xbad0, 5, 4294967298", EBADF),
        ("77, 4294967298", EBADF),
        ("77, 4294967298, 12884901892, POSIX_FADV_RANDOM", EBADF),
    ]
