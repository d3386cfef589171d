"""Results in a page's text. The site's markup is unknown, so a row is known only by what it says:

192.0.2.1 · name.py  /directory/  Country · Network  SHA1: …  SHA256: …  text/plain  1.50KB  2026-01-02 03:04:05
"""

import re
from contextlib import suppress

from listwatch.errors import NotRecognised
from listwatch.extract.filesearch.flat_text import EDGE
from listwatch.extract.filesearch.hit import hit_entry
from listwatch.extract.shown_times import find_time
from listwatch.model.entry import Entry
from listwatch.model.sizes import parse_size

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
    """Raises NotRecognised if the text has the remains of a row that cannot be read."""
    # The second is the dot's UTF-8 read as Windows-1252.
    text = text.replace("\u00a0", " ").replace("\u00c2·", "·")
    heads = list(_HEAD.finditer(text))
    ends = [*(head.start() for head in heads), len(text)]
    before = text[: ends[0]].replace(EDGE, " ")
    if _ROW_END.search(before) or (_DIGEST_LABEL.search(before) and _SHA1.search(before) and _SHA256.search(before)):
        raise NotRecognised("a result shows no host, file name and directory")
    entries = [_entry(head, text[head.end() : end]) for head, end in zip(heads, ends[1:], strict=True)]
    if entries and not find_time(text[ends[-2] :]) and any(entry.modified for entry in entries):
        raise NotRecognised("the page was cut short: its last result has no time")
    return entries


def _entry(head: re.Match[str], tail: str) -> Entry:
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
