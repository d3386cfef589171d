"""The `filesearch` type: a search's result pages. The hosts in the results belong to others, and are never linked.

Results give the same entries from the JSON answer and from a page's text.
Of the JSON's keys, public clients show `url`, `ip`, `host`, `filename` and `last-modified`; the others are likely
spellings, read when present. The site's markup is unknown, so a row of a page is known only by what it says:

192.0.2.1 · name.py  /directory/  Country · Network  SHA1: …  SHA256: …  text/plain  1.50KB  2026-01-02 03:04:05
"""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field
from selectolax.lexbor import LexborHTMLParser, LexborNode

from listwatch.errors import NotRecognised
from listwatch.extract.base import Extractor, Options
from listwatch.extract.documents.next_link import next_links
from listwatch.extract.documents.parsing import (
    base_url,
    describe,
    looks_like_json,
    parse_html,
    parse_json,
    signature_of,
)
from listwatch.model.entry import Entry
from listwatch.model.page import Extraction, Link, Page
from listwatch.text.dates import find_time
from listwatch.text.digests import parse_digest
from listwatch.text.sizes import parse_size
from listwatch.text.urls import decode_path, host_of, parameter_of, resolve, with_parameter

_SITE = "files.leakix.net"
_HEADING = "file search engine"
_MARKUP = re.compile(r"\s*<")
_NO_RESULTS = re.compile(r"\b(?:(?:no|0) (?:more |matching )?(?:results?|files|matches)|nothing (?:was )?found)\b")
_FAULT = re.compile(r"\b(?:error|invalid|failed|unavailable|maintenance|timed out|too many|rate limit|try again later)")
_FURNITURE = re.compile(r"(?>(?:file search engine|leakix|search|syntax|fields|api|prev(?:ious)?|next|page|[\W\d]+)*)")
_FOOTER = re.compile(r"©|copyright|powered by")


class FilesearchOptions(Options):
    page_param: str | None = Field(default=None, min_length=1)
    """The query parameter that numbers the pages, for a site that shows no next link."""
    first_page: int = Field(default=0, ge=0)
    """The number of the page at `url`, unless `url` holds the parameter itself."""


class FilesearchExtractor(Extractor):
    """A result page of LeakIX's file search, HTML or JSON."""

    Options = FilesearchOptions

    def extract(self, page: Page) -> Extraction:
        if page.link.if_missing == "end" and not page.body:
            return Extraction(window=True)  # The operator's other API ends a list with 204.
        entries, onward = _read(page)
        if not entries:
            return Extraction(window=True)
        links = [Link(url) for url in onward if _origin(url) == _origin(page.url)][:1]
        if not links and self.options.page_param:
            links = [Link(self._next_numbered(page.url), if_missing="end")]
        return Extraction(entries, links, window=True, signature=signature_of(entry.key for entry in entries))

    def _next_numbered(self, url: str) -> str:
        shown = parameter_of(url, self.options.page_param)
        number = int(shown) if re.fullmatch("[0-9]{1,9}", shown) else self.options.first_page
        return with_parameter(url, self.options.page_param, str(number + 1))

    @classmethod
    def options_for_url(cls, url: str) -> dict[str, Any] | None:
        return {"url": url} if host_of(url) == _SITE else None

    @classmethod
    def options_for_page(cls, page: Page) -> dict[str, Any] | None:
        # Rows are known only by their words, and a download page or a manual may have such words by chance.
        if not looks_like_json(page) and _HEADING not in page.text.lower():
            return None
        try:
            cls.read_saved(page)
        except NotRecognised:
            return None
        return {"url": page.link.url or page.url}

    @classmethod
    def read_saved(cls, page: Page) -> Extraction:
        entries, _ = _read(page)
        # Many APIs answer {"status": "success"}.
        if not entries and looks_like_json(page) and parse_json(page).keys() != {"status", "data"}:
            raise NotRecognised("the JSON holds no search results")
        return Extraction(entries, window=True)


