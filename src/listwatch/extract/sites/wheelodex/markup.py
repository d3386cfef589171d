"""What a Wheelodex page's address and HTML say. The site may be mounted under any path."""

import re
from dataclasses import dataclass
from typing import Literal
from urllib.parse import parse_qs, urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

from listwatch.ecosystems.python.artefacts import PROJECT_NAME, artefact_purl
from listwatch.ecosystems.python.wheel import WheelContents, WheelFile, record_rows, wheel_extraction
from listwatch.errors import NotRecognised
from listwatch.extract.documents.parsing import base_url, describe, parse_html, text_of
from listwatch.extract.sites.wheelodex.wheel_page import parse_bytes, release_from
from listwatch.model.page import Page, TableExtraction
from listwatch.text.purl import Purl, normalise_project
from listwatch.text.urls import decode_path, resolve

_ROUTE = re.compile(
    r"/(?:projects/(?:(?P<project>[^/]+)/(?:wheels/(?P<wheel>[^/]+)/|(?P<rdepends>rdepends)/)?)?"
    r"|(?P<window>recent|rdepends-leaders|search/(?:projects|files|modules|commands)|entry-points(?:/[^/]+)?)/)$"
)
_END = re.compile(r"</html\s*>", re.IGNORECASE)
_NOT_ANALYSED = re.compile(r"analy[sz]ed|error occurred|failed validation")
_NO_ROWS = re.compile(r"No results|no known projects")


@dataclass(frozen=True, slots=True)
class PageAddress:
    role: Literal["home", "list", "project", "wheel", "window"]
    #: The site's own address, ending in a slash.
    root: str
    #: The page's address with its final slash, and without a page number.
    url: str
    project: str = ""
    wheel: str = ""


def parse_page_address(url: str) -> PageAddress:
    parts = urlsplit(url)
    path = parts.path.removesuffix("index.html").rstrip("/") + "/"
    origin = f"{parts.scheme}://{parts.netloc}"
    match = _ROUTE.search(path)
    if not match:
        return PageAddress("home", origin + path, origin + path)
    root = origin + path[: match.start() + 1]
    if match["window"] or match["rdepends"]:
        query = "&".join(pair for pair in parts.query.split("&") if pair and not pair.startswith("page="))
        return PageAddress("window", root, origin + path + (f"?{query}" if query else ""))
    if not match["project"]:
        return PageAddress("list", root, origin + path)
    project, wheel = normalise_project(decode_path(match["project"])), decode_path(match["wheel"] or "")
    return PageAddress("wheel" if wheel else "project", root, origin + path, project, wheel)


def page_number(url: str) -> int | None:
    [text, *_] = parse_qs(urlsplit(url).query).get("page", [""])
    return int(text) if re.fullmatch(r"[0-9]{1,9}", text) else None


