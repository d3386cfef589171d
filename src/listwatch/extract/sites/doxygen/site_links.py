"""Finding the pages of a Doxygen site that can hold symbols, however its host spells their addresses.

Doxygen may be told to give its pages any ending. A host may drop it, put a slash in its place, and lower the case.
"""

import re
from collections.abc import Iterable, Set
from typing import NamedTuple
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser

from listwatch.errors import NotRecognised
from listwatch.extract.documents.parsing import base_url
from listwatch.extract.sites.doxygen.symbols import COMPOUND_FILE
from listwatch.model.page import Extraction, Link, Page
from listwatch.text.urls import resolve

SCRIPT = "script"

#: The two levels of directories that CREATE_SUBDIRS makes.
_SUBDIRS = r"d[0-9a-f]/d[0-9a-f]{2}/"
_PAGE = re.compile(rf"(?:{_SUBDIRS})?(?P<stem>[^/?]{{1,765}}?)(?P<ending>\.[A-Za-z][A-Za-z0-9]{{1,7}}|/|)")
_USUAL_ENDINGS = frozenset({".html", ".htm", ".xhtml", ".shtml", ".php"})
_NOT_PAGES = frozenset({".js", ".css", ".png", ".svg", ".gif", ".jpg", ".pdf", ".zip", ".gz", ".map", ".md5"})
_INDEXES = ("annotated", "namespaces", "files", "modules", "topics", "concepts")
_GENERATED = re.compile(
    rf"(?:{'|'.join(_INDEXES)}|index|main|tree|classes|hierarchy|pages|doxygen_crawl|usergroup\d+|a\d{{5,}})$"
    rf"|group__|(?:{COMPOUND_FILE.pattern})(?:[_A-Z]|.*_1_1)|.*_8\w+$"
)
_WITHOUT_SYMBOLS = re.compile(
    r"(?:functions|globals|namespacemembers|modulemembers)(?:_[a-z]{3,4})?(?:_(?:[a-z~_]|%7E|0x[0-9a-f]+))?"
    r"|dir_[0-9a-f]{32}|dir_\d+_\d+|graph_legend|inherits|search|.*-(?:members|source|example)|.*_8[a-z0-9]+_source"
    r"|.*[^_]_g?a[0-9a-f]{32}"
)
#: Links that Doxygen wrote, as against those that an author typed, which may lead to any sort of page.
_WRITTEN_BY_DOXYGEN = "a.el[href], .navpath a[href], area[href], frame[src]"


class _SitePage(NamedTuple):
    """The address of a page of the site."""

    url: str
    stem: str
    #: With its dot; or a slash; or empty.
    ending: str


def stem_of(page: Page) -> str:
    """The name that Doxygen gave the page, without its ending. Empty for the site's directory."""
    path = urlsplit(page.url).path
    name = (path.removesuffix("/") if _is_own_directory(page) else path).rpartition("/")[2]
    return name.rpartition(".")[0] or name


def _is_own_directory(page: Page) -> bool:
    """Whether the host serves a linked page as a directory: classA/ for classA.html."""
    was_linked = page.link.if_missing == "skip"
    leads_to_front = page.link.url.rpartition("/")[2].partition(".")[0] == "index"
    return was_linked and page.url.endswith("/") and not leads_to_front


def linked_stems(page: Page, tree: LexborHTMLParser) -> set[str]:
    """The names of all pages of the site that the page links."""
    base = base_url(page, tree)
    return {address.stem for address in _addresses(_targets(tree, "a[href]"), base, _root(page, tree, base))}


