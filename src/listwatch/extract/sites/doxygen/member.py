"""One row of a summary table, and the type, signature and identity that its declaration gives."""

import re
from dataclasses import dataclass, field

from listwatch.extract.sites.doxygen.syntax import bracketed, compact, fold, outline, parameter_types, split

COMPOUNDS = frozenset(
    {"class", "struct", "union", "interface", "protocol", "category", "exception", "namespace", "concept", "module"}
    | {"package", "service", "singleton"}
)
#: Sections whose rows are pages, and no symbols.
PAGE_SECTIONS = frozenset({"files", "subdirs", "groups"})

_SECTION_TYPES = (
    ("friends", "friend"),
    ("related", "related"),
    ("signals", "signal"),
    ("slots", "slot"),
    ("properties", "property"),
    ("events", "event"),
    ("attribs", "variable"),
    ("var-members", "variable"),
)
_HEADINGS = (
    ("friends", "Friends"),
    ("related", "Related (?:Functions|Symbols)"),
    ("signals", "Signals"),
    ("slots", r"\w+ Slots"),
    ("properties", "Properties"),
    ("events", "Events"),
    ("var-members", r"Variables|Data Fields|(?:Static )?\w+ Attributes"),
    ("nested-classes", "Classes|Data Structures|Concepts"),
    ("namespaces", "Namespaces|Packages"),
    ("files", "Files|Directories|Modules|Topics"),
    ("members", r"Macros|Defines|Typedefs|Enumerations|\w+ Types|(?:Static )?(?:\w+ )?(?:Member )?Functions"),
    ("members", "(?:Instance|Class) Methods"),
)
_COMMENT = re.compile(r"""("(?:[^"\\]|\\.)*"?)|/\*.*?(?:\*/|$)""")
_CLOSED_POINTER = re.compile(r"[*&^] ?(?:const ?)?\)$")


@dataclass(slots=True)
class Detail:
    """What a member's detail block adds to its row. Names are as printed; None is unknown."""

    labels: frozenset[str] = frozenset()
    #: The start of the declaration, up to its parameters.
    declared: str = ""
    references: list[str] | None = field(default_factory=list)
    referenced_by: list[str] | None = field(default_factory=list)
    #: An enum's described values: the brief and the anchor of each.
    values: dict[str, tuple[str, str]] = field(default_factory=dict)


@dataclass(slots=True)
class Member:
    """A declaration, cut at its name: `left name rest`."""

    left: str
    #: Empty for an enum that has none.
    name: str
    #: Starts with a space where the page has one, which tells a macro's value from its parameters.
    rest: str = ""
    template: str = ""
    brief: str = ""
    #: Doxygen's name for the table that holds the row.
    section: str = ""
    anchor: str = ""
    #: The row only points to the page that describes the symbol.
    elsewhere: bool = False
    detail: Detail | None = None
    #: The anchor is on the page that has the row.
    is_anchored: bool = True

    @property
    def type(self) -> str:
        """Doxygen's own word for the sort of symbol."""
        first = self.left.partition(" ")[0]
        if first == "#define":
            return "define"
        if first in ("typedef", "using"):
            return "typedef"
        if first == "friend" or "friend" in self.labels:
            return "friend"
        if self.left in ("enum", "enum class", "enum struct"):
            return "enum"
        by_section = next((type_ for section, type_ in _SECTION_TYPES if self.section.endswith(section)), None)
        if by_section:
            return by_section
        if self.section == "namespaces":
            return "namespace"
        if self.left in COMPOUNDS and not self.rest:
            return self.left
        return "function" if self.is_callable or self.left[:2] in ("- ", "+ ") else "variable"

    @property
    def labels(self) -> frozenset[str]:
        return self.detail.labels if self.detail else frozenset()

    @property
    def is_callable(self) -> bool:
        return self.rest.lstrip().startswith("(") and not _CLOSED_POINTER.search(self.left)

    @property
    def is_scoped_enum(self) -> bool:
        return self.left != "enum" or "strong" in self.labels

    def signature(self, name: str) -> str:
        """The declaration under its qualified name, the same whichever release of Doxygen printed it."""
        left, rest = "" if self.left == "def" else self.left, fold(self.rest)
        if self.type == "enum":
            left, rest = "enum class" if self.is_scoped_enum else "enum", " " + rest.partition("{")[0]
        elif self.type == "define":
            # Only some releases show a comment after the value, or the body of a macro that has parameters.
            rest = _COMMENT.sub(lambda match: match[1] or "", rest)
            rest = f"({_spaced(bracketed(rest)[0])})" if self.rest.startswith("(") else " " + rest
        elif _CLOSED_POINTER.search(left):
            left, rest = left[:-1], ")" + rest
        elif rest.startswith(") "):
            rest = ")" + rest[2:]
        elif not rest.startswith(("(", ")", "[", ":")):
            rest = " " + rest
        template = self.template.replace(" ,", ",").replace("template<", "template <", 1).removesuffix(">").rstrip()
        gap = "" if left.endswith(("*", "&")) else " "
        return fold(f"{template}{'>' if self.template.endswith('>') else ''} {left}{gap}{name}{rest}")

    def overload(self) -> str:
        """What tells this member from others of its name and type."""
        if self.left[:2] in ("- ", "+ "):
            return " " + self.left[0]
        if not self.is_callable or self.type in ("define", "typedef", "variable"):
            return ""
        parameters, tail = bracketed(fold(self.rest))
        qualifiers = re.split(r"->|=|\brequires\b", outline(tail), maxsplit=1)[0]
        parts = [f"({parameter_types(parameters)})", *re.findall(r"\bconst\b|\bvolatile\b|&&?", qualifiers)]
        if self.template:
            parts.append(f"template<{_template_types(self.template)}>")
            if compact(self.template) == "template<>" and "<" not in self.name:
                parts.append(compact(self.left))
            # Templates may differ in nothing but the condition under which they apply.
            parts += [compact(text) for text in (self.left, tail) if re.search(r"enable_if|\brequires\b", text)]
        return " ".join(parts)

    def values(self) -> dict[str, str]:
        """An enum's values, each with its initialiser or an empty string."""
        body = fold(self.rest).partition("{")[2].removesuffix("}")
        values = {}
        for value in split(body):
            name, equals, initialiser = value.partition("=")
            if name := re.split(r"::|\.", name)[-1].strip():
                values[name] = fold(f"{equals} {initialiser}")
        return values | {name: "" for name in (self.detail.values if self.detail else ()) if name not in values}


def section_of(heading: str) -> str:
    """The section that an English heading stands for, where a page has no anchor to say so; else empty."""
    return next((section for section, pattern in _HEADINGS if re.fullmatch(pattern, heading)), "")


def _spaced(parameters: str) -> str:
    return ", ".join(split(parameters))


def _template_types(template: str) -> str:
    declared = template.partition("<")[2].rpartition(">")[0]
    return re.sub(r"\b(?:class|typename)\b(\.\.\.)?(?: ?\w+(?=,|$))?", r"typename\1", parameter_types(declared))
