"""Reading and writing an entry's digests, of which two have a field of their own and the others are attrs."""

from collections.abc import Mapping
from typing import Any

from listwatch.model.entry import Entry
from listwatch.text.digests import ALGORITHMS, parse_labelled

DIGEST_FIELDS = ("sha256", "sha1")
#: The fields that say what a file holds. If one of them changes, the file has other contents.
CONTENT_FIELDS = frozenset({"size", *DIGEST_FIELDS})


def digests_of(entry: Entry) -> dict[str, str]:
    """The entry's digests by algorithm, the preferred first."""
    known = ((name, getattr(entry, name) if name in DIGEST_FIELDS else entry.attrs.get(name)) for name in ALGORITHMS)
    return {name: digest for name, digest in known if digest}


def labelled_digests(entry: Entry) -> frozenset[str]:
    """The entry's digests as a lock file's are kept, "sha256:HEX", with those of its `integrity`."""
    texts = [f"{name}:{digest}" for name, digest in digests_of(entry).items()]
    found = parse_labelled([*texts, str(entry.attrs.get("integrity") or "")])
    return frozenset(digest for digest in found if not digest.startswith("invalid:"))


def is_replaced_artefact(seen: Entry, before: Mapping[str, Any]) -> bool:
    """Whether a `release` entry that changed shows other bytes, and not the same ones described in another way.

    `before` has the old values of what changed. A digest of another algorithm, or one that is no longer given, says
    nothing.
    """
    if any(getattr(seen, name) is not None for name in CONTENT_FIELDS & before.keys()):
        return True
    old, new = parse_labelled([str(before.get("attrs", {}).get("integrity", ""))]), labelled_digests(seen)
    old_algorithms, new_algorithms = ({digest.partition(":")[0] for digest in side} for side in (old, new))
    agreeing = {digest.partition(":")[0] for digest in old & new}
    return bool((old_algorithms & new_algorithms) - agreeing)


def set_digests(entry: Entry, digests: Mapping[str, str]) -> None:
    """Replace all the entry's digests."""
    entry.sha256, entry.sha1 = digests.get("sha256"), digests.get("sha1")
    others = {name: digest for name, digest in digests.items() if name not in DIGEST_FIELDS}
    entry.attrs = {name: value for name, value in entry.attrs.items() if name not in ALGORITHMS} | others
