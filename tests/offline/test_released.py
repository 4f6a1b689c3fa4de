"""Each release's recordings still give what that release printed for them.

tests/recordings/pin_release.py wrote the transcripts. They change only to correct a wrong result.
"""

import json
import re
import shlex
import subprocess

import pytest

from support import LIMIT, ROOT, TRACER


def replays_in(transcript):
    """The options after each "$", and what follows. A summary's command line has a "$" too."""
    parts = re.split(r"^\$((?: -.*)?)\n", transcript.read_text(), flags=re.MULTILINE)
    return zip(parts[1::2], parts[2::2])


REPLAYS = [
    pytest.param(path.with_suffix(".pfx"), options, printed,
                 id=f"{path.parent.name}/{path.stem}{options}")
    for path in sorted((ROOT / "tests/recordings").glob("*/*.txt"))
    for options, printed in replays_in(path)
]


def without_additions(now, released):
    """A later release may add fields to a JSON object, but may not change or drop one."""
    if isinstance(now, dict) and isinstance(released, dict):
        return {key: without_additions(now[key], released[key]) for key in now if key in released}
    if isinstance(now, list) and isinstance(released, list) and len(now) == len(released):
        return list(map(without_additions, now, released))
    return now


def parsed(text):
    return [json.loads(line) if line.startswith('{"') else line for line in text.split("\n")]


def test_there_are_transcripts():
    assert len(REPLAYS) > 150


@pytest.mark.parametrize("recording, options, printed", REPLAYS)
def test_a_replay_prints_what_the_release_did(recording, options, printed):
    done = subprocess.run([TRACER, "--replay", recording, "-o", "-", *shlex.split(options)],
                          capture_output=True, text=True, timeout=LIMIT, check=True,
                          cwd=recording.parent)
    released = parsed(printed)
    assert without_additions(parsed(done.stdout + done.stderr), released) == released
