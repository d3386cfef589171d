"""A wheel's files, dependencies, entry points, hooks and metadata as entries, the same from every source."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from email.parser import HeaderParser
from email.policy import compat32
from itertools import repeat
from operator import attrgetter
from typing import Any, NamedTuple

from packaging.markers import Marker

from listwatch.ecosystems.python.artefacts import PROJECT_NAME
from listwatch.model.entry import Entry
from listwatch.model.page import Extraction, TableExtraction
from listwatch.model.tables import EntryTable
from listwatch.text.digests import parse_digest, parse_digests
from listwatch.text.purl import Purl, normalise_project

#: The fields that may repeat. They are always lists, so that an attribute keeps its type from wheel to wheel.
_REPEATABLE = frozenset(
    {"classifier", "dynamic", "import_name", "import_namespace", "license_file", "obsoletes", "obsoletes_dist"}
    | {"platform", "project_url", "provides", "provides_dist", "provides_extra", "requires", "requires_dist"}
    | {"requires_external", "supported_platform", "tag"}
)
#: The attributes that come from elsewhere, which a wheel's own metadata must not overwrite.
_RESERVED = frozenset(
    {"ambiguous", "md5", "namespace_packages", "provenance", "publisher", "top_level", "yanked", "yanked_reason"}
)
#: Where in a wheel a file lies that lands in site-packages. pip takes any top folder that ends in ".data".
_ROOT = re.compile(r"[^/]*\.data/(?:purelib|platlib)/")
#: `data` is the environment's root, whose layout varies. On Windows that is itself a site directory.
_BY_DATA = re.compile(
    r"[^/]*\.data/data/(?:(?:local/)?(?:lib(?:64)?/(?:[^/]+/)?)?(?:site|dist)-packages/|(?:lib(?:64)?|dlls)/)?",
    re.IGNORECASE,
)
#: Code beside site-packages, where it takes the place of the standard library's; and the files that set Python's path.
_INTERPRETER_FILE = re.compile(
    r"[^/]*\.data/(?:data/((?:local/)?lib(?:64)?/(?:python|pypy)[\d.]*t?/(?!(?:site|dist)-packages/).+\.(?:pyc?|so|pth)"
    r"|(?:lib(?:64)?/)?python\d+\.zip)|(?:data|scripts|data/bin|data/scripts)/(pyvenv\.cfg|[^/]+\._pth))",
    re.IGNORECASE,
)
#: Python imports these modules at every start, in any form that it can import.
_CUSTOMIZE = re.compile(r"((?:site|user)customize(?:/__init__)?)(?:\.[\w-]+(?=\.(?:so|pyd)$))?(\.(?:py[cwd]?|so))")
#: A licence is often given whole in a field, and some run to thousands of lines.
_MOST_HEADER_LINES = 100_000
_VERSIONED_PTH = re.compile(r"([^-]+)-[0-9].*(-nspkg\.pth)")


class WheelFile(NamedTuple):
    path: str
    sha256: str | None = None
    size: int | None = None
    sha1: str | None = None


@dataclass(slots=True)
class WheelContents:
    """What a wheel's .dist-info holds."""

    #: The fields of METADATA, then those of WHEEL.
    fields: list[tuple[str, str]] = field(default_factory=list)
    #: None where the files are not known.
    files: list[WheelFile] | None = None
    #: The lines of entry_points.txt.
    entry_points: list[str] = field(default_factory=list)
    top_level: list[str] | None = None
    namespace_packages: list[str] | None = None
    #: Why installers would unpack it differently, each as the rest of a sentence about the archive.
    ambiguities: list[str] = field(default_factory=list)


def header_fields(text: str) -> list[tuple[str, str]]:
    """The fields of METADATA, WHEEL or PKG-INFO. Raises ValueError."""
    header = re.split(r"\n\r?\n", text, maxsplit=1)[0]
    if header.count("\n") + header.count("\r") > _MOST_HEADER_LINES:
        raise ValueError(f"its metadata has over {_MOST_HEADER_LINES:,} lines of fields")
    return [(name, str(value)) for name, value in HeaderParser(policy=compat32).parsestr(header).items()]