def _read(page: Page) -> tuple[list[Entry], list[str]]:
    """The results, and the addresses that the page gives for the next."""
    if looks_like_json(page):
        answer = parse_json(page)
        entries = read_answer(answer)
        following = answer.get("next")
        url = resolve(page.url, following) if isinstance(following, str) and "?" in following else None
        return without_duplicates(entries), [url] if url and url != page.url else []
    text, tree = page.text, parse_html(page)
    is_html = "html" in page.content_type.lower() or _MARKUP.match(text)
    text = flat_text(tree) if is_html else "\n".join(text.replace("\t", "\n").splitlines())
    entries = read_rows(text)
    if not entries and not _is_empty_result(text):
        raise NotRecognised(f"expected file search results, but got {describe(tree)} that shows none")
    return without_duplicates(entries), next_links(tree, page.url, base_url(page, tree)) if entries else []


def _is_empty_result(text: str) -> bool:
    """The site's own page, which says that nothing was found or says nothing at all."""
    lines = [" ".join(line.lower().split()) for line in text.split("\n")]
    if not any(_HEADING in line for line in lines) or any(_FAULT.search(line) for line in lines):
        return False
    if any(_NO_RESULTS.search(line) for line in lines):
        return True
    has_menu = all(any(item in line for line in lines) for item in ("syntax", "fields"))
    return has_menu and all(_FURNITURE.fullmatch(line) or _FOOTER.search(line) for line in lines)


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.scheme, parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")


_WITH_PORT = re.compile(r"\[(.*)\](?::[0-9]+)?|([^:]*):[0-9]+")


def hit_entry(host: str, directory: str, name: str) -> Entry:
    # Result pages show no port, so it can be no part of a file's identity.
    if match := _WITH_PORT.fullmatch(host):
        host = match[1] or match[2] or host
    host = host.lower()
    path = "/".join([*filter(None, directory.split("/")), name])
    return Entry("file", f"{host}/{path}", name, path, host=host)


def without_duplicates(entries: list[Entry]) -> list[Entry]:
    """One entry a key. Of rows that disagree the newest is kept, so that their order is no change."""
    kept: dict[str, Entry] = {}
    for entry in entries:
        known = kept.setdefault(entry.key, entry)
        if known is not entry and _age(entry) > _age(known):
            kept[entry.key] = entry
    return list(kept.values())


def _age(entry: Entry) -> tuple[float, str]:
    return entry.modified.timestamp() if entry.modified else float("-inf"), repr(entry)


_ATTRS = {
    "country": ("country", "country-name"),
    "network": ("network", "organization-name", "organization"),
    "mime": ("mime", "mime-type", "mimetype", "content-type"),
}


def read_answer(answer: Any) -> list[Entry]:
    if not isinstance(answer, dict) or "status" not in answer:
        raise NotRecognised("the JSON is not a search answer: it has no `status`")
    if answer["status"] != "success" or answer.get("error"):
        reason = next((answer[key] for key in ("error", "message", "reason") if answer.get(key)), answer["status"])
        raise NotRecognised(f"the search did not succeed: {ascii(reason)[:120]}")
    items = answer.get("data")
    if items is None and any(value and isinstance(value, list | dict) for value in answer.values()):
        raise NotRecognised("the answer has content, but no `data`")
    if not isinstance(items, list | None):
        raise NotRecognised("the answer's `data` is not a list")
    return [_entry(item) for item in items or []]


def _entry(item: Any) -> Entry:
    fields = {
        key.lower().replace("_", "-"): text
        for key, value in (item.items() if isinstance(item, dict) else ())
        if type(value) in (str, int, float) and (text := str(value).encode(errors="replace").decode().strip())
    }
    url = resolve("", fields.get("url", ""))
    host = fields.get("host") or (url and host_of(url)) or fields.get("ip")
    directory, name = _location(fields, url)
    if not host or not name or not fields.keys() & {"filename", "last-modified"}:
        raise NotRecognised(f"a result has no host and file name: {ascii(item)[:80]}")
    entry = hit_entry(host_of(host) or host, directory, name)
    entry.url = url
    with suppress(ValueError):
        entry.size, entry.size_slack = parse_size(fields.get("size", ""))
    with suppress(ValueError):
        entry.sha1 = parse_digest(fields.get("sha1", ""), "sha1")
    with suppress(ValueError):
        entry.sha256 = parse_digest(fields.get("sha256", ""), "sha256")
    # Not `last-updated`: by its name it moves whenever the engine looks again.
    if time := find_time(fields.get("last-modified", "")):
        entry.modified, entry.modified_slack = time.moment, time.slack
        entry.attrs |= time.attrs
    for attr, keys in _ATTRS.items():
        if value := next((fields[key] for key in keys if key in fields), None):
            entry.attrs[attr] = value
    return entry


