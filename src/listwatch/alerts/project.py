"""One project as one source has indexed it: which release is compared with which, and what its changes amount to."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from listwatch.alerts.merging import UPLOAD_TIME
from listwatch.alerts.withdrawals import GONE, withdrawn
from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.releases import ProjectReleases, is_sdist, version_key
from listwatch.model.alert import Reason, distinct_reasons
from listwatch.model.entry import Change, Entry
from listwatch.store.alerts.evidence import Artefact
from listwatch.text.purl import parse_purl


@dataclass
class Project:
    """Releases are named by purl, and artefacts by listing."""

    purl: str
    artefacts: Mapping[str, Artefact]
    #: Its current `status` entries.
    statuses: Sequence[Entry] = ()
    pins: Sequence[str] = ()
    #: The listings whose contents could not be read whole.
    unread: Collection[str] = ()
    _by_version: dict[tuple[Any, ...], list[Artefact]] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        for listing, artefact in sorted(self.artefacts.items()):
            self._by_version.setdefault(_order(listing), []).append(artefact)
        # An installer may take other spellings for a pin, as pip takes 1.0.0 and 1.0+cpu for 1.0.
        releases = sorted({parse_purl(listing).release for listing in self.artefacts}, key=str)
        fits, pins = ecosystem_of(parse_purl(self.purl).type).fits_pin, list[str]()
        for pin in self.pins:
            pins += [str(it) for it in releases if fits(it.version or "", parse_purl(pin).version or "")] or [pin]
        self.pins = pins

    def of_release(self, release: str) -> list[Artefact]:
        return self._by_version.get(_order(release), []) if "@" in release else []

    def is_pinned(self, release: str) -> bool:
        return any(_order(pin) == _order(release) for pin in self.pins)

    def pin_for(self, release: str) -> str | None:
        """Of several pinned versions, the one that would be updated to this release."""
        pins = sorted(self.pins, key=_order)
        return next((pin for pin in reversed(pins) if _order(pin) <= _order(release)), pins[0] if pins else None)

    def before(self, listing: str) -> str | None:
        """The artefact that one is judged against. It is among the `unread` only if no other will do."""
        ceiling = _order(listing)
        lower = {name: it for name, it in self.artefacts.items() if _order(name) < ceiling}
        whole = {name: it for name, it in lower.items() if name not in self.unread}
        # Nobody updates from a release that was taken down, so what it brought in is still news in the next.
        standing = {name: it for name, it in whole.items() if it.is_listed or self.is_pinned(name)}
        for candidates in (standing, whole):
            # A release that is its version's only artefact is known even if nothing is listed in it.
            known = {name: it.is_filled or "?" not in name for name, it in candidates.items()}
            if found := ProjectReleases(known).before(listing, needs_contents=True):
                return found
        return max(lower, key=lambda name: (name in self.unread, _order(name), name), default=None)

    def publishers_before(self, listing: str) -> frozenset[str]:
        ceiling = _order(listing)
        earlier = (it.entry for name, it in self.artefacts.items() if _order(name) < ceiling)
        return frozenset(filter(None, (entry.attrs.get("publisher") for entry in earlier)))

    def there_before(self, listing: str) -> list[str]:
        """If the listing is a wheel that came late, what its version could be installed from until then."""
        late = self.artefacts.get(listing)
        if late is None or not _is_wheel(listing):
            return []
        # If the version was not indexed, the crawl that finds a late wheel reads its siblings as baseline.
        earlier = [it for it in self.of_release(listing) if it.first_crawl < late.first_crawl or it.is_baseline]
        if any(_is_wheel(it.entry.listing) for it in earlier):
            return [it.entry.listing for it in earlier if _is_wheel(it.entry.listing) and it.is_filled]
        # An sdist holds something, its `no-wheel` hook, only while it is what gets installed. It is often uploaded
        # while the wheels are still being built.
        return [it.entry.listing for it in earlier if it.had_contents and _came_long_after(late.entry, it.entry)]

    def corrections(self, changes: Iterable[Change]) -> tuple[Reason, ...]:
        """What to say in place of "no wheel", if these changes show that the sdist was only the first upload."""
        text = "its sdist was uploaded before its wheels: until they came, installing it ran its build script"
        return tuple(
            Reason("hook-added", "low", text, None, it.entry.key)
            for it in changes
            if it.type == "removed" and it.entry.kind == "hook" and it.entry.attrs.get("type") == "build"
            if (sdist := self.artefacts.get(it.entry.listing)) and sdist.is_listed
        )

    def standing(self, release: str) -> list[Reason]:
        """The `withdrawn` reasons that hold for a release, or for the project as a whole."""
        artefacts = self.of_release(release)
        statuses = [it for it in self.statuses if it.key in (self.purl, release)]
        listed, delisted = ([it.entry for it in artefacts if it.is_listed == wanted] for wanted in (True, False))
        return distinct_reasons(withdrawn(listed, delisted, statuses, pinned=self.is_pinned(release)))

    def withdrawals(self, release: str, changes: Iterable[Change]) -> list[Reason]:
        """Those of the `standing` reasons that these changes brought about."""
        subjects = {subject for change in changes for subject in _withdrawn_by(change)}
        if release != self.purl and not self.is_pinned(release) and any(it.key == self.purl for it in self.statuses):
            # The project's own alert stands for all the releases that go with it.
            subjects -= {it.subject for it in self.standing(self.purl)}
        return [reason for reason in self.standing(release) if reason.subject in subjects]


def _withdrawn_by(change: Change) -> list[str]:
    """The subjects of the reasons that a change may have caused."""
    entry = change.entry
    if entry.kind == "status" and change.type != "removed":
        return [GONE, f"project {entry.name}"]
    if entry.kind != "release":
        return []
    if change.type == "removed":
        return [GONE, entry.name]
    before = (change.before or {}).get("attrs", {})
    return [it for it in ("yanked", "deprecated") if change.type == "added" or (it in before and not before[it])]


def _order(purl: str) -> tuple[Any, ...]:
    parsed = parse_purl(purl)
    return version_key(parsed.type, parsed.version) if parsed.version else ()


def _is_wheel(listing: str) -> bool:
    purl = parse_purl(listing)
    return purl.type == "pypi" and purl.file_name is not None and not is_sdist(purl)


def _came_long_after(late: Entry, first: Entry) -> bool:
    a, b = late.modified or late.first_seen, first.modified or first.first_seen
    return a is not None and b is not None and a - b >= UPLOAD_TIME
