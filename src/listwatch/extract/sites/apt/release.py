"""A suite's InRelease or Release file: which indexes it has, and their digests."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from listwatch.errors import NotRecognised
from listwatch.text.dates import parse_date
from listwatch.text.digests import parse_digest

#: The names of Release's lists of digests, the strongest first, and their algorithms.
_LISTS = {"SHA512": "sha512", "SHA256": "sha256", "SHA1": "sha1", "MD5Sum": "md5"}
#: The forms of an index that can be read, the preferred first.
SUFFIXES = (".xz", ".zst", ".gz", ".bz2", ".lzma", "")
_SIGNED = "-----BEGIN PGP SIGNED MESSAGE-----"
_FIELD = re.compile(r"^([\w-]+):[ \t]*(.*(?:\n[ \t].*)*)", re.MULTILINE)
_ROW = re.compile(r"(\S+)\s+([0-9]{1,18})\s+(?:\./)?(.+)")
_PACKAGES = re.compile(r"(?:(?P<component>.+)(?<!/debian-installer)/binary-(?P<arch>[\w-]+)/)?Packages")
_CONTENTS = re.compile(r"(?:(?P<component>.+)/)?Contents(?:-(?P<arch>(?!udeb-|source$)[\w-]+))?")


class IndexFile(NamedTuple):
    """One form of an index, such as Packages.xz."""

    path: str
    size: int
    #: As "sha256:HEX".
    digest: str
    #: Its path under by-hash/, if the repository has that.
    by_hash: str | None


@dataclass(slots=True)
class SuiteIndex:
    kind: Literal["Packages", "Contents"]
    #: Below the suite's folder, and without a suffix.
    path: str
    #: None for an index of all components, or of all architectures.
    component: str | None
    arch: str | None
    #: The preferred first.
    files: list[IndexFile] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Suite:
    origin: str
    valid_until: datetime | None
    #: Those that apt would read.
    indexes: list[SuiteIndex]


def read_release(text: str) -> Suite:
    """Raises NotRecognised."""
    fields = {name.lower(): value.strip() for name, value in _FIELD.findall(_unsigned(text.replace("\r", "")))}
    if not any(name.lower() in fields for name in _LISTS):
        raise NotRecognised("the page is no Release file of an apt repository: it lists no digests")
    try:
        files = _files(fields)
        valid_until = parse_date(fields["valid-until"])[0] if "valid-until" in fields else None
    except ValueError as error:
        raise NotRecognised(f"the Release file is damaged: {error}") from None
    indexes: dict[str, SuiteIndex] = {}
    for suffix in SUFFIXES:
        for path, file in files.items():
            if path.endswith(suffix) and (index := _index_at(path.removesuffix(suffix))) and _is_used(index, fields):
                indexes.setdefault(index.path, index).files.append(file)
    packages_first = sorted(indexes.values(), key=lambda index: (index.kind != "Packages", index.path))
    return Suite(fields.get("origin", ""), valid_until, packages_first)


def _unsigned(text: str) -> str:
    """What a clear-signed message says. Text outside it is ignored, as apt does."""
    if not text.lstrip().startswith(_SIGNED):
        return text
    message, has_signature, _ = text.lstrip().partition("\n\n")[2].partition("\n-----BEGIN PGP SIGNATURE-----")
    if not has_signature:
        raise NotRecognised("the InRelease file is cut short: it has no signature")
    return re.sub(r"(?m)^- ", "", message)


def _files(fields: dict[str, str]) -> dict[str, IndexFile]:
    """Each file with its SHA-256, or else the strongest digest listed. apt asks by-hash/ for the strongest."""
    lists = {name: rows for name in _LISTS if (rows := _rows(fields.get(name.lower(), ""), _LISTS[name]))}
    if not lists:
        return {}
    strongest = next(iter(lists))
    checked = "SHA256" if "SHA256" in lists else strongest
    by_hash = lists[strongest] if fields.get("acquire-by-hash", "").lower() == "yes" else {}
    files = {}
    for path, (digest, size) in lists[checked].items():
        folder = path[: path.rfind("/") + 1]
        hashed = f"{folder}by-hash/{strongest}/{by_hash[path][0]}" if path in by_hash else None
        files[path] = IndexFile(path, size, f"{_LISTS[checked]}:{digest}", hashed)
    return files


def _rows(text: str, algorithm: str) -> dict[str, tuple[str, int]]:
    rows = {}
    for line in filter(None, map(str.strip, text.split("\n"))):
        if not (row := _ROW.fullmatch(line)):
            raise ValueError(f"{line[:80]!r} is not a digest, a size and a path")
        rows[row[3]] = parse_digest(row[1], algorithm), int(row[2])
    return rows


def _index_at(path: str) -> SuiteIndex | None:
    if ".." in path.split("/"):
        return None
    if match := _PACKAGES.fullmatch(path):
        return SuiteIndex("Packages", path, match["component"], match["arch"])
    if match := _CONTENTS.fullmatch(path):
        return SuiteIndex("Contents", path, match["component"], match["arch"])
    return None


def _is_used(index: SuiteIndex, fields: dict[str, str]) -> bool:
    if index.arch == "all" and index.kind in fields.get("no-support-for-architecture-all", "").split():
        return False
    architectures = fields.get("architectures", "").split()
    return not (index.arch and architectures) or index.arch in architectures
