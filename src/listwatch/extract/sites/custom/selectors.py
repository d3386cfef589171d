"""CSS selectors and JMESPath expressions as source files write them: checking, running and explaining them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from listwatch.errors import NotRecognised
from listwatch.text.strings import counted

_ATTRIBUTE = re.compile(r"(?<!\\)@([\w:|.-]+)$")
#: Escapes and strings, inside which brackets and combinators mean nothing.
_LITERAL = re.compile(r"""\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""")
_SIMPLE = re.compile(r"[\s>+~]*(?:[.#:]?[^\s>+~.#:\[]+|\[_*\])")
_COMPOUND = re.compile(r"[^\s>+~,]+")
_SLOW_IN_XML = re.compile(r"~(?!=)|-of-type|\sof\s")
_NTH_CHILD = re.compile(r":nth-child\(\s*(n\s*\+\s*)?([1-9]|[12][0-9])\s*\)")
#: What `look_up` gives for a key that is not there, as opposed to one whose value is null.
MISSING: Any = object()

_PLAIN_PATH = re.compile(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*", re.ASCII)


@dataclass(frozen=True, slots=True)
class Selector:
    #: As written; empty for the row itself.
    css: str
    #: The same selector in the form that is run.
    query: str
    attribute: str | None


@dataclass(frozen=True, slots=True)
class XmlSelector:
    #: One for each selector of a list; none for the row itself.
    tests: tuple[Callable[[Any], bool], ...]
    #: As ElementTree names it: "{namespace}name", or a bare name.
    attribute: str | None


def parse_selector(text: str, rows: str | None = None) -> Selector:
    """Read "css" or "css @attr". Within `rows`, also "@attr", "@" and "> css". Raises ValueError."""
    css, whole, attribute = _parts(text, rows)
    name = attribute and attribute.lower()
    if rows is not None and not css:
        return Selector("", "", name)
    try:
        _outline(whole)
        LexborHTMLParser("").css(whole)
    except SelectolaxError:
        raise ValueError(f"{text!r} is not a valid CSS selector{_hint(text)}") from None
    return Selector(css, _in_linear_time(whole), name)


@lru_cache(maxsize=1024)
def parse_xml_selector(text: str, namespaces: tuple[tuple[str, str], ...], rows: str | None = None) -> XmlSelector:
    """As `parse_selector`, but names keep their case, and may have a prefix of `namespaces`. Raises ValueError."""
    from cssselect2 import SelectorError, compile_selector_list  # type: ignore[import-untyped]

    known = {"xml": "http://www.w3.org/XML/1998/namespace", **dict(namespaces)}
    css, whole, attribute = _parts(text, rows)
    if attribute and (prefixed := re.fullmatch("(.*)[:|](.*)", attribute)):
        if prefixed[1] not in known:
            raise ValueError(f"{text!r} has the prefix {prefixed[1]!r}, which [namespaces] lacks")
        attribute = f"{{{known[prefixed[1]]}}}{prefixed[2]}"
    if rows is not None and not css:
        return XmlSelector((), attribute)
    if _SLOW_IN_XML.search(_LITERAL.sub("", whole)):
        raise ValueError(
            f"{text!r} compares each element with all its siblings, which is too slow: use + or :nth-child"
        )
    try:
        _outline(whole)
        compiled = compile_selector_list(whole, known)
    except (SelectorError, RecursionError, SyntaxError) as error:
        hint = _hint(text) or ' (a prefix is written "dc|date", and declared under [namespaces])'
        raise ValueError(f"{text!r} is not a valid CSS selector: {error.args[-1]}{hint}") from None
    if any(selector.pseudo_element for selector in compiled):
        raise ValueError(f"{text!r} is not a valid CSS selector{_hint(text)}")
    return XmlSelector(tuple(selector.test for selector in compiled), attribute)


def _parts(text: str, rows: str | None) -> tuple[str, str, str | None]:
    """The CSS as written (empty for the row itself), the CSS with `rows` before a leading ">", and the attribute."""
    attribute = _ATTRIBUTE.search(text)
    whole = css = (text[: attribute.start()] if attribute else text).strip()
    if rows is not None and css == "@":
        css = ""
    if rows is not None and css.removeprefix(":scope").lstrip().startswith(">"):
        parts = [part.removeprefix(":scope") for part in _alternatives(css)]
        whole = ", ".join(f"{row} {part}" for row in _alternatives(rows) for part in parts)
    return css, whole, attribute[1] if attribute else None


def explain_miss(root: LexborNode, css: str) -> str:
    """Which part of a selector that matches nothing is the first to fail."""
    outline, found, reached = _outline(css), [root], 0
    if "," in outline or outline.startswith((">", ":scope")):
        return f"{css!r} matches nothing"
    for part in _SIMPLE.finditer(outline):
        if not (matches := root.css(_in_linear_time(css[: part.end()]))):
            break
        found, reached = matches, part.end()
    else:
        return f"{css!r} matches only outside the rows"
    failed = css[: part.end()]
    if not reached:
        return f"nothing matches {failed!r}"
    reason = f"{css[:reached]!r} matches {counted(len(found), 'element')}, but {failed!r} matches none"
    if re.fullmatch(r"\s*>\s*tr", part[0], re.IGNORECASE) and found[0].tag == "table":
        mended = f"{css[:reached]} > tbody{css[reached:]}"
        reason += f" (the parser puts rows in an implied <tbody>, even if the HTML has none: write {mended!r})"
    return reason


def _outline(css: str) -> str:
    """The selector with underscores for all that is escaped, quoted or in brackets."""
    depth, outline = 0, []
    for character in _LITERAL.sub(lambda literal: "_" * len(literal[0]), css):
        depth -= character in ")]"
        outline.append("_" if depth else character)
        depth += character in "(["
    if depth:
        # CSS would close it silently, and so hide the typo.
        raise ValueError(f"{css!r} is not a valid CSS selector: its brackets do not pair up")
    return "".join(outline)


def _alternatives(css: str) -> list[str]:
    return [css[part.start() : part.end()].strip() for part in re.finditer("[^,]+", _outline(css))]


def _in_linear_time(css: str) -> str:
    """Respell :nth-child() with "+". The engine counts all earlier siblings, which takes minutes on a long table.

    :is() would be neater, but the engine misses matches when one stands before a descendant combinator.
    """
    outline = _outline(css)
    for compound in reversed(list(_COMPOUND.finditer(outline))):
        start, end = compound.span()
        nth = next((it for it in _NTH_CHILD.finditer(css, start, end) if outline[it.start()] == ":"), None)
        if nth and not outline[:start].rstrip().endswith(("+", "~")) and (number := int(nth[2])) > 1:
            before = ("* + " if nth[1] else ":first-child + ") + "* + " * (number - 2)
            css = f"{css[:start]}{before}{css[start : nth.start()] + css[nth.end() : end] or '*'}{css[end:]}"
        elif nth and int(nth[2]) == 1 and not nth[1]:
            css = f"{css[: nth.start()]}:first-child{css[nth.end() :]}"
    return css


def _hint(text: str) -> str:
    if text.startswith(("/", "./")):
        return " (XPath is not supported)"
    if "::" in text:
        return ' (text is taken by default, and an attribute is written "a @href")'
    if ":contains(" in text:
        return ' (write :lexbor-contains("text") for :contains)'
    return ""


def check_expression(text: str) -> None:
    """Raise ValueError for a faulty expression, even where JMESPath would notice only when it runs."""
    from jmespath.exceptions import JMESPathError
    from jmespath.functions import Functions

    try:
        nodes = [_compile(text).parsed]
    except (JMESPathError, RecursionError) as error:
        reason = str(error).splitlines()[0].rstrip(":").removesuffix(", for expression")
        raise ValueError(f"{text!r} is not a valid JMESPath expression ({reason})") from None
    while nodes:
        node = nodes.pop()
        nodes += [child for child in node["children"] if isinstance(child, dict)]
        if node["type"] != "function_expression":
            continue
        function: Any = Functions.FUNCTION_TABLE.get(node["value"])
        if function is None:
            raise ValueError(f"{text!r} calls {node['value']}(), which JMESPath does not have")
        wanted, given = function["signature"], len(node["children"])
        if given < len(wanted) or (given > len(wanted) and not wanted[-1].get("variadic")):
            raise ValueError(f"{text!r} gives {node['value']}() the wrong number of arguments")


def search(expression: str, value: Any) -> Any:
    try:
        return _compile(expression).search(value)
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise NotRecognised(f"{expression!r} cannot be applied to this JSON: {str(error)[:200]}") from None


def look_up(expression: str, values: list[Any]) -> list[Any]:
    """The result for each value. Only a plain path, such as a.b, can tell null from MISSING."""
    if not _PLAIN_PATH.fullmatch(expression):
        results = (search(expression, value) for value in values)
        return [MISSING if result is None else result for result in results]
    for key in expression.split("."):
        values = [
            value.get(key, MISSING) if isinstance(value, dict) else None if value is None else MISSING
            for value in values
        ]
    return values


def split_projection(expression: str) -> tuple[str, str]:
    """The objects that a projection goes through, and what it takes of each: "a[].b[]" and "c.d" of "a[].b[].c.d".

    The first is empty if the expression is no projection.
    """
    depth, cut = 0, -1
    masked = re.sub(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`""", lambda text: "_" * len(text[0]), expression)
    for position, character in enumerate(masked):
        depth += (character in "([{") - (character in ")]}")
        if not depth and character == "." and re.search(r"(?:\*|(?<!\d)\]|[?:][^\[]*\])$", masked[:position]):
            cut = position
    return (expression[:cut], expression[cut + 1 :]) if cut > 0 else ("", expression)


def leading_path(expression: str) -> str:
    """The keys before any projection or filter: "data.items" of "data.items[?ok].files[]"."""
    start = expression.partition("[")[0].strip()
    return start if re.fullmatch(r'(?:[\w.@]|"[^"]*")+(?<!\.)', start) else "@"


@lru_cache(maxsize=1024)
def _compile(expression: str) -> Any:
    import jmespath

    return jmespath.compile(expression)
