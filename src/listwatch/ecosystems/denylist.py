"""Lists of releases and files that must not be installed: purls and digests, one a line, or OSV records."""

import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.manifest import list_at, read_text, table_at, text_at
from listwatch.ecosystems.npm.versions import NAME
from listwatch.ecosystems.python.artefacts import PROJECT_NAME, parse_version
from listwatch.errors import UsageError
from listwatch.text.digests import parse_labelled
from listwatch.text.purl import Purl, name_folding
from listwatch.text.strings import decode_file

#: Not `parse_purl`: people write a range after the name, and a scope's @ as it is.
_PURL = re.compile(r"pkg:/*([a-z0-9.+-]+)/(@?[^@\s<>=!~^?,;\"]+)\s*@?\s*([^?]*)(?:\?(.*))?", re.IGNORECASE)
_NAMES = {"npm": NAME, "pypi": PROJECT_NAME}
#: Two exact versions side by side. To an installer that means both at once, which no release is.
_TWO_VERSIONS = re.compile(r"(?:^|[\s,|])=*v?\d[^\s,|]*[\s,]+=*v?\d")
_BARE_DIGESTS = {32: "md5", 40: "sha1", 64: "sha256", 128: "sha512"}
_OSV_TYPES = {"npm": "npm", "pypi": "pypi"}
_LARGEST_RECORD = 16 * 1024**2
_LONGEST_SUMMARY = 200
_SPACE = re.compile(r"\s*")

_Test = Callable[[str], bool]
#: The events of one range of an OSV record.
_Events = list[Any]


class Denial(NamedTuple):
    """An entry of a deny list that names a release."""

    #: As in "bad.txt, line 3" or "MAL-2025-1 in osv.zip".
    where: str
    #: For an OSV record: its id and summary, and the nearest later version that it says is fixed.
    advisory: str | None = None
    summary: str = ""
    fixed_in: str | None = None


class _PackageEntry(NamedTuple):
    #: None takes every version.
    test: _Test | None
    denial: Denial
    ranges: tuple[_Events, ...] = ()


@dataclass(slots=True)
class DenyList:
    #: By purl type and name.
    _packages: dict[tuple[str, str], list[_PackageEntry]] = field(default_factory=dict)
    _digests: dict[str, str] = field(default_factory=dict)
    #: How many packages in OSV records were of ecosystems that are not read.
    left_out: int = 0

    def __len__(self) -> int:
        return sum(map(len, self._packages.values())) + len(self._digests)

    @property
    def has_digests(self) -> bool:
        return bool(self._digests)

    @property
    def types(self) -> set[str]:
        return {purl_type for purl_type, _ in self._packages}

    def denials(self, purl: Purl) -> list[Denial]:
        """Every entry that names the release."""
        return [
            entry.denial._replace(fixed_in=_fixed_after(purl, entry.ranges))
            for entry in self._packages.get(_key(purl.type, purl.name), ())
            if entry.test is None or (purl.version and entry.test(purl.version))
        ]

    def release(self, purl: Purl) -> str | None:
        """Where the release is first named."""
        return next((it.where for it in self.denials(purl)), None)

    def digest(self, digest: str) -> str | None:
        """Where a digest is named, which is written as "sha256:HEX", in lower case."""
        return self._digests.get(digest)

    def add_line(self, line: str, why: str) -> None:
        """Raises ValueError."""
        if match := _PURL.fullmatch(line):
            purl_type, name, versions = match[1].lower(), unquote(match[2]), unquote(match[3]).strip()
            if "vers=" in (match[4] or "") or versions.startswith("vers:"):
                raise ValueError("a `vers` range is not read: write the range after the @, as the installer takes it")
            _check_can_match(purl_type, name, versions)
            test = None if versions in ("", "*") else ecosystem_of(purl_type).range_test(versions)
            self._packages.setdefault(_key(purl_type, name), []).append(_PackageEntry(test, Denial(why)))
            return
        # The rest of a line that sha256sum wrote is a file's name.
        word = line.split()[0]
        [digest] = parse_labelled([f"{_BARE_DIGESTS[len(word)]}:{word}" if _is_bare_digest(word) else word])
        if digest.startswith("invalid:"):
            raise ValueError(f"{line[:80]!r} is neither a purl, such as pkg:npm/NAME@1.2.3, nor a digest")
        self._digests.setdefault(digest, why)

    def add_record(self, record: Any, place: str) -> None:
        """An OSV record. Raises ValueError."""
        if not text_at(record, "id"):
            raise ValueError("it holds JSON that is not an OSV record")
        for affected in [] if record.get("withdrawn") else list_at(record, "affected"):
            package = table_at(affected, "package")
            purl_type, name = _OSV_TYPES.get(text_at(package, "ecosystem").strip().lower()), text_at(package, "name")
            if purl_type is None:
                self.left_out += 1
                continue
            if not name.strip():
                raise ValueError(f"the record {record['id'][:80]!r} has a package without a name")
            versions = [it.strip() for it in list_at(affected, "versions") if isinstance(it, str)]
            ranges = [list_at(it, "events") for it in list_at(affected, "ranges") if text_at(it, "type") != "GIT"]
            denial = Denial(f"{record['id']} in {place}", record["id"], _summary(record))
            entry = _PackageEntry(partial(_is_affected, purl_type, versions, ranges), denial, tuple(ranges))
            self._packages.setdefault(_key(purl_type, name.strip()), []).append(entry)


