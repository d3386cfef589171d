"""The source type `debindex`: the packages in the uncompressed `Packages` index of a Debian repository."""

from email.parser import HeaderParser
from typing import Any

from listwatch import Entry, Extraction, Extractor, NotRecognised, Options, Page, parse_digest


class DebIndexOptions(Options):
    prefix: str = ""
    """Lists only the packages whose names start so, such as "openssh"."""


class DebIndexExtractor(Extractor):
    Options = DebIndexOptions

    def extract(self, page: Page) -> Extraction:
        text = page.text.replace("\r\n", "\n")
        # Skipping what cannot be read would turn an error page, or a file cut short, into removals.
        if not text.startswith("Package:") or not text.endswith("\n"):
            raise NotRecognised("the page is not a whole Packages index")
        entries = [read_stanza(stanza) for stanza in text.split("\n\n") if stanza.strip()]
        return Extraction([entry for entry in entries if entry.attrs["package"].startswith(self.options.prefix)])

    @classmethod
    def options_for_url(cls, url: str) -> dict[str, Any] | None:
        return {"url": url} if url.endswith("/Packages") else None


def read_stanza(stanza: str) -> Entry:
    fields = dict(HeaderParser().parsestr(stanza.strip()).items())
    try:
        path = fields["Filename"].removeprefix("./")
        return Entry(
            kind="file",
            key=path,
            name=path.rpartition("/")[2],
            path=path,
            size=int(fields["Size"]),
            sha256=parse_digest(fields["SHA256"], "sha256"),
            attrs={"package": fields["Package"], "version": fields["Version"], "depends": fields.get("Depends", "")},
        )
    except (KeyError, ValueError) as error:
        raise NotRecognised(f"a package's field is missing or faulty: {error}") from None
