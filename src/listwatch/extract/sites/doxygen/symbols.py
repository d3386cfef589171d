"""What a page is about, and its members as entries, so that each symbol has one page that speaks for it.

Doxygen lists a symbol on many pages, in words that differ. Were each to report it, the index would follow whichever
was read last. So a row that points to another page gives nothing, and a page that repeats another gives a summary.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from listwatch.extract.sites.doxygen.member import COMPOUNDS, Detail, Member, outline, split_scope, without_parameters
from listwatch.model.entry import Entry

TITLE = re.compile(
    r"(?P<name>\S.*?) (?P<type>Class|Struct|Union|Interface|Protocol|Category|Exception|Enum|Namespace|Concept|Module"
    r"|Service|Singleton|Type|File)(?: Template)? Reference(?: ?(?:abstract|final|sealed|export|static))*"
)
SHORT_NAME = re.compile(r"a\d{5,}")
COMPOUND_FILE = re.compile(r"class|struct|union|interface|protocol|category|exception|enum|namespace|concept|module_")

_ESCAPE = re.compile(r"_(0.|.)")
_ESCAPED = {"_": "_", "1": ":", "2": "/", "3": "<", "8": ".", "01": " "}
_FILE_NAME = re.compile(r"(?<![\w.+-])[\w.+-]*\.\w+\+*", re.ASCII)
_UNNAMED = re.compile(r"\[(?:struct|union|class)\]\.")
_SOURCE_FILE = re.compile(r"\.(?:c|cc|cp|cpp|cxx|c\+\+|cu|m|mm)$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Subject:
    #: A symbol's type; or "file"; or "group", which also stands for any page that is about no one thing.
    type: str = "group"
    #: A symbol's qualified name, or a file's name with as many directories as tell it from others.
    name: str = ""
    #: The name as the title has it, with any template parameters.
    shown: str = ""
    #: An unnamed struct or union: a scope, but no symbol.
    unnamed: bool = False
    #: A module of C++20: a symbol, but no scope. One of Fortran is a scope.
    only_exports: bool = False

    @property
    def scope(self) -> str:
        return "" if self.type in ("file", "group") or self.only_exports else self.name

    @property
    def is_source_file(self) -> bool:
        """A file that is compiled and not included, so that it repeats what headers declare."""
        return self.type == "file" and bool(_SOURCE_FILE.search(self.name))


def subject_of(title: str, stem: str) -> Subject:
    """What a page is about. `stem` is its file name without the extension, or empty when that is unknown."""
    if stem.startswith("group__"):
        return Subject()
    escaped = "" if SHORT_NAME.fullmatch(stem) else stem
    spelled = _ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[1].upper()), escaped)
    type_, name = _in_english(title) or _in_any_language(title, spelled)
    if type_ == "file":
        base = name.rpartition("/")[2]
        # The title may hold the directory of the build, which differs from one release to the next.
        directory, slash, own = spelled.rpartition("/")
        return Subject("file", directory + slash + base if own.lower() == base.lower() else base)
    if not name or (spelled and not COMPOUND_FILE.match(stem)):
        return Subject()
    if type_ == "module" and stem.startswith("module_"):
        return Subject(type_, name, name, only_exports=True)
    plain = name if "<" in spelled else without_parameters(name, certain=bool(spelled))
    if _UNNAMED.search(plain):
        return Subject(type_, re.sub(r"(?:::)?__unnamed\d+__", "", _UNNAMED.sub("", plain)), unnamed=True)
    return Subject(type_, plain, name)


def is_dotted(subject: Subject, declarations: Iterable[str]) -> bool:
    """Whether names on the subject's page are joined by dots, as in Python, Java and C#."""
    prefix = f" {subject.name}."
    return split_scope(subject.name)[0].endswith(".") or any(
        prefix in " " + declaration.partition("=")[0] for declaration in declarations
    )


def _in_english(title: str) -> tuple[str, str] | None:
    if match := TITLE.fullmatch(title):
        return match["type"].lower(), match["name"]
    if match := re.fullmatch(r"Package ([\w.]+)|([\w.]+) Package Reference", title):
        return "namespace", match[1] or match[2]
    return None


def _in_any_language(title: str, spelled: str) -> tuple[str, str]:
    """The type and name in a translated title. The file's name says which of the title's words is the name."""
    for match in _FILE_NAME.finditer(title):
        if spelled.rpartition("/")[2].lower() == match[0].lower():
            return "file", match[0]
    words = [title[match.start() : match.end()] for match in re.finditer(r"(?a)(?:[\w:.]|<_*>)+", outline(title))]
    if prefix := COMPOUND_FILE.match(spelled):
        wanted = spelled[prefix.end() :].partition("<")[0].lower()
        for word in words:
            if without_parameters(word, certain=True).replace(".", "::").lower() == wanted:
                return prefix[0].rstrip("_"), word
    return "group", ""


@dataclass(slots=True)
class Reference:
    """A reference page, read from HTML or from copied text."""

    subject: Subject
    members: list[Member]
    brief: str = ""
    url: str = ""
    #: What joins the parts of a name in the page's language.
    separator: str = "::"
    #: False for Python, where a name is enough.
    has_overloads: bool = True
    #: On a group's page, callers in a member's own scope lose their prefix. Up to 1.9.4 they keep it.
    groups_shorten: bool = True


def entries_of(page: Reference, *, alone: bool = False) -> list[Entry]:
    """The page's symbols. `alone` says that no other page will be read, so rows that point elsewhere count too."""
    symbols = _Symbols(page)
    found = list(symbols.own())
    for member in page.members:
        if alone or not member.elsewhere:
            found += symbols.of(member)
    return _told_apart(found)


