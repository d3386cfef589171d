"""Text that is pasted from a page or a lock file: what a word may name besides itself, and what a slip may mean."""

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from listwatch.errors import QueryError
from listwatch.query.fields import FIELDS, find_field
from listwatch.query.tree import Exact, Match, Node, all_of, any_of
from listwatch.text.digests import parse_digest
from listwatch.text.purl import normalised_name

if TYPE_CHECKING:
    from listwatch.text.purl import Purl

#: By the number of their hex digits.
DIGESTS = {40: "sha1", 64: "sha256"}

#: Tables show a digest's first 12 digits.
_HEX = "[0-9a-fA-F]{12,}"
_TERM_START = r"(?:(?<![^\s(])|(?<=[+-])(?<![^\s(][+-]))"
_TIMES = "|".join(name.replace("_", "[_-]") for it in FIELDS if it.type == "time" for name in (it.name, *it.aliases))
_SPLIT_TIME = rf"(?i)({_TERM_START}(?:{_TIMES}):\S*[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}) (?=[0-9]{{2}}:[0-9]{{2}})"
_SPLIT_DIGEST = rf"(?i)((?<!\S)sha(?:1|256)):? (?={_HEX}(?!\S))"
_WHOLE_HEX = "[0-9a-fA-F]{64}|[0-9a-fA-F]{40}"
#: What follows the digest on a line of sha256sum: two spaces and a name that is no term of a query, or a star and a
#: name. A shell leaves one space of the two, and then only a path tells the line from a query of two terms.
_AFTER_SUM = (
    r"(?:  |\t)(?![\w.-]+:[^\\]|[+-]\S|OR |AND |NOT |\().+| \*[^*][^*.]*+\.[^*]++| [\w./~][^\s:*]*/[^\s:*/]+| -"
)
#: A digest and its file's name as tools print them: sha256sum, BSD and OpenSSL, a wheel's RECORD, a link on an index.
_DIGEST_LINES = (
    rf"\\?({_WHOLE_HEX})(?:{_AFTER_SUM})",
    rf"\\?(?i:sha(?:2?-?256|-?1)) ?\(.*\) ?= ?({_WHOLE_HEX})",
    r"[^\s,:]+[\s,]+(sha256=[\w-]{43})[\s,]+[0-9]+",
    r"https?://\S+#(sha256=[0-9a-fA-F]{64})",
)
#: A requirement's digests as pip takes them, with the requirement if the text starts with one.
_PIP_HASHES = r"(?:^[\w.\[\],-]+ ?==[^\\]{0,500}?[\s\\]++)?(?:--hash[= ]sha256:[0-9a-fA-F]{64}[\s\\]*)+(?:#[\s\S]*)?"
_PROJECT_NAME = r"(?:@[a-z0-9][a-z0-9._-]*/)?[a-z0-9][a-z0-9._-]*"
_SIZE = r"[0-9,]++(?:\.[0-9]++)?(?: ?(?:[kmgtp]i?)?b)?"
_SPLIT_SIZE = rf"(?i){_TERM_START}size:[<>=]*{_SIZE}(?:\.\.{_SIZE})?(?![^\s)])"
_CALL = r"(?:[^()]*[\s*&])?([\w:.~]++)\(.*\)(?: const)?"
_REQUIREMENT = r"((?:@[\w.-]+/)?\w[\w.-]*)((?:\[[^]]*\])?(?:[=<>~!]=|[<>@]).+)"
#: The purl type whose installer pins a version with each operator.
_PINS = {"==": "pypi", "@": "npm"}
_KIND_SYNONYMS = {"directory": "dir", "folder": "dir", "package": "release"}


