"""Comparing two sets of files, and saying which release each file came from."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from listwatch.ecosystems.releases import is_same_release
from listwatch.provenance.diff import Diff
from listwatch.provenance.diff import diff as diff_sides
from listwatch.provenance.files import FileSet
from listwatch.provenance.findings import Identification
from listwatch.provenance.identify import gather, identify_sample
from listwatch.service.workspace import Workspace, usable
from listwatch.text.purl import Purl, parse_purl
from listwatch.text.strings import printable

if TYPE_CHECKING:
    from listwatch.service.crawling import CrawlObserver

#: How many of the newest versions each round reads. Those that an earlier round read are not fetched again.
_ROUNDS: tuple[int | str, ...] = (1, 4, 16, 64, "all")


class PackagesToIndex(NamedTuple):
    """Packages whose versions `identify` may crawl, newest first, until one explains the files."""

    purls: Sequence[str]
    index_url: str | None
    #: Only wheels with this in their name are read.
    wheel: str | None
    observer: "CrawlObserver"


async def diff(
    workspace: Workspace, a: str | Path, b: str | Path, *, wheel: str | None = None, callers: bool = False
) -> Diff:
    """What `b` adds, changes, moves and removes against `a`. Each is a purl, a directory, SOURCE or SOURCE@WHEN."""
    return await diff_sides(workspace.database, a, b, wheel=wheel, callers=callers)


async def identify(
    workspace: Workspace,
    targets: Sequence[str | Path],
    *,
    checksums: str = "",
    query: str | None = None,
    ignore: Sequence[str] = (),
    packages: PackagesToIndex | None = None,
) -> tuple[Identification, bool]:
    """Identify files, directories, digests and the entries that match `query`; and say if every crawl went well."""
    files = await gather(workspace.database, targets, checksums=checksums, query=query, ignore=ignore)
    went_well = await _index_packages(workspace, files, packages) if packages else True
    return await identify_sample(workspace.database, files), went_well


async def _index_packages(workspace: Workspace, files: FileSet, wanted: PackagesToIndex) -> bool:
    from listwatch.crawl.crawler import Crawler
    from listwatch.extract.detection import keys_for_url
    from listwatch.service.crawling import CrawlOutcome, crawl_source
    from listwatch.service.targets import clean_address, package_purl, package_source

    config, database = usable(workspace.config()), workspace.database
    crawler = Crawler(database, wanted.observer)
    projects = [(package_purl(text), keys_for_url(clean_address(text)) or {}) for text in map(printable, wanted.purls)]
    went_well = True
    for purl, keys in projects:
        result = await identify_sample(database, files)
        pins = [purl] if purl.version else _declared(purl, result)
        rounds = [(it, versions) for it in pins or [purl] for versions in (_ROUNDS[:1] if pins else _ROUNDS)]
        for asked, versions in rounds:
            if _is_explained(asked, result):
                continue
            source = package_source(config, asked, versions, wanted.index_url or keys.get("url"), wanted.wheel)
            crawler.share_hosts([*config.sources.values(), source])
            with wanted.observer.running():
                outcome = CrawlOutcome([await crawl_source(crawler, wanted.observer, source)])
            if not outcome.ok:
                went_well = False
                if not pins:
                    break
            result = await identify_sample(database, files)
    return went_well


def _declared(project: Purl, result: Identification) -> list[Purl]:
    """The versions of a project that manifests among the files name."""
    named = {it.suggestion for it in result.findings} | {it.package for it in result.releases if it.is_declared}
    purls = map(parse_purl, sorted(filter(None, named)))
    return [purl for purl in purls if purl.project == project and purl.version]


def _is_explained(purl: Purl, result: Identification) -> bool:
    """Whether to read more of a package, or of one version of it, would tell nothing new."""

    def is_meant(text: str | None) -> bool:
        other = parse_purl(text) if text else None
        return other is not None and (is_same_release(other, purl) if purl.version else other.project == purl)

    copies = [summary for summary in result.releases if any(map(is_meant, summary.candidates))]
    doubtful = any(summary.verdicts["modified"] and not summary.is_declared for summary in copies)
    # A bare digest says nothing about itself, so it could be in any version not yet read.
    doubtful |= any(it.verdict == "unknown" and (is_meant(it.suggestion) or not it.path) for it in result.findings)
    return bool(copies) and not doubtful
