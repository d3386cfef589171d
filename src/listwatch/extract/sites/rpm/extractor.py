"""The extractor of `rpm` sources."""

import re
from typing import Any, ClassVar, cast

from listwatch.errors import NotRecognised, PageError
from listwatch.extract.repositories.base import (
    EVERY,
    FILES,
    PACKAGES,
    FolderUrl,
    RepositoryExtractor,
    RepositoryOptions,
    folder_url,
    index_link,
)
from listwatch.extract.repositories.builds import list_builds, list_files
from listwatch.extract.repositories.nearby import look_at, may_hold
from listwatch.extract.repositories.slices import SlicedIndex
from listwatch.extract.sites.rpm.indexes import FilelistsIndex, PrimaryIndex, XmlIndex, read_builds, read_paths
from listwatch.extract.sites.rpm.repomd import read_repomd
from listwatch.model.page import Extraction, Link, Page, TableExtraction

_REPOMD = "repodata/repomd.xml"
_METADATA_URL = re.compile(r"([^?]+/)repodata/(?:repomd\.xml)?")


class RpmOptions(RepositoryOptions):
    url: FolderUrl
    """The folder that holds repodata/, as `baseurl` in a .repo file."""


class RpmExtractor(RepositoryExtractor):
    Options = RpmOptions
    readers: ClassVar[dict[str, type[SlicedIndex]]] = {PACKAGES: PrimaryIndex, FILES: FilelistsIndex}
    without_top = "`url` must be the folder that holds repodata/, with $releasever and $basearch written out"
    without_index = "repomd.xml names this index, but the server lacks it, as in mid-update"

    def start(self) -> Extraction:
        link = Link(self.options.url + _REPOMD, section="repomd", accept="*/*", api=True, tolerated=(404,))
        return Extraction(links=[link])

    def extract_top(self, page: Page) -> Extraction:
        if page.status == 404:
            raise PageError(f"HTTP 404 Not Found; {self.without_top}")
        files, found = read_repomd(page.body, self.options.url), Extraction()
        for kind, role in (("primary", PACKAGES), ("filelists", FILES)):
            # The file's own name holds its digest, so it cannot stand for the index from one crawl to the next.
            url, file = f"{self.options.url}repodata/{kind}.xml", files.get(kind)
            is_wanted = role == PACKAGES or self.options.files
            if file and is_wanted:
                link = index_link(url, kind, role, [file.url], file.digests, vendor=self.vendor())
                self.add_index(found, link, file.sizes)
                continue
            found.passed_sections.append(kind)
            if is_wanted:
                found.unmet.append("repomd.xml names no filelists, so no files are read; set files = false")
        return found

    def extract_slice(self, link: Link, records: bytes, index: SlicedIndex) -> TableExtraction:
        document, vendor, found = cast(XmlIndex, index).parse(records), link.data["vendor"], Extraction()
        if link.role == FILES:
            return list_files(read_paths(document, vendor))
        return list_builds(read_builds(document, self.options.url, vendor, found.problems), found)

    @classmethod
    def options_for_url(cls, url: str) -> dict[str, Any] | None:
        match = _METADATA_URL.fullmatch(url)
        return {"url": match[1], "every": EVERY} if match else None

    @classmethod
    def options_nearby(cls, page: Page) -> dict[str, Any] | None:
        root = folder_url(page.url)
        if not may_hold(page, "repodata"):
            return None
        try:
            read_repomd(look_at(page, root + _REPOMD).body, root)
        except NotRecognised:
            return None
        return {"url": root, "every": EVERY}
