"""What the source types that read packages share: the keys `catch_up` and `skip`, and which releases a crawl reads."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import BeforeValidator, Field

from listwatch.config.common import Text
from listwatch.ecosystems.manifest import Manifest
from listwatch.ecosystems.npm.versions import is_range
from listwatch.extract.base import LaterKey
from listwatch.model.compare import compare
from listwatch.model.entry import Entry
from listwatch.model.page import ReleaseHistory

#: Requests a second to a package registry, for `default_rate`. Installers ask for more, and an unchanged package is
#: one conditional request.
REGISTRY_RATE = 10

OneOrMany = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
#: None leaves it to the type.
CatchUp = Annotated[
    bool | None,
    LaterKey,
    Field(description="Read every release that appears after a package's first crawl, whatever `versions` says."),
]
Skip = Annotated[
    tuple[Text, ...],
    OneOrMany,
    LaterKey,
    Field(description='Globs of package names that are neither looked up nor reported, such as "acme-*".'),
]

_CONTENT_FIELDS = frozenset({"sha256", "sha1", "size"})
_CONTENT_ATTRS = frozenset({"md5", "integrity"})


def _npm_versions(value: object) -> int | str:
    if isinstance(value, str):
        value = " ".join(value.split())
        if value.isascii() and value.isdigit():
            value = int(value[:18])
        elif value.lower() == "all":
            return "all"
        elif value and is_range(value):
            return str(value)
    if type(value) is int and value > 0:
        return value
    raise ValueError(f'{value!r} is not a number of versions from 1 up, an npm range such as ">=2.1 <4", or "all"')


#: The key `versions`, where ranges are written as npm's.
NpmVersions = Annotated[int | str, BeforeValidator(_npm_versions)]


def is_skipped(name: str, skip: Iterable[str], normalise: Callable[[str], str] = str.lower) -> bool:
    """Whether one of the globs fits the name. `normalise` gives the one spelling of a name, and so of a glob."""
    return any(fnmatchcase(normalise(name), normalise(glob)) for glob in skip)


def without_skipped(manifest: Manifest, skip: Sequence[str], normalise: Callable[[str], str] = str.lower) -> Manifest:
    """The manifest less what `skip` names. A problem that is about one package gains the line that accepts it."""
    problems = []
    for problem in manifest.problems:
        if (name := manifest.subjects.get(problem)) is None:
            problems.append(problem)
        elif not is_skipped(name, skip, normalise):
            problems.append(f"{problem}; {skip_advice(name)}")
    return Manifest([it for it in manifest.wanted if not is_skipped(it.name, skip, normalise)], problems)


def skip_advice(name: str) -> str:
    return f'to leave it unwatched, add skip = ["{name}"] to the source'


@dataclass(frozen=True, slots=True)
class ReleaseChoice:
    #: The versions to read, oldest first.
    versions: list[str]
    #: For `Extraction.baseline`: the listings among them that are read only to be compared with.
    baseline: list[str]


def choose_releases(
    releases: Mapping[str, Sequence[Entry]],
    selected: Collection[str],
    followed: Collection[str],
    history: ReleaseHistory | None,
) -> ReleaseChoice:
    """The versions that a package's page should link.

    `releases` has the release entries of each version that the page shows, oldest first. `selected` is what `versions`
    and the pins ask for. `followed` is every version that would be read if it were new: empty without `catch_up`.
    An indexed version is read again, followed or not, when one of its artefacts is replaced or it gains one.
    """
    if history is None:
        return ReleaseChoice([version for version in releases if version in selected], [])
    chosen, followed, previous = set(selected), set(followed), None
    for version, entries in releases.items():
        listings = {entry.listing for entry in entries}
        has_news = not listings <= history.shown
        if version in followed and (has_news or not listings.isdisjoint(history.unread)):
            chosen.add(version)
            if previous is not None and (listings & history.shown) <= history.unread:
                chosen.add(previous)
        elif any(it in history.indexed for it in listings) and (
            has_news or any(_is_outdated(entry, history) for entry in entries)
        ):
            chosen.add(version)
        if version in followed:
            previous = version
    versions = [version for version in releases if version in chosen]
    extra = (entry.listing for version in versions if version not in selected for entry in releases[version])
    return ReleaseChoice(versions, [it for it in extra if it in history.shown and it not in history.indexed])


def _is_outdated(entry: Entry, history: ReleaseHistory) -> bool:
    """Whether the stored contents are those of another file than the one that the page shows."""
    if (stored := history.indexed.get(entry.listing)) is None:
        return False
    _, before = compare(stored, entry)
    is_replaced = not (_CONTENT_FIELDS.isdisjoint(before) and _CONTENT_ATTRS.isdisjoint(before.get("attrs", ())))
    return is_replaced or entry.listing in history.outdated
