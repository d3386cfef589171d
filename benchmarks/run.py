"""Runs the benchmarks, and sets each figure against its targets. Exits with 1 if one fails or misses a must."""

import argparse
import compileall
import os
import platform
import sqlite3
import tempfile
import traceback
from pathlib import Path

import listwatch
from benchmarks import (
    cluster,
    crawl,
    daemon,
    export,
    extractors,
    features,
    front,
    identify,
    latency,
    layouts,
    limits,
    quick,
    repository,
    review,
    search,
    sources,
    stalls,
    tree,
    whole_index,
)
from benchmarks.processes import BUILD
from benchmarks.targets import Figure, show
from tests.support.postgres import programs


def on_postgres(scratch: Path, rounds: int) -> list[Figure]:
    if not programs():
        show("PostgreSQL", "skipped: its server is not installed")
        return []
    return cluster.main()


SECTIONS = {
    "tree": tree.against_peers,
    "peers": crawl.against_peers,
    "recrawl": crawl.again,
    "scale": crawl.ten_times,
    "sources": sources.first_crawls,
    "repository": repository.debians_size,
    "doxygen": sources.doxygen,
    "latency": latency.to_delivery,
    "news": quick.waits_for_new_files,
    "quick": quick.cpu_when_unchanged,
    "search": search.five_million,
    "index": whole_index.twenty_thousand,
    "list": whole_index.long_list,
    "export": export.against_release,
    "front": front.front_page,
    "daemon": daemon.while_crawling,
    "extractors": extractors.rows_a_second,
    "identify": identify.many_files,
    "review": review.twenty_bumps,
    "features": features.every_feature,
    "layouts": layouts.against_stock,
    "directory": limits.one_directory,
    "limits": limits.large_listings,
    "stalls": stalls.longest_stalls,
    "cluster": on_postgres,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--rounds", type=int, default=5, help="how many runs a median is taken of (default: 5)")
    options = parser.parse_args()
    if unknown := [name for name in options.sections if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]!r}: choose from {', '.join(SECTIONS)}")
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    BUILD.mkdir(parents=True, exist_ok=True)
    # pip has compiled the peers, but does not compile an editable install.
    compileall.compile_dir(Path(listwatch.__file__).parent, quiet=1)
    versions = f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    print(f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}, {versions}")
    shortfalls: list[str] = []
    for name in options.sections or SECTIONS:
        print(f"\n{name} (load {os.getloadavg()[0]:.1f})", flush=True)
        # Not in the system's temporary folder, which may be in memory and make every commit free.
        with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
            try:
                found = list(SECTIONS[name](Path(scratch), options.rounds))
            except (Exception, SystemExit):
                # The other sections, which take an hour, still count.
                traceback.print_exc()
                shortfalls.append(f"{name}: FAILED")
                continue
        print(*found, sep="\n", flush=True)
        shortfalls += [str(figure) for figure in found if not figure.reaches(figure.must)]
    print("", *(shortfalls or ["Every must is met."]), sep="\n")
    return int(bool(shortfalls))


if __name__ == "__main__":
    raise SystemExit(main())
