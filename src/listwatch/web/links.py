"""The addresses of pages. Crawled text only ever goes into a query string, percent-encoded."""

import re
from urllib.parse import quote, urlencode

from aiohttp import web

from listwatch.model.entry import Entry
from listwatch.query import quote_term
from listwatch.text.purl import Purl, parse_purl

_EXTERNAL = re.compile(r"https?://[^\s/\\\x00-\x1f][^\x00-\x1f]*", re.IGNORECASE)


def to(target: str, /, **parameters: object) -> str:
    """An address with a query string. Parameters that are None or empty are left out."""
    given = {name: value for name, value in parameters.items() if value is not None and value != ""}
    return f"{target}?{urlencode(given, quote_via=quote, safe=':/@', errors='replace')}" if given else target


def origin(request: web.Request) -> str:
    """The server as the client sees it. A proxy that ends TLS says so in a header."""
    is_secure = request.secure or request.headers.get("X-Forwarded-Proto", "").lower().startswith("https")
    return f"{'https' if is_secure else 'http'}://{request.host}"


def present(request: web.Request) -> str | None:
    """The page asked for, from its start and as the index is now; None unless it was asked for at some time."""
    if not any(value.strip() for value in request.query.getall("at", [])):
        return None
    kept = {name: value for name, value in request.query.items() if name not in ("at", "cursor", "after", "id")}
    if request.path == "/":
        return search(kept.get("q", ""), sort=kept.get("sort"))
    return to("/" + quote(request.path.lstrip("/"), errors="replace"), **kept)


def external(url: object) -> str | None:
    """`url` if it is safe as a link."""
    return url if isinstance(url, str) and _EXTERNAL.fullmatch(url) else None


def terms(**fields: object) -> str:
    """A query for exactly these values."""
    return " ".join(quote_term(name, value) for name, value in fields.items())


def search(query: str, **parameters: object) -> str:
    return to("/", q=query, **parameters) if query or any(parameters.values()) else "/?q="


def entry(of: Entry, at: str | None = None) -> str:
    return to("/entry", source=of.source, listing=of.listing, kind=of.kind, key=of.key, at=at)


def listing(source: str, name: str, path: str | None = None, at: str | None = None) -> str:
    return to("/listing", source=source, listing=name, path=path, at=at)


def best_page(of: Entry, at: str | None = None) -> str:
    """The address of an entry's page; for a release or a directory, that of its contents."""
    if of.kind == "dir" or (of.kind == "release" and of.package):
        return listing(of.source, of.listing, of.path if of.kind == "dir" else None, at)
    return entry(of, at)


def source(name: str) -> str:
    return to("/source", name=name)


def alert(number: int) -> str:
    return to("/alert", id=number)


def releases(purl: str, at: str | None = None) -> str:
    """The artefacts of a release, or of every version of a project, delisted or not."""
    return to("/package", purl=purl, at=at)


def dependency(of: Entry, at: str | None = None) -> str | None:
    """The releases of the project that a dependency names."""
    try:
        return releases(str(Purl(parse_purl(of.listing).type, of.name)), at)
    except ValueError:
        return None
