"""`identify --package`: indexing a package's versions until one explains the files."""

from collections.abc import Sequence

from listwatch.cli.context import Context
from listwatch.cli.crawling import crawl_sources
from listwatch.cli.output.progress import Display
from listwatch.crawl.crawler import Crawler
from listwatch.ecosystems.releases import is_same_release
from listwatch.extract.detection import keys_for_url
from listwatch.provenance.files import FileSet
from listwatch.provenance.findings import Identification
from listwatch.provenance.identify import identify_sample
from listwatch.service.targets import clean_address, package_purl, package_source
from listwatch.store.database import Database
from listwatch.text.purl import Purl, parse_purl
from listwatch.text.strings import printable

#: How many of the newest versions each round reads. Those that an earlier round read are not fetched again.
_ROUNDS: tuple[int | str, ...] = (1, 4, 16, 64, "all")


async def index_packages(
    context: Context,
    database: Database,
    sample: FileSet,
    packages: Sequence[str],
    index_url: str | None,
    wheel: str | None,
) -> bool:
    """Returns whether every crawl went well."""
    config, display = context.load_config(), Display()
    crawler = Crawler(database, display)
    wanted = [(package_purl(text), keys_for_url(clean_address(text)) or {}) for text in map(printable, packages)]
    went_well = True
    for purl, keys in wanted:
        result = await identify_sample(database, sample)
        pins = [purl] if purl.version else _declared(purl, result)
        rounds = [(it, versions) for it in pins or [purl] for versions in (_ROUNDS[:1] if pins else _ROUNDS)]
        for asked, versions in rounds:
            if _is_explained(asked, result):
                continue
            source = package_source(config, asked, versions, index_url or keys.get("url"), wheel)
            crawler.share_hosts([*config.sources.values(), source])
            if not await crawl_sources(crawler, display, [source]):
                went_well = False
                if not pins:
                    break
            result = await identify_sample(database, sample)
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
