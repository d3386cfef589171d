"""One row of a summary table, and the type, signature and identity that its declaration gives.

Brackets, names and parameter lists are read as Doxygen prints them, in time that is linear in the input.
"""

import re
from dataclasses import dataclass, field

#: An operator's name, whose brackets and commas are not punctuation.
OPERATOR = r"\boperator ?(?:\(\)|\[\]|(?:new|delete)\b(?: ?\[\])?|<=>|<<=?|>>=?|->\*?|[-+*/%^&|~!=<>,]{1,2})"

_PUNCTUATION = re.compile(
    rf"""{OPERATOR}|"(?:[^"\\]|\\.)*"?|'(?:\\.\w{{0,8}}|[^'\\])'|->|<<|<=|>=|(?<=\w)<|[(\[{{)\]}}>]"""
)
_CLOSERS = {")": "(", "]": "[", "}": "{"}
_TOKEN = re.compile(r"\w+|::|\.\.\.|&&|\S")
_PARAMETER_NAME = re.compile(r"(?:[A-Za-z_]\w*(?: ?\.\.\.)?)?")
_BUILT_IN = frozenset(
    {"void", "bool", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "auto", "wchar_t"}
    | {"true", "false", "__int64", "__int128", "_Complex"}
)
_MODIFIERS = frozenset(
    {"const", "volatile", "struct", "class", "union", "enum", "typename", "register", "final", "ref", "out", "in"}
    | {"params", "this", "restrict", "__restrict", "__restrict__"}
)


def fold(text: str) -> str:
    return " ".join(text.split())


def outline(text: str) -> str:
    """`text` at the same length, with `_` for all that lies inside brackets, quotes and operators' names."""
    opened: list[tuple[str, int]] = []
    spans: list[tuple[int, int]] = []
    for match in _PUNCTUATION.finditer(text):
        mark = match[0]
        if mark in ("(", "[", "{", "<"):
            opened.append((mark, match.end()))
        elif mark in _CLOSERS or mark == ">":
            # A `<` that is still open when its surroundings close was a comparison.
            while mark != ">" and opened and opened[-1][0] == "<":
                opened.pop()
            if opened and opened[-1][0] == _CLOSERS.get(mark, "<"):
                start = opened.pop()[1]
                while spans and spans[-1][0] >= start:
                    spans.pop()
                spans.append((start, match.start()))
        elif mark[0] in "o\"'":
            spans.append(match.span())
    parts, done = [], 0
    for start, end in spans:
        parts += [text[done:start], "_" * (end - start)]
        done = end
    return "".join(parts) + text[done:]


def split(text: str, separator: str = ",") -> list[str]:
    """The pieces between those separators that lie outside all brackets."""
    pieces, start = [], 0
    for piece in outline(text).split(separator):
        pieces.append(text[start : start + len(piece)].strip())
        start += len(piece) + len(separator)
    return pieces


def bracketed(text: str) -> tuple[str, str]:
    """For text that starts with a bracket: what the bracket holds, and what follows it."""
    end = len(text) - len(outline(text)[1:].lstrip("_"))
    return text[1:end], text[end + 1 :]


def split_scope(name: str) -> tuple[str, str]:
    """A qualified name's scope, with its last separator, and the rest."""
    # A conversion operator's type may be qualified itself.
    shape = outline(re.split(r"\boperator\b", name, maxsplit=1)[0])
    end = max(shape.rfind("::") + 2 if "::" in shape else 0, shape.rfind(".") + 1)
    return name[:end], name[end:]


def without_parameters(name: str, *, certain: bool = False) -> str:
    """`Series< T, N >::size` as `Series::size`. Unless `certain`, a list that shows a specialisation stays."""
    parts, done = [], 0
    for match in re.finditer(r"<_*>", outline(name)):
        arguments = split(name[match.start() + 1 : match.end() - 1])
        if certain or all(_PARAMETER_NAME.fullmatch(word) and word not in _BUILT_IN for word in arguments):
            parts.append(name[done : match.start()])
            done = match.end()
    return "".join(parts) + name[done:]


def parameter_types(parameters: str) -> str:
    """A parameter list without names, defaults and spacing: what tells one overload from another."""
    types = [_by_value(_unnamed(split(parameter, "=")[0])) for parameter in split(parameters)]
    return "" if types == ["void"] else ", ".join(types)


def compact(text: str) -> str:
    """`text` with spaces only between words and after commas, since releases of Doxygen space it differently."""
    return _join(_TOKEN.findall(text))


def _join(tokens: list[str]) -> str:
    return re.sub(r" (?=\W)|(?<=[^\w,]) ", "", " ".join(tokens))


def _unnamed(parameter: str) -> str:
    """Drops each word that follows a whole type and ends a declarator, at any depth: `void(*f)(int n)` has two."""
    tokens = _TOKEN.findall(parameter)
    kept: list[str] = []
    typed = [False]
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ")"], strict=False):
        if token in ("(", "<", "["):
            typed.append(False)
        elif token in (")", ">", "]") and len(typed) > 1:
            typed.pop()
        elif token in (",", "*", "&", "&&", "^"):
            typed[-1] = token != ","
        elif token.isidentifier() and token not in _MODIFIERS:
            if typed[-1] and token not in _BUILT_IN and before not in ("::", ".") and after in (")", ",", "[", "("):
                continue
            typed[-1] = True
        kept.append(token)
    return _join(kept)


def _by_value(type_: str) -> str:
    # A definition may make its own copy of an argument constant, and is still the function that was declared.
    type_ = re.sub(r"^final | const$|(?<=[*>])const$", "", type_)
    return type_ if re.search(r"[*&(\[]", outline(type_)) else type_.removeprefix("const ")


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
    #: None if the member has no row, and so no place for one.
    brief: str | None = ""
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
            rest = f"({', '.join(split(bracketed(rest)[0]))})" if self.rest.startswith("(") else " " + rest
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


def _template_types(template: str) -> str:
    declared = template.partition("<")[2].rpartition(">")[0]
    return re.sub(r"\b(?:class|typename)\b(\.\.\.)?(?: ?\w+(?=,|$))?", r"typename\1", parameter_types(declared))
