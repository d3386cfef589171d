"""Whole crawls of a real tree of files behind nginx's autoindex: against lftp and rclone, and with 1% changed."""

import json
import os
import random
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path

from benchmarks import workload
from benchmarks.crawl import crawl, last_changes, medians
from benchmarks.nginx import COUNTING, requests_served, serve
from benchmarks.peers.sink import checksum
from benchmarks.processes import BUILD, LISTWATCH, Usage, measure
from benchmarks.released import COMMIT, speed_against_release
from benchmarks.targets import Figure, show
from benchmarks.workload import require, select, write_source

#: A directory is listed even if it holds an index.html.
AUTOINDEX = f"autoindex on; index .none; {COUNTING}"
_TOP_DIRECTORIES, _SUBDIRECTORIES, _FILES_A_DIRECTORY = 40, 49, 100
_EARLIEST, _LATEST = 1_500_000_000, 1_750_000_000

#: By path: the size, and the time in seconds since 1970.
Files = dict[str, tuple[int, int]]
#: Path, size and the time in minutes since 1970, which is all that an index page shows.
Listed = Iterator[tuple[str, int, int]]


def against_peers(scratch: Path, rounds: int) -> Iterator[Figure]:
    root, files = tree()
    runs, requests = defaultdict(list), {}
    with serve(root, AUTOINDEX) as origin:

        def run(name: str, contestant: Callable[[Path, str], tuple[Usage, Listed]], home: Path, truth: Files) -> None:
            home.mkdir(exist_ok=True)
            before = requests_served(origin)
            usage, rows = contestant(home, origin)
            requests[name] = requests_served(origin) - before - 1
            _check_rows(name, rows, truth)
            runs[name].append(usage)

        def first_crawl(home: Path, program: Path) -> Usage:
            usage, rows = _listwatch(home, origin, program)
            _check_rows(str(program), rows, files)
            return usage

        for number in range(rounds):
            home = scratch / str(number)
            run("listwatch", _listwatch, home, files)
            changed = changes_to(files)
            try:
                write_files(root, changed)
                run("listwatch, 1% of files changed", _listwatch, home, files | changed)
            finally:
                write_files(root, {path: files[path] for path in changed})
            require("changes found", last_changes(home), (0, len(changed), 0))
            run("lftp", _lftp, home, files)
            run("rclone", _rclone, home, files)
        first, _, lftp, rclone = (it.seconds for it in medians(runs))
        speed = speed_against_release(first_crawl, scratch, rounds)
    for name, count in requests.items():
        show(name, f"{count:,} requests")
    yield Figure(f"tree: speed against {COMMIT}", speed, "x", 1, 1, True)
    yield Figure("tree: speed against the faster of lftp and rclone", min(lftp, rclone) / first, "x", None, 2, True)


def _check_rows(contestant: str, rows: Listed, truth: Files) -> None:
    expected = ((path, size, time // 60) for path, (size, time) in truth.items())
    require(f"{contestant}: rows", checksum(rows), checksum(expected))


def tree() -> tuple[Path, Files]:
    """The tree's folder and its files, which are sparse. Their names and sizes are those of files in real wheels."""
    rng = random.Random(1)
    pool = list({path.rpartition("/")[2]: size for path, size in workload.real_paths() if "/." not in path}.items())
    tops = [f"project-{number}" for number in range(_TOP_DIRECTORIES)]
    directories = tops + [f"{top}/{n // 7}.{n % 7}.0" for top in tops for n in range(_SUBDIRECTORIES)]
    files = {
        f"{directory}/{name}": (size, rng.randrange(_EARLIEST, _LATEST))
        for directory in directories
        for name, size in rng.sample(pool, _FILES_A_DIRECTORY)
    }
    root, whole = BUILD / "autoindex", BUILD / "autoindex.whole"
    if not whole.exists():
        for directory in directories:
            (root / directory).mkdir(parents=True, exist_ok=True)
        write_files(root, files)
        whole.touch()
    return root, files


def changes_to(files: Files) -> Files:
    """The changed files are spread at random, so most directories have one."""
    rng = random.Random(2)
    chosen = rng.sample(list(files), len(files) // 100)
    return {path: (files[path][0] + 1, _LATEST + rng.randrange(86_400)) for path in chosen}


def write_files(root: Path, files: Files) -> None:
    for path, (size, time) in files.items():
        with (root / path).open("wb") as file:
            file.truncate(size)
        os.utime(root / path, (time, time))


def _listwatch(home: Path, origin: str, program: Path = LISTWATCH) -> tuple[Usage, Listed]:
    write_source(home, "tree", f'type = "directory"\nurl = "{origin}/"\nrate = 0\nconcurrency = 32\n')
    return crawl(home, program=program), select(
        home / "index.db",
        "SELECT key, size, modified / 60000 FROM version JOIN label ON label.id = label "
        "WHERE until IS NULL AND kind = 'file'",
    )


def _lftp(home: Path, origin: str) -> tuple[Usage, Listed]:
    usage, output = _output_of(home, "lftp", "--norc", "-c", f"open {origin}/; find -l")
    lines = (line.split(maxsplit=4) for line in output.splitlines() if line.startswith("-"))
    return usage, (
        (path.removeprefix("./"), int(size), _minutes(f"{day}T{clock}Z")) for _, size, day, clock, path in lines
    )


def _rclone(home: Path, origin: str) -> tuple[Usage, Listed]:
    """rclone reads only names from a page, so it sends a HEAD for each file's size and time."""
    options = ("--config", "", "--checkers", "32", "--http-url", origin)
    usage, output = _output_of(home, "rclone", "lsjson", "-R", *options, ":http:")
    return usage, ((it["Path"], it["Size"], _minutes(it["ModTime"])) for it in json.loads(output) if not it["IsDir"])


def _output_of(home: Path, name: str, *arguments: str) -> tuple[Usage, str]:
    if not (program := shutil.which(name)):
        raise SystemExit(f"the benchmarks need {name}: install it")
    output = home / f"{name}.txt"
    usage = measure("/bin/sh", "-c", 'TZ=UTC HOME="${0%/*}" exec "$@" > "$0"', output, program, *arguments)
    return usage, output.read_text("utf-8")


def _minutes(time: str) -> int:
    return int(datetime.fromisoformat(time).timestamp()) // 60
