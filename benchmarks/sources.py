"""First crawls of 200,000 files with the types that read registries and buckets, and of a real Doxygen site."""

import json
import shutil
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

from benchmarks import workload
from benchmarks.crawl import PAGES, crawl, last_changes, medians
from benchmarks.nginx import COUNTING, requests_served, serve
from benchmarks.peers.sink import checksum
from benchmarks.processes import BUILD, Usage
from benchmarks.registries import REGISTRIES
from benchmarks.targets import Figure, show
from benchmarks.workload import require, select

_FILES = "SELECT key, sha256, size FROM version JOIN label ON label.id = label WHERE until IS NULL AND kind = 'file'"
_UNPACED = "rate = 0\nconcurrency = 32\n"
_DOC_PACKAGE = "libstdc++-12-doc"
#: So many of its symbols share a key with another: see the limits in docs/sources/doxygen.md.
_TAKEN_FOR_OTHERS = 97


def site(kind: str) -> tuple[Path, list[int]]:
    """The folder that serves this source type, and the checksum of its files."""
    folder = BUILD / f"registry-{kind}"
    expected = folder / "expected.json"
    if not expected.exists():
        expected.write_text(json.dumps(checksum(REGISTRIES[kind].write(folder))))
    return folder, json.loads(expected.read_text())


def first_crawls(scratch: Path, rounds: int) -> list[Figure]:
    sites = {"custom": workload.site(PAGES)} | {kind: site(kind) for kind in REGISTRIES}
    runs, requests = defaultdict(list), {}
    for number in range(rounds):
        for kind, (folder, expected) in sites.items():
            home = scratch / f"{kind}-{number}"
            usage, requests[kind] = first_crawl(home, kind, folder)
            require(f"{kind}: rows", checksum(select(home / "index.db", _FILES)), expected)
            runs[kind].append(usage)
    medians(runs)
    for kind in sites:
        [(entries,)] = select(scratch / f"{kind}-0" / "index.db", "SELECT count(*) FROM version")
        show(kind, f"{requests[kind]:,} requests, {entries:,} entries")
    return []


def first_crawl(home: Path, kind: str, folder: Path) -> tuple[Usage, int]:
    """What it took, and how many requests it made."""
    registry = REGISTRIES.get(kind)
    with serve(folder, COUNTING + (registry.directives if registry else "")) as origin:
        if kind == "custom":
            workload.add_source(home, origin)
        else:
            keys = (registry.keys if registry else 'url = "ORIGIN/index.html"').replace("ORIGIN", origin)
            workload.write_source(home, kind, f'type = "{kind}"\n{_UNPACED}{keys}\n')
        return crawl(home), requests_served(origin) - 1


def doxygen(scratch: Path, rounds: int) -> list[Figure]:
    if not (folder := _libstdcxx()):
        show("doxygen", f"skipped: {_DOC_PACKAGE} is fetched with apt-get, which is not installed")
        return []
    runs, requests = defaultdict(list), {}
    with serve(folder, COUNTING) as origin:
        for number in range(rounds):
            home = scratch / str(number)
            workload.write_source(home, "site", f'type = "doxygen"\nurl = "{origin}/index.html"\n{_UNPACED}')
            for name in ("first crawl", "nothing changed"):
                before = requests_served(origin)
                runs[name].append(crawl(home))
                requests[name] = requests_served(origin) - before - 1
            require("changes found", last_changes(home), (0, 0, 0))
            urls = [url.removeprefix(f"{origin}/") for (url,) in select(home / "index.db", "SELECT url FROM version")]
            missing = _tagged(folder) - set(urls)
            require("whether the tag file's symbols were found", len(missing) <= _TAKEN_FOR_OTHERS, True)
    medians(runs)
    for name, count in requests.items():
        show(name, f"{count:,} requests, {len(urls):,} symbols; {len(missing)} of the tag file's are missing")
    return []


def _libstdcxx() -> Path | None:
    """The folder of libstdc++'s reference, as Debian ships it."""
    unpacked = BUILD / _DOC_PACKAGE
    if not unpacked.exists() and shutil.which("apt-get"):
        with tempfile.TemporaryDirectory(dir=BUILD) as folder:
            subprocess.run(["apt-get", "download", "-qq", _DOC_PACKAGE], cwd=folder, check=True)
            subprocess.run(["dpkg-deb", "--extract", *Path(folder).glob("*.deb"), unpacked], check=True)
    return next((it.parent for it in unpacked.rglob("libstdc++.tag")), None)


def _tagged(folder: Path) -> set[str]:
    """The address of each class and member in the list that Doxygen wrote for other projects to link to."""
    tags = ElementTree.parse(folder / "libstdc++.tag")
    classes = {it.findtext("filename") for it in tags.iter("compound") if it.get("kind") in ("class", "struct")}
    return classes | {f"{it.findtext('anchorfile')}#{it.findtext('anchor')}" for it in tags.iter("member")}
