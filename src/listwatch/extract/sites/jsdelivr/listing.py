"""What one directory page of the CDN shows, read from its HTML or from its text as a browser copies it."""

import re
from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser, LexborNode

from listwatch.errors import NotRecognised
from listwatch.extract.documents.parsing import describe, page_text, parse_html, text_of
from listwatch.extract.sites.jsdelivr.packages import Package, Release, split_name
from listwatch.model.entry import Entry, dir_entry, file_entry
from listwatch.model.page import Page
from listwatch.text.sizes import parse_size
from listwatch.text.urls import decode_path

_HEADING = " CDN files"
_FOOTER = "Free Open Source CDN for"
_SIZE = re.compile(r"[0-9]{1,9}(?:\.[0-9]{1,2})? ([KMGT]?)B")
_LIST_MARK = re.compile(r"(?:[0-9]{1,3}\.|[*•])\s+")


@dataclass(slots=True)
class CdnPage:
    release: Release
    directory: str
    #: The versions in the page's selector.
    versions: list[str] = field(default_factory=list)
    #: By name, the text of each file's size, or None for a directory.
    rows: dict[str, str | None] = field(default_factory=dict)

    def add(self, name: str, size: str | None) -> None:
        if not _is_name(name) or self.rows.setdefault(name, size) != size:
            raise NotRecognised(f"the row for {name[:200]!r} cannot be read")

    def entries(self, cdn: str | None) -> list[Entry]:
        entries = []
        for name, text in self.rows.items():
            path = f"{self.directory}/{name}".removeprefix("/")
            if text is None:
                entries.append(dir_entry(path, url=cdn and self.release.url(cdn, f"{path}/")))
            else:
                size, slack = _size(text, name)
                entries.append(file_entry(path, size=size, size_slack=slack, url=cdn and self.release.url(cdn, path)))
        return entries


def is_listing(tree: LexborHTMLParser) -> bool:
    """Whether the page is one of the CDN's, readable or not."""
    return text_of(tree.css_first("h1")).endswith(_HEADING) and tree.css_first("div.path, div.listing") is not None


def read_html(page: Page) -> CdnPage:
    """Raises NotRecognised."""
    tree = parse_html(page)
    crumbs = [node.text().strip() for node in tree.css("div.path ol span[itemprop=name]")]
    table = tree.css_first("div.listing table")
    if not crumbs or table is None:
        raise NotRecognised(f"expected a jsDelivr directory page, but got {describe(tree)}")
    if "</table" not in page_text(page).lower():
        raise NotRecognised("the page is cut short within its table of files")
    listing = _start(crumbs)
    options = (option.attributes.get("value") or text_of(option) for option in tree.css("select.versions option"))
    listing.versions = [split_name(option)[1] for option in options]
    release = listing.release
    here = re.compile(
        rf"(?:^\.?|/(?i:{re.escape(str(release.package))})(?:@{re.escape(release.version)}|@[^/]*)?"
        rf"{re.escape(f'/{listing.directory}'.rstrip('/'))})$"
    )
    for row in tree.css("div.listing tr"):
        if row.css_first("td.level-up") is None and (row.css_first("td") is not None or row.css_first("a")):
            listing.add(*_read_row(row, here))
    return listing


def read_text(text: str) -> CdnPage:
    """Raises NotRecognised."""
    lines = [line.strip() for line in text.replace("\xa0", " ").split("\n") if line.strip()]
    heading = next((at for at, line in enumerate(lines[:20]) if line.endswith(_HEADING)), None)
    if heading is None:
        raise NotRecognised('the text has no heading that ends in "CDN files"')
    prefix = lines[heading].removesuffix(_HEADING).lstrip("# ") + "@"
    end = next((at for at in range(heading, len(lines)) if lines[at].startswith(_FOOTER)), len(lines))
    crumbs, rest = _text_crumbs(lines[heading + 1 : end], prefix)
    listing = _start(crumbs)
    rows: list[list[str]] = []
    for line in rest:
        words = line.rsplit(None, 2)
        size = " ".join(words[-2:])
        if _SIZE.fullmatch(size) and len(words) == 3:
            rows.append([words[0], size])
        elif _SIZE.fullmatch(size) and rows:
            # Some browsers put each cell on a line of its own.
            rows[-1].append(size)
        elif rows or not (line.startswith(prefix) or line in ("...", "…")):
            rows.append([line])
    for at, (name, *sizes) in enumerate(rows):
        # Directories come first, so a later row without a size is a damaged one.
        if len(sizes) > 1 or (not sizes and at and len(rows[at - 1]) > 1):
            raise NotRecognised(f"the line {name[:200]!r} is not a file's name and size")
        listing.add(name, sizes[0] if sizes else None)
    return listing


def _text_crumbs(lines: list[str], prefix: str) -> tuple[list[str], list[str]]:
    """The breadcrumb, on one line or as a list, and the lines after."""
    bare = [line[mark.end() :] if (mark := _LIST_MARK.match(line)) else line for line in lines]
    first = next((at for at, line in enumerate(bare) if line.startswith(prefix)), None)
    if first is None:
        raise NotRecognised("the text does not name the version: copy the whole page")
    end = first + 1
    while end < len(lines) and (
        bare[end - 1].endswith("/") or (bare[first] != lines[first] and bare[end] != lines[end])
    ):
        end += 1
    return [crumb.strip() for line in bare[first:end] for crumb in line.split(" /") if crumb], lines[end:]


def _start(crumbs: list[str]) -> CdnPage:
    name, version = split_name(crumbs[0])
    try:
        release = Release(Package.named(name), version)
    except ValueError:
        raise NotRecognised(f"the page is about {crumbs[0][:200]!r}, which is not a package and version") from None
    if not all(map(_is_name, crumbs[1:])):
        raise NotRecognised("the directory in the page's breadcrumb cannot be read")
    return CdnPage(release, "/".join(crumbs[1:]))


def _read_row(row: LexborNode, here: re.Pattern[str]) -> tuple[str, str | None]:
    link, cell = row.css_first("td.name a[href]"), row.css_first("td.size")
    if link is None or cell is None:
        raise NotRecognised(f"the row {text_of(row)[:200]!r} has no link or no size cell")
    href = (link.attributes.get("href") or "").strip()
    parent, _, last = href.removesuffix("/").rpartition("/")
    if len(href) > 16384 or not (here.search(parent) or here.search(decode_path(parent))):
        raise NotRecognised(f"the row {text_of(row)[:200]!r} links outside its directory")
    # Where the link is the text itself it was not escaped, and a "%" in it is part of the name.
    name = last if last == link.text().strip() else decode_path(last)
    return name, None if href.endswith("/") else text_of(cell)


def _is_name(name: str) -> bool:
    return name not in ("", ".", "..") and "/" not in name and "\0" not in name


def _size(text: str, name: str) -> tuple[int | None, int]:
    if not text:
        return None, 0
    try:
        size, slack = parse_size(text)
    except ValueError:
        raise NotRecognised(f"the size of {name[:200]!r} is {text[:80]!r}, which cannot be read") from None
    if (match := _SIZE.fullmatch(text)) and match[1]:
        # jsDelivr rounds to two decimals and drops trailing zeros, so "2 KB" is as fine as "2.01 KB".
        slack = round(1024 ** ("KMGT".index(match[1]) + 1) / 200) + 1
    return size, slack
