"""The course of a repository's crawl: its top file names indexes, and each index is read in slices."""

import hashlib
import re
from abc import abstractmethod
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, ClassVar, cast

from pydantic import AfterValidator

from listwatch.config.values import Size, Url
from listwatch.errors import PageError
from listwatch.extract.base import Options, TableExtractor
from listwatch.extract.repositories.slices import SLICES, SlicedIndex, too_large
from listwatch.model.page import Extraction, Link, Page, TableExtraction
from listwatch.text.purl import build_name
from listwatch.text.urls import host_of

#: The roles of the links to an index, and to its slices.
PACKAGES, FILES = "packages", "files"
#: What `add` writes. An unchanged repository costs a request, and its indexes are not fetched.
EVERY = "15m"
#: The key under which a slice remembers a digest of each package's records.
_DIGESTS = "packages"


def folder_url(url: str) -> str:
    return url.partition("?")[0].rstrip("/") + "/"


def as_vendor(text: str) -> str:
    """A name as the namespace of a purl; empty if nothing is left of it."""
    return re.sub(r"[^a-z0-9.]+", "-", text.lower())[:100].strip("-.")


def _vendor(text: str) -> str:
    if not as_vendor(text):
        raise ValueError('must be a name such as "debian"')
    return as_vendor(text)


FolderUrl = Annotated[Url, AfterValidator(folder_url)]


class RepositoryOptions(Options):
    default_rate: ClassVar[float] = 10

    url: FolderUrl
    """The repository's address, as the package manager is given it."""
    files: bool = False
    """Also index the paths that each package ships. A distribution has millions."""
    vendor: Annotated[str, AfterValidator(_vendor)] | None = None
    """The namespace of the packages' purls. Default: the repository's own name for itself, else its host."""
    max_index_size: Size = 2 * 1024**3
    """The largest index, once unpacked."""


class RepositoryExtractor(TableExtractor):
    options: RepositoryOptions
    parses_html = False
    #: The reader of the indexes of each role.
    readers: ClassVar[dict[str, type[SlicedIndex]]]
    #: What to tell a user whose repository has no top file, and one whose repository has never had an index.
    without_top: ClassVar[str]
    without_index: ClassVar[str]

    @abstractmethod
    def extract_top(self, page: Page) -> Extraction:
        """The links to the indexes that Release or repomd.xml names."""

    @abstractmethod
    def extract_slice(self, link: Link, records: bytes, index: SlicedIndex) -> TableExtraction:
        """What the records of one slice list."""

    def body_reader(self, link: Link) -> SlicedIndex | None:
        reader = self.readers.get(link.role)
        return reader(link, self.options.max_index_size) if reader else None

    def extract_table(self, page: Page) -> TableExtraction:
        link = page.link
        if link.role not in self.readers:
            return TableExtraction.of(self.extract_top(page))
        if page.reader is None:
            raise PageError(f"HTTP {page.status}: {self.without_index if link.digests else self.without_top}")
        index = cast(SlicedIndex, page.reader)
        if link.slice is not None:
            return self._extract_changed(page, index.read(link.slice % SLICES, link.stamp), index)
        # A slice of files shares its number with no slice of packages, since it can list none of their entries.
        first = SLICES if link.role == FILES else 0
        slices = [
            replace(link, section=f"{link.section} {number}", slice=first + number, stamp=stamp, stamp_is_digest=True)
            for number, stamp in index.stamps().items()
        ]
        return TableExtraction.of(Extraction(links=slices))

    def _extract_changed(self, page: Page, records: bytes, index: SlicedIndex) -> TableExtraction:
        """Parse only the packages of a slice whose records differ from its last reading."""
        known = set((page.remembered or {}).get(_DIGESTS, "").split())
        packages = {name.decode(errors="replace"): b"".join(own) for name, own in index.by_package(records).items()}
        digests = {name: b64encode(hashlib.sha256(own).digest()[:15]).decode() for name, own in packages.items()}
        changed = [name for name in packages if digests[name] not in known]
        found, entries = self.extract_slice(page.link, b"".join(packages[name] for name in changed), index)
        found.unchanged_packages = packages.keys() - changed
        # A package is read again if there is more to say of it than its entries, or if they go by another name.
        if not (found.unmet or found.passed):
            listed = found.unchanged_packages.union(map(build_name, set(entries.listing)))
            found.to_remember = {_DIGESTS: " ".join(digest for name, digest in digests.items() if name in listed)}
        return TableExtraction(found, entries)

    def vendor(self, origin: str = "") -> str:
        return self.options.vendor or as_vendor(origin) or as_vendor(host_of(self.options.url) or "") or "unknown"

    def add_index(self, found: Extraction, link: Link, sizes: Iterable[int]) -> None:
        """Link an index, unless the sizes that the repository states for it are past the limit."""
        if max(sizes, default=0) > self.options.max_index_size:
            found.unmet.append(f"{link.section}: {too_large(self.options.max_index_size)}")
            found.passed_sections.append(link.section)
        else:
            found.links.append(link)


def index_link(
    url: str, section: str, role: str, addresses: Iterable[str], digests: Iterable[str], **data: str
) -> Link:
    """The link to an index, which may lie on any host if a digest vouches for it."""
    digests = tuple(digests)
    return Link(
        url,
        section=section,
        role=role,
        data=data,
        accept="*/*",
        api=True,
        any_host=bool(digests),
        tolerated=(404,),
        stamp=hashlib.sha256(" ".join(digests).encode()).hexdigest()[:32] if digests else "",
        stamp_is_digest=bool(digests),
        addresses=tuple(addresses),
        digests=digests,
    )
