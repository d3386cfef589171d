"""Exporting 300,000 entries as JSON lines and as CSV, against the last release."""

import hashlib
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks import workload
from benchmarks.crawl import crawl, medians
from benchmarks.nginx import serve
from benchmarks.processes import LISTWATCH, measure
from benchmarks.released import COMMIT, released_program
from benchmarks.targets import Figure
from benchmarks.workload import require

_PAGES = 3000


def against_release(scratch: Path, rounds: int) -> Iterator[Figure]:
    with serve(workload.site(_PAGES)[0]) as origin:
        workload.add_source(scratch / "old", origin)
        crawl(scratch / "old", program=released_program())
    # The same index for both, so that they must print the same text. Pruning nothing upgrades the copy.
    new = [LISTWATCH, "--db", shutil.copy(scratch / "old" / "index.db", scratch / "new.db"), "--config", scratch]
    subprocess.run([*new, "prune", "--history", "10y", "--yes"], capture_output=True, check=True)
    commands = {"listwatch": new, COMMIT: [released_program(), "--db", scratch / "old" / "index.db"]}
    for form in ("jsonl", "csv"):
        exports = {f"{form}, {name}": [*command, "search", "--format", form] for name, command in commands.items()}
        outputs = (subprocess.run(command, capture_output=True, check=True).stdout for command in exports.values())
        require("different texts", len({hashlib.sha256(output).digest() for output in outputs}), 1)
        runs = defaultdict(list)
        for _ in range(rounds):
            for name, command in exports.items():
                runs[name].append(measure(*command))
        own, released = medians(runs)
        yield Figure(f"export as {form}: speed against {COMMIT}", released.seconds / own.seconds, "x", 1.5, 3, True)
