"""The entries of the packages and the files that one slice of an index lists."""

import base64
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from listwatch.model.entry import Entry
from listwatch.model.page import Extraction, TableExtraction
from listwatch.model.tables import EntryTable
from listwatch.text.digests import parse_digest


class Build(NamedTuple):
    """One package file of a repository."""

    listing: str
    url: str
    file_name: str
    size: int | None
    #: By algorithm, as the index spells them.
    digests: Mapping[str, str]
    attrs: dict[str, Any]
    #: The attrs of each.
    dependencies: Mapping[str, dict[str, Any]]
    built: datetime | None = None


def release_of(build: Build) -> Entry:
    """Raises ValueError for a malformed digest."""
    digests = {name: parse_digest(text, name) for name, text in build.digests.items()}
    release = Entry("release", build.listing, build.file_name, None, build.size, listing=build.listing)
    release.sha256, release.sha1 = digests.get("sha256"), digests.get("sha1")
    release.url, release.modified, release.attrs = build.url, build.built, build.attrs
    if digests and not (release.sha256 or release.sha1):
        # Without it, a rebuild of the same size would pass unseen.
        name, digest = max(digests.items())
        release.attrs = build.attrs | {"integrity": f"{name}-{base64.b64encode(bytes.fromhex(digest)).decode()}"}
    return release


def list_builds(builds: Iterable[Build], found: Extraction) -> TableExtraction:
    """A release entry for each build, and its dependencies. What is wrong with one goes into `found`."""
    releases: dict[str, Entry] = {}
    listings, names, attrs = list[str](), list[str](), list[dict[str, Any]]()
    # In the order of their addresses, so that the same one of two files under one version is kept every time.
    for build in sorted(builds, key=lambda it: it.url):
        try:
            release = release_of(build)
        except ValueError as error:
            found.problems.append(f"{build.file_name}: {error}")
            continue
        first = releases.setdefault(build.listing, release)
        if first is release:
            listings += [build.listing] * len(build.dependencies)
            names += build.dependencies
            attrs += build.dependencies.values()
        elif (first.sha256, first.sha1, first.size) != (release.sha256, release.sha1, release.size):
            found.unmet.append(f"{first.url} and {release.url} differ under one version; only the first is indexed")
    dependencies = EntryTable.from_columns(["dependency"] * len(names), names, names, listing=listings, attrs=attrs)
    return TableExtraction(found, EntryTable.joined([EntryTable.of(list(releases.values())), dependencies]))


def list_files(paths_by_listing: Mapping[str, Iterable[str]]) -> TableExtraction:
    """The paths must have no leading slash. Raises PageError for one that is past the limits."""
    listings, paths = list[str](), list[str]()
    for listing, own in paths_by_listing.items():
        paths += dict.fromkeys(filter(None, own))
        listings += [listing] * (len(paths) - len(listings))
    return TableExtraction(Extraction(), EntryTable.of_paths("file", paths, listing=listings))
