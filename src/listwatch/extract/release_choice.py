"""Which of a package's releases a crawl reads, and how the package's page hands them to the crawl."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from listwatch.model.compare import compare
from listwatch.model.digests import CONTENT_FIELDS
from listwatch.model.entry import Entry
from listwatch.model.page import Extraction, Link, ReleaseHistory

#: The `release` entries of each version that a page shows, oldest version first. A version has one for each artefact.
Releases = Mapping[str, Sequence[Entry]]

_CONTENT_ATTRS = frozenset({"md5", "integrity"})


@dataclass(frozen=True, slots=True)
class ReleaseChoice:
    #: The versions to read, oldest first.
    versions: list[str]
    #: For `Extraction.baseline`: the listings among them that are read only to be compared with.
    baseline: list[str]


def choose_releases(
    releases: Releases, selected: Collection[str], followed: Collection[str], history: ReleaseHistory | None
) -> ReleaseChoice:
    """The versions that a package's page should link.

    `selected` is what `versions` and the pins ask for. `followed` is every version that would be read if it were new,
    and is empty without `catch_up`. The version before a new one is read too, to compare the new one with. An indexed
    version is read again, followed or not, when one of its artefacts is replaced or it gains one.
    """
    if history is None:
        return ReleaseChoice([version for version in releases if version in selected], [])
    chosen, followed, previous = set(selected), set(followed), None
    for version, entries in releases.items():
        listings = {entry.listing for entry in entries}
        has_new_artefact = not listings <= history.shown
        is_unread = has_new_artefact or not listings.isdisjoint(history.unread)
        is_indexed = any(listing in history.indexed for listing in listings)
        if version in followed and is_unread:
            chosen.add(version)
            is_new_version = (listings & history.shown) <= history.unread
            if previous is not None and is_new_version:
                chosen.add(previous)
        elif is_indexed and (has_new_artefact or any(_is_outdated(entry, history) for entry in entries)):
            chosen.add(version)
        if version in followed:
            previous = version
    versions = [version for version in releases if version in chosen]
    unselected = (entry.listing for version in versions if version not in selected for entry in releases[version])
    return ReleaseChoice(versions, [it for it in unselected if it in history.shown and it not in history.indexed])


def list_releases(
    releases: Releases,
    choice: ReleaseChoice,
    contents_link: Callable[[Entry], Link | None],
    *,
    left_out: Collection[str] = (),
    first_stage: int = 1,
    updates_passed: bool = True,
) -> Extraction:
    """What a package's page lists: the chosen releases, each with a link to its contents, and the others as passed.

    `contents_link` gives the page of a release's files, if it has one; its listing and stage are set here. `left_out`
    holds listings to pass over although their version is chosen. With `updates_passed`, what the page says of a passed
    release, such as that it is yanked, updates the stored one.
    """
    found = Extraction(baseline=list(choice.baseline))
    stages = {version: stage for stage, version in enumerate(choice.versions, first_stage)}
    for version, entries in releases.items():
        for release in entries:
            if version not in stages or release.listing in left_out:
                found.passed.append(release.listing)
                if updates_passed:
                    found.updates.append(release)
                continue
            found.entries.append(release)
            if link := contents_link(release):
                found.links.append(replace(link, listing=release.listing, stage=stages[version]))
    return found


def _is_outdated(entry: Entry, history: ReleaseHistory) -> bool:
    """Whether the stored contents are those of another file than the one that the page shows."""
    if (stored := history.indexed.get(entry.listing)) is None:
        return False
    _, before = compare(stored, entry)
    is_replaced = not (CONTENT_FIELDS.isdisjoint(before) and _CONTENT_ATTRS.isdisjoint(before.get("attrs", ())))
    return is_replaced or entry.listing in history.outdated
