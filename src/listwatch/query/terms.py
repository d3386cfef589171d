"""Single terms of a query: how they are cut out and read, and how a fault in one is shown."""

import re
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote

from listwatch.errors import QueryError
from listwatch.query.fields import Field, find_field
from listwatch.query.pasted import DIGESTS, other_readings, read_digest
from listwatch.query.tree import WORD, Exact, Match, Node, Range, Versions, all_of, any_of
from listwatch.text.sizes import MAX_SIZE, parse_size
from listwatch.text.strings import printable
from listwatch.text.times import clock_span, parse_duration, parse_when, to_millis

_PIECE = r'"((?:[^"\\]|\\[\s\S])*)"|([^"]+)'
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_DAY = 86_400_000
#: A project, and then what may be a range: anything but a version of three numbers, which is looked up as it is.
_PURL_WITH_RANGE = re.compile(
    r"(pkg:[^/]+/@?[^@<>=!~^?#\s]+)(?:@|\s*(?=[<>=!~^]))(?!\d+\.\d+\.\d[\w.+~:%-]*$)([^?#]+)", re.IGNORECASE
)


def bare_term(typed: str) -> Node:
    """A term without a field. Raises ValueError."""
    parts, lower = _parts(typed), typed.lower()
    if lower.startswith(("pkg:", '"pkg:')):
        return field_term(find_field("package", changes=False), "", typed)
    if re.match(r"https?://", lower):
        return field_term(find_field("url", changes=False), "", typed)
    if labelled := re.fullmatch(r"(sha1|sha256)=.+", lower):
        return _digest(labelled[1], [typed])
    if len(typed) in DIGESTS and re.fullmatch("[0-9a-f]+", lower):
        return Exact(DIGESTS[len(typed)], lower)
    word = _match(WORD, parts, within=True)
    return any_of(word, *other_readings(parts[0])) if len(parts) == 1 else word


def field_term(field: Field, operator: str, typed: str) -> Node:
    """Raises ValueError."""
    parts = _parts(typed)
    text = "*".join(parts)
    if field.type in ("size", "number", "time"):
        return _range(field, operator, text)
    if operator not in ("", "="):
        raise ValueError(f"{field.name} cannot be compared with {operator}: only sizes, numbers and times can")
    if field.type in ("boolean", "choice"):
        return _choice(field, text.lower())
    if operator:
        parts = [text]
    if field.type == "digest":
        return _digest(field.name, parts)
    if field.type == "purl":
        return _purl(field.name, operator, parts)
    if field.name == "extension":
        return _extension(parts)
    if operator and field.name not in ("host", "requires", "module", "command"):
        return Exact(field.name, text)
    if field.name == "kind" and len(parts) == 1:
        return Exact("kind", text.lower())
    if field.name in ("referenced-by", "references"):
        parts[-1] = parts[-1].removesuffix("()")
        in_scopes = (["", separator + parts[0], *parts[1:]] for separator in ("::", "."))
        return any_of(*(_match(field.name, each) for each in (parts, *in_scopes)))
    term = _match(field.name, parts, within=field.type == "text")
    if field.name == "path" and len(parts) == 1 and text.startswith("/") and text.strip("/"):
        # Paths are stored without a first slash, but a package's files are known by it.
        return any_of(term, _match("path", [text[1:], ""]))
    return term


def quote_term(field: str, value: object) -> str:
    """The term that finds exactly `value` in `field`, whatever characters it holds."""
    find_field(field, changes=True)
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if not re.fullmatch(r"[\w./@:+-]+", text):
        text = '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'
    return f"{field}:={text}"


def _parts(typed: str) -> list[str]:
    """The value without its quotes, split at the stars that are outside them."""
    parts = [""]
    for quoted, bare in re.findall(_PIECE, typed):
        first, *rest = re.split(r"\*+", bare) if bare else [re.sub(r'\\(["\\])', r"\1", quoted)]
        parts[-1] += first
        parts += rest
    return parts


def _match(field: str, parts: list[str], *, within: bool = False) -> Match:
    if within and len(parts) == 1:
        parts = ["", parts[0], ""]
    return Match(field, tuple(part.casefold() for part in parts))