def _location(fields: dict[str, str], url: str | None) -> tuple[str, str]:
    """The directory and the name. A URL or a path may be the file's own, or its directory's."""
    folder, _, name = fields.get("filename", "").rpartition("/")
    written = "/" + fields["url"].partition("//")[2].partition("/")[2] if url else ""
    if name and written.endswith(f"/{name}"):
        # The name may hold a "#" or "?" that was never escaped.
        return decode_path(written.removesuffix(name)), name
    path = decode_path(written.partition("?")[0].partition("#")[0])
    path = path if path.strip("/") else fields.get("path") or fields.get("directory") or f"{folder}/"
    directory, _, last = path.rpartition("/")
    if not name or last == name or (url and last and path == decode_path(written) and "." in last):
        return directory, name or last
    return path, name


#: An edge may part two fields, or only style a part of one. It counts as white space for `\s` and `strip`.
EDGE = "\x1f"

_BLOCKS = frozenset(
    """address article aside blockquote br caption dd details div dl dt figure footer form h1 h2 h3 h4 h5 h6 header hr
    li main nav ol p pre section summary table td th tr ul""".split()  # noqa: SIM905
)
_UNSEEN = frozenset({"script", "style", "svg", "template", "select", "button", "textarea", "-comment", None})
_WITHIN_A_WORD = frozenset({"mark", "wbr"})
_SPACE = re.compile(r"[ \t\r\n]+")


def flat_text(tree: LexborHTMLParser) -> str:
    parts = []
    # Our own stack, since a page can nest deeper than Python can recurse.
    stack: list[LexborNode | str | None] = [tree.body and tree.body.child]
    while stack:
        node = stack.pop()
        if node is None or isinstance(node, str):
            parts.append(node or "")
            continue
        stack.append(node.next)
        if node.tag == "-text":
            parts.append(_SPACE.sub(_fold, node.text_content or ""))
        elif node.tag not in _UNSEEN:
            mark = "\n" if node.tag in _BLOCKS else "" if node.tag in _WITHIN_A_WORD else EDGE
            stack += (mark, node.child, mark)
    return "".join(parts)


def _fold(space: re.Match[str]) -> str:
    """Two spaces may be part of a name; a line break in the source is not."""
    return f"{EDGE} " if space[0].strip(" ") else space[0]


_DOT = rf"{EDGE}?\.{EDGE}?"
# Strict enough that neither "1.50KB" nor "04:05:06" is a host.
_HOST = (
    rf"(?:[0-9]{{1,3}}(?:{_DOT}[0-9]{{1,3}}){{3}}|(?:[\w-]{{1,63}}+{_DOT}){{1,20}}[^\W\d][\w-]{{0,62}}+|localhost"
    r"|\[[0-9a-f:.]{2,45}\])(?::[0-9]{1,5})?|(?=[0-9a-f:]{0,35}::|(?:\w{1,4}:){7})[0-9a-f:][0-9a-f:.]{1,44}+"
)
# In a table, the edge of a cell may stand for the dot.
_HEAD = re.compile(
    rf"(?<![\w.:/-])(?P<host>{_HOST})"
    rf"(?:\s*+·\s*+(?P<name>[^/\n]{{1,1000}}+)\s*+| *+[\n{EDGE}]\s*+(?P<cell>[^/\n·]{{1,1000}}+)\s*+(?<=\s))(?=/)",
    re.IGNORECASE,
)
_SHA1 = re.compile(r"(?:SHA-?1\s*+[:=]?\s*+|\b)([0-9a-f]{40})\b", re.IGNORECASE)
_SHA256 = re.compile(r"(?:SHA-?256\s*+[:=]?\s*+|\b)([0-9a-f]{64})\b", re.IGNORECASE)
_DIGEST_LABEL = re.compile(r"SHA-?(?:1|256)\s*+:")
_MIME = re.compile(
    r"\b(?:application|audio|binary|chemical|font|image|inode|message|model|multipart|text|video|x-[\w-]{1,30})"
    r"/[\w.+-]{1,127}(?:; ?\w{1,20}=[\w-]{1,40})?"
)
_SIZE = r"(?<![\w.,])(?P<size>[0-9][0-9,]{0,24}(?:\.[0-9]{1,3})?\s{0,4}(?:[KkMGTP]i?B|B|bytes))\b"
_ANY_SIZE = re.compile(_SIZE)
_ROW_END = re.compile(rf"{_SIZE}[\s·|]*+[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}")
_FIELD_LABEL = re.compile(r"\b(?:country|network|mime|(?:content-)?type|size)\s*+:", re.IGNORECASE)
_EDGES = re.compile(rf"{EDGE}[{EDGE} ]*+")


