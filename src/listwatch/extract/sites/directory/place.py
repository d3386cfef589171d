"""Where a directory is: which links lead into it, and whether a page is its own."""

import html
import re
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from listwatch.extract.sites.directory.index import Row, is_name
from listwatch.text.urls import decode_path, resolve

_PLAIN_HREF = re.compile(r"(?:\./)?((?:[\w.~+@,=()!$*&'-]|%[0-9a-fA-F]{2})++)(/?)", re.ASCII)
_INDEX_FILE = re.compile(r"(?<=/)(?:index|default)\.(?:s?html?|php|aspx?|cgi|json)$", re.IGNORECASE)
_SESSION = re.compile(r";jsessionid=[^/]*", re.IGNORECASE)
_UNDECODED = re.compile(r"\\x[0-9a-f]{2}|[^!-~]|\?")
_RESERVED = re.compile("[:?#]")
_NOT_A_FILE = ("#", "?", "mailto:", "tel:", "javascript:", "magnet:")
_NOWHERE = "http://unknown.invalid"


def directory_url(url: str) -> str:
    """The URL, ending in a slash, of the directory that is listed at `url`."""
    bare = url.partition("?")[0]
    return _INDEX_FILE.sub("", bare).removesuffix("/") + "/"


def segments(path: str) -> list[str]:
    return [part for part in path.split("/") if part not in ("", ".")]


def url_segments(url: str) -> list[str]:
    return [decode_path(part) for part in segments(urlsplit(url).path)]


def ends_with(shown: list[str], wanted: list[str]) -> bool:
    """Whether a path in a title ends in the wanted names, however the server garbled them."""
    return len(shown) >= len(wanted) and all(map(_same_name, reversed(shown), reversed(wanted)))


def _same_name(shown: str, name: str) -> bool:
    if "\ufffd" in shown or "\\x" in name or "\\x" in decode_path(shown):
        return _UNDECODED.sub("", decode_path(shown)) == _UNDECODED.sub("", name)
    spellings = (name, decode_path(name), html.unescape(name), name.encode().decode("cp1252", "replace"))
    return any("".join(a.split()) == "".join(b.split()) for a in (shown, decode_path(shown)) for b in spellings)


@dataclass(slots=True)
class Target:
    """Where a link leads."""

    row: Row
    #: The link is to something directly in the directory, on the page's own host.
    inside: bool
    #: Though not `inside`, the path matches: the server names itself otherwise, or keeps files under another prefix.
    alias: bool = False
    has_query: bool = False


class Place:
    """`directory` and `base` are empty for a saved page that does not record its address."""

    def __init__(self, directory: str, base: str, shown_path: str | None) -> None:
        self.directory = directory
        self._shown = None if shown_path is None else segments(shown_path)
        self._path = url_segments(directory) if directory else self._shown or []
        self._host = urlsplit(directory).hostname
        self._plain = base == directory
        self._base = base or _NOWHERE + "/" + "".join(f"{part}/" for part in self._path)

    def target(self, href: str, label: str) -> Target | None:
        """None for a link that names nothing, such as a sort link or one to the parent."""
        if self._plain and (plain := _PLAIN_HREF.fullmatch(href)):
            name = decode_path(plain[1])
            return (
                Target(Row(name, self.directory + plain[1] + plain[2], bool(plain[2])), True) if is_name(name) else None
            )
        url = resolve(self._base, self._escaped(href, label))
        if not url or href.strip()[:1] in ("", "?", "#"):
            return None
        parts = urlsplit(url)
        path = _SESSION.sub("", parts.path)
        *above, last = segments(path) or [""]
        parents, name = [decode_path(part) for part in above], decode_path(last)
        if not is_name(name) or [*parents, name] == self._path:
            return None
        is_directory = path.endswith("/")
        own_host = self._host in (None, parts.hostname)
        # A proxy that strips a prefix leaves the server's own path in links that start with a slash.
        here = parents == self._path or (parents == self._shown and href.startswith(("/", "http")))
        row = Row(name, self.directory + last + "/" * is_directory, is_directory)
        if not self.directory and not url.startswith(_NOWHERE):
            row.url = url
        # Nexus lists /browse/repo/a/ with links to /repository/repo/a/file.
        moved = own_host and not here and not is_directory and bool(parents) and parents[-1:] == self._path[-1:]
        if moved:
            row.url = parts._replace(path=path, query="").geturl() if self.directory else row.url
        return Target(row, here and own_host, (here and bool(parents)) or moved, bool(parts.query))

    def _escaped(self, href: str, label: str) -> str:
        """Some servers copy a name into its link as it is, where ":", "?" and "#" would mean something else."""
        start, _, last = href.removesuffix("/").rpartition("/")
        if last != label.removesuffix("/") or href.startswith(_NOT_A_FILE) or not _RESERVED.search(href):
            return href
        return href if "//" in start else quote(href, errors="replace")
