"""The pages of nginx and Apache as they come, read by pattern and without a DOM.

Most pages of a large crawl are of these few forms. A page that departs from its form anywhere is left to the general
reader, and tests hold that both give the same rows.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import compress
from operator import not_

from listwatch.extract.sites.directory.heading import heading_of
from listwatch.extract.sites.directory.index import IndexPage, Rows, is_name
from listwatch.extract.sites.directory.markup.labels import read_label
from listwatch.extract.sites.directory.place import PLAIN_SEGMENT, Target
from listwatch.model.page import Page
from listwatch.text.sizes import parse_sizes
from listwatch.text.urls import decode_path

#: A pattern holds the interpreter's lock while it runs, so a long list is matched in pieces of this many characters.
_PIECE = 128 * 1024

_START = (
    r"(?:<!DOCTYPE [^<>]*>\s*)?<html>\s*<head>\s*(?:<meta [^<>]*>\s*)*<title>(?P<title>Index of /[^<>]*)</title>\s*"
    r"(?:<style[^<>]*>[^<]*</style>\s*)?</head>\s*<body(?: bgcolor=\"white\")?>\s*<h[12]>(?P=title)</h[12]>\s*"
)
_END = r"\s*(?:<address>[^<>]*</address>\s*)?</body>\s*</html>\s*"
# Groups: the name as the link has it, its slash, and the link's text if that is anything else.
_LINK = rf'<a href="(?:\./)?((?:{PLAIN_SEGMENT}|&amp;)++)(/?)">(?:\1\2(?=<)|([^<>\n]+))</a>'
_DAY = r"(?:\d\d-[A-Z][a-z][a-z]-[12]\d{3}|[12]\d{3}-(?:\d\d|[A-Z][a-z][a-z])-\d\d)"
_TIME = rf"({_DAY} (?:[01]\d|2[0-3]):\d\d(?::\d\d)?)"
_MONTHS = {name: f"{n:02}" for n, name in enumerate(re.findall("...", "JanFebMarAprMayJunJulAugSepOctNovDec"), 1)}
_SIZE = r"(-|[1-9]\d{0,17}|0|\d{1,4}(?:\.\d)?[KMGT])"
_ICON = (
    r'<img src="/icons/(?:(?!dir|folder)[a-z0-9]+\.gif" alt="\[(?!DIR)[A-Z ]{3}\]"'
    r'|folder\.gif" alt="\[DIR\]"(?=[^\n]*/">))>'
)
_SORT_LINK = r'<a href="\?C=[NMSD];O=[AD]">{}</a>'
_HEADINGS = ("Name", "Last modified", "Size", "Description")
_ANY_ICON = r'<img src="/icons/(?:blank|back)\.gif" alt="[^"<>]*">'
_TO_PARENT = r'<a href="/[^"<>]*">Parent Directory</a> *'
_RULE = r'\s*<tr><th colspan="5"><hr></th></tr>'


@dataclass(frozen=True, slots=True)
class _Form:
    #: The page up to its first row; one row, which is a line; and the rest of the page, which starts with `stop`.
    start: re.Pattern[str]
    row: re.Pattern[str]
    stop: str
    end: re.Pattern[str]


def _form(start: str, row: str, stop: str, end: str) -> _Form:
    rows = re.compile(rf"^{row}\r?\n", re.MULTILINE | re.ASCII)
    return _Form(re.compile(_START + start), rows, stop, re.compile(re.escape(stop) + end + _END))


@lru_cache(maxsize=1)
def _forms() -> list[_Form]:
    nginx = _form(r'<hr><pre><a href="\.\./">\.\./</a>\r?\n', rf"{_LINK} +{_TIME} +{_SIZE}", "</pre>", "<hr>")
    apache_text = _form(
        rf"<pre>{_ANY_ICON} {' +'.join(map(_SORT_LINK.format, _HEADINGS))}<hr>(?:{_ANY_ICON} {_TO_PARENT}- *\n)?",
        rf"{_ICON} {_LINK} +{_TIME} +{_SIZE} *",
        "<hr></pre>",
        "",
    )
    apache_table = _form(
        rf'<table>\s*<tr><th valign="top">{_ANY_ICON}</th><th>{"</th><th>".join(map(_SORT_LINK.format, _HEADINGS))}'
        rf'</th></tr>{_RULE}\n(?:<tr><td valign="top">{_ANY_ICON}</td><td>{_TO_PARENT}</td><td>&nbsp;</td>'
        r'<td align="right">  - </td><td>&nbsp;</td></tr>\n)?',
        rf'<tr><td valign="top">{_ICON}</td><td>{_LINK} *</td><td align="right">{_TIME} *</td>'
        rf'<td align="right"> *{_SIZE} ?</td><td>&nbsp;</td></tr>',
        '   <tr><th colspan="5"><hr></th></tr>',
        r"\s*</table>",
    )
    return [nginx, apache_text, apache_table]


def read_stock(page: Page, directory: str) -> IndexPage | None:
    """None unless the whole page has one of the forms, and lists something."""
    if page.url.partition("?")[0] != directory or page.link.data.get("lister"):
        return None
    text = page.text
    for form in _forms():
        if start := form.start.match(text):
            stop = text.rfind(form.stop)
            if stop <= start.end() or not form.end.fullmatch(text, stop):
                return None
            rows = _rows(form, text, start.end(), stop, directory)
            title = " ".join(html.unescape(start["title"]).split())
            return IndexPage(rows, heading_of([title], directory).path) if rows else None
    return None


def _rows(form: _Form, text: str, start: int, stop: int, directory: str) -> Rows | None:
    rows = Rows.of(())
    for piece in _pieces(text, start, stop):
        lines = form.row.findall(piece)
        if len(lines) != piece.count("\n") or not piece.endswith("\n"):
            return None
        try:
            rows.extend(_columns(lines, directory))
        except ValueError:
            return None
    return rows if len(set(rows.name)) == len(rows.name) else None


def _columns(lines: list[tuple[str, ...]], directory: str) -> Rows:
    """Raises ValueError for a row that is not as the server writes it."""
    segments, slashes, labels, times, shown_sizes = map(list, zip(*lines, strict=True))
    names = segments.copy()
    as_written = "/".join(["", *compress(segments, map(not_, labels)), ""])
    if any(map(as_written.__contains__, ("%", "&", "/./", "/../"))):
        raise ValueError("a link's text is its address, though that has an escape or is no name")
    for position in compress(range(len(lines)), labels):
        segments[position] = segments[position].replace("&amp;", "&")
        names[position] = _name(segments[position], slashes[position], labels[position])
    are_directories = list(map(bool, slashes))
    for position in compress(range(len(lines)), slashes):
        segments[position], shown_sizes[position] = segments[position] + "/", "0"
    sizes, slacks = parse_sizes(shown_sizes)
    return Rows(
        names,
        [directory + segment for segment in segments],
        are_directories,
        [None if slash else size for size, slash in zip(sizes, slashes, strict=True)],
        slacks,
        _moments(times),
        [0 if time[-6] == ":" else 60 for time in times],
        [None] * len(lines),
    )


def _pieces(text: str, start: int, stop: int) -> Iterator[str]:
    while start < stop:
        end = text.find("\n", start + _PIECE, stop) + 1 or stop
        yield text[start:end]
        start = end


def _name(segment: str, slash: str, label: str) -> str:
    """The name in a link whose text differs from its address. Raises ValueError unless the text spells it."""
    name, shown = decode_path(segment), html.unescape(label)
    is_cut = name == segment and len(shown) > 8 and shown.endswith("..>") and name.startswith(shown[:-3])
    if is_name(name) and (shown == name + slash or (is_cut and ".." not in name)):
        return name
    read = read_label([shown.strip()], [Target(name, (), "")])
    if not is_name(name) or not read or read.before or read.after not in ("", slash):
        raise ValueError(label)
    return name


def _moments(times: list[str]) -> list[datetime | None]:
    """Raises ValueError. Only the month may be a word, and only "02-Jan-2025" starts with the day."""
    times = [f"{it[7:11]}-{_MONTHS.get(it[3:6])}-{it[:2]}{it[11:]}Z" if it[2] == "-" else f"{it}Z" for it in times]
    try:
        return list(map(datetime.fromisoformat, times))
    except ValueError:
        return [datetime.fromisoformat(it.replace(it[5:8], _MONTHS.get(it[5:8], it[5:8]))) for it in times]