class _Symbols:
    def __init__(self, page: Reference) -> None:
        self.page = page
        self.subject = page.subject
        self.listed = {self._qualified(member.name) for member in page.members if member.type != "friend"}
        for member in page.members:
            if member.type == "enum":
                scope = split_scope(self._qualified(member.name))[0]
                self.listed.update(scope + value for value in member.values())

    def own(self) -> Iterator[Entry]:
        subject = self.subject
        if (subject.scope and not subject.unnamed) or subject.only_exports:
            attrs = _attrs(subject.type, f"{subject.type} {subject.shown}", self.page.brief)
            yield self._entry(subject.name, "", attrs, "")

    def of(self, member: Member) -> Iterator[Entry]:
        name, type_ = self._qualified(member.name), member.type
        if type_ == "enum" and self.subject.type == "file" and not member.elsewhere and not split_scope(name)[0]:
            # An undocumented enum has no scope in a file's row, even where it is in a namespace.
            if member.detail is None and not member.is_anchored:
                return
            declared = member.detail.declared.split() if member.detail and name else []
            name = next((word for word in declared if word.endswith(f"::{name}")), name)
        if type_ in COMPOUNDS:
            if "[" not in name:
                name = without_parameters(name)
                entry = self._entry(name, "", _attrs(type_, f"{type_} {name}", member.brief), member.anchor)
                yield replace(entry, summary=member.detail is None)
            return
        place = f" in {self.subject.name}" if self._is_local(member, name) else ""
        entries = list(self._values(member, name, place)) if type_ == "enum" else []
        if member.name:
            attrs = _attrs(type_, member.signature(name), member.brief) | self._relations(member, name)
            overload = member.overload() if self.page.has_overloads else ""
            entries.append(self._entry(name, overload + place, attrs, member.anchor))
        for entry in entries:
            yield self._ranked(entry, member, name) if not place else entry

    def _qualified(self, name: str) -> str:
        scope, separator = self.subject.scope, self.page.separator
        if not scope:
            outer, own = split_scope(name)
            return without_parameters(outer) + own
        return scope + separator + name

    def _is_local(self, member: Member, name: str) -> bool:
        """Whether another file may hold a different symbol of the same name."""
        if self.subject.type != "file" or member.elsewhere or split_scope(name)[0]:
            return False
        if member.type == "define" or name == "main" or "static" in member.left.split():
            return True
        return self.subject.is_source_file and member.type in ("typedef", "enum")

    def _ranked(self, entry: Entry, member: Member, name: str) -> Entry:
        # A file's page lists the members of namespaces too, and links only those that are documented.
        borrowed = self.subject.type == "file" and member.detail is None and bool(split_scope(name)[0])
        if borrowed and self.subject.is_source_file:
            entry.attrs = {"type": entry.attrs["type"]}
        elif member.elsewhere or self.subject.only_exports:
            entry.attrs = {key: entry.attrs[key] for key in ("type", "signature", "brief") if entry.attrs.get(key)}
        # What a module exports is described on the page of its file or namespace, if there is one.
        entry.summary = borrowed or member.elsewhere or self.subject.is_source_file or self.subject.only_exports
        return entry

    def _values(self, member: Member, name: str, place: str) -> Iterator[Entry]:
        scope = name + self.page.separator if member.name and member.is_scoped_enum else split_scope(name)[0]
        detail = member.detail or Detail()
        undescribed = None if detail.references is None else "", member.anchor
        for value, initialiser in member.values().items():
            brief, anchor = detail.values.get(value, undescribed)
            attrs = _attrs("enumvalue", f"{scope}{value} {initialiser}".rstrip(), brief)
            yield self._entry(scope + value, place, attrs, anchor)

    def _relations(self, member: Member, name: str) -> dict[str, list[str] | None]:
        detail = member.detail or Detail()
        scope = split_scope(name)[0]
        itself = {name, without_parameters(name, certain=True)}
        if member.type in ("friend", "related"):
            itself.add(member.name)
        return {
            key: None if printed is None else sorted({self._resolved(other, scope) for other in printed} - itself)
            for key, printed in (("referenced_by", detail.referenced_by), ("references", detail.references))
        }

    def _resolved(self, printed: str, scope: str) -> str:
        """A caller's qualified name. Doxygen prints none for the member's own scope, nor for the global one."""
        outer, own = split_scope(printed)
        if outer:
            return without_parameters(outer) + own
        unlisted_scope = self.subject.type == "group" and self.page.groups_shorten and own not in self.listed
        return scope + own if unlisted_scope or scope + own in self.listed else own

    def _entry(self, name: str, distinction: str, attrs: dict[str, Any], anchor: str) -> Entry:
        # The key does not rest on the guess at the page's language.
        key = f"{attrs['type']} {name.replace('.', '::')}{distinction}"
        url = self.page.url and self.page.url + (f"#{anchor}" if anchor else "")
        known = {attr: value for attr, value in attrs.items() if value is not None}
        return Entry("symbol", key, name, url=url or None, attrs=known)


def _attrs(type_: str, signature: str, brief: str | None) -> dict[str, Any]:
    return {"type": type_, "signature": signature, "brief": brief, "referenced_by": [], "references": []}


def _told_apart(entries: list[Entry]) -> list[Entry]:
    """One entry for a row that is listed twice; numbered keys for different declarations that share a key."""
    by_key: dict[str, dict[str, Entry]] = {}
    for entry in sorted(entries, key=lambda entry: (entry.summary, not entry.attrs.get("brief"))):
        by_key.setdefault(entry.key, {}).setdefault(entry.attrs.get("signature", ""), entry)
    return [
        replace(entry, key=f"{key} #{number}") if number > 1 else entry
        for key, variants in by_key.items()
        for number, (_, entry) in enumerate(sorted(variants.items()), 1)
    ]
