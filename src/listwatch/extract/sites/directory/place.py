"""Where a directory is, and what a link on its page may lead to: by its path, or by a value in its query."""

import base64
import html
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import SplitResult, quote, unquote_plus, urlsplit

from listwatch.extract.sites.directory import words
from listwatch.extract.sites.directory.index import is_name
from listwatch.text.urls import decode_path, resolve

#: A name that needs no resolving against the page's address.
PLAIN_SEGMENT = r"(?>(?:[A-Za-z0-9_.~+@,=()!$*'-]++|%[0-9a-fA-F]{2})+)"
_PLAIN_HREF = re.compile(rf"(?:\./)?((?>(?:{PLAIN_SEGMENT}|&)+))(/?)")
INDEX_FILE = re.compile(r"(?:index|default)\.(?:s?html?|php|aspx?|cgi|json)", re.IGNORECASE)
_SESSION = re.compile(r";jsessionid=[^/]*", re.IGNORECASE)
_UNDECODED = re.compile(r"\\x[0-9a-f]{2}|[^!-~]|\?")
_RESERVED = re.compile("[:?#]")
_NOT_A_FILE = ("#", "?", "mailto:", "tel:", "javascript:", "magnet:")
_NOWHERE = "http://unknown.invalid"
_MAX_PARAMETERS = 12


def directory_url(url: str) -> str:
    """The URL, ending in a slash, of the directory that is listed at `url`."""
    bare = url.partition("?")[0]
    start, _, last = bare.rpartition("/")
    is_page = start.count("/") > 1 and (INDEX_FILE.fullmatch(last) or words.PAGE_EXTENSION.search(last))
    return (start if is_page else bare.removesuffix("/")) + "/"


def segments(path: str) -> list[str]:
    return [part for part in path.split("/") if part not in ("", ".")]


def url_segments(url: str) -> list[str]:
    return [decode_path(part) for part in segments(urlsplit(url).path)]


def ends_with(shown: list[str], wanted: list[str]) -> bool:
    """Whether a path in a title ends in the wanted names, however the server garbled them."""
    return len(shown) >= len(wanted) and all(map(_same_name, reversed(shown), reversed(wanted)))


def _same_name(shown: str, name: str) -> bool:
    """Whether a page shows the name, though perhaps escaped, in another encoding or with other spaces."""
    if shown == name and "%" not in name:
        return True
    if "\ufffd" in shown or "\\x" in name or "\\x" in decode_path(shown):
        return _UNDECODED.sub("", decode_path(shown)) == _UNDECODED.sub("", name)
    spellings = (name, decode_path(name), html.unescape(name), name.encode().decode("cp1252", "replace"))
    return any("".join(a.split()) == "".join(b.split()) for a in (shown, decode_path(shown)) for b in spellings)


def query_paths(query: str) -> Iterator[tuple[str, list[str], bool]]:
    """Each way to read a parameter as a path, the last parameter first: its key, its names, and its last slash."""
    for parameter in reversed(re.split("[&;]", query)[:_MAX_PARAMETERS]):
        key, equals, value = parameter.partition("=")
        if not equals or "/" in key:
            key, value = "", parameter
        if not words.OTHER_KEY.fullmatch(key) and not (value.isdecimal() and words.PAGING_KEY.fullmatch(key)):
            for path in dict.fromkeys(_decodings(value)):
                yield key, segments(path.replace("\\", "/")), path.endswith("/")


def _decodings(value: str) -> Iterator[str]:
    """What a parameter's value may stand for: escaped once or twice, in base64 or in hex."""
    once = decode_path(value)
    yield decode_path(value.replace("+", " "))
    yield once
    yield unquote_plus(once, errors="backslashreplace")
    padded = once.rstrip("=") + "=" * (-len(once.rstrip("=")) % 4)
    with suppress(ValueError):
        if (text := base64.b64decode(padded, b"-_", validate=True).decode()).isprintable():
            yield from (text, unquote_plus(text, errors="backslashreplace"))
    with suppress(ValueError):
        if (text := bytes.fromhex(once).decode()).isprintable():
            yield text


@dataclass(slots=True)
class Target:
    """One reading of where a link leads."""

    name: str
    #: The directories above it, as far as the link tells.
    parents: tuple[str, ...]
    url: str
    #: The address is a directory's.
    slash: bool = False
    #: By its path it lies directly in the page's directory.
    inside: bool = False
    own_host: bool = True
    #: The query parameter that holds the name; None where the path does.
    key: str | None = None
    #: It is the page's own directory, or one above.
    above: bool = False
    has_query: bool = False

    @property
    def folder(self) -> tuple[object, ...]:
        """Where the link leads, but for its name."""
        return self.own_host, self.key, self.parents

    @property
    def has_known_key(self) -> bool:
        return bool(self.key and (words.DIRECTORY_KEY.fullmatch(self.key) or words.FILE_KEY.fullmatch(self.key)))


