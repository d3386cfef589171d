"""Which indexes may be asked about a package that a review skips, and whose name may be private."""

from collections.abc import Sequence

from listwatch.ecosystems.registries import Registry
from listwatch.fetch.origins import is_public, literal_address
from listwatch.text.urls import host_of

#: The domains that private networks use, and that the internet does not have.
_INTERNAL_DOMAINS = (".internal", ".local", ".localhost", ".home.arpa", ".corp", ".home")


def private_indexes(indexes: Sequence[Registry], public: Registry, mirror: Registry | None) -> list[Registry]:
    """Those of a package's indexes that are shown to be private. An extra index is as often a public one.

    One on the user's own network may only relay a public one, so it counts only if no other can hold a private package.
    `mirror` is the default that the user has set: it is taken for the public index's mirror, unless it has a login.
    """
    own = [it for it in indexes if it.url != public.url and (it.login or not mirror or it.url != mirror.url)]
    # One with a problem is never sent anything, and the review must tell of that problem.
    return [it for it in own if it.login or it.problem or (len(own) == 1 and _is_internal(it.url))]


def _is_internal(url: str) -> bool:
    host = host_of(url) or ""
    if literal_address(host):
        return not is_public(host)
    return "." not in host or host.endswith(_INTERNAL_DOMAINS)
