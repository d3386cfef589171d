"""Fetching a page that may lie at one of several addresses, and sharing one download among an index's slices."""

import asyncio
from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import cast

from listwatch.crawl.read.extracting import MISSING
from listwatch.errors import FetchError, PageError
from listwatch.extract.base import Extractor
from listwatch.fetch.fetcher import Fetcher
from listwatch.model.frontier import PageRecord
from listwatch.model.page import Link, Page

#: An object store says 403 of a missing file to a reader who may not list it.
_PERHAPS_MISSING = (403, *MISSING)
#: The addresses of a download, and the digests that it may have.
_Download = tuple[tuple[str, ...], tuple[str, ...]]


class AddressFetcher:
    """Fetches the links of one crawl that have `addresses`. A `Page` has the one that answered as its `url`."""

    def __init__(self, extractor: Extractor, fetcher: Fetcher) -> None:
        self._extractor = extractor
        self._fetcher = fetcher
        #: The indexes that were streamed, or why they could not be. Their readers keep them on disk.
        self._indexes: dict[_Download, Page | PageError] = {}
        self._locks = defaultdict[_Download, asyncio.Lock](asyncio.Lock)

    async def fetch(self, page: PageRecord, *validators: str | None) -> Page | None:
        """None if the page is not modified. Raises PageError."""
        link = page.link
        if link.slice is not None:
            return await self._slice(link)
        response = await self._first_that_answers(link, page.last_read.address if page.last_read else "", validators)
        if response and response.reader:
            self._indexes[link.addresses, link.digests] = response
        return response

    async def _slice(self, link: Link) -> Page:
        """The index is fetched anew only if this process has not read it, as when a crawl is resumed."""
        download = link.addresses, link.digests
        async with self._locks[download]:
            if download not in self._indexes:
                try:
                    self._indexes[download] = cast(Page, await self._first_that_answers(link, "", ()))
                except PageError as error:
                    self._indexes[download] = error
        index = self._indexes[download]
        if isinstance(index, PageError):
            raise PageError(str(index))
        return Page(link, link.url, link.stamp.encode(), status=index.status, reader=index.reader)

    async def _first_that_answers(self, link: Link, last: str, validators: tuple[str | None, ...]) -> Page | None:
        """`last` is the address that answered last time, to which the validators belong."""
        # Where digests vouch for the page, its first address is the safest. Otherwise the last spares a request.
        addresses = link.addresses if link.digests else sorted(link.addresses, key=lambda address: address != last)
        failures: list[FetchError] = []
        for address in addresses:
            try:
                response = await self._fetcher.fetch(
                    replace(link, url=address, tolerated=()),
                    *(validators if address == last else ()),
                    new_reader=partial(self._extractor.body_reader, link),
                )
            except FetchError as error:
                if error.status not in _PERHAPS_MISSING:
                    raise
                failures.append(error)
                continue
            if response:
                # A file that a digest vouches for is right, however old.
                response.link, response.url = link, address
                response.modified = None if link.digests else response.modified
            return response
        failure = min(failures, key=lambda it: it.status in MISSING)
        # A page that was there is not excused when it goes.
        if failure.status in link.tolerated and not last:
            return Page(link, link.url, b"", status=failure.status)
        raise failure
