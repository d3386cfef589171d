"""The root of a simple index, which lists its projects, as JSON (PEP 691) or HTML (PEP 503)."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import Any
from urllib.parse import unquote, urlsplit

from listwatch.ecosystems.python.artefacts import PROJECT_NAME
from listwatch.errors import NotRecognised
from listwatch.extract.documents.parsing import (
    describe,
    looks_like_json,
    parse_html,
    parse_json,
    signature_of,
    text_of,
)
from listwatch.extract.sites.pypi.project_page import VERSION_TAG, check_version, listed_files, serial_of
from listwatch.model.page import Page
from listwatch.text.purl import normalise_project

#: What Warehouse, pypiserver, devpi, Nexus, Artifactory and GitLab call the page.
_TITLE = re.compile(r"simple (?:index|list)|^links for ", re.IGNORECASE)
_END = re.compile(rb"</(?:body|html)\s*>", re.IGNORECASE)


def read_root(page: Page) -> dict[str, str]:
    """The serial of each project by its normalised name; empty where there is none. Raises NotRecognised."""
    # A page keeps its decoded text and its JSON, which for a long list are many times its size. A copy lets them go.
    page = replace(page)
    return _read_json(parse_json(page)) if looks_like_json(page) else _read_html(page)


def read_flat_page(page: Page) -> dict[str, str]:
    """The projects that have files on one page of links, each with a stamp that sums up their rows."""
    rows: defaultdict[str, list[str]] = defaultdict(list)
    for project, row in listed_files(page):
        rows[project].append(row)
    if not rows:
        raise NotRecognised(f"expected links to wheels and sdists, but got {describe(parse_html(page))}")
    return {project: signature_of(sorted(own)) for project, own in rows.items()}


def is_pypiserver(page: Page) -> bool:
    """Whether the page is the root of a pypiserver, which lists all its files at /packages/."""
    return page.url.endswith("/simple/") and b"<h1>Simple Index</h1>" in page.body[:1024]


def is_root(page: Page) -> bool:
    """Whether the page is an index's root by its own marks, and not a mere directory of directories."""
    try:
        if not looks_like_json(page):
            tree = parse_html(page)
            title = text_of(tree.css_first("title"))
            is_in_place = urlsplit(page.url).path.rstrip("/").endswith("simple") and not title.startswith("Index of")
            if not (is_in_place or tree.css_first(VERSION_TAG) or title.lower() == "simple index"):
                return False
        elif b'"api-version"' not in page.body:
            return False
        read_root(page)
    except NotRecognised:
        return False
    return True


def _read_json(document: Any) -> dict[str, str]:
    if not isinstance(document, dict) or not isinstance(document.get("projects"), list):
        raise NotRecognised('expected the root of a simple index, but got JSON without a list of "projects"')
    meta = document.get("meta")
    check_version(meta.get("api-version") if isinstance(meta, dict) else None)
    projects = {}
    for project in document["projects"]:
        if not (isinstance(project, dict) and isinstance(name := project.get("name"), str)):
            raise NotRecognised('the index lists a project without a "name"')
        # No installer can ask for any other name.
        if PROJECT_NAME.fullmatch(name):
            projects[normalise_project(name)] = serial_of(project)
    return projects


def _read_html(page: Page) -> dict[str, str]:
    tree, own_path = parse_html(page), unquote(urlsplit(page.url).path).removesuffix("index.html").rstrip("/")
    if tag := tree.css_first(VERSION_TAG):
        check_version(tag.attributes.get("content"))
    anchors = tree.css("a[href]")
    names = (_project_linked(anchor.attributes["href"] or "", anchor.text().strip(), own_path) for anchor in anchors)
    projects = dict.fromkeys(filter(None, names), "")
    title = text_of(tree.css_first("title, h1"))
    # A page that asks for a login may have a link or two that pass for projects.
    is_list = bool(projects) and not tree.css_first("input[type=password]")
    is_empty_list = not anchors and bool(tag or _TITLE.search(title))
    if not (is_list or is_empty_list):
        raise NotRecognised(f"expected the projects of a simple index, but got {describe(tree)}")
    if b"<body" in page.body[:4096].lower() and not _END.search(page.body):
        raise NotRecognised("the list of projects is cut short")
    return projects


def _project_linked(href: str, text: str, own_path: str) -> str | None:
    """The project that a link names, if it leads to that project's folder in the index."""
    folder, _, last = unquote(href).removesuffix("index.html").rstrip("/").rpartition("/")
    # Behind a proxy, an index may be wrong about the start of its own address.
    is_below = folder.endswith("simple") or (folder == "" and not href.startswith("/")) or folder == "."
    if not (is_below or urlsplit(folder).path == own_path) or not PROJECT_NAME.fullmatch(last):
        return None
    name = normalise_project(last)
    return name if last == text or name == normalise_project(text.rstrip("/")) else None