def record_row(path: str, digests: Iterable[str], size: int | None) -> WheelFile:
    """A row of RECORD, whose digests look like "sha256=…". One that is malformed, as some tools write, is unknown."""
    known = {}
    for digest in digests:
        algorithm, _, value = digest.strip().partition("=")
        if algorithm in ("sha256", "sha1"):
            try:
                known[algorithm] = parse_digest(value, algorithm)
            except ValueError:
                continue
    return WheelFile(member_path(path), known.get("sha256"), size, known.get("sha1"))


def record_rows(paths: list[str], digests: list[str], sizes: list[int | None]) -> list[WheelFile]:
    """`record_row` of each row, given by column. A row's digests are in one text, with white space between them."""
    usual = [it for it in digests if it.startswith("sha256=")]
    try:
        known = dict(zip(usual, parse_digests(usual, "sha256"), strict=True))
    except ValueError:
        known = {}
    # Calling `WheelFile` would take longer than all else that is done for a row.
    columns = zip(map(member_path, paths), map(known.get, digests), sizes, repeat(None))
    files = list(map(tuple.__new__, repeat(WheelFile), columns))
    for position, text in enumerate(digests):
        if text not in known:
            files[position] = record_row(paths[position], text.split(), sizes[position])
    return files


def member_path(path: str) -> str:
    """A path as both RECORD and the archive mean it. A directory's ends in a slash."""
    return path.replace("\\", "/").removeprefix("./").lstrip("/")


def wheel_extraction(release: Entry, contents: WheelContents) -> TableExtraction:
    """`release` with the wheel's metadata, and all that the wheel holds, in the release's listing."""
    release.attrs = _attributes(contents) | release.attrs
    files = {file.path: file for file in contents.files or () if file.path and not file.path.endswith("/")}
    others = (
        *map(dependency_entry, release.attrs.get("requires_dist", ())),
        *_entry_points(contents.entry_points),
        *_hooks(files.values()),
    )
    columns = {name: list(map(attrgetter(name), files.values())) for name in ("size", "sha256", "sha1")}
    entries = EntryTable.joined(
        [
            EntryTable.of([release]),
            EntryTable.of_paths("file", list(files), **columns),
            EntryTable.of(list({entry.identity: entry for entry in others}.values())),
        ]
    )
    entries.listing = [release.listing] * len(entries)
    return TableExtraction(Extraction(complete=contents.files is not None), entries)


def _attributes(contents: WheelContents) -> dict[str, Any]:
    values: dict[str, list[str]] = {}
    for label, text in contents.fields:
        name, value = label.strip().lower().replace("-", "_"), " ".join(text.split())
        # Old build tools wrote UNKNOWN for every field that was left out.
        if not name or name == "description" or value in ("", "UNKNOWN"):
            continue
        if name == "requires_dist":
            value = dependency_entry(value).key
        elif name == "project_url":
            value = ", ".join(part.strip() for part in value.split(",", 1))
        elif name == "root_is_purelib":
            value = value.lower()
        values.setdefault(f"metadata_{name}" if name in _RESERVED else name, []).append(value)
    attrs: dict[str, Any] = {
        name: found if name in _REPEATABLE or len(found) > 1 else found[0] for name, found in values.items()
    }
    for name, lines in (("top_level", contents.top_level), ("namespace_packages", contents.namespace_packages)):
        if lines is not None:
            attrs[name] = [line.strip() for line in lines if line.strip()]
    if contents.ambiguities:
        attrs["ambiguous"] = contents.ambiguities
    return attrs


def _entry_points(lines: Iterable[str]) -> Iterator[Entry]:
    group = ""
    for line in map(str.strip, lines):
        if line.startswith("[") and line.endswith("]"):
            group = line[1:-1].strip()
        elif group and "=" in line and not line.startswith(("#", ";")):
            label, _, target = line.partition("=")
            name, value = " ".join(label.split()), "".join(target.split()).removesuffix("[]").replace("[", " [")
            yield Entry("entry_point", f"{group}:{name}", name, attrs={"group": group, "value": value})