def _choice(field: Field, text: str) -> Node:
    if field.type == "boolean":
        if text not in _TRUTHS:
            raise ValueError(f"{field.name} is true or false")
        return Exact(field.name, _TRUTHS[text])
    if text == "*":
        return any_of(*(Exact(field.name, choice) for choice in field.choices))
    if text not in field.choices:
        raise ValueError(f"{field.name} is one of {', '.join(field.choices)}")
    return Exact(field.name, text)


def _digest(algorithm: str, parts: list[str]) -> Node:
    if len(parts) > 1:
        return _match(algorithm, parts)
    try:
        return read_digest(parts[0], algorithm)
    except ValueError as error:
        raise ValueError(f"{error}: give all of it, or its first hex digits and a *") from None


def _extension(parts: list[str]) -> Node:
    parts = [part.lower() for part in parts]
    parts[0] = parts[0].removeprefix(".")
    if len(parts) == 2 and not parts[0] and parts[1].startswith("."):
        parts = [parts[1][1:]]
    if len(parts) > 1:
        return _match("extension", parts)
    _, dot, last = parts[0].rpartition(".")
    term = Exact("extension", last)
    return all_of(term, _match("name", ["", f".{parts[0]}"])) if dot else term


def _purl(field: str, operator: str, parts: list[str]) -> Node:
    text = parts[0]
    if operator and field in ("listing", "project"):
        return Exact(field, text)
    if len(parts) > 1 or not text.lower().startswith("pkg:"):
        if operator:
            raise ValueError(f"{text!r} is not a package URL such as pkg:pypi/requests@2.32.4")
        # A purl spells the @ of an npm scope as %40.
        spelled = [re.sub(r"(?<=/)@|^@(?=[^0-9])", "%40", text), *parts[1:]]
        return _match(field, spelled, within=True)
    from listwatch.text.purl import parse_purl

    if not operator and (ranged := _PURL_WITH_RANGE.fullmatch(text)):
        project = str(parse_purl(ranged[1]))
        return all_of(Exact("project", project), Versions(project, unquote(ranged[2]).strip()))
    purl = parse_purl(text)
    terms: list[Node] = [Exact("project", str(purl.project))]
    if purl.version:
        terms.append(Exact("package", str(purl.release)))
    if purl.file_name:
        artefact = str(purl).partition("?")[2]
        return all_of(*terms, _match("listing", ["", f"?{artefact}"]))
    if purl.arch:
        qualifiers = "?" + str(purl).partition("?")[2]
        terms.append(any_of(_match("listing", ["", qualifiers]), _match("listing", ["", qualifiers + "&", ""])))
    return all_of(*terms)


def _range(field: Field, operator: str, text: str) -> Range:
    if text == "*" and not operator:
        return Range(field.name, -MAX_SIZE, MAX_SIZE)
    first, dots, last = text.partition("..")
    if dots:
        if operator or not (first or last):
            raise ValueError(f"write a range as {field.name}:LOW..HIGH")
        low, high = _span(field, first)[0] if first else -MAX_SIZE, _span(field, last)[1] if last else MAX_SIZE
        if low > high:
            raise ValueError("the range ends before it starts: put the lower bound first")
        return Range(field.name, low, high)
    low, high = _span(field, text)
    if field.type == "time" and not operator and _is_age(text):
        operator = ">="
    low, high = {
        ">": (high + 1, MAX_SIZE),
        ">=": (low, MAX_SIZE),
        "<": (-MAX_SIZE, low - 1),
        "<=": (-MAX_SIZE, high),
    }.get(operator, (low, high))
    return Range(field.name, min(low, MAX_SIZE), high)


def _span(field: Field, text: str) -> tuple[int, int]:
    """The least and the greatest value that `text` stands for."""
    if field.type == "time":
        return _period(text.strip().lower())
    if field.type == "number" and not re.fullmatch("[0-9]{1,18}", text):
        raise ValueError(f"{field.name} takes a whole number")
    size, _ = parse_size(text)
    return size, size


