"""URLs, kept as the site wrote them: escapes are added where needed and never undone."""

import re
from urllib.parse import quote, unquote, urljoin, urlsplit

_AS_WRITTEN = "%/:?#[]@!$&'()*+,;=~|^"
_STRAY_PERCENT = re.compile(r"%(?![0-9a-fA-F]{2})")


def clean_url(text: str) -> str:
    """A URL that a person typed, ready to send. Raises ValueError."""
    text = text.strip().strip("<>").strip()
    try:
        parts = urlsplit(text)
        host, port = parts.hostname, parts.port
        host = host and host.encode("idna").decode()
    except ValueError:
        raise ValueError("the URL has no valid host or port") from None
    if parts.username is not None:
        raise ValueError("the URL holds credentials: give them as `username` and `password`")
    if parts.scheme not in ("http", "https") or not host or re.search(r"\s", host):
        shown = "the value" if "@" in text else repr(text)
        raise ValueError(f"{shown} is not a URL that starts with http:// or https:// and a host")
    netloc = (f"[{host}]" if ":" in host else host) + (f":{port}" if port is not None else "")
    return _escape(parts._replace(netloc=netloc, path=parts.path or "/", fragment="").geturl())


def resolve(base: str, href: str) -> str | None:
    """The absolute form of a link, without its fragment. None unless it is a valid http(s) URL."""
    try:
        parts = urlsplit(urljoin(base, href.strip()))
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            return None
        netloc = parts.netloc.rpartition("@")[2]
        return _escape(parts._replace(netloc=netloc, path=parts.path or "/", fragment="").geturl())
    except ValueError:
        return None


def decode_path(path: str) -> str:
    """Undo percent-encoding once. Bytes that are not UTF-8 become `\\xe9`, so distinct names stay distinct."""
    return unquote(path, errors="backslashreplace")


def host_of(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None


def _escape(url: str) -> str:
    return quote(_STRAY_PERCENT.sub("%25", url), safe=_AS_WRITTEN, errors="replace")
