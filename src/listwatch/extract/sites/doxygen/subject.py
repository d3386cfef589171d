"""What a page is about, from its title and the name of its file."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from listwatch.extract.sites.doxygen.member import outline, split_scope, without_parameters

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

    @property
    def scope(self) -> str:
        return "" if self.type in ("file", "group") else self.name

    @property
    def is_source_file(self) -> bool:
        """A file that is compiled and not included, so that it repeats what headers declare."""
        return self.type == "file" and bool(_SOURCE_FILE.search(self.name))


def subject_of(title: str, stem: str) -> Subject:
    """What a page is about. `stem` is its file name without the extension, or empty when that is unknown."""
    if stem.startswith("group__"):
        return Subject()
    spelled = "" if SHORT_NAME.fullmatch(stem) else _unescape(stem)
    type_, name = _in_english(title) or _in_any_language(title, spelled)
    if type_ == "file":
        base = name.rpartition("/")[2]
        # The title may hold the directory of the build, which differs from one release to the next.
        return Subject("file", spelled if spelled.endswith("/" + base) else base)
    if not name or (spelled and not COMPOUND_FILE.match(stem)):
        return Subject()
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


def _unescape(stem: str) -> str:
    return _ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[1].upper()), stem)


def _in_english(title: str) -> tuple[str, str] | None:
    if match := TITLE.fullmatch(title):
        return match["type"].lower(), match["name"]
    if match := re.fullmatch(r"Package ([\w.]+)|([\w.]+) Package Reference", title):
        return "namespace", match[1] or match[2]
    return None


def _in_any_language(title: str, spelled: str) -> tuple[str, str]:
    """The type and name in a translated title. The file's name says which of the title's words is the name."""
    for match in _FILE_NAME.finditer(title):
        if spelled.rpartition("/")[2] == match[0]:
            return "file", match[0]
    words = [title[match.start() : match.end()] for match in re.finditer(r"(?a)(?:[\w:.]|<_*>)+", outline(title))]
    if prefix := COMPOUND_FILE.match(spelled):
        wanted = spelled[prefix.end() :].partition("<")[0].lower()
        for word in words:
            if without_parameters(word, certain=True).replace(".", "::").lower() == wanted:
                return prefix[0].rstrip("_"), word
    return "group", ""
