"""On arm64 a thread is told by another register, which lies beside its pthread_t."""

from live.test_python_stacks import STACKS, SYSTEM
from support import start, trace
from support.blocked import waits
from support.cues import cue
from support.python_stacks import SCRIPTS, assert_as_told, environment, python_frames, told

THREAD_AND_FORK = """import marks, os, threading
thread = threading.Thread(target=lambda: sorted([1], key=lambda _: marks.mark()))
thread.start(), thread.join(), os.fork() and os.wait(), marks.mark()"""


def test_frames_at_a_call():
    assert_as_told(trace(*STACKS, SYSTEM, "-Sc", THREAD_AND_FORK, env=environment()), least=3)


def test_frames_of_threads_that_were_blocked_before():
    child = start(SYSTEM, "-S", SCRIPTS / "telling_threads.py", env=environment())
    cue(child, "tell")
    seen = waits("-p", child.pid)
    cue(child, "tell")
    stuck = {path: stack for path, stack in told().items() if stack[0][0] != "poll"}
    assert len(stuck) == 3
    for path, stack in stuck.items():
        assert python_frames(seen[int(path.rpartition("/")[2])]["stack"]) == stack