def _period(text: str) -> tuple[int, int]:
    if calendar := re.fullmatch("([1-9][0-9]{3})(?:-(0[1-9]|1[0-2]))?", text):
        from calendar import monthrange

        year, month = int(calendar[1]), int(calendar[2] or 12)
        start = datetime(year, int(calendar[2] or 1), 1, tzinfo=UTC)
        last_day = start.replace(month=month) + timedelta(days=monthrange(year, month)[1] - 1)
        return to_millis(start), to_millis(last_day) + _DAY - 1
    low = to_millis(parse_when(text))
    if re.fullmatch("today|yesterday|[0-9]{4}-?[0-9]{2}-?[0-9]{2}", text):
        return low, low + _DAY - 1
    return low, low + clock_span(text) // timedelta(milliseconds=1)


def _is_age(text: str) -> bool:
    try:
        parse_duration(text.lower().removesuffix("ago"))
    except ValueError:
        return False
    return True


#: A name and one colon start a field, but for the start of a purl or a URL, and for a host with its port.
FIELD = r"(?!(?i:pkg:|https?://|(?:localhost|(?!attrs\.)[a-z0-9-]+\.[a-z0-9.-]+):[0-9]+(?![^\s/)])))[A-Za-z][A-Za-z0-9_.-]*+:(?!:)"
OPERATOR = r"(?>[<>]=?|=|~|)"
_PLAIN, _QUOTED = r'[^\s()"]', r'"(?>(?:[^"\\]++|\\[\s\S])*)"'
#: Brackets that open and close within a word belong to it: mean(), report(1).pdf.
VALUE = rf"(?:{_PLAIN}|{_QUOTED})(?>(?:{_PLAIN}|{_QUOTED}|\({_PLAIN}*+\))*)"

_SHOWN = 60


def read_term(text: str, start: int, end: int, outer: str | None, *, changes: bool) -> Node:
    """The term in `text[start:end]`. `outer` is the field of the group around it, if that has one."""
    prefix = re.match(FIELD, text[start:end])
    name = prefix[0][:-1] if prefix else outer
    at = start + (prefix.end() if prefix else 0)
    try:
        if name is None:
            return bare_term(text[start:end])
        field = find_field(name, changes=changes)
        sign = re.match(OPERATOR, text[at:end])
        operator = sign[0] if sign else ""
        if operator == "~":
            raise ValueError("regular expressions are not supported: use * for any text, or put a plain ~ in quotes")
        at += len(operator)
        if at == end:
            raise ValueError(f"{name} needs a value, with no space before it, as in {field.example}")
        return field_term(field, operator, text[at:end])
    except QueryError as error:
        hint = " To search for text with a colon, put it in double quotes." if str(error)[-1] in "?." else ""
        raise fault(text, start, at - 1, f"{error}{hint}") from None
    except ValueError as error:
        raise fault(text, at, end, str(error)) from None


def fault(text: str, start: int, end: int, message: str) -> QueryError:
    """An error that shows the query with carets under `text[start:end]`."""
    end = min(end, start + _SHOWN)
    before = ("…" if start > _SHOWN else "") + printable(text[max(0, start - _SHOWN) : start])
    marked = printable(text[start:end])
    after = printable(text[end : end + _SHOWN]) + ("…" if len(text) > end + _SHOWN else "")
    return QueryError(
        f"{printable(message)}\n  {before}{marked}{after}\n  {' ' * _width(before)}{'^' * max(1, _width(marked))}"
    )


def fault_parts(error: str) -> tuple[str, str, str, str] | None:
    """The message of a `fault`, and its query before, over and after the carets. None for any other error."""
    found = re.fullmatch(r"(.*)\n  (.*)\n  ( *)(\^+)", error)
    if not found:
        return None
    message, query, indent, carets = found.groups()
    start, end = (
        max(n for n in range(len(query) + 1) if _width(query[:n]) <= len(columns))
        for columns in (indent, indent + carets)
    )
    return message, query[:start], query[start:end], query[end:]


def _width(text: str) -> int:
    """The columns that text takes in a terminal."""
    import unicodedata

    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
