"""Brackets, names and parameter lists as Doxygen prints them. Every function is linear in its input."""

import re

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
