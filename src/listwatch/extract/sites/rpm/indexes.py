"""The primary and filelists indexes: a <package> element for each .rpm."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, ClassVar
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from listwatch.errors import NotRecognised
from listwatch.extract.documents.xml_tree import parse_xml
from listwatch.extract.repositories.builds import Build
from listwatch.extract.repositories.slices import SlicedIndex, slice_of
from listwatch.extract.sites.rpm.repomd import checksum_in, location_in
from listwatch.model.page import Link
from listwatch.text.purl import Purl
from listwatch.text.strings import quote

_COMMON, _RPM = "{http://linux.duke.edu/metadata/common}", "{http://linux.duke.edu/metadata/rpm}"
_FILELISTS = "{http://linux.duke.edu/metadata/filelists}"
_OPERATORS = {"EQ": "=", "LT": "<", "LE": "<=", "GT": ">", "GE": ">="}
#: What lies before and after the packages is parsed again with each slice.
_MAX_FRAME = 16_384
_FIRST_PACKAGE = re.compile(rb"<package[\s>]")
_WORD = re.compile(r"[\w.+~^%{}-]{1,255}", re.ASCII)
_NUMBER = re.compile(r"[0-9]{1,18}")


class XmlIndex(SlicedIndex):
    """A slice has whole <package> elements. They are parsed within the document's own start and end."""

    terminator = b"</package>"
    max_record = 64 * 1024**2
    #: The tag of the root, and the parts of a record that choose its slice, of which the first is its name.
    root: ClassVar[str]
    key: ClassVar[tuple[re.Pattern[bytes], ...]]

    def __init__(self, link: Link, limit: int) -> None:
        super().__init__(link, limit)
        self._start: bytes | None = None
        self._end = b""

    def sort(self, records: bytes) -> None:
        if self._start is None:
            first = _FIRST_PACKAGE.search(records)
            self._start, records = (records[: first.start()], records[first.start() :]) if first else (b"", records)
        for record in records.split(self.terminator)[:-1]:
            parts = [match[1] for pattern in self.key if (match := pattern.search(record))]
            buffer = self.buffers[slice_of(b" ".join(parts))]
            buffer += record.lstrip()
            buffer += self.terminator

    def sort_last(self, rest: bytes) -> None:
        self._end = rest
        if len(self._start or b"") + len(rest) > _MAX_FRAME:
            raise NotRecognised("the index is cut short, or has much text that belongs to no package")
        document = self.parse(b"")
        if document.tag != self.root:
            raise NotRecognised(f"the index is another kind of document: its root is {quote(document.tag)}")
        if len(document):
            raise NotRecognised("the index has an element that is no whole package")

    def by_package(self, records: bytes) -> dict[bytes, list[bytes]]:
        found = defaultdict(list)
        for record in records.split(self.terminator)[:-1]:
            name = self.key[0].search(record)
            found[name[1] if name else b""].append(record + self.terminator)
        return found

    def parse(self, records: bytes) -> Element:
        return parse_xml((self._start or b"") + records + self._end)


class PrimaryIndex(XmlIndex):
    root = _COMMON + "metadata"
    key = (re.compile(rb"<name>\s*([^<\s]*)"),)


class FilelistsIndex(XmlIndex):
    root = _FILELISTS + "filelists"
    # A repository may keep a hundred versions of a kernel, with 20,000 files each.
    key = tuple(re.compile(rb"""\s%b=["']([^"']*)""" % attribute) for attribute in (b"name", b"ver", b"rel"))


def read_builds(document: Element, root: str, vendor: str, problems: list[str]) -> Iterator[Build]:
    """`root` is the address at which each location starts."""
    for package in document:
        name = package.findtext(_COMMON + "name", "").strip()
        try:
            yield _build(package, name, root, vendor)
        except (ValueError, OverflowError, OSError) as error:
            problems.append(f"the package {quote(name)} cannot be read: {error}")


def read_paths(document: Element, vendor: str) -> dict[str, list[str]]:
    """The paths of each build's files, without its directories. Raises NotRecognised."""
    paths = defaultdict[str, list[str]](list)
    for package in document:
        name, version = package.get("name", ""), package.find(_FILELISTS + "version")
        try:
            listing = _listing(vendor, name, package.get("arch", ""), version)
        except ValueError as error:
            raise NotRecognised(f"the package {quote(name)} cannot be read: {error}") from None
        files = package.findall(_FILELISTS + "file")
        paths[listing] += [(file.text or "").lstrip("/") for file in files if file.get("type") != "dir"]
    return paths


def _build(package: Element, name: str, root: str, vendor: str) -> Build:
    arch, url = package.findtext(_COMMON + "arch", "").strip(), location_in(package.find(_COMMON + "location"), root)
    source, built = package.findtext(f"{_COMMON}format/{_RPM}sourcerpm"), _number(package, "time", "build")
    return Build(
        listing=_listing(vendor, name, arch, package.find(_COMMON + "version")),
        url=url,
        file_name=unquote(url.rpartition("/")[2]),
        size=_number(package, "size", "package"),
        digests=dict(map(checksum_in, package.findall(_COMMON + "checksum"))),
        attrs={"arch": arch, "source_package": source.rsplit("-", 2)[0] if source else name},
        dependencies=_requirements(package),
        built=datetime.fromtimestamp(built, UTC) if built else None,
    )


def _listing(vendor: str, name: str, arch: str, version: Element | None) -> str:
    parts = {} if version is None else version.attrib
    upstream, release, epoch = parts.get("ver", ""), parts.get("rel", ""), parts.get("epoch") or "0"
    if not (all(map(_WORD.fullmatch, (name, arch, upstream, release))) and _NUMBER.fullmatch(epoch)):
        raise ValueError("its name, architecture or version is missing or faulty")
    return str(Purl("rpm", f"{vendor}/{name}", f"{upstream}-{release}", arch=arch, epoch=epoch.lstrip("0") or None))


def _number(package: Element, tag: str, attribute: str) -> int | None:
    element = package.find(_COMMON + tag)
    text = "" if element is None else element.get(attribute, "")
    return int(text) if _NUMBER.fullmatch(text) else None


def _requirements(package: Element) -> dict[str, dict[str, Any]]:
    """What the package requires: packages, paths, libraries, and expressions such as "(a or b)"."""
    ranges = defaultdict[str, dict[str, None]](dict)
    for entry in package.iterfind(f"{_COMMON}format/{_RPM}requires/{_RPM}entry"):
        if name := entry.get("name"):
            ranges[name][_range(entry)] = None
    return {name: {"range": ", ".join(filter(None, texts))} for name, texts in ranges.items()}


def _range(entry: Element) -> str:
    if not (operator := _OPERATORS.get(entry.get("flags", ""))):
        return ""
    epoch, version = entry.get("epoch", "0"), "-".join(filter(None, (entry.get("ver"), entry.get("rel"))))
    return f"{operator} {version}" if epoch in ("", "0") else f"{operator} {epoch}:{version}"
