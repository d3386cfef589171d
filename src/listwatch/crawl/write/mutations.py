"""Which changes are mutations: other contents under a name that must never change."""

from typing import Any

from listwatch.crawl.plan import PathFilter, Plan
from listwatch.extract.downloads import DownloadExtractor
from listwatch.model.digests import CONTENT_FIELDS, is_replaced_artefact
from listwatch.model.downloads import came_back_changed, completes_release, is_replacement
from listwatch.model.entry import Entry, is_release
from listwatch.model.frontier import PageRecord
from listwatch.model.tables import ChangeTable, positions_of
from listwatch.store.write.crawls import CrawlTransaction


class MutationRules:
    """A published release must never change, nor a download site's files that match its `immutable` patterns."""

    def __init__(self, plan: Plan) -> None:
        downloads = plan.extractor.options if isinstance(plan.extractor, DownloadExtractor) else None
        self._is_download_site = downloads is not None
        self._immutable = PathFilter(downloads.immutable if downloads else (), ())
        self._is_immutable = plan.extractor.is_immutable
        self._ignored = plan.source.ignore_fields

    def is_mutation(self, page: PageRecord, seen: Entry, before: dict[str, Any]) -> bool:
        """Whether a changed entry is a mutation. `before` has the old values of the fields that changed."""
        if seen.kind == "file":
            if not (page.link.immutable or self._matches_patterns(seen)):
                return False
            return is_replacement(seen, before) if self._is_download_site else not CONTENT_FIELDS.isdisjoint(before)
        if seen.kind == "tag":
            return "sha256" in before and self._is_immutable(seen)
        attrs = before.get("attrs", ())
        tag_has_moved = self._is_download_site and "commit" in attrs
        return is_release(seen.identity) and (tag_has_moved or is_replaced_artefact(seen, before))

    async def mark_added_files(self, transaction: CrawlTransaction, page: PageRecord, added: ChangeTable) -> None:
        """On a download site, settle by their past which added files are mutations.

        One is if it comes back with other contents, or joins a release that was complete without it.
        """
        is_asset = page.link.immutable
        if not self._is_download_site or not (is_asset or self._immutable):
            return
        suspects = {}
        for position in positions_of("file", added.entries.kind):
            if not added.baseline[position]:
                entry = added.entries.row(position)
                if added.mutated[position] if is_asset else self._matches_patterns(entry):
                    suspects[position] = entry
        if not suspects:
            return
        release = (page.link.listing, "release", page.link.listing)
        past = await transaction.entries.last_changes([release, *(entry.identity for entry in suspects.values())])
        for position, entry in suspects.items():
            if removal := past.get(entry.identity):
                added.mutated[position] = is_asset or came_back_changed(removal.entry, entry, self._ignored)
            elif is_asset and release in past:
                added.mutated[position] = not completes_release(entry, past[release], transaction.at)

    async def mark_returned_tags(self, transaction: CrawlTransaction, added: ChangeTable) -> None:
        """An immutable tag that was deleted and is pushed anew has moved, too."""
        for position in positions_of("tag", added.entries.kind):
            if not added.baseline[position] and self._is_immutable(tag := added.entries.row(position)):
                removal = (await transaction.entries.last_changes([tag.identity])).get(tag.identity)
                added.mutated[position] = removal is not None and removal.entry.sha256 != tag.sha256

    def _matches_patterns(self, entry: Entry) -> bool:
        return bool(self._immutable) and self._immutable.keeps(entry)


async def mark_returned_artefacts(transaction: CrawlTransaction, additions: list[ChangeTable]) -> None:
    """An artefact that was withdrawn and comes back with another digest is a mutation too."""
    releases = {
        added.entries.listing[position]: (added, position)
        for added in additions
        for position in positions_of("release", added.entries.kind)
        if added.entries.sha256[position]
    }
    for listing, digest in (await transaction.entries.withdrawn_digests(list(releases))).items():
        added, position = releases[listing]
        added.mutated[position] = digest != added.entries.sha256[position]
