"""What one crawl of a source works with: its extractor, first links, path filter and fingerprints.

The fingerprints are stored, so what goes into them belongs to the storage format.
"""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from listwatch.config.source import Source
from listwatch.errors import ListwatchError
from listwatch.extract.base import Extractor, LaterKey
from listwatch.extract.registry import extractor_class
from listwatch.model.entry import Entry, is_package_status
from listwatch.model.frontier import LastRead
from listwatch.model.page import Extraction, Link

_VERSIONS_KNOWN = 16


@dataclass(frozen=True, slots=True)
class Plan:
    source: Source
    extractor: Extractor
    origins: list[str]
    start: Extraction
    path_filter: "PathFilter"
    #: It changes when an unchanged page could give another result.
    options_hash: str
    #: It changes when even a published release's page could. Naming one more package does not touch it.
    rules_hash: str
    #: What `options_hash` was for this very source under each earlier version of its extractor.
    earlier_options_hashes: tuple[str, ...] = ()

    @property
    def fingerprint(self) -> str:
        """A hash of all that a crawl goes by."""
        return self.resumable[0]

    @property
    def resumable(self) -> list[str]:
        """The fingerprints of the interrupted crawls that can be carried on, this plan's own first."""
        links = ", ".join(map(_link_text, self.start.links))
        hosts = self.source.allow_hosts
        hashes = (self.options_hash, *self.earlier_options_hashes)
        return [_hash(f"({options!a}, [{links}], {hosts!a})") for options in hashes]

    def is_upgrade_from(self, last_read: LastRead) -> bool:
        """Whether an older extractor read the page, and may have read it otherwise."""
        return last_read.version < self.extractor.version and last_read.options != self.options_hash


def plan_for(source: Source) -> Plan:
    """The plan for crawling `source`. Raises ListwatchError if its extractor cannot start."""
    path_filter = PathFilter(source.include, source.exclude)
    try:
        extractor = extractor_class(source.type)(source.options)
        origins, start = extractor.origins(), extractor.start_within(path_filter.prefixes)
    except ListwatchError:
        raise
    except (Exception, SystemExit) as error:
        raise ListwatchError(f"the {source.type} extractor failed to start: {error!r}") from error
    keys = source.options.model_dump_json(exclude=_unused_later_keys(source.options), warnings=False, fallback=str)
    # A plug-in may number its versions by date, so only the latest few are known for its own.
    versions = range(extractor.version, extractor.version - _VERSIONS_KNOWN, -1)
    rules = [_hash(ascii((source.type, it, source.include, source.exclude, source.ignore_fields))) for it in versions]
    options, *earlier = (_hash(ascii((it, keys, source.max_links))) for it in rules[: max(extractor.version, 1)])
    return Plan(source, extractor, origins, start, path_filter, options, rules[0], tuple(earlier))


def origins_of(source: Source) -> list[str]:
    """Where the source's requests go; empty if its extractor is broken, which its crawl will report."""
    try:
        return extractor_class(source.type)(source.options).origins()
    except (Exception, SystemExit):
        return []


def _unused_later_keys(value: object) -> dict[Any, Any]:
    """The keys marked `LaterKey` that have their defaults, at any depth, as pydantic's `exclude` takes them."""
    unused: dict[Any, Any] = {}
    parts: dict[Any, Any] = {}
    if isinstance(value, BaseModel):
        parts = dict(value)
        for name, field in type(value).model_fields.items():
            if LaterKey in field.metadata and parts[name] == field.get_default(call_default_factory=True):
                unused[name] = True
    elif isinstance(value, dict):
        parts = value
    elif isinstance(value, list | tuple):
        parts = dict(enumerate(value))
    return {key: below for key, part in parts.items() if (below := _unused_later_keys(part))} | unused


def _link_text(link: Link) -> str:
    """A link as fingerprints spell it. A field that `Link` gains is appended only where it is set."""
    return (
        f"Link(url={link.url!a}, listing={link.listing!a}, section={link.section!a}, role={link.role!a}, "
        f"data={link.data!a}, path={link.path!a}, immutable={link.immutable!a}, stage={link.stage!a}, "
        f"if_missing={link.if_missing!a}, accept={link.accept!a}, byte_range={link.byte_range!a}, "
        f"api={link.api!a}, any_host={link.any_host!a})" + (f"{link.tolerated!a}" if link.tolerated else "")
    )


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=6).hexdigest()


# These describe a release and are not among its contents: include = "*.js" is not meant to hide an install hook.
_ALWAYS = frozenset({"release", "dependency", "entry_point", "hook"})


class PathFilter:
    """`include` and `exclude`: patterns as in .gitignore, matched against a path, or a name where there is none."""

    def __init__(self, include: Sequence[str], exclude: Sequence[str]) -> None:
        self._included = _matcher(include)
        self._excluded = _matcher(exclude)
        self._roots = [_fixed_start(pattern) for pattern in include if not pattern.startswith("!")]

    def __bool__(self) -> bool:
        """Whether the filter leaves anything out."""
        return bool(self._included or self._excluded)

    @property
    def prefixes(self) -> list[str]:
        """Every path that is kept starts with exactly one of these."""
        roots = set(self._roots)
        return sorted(it for it in roots if not any(it.startswith(other) for other in roots - {it})) or [""]

    def excludes(self, path: str) -> bool:
        return bool(self._excluded and self._excluded(path))

    def keeps(self, entry: Entry) -> bool:
        if (entry.kind in _ALWAYS and entry.package) or is_package_status(entry):
            return True
        path = (entry.path or entry.name) + ("/" if entry.kind == "dir" else "")
        return not self.excludes(path) and (not self._included or self._included(path))

    def enters(self, directory: str | None) -> bool:
        """Whether anything below the directory could be kept."""
        if not directory:
            return True
        path = directory + "/"
        if self.excludes(path):
            return False
        return not self._roots or any(path.startswith(root) or root.startswith(path) for root in self._roots)


def _matcher(patterns: Sequence[str]) -> Callable[[str], bool] | None:
    if not patterns:
        return None
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns).match_file


def _fixed_start(pattern: str) -> str:
    """What every path that matches the pattern starts with. One without an inner slash matches at any depth."""
    return re.split(r"[*?[\\]", pattern.lstrip("/"))[0] if "/" in pattern.rstrip("/") else ""
