"""The artefacts of one package, as a review reads and compares them."""

import asyncio
from collections.abc import Iterable, Sequence

from listwatch.alerts.facts import ReleaseFacts
from listwatch.alerts.late_artefacts import UPLOAD_TIME
from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.manifest import Pin
from listwatch.errors import PageError
from listwatch.model.entry import Entry
from listwatch.registry.client import RegistryPackage
from listwatch.text.purl import parse_purl


class Artefacts:
    """Reads each artefact once. Why one cannot be read, or not whole, is added to `problems`."""

    def __init__(self, package: RegistryPackage, problems: list[str]) -> None:
        self.package = package
        self._problems = problems
        self._reads: dict[str, asyncio.Task[ReleaseFacts | None]] = {}
        self._releases = {it.listing: it for it in package.listed if it.kind == "release"}
        self.statuses = [it for it in package.listed if it.kind == "status"]

    def of_version(self, pins: Sequence[Pin]) -> list[Entry]:
        pin = next((it for it in pins if not it.origin), None)
        return self.package.artefacts_of(pin.purl) if pin else []

    def came_after(self, listing: str, others: Sequence[str]) -> bool:
        """Whether a build may have been added after the others. A lock also gains builds by covering more platforms."""
        own = self._releases[listing].modified
        last = max(filter(None, (self._releases[it].modified for it in others)), default=None)
        is_same_upload = own is not None and last is not None and own - last <= UPLOAD_TIME
        return not (is_source(listing) or is_same_upload)

    def publishers_before(self, listing: str) -> frozenset[str]:
        moment = self._releases[listing].modified
        earlier = (it for it in self._releases.values() if moment and it.modified and it.modified < moment)
        return frozenset(filter(None, (it.attrs.get("publisher") for it in earlier)))

    async def facts(self, listing: str) -> ReleaseFacts | None:
        if listing not in self._reads:
            self._reads[listing] = asyncio.create_task(self._read(listing))
        return await self._reads[listing]

    async def _read(self, listing: str) -> ReleaseFacts | None:
        purl = parse_purl(listing)
        try:
            entries, problems = await self.package.contents(listing)
        except PageError as error:
            self._problems.append(f"{purl.file_name or purl.version} could not be read: {error}")
            return None
        self._problems += problems
        if is_source(listing) and not any(it.kind == "hook" for it in entries):
            # The version has builds, but the lock allows none of them.
            entries += filter(None, [ecosystem_of(purl.type).source_hook(purl)])
        return ReleaseFacts.from_entries(purl, entries)


def is_source(listing: str) -> bool:
    purl = parse_purl(listing)
    return ecosystem_of(purl.type).is_source_archive(purl)


def installed(entries: Iterable[Entry]) -> list[str]:
    """The listings that an installer chooses among: a source archive only where there is no build."""
    listings = sorted(it.listing for it in entries)
    return [it for it in listings if not is_source(it)] or listings[:1]
