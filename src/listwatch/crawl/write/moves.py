"""A link that leads elsewhere than it did, on a page whose addresses are part of what it lists."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from listwatch.model.digests import digests_of, set_digests
from listwatch.model.entry import Entry
from listwatch.model.frontier import PageRecord
from listwatch.text.downloads import last_segment, lasting_address


def has_moved(page: PageRecord, stored: Entry, seen: Entry, ignored: Collection[str]) -> bool:
    """Whether the page now states another address for the entry. Where the site itself has moved, it does not."""
    if not (stored.url and seen.url) or stored.url == seen.url or "url" in ignored:
        return False
    old, new = lasting_address(stored.url), lasting_address(seen.url)
    if old == new:
        return False
    own = _site(page.link.url)
    if _site(new) != own:
        return True
    if page.last_read is None:
        # The source's `url` may have been edited, which moves every relative link with it.
        return last_segment(old) != last_segment(new)
    # A redirect to the site's https or www. twin moves them too.
    is_downgrade = old.startswith("https:") and not new.startswith("https:")
    return is_downgrade or _site(old) != own or urlsplit(old)[2:4] != urlsplit(new)[2:4]


def as_moved(stored: Entry, seen: Entry, entry: Entry, before: dict[str, Any]) -> tuple[Entry, dict[str, Any]]:
    """The result of a comparison, with the move added. What the page showed of the old file says nothing of the new."""
    shown = {name: getattr(seen, name) for name in ("size", "size_slack", "modified", "modified_slack")}
    moved = replace(entry, **shown)
    set_digests(moved, digests_of(seen))
    old, new = stored.to_json(), moved.to_json()
    forgotten = [name for name in ("size", "modified", "sha256", "sha1") if old[name] is not None and new[name] is None]
    return moved, {"url": stored.url} | {name: old[name] for name in forgotten} | before


def _site(url: str) -> str:
    return urlsplit(url).netloc.removeprefix("www.")
