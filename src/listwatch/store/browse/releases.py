"""What `diff` and `identify` read: releases by digest or by purl, and a source as it was."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from listwatch.errors import UsageError
from listwatch.model.entry import Entry
from listwatch.store import rows
from listwatch.store.database import ReadTransaction
from listwatch.store.dialect import Dialect
from listwatch.text.times import from_millis, rfc3339, to_millis

_DIGESTS_AT_ONCE = 2000
_CURRENT_AT = "(v.at <= ? AND (v.until IS NULL OR v.until > ?))"


class Holder(NamedTuple):
    """A release that holds some contents."""

    listing: str
    #: Empty where the contents are the artefact itself.
    path: str


class ReleaseReader:
    """Reads within one view. Listings are named by purl, whichever sources hold them."""

    def __init__(self, view: ReadTransaction, dialect: Dialect) -> None:
        self._view = view
        self._dialect = dialect

    async def holders(self, algorithm: str, digests: Iterable[str]) -> dict[str, set[Holder]]:
        """The releases, delisted ones included, that hold each of these "sha256" or "sha1" digests."""
        column = {"sha256": "v.sha256", "sha1": "v.sha1"}[algorithm]
        wanted = set(digests)
        prefixes = sorted({bytes.fromhex(digest[:8]) for digest in wanted})
        found: dict[str, set[Holder]] = {}
        # Millions of rows may name the same few listings and paths.
        texts: dict[str, str] = {}
        for start in range(0, len(prefixes), _DIGESTS_AT_ONCE):
            for digest, listing, kind, key in await self._view.fetch_many(
                (self._dialect.hex(column), "g.name", "l.kind", "l.key"),
                "FROM version v CROSS JOIN listing g CROSS JOIN label l "
                f"WHERE {column} IS NOT NULL AND substr({column}, 1, 4) IN ? "
                "AND g.id = v.listing AND g.package IS NOT NULL AND l.id = v.label "
                "AND (l.kind = 'release' OR l.kind = 'file' AND v.until IS NULL)",
                prefixes[start : start + _DIGESTS_AT_ONCE],
            ):
                if digest in wanted:
                    path = texts.setdefault(key, key) if kind == "file" else ""
                    found.setdefault(digest, set()).add(Holder(texts.setdefault(listing, listing), path))
        return found

    async def listings(self, projects: Iterable[str]) -> dict[str, bool]:
        """The listings of these projects (purls without a version), and whether each holds any file."""
        found = await self._view.fetch_many(
            (
                "g.name",
                "EXISTS (SELECT 1 FROM version v JOIN label l ON l.id = v.label "
                "WHERE v.listing = g.id AND v.until IS NULL AND l.kind = 'file')",
            ),
            "FROM listing g WHERE g.project IN ?",
            sorted(set(projects)),
        )
        listings: dict[str, bool] = {}
        for name, has_files in found:
            listings[name] = listings.get(name, False) or bool(has_files)
        return listings

    async def entries(self, listing: str) -> list[Entry]:
        """A release's current entries in every source."""
        found = await rows.read_rows(
            self._view,
            self._dialect,
            "v.listing IN (SELECT id FROM listing WHERE project = ? AND name = ?) AND v.until IS NULL",
            listing.partition("?")[0].partition("@")[0],
            listing,
        )
        return list(map(rows.to_entry, found))

    async def sources(self) -> list[str]:
        return sorted(row[0] for row in await self._view.fetch("SELECT name FROM source"))

    async def source_entries(self, source: str, at: datetime, unless: datetime | None = None) -> list[Entry]:
        """A source's entries as they stood `at` a moment, without those that stood just so at the moment `unless`."""
        await self._check_history(source, at)
        moments = [to_millis(moment) for moment in (at, at, unless, unless) if moment]
        found = await rows.read_rows(
            self._view,
            self._dialect,
            f"s.name = ? AND {_CURRENT_AT}" + (f" AND NOT {_CURRENT_AT}" if unless else ""),
            source,
            *moments,
        )
        return list(map(rows.to_entry, found))

    async def _check_history(self, source: str, at: datetime) -> None:
        [(kept_from, first_crawl)] = await self._view.fetch(
            "SELECT value, (SELECT min(c.started) FROM crawl c JOIN source s ON s.id = c.source WHERE s.name = ?) "
            "FROM counter WHERE name = 'history_start'",
            source,
        )
        if kept_from and to_millis(at) < kept_from:
            raise UsageError(f"history before {rfc3339(from_millis(kept_from))} was pruned: give a later time")
        if first_crawl is None or to_millis(at) >= first_crawl:
            return
        # `prune` may have dropped the crawls before the first that is left.
        if not await self._view.fetch(
            "SELECT 1 FROM version v JOIN listing g ON g.id = v.listing JOIN source s ON s.id = g.source "
            "WHERE s.name = ? AND coalesce(v.first_seen, v.at) <= ? LIMIT 1",
            source,
            to_millis(at),
        ):
            raise UsageError(f"{source} was first crawled at {rfc3339(from_millis(first_crawl))}: give a later time")