def as_digest_terms(text: str) -> str:
    """A query in which pasted lines of digests are terms. The names on them go, since a file may have been renamed."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if lines and all(digests := list(map(_digest_on_line, lines))):
        return _either(digests)
    if "--hash" not in text or text.startswith('"'):
        return text
    return re.sub(_PIP_HASHES, lambda found: _either(re.findall(r"sha256:\w+", found[0])) + " ", text).strip()


def _digest_on_line(line: str) -> str:
    return next((found[1] for form in _DIGEST_LINES if (found := re.fullmatch(form, line))), "")


def _either(terms: list[str]) -> str:
    return terms[0] if len(terms) == 1 else f"({' '.join(terms)})"


def joined_up(text: str) -> str:
    """A query in which "sha256 DIGEST", a field's "DATE TIME" and "size:1.5 KB", as pages space them, are one term."""

    def join(piece: str) -> str:
        piece = re.sub(_SPLIT_DIGEST, r"\1:", re.sub(_SPLIT_TIME, r"\1T", piece))
        return re.sub(_SPLIT_SIZE, lambda size: size[0].replace(" ", ""), piece)

    return _outside_quotes(text, join) if " " in text else text


def _outside_quotes(text: str, rewrite: Callable[[str], str]) -> str:
    """A query with its unquoted parts rewritten. Quoted text is meant as it is, even if its quote is never closed."""
    pieces = re.split(r'("(?>(?:[^"\\]++|\\.)*)"?)', text)
    return "".join(piece if n % 2 else rewrite(piece) for n, piece in enumerate(pieces))


def read_digest(text: str, algorithm: str) -> Node:
    """A whole digest in any spelling, or at least its first 12 hex digits. Raises ValueError."""
    try:
        return Exact(algorithm, parse_digest(text, algorithm))
    except ValueError:
        start = re.fullmatch(rf"(?i)(?:{algorithm}[=-])?({_HEX})", text)
        if not start or all(len(start[1]) > length for length, name in DIGESTS.items() if name == algorithm):
            raise
        return Match(algorithm, (start[1].lower(), ""))


def other_readings(word: str) -> list[Node]:
    """The digest, symbol, release, dependency or entry point that a word has the form of."""
    word = word.strip("',; ")
    return _as_digest(word) or _as_symbol(word) or _as_requirement(word) or _as_entry_point(word)


def _as_digest(word: str) -> list[Node]:
    lower = word.lower()
    if lower.startswith("sha512-"):
        return [all_of(Exact("kind", "release"), Match("attrs.integrity", ("", lower, "")))]
    if labelled := re.match(r"(sha1|sha256)[-=:]", lower):
        with suppress(ValueError):
            return [read_digest(word, labelled[1])]
    if not re.fullmatch(_HEX, word):
        return []
    if len(word) in DIGESTS:
        return [Exact(DIGESTS[len(word)], lower)]
    if len(word) == 32:
        return [all_of(Exact("kind", "release"), Match("attrs.md5", (lower,)))]
    return [Match(name, (lower, "")) for length, name in DIGESTS.items() if len(word) < length]


def _as_symbol(word: str) -> list[Node]:
    if not (call := re.fullmatch(_CALL, word)):
        return []
    name = call[1].casefold()
    in_any_scope = any_of(Match("name", (name,)), Match("name", ("", f"::{name}")), Match("name", ("", f".{name}")))
    return [all_of(Exact("kind", "symbol"), in_any_scope)]


def _as_requirement(word: str) -> list[Node]:
    if not (found := re.fullmatch(_REQUIREMENT, word)):
        return []
    from listwatch.text.purl import NORMALISED_NAMES

    name, bound = found.groups()
    spellings = dict.fromkeys([name.casefold(), *(normalise(name) for normalise in NORMALISED_NAMES.values())])
    readings = []
    for spelling in spellings:
        key = spelling + bound.casefold()
        with_any_condition = any_of(Match("key", (key,)), Match("key", (f"{key};", "")))
        readings.append(all_of(Exact("kind", "dependency"), Match("name", (spelling,)), with_any_condition))
    if purl := pinned_release(word):
        readings.insert(0, all_of(Exact("project", str(purl.project)), Exact("package", str(purl))))
    return readings


