"""Running a program, and taking its time and memory."""

import json
import statistics
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
#: Holds the peers, the sites and the large index from one run to the next.
BUILD = ROOT / "build" / "bench"
LISTWATCH = Path(sys.executable).with_name("listwatch")

# A child starts with its parent's peak memory as its own, so a small process stands between the two.
_LAUNCHER = """
import os, sys, time
began = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print([time.perf_counter() - began, used.ru_utime + used.ru_stime, used.ru_maxrss])
sys.exit(os.waitstatus_to_exitcode(status))
"""
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:7.2f} s {self.cpu_seconds:7.2f} s CPU {self.megabytes:5.0f} MB"


def measure(*command: object) -> Usage:
    """Run a command to its end. The benchmark stops if it fails."""
    words = list(map(str, command))
    done = subprocess.run([sys.executable, "-IS", "-c", _LAUNCHER, *words], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(words)} exited with {done.returncode}:\n{done.stderr}")
    seconds, cpu_seconds, peak = json.loads(done.stdout)
    return Usage(seconds, cpu_seconds, peak * _RSS_UNIT / 1e6)


def median(usages: Iterable[Usage]) -> Usage:
    return Usage(*map(statistics.median, zip(*usages, strict=True)))


def pip(python: object, *arguments: object) -> None:
    subprocess.run([str(python), "-m", "pip", "--quiet", *map(str, arguments)], check=True)
