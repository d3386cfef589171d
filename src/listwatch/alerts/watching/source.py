"""What judging asks of the source that is being crawled."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from listwatch.alerts.lookups import DependencyLookups
from listwatch.ecosystems.manifest import Manifest, Pin
from listwatch.errors import PageError
from listwatch.extract.base import Extractor
from listwatch.extract.packages import PackageExtractor
from listwatch.model.alert import Reason
from listwatch.model.entry import Entry
from listwatch.model.page import Extraction, Link
from listwatch.registry.client import RegistryClient
from listwatch.text.purl import Purl, parse_purl


class LockedRelease(NamedTuple):
    """What a review says of one release that a lock file's change brings in."""

    package: str
    previous: str | None
    reasons: Sequence[Reason]
    #: Why it could not be judged whole.
    problems: Sequence[str]
    #: Whether the registry answered that it has no such package.
    is_absent: bool


#: Reviews the change from the first pins to the second.
ReviewLocks = Callable[[Sequence[Pin], Sequence[Pin], RegistryClient], Awaitable[list[LockedRelease]]]


class WatchedSource:
    """`start` is what the source's extractor began the crawl with."""

    def __init__(self, extractor: Extractor, start: Extraction, client: RegistryClient, review: ReviewLocks) -> None:
        self.name = client.source.name
        self.look_up = DependencyLookups(client)
        self._packages = extractor if isinstance(extractor, PackageExtractor) else None
        self._start = start
        self._client = client
        self._review = review

    @property
    def pins(self) -> Sequence[str] | None:
        """The purls that the `from` file pins. None while it cannot be read, as when it is being written."""
        return self._start.pins if self._start.pins or not self._start.problems else None

    @property
    def package_count(self) -> int:
        return sum(self.project_at(link) is not None for link in self._start.links)

    @property
    def metadata_may_change(self) -> bool:
        return self._packages is not None and self._packages.metadata_may_change

    def manifest(self) -> Manifest | None:
        return self._packages.manifest() if self._packages else None

    def skips(self, name: str) -> bool:
        return self._packages is not None and self._packages.skips(name)

    def declared(self, link: Link) -> list[Entry] | None:
        return self._packages.declared(link) if self._packages else None

    def project_at(self, link: Link) -> str | None:
        """The purl of the package whose own page the link leads to, if it leads to one."""
        if self._packages is None or link.role not in self._packages.history_roles:
            return None
        return str(Purl(self._packages.purl_type, self._packages.request_of(link).name))

    async def read_artefact(self, listing: str) -> tuple[list[Entry], str | None]:
        """Its entries, straight from the registry; or why they cannot all be had."""
        purl = parse_purl(listing)
        try:
            package = await self._client.package(purl.name, [purl.version or ""])
            if package is None:
                return [], "the registry does not have the package"
            entries, problems = await package.contents(listing)
        except PageError as error:
            return [], str(error)
        return entries, "; ".join(problems) or None

    async def review(self, base: Sequence[Pin], new: Sequence[Pin]) -> list[LockedRelease]:
        return await self._review(base, new, self._client)
