"""The last release, installed beside the working tree, so that one run can time both."""

import statistics
import subprocess
import tempfile
import venv
from collections.abc import Callable
from pathlib import Path

from benchmarks.processes import BUILD, LISTWATCH, ROOT, Usage, median, pip
from benchmarks.targets import show

COMMIT = "4aeb9fe"
#: The two versions differ by less than one run does from the next, so they get several pairs of runs a round.
_PAIRS_A_ROUND = 4


def speed_against_release(run: Callable[[Path, Path], Usage], scratch: Path, rounds: int) -> float:
    """The median over pairs of runs, in which the two take turns to go first. `run` takes a folder and a program."""
    own, released = [], []
    contestants = [(LISTWATCH, own), (released_program(), released)]
    for _ in range(_PAIRS_A_ROUND * rounds):
        for program, usages in contestants:
            with tempfile.TemporaryDirectory(dir=scratch) as home:
                usages.append(run(Path(home), program))
        contestants.reverse()
    show(f"listwatch, in {len(own)} pairs", median(own))
    show(f"{COMMIT}, in the same", median(released))
    return statistics.median(old.seconds / new.seconds for new, old in zip(own, released, strict=True))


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
