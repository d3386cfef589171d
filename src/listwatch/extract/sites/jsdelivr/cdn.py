"""The CDN: its directory pages, as HTML or as copied text. Each directory is a scope."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser, LexborNode

from listwatch.ecosystems.npm.versions import is_range, satisfies, split_name
from listwatch.errors import NotRecognised
from listwatch.extract.documents.parsing import describe, parse_html, text_of
from listwatch.extract.sites.jsdelivr.installation import with_installation
from listwatch.extract.sites.jsdelivr.packages import Package, Release, parse_address, parse_release
from listwatch.model.entry import Entry, dir_entry, file_entry
from listwatch.model.page import Extraction, Link, Page
from listwatch.model.tables import EntryTable
from listwatch.text.sizes import parse_size
from listwatch.text.urls import decode_path

_HEADING = " CDN files"
_FOOTER = "Free Open Source CDN for"
#: Well over what any file system takes.
_MAX_NAME = 1024
_SIZE = re.compile(r"[0-9]{1,9}(?:\.[0-9]{1,2})? ([KMGT]?)B")
_LIST_MARK = re.compile(r"(?:[0-9]{1,3}\.|[*•])\s+")


@dataclass(slots=True)
class DirectoryPage:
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


def read_html(page: Page) -> DirectoryPage:
    """Raises NotRecognised."""
    tree = parse_html(page)
    crumbs = [node.text().strip() for node in tree.css("div.path ol span[itemprop=name]")]
    table = tree.css_first("div.listing table")
    if not crumbs or table is None:
        raise NotRecognised(f"expected a jsDelivr directory page, but got {describe(tree)}")
    if "</table" not in page.text.lower():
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


def read_text(text: str) -> DirectoryPage:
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


def _start(crumbs: list[str]) -> DirectoryPage:
    name, version = split_name(crumbs[0])
    try:
        release = Release(Package.named(name), version)
    except ValueError:
        raise NotRecognised(f"the page is about {crumbs[0][:200]!r}, which is not a package and version") from None
    if not all(map(_is_name, crumbs[1:])):
        raise NotRecognised("the directory in the page's breadcrumb cannot be read")
    return DirectoryPage(release, "/".join(crumbs[1:]))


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
    return name not in ("", ".", "..") and "/" not in name and "\0" not in name and len(name) <= _MAX_NAME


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


def start_link(url: str) -> Link:
    address = parse_address(url)
    package, selector = address.spec.package, address.spec.selector
    with suppress(ValueError):
        release = Release(package, selector)
        if release.is_fixed or address.spec.may_be_branch:
            link = directory_link(address.base, release, address.directory, owns_release=True)
            link.url = url
            return link
    return Link(url, section=package.key, role="resolve")


def directory_link(cdn: str, release: Release, directory: str, *, owns_release: bool = False, stage: int = 0) -> Link:
    """The link to a directory of a release. With `owns_release`, that page lists the release's entry too."""
    url = release.url(cdn, f"{directory}/" if directory else "")
    data = {"release": str(release), "cdn": cdn, "owns_release": owns_release}
    return Link(url, release.listing, directory, "directory", data, directory, release.is_fixed, stage)


def read_directory(page: Page) -> Extraction:
    link = page.link
    release, cdn = parse_release(link.data["release"]), link.data["cdn"]
    listing = read_html(page)
    if not listing.release.is_same(release) or listing.directory != link.section:
        raise _other_page(f"{release}/{link.section}", listing)
    if not listing.rows:
        return _empty(listing, is_start=link.data["owns_release"])
    entries = listing.entries(cdn)
    result = with_installation(page, release, EntryTable.of(entries)).with_entries()
    result.links = [
        directory_link(cdn, release, entry.key, stage=link.stage) for entry in entries if entry.kind == "dir"
    ]
    if link.data["owns_release"]:
        result.entries.append(release.entry(cdn))
    return result


def read_resolved(page: Page) -> Extraction:
    """Read the page of a tag, a range or a bare name, and link the release that it stands for today."""
    address = parse_address(page.link.url)
    package, selector = address.spec.package, address.spec.selector
    listing = read_html(page)
    release = Release(package, listing.release.version)
    outside = release.is_fixed and selector and is_range(selector) and not satisfies(release.version, selector)
    if not listing.release.is_same(release) or listing.directory != address.directory or outside:
        raise _other_page(f"{address.spec}/{address.directory}", listing)
    if package.registry == "npm" and not release.is_fixed:
        raise NotRecognised(f"the page does not say which version {release} is")
    if not listing.rows:
        return _empty(listing, is_start=True)
    try:
        shown = dict.fromkeys(Release(package, version).listing for version in listing.versions)
    except ValueError:
        raise NotRecognised("the page's list of versions cannot be read") from None
    return Extraction(
        entries=[release.entry(address.base)],
        links=[directory_link(address.base, release, address.directory, stage=1)],
        passed=[other for other in shown if other != release.listing],
        # A selector that lacks the version on show is no proof that an earlier release has gone.
        complete=release.listing in shown,
    )


def _empty(listing: DirectoryPage, *, is_start: bool) -> Extraction:
    """An empty page removes nothing, since the CDN also gives one for the path of a file."""
    problem = f"{listing.release}/{listing.directory} lists nothing: check that the URL names a directory"
    return Extraction(complete=False, problems=[problem] if is_start else [])


def _other_page(expected: str, listing: DirectoryPage) -> NotRecognised:
    return NotRecognised(f"expected the page of {expected}, but got that of {listing.release}/{listing.directory}")