class WheelodexPage:
    """A page that has Wheelodex's frame. Each method raises NotRecognised unless the page has what it reads."""

    def __init__(self, page: Page) -> None:
        tree = parse_html(page)
        main = tree.css_first("div.main")
        if main is None or text_of(main.css_first("div.breadcrumbs a, h1")) != "Wheelodex":
            raise NotRecognised(f"expected a Wheelodex page, but got {_stranger(tree)}")
        self.described = describe(tree)
        self.main = main
        self.base = base_url(page, tree)
        self._page = page

    def check_whole(self) -> None:
        if not _END.search(self._page.text):
            raise NotRecognised("the page is cut short: it has no </html>")

    @property
    def project(self) -> str | None:
        """The project that a project's or a wheel's page is about."""
        name = text_of(self.main.css_first("h1"))
        return normalise_project(name) if self.main.css_first("div.breadcrumbs") and name else None

    def listed_projects(self) -> list[str]:
        """The URL of each project on a page of the project list."""
        if text_of(self.main.css_first("h2")) != "Projects" or self.main.css_first("ul") is None:
            raise NotRecognised(f"expected the list of projects, but got {self.described}")
        urls = [self._href(item.css_first("a")) for item in self.main.css("ul > li")]
        if not all(url and _names_project(url) for url in urls):
            raise NotRecognised("a row of the list of projects has no link to a project")
        if not urls and any(_names_project(self._href(anchor)) for anchor in self.main.css("a")):
            raise NotRecognised("the page links to projects, but not in the rows of a list")
        return urls

    def linked_projects(self) -> list[str]:
        """The URL of each project or wheel among the results of a search, or on a similar page."""
        urls = [url for anchor in self.main.css("li > a, dt > a, td > a") if _names_project(url := self._href(anchor))]
        only_headings = self.main.css_first("th") and not self.main.css_first("td")
        if not (urls or only_headings or _NO_ROWS.search(text_of(self.main))):
            raise NotRecognised(f"expected links to projects or wheels, but got {self.described} without any")
        return urls

    def next_page(self, number: int) -> str | None:
        """The URL of the page after this one, which must be page `number`."""
        current = text_of(self.main.css_first("div.pagination strong")) or "1"
        if current != str(number):
            raise NotRecognised(f"asked for page {number} of the list, but got page {current[:20]}")
        pages = {page_number(url): url for url in map(self._href, self.main.css("a")) if url}
        labels = [text_of(anchor) for anchor in self.main.css("div.pagination a")]
        if number + 1 not in pages and (str(number + 1) in labels or any((it or 0) > number for it in pages)):
            raise NotRecognised(f"the list goes on, but has no link to page {number + 1}")
        return pages.get(number + 1)

    def wheels(self) -> dict[Purl, str]:
        """Every wheel that the site has of the project, and the URL of its page where that is known."""
        rows = self.main.css("table.versions-wheels-grid tr")
        if not rows and not any(text_of(it).startswith("No wheels registered") for it in self.main.css("p")):
            raise NotRecognised(f"expected a project's wheels, but got {self.described} without their table")
        wheels = {}
        for row in rows:
            for anchor in row.css("a") or [row]:
                name = text_of(anchor)
                purl = artefact_purl(name, self.project) or artefact_purl(name)
                if purl is None or anchor is row:
                    raise NotRecognised(f"the table of wheels has a row that links no wheel: {name[:80]!r}")
                wheels[purl] = self._href(anchor)
        return wheels

    def shown_wheel(self) -> TableExtraction:
        """The wheel whose details the page shows."""
        release = release_from(self._details())
        sections = self._sections()
        if not sections and not any(_NOT_ANALYSED.search(text_of(it)) for it in self.main.css("p")):
            raise NotRecognised("the page shows neither the wheel's dist-info nor a reason for lacking it")
        contents = WheelContents(
            fields=[field for name in ("metadata", "wheel") if name in sections for field in _fields(sections[name])],
            files=_files(sections["record"]) if "record" in sections else None,
            entry_points=_entry_points(sections["entry_points"]) if "entry_points" in sections else [],
            top_level=_lines(sections.get("top_level")),
            namespace_packages=_lines(sections.get("namespace_packages")),
        )
        return wheel_extraction(release, contents)

    def _details(self) -> dict[str, str]:
        heading = next((it for it in self.main.css("h2") if text_of(it) == "Wheel Details"), None)
        table = _following(heading) if heading else None
        if table is None:
            raise NotRecognised(f"expected a wheel's details, but got {self.described} without them")
        details = {}
        for cells in map(_cells, table.css("tr")):
            if len(cells) == 2:
                label = text_of(cells[0]).rstrip(":").lower()
                details[label] = self._href(cells[1].css_first("a")) if label == "download" else text_of(cells[1])
        return details

    def _sections(self) -> dict[str, LexborNode]:
        """The block under each file's heading, but for files shown as empty."""
        headings = {heading.id or "": heading for heading in self.main.css("h3[id]")}
        for anchor in self.main.css("p.dist_info_links a"):
            if (anchor.attributes.get("href") or "").rpartition("#")[2] not in headings:
                raise NotRecognised(f"the page names {text_of(anchor)[:80]} but does not show it")
        blocks = {name: block for name, heading in headings.items() if (block := _following(heading))}
        return {name: block for name, block in blocks.items() if block.attributes.get("class") != "empty-file"}

    def _href(self, anchor: LexborNode | None) -> str:
        href = anchor.attributes.get("href") if anchor else None
        return (href and resolve(self.base, href)) or ""


def _stranger(tree: LexborHTMLParser) -> str:
    if tree.css_first('#anubis_challenge, #anubis_version, [src*="/.within.website/"], [href*="/.within.website/"]'):
        return "a challenge or denial from the site's bot filter (Anubis), which listwatch never answers"
    if "maintenance" in text_of(tree.css_first("title")).lower():
        return "the site's maintenance page"
    return describe(tree)


def _names_project(url: str) -> bool:
    return bool(PROJECT_NAME.fullmatch(parse_page_address(url).project))


def _following(node: LexborNode) -> LexborNode | None:
    sibling = node.next
    while sibling is not None and not sibling.is_element_node:
        sibling = sibling.next
    return sibling


def _cells(row: LexborNode) -> list[LexborNode]:
    return [cell for cell in row.iter() if cell.tag == "td"]


def _fields(block: LexborNode) -> list[tuple[str, str]]:
    for mark in block.css("span.at"):
        mark.replace_with("@")
    rows = [_cells(row) for row in block.css("tr")]
    if not rows or any(len(cells) != 2 or not text_of(cells[0]).endswith(":") for cells in rows):
        raise NotRecognised("the wheel's METADATA or WHEEL is not a table of fields and values")
    return [(text_of(key)[:-1], value.text()) for key, value in rows]


def _files(table: LexborNode) -> list[WheelFile]:
    paths, digests, sizes = list[str](), list[str](), list[str]()
    for row in table.css("tr"):
        cells = _cells(row)
        if not cells and not paths:
            continue
        path, shown = (cells[0].text_lexbor(), cells[1].text(True, " ").split()) if len(cells) == 3 else ("", [])
        if not (path and shown) or [digest for digest in shown if "=" not in digest and digest != "—"]:
            raise NotRecognised(f"a row of RECORD is not a path, a digest and a size: {text_of(row)[:120]!r}")
        paths.append(path)
        digests.append(" ".join(shown))
        sizes.append(cells[2].text_lexbor().strip())
    if not paths:
        raise NotRecognised("the wheel's RECORD is not a table of files")
    return record_rows(paths, digests, list(map(parse_bytes, sizes)))


def _entry_points(block: LexborNode) -> list[str]:
    lines = [text_of(node) for node in block.css("div.epgroupname, div.ep")]
    if not lines or "".join("".join(lines).split()) != "".join(block.text().split()):
        raise NotRecognised("the wheel's entry points are not in groups")
    return lines


def _lines(block: LexborNode | None) -> list[str] | None:
    return None if block is None else [text_of(line) for line in block.iter()]
