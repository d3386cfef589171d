"""Entries and their changes, and the JSON form of both."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from listwatch.errors import PageError
from listwatch.text.times import rfc3339

ChangeType = Literal["added", "changed", "removed"]
Delta = Literal["new", "changed", "same"]

#: Listing, kind and key: what identifies an entry within its source.
Identity = tuple[str, str, str]
#: Every directory on a path is an entry that spells out its own, so a path costs its length times its depth.
MAX_PATH_LENGTH, MAX_PATH_DEPTH = 4096, 128
#: The attr of a release that a repository has dropped for a later version, which it names. That is no withdrawal.
REPLACED_BY = "replaced_by"
#: The attr that holds a listed digest which the file has outlived.
STALE = "stale_checksum"
_MOST_DIRECTORIES, _LONGEST_DIRECTORIES = 500_000, 32_000_000


@dataclass(slots=True)
class Entry:
    """One thing listed. None, or a name missing from `attrs`, means unknown: the stored value is then kept."""

    kind: str
    key: str
    name: str
    path: str | None = None
    size: int | None = None
    #: Lower-case hex, as is `sha1`.
    sha256: str | None = None
    sha1: str | None = None
    #: In UTC, with its time zone set.
    modified: datetime | None = None
    url: str | None = None
    #: Taken from `url` when an extractor leaves it out.
    host: str | None = None
    #: JSON values only.
    attrs: dict[str, Any] = field(default_factory=dict)
    #: The true size is less than this many bytes from `size`; 0 is exact.
    size_slack: int = 0
    #: The true time is less than this many seconds from `modified`; 0 is exact to the second.
    modified_slack: int = 0
    #: An extractor leaves this empty for the listing of the page's own link.
    listing: str = ""
    #: True for a mere mention of something described in full elsewhere. It fills gaps and overrides nothing.
    summary: bool = False

    # Set by the store.
    source: str = ""
    first_seen: datetime | None = None
    last_changed: datetime | None = None
    #: The id of the change that wrote this version of the entry.
    change_id: int = 0

    #: Set by the crawl, and not stored: the digests come from a checksum file, which may be out of date.
    digest_is_listed: bool = field(default=False, compare=False, repr=False)

    @property
    def identity(self) -> Identity:
        return self.listing, self.kind, self.key

    @property
    def size_exact(self) -> bool | None:
        return None if self.size is None else not self.size_slack

    @property
    def package(self) -> str | None:
        """The purl of the release that holds the entry, without the artefact's file name."""
        return package_of(self.listing)

    def to_json(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "listing": self.listing,
            "kind": self.kind,
            "key": self.key,
            "name": self.name,
            "path": self.path,
            "size": self.size,
            "size_exact": self.size_exact,
            "sha256": self.sha256,
            "sha1": self.sha1,
            "modified": rfc3339(self.modified),
            "first_seen": rfc3339(self.first_seen),
            "last_changed": rfc3339(self.last_changed),
            "url": self.url,
            "host": self.host,
            "package": self.package,
            "attrs": self.attrs,
        }


@dataclass(slots=True)
class Change:
    """One record of the log. For a removal, `entry` holds the last known values."""

    type: ChangeType
    entry: Entry
    #: For `changed`: the old values of the fields that changed, in JSON form; those of attrs under "attrs".
    before: dict[str, Any] | None = None
    baseline: bool = False
    mutated: bool = False
    delta: Delta | None = None

    # Set by the store.
    id: int = 0
    at: datetime | None = None
    crawl: int = 0

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "at": rfc3339(self.at),
            "crawl": self.crawl,
            "type": self.type,
            "entry": self.entry.to_json(),
            "before": self.before,
            "baseline": self.baseline,
            "mutated": self.mutated,
            "delta": self.delta,
        }


def package_of(listing: str) -> str | None:
    """The purl without qualifiers if `listing` is a release's, else None."""
    return listing.partition("?")[0] if listing.startswith("pkg:") else None


def is_release(identity: Identity) -> bool:
    """Whether this is a package's release entry. A custom source may call its own rows releases too."""
    return identity[1] == "release" and identity[0].startswith("pkg:")


def check_path(path: str) -> None:
    """Raise PageError for a path that is too long or too deep to be indexed."""
    if len(path) > MAX_PATH_LENGTH or path.count("/") >= MAX_PATH_DEPTH:
        raise PageError(
            f"not read: the path {path[:60]!r}... has {len(path):,} characters and {path.count('/') + 1:,} levels, "
            f"and the limits are {MAX_PATH_LENGTH:,} and {MAX_PATH_DEPTH}"
        )


def check_paths(paths: Sequence[str]) -> None:
    if max(map(len, paths), default=0) >= MAX_PATH_DEPTH:
        for path in paths:
            check_path(path)


def is_package_status(entry: Entry) -> bool:
    """Whether this is a registry's word on a whole package or version, such as that it is quarantined."""
    return entry.kind == "status" and entry.key.startswith("pkg:")


def file_entry(path: str, *, size: int | None = None, sha256: str | None = None, **fields: Any) -> Entry:
    """A file, identified by its path below the listing's root. Raises PageError past the limits of a path."""
    if len(path) >= MAX_PATH_DEPTH:
        check_path(path)
    return Entry("file", path, path.rpartition("/")[2], path, size, sha256, **fields)


def dir_entry(path: str, **fields: Any) -> Entry:
    """A directory, identified by its path below the listing's root."""
    check_path(path)
    return Entry("dir", path, path.rpartition("/")[2], path, **fields)


def directories_of(paths: Iterable[str]) -> list[str]:
    """Every directory that holds one of the files, at any depth.

    Raises PageError past the limits. A few deep paths can imply directories whose paths are a hundred times as long.
    """
    directories: dict[str, None] = {}
    length = 0
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in directories:
            directories[path] = None
            length += len(path)
            if length > _LONGEST_DIRECTORIES or len(directories) > _MOST_DIRECTORIES:
                raise PageError(
                    f"not read: the paths imply over {_MOST_DIRECTORIES:,} directories, "
                    f"or over {_LONGEST_DIRECTORIES:,} characters of their paths"
                )
    return list(directories)