def read_deny_lists(paths: Iterable[Path]) -> DenyList:
    """Raises UsageError for any fault: a list that is read in part would let through what it names."""
    found = DenyList()
    for path in paths:
        place, count = str(path), 0
        try:
            for where, text in _texts(path):
                place, count = where, count + 1
                if not text.strip():
                    raise ValueError(
                        "it is blank, as a failed download is: if it is meant to be, write a # comment in it"
                    )
                if text.lstrip().startswith(("{", "[")):
                    for record in _records(text):
                        found.add_record(record, path.name)
                else:
                    _add_lines(found, text, path.name)
            if not count:
                raise ValueError("it holds no .json file")
        except (ValueError, OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise UsageError(f"the deny list {place} cannot be used: {error}") from None
    return found


def _check_can_match(purl_type: str, name: str, versions: str) -> None:
    """A line that no release can match is a slip, and would let through what it was meant to stop."""
    if purl_type in _NAMES and not _NAMES[purl_type].fullmatch(name):
        raise ValueError(f"{name[:80]!r} is not the name of a package: a version goes after an @")
    if _TWO_VERSIONS.search(re.sub(r"(?<=[<>=~^])\s+", "", versions)):
        raise ValueError(f"{versions[:80]!r} is several versions: write a line for each")
    if purl_type == "pypi" and re.fullmatch(r"\w[^*,<>= ]*", versions) and not parse_version(versions):
        raise ValueError(f"{versions[:80]!r} is not a version or a range: a remark goes after a space and #")


def _texts(path: Path) -> Iterator[tuple[str, str]]:
    if path.is_dir():
        for file in sorted(path.rglob("*.json")):
            if not any(part.startswith(".") for part in file.relative_to(path).parts):
                yield str(file), read_text(file)
    elif path.is_file() and (path.suffix.lower() == ".zip" or zipfile.is_zipfile(path)):
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                if member.filename.endswith(".json") and "/." not in f"/{member.filename}":
                    if member.file_size > _LARGEST_RECORD:
                        raise ValueError(f"{member.filename} is too large for a record")
                    yield f"{path}, in {member.filename},", decode_file(archive.read(member))
    else:
        yield str(path), read_text(path)


def _add_lines(found: DenyList, text: str, name: str) -> None:
    for number, line in enumerate(text.split("\n"), 1):
        if line := re.sub(r"(?:^|\s)#.*", "", line).strip().rstrip(",;").strip("\"'").strip():
            try:
                found.add_line(line, f"{name}, line {number}")
            except ValueError as error:
                raise ValueError(f"in line {number}, {error}") from None


def _records(text: str) -> Iterator[Any]:
    """One record, a list, the answer of OSV's API, or several of these one after the other."""
    has_next_page = False
    decoder, position = json.JSONDecoder(), len(text) - len(text.lstrip())
    while position < len(text):
        try:
            value, position = decoder.raw_decode(text, position)
        except ValueError as error:
            raise ValueError(f"it is not valid JSON ({error})") from None
        position = space.end() if (space := _SPACE.match(text, position)) else position
        if isinstance(value, dict) and value.keys() <= {"vulns", "next_page_token"}:
            has_next_page = bool(value.get("next_page_token"))
            value = list_at(value, "vulns")
        yield from value if isinstance(value, list) else [value]
    if has_next_page:
        raise ValueError(
            "it ends with a page of OSV's API that has a `next_page_token`, so records are missing: "
            "append the further pages to this file, up to the one without a token"
        )


def _summary(record: dict[str, Any]) -> str:
    """The record's own summary, or else the first line of its details."""
    text = text_at(record, "summary").strip() or text_at(record, "details").strip()
    return text.partition("\n")[0].strip()[:_LONGEST_SUMMARY]


def _fixed_after(purl: Purl, ranges: Iterable[_Events]) -> str | None:
    version_key = ecosystem_of(purl.type).version_key
    fixes = filter(None, (text_at(event, "fixed") for events in ranges for event in events))
    return min((it for it in fixes if version_key(it) > version_key(purl.version or "")), key=version_key, default=None)


def _is_affected(purl_type: str, versions: list[str], ranges: list[_Events], version: str) -> bool:
    """The evaluation that the OSV schema gives."""
    ecosystem = ecosystem_of(purl_type)
    if any(ecosystem.fits_pin(version, it) for it in versions):
        return True
    own = (1, ecosystem.version_key(version))
    for events in ranges:
        limits = [text for event in events if (text := text_at(event, "limit"))]
        if limits and not any("*" in it or own < (1, ecosystem.version_key(it)) for it in limits):
            continue
        bounds = sorted(
            ((0, ()) if text == "0" else (1, ecosystem.version_key(text)), order)
            for event in events
            # Where a range ends at the version at which the next begins, the beginning counts.
            for order, kind in enumerate(("fixed", "introduced", "last_affected"))
            if (text := text_at(event, kind))
        )
        passed = [order for bound, order in bounds if bound < own or (bound == own and order < 2)]
        if passed and passed[-1] == 1:
            return True
    return False


def _is_bare_digest(word: str) -> bool:
    return len(word) in _BARE_DIGESTS and re.fullmatch(r"[0-9a-fA-F]+", word) is not None


def _key(purl_type: str, name: str) -> tuple[str, str]:
    return purl_type, name_folding(purl_type)(name)