class Place:
    """Where a page is, and so where its links lead.

    `url`, `directory` and `base` are empty for a saved page that does not record its address.
    """

    def __init__(self, url: str, directory: str, base: str, shown_path: str | None) -> None:
        self.url = url
        self.directory = directory
        self._shown = None if shown_path is None else tuple(segments(shown_path))
        self.path = tuple(url_segments(directory)) if directory else self._shown or ()
        own = urlsplit(url)
        self._host = urlsplit(directory).hostname
        self._own_queries = [(key, path) for key, path, _ in query_paths(own.query)]
        self._plain = base == directory
        self._base = base or _NOWHERE + "/" + "".join(f"{part}/" for part in self.path)
        # A link that is only a query stays on this very script.
        self._script = url.partition("?")[0] if url and base == directory else self._base

    def address(self, href: str) -> str | None:
        """The link's absolute form; None for one that stays on the page or is not for the web."""
        href = href.strip()
        return resolve(self._script if href[:1] == "?" else self._base, href) if href[:1] not in ("", "#") else None

    def targets(self, href: str, label: str) -> list[Target]:
        """What the link may name, the plainest reading first. Its text tells which is meant."""
        if href.endswith(("%2F", "%2f")) and "?" not in href:
            # A script that escapes a directory's whole name escapes its slash too.
            href = f"{href[:-3]}/"
        if self._plain and (plain := _PLAIN_HREF.fullmatch(href)) and is_name(name := decode_path(plain[1])):
            return [Target(name, self.path, self.directory + plain[1] + plain[2], bool(plain[2]), inside=True)]
        url = self.address(_escaped(href, label))
        if not url:
            return []
        parts = urlsplit(url)
        own_host = self._host in (None, parts.hostname)
        found = [] if href.lstrip()[:1] == "?" else list(self._by_path(parts, href, own_host))
        if parts.query and not words.CHANGES_SITE.search(f"?{parts.query}"):
            for key, path, slash in query_paths(parts.query):
                if not path or is_name(path[-1]) or path[-1] == "..":
                    above = not path or path[-1] == ".." or self._is_above(key, path)
                    name = path[-1] if path else ""
                    target = Target(name, tuple(path[:-1]), _known(url), slash, own_host=own_host, has_query=True)
                    target.key, target.above = key, above
                    found.append(target)
        return found

    def paths_under(self, key: str | None) -> list[tuple[str, ...]]:
        """The readings of the page's own value for a parameter."""
        return [tuple(path) for own_key, path in self._own_queries if own_key == key]

    def _is_above(self, key: str, path: list[str]) -> bool:
        return any(tuple(path) == own[: len(path)] for own in self.paths_under(key))

    def _by_path(self, parts: SplitResult, href: str, own_host: bool) -> Iterator[Target]:
        path = _SESSION.sub("", parts.path)
        written = segments(path)
        names = tuple(decode_path(part) for part in written)
        url = _known(parts._replace(path=path).geturl())
        readings = [(len(names), path.endswith("/"))]
        # "sub/index.html" is how a static site links a directory, and "a.zip/download" how some sites link a file.
        if len(names) > 1 and (names[-1] == "download" or INDEX_FILE.fullmatch(names[-1])) and not parts.query:
            readings.append((len(names) - 1, names[-1] != "download"))
        for length, slash in readings:
            parents, name = names[: max(length - 1, 0)], names[length - 1] if length else ""
            target = Target(name, parents, url, slash, own_host=own_host, has_query=bool(parts.query))
            # A proxy that strips a prefix leaves the server's own path in links that start with a slash.
            starts = (self.path, self._shown) if href.startswith(("/", "http")) else (self.path,)
            target.inside = parents in starts and bool(name) and (own_host or bool(parents))
            is_on_own_path = any(start and names[:length] == start[:length] for start in starts)
            target.above = not name or (own_host and not target.inside and is_on_own_path)
            if target.inside and self.directory:
                target.url = self.directory + "/".join(written[length - 1 :]) + ("/" if path.endswith("/") else "")
            if not name or is_name(name):
                yield target


def _known(url: str) -> str:
    """The address without the made-up host that stands in for a saved page's."""
    return url.removeprefix(_NOWHERE)


def _escaped(href: str, label: str) -> str:
    """Some servers copy a name into its link as it is, where ":", "?" and "#" would mean something else."""
    start, _, last = href.removesuffix("/").rpartition("/")
    needs_escaping = last == label.removesuffix("/") and _RESERVED.search(last) and not href.startswith(_NOT_A_FILE)
    if not needs_escaping:
        # Browsers read a backslash as a slash, and listers on Windows rely on that.
        return href if "\\" in label else href.replace("\\", "/")
    return href if "//" in start or "?" in start else quote(href, errors="replace")
