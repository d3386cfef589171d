"""Whether a page is a directory index at all, rather than a menu, a login form or a notice of maintenance."""

import re

from selectolax.lexbor import LexborHTMLParser

from listwatch.extract.sites.directory import words
from listwatch.extract.sites.directory.heading import Heading
from listwatch.extract.sites.directory.markup.records import BlockRows, ListedRow, prose_of

_SAYS_EMPTY = re.compile(
    r"\b(?:0\s+(?:files|items|objects)|files: 0|no (?:files|items)|(?:is|(?:directory|folder)) empty|"
    r"empty (?:directory|folder))\b",
    re.IGNORECASE,
)
_LOGIN_BUTTON = re.compile(r"(?:\w+\s+)?(?:log|sign) ?in(?:\s+\w+)?", re.IGNORECASE)
_TROUBLE = re.compile(
    r"\b(?:maintenance|unavailable|not available|temporar(?:y|ily)|try again|(?:right|be) back|back (?:soon|shortly)|"
    r"errors?|failed|could not|cannot|unable|denied|forbidden|not found|(?:log|sign) ?in|password|captcha|"
    r"loading|javascript|too many|offline|checking your|just a moment)\b",
    re.IGNORECASE,
)
_FETCHES = re.compile(r"\bfetch\(|XMLHttpRequest|\$\.(?:get|ajax)")


def is_listing(chosen: list[BlockRows], readings: list[BlockRows], heading: Heading) -> bool:
    """Whether the page gives enough signs that the chosen blocks' rows are those of a directory."""
    main, count = chosen[0], len(chosen[0].rows)
    dated, sized = 2 * main.dated > count, 2 * main.sized > count
    mostly_unnamed = 2 * main.named < count
    if mostly_unnamed:
        return (dated and heading.announces) or (sized and any(reading.header for reading in readings))
    verdict = _verdict_of_frame(main, readings, heading, dated=dated, sized=sized, several=count > 3)
    if verdict is not None:
        return verdict
    return _rows_speak_for_themselves([row for reading in chosen for row in reading.rows], len(prose_of(readings)))


def is_listing_with_any_rows(main: BlockRows, readings: list[BlockRows], heading: Heading) -> bool:
    """Whether the page would be a listing with any number of named rows like the main block's, whatever their names."""
    count = len(main.rows)
    dated, sized = main.dated == count, main.sized == count
    return bool(_verdict_of_frame(main, readings, heading, dated=dated, sized=sized, several=False))


def _verdict_of_frame(
    main: BlockRows, readings: list[BlockRows], heading: Heading, *, dated: bool, sized: bool, several: bool
) -> bool | None:
    """Whether the title, header, link to the parent and columns show a listing. None if they leave it to the names."""
    prose = prose_of(readings)
    has_parent = any(reading.has_parent for reading in readings)
    has_header = any(reading.header for reading in readings)
    if dated and (sized or has_parent or has_header or heading.path is not None):
        return True
    is_well_attested = main.has_frame or main.sized or (heading.announces and several)
    if not is_well_attested and _speaks_of_trouble(prose, heading):
        return False
    if heading.announces or main.header or (has_header and sized):
        return True
    if _speaks_of_trouble([heading.title], heading):
        return False
    # Go's file server shows the names and nothing else.
    is_bare_text = main.block.tag == "pre" and not prose and not heading.title
    if has_parent or (heading.path is not None and main.is_list) or is_bare_text:
        return True
    return None


def _rows_speak_for_themselves(rows: list[ListedRow], other_lines: int) -> bool:
    """Without any frame, the rows must be unlike the links of an ordinary page, and be much of the page."""
    telling = sum(map(_is_unlike_a_page, rows))
    # A link that only ends in a slash counts neither way.
    neutral = sum(row.is_directory and not _is_unlike_a_page(row) for row in rows)
    if not telling or 2 * telling <= len(rows) - neutral:
        return False
    files = sum(not row.is_directory for row in rows)
    mostly_dated = 2 * sum(bool(row.cells.times) for row in rows) > len(rows)
    mostly_sized = 2 * sum(row.cells.sized for row in rows) > files
    if mostly_dated or mostly_sized:
        return other_lines < 10 + 2 * len(rows)
    return telling > max(2, other_lines)


def _is_unlike_a_page(row: ListedRow) -> bool:
    """Whether the row is plainly a file or a folder of this site."""
    if not row.target.own_host:
        return False
    if row.is_directory:
        return bool(row.marks or row.cells.says_directory or row.target.has_known_key)
    return words.is_file_name(row.target.name)


def is_empty_listing(tree: LexborHTMLParser, readings: list[BlockRows], heading: Heading) -> bool:
    """Whether a page without rows is the index of an empty directory.

    That removes all that was known, so the page must show a list's frame and nothing that hints at a fault.
    """
    prose = prose_of(readings)
    frames = [reading for reading in readings if reading.has_frame]
    saying_empty = [text for text in prose if _SAYS_EMPTY.search(text)]
    is_titled = heading.announces or heading.path is not None
    messages = [text for text in prose if not (saying_empty and _LOGIN_BUTTON.fullmatch(text))]
    if _speaks_of_trouble([heading.title, *messages], heading) or any(reading.outside for reading in readings):
        return False
    if saying_empty and (frames or is_titled) and not tree.css_first("input[type=password]"):
        count_may_be_filled_in = any(re.search(r"\b0\b", text) for text in saying_empty) and _has_loader(tree)
        return not count_may_be_filled_in
    framed_lists = [frame for frame in frames if frame.is_list]
    if any(frame.prose for frame in framed_lists) or _has_loader(tree):
        return False
    has_parent_row = any(frame.has_parent for frame in framed_lists)
    if has_parent_row and (is_titled or heading.names_directory or any(frame.header for frame in frames)):
        return True
    has_list = any(reading.is_list or reading.has_parent for reading in readings)
    says_more = any(not heading.is_repeated_by(text) and not words.SERVER.search(text) for text in prose)
    return is_titled and has_list and not says_more and not tree.css_first("script[src]")


def _has_loader(tree: LexborHTMLParser) -> bool:
    """Whether a script of the page fetches something, which may be its rows."""
    return any(_FETCHES.search(script.text()) for script in tree.css("script"))


def _speaks_of_trouble(texts: list[str], heading: Heading) -> bool:
    # A directory may itself be called "maintenance".
    own = {word.lower() for word in _TROUBLE.findall(heading.own_words)}
    return any(word.lower() not in own for text in texts for word in _TROUBLE.findall(text))
