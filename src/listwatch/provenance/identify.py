"""Saying which release each file came from."""

import asyncio
import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from listwatch.errors import DeadlineExceeded, UsageError
from listwatch.provenance.declarations import Declarations
from listwatch.provenance.evidence import find_holdings
from listwatch.provenance.files import FileSet, InputFile, of_checksums, of_digest, of_entries
from listwatch.provenance.findings import Identification
from listwatch.provenance.local import existing_path, read_local, text_of
from listwatch.provenance.placing import Placing
from listwatch.provenance.reporting import Report
from listwatch.query import parse_query
from listwatch.store.browse.releases import ReleaseReader
from listwatch.store.database import Database
from listwatch.store.search import entries
from listwatch.text.strings import printable

_MOST_ARGUMENTS = 8


async def identify(
    database: Database,
    targets: Sequence[str | Path] = (),
    *,
    checksums: str = "",
    query: str | None = None,
    ignore: Sequence[str] = (),
    allow_local: bool = True,
    deadline: float | None = None,
) -> Identification:
    """Identify files, directories and digests; the lines of `checksums`; and the indexed entries that match `query`.

    `ignore` holds globs for paths to leave out. Without `allow_local` the file system is never touched. `deadline`
    bounds each read of the index, in seconds.
    """
    sample = await gather(
        database, targets, checksums=checksums, query=query, ignore=ignore, allow_local=allow_local, deadline=deadline
    )
    return await identify_sample(database, sample, deadline=deadline)


async def gather(
    database: Database,
    targets: Sequence[str | Path],
    *,
    checksums: str = "",
    query: str | None = None,
    ignore: Sequence[str] = (),
    allow_local: bool = True,
    deadline: float | None = None,
) -> FileSet:
    """The first half of `identify`: a sample can be identified again after a crawl, without being read again."""
    paths, specimens = [], of_checksums(checksums)
    for target in targets:
        if allow_local and (path := existing_path(target)):
            paths.append(path)
        elif specimen := of_digest(str(target)):
            specimens.append(specimen)
        else:
            what = "neither a file or directory nor" if allow_local else "not"
            raise UsageError(f"'{printable(str(target)[:200])}' is {what} a SHA-256 or SHA-1 digest")
    if query is not None:
        specimens += await _indexed(database, query, deadline)
    sample = await read_local(paths) if paths else FileSet()
    sample.specimens += specimens
    sample.ignored = ignore
    named = [text_of(str(target)) for target in targets]
    if len(named) > _MOST_ARGUMENTS:
        # Every row carries its hint, so thousands of paths from xargs become the directory that holds them.
        named = [text_of(os.path.commonpath([path.absolute() for path in paths]))] if paths else []
    arguments = [*(f"./{name}" if name.startswith("-") else name for name in named), *["-"] * bool(checksums)]
    sample.arguments = shlex.join(arguments if query is None else [*arguments, "--query", query])
    return sample


async def identify_sample(database: Database, sample: FileSet, *, deadline: float | None = None) -> Identification:
    declarations = Declarations(sample.specimens)
    async with database.read(deadline) as view:
        reader = ReleaseReader(view, database.dialect)
        holdings = await find_holdings(reader, sample.specimens)
        placing = Placing(reader, sample, holdings, declarations)
        await placing.run()
    return Report(sample, holdings, declarations, placing).write()


async def _indexed(database: Database, query: str, deadline: float | None) -> list[InputFile]:
    try:
        async with asyncio.timeout(deadline):
            return of_entries([entry async for entry in entries.stream(database, parse_query(query))])
    except TimeoutError:
        raise DeadlineExceeded(f"the query took longer than {deadline:g} seconds: narrow it") from None
