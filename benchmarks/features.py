"""Times every feature through the command, the Python API and HTTP, on a small and a large input."""

import asyncio
import json
import re
import resource
import shlex
import subprocess
import time
import urllib.request
from collections.abc import AsyncIterator, Iterable
from pathlib import Path
from urllib.parse import quote

from benchmarks import feature_table
from benchmarks.feature_inputs import FEW, Inputs, serving
from benchmarks.feature_table import Feature
from benchmarks.nginx import free_port, listening
from benchmarks.processes import LISTWATCH
from benchmarks.targets import Figure, show
from benchmarks.workload import require, select
from listwatch import open_index

SCALES = {"small": 1, "large": 60}
_COLUMNS = ("results", "command", "its CPU", "API", "HTTP")
_TARGET = '[[notify]]\nname = "log"\ncommand = ["sh", "-c", "cat >> delivered.jsonl"]\nevents = ["changes"]\n'


def every_feature(scratch: Path, rounds: int) -> list[Figure]:
    """Each runs once, since many change the index."""
    for size, scale in SCALES.items():
        _show_row(f"{size} input, in ms", _COLUMNS)
        with serving(scratch / size, scale) as inputs:
            _time_all(inputs)
    return []


def _time_all(inputs: Inputs) -> None:
    """The API has an index of its own. HTTP reads the command's."""
    home, api_home, port = inputs.folder / "command", inputs.folder / "api", free_port()
    inputs.configure(home)
    inputs.configure(api_home)
    for feature in feature_table.first_day(inputs):
        _time(feature, home, api_home, "")
    with listening([*_command(home), "serve", "--listen", f"127.0.0.1:{port}"], port):
        _time_delivery(inputs)
        for feature in feature_table.second_day(inputs):
            _time(feature, home, api_home, f"http://127.0.0.1:{port}")


def _time_delivery(inputs: Inputs) -> None:
    """Begins the second day. A third index hands its news to a program."""
    own = inputs.folder / "delivering"
    inputs.configure(own)
    (own / "listwatch.toml").write_text(_TARGET)
    subprocess.run([*_command(own), "crawl", "mirror", "watched"], capture_output=True, check=True)
    inputs.second_day()
    feature = Feature("crawl, with a command target", FEW * inputs.scale, "crawl mirror watched")
    _, *times = _run_command(feature, own)
    messages = map(json.loads, (own / "delivered.jsonl").read_text().splitlines())
    names = [change["entry"]["name"] for message in messages for change in message["changes"]]
    require("delivered files", names.count("news.tar.gz"), feature.expected)
    _show_times(feature, [*times, None, None])


def _time(feature: Feature, home: Path, api_home: Path, origin: str) -> None:
    seconds = cpu_seconds = api_seconds = http_seconds = None
    if feature.command:
        output, seconds, cpu_seconds = _run_command(feature, home)
        _check(feature, "the command", len(re.findall(feature.pattern, output)), home)
    if feature.api:
        count, api_seconds = asyncio.run(_call_api(feature, api_home))
        _check(feature, "the API", count, api_home)
    if feature.route:
        answer, http_seconds = _ask(feature, origin)
        _check(feature, "HTTP", len(re.findall(feature.pattern, answer)), home)
    _show_times(feature, [seconds, cpu_seconds, api_seconds, http_seconds])


def _check(feature: Feature, interface: str, count: int, home: Path) -> None:
    if feature.sql:
        [(count,)] = select(home / feature.database, feature.sql)
    require(f"{feature.name}, through {interface}", count, feature.expected)


def _command(home: Path) -> list[Path | str]:
    return [LISTWATCH, "--config", home, "--db", home / "index.db"]


def _run_command(feature: Feature, home: Path) -> tuple[str, float, float]:
    """What it printed, its seconds and its CPU seconds."""
    began, used = time.perf_counter(), _cpu_of_children()
    done = subprocess.run([*_command(home), *shlex.split(feature.command)], cwd=home, capture_output=True, text=True)
    seconds = time.perf_counter() - began
    require(f"{feature.name}: the exit status, after {done.stderr!r}", done.returncode, feature.status)
    return done.stdout or done.stderr, seconds, _cpu_of_children() - used


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


async def _call_api(feature: Feature, home: Path) -> tuple[int, float]:
    async with open_index(home / "index.db", config=home) as index:
        began = time.perf_counter()
        result = feature.api(index)
        results = [it async for it in result] if isinstance(result, AsyncIterator) else await result
        return len(results), time.perf_counter() - began


def _ask(feature: Feature, origin: str) -> tuple[str, float]:
    body = feature.body and feature.body.read_bytes()
    request = urllib.request.Request(origin + quote(feature.route, "/?&=:"), body, {"Content-Type": "text/plain"})
    began = time.perf_counter()
    with urllib.request.urlopen(request) as answer:
        return answer.read().decode(), time.perf_counter() - began


def _show_times(feature: Feature, seconds: list[float | None]) -> None:
    _show_row(feature.name, [f"{feature.expected:,}", *("" if it is None else f"{1000 * it:,.0f}" for it in seconds)])


def _show_row(name: str, cells: Iterable[str]) -> None:
    show(name, "".join(f"{cell:>9}" for cell in cells).rstrip())
