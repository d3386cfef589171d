"""Reading saved pages into the index. Nothing is removed, no link is followed and nothing counts as a mutation."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from listwatch.config.source import INGESTED, Source
from listwatch.crawl.read.cleaning import clean_entries
from listwatch.crawl.write.deltas import mark_deltas
from listwatch.errors import PageError, UsageError
from listwatch.extract.detection import read_saved
from listwatch.extract.documents.nesting import check_nesting
from listwatch.extract.documents.saved import load_saved
from listwatch.model.compare import compare
from listwatch.model.entry import Change, package_of
from listwatch.model.page import Extraction
from listwatch.model.tables import ChangeTable, EntryTable, positions_by_value
from listwatch.store.database import Database
from listwatch.store.write.crawls import CrawlTransaction, begin_crawl, lease_source, source_type


@dataclass(slots=True)
class Ingested:
    """What came of one file."""

    file: Path
    type: str | None = None
    entries: int = 0
    added: int = 0
    changed: int = 0
    problem: str | None = None


async def ingest(database: Database, files: Iterable[Path], source: str = INGESTED) -> list[Ingested]:
    """Index saved pages. Each commits by itself, so one that cannot be read costs the others nothing."""
    known = await source_type(database, source)
    if known not in (None, INGESTED):
        raise UsageError(f"{source} is a crawled source, and saved pages are kept apart: choose another --source")
    results = []
    async with lease_source(database, source) as lease:
        crawl = None
        for file in files:
            results.append(result := Ingested(file))
            try:
                result.type, extraction, entries = read_file(file)
            except PageError as error:
                result.problem = str(error)
                continue
            result.entries, result.problem = len(entries), "; ".join(extraction.problems) or None
            crawl = crawl or await begin_crawl(database, lease, source, INGESTED, None, [""])
            async with crawl.transaction() as transaction:
                await _record(transaction, entries, result, baseline=known is None)
                crawl.report.pages += 1
                transaction.save_progress()
        if crawl:
            async with crawl.transaction() as transaction:
                await transaction.finish([])
    return results


def read_file(file: Path) -> tuple[str, Extraction, EntryTable]:
    """A saved page's type, and what it lists. Raises PageError."""
    page = load_saved(file)
    check_nesting(page, Source("", "", None).max_nesting)
    kind, extraction = read_saved(page)
    try:
        return kind, extraction, clean_entries(EntryTable.of(extraction.entries), "", extraction.problems)[0]
    except Exception as error:
        raise PageError(f"the {kind} extractor failed on this page: {error!r}") from error


async def _record(transaction: CrawlTransaction, entries: EntryTable, result: Ingested, *, baseline: bool) -> None:
    stored = await transaction.entries.current_of(entries)
    new = entries.rows([position for position in range(len(entries)) if position not in stored])
    added = {
        listing: ChangeTable.adding(new.rows(positions), baseline=baseline)
        for listing, positions in positions_by_value(new.listing).items()
    }
    compared = [(old, *compare(old, entries.row(position))) for position, old in stored.items()]
    changed = ChangeTable.of([Change("changed", entry, before) for _, entry, before in compared if before])
    await mark_deltas(transaction.entries, [added[it] for it in added if package_of(it)], transaction.crawl_id)
    await transaction.entries.refine([entry for old, entry, before in compared if not before and entry != old])
    # A saved page may show only part of a release, which the alert rules would take for all of it.
    await transaction.log([*added.values(), changed], for_alerts=False)
    result.added, result.changed = len(new), len(changed)
