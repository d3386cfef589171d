"""Deciding which file a digest or a size belongs to. Where it may be another's, it belongs to none.

A fact is the file's that shares the smallest part of the page with it: a line, a row, a card. Where that part has
several files, they must take turns with the facts. A file that is only named counts as much as one that is linked, so
that its digest does not go to a neighbour.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from listwatch.extract.sites.links.facts import SAYS_DIGEST, Fact
from listwatch.extract.sites.links.layout import Box, Layout
from listwatch.extract.sites.links.offers import Offer, are_mirrors
from listwatch.text.downloads import companion_of, holds_a_digest, is_artefact, is_download, lasting_address

#: A word, or what stands in the brackets of "SHA256(NAME)=", which may have spaces.
_WORD = re.compile(r"(?<=\()[^()\n]{3,255}(?=\) ?=)|[^\s()\[\]<>\"'*,;:=|]{3,}")
_BARE_ENDING = re.compile(r"\.?(tar\.\w+)")
_ROWS = ("tr", "li")
#: Words by which a line speaks of one download among several: a version, a platform, a kind of package.
_TELLS_APART = re.compile(
    r"\b(?:v?[0-9]+(?:\.[0-9]+)+|windows|win(?:32|64)|linux|mac ?os|os ?x|mac|android|[a-z]*bsd|source|installer"
    r"|portable|x86|x64|amd64|arm(?:64)?|aarch64|(?:32|64).?bit|zip|tar|tgz|exe|msi|dmg|deb|rpm|iso|jar)\b",
    re.IGNORECASE,
)
_NAME_AFTER_DIGEST = re.compile(r" +\*?([\w./+-]*\w) *$")
_NAME_BEFORE_DIGEST = re.compile(r"\(.+\) *= *$")
_HARMLESS_LINK = re.compile(
    r"\W*(?:|\w*cop(?:y|ied).*|show|hide|sig\w*|pgp|gpg|asc|torrent|mirrors?|how.*|\?)\W*", re.IGNORECASE
)
#: A fact that is further from a file than this, in characters, is not about it.
_FURTHEST = 1500
_NEARBY = 200
_MOST_ROWS_UP = 6
_LONGEST_ROW = {"tr": 1500, "li": 1500, "td": 600, "p": 600}
_MOST_WORDS_BESIDE_A_SIZE = 6
_SIZE_IN_TEXT = re.compile(r"(?<![0-9.])[0-9.]+ ?[kmg]i?b\b", re.IGNORECASE)


class FileMention(NamedTuple):
    """A place at which the page links or names a file."""

    start: int
    name: str
    #: None where the file is only named.
    offer: Offer | None
    #: What precedes the name there, if it is a path.
    folder: str = ""


class Owner(NamedTuple):
    subject: FileMention
    #: The two share a line or a row. What is said there counts before what is said further off.
    is_close: bool


class Owners:
    def __init__(self, layout: Layout, offers: Sequence[Offer]) -> None:
        self._layout = layout
        self._offers = offers
        self._offer_starts = [offer.anchor.start for offer in offers]
        self._subjects = sorted([*self._linked(), *self._named()], key=lambda subject: subject.start)
        self._starts = [subject.start for subject in self._subjects]
        # Subjects in a row that are one file have the same number.
        self._runs = list(_number_runs(self._subjects))
        self._headings = [heading.start for heading in layout.headings]
        # A heading such as "Checksums" goes on about the files above it.
        self._new_topics = [it.start for it in layout.headings if not SAYS_DIGEST.search(layout.text, it.start, it.end)]
        offered = {id(offer.anchor) for offer in offers}
        self._other_links = [
            anchor.start
            for anchor in layout.anchors
            if id(anchor) not in offered and not _is_harmless(layout.text[anchor.start : anchor.end][:200])
        ]

    def of(self, facts: Sequence[Fact]) -> Iterator[tuple[Fact, Owner]]:
        """Each fact that has an owner. They are all digests or all sizes, in the page's order."""
        starts = [fact.start for fact in facts]
        for fact in facts:
            owner = self._owner_by_link(fact) or self._owner_by_column(fact, starts)
            if owner := owner or self._owner_by_place(fact, starts):
                yield fact, owner

    def _linked(self) -> Iterator[FileMention]:
        """A signature or a checksum file beside its file is no rival to it, unless it has a row of its own."""
        for offer in self._offers:
            anchor = offer.anchor
            if not _is_companion(offer.name) or self._has_own_row(offer):
                yield FileMention(anchor.start, offer.name, offer)

    def _has_own_row(self, offer: Offer) -> bool:
        anchor = offer.anchor
        row = self._layout.line_at(anchor.start).enclosing(*_ROWS)
        shows_name = offer.name in self._layout.text[anchor.start : anchor.end]
        return shows_name and row is not None and _count(self._offer_starts, row.start, row.end) == 1

    def _named(self) -> Iterator[FileMention]:
        names = {offer.name for offer in self._offers}
        for word in _WORD.finditer(self._layout.text):
            folder, _, name = word[0].rstrip(".").rpartition("/")
            is_a_name = name in names or ("." in name and is_download(name))
            if not is_a_name or self._offer_at(word.start()):
                continue
            if not _is_companion(name) or self._follows_a_digest(word.start()):
                yield FileMention(word.start(), self._file_meant_by(name, word.start()), None, folder)

    def _file_meant_by(self, name: str, position: int) -> str:
        """A bare "tar.gz" stands for the one file in its row that ends so."""
        ending = _BARE_ENDING.fullmatch(name)
        row = self._layout.line_at(position).enclosing(*_ROWS, "p") if ending else None
        if not (ending and row and _is_one_row(row)):
            return name
        offers = self._offers[bisect_left(self._offer_starts, row.start) : bisect_left(self._offer_starts, row.end)]
        names = {offer.name for offer in offers if offer.name.endswith(f".{ending[1]}")}
        return names.pop() if len(names) == 1 else name

    def _follows_a_digest(self, position: int) -> bool:
        return bool(re.search(r"[0-9a-fA-F]{32} +\*?\Z|\(\Z", self._layout.text[max(position - 40, 0) : position]))

    def _offer_at(self, position: int) -> Offer | None:
        number = bisect_right(self._offer_starts, position) - 1
        return self._offers[number] if number >= 0 and position < self._offers[number].anchor.end else None

    def _owner_by_link(self, fact: Fact) -> Owner | None:
        """What stands within a link is that file's, but for a digest in a link to a checksum file."""
        offer = self._offer_at(fact.start)
        if offer is None or not offer.anchor.is_link:
            return None
        if fact.field == "size" or not _is_companion(offer.name):
            return Owner(FileMention(offer.anchor.start, offer.name, offer), is_close=True)
        return None

    def _owner_by_column(self, fact: Fact, facts: list[int]) -> Owner | None:
        """In a table that has a column for each file, a row without files tells of those above it."""
        cell = self._layout.line_at(fact.start).enclosing("td")
        if cell is None or cell.parent is None or self._mentions_in(cell.parent):
            return None
        has_facts_side_by_side = _count(facts, cell.parent.start, cell.parent.end) > _count(facts, cell.start, cell.end)
        if not has_facts_side_by_side or self._names_something_else(fact) or self._names_a_build(cell.parent):
            return None
        for _ in range(_MOST_ROWS_UP):
            if (cell := cell.above) is None or _count(self._other_links, cell.start, cell.end):
                return None
            if in_row := self._mentions_in(cell.parent):
                in_cell = self._mentions_in(cell)
                has_columns = self._runs[in_row[0]] != self._runs[in_row[-1]]
                is_one_file = bool(in_cell) and self._runs[in_cell[0]] == self._runs[in_cell[-1]]
                return Owner(self._subjects[in_cell[0]], is_close=False) if has_columns and is_one_file else None
        return None

    def _names_a_build(self, row: Box) -> bool:
        """Whether a row without a file speaks of a version or a platform, and so is about a download of its own."""
        start = self._layout.text[row.start : min(row.end, row.start + _NEARBY)]
        return bool(_TELLS_APART.search(_SIZE_IN_TEXT.sub("", start)))

    def _mentions_in(self, box: Box | None) -> range:
        """The numbers of the subjects within a box."""
        return range(bisect_left(self._starts, box.start), bisect_left(self._starts, box.end)) if box else range(0)

    def _owner_by_place(self, fact: Fact, facts: list[int]) -> Owner | None:
        line = self._layout.line_at(fact.start)
        sections = [self._section_at(fact.start, starts) for starts in (self._headings, self._new_topics)]
        # The largest part around the fact that has no file. If it is a row, it may be that of something else.
        own = line
        for box in line.with_ancestors():
            for first, last in sections:
                part = Box(box.tag, box.parent, max(box.start, first), min(box.end, last))
                if _count(self._starts, part.start, part.end):
                    return self._owner_within(part, own, fact, facts)
            if box.tag in _ROWS:
                own = box
        return None

    def _section_at(self, position: int, starts: list[int]) -> tuple[int, int]:
        number = bisect_right(starts, position)
        return starts[number - 1] if number else 0, starts[number] if number < len(starts) else len(self._layout.text)

    def _owner_within(self, part: Box, own: Box, fact: Fact, facts: list[int]) -> Owner | None:
        """`part` is the smallest around the fact that has a file, and `own` the fact's line or row within it."""
        is_close = part.tag == "line" or (own.tag not in _ROWS and _is_one_row(part))
        subject = self._taking_turns(fact, facts, part.start, part.end, is_close=is_close)
        if subject is None or abs(subject.start - fact.start) > _FURTHEST:
            return None
        if part.tag != "line" and self._names_something_else(fact):
            return None
        return Owner(subject, is_close) if is_close or self._goes_on_about(subject, fact, own, part) else None

    def _taking_turns(
        self, fact: Fact, facts: list[int], start: int, end: int, *, is_close: bool
    ) -> FileMention | None:
        """The fact's owner among the subjects from `start` to `end`, if their order leaves no doubt."""
        first, last = bisect_left(self._starts, start), bisect_left(self._starts, end) - 1
        following = bisect_left(self._starts, fact.start)
        if self._runs[first] == self._runs[last]:
            nearby = self._subjects[max(first, min(following, last) - 3) : min(last, following + 3) + 1]
            return next((it for it in nearby if it.offer), nearby[0])
        first_fact, last_fact = facts[bisect_left(facts, start)], facts[bisect_left(facts, end) - 1]
        starts_with_file, ends_with_file = self._starts[first] < first_fact, self._starts[last] > last_fact
        if starts_with_file:
            # File, fact, file, fact, file: either the first file or the last has none.
            is_last_alone = ends_with_file and self._runs[bisect_left(self._starts, last_fact)] == self._runs[last]
            if is_last_alone and not is_close and not self._is_a_definition(fact):
                return None
            owner = following - 1
            fact_before = bisect_left(facts, self._starts[owner]) - 1
            other_end = max(first, bisect_left(self._starts, facts[fact_before]) if fact_before >= 0 else 0)
        elif ends_with_file:
            owner = following
            fact_after = bisect_left(facts, self._starts[owner])
            other_end = min(last, bisect_left(self._starts, facts[fact_after]) - 1 if fact_after < len(facts) else last)
        else:
            return None
        is_alone = self._runs[owner] == self._runs[other_end]
        return self._subjects[owner] if is_alone or (starts_with_file and self._is_its_term(owner, fact)) else None

    def _is_a_definition(self, fact: Fact) -> bool:
        return self._layout.line_at(fact.start).enclosing("dd") is not None

    def _is_its_term(self, number: int, fact: Fact) -> bool:
        """Whether a file directly precedes its size in brackets, which needs no turns."""
        offer = self._subjects[number].offer
        between = self._layout.text[offer.anchor.end : fact.start] if offer else ""
        return fact.field == "size" and between.strip(" ") in ("(", "[")

    def _names_something_else(self, fact: Fact) -> bool:
        """Whether a digest's line is one of a checksum list, for a file whose name does not show it to be one."""
        before, after = self._around(fact, self._layout.line_at(fact.start))
        name = _NAME_AFTER_DIGEST.match(after)
        # A page may show the start of a digest, and keep the whole in a tooltip.
        is_followed_by_name = name and not _is_harmless(name[1]) and not str(fact.value).startswith(name[1].lower())
        return fact.field != "size" and bool(is_followed_by_name or _NAME_BEFORE_DIGEST.search(before))

    def _goes_on_about(self, subject: FileMention, fact: Fact, own: Box, part: Box) -> bool:
        """Whether a line or row without a file says more of `subject`, and is not about something else."""
        if _count(self._other_links, own.start, own.end):
            return False
        around = _SIZE_IN_TEXT.sub("", " ".join(self._around(fact, own)))
        if fact.field == "size" and len(SAYS_DIGEST.sub("", around).split()) > _MOST_WORDS_BESIDE_A_SIZE:
            return False
        end = min(self._layout.line_at(subject.start).end, subject.start + _NEARBY)
        said = f"{subject.name} {self._layout.text[max(part.start, subject.start - _NEARBY) : end]}".lower()
        return all(word.lower() in said for word in _TELLS_APART.findall(around))

    def _around(self, fact: Fact, box: Box) -> tuple[str, str]:
        """The text of the box just before the fact, and just after it."""
        text, start, end = self._layout.text, max(box.start, fact.start - _NEARBY), min(box.end, fact.end + _NEARBY)
        return text[start : fact.start], text[fact.end : end]


def _number_runs(subjects: list[FileMention]) -> Iterator[int]:
    number, name, url = 0, "", None
    for subject in subjects:
        own = subject.offer and lasting_address(subject.offer.url)
        if subject.name != name or (url and own and not are_mirrors({url, own})):
            number, name, url = number + 1, subject.name, None
        url = url or own
        yield number


def _count(positions: list[int], start: int, end: int) -> int:
    return bisect_left(positions, end) - bisect_left(positions, start)


def _is_companion(name: str) -> bool:
    return not is_artefact(name) and (companion_of(name) is not None or holds_a_digest(name))


def _is_one_row(box: Box) -> bool:
    """A long one is a part of the page's layout, or prose."""
    return box.end - box.start < _LONGEST_ROW.get(box.tag, 0)


def _is_harmless(label: str) -> bool:
    """Whether a link that offers no file is about a digest, and so does not stand for another download."""
    return bool(_HARMLESS_LINK.fullmatch(label.strip()) or SAYS_DIGEST.search(label) or len(label.strip()) in (40, 64))