def read_rows(text: str) -> list[Entry]:
    """The results in a page's text. Raises NotRecognised if it has the remains of a row that cannot be read."""
    # The second is the dot's UTF-8 read as Windows-1252.
    text = text.replace("\u00a0", " ").replace("\u00c2·", "·")
    heads = list(_HEAD.finditer(text))
    ends = [*(head.start() for head in heads), len(text)]
    before = text[: ends[0]].replace(EDGE, " ")
    if _ROW_END.search(before) or (_DIGEST_LABEL.search(before) and _SHA1.search(before) and _SHA256.search(before)):
        raise NotRecognised("a result shows no host, file name and directory")
    entries = [_text_entry(head, text[head.end() : end]) for head, end in zip(heads, ends[1:], strict=True)]
    if entries and not find_time(text[ends[-2] :]) and any(entry.modified for entry in entries):
        raise NotRecognised("the page was cut short: its last result has no time")
    return entries


def _text_entry(head: re.Match[str], tail: str) -> Entry:
    name = _joined(head["name"] or head["cell"])
    length = _directory_length(tail)
    entry = hit_entry(_joined(head["host"]), _joined(tail[:length]), name)
    rest = tail[length:]
    spaced = rest.replace(EDGE, " ")
    if any(len(pattern.findall(spaced)) > 1 for pattern in (_SHA1, _SHA256, _ROW_END)):
        raise NotRecognised(f'the result after "{name[:80]}" shows no host, file name and directory')
    sha1, sha256, mime, time = _SHA1.search(spaced), _SHA256.search(spaced), _MIME.search(spaced), find_time(spaced)
    found = [match for match in (sha1, sha256, mime) if match]
    # A network's name can look like a size, as in "3B Telecom".
    size = _ROW_END.search(spaced) or _ANY_SIZE.search(spaced, min((match.end() for match in found), default=0))
    if not name or not (size or time):
        raise NotRecognised(f'the result "{name[:80]}" shows neither a size nor a time')
    entry.sha1, entry.sha256 = (match[1].lower() if match else None for match in (sha1, sha256))
    if size:
        with suppress(ValueError):
            entry.size, entry.size_slack = parse_size(size["size"])
    if time:
        entry.modified, entry.modified_slack = time.moment, time.slack
        entry.attrs |= time.attrs
    starts = [match.start() for match in (*found, size, _DIGEST_LABEL.search(spaced)) if match]
    country, network = _owner(rest[: min([*starts, time.start] if time else starts)])
    attrs = {"country": country, "network": network, "mime": mime and mime[0]}
    entry.attrs = {key: value for key, value in attrs.items() if value}
    return entry


def _directory_length(tail: str) -> int:
    """Where the directory ends. Other fields may follow on its line, and both it and they may hold slashes."""
    line = tail.partition("\n")[0]
    spaced = line.replace(EDGE, " ")
    stops = [match.start() for match in (_DIGEST_LABEL.search(spaced), _ROW_END.search(spaced)) if match]
    line = line[: min(stops, default=len(line))]
    if line.rstrip().endswith("/") or not (stops or "·" in line):
        return len(line)
    if "·" in line:
        return line.rfind("/", 0, line.rfind("·")) + 1
    return max(spaced.rfind("/ ", 0, len(line)), 0) + 1


def _owner(text: str) -> tuple[str, str]:
    """The country and the network; either may be empty."""
    text = _FIELD_LABEL.sub("", text).strip()
    if "·" in text:
        country, _, network = text.partition("·")
    else:
        # One value alone could be either.
        cells = [cell for cell in re.split("\n" if "\n" in text else EDGE, text) if cell.strip()]
        country, network = cells if len(cells) == 2 else ("", "")
    return _joined(country.strip().rpartition("\n")[2]), _joined(network.strip().partition("\n")[0]).strip("·| ")


def _joined(text: str) -> str:
    return _EDGES.sub(lambda edges: " " if " " in edges[0] else "", text).strip()
