"""The tutorial's commands run in a shell, and print what it shows."""

import os
import re
import signal
import subprocess
import sysconfig
from contextlib import suppress
from pathlib import Path

from tests.support.programs import free_port

TUTORIAL = Path(__file__).parents[1] / "docs/tutorial.md"
MARK = "--- next command ---"


def as_pattern(shown):
    """White space may differ, and "…" stands for anything."""
    return ".*".join(re.escape(" ".join(part.split())) for part in shown.split("…"))


def test_each_command_prints_what_the_tutorial_shows(tmp_path):
    text = TUTORIAL.read_text().replace("8765", str(free_port()))
    session = "".join(re.findall(r"```console\n(.*?)```", text, re.DOTALL))
    steps = [step.split("\n", 1) for step in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]]
    assert len(steps) > 10
    script = "".join(f"{command}\necho '{MARK}'\n" for command, _ in steps)
    path = f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": tmp_path, "env": {"PATH": path, "HOME": str(tmp_path)}, "start_new_session": True, "text": True}
    with subprocess.Popen(["sh", "-c", script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options) as shell:
        try:
            output = shell.communicate(timeout=120)[0]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    for (command, shown), printed in zip(steps, output.split(MARK)[:-1], strict=True):
        assert re.fullmatch(as_pattern(shown), " ".join(printed.split())), f"$ {command}\n{printed}"
