"""The steps of `identify`: look the digests up, find the releases, and report on each file."""

import asyncio

from listwatch.identify.finder import ReleaseFinder
from listwatch.identify.findings import Identification
from listwatch.identify.holders import find_holders
from listwatch.identify.inputs import FileSet
from listwatch.identify.mutations import mutated_releases
from listwatch.identify.policy import Policy
from listwatch.identify.reporting import Reporter
from listwatch.store.browse.releases import ReleaseReader, read_withdrawals
from listwatch.store.database import Database


async def identify_files(database: Database, inputs: FileSet, policy: Policy | None = None) -> Identification:
    """Judge what `gather` collected. It can be judged again after a crawl, without being read again."""
    async with database.read() as view:
        reader = ReleaseReader(view, database.dialect)
        finder = await asyncio.to_thread(ReleaseFinder, reader, inputs, await find_holders(reader, inputs.files))
        await finder.run()
        reporter = await asyncio.to_thread(Reporter, finder, policy or Policy())
        histories = await reader.mutated_histories(reporter.listings)
    result = await asyncio.to_thread(lambda: reporter.write(mutated_releases(histories)))
    withdrawn = await read_withdrawals(database, [summary.listing for summary in result.releases])
    for summary in result.releases:
        state = withdrawn.of(summary.listing)
        summary.delisted, summary.yanked = state in ("delisted", "replaced"), state == "yanked"
    return result
