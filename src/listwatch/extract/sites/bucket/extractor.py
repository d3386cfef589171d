"""The `bucket` source type: all keys below a prefix, as one paged list."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, replace
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from listwatch.errors import PageError
from listwatch.extract.base import TableExtractor
from listwatch.extract.documents.parsing import signature_of
from listwatch.extract.downloads import DownloadExtractor, first_that_answers
from listwatch.extract.sites.bucket.address import Bucket, known_form, readings
from listwatch.extract.sites.bucket.listing import KeyPage, error_code, read_keys, service_of
from listwatch.extract.sites.bucket.options import BucketOptions
from listwatch.model.entry import Entry
from listwatch.model.page import Credentials, Extraction, Link, Page, TableExtraction
from listwatch.model.tables import EntryTable
from listwatch.text.urls import clean_url, host_of

#: How a server answers a request that was made in the wrong way. S3's 301 has no Location.
_WRONG_GUESS = (301, 400, 401, 403, 404, 405, 501)
#: How the usual checksum lists start, for a folder too large to look through.
_LIST_STARTS = ("CHECKSUM", "SHA", "checksum", "sha")
#: Without it, Azure answers as in 2009: it fails on append blobs, and shows a folder as an empty file.
_AZURE_VERSION = {"x-ms-version": "2021-08-06"}
_FOLDERS_AHEAD = 4
#: A short page of deep keys implies far more text than it holds.
_MOST_FOLDERS = 50_000
#: What a store answers to a plain request for a bucket or a folder in it.
_FOLDER_ERRORS = {
    *("NoSuchKey", "AccessDenied", "AuthorizationFailure", "NoAuthenticationInformation"),
    *("BlobNotFound", "ResourceNotFound", "InvalidQueryParameterValue", "InvalidUri"),
}


class BucketExtractor(DownloadExtractor, TableExtractor):
    Options = BucketOptions
    options: BucketOptions
    version = 2
    parses_html = False

    def start(self) -> Extraction:
        return self.start_within([""])

    def start_within(self, prefixes: Sequence[str]) -> Extraction:
        # All prefixes are one scope, so that a key stays in it however `include` is edited.
        return Extraction(links=[self._first_links(prefix)[0] for prefix in prefixes])

    def extract_table(self, page: Page) -> TableExtraction:
        if page.link.role == "next":
            return self._extraction(page, page.link, read_keys(page))
        link, keys = first_that_answers(
            page,
            self._first_links(page.link.data["within"])[1:],
            lambda answer: (answer.link, read_keys(answer)),
            "check `url`, and `region` and the keys"
            if self.options.access_key
            else "check `url`; a bucket that is not open to listing needs `access_key` or `sas_token`",
        )
        result = self._extraction(page, link, keys)
        prefix = Bucket(*link.data["bucket"]).prefix
        if prefix and not (keys.objects or keys.cursor or link.data["within"]):
            result.extraction.unmet.append(f"no key starts with {prefix!r}: check `url`")
        return result

    def credentials(self, url: str) -> Credentials | None:
        if self.options.access_key:
            from listwatch.extract.sites.bucket.signing import signed_headers

            return Credentials(signed_headers(url, self.options))
        token = self.options.sas_token
        if token or "restype=container" in url or all(bucket.service == "azure" for bucket in readings(self.options)):
            return Credentials(_AZURE_VERSION, token.get_secret_value().strip().removeprefix("?") if token else "")
        return None

    def folder_of(self, start: Link) -> str | None:
        if "bucket" not in start.data:
            return None  # The source was of another type then.
        bucket = Bucket(*start.data["bucket"])
        return bucket.object_url(bucket.base)

    def download_link(self, url: str) -> Link:
        return Link(url, api=True, accept="*/*")

    @classmethod
    def options_for_url(cls, url: str) -> dict[str, Any] | None:
        with suppress(ValueError):
            url = clean_url(url)
            # A bucket may also serve index pages that were uploaded to it.
            if known_form(host_of(url) or "") and not urlsplit(url).path.endswith((".html", ".htm", ".json", ".xml")):
                return {"url": _without_paging(url)}
        return None

    @classmethod
    def options_for_page(cls, page: Page) -> dict[str, Any] | None:
        service = service_of(page.body) if page.url.startswith("http") else None
        return {"url": _without_paging(page.url), "service": service} if service else None

    @classmethod
    def options_for_refusal(cls, page: Page) -> dict[str, Any] | None:
        return {"url": _without_paging(page.url)} if error_code(page.body) in _FOLDER_ERRORS else None

    def _first_links(self, within: str) -> list[Link]:
        return [
            Link(
                bucket.list_url(_prefix(bucket, within)),
                data={"bucket": list(astuple(bucket)), "within": within},
                accept="application/xml",
                api=True,
                tolerated=_WRONG_GUESS,
            )
            for bucket in readings(self.options)
        ]

    def _extraction(self, page: Page, link: Link, keys: KeyPage) -> TableExtraction:
        bucket = Bucket(*link.data["bucket"])
        files = _files(bucket, keys)
        folders = _folders(it.key[len(bucket.base) :] for it in keys.objects)
        directories = EntryTable.of_paths("dir", folders, host=[host_of(bucket.root)] * len(folders))
        result = Extraction()
        # Azure may send empty pages, one after another.
        result.signature = signature_of([it.key for it in keys.objects] or [keys.cursor])
        if keys.cursor:
            bucket = replace(bucket, service=keys.service)
            url = bucket.list_url(_prefix(bucket, link.data["within"]), keys.cursor)
            result.links.append(replace(link, url=url, role="next", data=link.data | {"bucket": list(astuple(bucket))}))
        if self.options.checksums and files:
            result.beside = list(_files_elsewhere(page, link, bucket, keys))
        return TableExtraction(result, EntryTable.joined([files, directories]))


def _prefix(bucket: Bucket, within: str) -> str:
    narrowed = bucket.base + within
    return narrowed if narrowed.startswith(bucket.prefix) else bucket.prefix


def _files(bucket: Bucket, keys: KeyPage) -> EntryTable:
    # A key that ends in a slash only marks a folder.
    files, start = [it for it in keys.objects if not it.key.endswith("/")], len(bucket.base)
    return EntryTable.of_paths(
        "file",
        [it.key[start:] for it in files],
        size=[it.size for it in files],
        modified=[it.modified for it in files],
        url=[bucket.object_url(it.key) for it in files],
        host=[host_of(bucket.root)] * len(files),
        attrs=[{"etag": it.etag} if it.etag else {} for it in files],
    )


def _folders(paths: Iterable[str]) -> list[str]:
    found: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in found:
            found.add(path)
        if len(found) > _MOST_FOLDERS:
            raise PageError(f"the keys of one page lie in over {_MOST_FOLDERS:,} folders")
    return sorted(path for path in found if not path.endswith("/"))


def _files_elsewhere(page: Page, link: Link, bucket: Bucket, keys: KeyPage) -> Iterator[Entry]:
    """Files among which may be checksum files for this page: on later pages, or outside what `include` lets in."""

    def direct(prefix: str, after: str = "") -> KeyPage:
        url = bucket.list_url(prefix, folder_only=True, after=after)
        return read_keys(page.part(replace(link, url=url)))

    # The folders that may hold keys which this page does not show, and where in each to look from.
    last, within = keys.objects[-1].key, link.data["within"]
    starts = dict.fromkeys(["", *(f"{it}/" for it in _folders([last[len(bucket.base) :]]))] * bool(keys.cursor), last)
    if within and link.role != "next":
        starts |= dict.fromkeys([it for it in ("", *(f"{it}/" for it in _folders([within]))) if it != within], "")
    if keys.cursor and bucket.service == "azure":
        # Azure cannot start behind a key, so the last file's side files are looked for on the next page itself.
        url = bucket.list_url(_prefix(bucket, within), keys.cursor)
        yield from _files(bucket, read_keys(page.part(replace(link, url=url))))
    folders = sorted(starts, key=len)
    # The top folder and the innermost, since a page may have only so many parts.
    for folder in dict.fromkeys([*folders[:1], *folders[-_FOLDERS_AHEAD:]]):
        found = direct(bucket.base + folder, starts[folder])
        yield from _files(bucket, found)
        if found.cursor:
            for start in _LIST_STARTS:
                yield from _files(bucket, direct(bucket.base + folder + start))


def _without_paging(url: str) -> str:
    """A list's address, without what chooses one page of it. A signature stays, to be refused with its reason."""
    parts = urlsplit(url)
    paging = ("marker", "continuation-token", "start-after", "delimiter", "max-keys", "maxresults")
    kept = [pair for pair in parse_qsl(parts.query, keep_blank_values=True) if pair[0] not in paging]
    return parts._replace(query=urlencode(kept, safe="/")).geturl()
