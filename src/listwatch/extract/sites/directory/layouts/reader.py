"""Reading a site's HTML indexes fast, with the result that the general reader would give.

Rows of a known shape are read by pattern. The general reader gets what is left: the page's frame, the rows of other
shapes, and a few of the matched rows as witnesses. If it reads a witness otherwise, or its reading could depend on the
rows that were left out, it gets the whole page. A frame that it has read before, around the same shapes, is not read
again.
"""

import re
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import urlsplit

from listwatch.errors import NotRecognised
from listwatch.extract.sites.directory.index import IndexPage, Rows
from listwatch.extract.sites.directory.layouts.learning import Example, examples_of
from listwatch.extract.sites.directory.layouts.matched import MatchedPage
from listwatch.extract.sites.directory.layouts.shapes import RowPattern
from listwatch.extract.sites.directory.markup.reader import HtmlReading, read_html
from listwatch.extract.sites.directory.markup.recognition import is_listing_with_any_rows
from listwatch.model.page import Page

#: With more unread links than this, shapes are first learned from the two ends of the page.
_MANY_LINKS = 600
_ROWS_AT_EACH_END = 100
_ROUNDS_OF_LEARNING = 5
#: About how many of a page's rows are taken as examples.
_ROWS_LEARNED_FROM = 30
#: Limits on learning, for a site whose rows are all different.
_MAX_SHAPES, _MAX_FILLINGS, _MAX_FRAMES, _MAX_FRUITLESS_ROWS = 8, 200, 256, 2000

_SIMPLE_PATH = re.compile(r"[\w/.+~-]*", re.ASCII)
#: Stand for the directory's path, and for the link to its parent, in a frame that is kept.
_OWN_PATH, _PARENT_LINK = "\0own\0", "\0parent\0"


class _KnownFrame(NamedTuple):
    """What the general reader made of a frame."""

    #: It has no rows, and `_OWN_PATH` in its shown path.
    page: IndexPage
    #: These two are as in `BlockRows`.
    size_is_headed: bool
    directory_sizes: frozenset[int | None]


