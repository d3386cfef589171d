"""Finding the pages of a site that can hold symbols, or lead to them."""

import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser

from listwatch.errors import NotRecognised
from listwatch.extract.sites.doxygen.subject import COMPOUND_FILE
from listwatch.model.page import Link
from listwatch.text.urls import resolve

SCRIPT = "script"

#: The two levels of directories that CREATE_SUBDIRS makes.
_SUBDIRS = r"d[0-9a-f]/d[0-9a-f]{2}/"
_PAGE = re.compile(rf"(?:{_SUBDIRS})?([^/?]{{1,765}})\.(html?|xhtml|shtml|php)")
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


def stem_of(url: str) -> str:
    """A page's file name without its extension."""
    name = urlsplit(url).path.rpartition("/")[2]
    return name.rpartition(".")[0] or name


def links_of_page(tree: LexborHTMLParser, url: str, base: str) -> list[Link]:
    root = _root(tree, base)
    generated = "a[href]" if stem_of(url) == "doxygen_crawl" else _WRITTEN_BY_DOXYGEN
    pages = _pages(_targets(tree, generated), base, root, any_name=True)
    pages |= _pages(_targets(tree, "a[href]"), base, root, any_name=False)
    scripts = {source.rpartition("/")[2].partition("?")[0] for source in _targets(tree, "script[src]")}
    # Before 1.8.9 the tree's data was in the program that draws it.
    tree_data = "navtreedata.js" if "navtreedata.js" in scripts else "navtree.js"
    menus = sorted(scripts & {"menudata.js", tree_data})
    own = _PAGE.fullmatch(url.rpartition("/")[2].partition("?")[0])
    guesses = ["index"] if stem_of(url) not in ("", "index") else []
    if not guesses and not menus and not any(stem_of(page) in (*_INDEXES, "doxygen_crawl", "tree") for page in pages):
        # DISABLE_INDEX: the lists are written, but nothing links to them.
        guesses += _INDEXES
    pages.update(f"{root}{name}.{own[2] if own else 'html'}" for name in guesses)
    links = [Link(page, if_missing="skip") for page in sorted(pages - {url})]
    return links + [Link(root + name, role=SCRIPT, if_missing="skip") for name in menus]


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
            return [Link(page, if_missing="skip") for page in sorted(_pages(targets, url, root, any_name=False))]
    raise NotRecognised("Doxygen's menu or tree is cut short")


def _root(tree: LexborHTMLParser, base: str) -> str:
    directory = resolve(base, ".") or base
    if re.search(f"/{_SUBDIRS}$", directory) and tree.css_first("[href^='../../'], [src^='../../']"):
        return resolve(directory, "../..") or directory
    return directory


def _targets(tree: LexborHTMLParser, selector: str) -> set[str]:
    nodes = (node.attributes for node in tree.css(selector))
    return {(attributes.get("href") or attributes.get("src") or "").partition("#")[0] for attributes in nodes} - {""}


def _pages(targets: Iterable[str], base: str, root: str, *, any_name: bool) -> set[str]:
    pages = set()
    for target in targets:
        url = resolve(base, target) or ""
        match = _PAGE.fullmatch(url, len(root)) if url.startswith(root) else None
        if match and not _is_without_symbols(match[1]) and (any_name or _GENERATED.match(match[1])):
            pages.add(url)
    return pages


def _is_without_symbols(stem: str) -> bool:
    # Where file names ignore case, the class DataSource is on class_data_source.html.
    is_listing = stem.endswith("_source") and not COMPOUND_FILE.match(stem) and not stem.startswith("group__")
    return is_listing or bool(_WITHOUT_SYMBOLS.fullmatch(stem))