def _hooks(files: Iterable[WheelFile]) -> Iterator[Entry]:
    """The files that land in site-packages and that Python runs at every start."""
    taken = set()
    found = [(file, hook) for file in files if (hook := _start_up_file(file.path))]
    # The plainest place has the first claim to a name, so that a further file does not rename a known hook.
    for file, (name, sort) in sorted(found, key=lambda it: (bool(_BY_DATA.match(_landing(it[0].path))), it[0].path)):
        # A second file must not hide behind the name of the first.
        while name in taken:
            name = f"./{name}" if name.endswith(file.path) else file.path
        taken.add(name)
        yield Entry("hook", name, name, size=file.size, sha256=file.sha256, attrs={"type": sort, "file": file.path})


def _landing(path: str) -> str:
    return posixpath.normpath(path) if "./" in path or "//" in path else path


def _start_up_file(path: str) -> tuple[str, str] | None:
    """The name and type of the hook that a file is. The name holds nothing that changes with every release."""
    if not (path.endswith((".pth", ".start")) or "customize" in path or ".data/" in path):
        return None
    path = _landing(path)
    if own := _INTERPRETER_FILE.fullmatch(path):
        return own[1] or own[2], "interpreter"
    name = path[folder.end() :] if (folder := _ROOT.match(path) or _BY_DATA.match(path)) else path
    if module := _CUSTOMIZE.fullmatch(name):
        return module[1] + module[2], "sitecustomize"
    if "/" in name or not name.endswith((".pth", ".start")) or name in (".pth", ".start"):
        return None
    versioned = _VERSIONED_PTH.fullmatch(name)
    return versioned[1] + versioned[2] if versioned else name, name.rpartition(".")[2]


_EXTRAS = re.compile(r" ?\[([^\]]*)\]")
_EXTRA_TEST = re.compile(r'(\bextra [=!]= ")([^"]*)')


def dependency_entry(requirement: str) -> Entry:
    """The dependency that a Requires-Dist value declares.

    Published wheels hold specifiers that `packaging` now refuses, such as ">=3.6.*", so it reads the marker alone.
    """
    text = " ".join(requirement.split())
    start = PROJECT_NAME.match(text)
    if not start:
        return Entry("dependency", text, text)
    name, rest = normalise_project(start[0]), text[start.end() :]
    extras: list[str] = []
    if brackets := _EXTRAS.match(rest):
        extras = sorted({normalise_project(extra.strip()) for extra in brackets[1].split(",")} - {""})
        rest = rest[brackets.end() :]
    url = specifier = ""
    if rest.lstrip().startswith("@"):
        url, _, marker = rest.lstrip()[1:].strip().partition(" ")
        url, marker = url.removesuffix(";"), marker.removeprefix(";")
    else:
        bounds, _, marker = rest.partition(";")
        specifier = ",".join(sorted(set(re.sub(r"[ ()]", "", bounds).split(",")) - {""}))
    marker = _normalise_marker(marker.strip())

    key = name + (f"[{','.join(extras)}]" if extras else "") + (f" @ {url}" if url else _set_apart(specifier))
    if marker:
        key += f" ; {marker}" if url else f"; {marker}"
    attrs = {"specifier": specifier, "extras": extras, "marker": marker, "url": url}
    return Entry("dependency", key, name, attrs={field: value for field, value in attrs.items() if value})


def _set_apart(specifier: str) -> str:
    # The oldest metadata gives a bare version, which would run into the name.
    return f" ({specifier})" if specifier[:1].isalnum() else specifier


def _normalise_marker(text: str) -> str:
    try:
        text = str(Marker(text)) if text else ""
    except (ValueError, SyntaxError, RecursionError):
        text = text.replace("'", '"')
    return _EXTRA_TEST.sub(lambda match: match[1] + normalise_project(match[2]), text)


def no_wheel_hook(purl: Purl) -> Entry:
    """Installing a version without a wheel runs its build script."""
    return Entry("hook", "no-wheel", "no-wheel", listing=str(purl), attrs={"type": "build"})
