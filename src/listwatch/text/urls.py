"""URLs, kept as the site wrote them: escapes are added where needed and never undone."""

import re
from functools import lru_cache
from urllib.parse import SplitResult, quote, unquote, unquote_plus, urljoin, urlsplit

_AS_WRITTEN = "%/:?#[]@!$&'()*+,;=~|^"
DEFAULT_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"[a-z0-9_.-]+|\[[0-9a-f:.]+(?:%[\w.-]+)?\]")
_NEEDS_NO_ESCAPE = re.compile(r"[A-Za-z0-9_.~/-]*+")
#: A link whose path, after any origin and first slash or any steps up, stands in the resolved URL as it is.
_PLAIN_LINK = re.compile(r"((?:https?://[\w.:-]++)?/|(?:\.\./)*)((?:[\w@+-][\w.@+-]*+/?)+)(?:#[\w=]*+)?", re.ASCII)
#: Stands in for ";", which `urljoin` takes for the start of parameters and drops from the end of a name.
_SEMICOLON = "\udfff"
_STRAY_PERCENT = re.compile(r"%(?![0-9a-fA-F]{2})")


def clean_url(text: str) -> str:
    """A URL that a person typed, ready to send. Raises ValueError."""
    text = text.strip().strip("<>").strip()
    try:
        parts = urlsplit(text)
        url = _normalise(parts)
    except ValueError:
        raise ValueError("the URL has no valid host or port") from None
    if parts.username is not None:
        raise ValueError("the URL holds credentials: give them as `username` and `password`")
    if url is None:
        shown = "the value" if "@" in text else repr(text)
        raise ValueError(f"{shown} is not a URL that starts with http:// or https:// and a host")
    return url


def resolve(base: str, href: str) -> str | None:
    """The absolute form of a link, without its fragment or credentials. None unless it is a valid http(s) URL."""
    if plain := _PLAIN_LINK.fullmatch(href):
        folder = _folder(base, plain[1])
        return folder and folder + plain[2]
    return _resolve(base, href)


def _resolve(base: str, href: str) -> str | None:
    try:
        joined = urljoin(base.replace(";", _SEMICOLON), href.strip().replace(";", _SEMICOLON))
        return _normalise(urlsplit(joined.replace(_SEMICOLON, ";")))
    except ValueError:
        return None


@lru_cache(maxsize=64)
def _folder(base: str, start: str) -> str | None:
    """Where the links that begin with `start` lead. Most of a page's links share it."""
    url = _resolve(base, f"{start}x")
    return url and url[:-1]


def encode_path(path: str, safe: str = "/") -> str:
    """Percent-encode a path. Most need nothing, which is found out sooner than `quote` does."""
    return path if _NEEDS_NO_ESCAPE.fullmatch(path) else quote(path, safe, errors="backslashreplace")


def decode_path(path: str) -> str:
    """Undo percent-encoding once. Bytes that are not UTF-8 become `\\xe9`, so distinct names stay distinct."""
    return unquote(path, errors="backslashreplace")


def parameter_of(url: str, name: str) -> str:
    """A query parameter's value as it is written; empty if the URL lacks it."""
    pairs = (pair.partition("=") for pair in urlsplit(url).query.split("&"))
    return next((value for key, _, value in pairs if unquote_plus(key) == unquote(name)), "")


def with_parameter(url: str, name: str, value: str) -> str:
    """`url` with one parameter set. The others stay as they were written: "+" and "%2B" differ."""
    start, _, query = url.partition("?")
    pairs = query.split("&") if query else []
    names = [unquote_plus(pair.partition("=")[0]) for pair in pairs]
    place = names.index(unquote(name)) if unquote(name) in names else len(pairs)
    pairs[place : place + 1] = [f"{quote(name, safe='[]%$')}={quote(value, safe='', errors='replace')}"]
    return f"{start}?{'&'.join(pairs)}"


def host_of(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None


def _normalise(parts: SplitResult) -> str | None:
    authority = _authority(parts.scheme, parts.netloc)
    if authority is None:
        return None
    target = _without_dots(parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    # A Location header may hold bytes that are not UTF-8, which arrive as surrogates and go back as they came.
    target = quote(_STRAY_PERCENT.sub("%25", target), safe=_AS_WRITTEN, errors="surrogateescape")
    return f"{parts.scheme}://{authority}{target}"


@lru_cache(maxsize=1024)
def _authority(scheme: str, netloc: str) -> str | None:
    """One spelling for each host and port, so that URLs of one site share a prefix. Raises ValueError."""
    parts = SplitResult(scheme, netloc, "", "", "")
    if scheme not in DEFAULT_PORTS or not parts.hostname:
        return None
    host, port = parts.hostname, parts.port
    host = f"[{host}]" if ":" in host else unquote(host).lower().encode("idna").decode()
    if port == 0 or not _HOST.fullmatch(host):
        raise ValueError("not a host and port")
    return host if port in (None, DEFAULT_PORTS[scheme]) else f"{host}:{port}"


def _without_dots(path: str) -> str:
    """Apply "." and "..", as the server will. `urljoin` leaves those of an absolute link, and escaped ones."""
    if "/." not in path and "/%2" not in path:
        return path
    kept: list[str] = []
    dots = ""
    for segment in path.split("/")[1:]:
        dots = segment.lower().replace("%2e", ".")
        if dots == "..":
            del kept[-1:]
        elif dots != ".":
            kept.append(segment)
    return "/" + "/".join([*kept, ""] if dots in (".", "..") else kept)
