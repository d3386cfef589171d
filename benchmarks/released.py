"""The last release, installed beside the working tree, so that one run can time both."""

import subprocess
import tempfile
import venv
from pathlib import Path

from benchmarks.processes import BUILD, ROOT, pip

COMMIT = "4aeb9fe"


def released_program() -> Path:
    """Its `listwatch` command."""
    folder = BUILD / f"release-{COMMIT}"
    if not (folder / "bin" / "listwatch").exists():
        archive = subprocess.run(["git", "-C", ROOT, "archive", COMMIT], capture_output=True)
        if archive.returncode:
            raise SystemExit(f"the benchmarks need a clone that has commit {COMMIT}: {archive.stderr.decode()}")
        venv.create(folder, with_pip=True, symlinks=True)
        with tempfile.TemporaryDirectory() as source:
            subprocess.run(["tar", "-x", "-C", source], input=archive.stdout, check=True)
            pip(folder / "bin" / "python", "install", source)
    return folder / "bin" / "listwatch"
