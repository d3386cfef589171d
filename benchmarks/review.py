"""`review` of 20 bumps in a lock of 1,500 packages, as a whole process, against a registry on loopback."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import LISTWATCH, measure, median
from benchmarks.targets import Figure, show
from benchmarks.workload import require
from tests.support.incidents import npm, wheel
from tests.support.locks import FORMATS, write_lock
from tests.support.package_site import PackageSite

PACKAGES, BUMPS, FILES = 1_500, 20, 100


def twenty_bumps(scratch: Path, rounds: int) -> Iterator[Figure]:
    for name in ("package-lock.json", "pnpm-lock.yaml", "uv.lock"):
        make, ending = (npm, "js") if FORMATS[name][0] == "npm" else (wheel, "py")
        files = {f"pkg/part{number}.{ending}": 5_000 + number for number in range(FILES)}
        kept = [make(f"kept{number}", "1.0.0") for number in range(PACKAGES - BUMPS)]
        old, new = ([make(f"bumped{number}", it, files) for number in range(BUMPS)] for it in ("1.4.0", "1.4.1"))
        with PackageSite([*kept, *old, *new]) as site:
            locks = [write_lock(scratch / side, name, site, kept + its) for side, its in (("old", old), ("new", new))]
            review = [LISTWATCH, "--config", scratch, "review", *locks]
            review += ["--registry", f"{site.url}/registry/", "--index-url", f"{site.url}/simple/", "--db"]
            warm = scratch / f"{name}.db"
            verdict = subprocess.run([*review, warm], capture_output=True, text=True, check=True).stdout
            expected = "Passed: no high alert. Packages: 20 bumped, 1,480 unchanged."
            require("the verdict", verdict.splitlines()[-1], expected)
            requests = len(site.requests)
            first = median(measure(*review, scratch / f"{name}-{number}.db") for number in range(rounds))
            site.requests.clear()
            again = median(measure(*review, warm) for _ in range(rounds))
            show(f"{name}, {requests} requests", first)
            show(f"{name} from the cache, {len(site.requests) // rounds} requests", again)
        yield Figure(f"review of {name}: requests", requests, "", 99, 60)
        yield Figure(f"review of {name}: time", first.seconds, "s", 3, 1.5)
