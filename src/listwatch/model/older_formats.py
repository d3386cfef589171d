"""What an index of an older format lacks or has wrong, where no migration can mend it.

Each of these needs the site's page, or a value that SQL cannot unpack. Nothing else in the code knows older formats.
"""

from dataclasses import replace
from typing import Any

from listwatch.model.entry import Entry, Identity
from listwatch.model.frontier import LastRead
from listwatch.model.members import SCOPE, Member
from listwatch.text.dates import ZONE_HOURS


def with_zone_applied(stored: Entry, seen: Entry) -> Entry:
    """`stored`, with its time corrected if format 1 read the time that the page still shows without its zone.

    Format 1 took "12:00 PST" for 12:00 UTC. The correction is no change of the file.
    """
    if ZONE_HOURS not in seen.attrs or ZONE_HOURS in stored.attrs or not stored.modified or not seen.modified:
        return stored
    hours_apart = (stored.modified - seen.modified).total_seconds() / 3600
    return replace(stored, modified=seen.modified) if hours_apart == seen.attrs[ZONE_HOURS] else stored


def ignored_link_header(last_read: LastRead | None) -> bool:
    """Whether a page was last read by format 1, which did not follow `Link` headers.

    Such a page is fetched whole once more, and the pages that its header leads to were there all along.
    """
    return last_read is not None and not last_read.knows_link_header


def entries_held_with(held: set[Member]) -> set[Identity]:
    """The entries of a collapse that format 1 held. It did not keep those that lie below a held directory."""
    return {member for member in held if member[1] != SCOPE}


def with_checksum_lists_apart(stored_link: dict[str, Any]) -> dict[str, Any]:
    """A stored link as format 3 has it. Format 2 kept the crawl's checksum lists among the extractor's data."""
    if "checksum_lists" not in (stored_link.get("data") or ()):
        return stored_link
    data = dict(stored_link["data"])
    return stored_link | {"checksum_lists": data.pop("checksum_lists"), "data": data}
