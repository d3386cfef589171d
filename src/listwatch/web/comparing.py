"""`diff` and `identify` as a server may run them: on the index alone, and on no more than it can hold in memory."""

from aiohttp import web

from listwatch.errors import UsageError
from listwatch.provenance.diff import Diff, diff
from listwatch.provenance.findings import Identification
from listwatch.provenance.identify import gather, identify_sample
from listwatch.store.browse.sources import changes_between, source_size
from listwatch.text.times import now, parse_when
from listwatch.web import parameters
from listwatch.web.site import Site, site_of

MOST_COMPARED = 100_000
MOST_IDENTIFIED = 20_000


async def requested_diff(request: web.Request) -> Diff:
    site = site_of(request)
    a, b = (parameters.with_offset(parameters.required(request, side).strip()) for side in "ab")
    wheel, callers = parameters.text(request, "wheel").strip(), parameters.flag(request, "callers")
    if (size := await _size(site, a, b)) > MOST_COMPARED:
        raise UsageError(
            f"this would compare {size:,} entries, and the server compares {MOST_COMPARED:,}: run `listwatch diff`"
        )
    async with site.one_deadline():
        return await diff(site.database, a, b, wheel=wheel or None, callers=callers, allow_local=False)


async def identify_text(site: Site, checksums: str) -> Identification:
    too_many = UsageError(f"the server identifies {MOST_IDENTIFIED:,} files at a time: run `listwatch identify -`")
    # Blank lines aside, lines bound the work of reading; one line may still hold many digests.
    if checksums.count("\n") > 2 * MOST_IDENTIFIED:
        raise too_many
    sample = await gather(site.database, (), checksums=checksums, allow_local=False)
    if not sample.files:
        # An empty answer would read as "nothing suspect" after the command that made the list had failed.
        raise UsageError("there are no digests in this: send SHA-256 or SHA-1 digests, or the output of sha256sum")
    if len(sample.files) > MOST_IDENTIFIED:
        raise too_many
    return await identify_sample(site.database, sample)


async def _size(site: Site, *sides: str) -> int:
    """How many entries of whole sources a diff would load. Of one source at two times, only what changed is."""
    sources = [side.partition("@") for side in sides if not side.lower().startswith("pkg:")]
    if len(sources) < 2 or sources[0][0] != sources[1][0]:
        return sum([await source_size(site.database, name) for name, _, _ in sources])
    try:
        first, last = sorted(parse_when(when) if when else now() for _, _, when in sources)
    except ValueError:
        return 0
    return await changes_between(site.database, sources[0][0], first, last)
