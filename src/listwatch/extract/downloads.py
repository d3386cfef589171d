"""What the types that list downloads share: the keys `checksums` and `immutable`, and finding a server's API."""

from collections.abc import Callable, Sequence
from typing import Annotated, TypeVar

from listwatch.config.common import PathPattern
from listwatch.errors import NotRecognised, PageError
from listwatch.extract.base import Extractor, LaterKey, Options
from listwatch.model.entry import Entry
from listwatch.model.page import Link, Page

T = TypeVar("T")


class DownloadOptions(Options):
    checksums: Annotated[bool, LaterKey] = False
    """Read checksum lists (SHA256SUMS) and side files (x.jar.sha1), and give their digests to the files."""
    immutable: Annotated[tuple[PathPattern, ...], LaterKey] = ()
    """Patterns of the files that must never change, such as "*.tar.gz". A change to one is `mutated`."""


class DownloadExtractor(Extractor):
    """A type whose files are downloads. The crawl itself acts on the keys of `DownloadOptions`."""

    Options = DownloadOptions
    options: DownloadOptions

    def address_of(self, entry: Entry) -> str | None:
        """Where a checksum file is fetched from."""
        return entry.url

    def folder_of(self, start: Link) -> str | None:
        """For a tree: the address, with a last slash, of the folder from which a start link's paths are counted."""
        return None

    def download_link(self, url: str) -> Link:
        return Link(url, accept="*/*")


def first_that_answers(page: Page, others: Sequence[Link], read: Callable[[Page], T], advice: str) -> T:
    """What `read` makes of the page, or else of the first of the `others` that it recognises.

    The others are fetched as parts of the page, so that a wrong guess never becomes a page that was read as empty.
    """
    refusals: list[tuple[bool, str]] = []
    for link in (None, *others):
        answer = page.part(link) if link else page
        try:
            return read(answer)
        except NotRecognised as error:
            refusals.append((answer.status not in (401, 403), str(error)))
    # A refusal to let us in says more than the others, which most likely asked in the wrong way.
    raise PageError(f"{min(refusals, key=lambda it: it[0])[1]}; {advice}")