def pinned_release(text: str) -> "Purl | None":
    """The release that text such as requests==2.32.4 or lit@3.1.4 names."""
    from listwatch.text.purl import Purl

    pin = re.fullmatch(r"((?:@[\w.-]+/)?\w[\w.-]*)(?:\[[^]]*\])? ?(==|@) ?([0-9][\w.+!-]*)", text)
    if pin is None:
        return None
    purl = Purl(_PINS[pin[2]], pin[1], pin[3])
    with suppress(ValueError):
        str(purl)
        return purl
    return None


def projects_named(word: str) -> list[str]:
    """The purl that a project of this name would have in each ecosystem. `word` is in lower case."""
    if not re.fullmatch(_PROJECT_NAME, word):
        return []

    name = word.replace("@", "%40")
    return [f"pkg:{purl_type}/{normalised_name(purl_type, name)}" for purl_type in _PINS.values()]


def _as_entry_point(word: str) -> list[Node]:
    if not re.fullmatch(r"[A-Za-z_][\w.-]*:[\w.-]+", word):
        return []
    return [all_of(Exact("kind", "entry_point"), Exact("key", word))]


def corrected(text: str, values: Mapping[str, Collection[str]]) -> str:
    """A query with each missing colon put in, and each value of these fields replaced by the nearest known one."""

    def with_colon(term: re.Match[str]) -> str:
        try:
            find_field(term[1], changes=True)
        except QueryError:
            return term[0]
        return f"{term[1]}:{'' if term[2] in ('=', '==') else term[2]}"

    def with_known_values(term: re.Match[str]) -> str:
        field = term[2].lower()
        return term[1] + re.sub(r"\w[\w.-]*", lambda word: _nearest(word[0], field, values[field]), term[3])

    def correct(piece: str) -> str:
        piece = re.sub(rf"{_TERM_START}([A-Za-z][\w.-]*) ?([<>=]=?) ?", with_colon, piece)
        # A badge shows the kind entry_point as "entry point".
        for kind in values["kind"]:
            piece = piece.replace(f"kind:{kind.replace('_', ' ')}", f"kind:{kind}")
        term = rf"(?i){_TERM_START}(({'|'.join(values)}):=?)([\w.-]+(?![^\s)])|\([\w\s.+-]+\))"
        return re.sub(term, with_known_values, piece)

    return _outside_quotes(text, correct)


def _nearest(typed: str, field: str, values: Collection[str]) -> str:
    from difflib import get_close_matches

    known, word = {value.lower(): value for value in values}, typed.lower()
    if typed in ("AND", "OR", "NOT"):
        return typed
    if field == "kind" and word not in known and (synonym := get_close_matches(word, _KIND_SYNONYMS, 1, 0.8)):
        return _KIND_SYNONYMS[synonym[0]]
    near = get_close_matches(word, known, 1) or [value for value in known if word in value]
    return known[near[0]] if near else typed


def rephrased(text: str) -> list[str]:
    """Queries that may find what was copied from a page or a lock file, where the text itself found nothing."""
    if release := re.fullmatch(r"([\w@./-]+) (?:== ?)?([0-9][\w.+!-]*)", text):
        return [operator.join(release.groups()) for operator in _PINS]
    if (requirement := re.split(r" ?; | \\| --hash", text)[0]) != text and re.fullmatch(_REQUIREMENT, requirement):
        return [requirement]
    if line := re.fullmatch(rf"({_WHOLE_HEX}) [^:]+", text):
        return [line[1]]
    if module := re.fullmatch(r"(?i)(module:)(\w+(?:-\w+)+)", text):
        return [module[1] + module[2].replace("-", separator) for separator in "_."]
    # A symbol's badge shows its type where others show their kind.
    if typed := re.fullmatch(r'((?:[^"]*\s)?)kind:=?(\w+)((?:\s.*)?)', text):
        return [f"{typed[1]}kind:symbol attrs.type:={typed[2].lower()}{typed[3]}"]
    call = re.fullmatch(_CALL, text)
    return [f"{call[1]}()"] if call and " " in text else []
