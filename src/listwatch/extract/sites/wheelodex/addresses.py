"""What the address of a Wheelodex page says. The site may be mounted under any path."""

import re
from dataclasses import dataclass
from typing import Literal
from urllib.parse import parse_qs, urlsplit

from listwatch.text.purl import normalise_project
from listwatch.text.urls import decode_path

_ROUTE = re.compile(
    r"/(?:projects/(?:(?P<project>[^/]+)/(?:wheels/(?P<wheel>[^/]+)/|(?P<rdepends>rdepends)/)?)?"
    r"|(?P<window>recent|rdepends-leaders|search/(?:projects|files|modules|commands)|entry-points(?:/[^/]+)?)/)$"
)


@dataclass(frozen=True, slots=True)
class PageAddress:
    role: Literal["home", "list", "project", "wheel", "window"]
    #: The site's own address, ending in a slash.
    root: str
    #: The page's address with its final slash, and without a page number.
    url: str
    project: str = ""
    wheel: str = ""


def route_of(url: str) -> PageAddress:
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
