"""The commands in the README, the guide and the man page work as written, and links are whole."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import LIMIT, ROOT, TRACER, start

pytestmark = pytest.mark.heavy

SERVER = """
import os, time
print(flush=True)
while True:
    os.access("/missing", os.R_OK)
    with open("/etc/passwd") as file:
        file.read()
    time.sleep(0.03)
"""
BLOCKS = [block for page in ("README.md", "docs/guide.md")
          for block in re.findall(r"^```sh\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)]
MAN_PAGE = (ROOT / "manual/pfx-trace.1.in").read_text()
BLOCKS += [block.replace("\\e\n", "").replace("\\-", "-").replace("\\(aq", "'")
           for block in re.findall(r"^\.EX\n(.*?)^\.EE", MAN_PAGE, re.M | re.S)]


@pytest.mark.parametrize("block", BLOCKS, ids=range(len(BLOCKS)))
def test_each_command_succeeds_and_shows_something(block, tmp_path):
    server = start(sys.executable, "-c", SERVER)
    server.read_line()
    environment = {**os.environ, "PID": str(server.pid),
                   "PATH": f"{Path(TRACER).parent}:{os.environ['PATH']}"}
    for line in block.splitlines():
        files = set(tmp_path.iterdir())
        run = subprocess.run(["bash", "-ec", line.removeprefix("sudo ")], env=environment,
                             capture_output=True, text=True, timeout=LIMIT)
        assert run.returncode == 0, f"{line}\n{run.stderr}"
        shown = re.sub(r"pfx-trace: .* (at|de)tached\n", "", run.stderr) + run.stdout
        assert shown or set(tmp_path.iterdir()) != files or "chown" in line, line


def test_links_lead_to_files():
    for page in ROOT / "README.md", *(ROOT / "docs").glob("*.md"):
        prose = re.sub(r"`[^`\n]*`(?!\])", "", page.read_text())
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_each_exception_to_conformance_is_listed():
    manual = (ROOT / "docs/differences.md").read_text()
    for path in (ROOT / "tests/conformance/programs").glob("*.exceptions"):
        for name in re.findall(r"^([\w-]+)", path.read_text(), re.M):
            listed = "| The exit line" if name == "exit-line" else f"| `{name}`"
            assert listed in manual, f"{path.name} excepts {name}"
