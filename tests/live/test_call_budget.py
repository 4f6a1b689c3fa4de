"""One call takes a bounded share of the tracer's time and memory; what is left out is marked."""

import os

from support import attach, memory_of, program, start_waiting, trace, wait_for

MARK = " /* capture cut short */"


def test_labels_stop_when_time_runs_out_but_the_descriptors_are_all_shown():
    run = trace("-y", "-e", "pselect6", program("heavy_calls"), "select", 1000)
    calls = run.calls()
    assert len(calls) == 3
    for call in calls:
        assert call.args.startswith(f"1003, [3<{os.getcwd()}{'/d' * 1000}/f> 4")
        assert " 1001 1002], " in call.args
        assert call.args.endswith(MARK) and call.result.startswith("2000 ")
    assert "3 calls were captured in part" in run.stderr


def test_json_marks_a_call_that_was_cut():
    run = trace("--format=json", "-y", "-e", "pselect6,chdir",
                program("heavy_calls"), "select", 500)
    assert {(call["name"], call.get("cut_short")) for call in run.json("syscall")} == {
        ("chdir", None), ("pselect6", True)}


def test_a_filter_says_that_it_could_not_judge_a_call_that_was_cut():
    run = trace("-P", "/elsewhere", "-e", "pselect6", "--buffer-size", "256M",
                program("heavy_calls"), "select", 2000)
    assert run.calls() == []
    assert "3 calls were left out" in run.stderr


def test_idle_threads_keep_no_memory_of_their_large_calls():
    threads = 60
    target = start_waiting(program("heavy_calls"), "idle_writers", threads)
    tracer = attach("-f", "-s", "1M", "-e", "write", "-p", target.pid)
    used = []
    for done in range(1, threads + 1):
        target.send()
        wait_for(lambda: tracer.output.stat().st_size > done << 20, "the write to be shown")
        used.append(memory_of(tracer.pid, "RssAnon"))
    assert used[-1] - used[9] < 20 << 20
    assert MARK not in tracer.interrupt().text


def test_many_pointers_to_one_buffer_do_not_make_a_line_of_gigabytes():
    run = trace("-v", "-s", "1M", "-e", "execve", "-Z", "--syscall-limit=1", "--kill-on-exit",
                "--buffer-size=256M", program("heavy_calls"), "arguments", 1)
    assert 32 << 20 < len(run.text) < 66 << 20 and "ENOENT" in run.text[-200:]
