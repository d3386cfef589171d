"""The order of a project's releases, and which of its artefacts are alike."""

import operator
import re
from bisect import bisect_left, insort
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from listwatch.ecosystems import Ecosystem, ecosystem_of
from listwatch.text.purl import Purl, parse_purl

_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "!=": operator.ne}
_BOUND = re.compile(r"([<>]=?|!=)\s*([^\s<>=,]+)")


@lru_cache(maxsize=16384)
def version_key(purl_type: str, version: str) -> tuple[Any, ...]:
    """Sorts the versions of one purl type in that ecosystem's order."""
    return ecosystem_of(purl_type).version_key(version)


def listing_key(listing: str) -> tuple[Any, ...]:
    """Sorts releases by project, then version, then artefact."""
    purl = parse_purl(listing)
    return purl.type, purl.name, version_key(purl.type, purl.full_version), listing


def is_same_release(a: Purl, b: Purl) -> bool:
    """Whether two purls name one version of one project, as 1.0 and 1.0.0 do in Python."""
    return a.project == b.project and version_key(a.type, a.version or "") == version_key(b.type, b.version or "")


def is_source_archive(purl: Purl) -> bool:
    return ecosystem_of(purl.type).is_source_archive(purl)


def closest(listing: str | None, artefacts: Sequence[str]) -> str:
    """The artefact of one release that was built most like `listing`, or without one the most usual build."""
    own, likeness = parse_purl(listing) if listing else None, ecosystem_of(parse_purl(artefacts[0]).type).likeness
    return max(artefacts, key=lambda name: (likeness(own, parse_purl(name)), name))


def fits_same_machines(a: Purl, b: Purl) -> bool:
    """Whether a repository's build could be installed in place of the other. Any two other releases could."""
    architectures = {a.arch, b.arch}
    is_portable = ecosystem_of(a.type).any_architecture in architectures
    return len(architectures) == 1 or (is_portable and "src" not in architectures)


def successor_of(listing: str, others: Iterable[str]) -> str | None:
    """Of other listings of its project, the earliest that an installer would upgrade it to."""
    own, floor = parse_purl(listing), _release_key(listing)
    later = [it for it in others if _release_key(it) > floor and fits_same_machines(own, parse_purl(it))]
    return min(later, key=listing_key, default=None)


def _release_key(listing: str) -> tuple[Any, ...]:
    """The same for all builds of one release."""
    purl = parse_purl(listing)
    return purl.type, purl.name, version_key(purl.type, ecosystem_of(purl.type).public_version(purl.full_version))


class ProjectReleases:
    """A project's listings, by version. `filled` tells which of them hold more than a release entry."""

    def __init__(self, filled: Mapping[str, bool]) -> None:
        self._filled = dict(filled)
        self._listings: dict[tuple[Any, ...], list[str]] = {}
        for name in filled:
            self._listings.setdefault(_release_key(name), []).append(name)
        self._order = sorted(self._listings)

    def __len__(self) -> int:
        return len(self._filled)

    def add(self, listing: str, *, is_filled: bool) -> None:
        """A listing that is known to be filled stays so."""
        if listing not in self._filled:
            if (key := _release_key(listing)) not in self._listings:
                insort(self._order, key)
            self._listings.setdefault(key, []).append(listing)
        self._filled[listing] = is_filled or self._filled.get(listing, False)

    def before(self, listing: str, *, needs_contents: bool) -> str | None:
        """The predecessor of `listing`. With `needs_contents`, a version whose files are unknown is passed over."""
        own = parse_purl(listing)
        earlier = self._order[: bisect_left(self._order, _release_key(listing))] if own.version else []
        for version in reversed(earlier):
            purls = {name: purl for name in self._listings[version] if (purl := parse_purl(name)).version}
            purls = {name: purl for name, purl in purls.items() if fits_same_machines(own, purl)}
            filled = [name for name in purls if self._filled[name] or not needs_contents]
            if is_source_archive(own) and purls:
                return max(purls, key=lambda name: (is_source_archive(purls[name]), name in filled, name))
            # An sdist lists no files, so a wheel is never compared with one, even if it holds a hook.
            if usable := [name for name in filled if not is_source_archive(purls[name])]:
                return closest(listing, usable)
        return None

    def beside(self, listing: str) -> str | None:
        """The most similar other build of the same version."""
        names = self._listings[_release_key(listing)]
        is_build = ecosystem_of(parse_purl(listing).type).is_build
        builds = [name for name in names if name != listing and self._filled[name] and is_build(parse_purl(name))]
        return closest(listing, builds) if builds and is_build(parse_purl(listing)) else None


def is_pinned_by(release: str, pin: str) -> bool:
    """Whether an installer takes the release for the pin, as pip takes 1.0.0 and 1.0+cpu for 1.0. Both are purls."""
    own = parse_purl(release)
    return bool(own.version) and ecosystem_of(own.type).fits_pin(own.version or "", parse_purl(pin).version or "")


def pin_for(release: str, pins: Sequence[str]) -> str | None:
    """The release itself if one of its project's pins takes it; else the pin that would be updated to it."""
    if any(is_pinned_by(release, pin) for pin in pins):
        return release
    ordered = sorted(pins, key=listing_key)
    lower = [pin for pin in ordered if listing_key(pin) < listing_key(release)]
    return lower[-1] if lower else next(iter(ordered), None)


def releases_in_range(project: str, text: str, releases: Iterable[str]) -> list[str]:
    """Those of a project's purls whose version is `text`, or lies in the range that it spells. Raises ValueError."""
    is_within = _range_test(ecosystem_of(parse_purl(project).type), text)
    versions = {release: version for release in releases if (version := parse_purl(release).version)}
    return [release for release, version in versions.items() if version == text or is_within(version)]


def _range_test(ecosystem: Ecosystem, text: str) -> Callable[[str], bool]:
    if ecosystem.is_judged:
        return ecosystem.range_test(text)
    if text[0] not in "<>=!^~":
        return text.__eq__
    # Tags and a repository's versions have an order, but no installer's way to write a range.
    bounds = [_BOUND.fullmatch(bound) for bound in re.split(r"[,\s]+(?=[<>=!])", text)]
    tests = [(_OPERATORS[bound[1]], ecosystem.version_key(bound[2])) for bound in bounds if bound]
    if len(tests) < len(bounds):
        raise ValueError(f'{text[:80]!r} is not a version or a range such as ">=2,<3"')
    return lambda version: all(holds(ecosystem.version_key(version), key) for holds, key in tests)
