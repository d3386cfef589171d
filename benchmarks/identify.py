"""`identify` on the unpacked wheels, after crawling them as a simple index."""

import hashlib
import json
import subprocess
import zipfile
from collections import Counter
from pathlib import Path

from benchmarks import workload
from benchmarks.crawl import crawl
from benchmarks.nginx import serve
from benchmarks.processes import BUILD, LISTWATCH, measure, median
from benchmarks.targets import Figure, show

FILES = 50_000


def many_files(scratch: Path, rounds: int) -> list[Figure]:
    with serve(write_simple_index(scratch / "site")) as origin:
        source = f'type = "pypi"\nurl = "{origin}/simple/"\nprojects = {json.dumps(projects())}\n'
        workload.write_source(scratch, "wheels", source)
        show(f"crawling {len(projects())} wheels", crawl(scratch))
    command = [LISTWATCH, "--db", scratch / "index.db", "identify", _unpacked(), "--format", "jsonl", "--limit", "0"]
    lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    verdicts = Counter(json.loads(line)["verdict"] for line in lines)
    show("verdicts", dict(verdicts))
    workload.require("files judged", verdicts.total() - verdicts["missing"], FILES)
    workload.require("files not explained", verdicts["unknown"] + verdicts["modified"], 0)
    show(f"identify, {FILES:,} files", median(measure(*command) for _ in range(rounds)))
    return []


def projects() -> list[str]:
    return [pin.partition("==")[0] for pin in workload.WHEELS]


def write_simple_index(folder: Path) -> Path:
    for wheel in workload.wheels():
        project = folder / "simple" / wheel.name.partition("-")[0].lower()
        project.mkdir(parents=True)
        (project / wheel.name).symlink_to(wheel)
        link = f'<a href="{wheel.name}#sha256={hashlib.sha256(wheel.read_bytes()).hexdigest()}">{wheel.name}</a>'
        (project / "index.html").write_text(f"<html><body><h1>Links for {project.name}</h1>{link}</body></html>")
    return folder


def _unpacked() -> Path:
    """The wheels as if installed, and enough vendored copies of their files to make up the number."""
    tree, partial = BUILD / "tree", BUILD / "tree.partial"
    if not tree.exists():
        names = []
        for wheel in workload.wheels():
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(partial)
                names += [name for name in archive.namelist() if not name.endswith("/")]
        for name in [name for name in names if name.startswith("django/")][: FILES - len(names)]:
            copy = partial / "vendor" / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes((partial / name).read_bytes())
        partial.rename(tree)
    return tree
