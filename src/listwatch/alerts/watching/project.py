"""One project as one source has indexed it: which release is compared with which, and how each stands."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from listwatch.alerts.late_artefacts import UPLOAD_TIME
from listwatch.alerts.withdrawals import withdrawn
from listwatch.ecosystems import Ecosystem, ecosystem_of
from listwatch.ecosystems.releases import ProjectReleases, is_pinned_by, version_key
from listwatch.model.alert import Reason, distinct_reasons
from listwatch.model.entry import Entry, package_of
from listwatch.store.alerts.evidence import Artefact, TroubledPage
from listwatch.text.purl import parse_purl

Order = tuple[Any, ...]


@dataclass
class Project:
    """Releases are named by purl, and artefacts by listing."""

    purl: str
    artefacts: Mapping[str, Artefact]
    #: Its current `status` entries.
    statuses: Sequence[Entry] = ()
    #: As the lock file spells them.
    pins: Sequence[str] = ()
    #: By listing, the pages of the source's artefacts that were not read whole.
    unread: Mapping[str, TroubledPage] = field(default_factory=dict)

    @property
    def ecosystem(self) -> Ecosystem:
        return ecosystem_of(parse_purl(self.purl).type)

    def of_release(self, release: str) -> list[Artefact]:
        return self._by_version.get(order_of(release), []) if "@" in release else []

    def builds_of(self, release: str) -> list[str]:
        return [artefact.entry.listing for artefact in self.of_release(release) if self._is_build(artefact)]

    def predates_index(self, status: Entry) -> bool:
        """Whether a status is about a version that was never indexed, and is no newer than the baseline."""
        times = (it.entry.modified for it in self.artefacts.values() if it.is_baseline and it.entry.modified)
        if status.modified is None or status.key == self.purl or self.of_release(status.key):
            return False
        return any(status.modified <= time for time in times)

    def releases_for(self, pin: str) -> list[str]:
        """The indexed releases that an installer may take for a pin, or else the pin itself."""
        return sorted({package_of(it) or it for it in self.artefacts if is_pinned_by(it, pin)}) or [pin]

    def is_pinned(self, release: str) -> bool:
        return any(is_pinned_by(release, pin) for pin in self.pins)

    def before(self, listing: str, *, whole: bool = False) -> str | None:
        """The artefact that one is judged against. With `whole`, those that could not be read are passed over."""
        for candidates in self._whole_candidates if whole else self._candidates:
            if found := candidates.before(listing, needs_contents=True):
                return found
        return None

    def after(self, release: str) -> list[Artefact]:
        """The artefacts of the next higher version that can still be installed."""
        for version in self._versions[bisect_right(self._versions, order_of(release)) :]:
            if found := [artefact for artefact in self._by_version[version] if _is_offered(artefact)]:
                return found
        return []

    def publishers_before(self, listing: str) -> frozenset[str]:
        ceiling = order_of(listing)
        return frozenset(publisher for publisher, first in self._first_versions.items() if first < ceiling)

    def there_before(self, listing: str) -> list[str]:
        """If the listing is a build that came late, what its version could be installed from until then."""
        late = self.artefacts[listing]
        if not self._is_build(late):
            return []
        # If the version was not indexed, the crawl that finds a late build reads its siblings as baseline.
        siblings = [it for it in self.of_release(listing) if it is not late]
        earlier = [it for it in siblings if it.first_crawl < late.first_crawl or it.is_baseline]
        if builds := [it for it in earlier if self._is_build(it)]:
            return [it.entry.listing for it in builds if it.is_filled or it.entry.listing in self.unread]
        # A source archive has a hook only while it is what gets installed. It is often uploaded before the builds.
        return [it.entry.listing for it in earlier if it.had_hook and _came_long_after(late.entry, it.entry)]

    def withdrawals(self, release: str) -> list[Reason]:
        """The `withdrawn` reasons that hold for a release, or for the project as a whole."""
        artefacts = self.of_release(release)
        statuses = [status for key in {self.purl, release} for status in self._statuses_by_key.get(key, ())]
        listed = [artefact.entry for artefact in artefacts if artefact.is_listed]
        delisted = [artefact.entry for artefact in artefacts if not artefact.is_listed]
        statuses.sort(key=lambda status: status.key)
        return distinct_reasons(withdrawn(listed, delisted, statuses, pinned=self.is_pinned(release)))

    @cached_property
    def _by_version(self) -> dict[Order, list[Artefact]]:
        found = defaultdict(list)
        for listing, artefact in sorted(self.artefacts.items()):
            found[order_of(listing)].append(artefact)
        return dict(found)

    @cached_property
    def _versions(self) -> list[Order]:
        return sorted(self._by_version)

    @cached_property
    def _statuses_by_key(self) -> dict[str, list[Entry]]:
        found = defaultdict(list)
        for status in self.statuses:
            found[status.key].append(status)
        return dict(found)

    @cached_property
    def _first_versions(self) -> dict[str, Order]:
        """For each publisher, the lowest version that it published."""
        found: dict[str, Order] = {}
        for version in self._versions:
            for artefact in self._by_version[version]:
                if publisher := artefact.entry.attrs.get("publisher"):
                    found.setdefault(publisher, version)
        return found

    @cached_property
    def _candidates(self) -> list[ProjectReleases]:
        return self._by_preference(lambda _: True)

    @cached_property
    def _whole_candidates(self) -> list[ProjectReleases]:
        return self._by_preference(lambda listing: listing not in self.unread)

    def _by_preference(self, admits: Callable[[str], bool]) -> list[ProjectReleases]:
        """Nobody updates from a release that was taken down, so what it brought in is still news in the next."""
        admitted = [listing for listing in self.artefacts if admits(listing)]
        offered = [it for it in admitted if _is_offered(self.artefacts[it]) or self.is_pinned(it)]
        return [self._releases(offered), self._releases(admitted)]

    def _releases(self, listings: Iterable[str]) -> ProjectReleases:
        # A release that is its version's only artefact is known even if nothing is listed in it.
        return ProjectReleases(
            {it: self.artefacts[it].is_filled or it in self.unread or not parse_purl(it).file_name for it in listings}
        )

    def _is_build(self, artefact: Artefact) -> bool:
        return self.ecosystem.is_build(parse_purl(artefact.entry.listing))


def order_of(purl: str) -> Order:
    """Sorts a project's releases. The project itself comes first."""
    parsed = parse_purl(purl)
    return version_key(parsed.type, parsed.version) if parsed.version else ()


def _is_offered(artefact: Artefact) -> bool:
    return artefact.is_listed and not artefact.entry.attrs.get("yanked")


def _came_long_after(late: Entry, first: Entry) -> bool:
    a, b = late.modified or late.first_seen, first.modified or first.first_seen
    return a is not None and b is not None and a - b >= UPLOAD_TIME