class LayoutReader:
    """Keeps what it learns of one site, which only ever changes how long a page takes."""

    def __init__(self) -> None:
        self._pattern = RowPattern({})
        self._seen_once: set[Example] = set()
        self._fruitless_rows = 0
        self._frames: dict[Hashable, _KnownFrame] = {}

    def read(self, page: Page, directory: str) -> IndexPage:
        """As `read_html`. Raises NotRecognised."""
        matched = self._match(page, directory)
        if matched.is_usable and (index := self._read_matched(page, directory, matched)):
            return index
        reading = read_html(page, directory)
        self._learn(reading, page.text, matched)
        return reading.index

    def _match(self, page: Page, directory: str) -> MatchedPage:
        matched = MatchedPage(self._pattern.match(page.text))
        for _ in range(_ROUNDS_OF_LEARNING):
            if matched.links_left() <= _MANY_LINKS:
                break
            known, excerpt = self._pattern, _both_ends(matched.reduced())
            with suppress(NotRecognised):
                self._learn(read_html(page, directory, excerpt), excerpt, matched)
            if self._pattern is known:
                break
            matched = MatchedPage(self._pattern.match(page.text))
        return matched

    def _read_matched(self, page: Page, directory: str, matched: MatchedPage) -> IndexPage | None:
        """None if the general reader must read the whole page."""
        path = _simple_path(page, directory)
        frame = None if path is None else _frame_of(matched, path)
        if path is not None and (known := self._frames.get(frame)):
            if not known.size_is_headed and matched.sizes_may_be_counts():
                return None
            if not matched.set_aside_sizes(known.directory_sizes):
                shown_path = known.page.shown_path and known.page.shown_path.replace(_OWN_PATH, path)
                return replace(known.page, rows=matched.rows_in(directory), shown_path=shown_path, problems=[])
        reading = self._read_reduced(page, directory, matched)
        if reading and matched.set_aside_sizes(reading.chosen[0].directory_sizes):
            reading = self._read_reduced(page, directory, matched)
        rows = reading and matched.merged_into(reading.index.rows)
        if not reading or not rows:
            return None
        if frame and path is not None and _is_only_a_frame(reading, matched, directory, rows):
            self._keep_frame(frame, path, reading)
        return replace(reading.index, rows=rows)

    def _read_reduced(self, page: Page, directory: str, matched: MatchedPage) -> HtmlReading | None:
        text = matched.reduced()
        try:
            reading = read_html(page, directory, text)
        except NotRecognised:
            return None
        self._learn(reading, text, matched)
        if not _reads_each_row_alone(reading):
            return None
        return reading if reading.chosen[0].size_is_headed or not matched.sizes_may_be_counts() else None

    def _keep_frame(self, frame: Hashable, path: str, reading: HtmlReading) -> None:
        shown_path = reading.index.shown_path
        if shown_path and path:
            if path not in shown_path:
                return
            shown_path = shown_path.replace(path, _OWN_PATH)
        if len(self._frames) >= _MAX_FRAMES:
            self._frames = {}
        index = replace(reading.index, rows=Rows.of(()), shown_path=shown_path)
        main = reading.chosen[0]
        self._frames[frame] = _KnownFrame(index, main.size_is_headed, main.directory_sizes)

    def _learn(self, reading: HtmlReading, text: str, matched: MatchedPage) -> None:
        """Learn the shapes of the rows that were not matched. A shape counts once a second row has it."""
        if self._fruitless_rows > _MAX_FRUITLESS_ROWS or not _reads_each_row_alone(reading):
            return
        main = reading.chosen[0]
        rows = [row for row in main.rows if row.target.name not in matched.names]
        if not rows:
            return
        if len(rows) > _ROWS_LEARNED_FROM:
            rows = [*rows[:2], *rows[2 : -2 : len(rows) // _ROWS_LEARNED_FROM], *rows[-2:]]
        shapes = dict(self._pattern.shapes)
        for example in examples_of(rows, main, text):
            if example not in self._seen_once:
                self._seen_once.add(example)
                continue
            known = shapes.get(example.shape) or (frozenset(),) * len(example.fillings)
            has_room = example.shape in shapes or len(shapes) < _MAX_SHAPES
            if has_room and sum(map(len, known)) < _MAX_FILLINGS:
                shapes[example.shape] = tuple(ways | {way} for ways, way in zip(known, example.fillings, strict=True))
        if shapes == self._pattern.shapes:
            self._fruitless_rows += len(rows)
        else:
            self._pattern, self._fruitless_rows = RowPattern(shapes), 0


def _reads_each_row_alone(reading: HtmlReading) -> bool:
    """Whether more rows of the same shapes would leave the general reader's view of the list as it is."""
    if len(reading.chosen) != 1 or reading.chosen[0].relabelled:
        return False
    main, own_path = reading.chosen[0], reading.place.path
    if not main.size_column_is_certain or not is_listing_with_any_rows(main, reading.readings, reading.heading):
        return False
    has_overruled_mark = any(row.marks and not row.is_directory for row in main.rows)
    # What is listed below a subdirectory counts only if that has no row.
    has_subdirectory = any(row.is_directory and row.target.inside for row in main.rows)
    elsewhere = [row.target for row in main.rows if not row.target.inside and row.target.key is None]
    may_unfold = has_subdirectory and any(target.parents[: len(own_path)] == own_path for target in elsewhere)
    lists_a_tree = any(row.shows_path for row in main.rows) or "/" in "".join(reading.index.rows.name)
    names = reading.index.rows.name[:10]
    is_in_open_heading = any(2 * sum(name in text for name in names) > len(names) for text in reading.heading.texts[1:])
    return not (has_overruled_mark or may_unfold or lists_a_tree or is_in_open_heading)


def _is_only_a_frame(reading: HtmlReading, matched: MatchedPage, directory: str, rows: Rows) -> bool:
    """Whether the text around the matched rows gave nothing that another page with that text would not."""
    index = reading.index
    has_other_rows = any(block.rows for block in reading.readings if block is not reading.chosen[0])
    # A path that is put together from breadcrumbs cannot be exchanged for another.
    spells_its_path = index.shown_path is None or index.shown_path in matched.frame_texts()[0]
    if has_other_rows or index.problems or index.next_url or not spells_its_path:
        return False
    return rows == matched.rows_in(directory)


def _simple_path(page: Page, directory: str) -> str | None:
    """The directory's path without its last slash, if the page is a plain one and would spell that path just so."""
    if page.url != directory or page.next_url or page.link.data.get("lister"):
        return None
    path = urlsplit(directory).path
    return path.removesuffix("/") if directory and _SIMPLE_PATH.fullmatch(path) else None


def _frame_of(matched: MatchedPage, path: str) -> Hashable | None:
    """What pages have in common that differ only in their directory and rows. None unless all rows matched."""
    if not matched.is_one_run:
        return None
    texts = matched.frame_texts()
    if path:
        parent_link = f'"{path.rpartition("/")[0]}/"'
        texts = [text.replace(path, _OWN_PATH).replace(parent_link, _PARENT_LINK) for text in texts]
    return bool(path), *texts, *matched.traits()


def _both_ends(text: str) -> str:
    """The page without the middle of its list."""
    for start_of_row in ("<tr", "<TR", "<li", "<LI", "<a ", "<A "):
        if text.count(start_of_row) > 3 * _ROWS_AT_EACH_END:
            middle = text.split(start_of_row, _ROWS_AT_EACH_END)[-1]
            last_rows = middle.rsplit(start_of_row, _ROWS_AT_EACH_END)[1:]
            return start_of_row.join([text[: -len(start_of_row) - len(middle)], *last_rows])
    return text
