"""The names under which the server answers."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from ipaddress import ip_address
from urllib.parse import urlsplit


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_allowed(header: str, names: Iterable[str]) -> bool:
    """Whether a Host header is ours. Another site can point its own name at this server, but not an address."""
    host = _hostname(header)
    if not host or any(character in header for character in "/\\@?# "):
        return False
    try:
        ip_address(host)
    except ValueError:
        return host == "localhost" or any(fnmatchcase(host, _hostname(name)) for name in names)
    return True


def _hostname(text: str) -> str:
    """Of a host, a host and port, or a URL."""
    text = text.strip()
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        _ = parts.port
        return (parts.hostname or "").removesuffix(".").encode("idna").decode()
    except ValueError:
        return ""
