"""Checking .pyc files against their sources. Python runs a .pyc in place of its source if its header fits."""

import json
import os
import platform
import re
import subprocess
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib.util import MAGIC_NUMBER
from pathlib import Path

from listwatch.ecosystems.installing import InputFile, OwnFile, text_of
from listwatch.ecosystems.python import bytecode_worker

_REMEDY = "delete it, and Python compiles it anew"
_LEVEL = re.compile(r"\.opt-([12])\.pyc$")
#: Starting a process costs about as much as checking ten files.
_FILES_PER_PROCESS = 100
_MOST_PROCESSES = 8
_SECONDS_PER_FILE, _SPARE_SECONDS = 1, 60

#: The paths of a .pyc and of its source, and the level of optimisation that the name states.
_Job = tuple[str, str, int]


def check_bytecode(sources: Mapping[InputFile, InputFile | None]) -> dict[InputFile, OwnFile]:
    """The verdict on each .pyc, given its source if that is there."""
    verdicts: dict[InputFile, OwnFile] = {}
    jobs: dict[InputFile, _Job] = {}
    for compiled, source in sources.items():
        if verdict := _without_compiling(compiled, source):
            verdicts[compiled] = verdict
        elif source:
            level = _LEVEL.search(compiled.entry.key)
            jobs[compiled] = compiled.local_path or "", source.local_path or "", int(level[1]) if level else 0
    answers = _answers(list(jobs.values()))
    for compiled, job in jobs.items():
        verdicts[compiled] = _verdict(answers.get(job), text_of(Path(job[1]).name))
    return verdicts


def _without_compiling(compiled: InputFile, source: InputFile | None) -> OwnFile | None:
    """None if the file can be compared with its source."""
    if source is None:
        if "/__pycache__/" in compiled.entry.key and compiled.local_path:
            return OwnFile("derived", "Python ignores it, since its source is gone")
        return OwnFile("unverified", "byte-code without its source: install the package again")
    if compiled.local_path is None or source.local_path is None:
        return OwnFile("unverified", "byte-code that is not on this machine: delete it, or run identify there")
    if "-pytest-" in compiled.entry.name:
        return OwnFile("unverified", f"byte-code that pytest rewrote: {_REMEDY}")
    if compiled.head(len(MAGIC_NUMBER)) != MAGIC_NUMBER:
        ours = "{}.{}".format(*sys.version_info)
        return OwnFile("unverified", f"not byte-code of Python {ours}: run listwatch on its Python, or {_REMEDY}")
    return None


def _verdict(answer: str | None, source_name: str) -> OwnFile:
    if answer == bytecode_worker.SAME:
        return OwnFile("derived", f"compiled from {source_name}")
    if answer == bytecode_worker.DIFFERENT:
        return OwnFile("modified", f"not what Python {platform.python_version()} compiles from {source_name}")
    return OwnFile("unverified", f"byte-code that could not be read: {_REMEDY}")


def _answers(jobs: list[_Job]) -> dict[_Job, str]:
    """The jobs are shared among processes, since compiling a large install takes many seconds."""
    count = min(os.cpu_count() or 1, _MOST_PROCESSES, len(jobs) // _FILES_PER_PROCESS + 1)
    with ThreadPoolExecutor(count) as pool:
        shares = pool.map(_run_worker, (jobs[start::count] for start in range(count)))
        return {job: answer for share in shares for job, answer in share.items()}


def _run_worker(jobs: list[_Job]) -> dict[_Job, str]:
    """A job at which the process dies has no answer, and a new process takes up the rest."""
    # With these options Python reads no .pth file, nothing in the working directory and no PYTHON* variable.
    command = [sys.executable, "-I", "-S", "-B", bytecode_worker.__file__]
    answers: dict[_Job, str] = {}
    while jobs:
        seconds = _SPARE_SECONDS + _SECONDS_PER_FILE * len(jobs)
        try:
            output = subprocess.run(
                command, input=json.dumps(jobs).encode(), capture_output=True, timeout=seconds, check=False
            ).stdout
        except subprocess.TimeoutExpired as error:
            output = error.stdout or b""
        except OSError:
            break
        lines = output.decode().split()
        answers.update(zip(jobs, lines, strict=False))
        jobs = jobs[len(lines) + 1 :]
    return answers
