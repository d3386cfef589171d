"""A reference page as a browser copies it: one line a row, with a tab between the cells. English only."""

import re
from collections.abc import Iterator
from itertools import pairwise

from listwatch.errors import NotRecognised
from listwatch.extract.sites.doxygen.member import (
    PAGE_SECTIONS,
    Detail,
    Member,
    bracketed,
    fold,
    outline,
    parameter_types,
    section_of,
    split_scope,
)
from listwatch.extract.sites.doxygen.rows import is_list_of_names, names_in, opening
from listwatch.extract.sites.doxygen.symbols import Reference, Subject, is_dotted, subject_of

_DETAILS = re.compile(r"Detailed Description|(?:[A-Z&][\w/]* ){1,5}Documentation")
_BLOCK_TITLE = re.compile(r"(◆ ?)?(\S.*?)(?:\(\))?(?: ?\[\d+/\d+\])?")
_NAME = re.compile(r"(?:[\w~$.]|::|<_*>)*")
_MAX_OVERLOADS = 200


def read_copied(text: str, url: str) -> Reference:
    lines = _joined([line for line in text.split("\n") if line.strip()])
    first = next((i for i, line in enumerate(lines[:-1]) if _starts_table(line, lines[i + 1])), len(lines))
    end = next((i for i in range(first, len(lines)) if _DETAILS.fullmatch(fold(lines[i]))), len(lines))
    subject, brief = _head(lines[:first])
    members = list(_members(lines[first:end]))
    # Any two of the title, the rows and the headings of the details make a Doxygen page.
    has_details = end < len(lines) or any(fold(line) == "Detailed Description" for line in lines)
    if (subject.type != "group") + bool(members) + has_details < 2:
        raise NotRecognised("the text is not that of a Doxygen page, with a tab between the cells of each row")
    if not members and any(section_of(fold(line)) for line in lines[1:]):
        raise NotRecognised("the Doxygen page's rows cannot be read: copy it again, and keep its tabs")
    page = Reference(subject, members, brief, url)
    declared = (line for above, line in pairwise(lines[end:]) if above.startswith("◆"))
    if subject.scope and is_dotted(subject, declared):
        is_python = subject.type == "namespace" or any(re.match(r" ?\(self\b", member.rest) for member in members)
        page.separator, page.has_overloads = ".", not is_python
    _add_details(members, [fold(line) for line in lines[end:]])
    return page


def _joined(lines: list[str]) -> list[str]:
    """The lines, with each enum whose values take several on one."""
    joined: list[list[str]] = []
    is_open = False
    for line in lines:
        if is_open:
            joined[-1].append(fold(line))
        else:
            joined.append([line])
        is_open = (is_open or (line.startswith("enum") and "\t" in line and "{" in line)) and "}" not in line
    return [" ".join(parts) for parts in joined]


def _starts_table(line: str, following: str) -> bool:
    return bool(section_of(fold(line))) and ("\t" in following.rstrip() or following.startswith("template<"))


def _head(lines: list[str]) -> tuple[Subject, str]:
    """The subject and its brief. Menus may come first."""
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        subject = subject_of(fold(line), "")
        if subject.type != "group":
            following = fold(following)
            return subject, following.removesuffix("More...").rstrip() if following.endswith("More...") else ""
    return Subject(), ""


def _members(lines: list[str]) -> Iterator[Member]:
    section, template, skipping = "", "", False
    last: Member | None = None
    for line in lines:
        left, tab, right = line.partition("\t")
        left, right = fold(left), right.strip()
        if left.startswith("template<") and not right:
            template = left
        elif left.startswith("(Note that these are not member"):
            continue
        elif not tab or (not right and section_of(left)):
            section, last = section_of(left), None
            skipping = " inherited from " in left or section in PAGE_SECTIONS
        elif skipping:
            continue
        elif not left and not _is_declaration(right, section):
            if last is not None:
                last.brief = fold(right).removesuffix("More...").rstrip()
        else:
            last = _member(left, right, template, section)
            template = ""
            if last.name or last.type == "enum":
                yield last


def _is_declaration(text: str, section: str) -> bool:
    """Whether a row whose first cell is empty declares a constructor or an untyped member, and is no brief."""
    shape = outline(fold(text))
    pattern = r"[\w~:]+(?:<_*>)? \(_*\)(?:[ =&]|const|noexcept|override|final|default|delete|throw|0|\(_*\))*"
    return bool(
        re.fullmatch(pattern, shape)
        or re.match(r"operator [^.]*\(\)", text)
        or (section in ("var-members", "namespaces") and re.fullmatch(r"[\w.]*\w(?: = .*)?", shape))
    )


def _member(left: str, right: str, template: str, section: str) -> Member:
    shape = outline(right)
    match = _NAME.match(shape)
    end = match.end() if match else 0
    if re.search(r"\boperator$", right[:end]):
        end = max(end, shape.find(" (", end))
    # The text does not show which rows have a block on another page, so no block means unknown.
    unknown = Detail(references=None, referenced_by=None)
    return Member(left, right[:end], right[end:], template, section=section, detail=unknown)


def _add_details(members: list[Member], lines: list[str]) -> None:
    by_name: dict[str, list[Member]] = {}
    for member in members:
        by_name.setdefault(split_scope(member.name)[1], []).append(member)
    marked = any(line.startswith("◆") for line in lines)
    blocks: list[tuple[str, list[str]]] = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        title = _BLOCK_TITLE.fullmatch(line)
        name = (line if line.endswith("operator()") else title[2]) if title else ""
        # Without the diamond, a title is a member's name above a declaration of it.
        declares = name in following or following.startswith("template<")
        if title and (title[1] if marked else name in by_name and declares):
            blocks.append((name, []))
        elif blocks:
            blocks[-1][1].append(line)
    for name, block in blocks:
        if described := _described(by_name.get(name, []), name, " ".join(block)):
            described.detail = _detail(described, block)


def _described(overloads: list[Member], name: str, block: str) -> Member | None:
    if len(overloads) == 1:
        return overloads[0]
    declaration = block.partition(f"{name} (")[2]
    parameters, tail = bracketed("(" + declaration)
    wanted = parameter_types(parameters), tail.lstrip().startswith("const ") or tail.strip() == "const"
    for member in overloads[:_MAX_OVERLOADS]:
        parameters, tail = bracketed(fold(member.rest))
        if (parameter_types(parameters), "const" in re.findall(r"\w+", tail)[:1]) == wanted:
            return member
    return None


def _detail(member: Member, block: list[str]) -> Detail:
    detail = Detail(frozenset(line for line in block[:4] if line in ("strong", "friend")))
    values = member.values() if member.type == "enum" else {}
    for line, following in zip(block, [*block[1:], ""], strict=False):
        start = opening(line)
        first, _, brief = line.partition(" ")
        if start and is_list_of_names(start[1]):
            setattr(detail, start[0], names_in(start[1]))
        elif first in values and first not in detail.values:
            described = following.partition(" ")[0] not in values and not following.startswith("Definition at line")
            detail.values[first] = brief or (following if described and not _DETAILS.fullmatch(following) else ""), ""
    return detail
