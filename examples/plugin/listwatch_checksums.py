"""The source type `checksums`: the files named in a SHA256SUMS file, as `sha256sum` writes it."""

import re
from typing import Any
from urllib.parse import quote, urljoin

from listwatch import Entry, Extraction, Extractor, NotRecognised, Options, Page

LINE = re.compile(r"(?P<digest>[0-9a-fA-F]{64}) [ *](?:\./)?(?P<path>.+)")


class ChecksumsOptions(Options):
    suffix: str = ""
    """Lists only the files whose names end so, such as ".iso"."""


class ChecksumsExtractor(Extractor):
    Options = ChecksumsOptions

    def extract(self, page: Page) -> Extraction:
        text = page.text.replace("\r\n", "\n")
        lines = [LINE.fullmatch(line) for line in text.split("\n") if line.strip()]
        # Skipping what cannot be read would turn an error page, or a file cut short, into removals.
        if not lines or not all(lines) or not text.endswith("\n"):
            raise NotRecognised("the page is not a whole SHA256SUMS file")
        entries = [
            Entry(
                kind="file",
                key=line["path"],
                name=line["path"].rpartition("/")[2],
                path=line["path"],
                sha256=line["digest"].lower(),
                url=urljoin(page.url, quote(line["path"])),
            )
            for line in lines
            if line and line["path"].endswith(self.options.suffix)
        ]
        return Extraction(entries)

    @classmethod
    def options_for_url(cls, url: str) -> dict[str, Any] | None:
        return {"url": url} if url.endswith("/SHA256SUMS") else None