def links_of_page(page: Page, tree: LexborHTMLParser) -> Extraction:
    """The pages and scripts to read next, or the problem that the page's links cannot be followed."""
    base, stem = base_url(page, tree), stem_of(page)
    root = _root(page, tree, base)
    generated = _targets(tree, "a[href]" if stem == "doxygen_crawl" else _WRITTEN_BY_DOXYGEN)
    written = _addresses(generated, base, root)
    typed = _addresses(_targets(tree, "a[href]"), base, root)
    own = _addresses([page.url.partition("?")[0]], base, root)
    # An author's link counts only if it ends as the site's pages do.
    endings = {address.ending for address in (*written, *own)} | _endings_of_lists(typed)
    pages = _with_symbols(written) | _with_symbols(_named_by_doxygen(typed, endings))
    scripts = {source.rpartition("/")[2].partition("?")[0] for source in _targets(tree, "script[src]")}
    # Before 1.8.9 the tree's data was in the program that draws it.
    tree_data = "navtreedata.js" if "navtreedata.js" in scripts else "navtree.js"
    menus = sorted(scripts & {"menudata.js", tree_data})

    urls, ending = {address.url for address in pages}, own[0].ending if own else ".html"
    if stem not in ("", "index"):
        urls.add(f"{root}index{ending}" if ending.startswith(".") else f"{root}index.html")
    elif not menus and not any(address.stem in (*_INDEXES, "doxygen_crawl", "tree") for address in pages):
        # DISABLE_INDEX: the lists are written, but nothing links to them.
        urls.update(root + name + ending for name in _INDEXES)
    result = Extraction(links=[Link(url, if_missing="skip") for url in sorted(urls - {page.url})])
    result.links += [Link(root + name, role=SCRIPT, if_missing="skip") for name in menus]
    if stem in _INDEXES and not written and (unusable := _targets(tree, ".contents a.el[href]")):
        result.problems.append(f"its links do not lead to pages of the site as we know them: {min(unusable)[:200]}")
    return result


def links_of_script(text: str, url: str) -> list[Link]:
    """The pages in the menu or at the top of the side tree. The lists among them lead to all the rest."""
    start = re.search(r"\b(?:menudata|NAVTREE)\s*=\s*[\[{]", text)
    if start is None or text.lstrip().startswith("<"):
        raise NotRecognised("the script is not Doxygen's menu or tree")
    # The data ends where its brackets balance; in old releases a program follows it.
    depth, targets = 0, []
    for match in re.finditer(r""""((?:[^"\\\n]|\\.)*)"?|[\[\]{}]""", text[start.end() - 1 :]):
        if match[1] is not None:
            targets.append(match[1])
        elif not (depth := depth + (1 if match[0] in "[{" else -1)):
            root = resolve(url, ".") or url
            # A name without an ending is that of a further script.
            addresses = [address for address in _addresses(targets, url, root) if address.ending]
            pages = _with_symbols(_named_by_doxygen(addresses, _endings_of_lists(addresses)))
            return [Link(page.url, if_missing="skip") for page in sorted(pages)]
    raise NotRecognised("Doxygen's menu or tree is cut short")


def _root(page: Page, tree: LexborHTMLParser, base: str) -> str:
    """The site's directory."""
    directory = resolve(base, ".." if _is_own_directory(page) and base == page.url else ".") or base
    if re.search(f"/{_SUBDIRS}$", directory) and tree.css_first("[href^='../../'], [src^='../../']"):
        return resolve(directory, "../..") or directory
    return directory


def _targets(tree: LexborHTMLParser, selector: str) -> set[str]:
    nodes = (node.attributes for node in tree.css(selector))
    return {(attributes.get("href") or attributes.get("src") or "").partition("#")[0] for attributes in nodes} - {""}


def _addresses(targets: Iterable[str], base: str, root: str) -> list[_SitePage]:
    """Those of the links that may lead to a page of the site."""
    found = []
    for target in targets:
        url = resolve(base, target) or ""
        match = _PAGE.fullmatch(url, len(root)) if url.startswith(root) else None
        if match and match["ending"].lower() not in _NOT_PAGES:
            found.append(_SitePage(url, match["stem"], match["ending"]))
    return found


def _endings_of_lists(addresses: Iterable[_SitePage]) -> set[str]:
    """How the addresses end that only a list of Doxygen's would have."""
    return {address.ending for address in addresses if address.stem in ("annotated", "namespaces", "doxygen_crawl")}


def _named_by_doxygen(addresses: Iterable[_SitePage], endings: Set[str]) -> list[_SitePage]:
    endings = endings | _USUAL_ENDINGS
    return [address for address in addresses if address.ending in endings and _GENERATED.match(address.stem)]


def _with_symbols(addresses: Iterable[_SitePage]) -> set[_SitePage]:
    return {address for address in addresses if not _is_without_symbols(address.stem)}


def _is_without_symbols(stem: str) -> bool:
    # Where file names ignore case, the class DataSource is on class_data_source.html.
    is_listing = stem.endswith("_source") and not COMPOUND_FILE.match(stem) and not stem.startswith("group__")
    return is_listing or bool(_WITHOUT_SYMBOLS.fullmatch(stem))
