"""What came of a drawn page's requests, and which of the blocked ones its last drawing did not have to do without.

Nothing tells a tracker from a list's data, except that the list was drawn without the tracker before.
"""

import hashlib
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from urllib.parse import urlsplit

#: A word with a digit in it: a version, a hash, a time or a visitor's id.
_VARYING = re.compile(r"(?<![a-z])[a-z]*\d[a-z\d]*", re.IGNORECASE)


@dataclass(slots=True)
class Traffic:
    """Addresses that `render_skip` names are left out: the user has said that the list does not need them."""

    answered: set[str] = field(default_factory=set)
    #: Why each address was not asked for.
    blocked: dict[str, str] = field(default_factory=dict)

    def answered_hashes(self) -> list[str]:
        """Only hashes are stored, since an address may hold a secret."""
        return sorted(map(_hash, self.answered - self.blocked.keys()))

    def blocked_hashes(self) -> list[str]:
        return sorted(set(map(_hash_of_pattern, self.blocked)))

    def newly_blocked(self, answered_hashes: Collection[str], blocked_hashes: Collection[str]) -> list[str]:
        """Describes the blocked requests that an earlier drawing, which had these hashes, got or did not make."""
        described = (
            f"{shown_address(url)} ({reason})"
            for url, reason in self.blocked.items()
            if _hash(url) in answered_hashes or _hash_of_pattern(url) not in blocked_hashes
        )
        return list(dict.fromkeys(described))


def shown_address(url: str) -> str:
    """The query may hold whatever the page knows."""
    return url.partition("?")[0][:200]


def _hash_of_pattern(url: str) -> str:
    """The same for all addresses of one origin that differ only in the words that vary."""
    parts = urlsplit(url)
    return _hash(parts.netloc + _VARYING.sub("*", f"{parts.path}?{parts.query}"))


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode("utf-8", "replace"), digest_size=8).hexdigest()
